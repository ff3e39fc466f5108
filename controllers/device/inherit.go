package device

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// inheritance is what the device had before the store knew of it.
type inheritance struct {
	// mu is held while the driver is told of a service, so that the last word is the current one.
	mu sync.Mutex
	// services has entries that are replaced and never changed, which is how a driver sees a difference.
	services map[string]*v1alpha1.InheritedService
	store    storeID
	restored bool
}

func byService(a, b v1alpha1.InheritedService) int { return strings.Compare(a.Service, b.Service) }

func (in *inheritance) of(name string) *v1alpha1.InheritedService {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.services[name]
}

// load takes the inheritance from a status, and returns how many services it has.
func (in *inheritance) load(lb *v1alpha1.LoadBalancer) int {
	in.mu.Lock()
	defer in.mu.Unlock()
	accepted := lb.Acceptance()
	in.services = map[string]*v1alpha1.InheritedService{}
	in.store = storeOf(lb)
	in.restored = accepted.Restored
	for _, had := range lb.Status.Inherited {
		if !accepted.Covers(had.Service) {
			in.services[had.Service] = &had
		}
	}
	return len(in.services)
}

// show puts the inheritance in the status of the store that it belongs to.
func (in *inheritance) show(lb *v1alpha1.LoadBalancer) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if storeOf(lb) != in.store {
		return
	}
	lb.Status.Inherited = nil
	for _, had := range in.services {
		lb.Status.Inherited = append(lb.Status.Inherited, *had.DeepCopy())
	}
	slices.SortFunc(lb.Status.Inherited, byService)
}

// want tells the driver what an object asks for, less what an inheritance withholds.
func (l *loop) want(obj *v1alpha1.LoadBalancerService) *balancer.Service {
	in := &l.inheritance
	in.mu.Lock()
	defer in.mu.Unlock()
	had := in.services[obj.Name]
	switch {
	case had == nil && l.peerWithholds(obj):
		had = balancer.FromOtherDevice
	case had != nil && obj.ShareIsAsked() && had.Percent != obj.Spec.Side().Percent:
		had = had.DeepCopy()
		had.Percent = obj.Spec.Side().Percent
		in.services[obj.Name] = had
		wake(l.changed)
	}
	svc := balancer.Inheriting(obj, l.name, had)
	l.driver.Want(svc)
	return svc
}

// peerWithholds reports whether another device has other settings than a new store asks for.
// A device that joins meanwhile would serve the same tasks without them.
func (l *loop) peerWithholds(obj *v1alpha1.LoadBalancerService) bool {
	if own := obj.Status.Device(l.name); own != nil && own.Placement != nil {
		return false
	}
	return slices.ContainsFunc(obj.Status.Devices, func(peer v1alpha1.DeviceStatus) bool {
		return peer.Name != l.name && peer.Inherited && peer.Reason == v1alpha1.ReasonNewStore
	})
}

// wantVerified is want for a device that has been read. After a restore, it lets go of a service once that changes nothing.
func (l *loop) wantVerified(ctx context.Context, obj *v1alpha1.LoadBalancerService, state state) error {
	if err := l.checkService(ctx, obj); err != nil {
		return err
	}
	svc := l.want(obj)
	in := &l.inheritance
	in.mu.Lock()
	restored := in.restored && in.services[obj.Name] != nil
	in.mu.Unlock()
	if !restored || !svc.AccountedFor(l.driver, state.paused) {
		return nil
	}
	in.mu.Lock()
	delete(in.services, obj.Name)
	in.mu.Unlock()
	l.want(obj)
	wake(l.changed)
	return nil
}

// inheritanceMayEnd reports whether a service's inheritance can end with no change to its object or to the LoadBalancer.
func (l *loop) inheritanceMayEnd(obj *v1alpha1.LoadBalancerService) bool {
	own := obj.Status.Device(l.name)
	if own == nil {
		return false
	}
	in := &l.inheritance
	in.mu.Lock()
	defer in.mu.Unlock()
	waitsForPeer := !own.Inherited && len(own.Withheld) > 0
	return waitsForPeer || (own.Inherited && in.restored)
}

// wantAgain has every service follow a change of the inheritance.
func (l *loop) wantAgain(ctx context.Context) {
	services := cachedServices(ctx, l.store)
	for i := range services {
		l.want(&services[i])
		l.enqueue(prioritySweep, services[i].Name)
	}
}

// followAcceptance acts on pacer accept and pacer restore.
func (l *loop) followAcceptance(ctx context.Context, lb *v1alpha1.LoadBalancer) {
	in := &l.inheritance
	accepted := lb.Acceptance()
	in.mu.Lock()
	count, restored := len(in.services), in.restored
	if storeOf(lb) == in.store {
		maps.DeleteFunc(in.services, func(name string, _ *v1alpha1.InheritedService) bool { return accepted.Covers(name) })
		in.restored = accepted.Restored
	}
	changed := len(in.services) < count || (count > 0 && in.restored != restored)
	in.mu.Unlock()
	if changed {
		l.wantAgain(ctx)
	}
}

// followDevice forgets what the device has stopped having, such as a member that a person enabled there.
func (l *loop) followDevice(ctx context.Context) {
	in := &l.inheritance
	in.mu.Lock()
	before := in.services
	if len(before) > 0 {
		in.services = l.stillOnDevice(before)
	}
	changed := !maps.Equal(before, in.services)
	in.mu.Unlock()
	if changed {
		l.wantAgain(ctx)
	}
}

func (l *loop) stillOnDevice(services map[string]*v1alpha1.InheritedService) map[string]*v1alpha1.InheritedService {
	holdings, complete := l.driver.Holdings()
	left := map[string]*v1alpha1.InheritedService{}
	if !complete {
		maps.Copy(left, services)
	}
	for _, holding := range holdings {
		if had := services[holding.Service]; had != nil {
			left[holding.Service] = remainingInheritance(had, holding.Inheritance())
		}
	}
	return left
}

// remainingInheritance is what is left of had. Drains that this store has added since are not part of it.
func remainingInheritance(had *v1alpha1.InheritedService, now v1alpha1.InheritedService) *v1alpha1.InheritedService {
	drains := map[string]v1alpha1.DrainMode{}
	weighted := false
	for _, m := range had.Members {
		drains[m.Member] = m.Drain
		weighted = weighted || m.Weight != 0
	}
	left := &v1alpha1.InheritedService{Service: had.Service, Percent: had.Percent, Checksum: had.Checksum}
	for _, m := range now.Members {
		if m.Drain != "" {
			m.Drain = drains[m.Member]
		}
		if !weighted {
			m.Weight = 0
		}
		if m.Drain != "" || m.Weight != 0 {
			left.Members = append(left.Members, m)
		}
	}
	if reflect.DeepEqual(left, had) {
		return had
	}
	return left
}

// reportInheritance adds to a device's report what a new store withholds.
func (l *loop) reportInheritance(entry *v1alpha1.DeviceStatus, svc *balancer.Service) {
	if svc.Inheritance == nil {
		return
	}
	withheld := svc.Withheld(l.driver)
	entry.Inherited = svc.Inheritance.Had != balancer.FromOtherDevice
	entry.Withheld = terminal.Shorten(withheld, maxPending)
	if len(withheld) > 0 && entry.Reason == v1alpha1.ReasonApplied {
		entry.Reason = v1alpha1.ReasonNewStore
		entry.Message = "the store is new, so the device keeps what it has; run pacer restore, or pacer accept to " +
			strings.Join(terminal.Shorten(withheld, 3), "; ")
	}
}
