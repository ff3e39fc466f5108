// Package services decides what each LoadBalancerService should be, from Marathon's apps and from what is stored.
//
// Decide applies at once whatever Marathon shows or announced. What is merely missing stays in the spec as a
// Loss until its removal is approved. FindMissing counts the losses of the whole estate, and a Hold keeps them
// back if they are many or still serve. A Snapshot makes the same decisions for pacer plan.
package services

import (
	"iter"
	"net/netip"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// Cache is what is known of Marathon. Its methods answer from memory.
type Cache interface {
	Group(key string) (apps []*workload.App, synced bool)
	HasApp(id workload.AppID) bool
	AppEnded(id workload.AppID) bool
	AppChanged(id workload.AppID) bool
	TaskEnded(taskID string) bool
	TaskFailing(taskID string) bool
	GroupEnded(key string) bool
	FrameworkID() string
	PodSight() workload.PodSight
}

// Options are the settings of pacer that decisions depend on.
type Options struct {
	Labels labels.Options
	// RequireApproval lets only declared settings reach a device.
	RequireApproval bool
	// Polled says that no event is heard, so that only a listing can tell of a task's end.
	Polled bool
}

// Facts is what decisions rest on. Each group is read once, so that one pass sees one state of it.
type Facts struct {
	// Stored, if set, returns the object of a name, or nil.
	Stored func(name string) *v1alpha1.LoadBalancerService

	cache Cache
	opts  Options
	// framework is empty only for app files that belong to no known Marathon.
	framework string
	approved  func(Item) bool
	leadApp   func(group string) workload.AppID
	groups    map[string]*Group
}

// Group is the apps of one key and the services that they ask for, by kind of balancer and rising port index.
type Group struct {
	apps     []*workload.App
	Services []labels.Service
}

// NewFacts begins a pass. approved reports whether a removal may go ahead.
// leadApp returns the app that a Rollout takes a group's settings from, or "".
func NewFacts(cache Cache, opts Options, approved func(Item) bool, leadApp func(group string) workload.AppID) *Facts {
	return &Facts{
		cache: cache, opts: opts, framework: cache.FrameworkID(),
		approved: approved, leadApp: leadApp, groups: map[string]*Group{},
	}
}

// Group returns the group with the key, which may have no apps.
func (f *Facts) Group(key string) *Group {
	g, ok := f.groups[key]
	if !ok {
		apps, _ := f.cache.Group(key)
		g = &Group{apps: workload.AppsFirst(apps), Services: labels.ServicesFrom(apps, f.leadApp(key), f.opts.Labels)}
		f.groups[key] = g
	}
	return g
}

// asked returns, by name, the services that the groups ask for.
func (f *Facts) asked(keys []string) map[string]*labels.Service {
	asked := map[string]*labels.Service{}
	for _, key := range keys {
		for _, want := range f.Group(key).Services {
			asked[want.Name] = &want
		}
	}
	return asked
}

// app looks in the group and then under the app's own id, where one that left the group, or cannot be read, is kept.
func (f *Facts) app(key string, id workload.AppID) *workload.App {
	for _, k := range []string{key, string(id)} {
		for _, app := range f.Group(k).apps {
			if app.ID == id {
				return app
			}
		}
	}
	return nil
}

// Service returns nil if the group asks for no service of that name.
func (g *Group) Service(name string) *labels.Service {
	if i := slices.IndexFunc(g.Services, func(s labels.Service) bool { return s.Name == name }); i >= 0 {
		return &g.Services[i]
	}
	return nil
}

func anyUnreadable(apps []*workload.App) bool {
	return slices.ContainsFunc(apps, func(app *workload.App) bool { return app.Err != nil })
}

// Endpoints yields every address and port that a task of the group has, member or not, with the task's id.
func (g *Group) Endpoints(preferContainer bool) iter.Seq2[netip.AddrPort, string] {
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
