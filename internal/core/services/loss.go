package services

import (
	"net/netip"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// Item is one thing that can be removed: a service, or one task's part in it.
type Item struct{ Service, Task string }

type lossKind int

const (
	lostService lossKind = iota
	lostMember
	// lostDrain is the drain of a task that is no member, or a member that was drained for a kill.
	// It needs a second read, but carries no traffic.
	lostDrain
)

// Loss is something that is missing from Marathon, or listed as unfit, with no word of it, and so stays for now.
type Loss struct {
	Item
	kind lossKind
	// Key is the reconcile key that acts on the verdict.
	Key string
	// Apps are read again before the removal is approved.
	Apps     []workload.AppID
	Endpoint netip.AddrPort
	// stillUp says that the whole app has vanished, while a device's monitor has this part of it up.
	stillUp bool
}

func lossOfService(name string, spec *v1alpha1.LoadBalancerServiceSpec) Loss {
	return Loss{Item: Item{Service: name}, kind: lostService, Key: spec.Source.Group, Apps: appsOf(spec)}
}

// CarriesTraffic is false of a drain, and of a member that was drained for a kill.
func (l Loss) CarriesTraffic() bool { return l.kind != lostDrain }

func (l Loss) isDrainedMember() bool { return l.kind == lostDrain && len(l.Apps) > 0 }

// Holdable is false for a bare drain, which has nothing on a device for a hold to keep.
func (l Loss) Holdable() bool { return l.CarriesTraffic() || l.isDrainedMember() }

// Count says how many of the losses are services, and how many are members that carry traffic.
func Count(losses []Loss) (services, members int) {
	for _, l := range losses {
		switch l.kind {
		case lostService:
			services++
		case lostMember:
			members++
		}
	}
	return services, members
}

// Items returns the set of what is lost.
func Items(losses []Loss) map[Item]bool {
	items := make(map[Item]bool, len(losses))
	for _, l := range losses {
		items[l.Item] = true
	}
	return items
}
