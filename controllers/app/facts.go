package app

import (
	"iter"
	"net/netip"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// facts is what decisions rest on. Each group is read once, so that one pass sees one state of it.
type facts struct {
	cache     Cache
	opts      Options
	framework string
	// approved reports whether the guard has let a removal through.
	approved func(item) bool
	// claims may be nil.
	claims *claims

	groups map[string]*group
}

// group is the apps of one key and the services that they ask for, by kind of balancer and rising port index.
type group struct {
	apps     []*workload.App
	services []labels.Service
}

func newFacts(cache Cache, opts Options, approved func(item) bool) *facts {
	return &facts{cache: cache, opts: opts, framework: cache.FrameworkID(), approved: approved, groups: map[string]*group{}}
}

func (f *facts) group(key string) *group {
	g, ok := f.groups[key]
	if !ok {
		apps, _ := f.cache.Group(key)
		g = &group{apps: apps, services: labels.ServicesFrom(apps, f.claims.settingsFrom(key), f.opts.Labels)}
		f.groups[key] = g
	}
	return g
}

// app looks in the group and then under the app's own id, where one that left the group, or cannot be read, is kept.
func (f *facts) app(key string, id workload.AppID) *workload.App {
	for _, k := range []string{key, string(id)} {
		for _, app := range f.group(k).apps {
			if app.ID == id {
				return app
			}
		}
	}
	return nil
}

func (g *group) service(name string) *labels.Service {
	for i := range g.services {
		if g.services[i].Name == name {
			return &g.services[i]
		}
	}
	return nil
}

func (g *group) unreadable() bool {
	return slices.ContainsFunc(g.apps, func(app *workload.App) bool { return app.Err != nil })
}

// endpoints yields every address and port that a task of the group has, member or not, with the task's id.
func (g *group) endpoints(preferContainer bool) iter.Seq2[netip.AddrPort, string] {
	return func(yield func(netip.AddrPort, string) bool) {
		for _, app := range g.apps {
			count := len(app.ServicePorts())
			for i := range app.Tasks {
				task := &app.Tasks[i]
				if !task.Serving() && task.State != "TASK_STAGING" && task.State != "TASK_STARTING" {
					continue
				}
				for _, port := range task.Ports {
					if task.HostAddr.IsValid() && !yield(netip.AddrPortFrom(task.HostAddr, uint16(port)), task.ID) {
						return
					}
				}
				for index := range count {
					if port, ok := app.PortIn(task.Version, index); ok {
						if at, err := port.Endpoint(task, preferContainer); err == nil && !yield(at, task.ID) {
							return
						}
					}
				}
			}
		}
	}
}

// endpointOf is the zero value for an address that does not parse.
func endpointOf(m v1alpha1.Member) netip.AddrPort {
	addr, err := netip.ParseAddr(m.Address)
	if err != nil {
		return netip.AddrPort{}
	}
	return netip.AddrPortFrom(addr, uint16(m.Port))
}

// item is one thing that can be removed: a service, or one task's part in it.
type item struct{ service, task string }

type lossKind int

const (
	lostService lossKind = iota
	lostMember
	// lostDrain is the drain of a task that is no member, or a member that was drained for a kill. It needs a second read, but carries no traffic.
	lostDrain
)

// loss is something that is missing from Marathon, or listed as unfit, with no word of it, and so stays for now.
type loss struct {
	item
	kind lossKind
	// key is the reconcile key that acts on the verdict.
	key string
	// apps are read again before the removal is approved.
	apps     []workload.AppID
	endpoint netip.AddrPort
	// stillUp says that the whole app has vanished, while a device's monitor has this part of it up.
	stillUp bool
}
