package app

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/controllers/app/labels"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// Snapshot is one reading of Marathon and the store.
type Snapshot struct {
	Apps      []*marathon.App
	Framework string
	Services  []v1alpha1.LoadBalancerService
	Rollouts  []v1alpha1.Rollout
}

// Outcome is one object as the reconciler would leave it once the removal guard had let everything through.
type Outcome struct {
	Object   *v1alpha1.LoadBalancerService
	Problems []v1alpha1.Problem
	// LostService and LostMembers are what vanished from Marathon, which the guard would count.
	LostService bool
	LostMembers int
}

// Preview makes the reconciler's own decisions on a snapshot, with no I/O. The outcomes are
// sorted by name, and leave out objects that now belong to another installation.
func Preview(in Snapshot, opts Options) []Outcome {
	cache := snapshotCache{framework: in.Framework, groups: map[string][]*marathon.App{}}
	for _, app := range slices.SortedFunc(slices.Values(in.Apps), func(a, b *marathon.App) int { return cmp.Compare(a.ID, b.ID) }) {
		cache.groups[labels.Group(app)] = append(cache.groups[labels.Group(app)], app)
	}
	approved := false
	f := newFacts(cache, opts, func(item) bool { return approved })
	f.claims = &claims{}
	for i := range in.Rollouts {
		f.claims.apps.Store(in.Rollouts[i].Status.Group, in.Rollouts[i].Status.SettingsFrom)
	}
	objects, wants := map[string]*v1alpha1.LoadBalancerService{}, map[string]*labels.Service{}
	for key := range cache.groups {
		for _, want := range f.group(key).services {
			objects[want.Name], wants[want.Name] = &v1alpha1.LoadBalancerService{}, &want
			objects[want.Name].Name = want.Name
		}
	}
	for i := range in.Services {
		objects[in.Services[i].Name] = in.Services[i].DeepCopy()
	}
	var outcomes []Outcome
	for _, name := range slices.Sorted(maps.Keys(objects)) {
		out := Outcome{Object: objects[name]}
		approved = false
		d := decide(out.Object, wants[name], f)
		for _, l := range d.losses {
			out.LostService = out.LostService || l.kind == lostService
			if l.kind == lostMember {
				out.LostMembers++
			}
		}
		if approved = true; len(d.losses) > 0 {
			d = decide(out.Object, wants[name], f)
		}
		if out.Object.Spec, out.Problems = d.spec, d.problems; !d.disown {
			outcomes = append(outcomes, out)
		}
	}
	return outcomes
}

// snapshotCache has heard no announcements, like a pacer that has just started.
type snapshotCache struct {
	framework string
	groups    map[string][]*marathon.App
}

func (c snapshotCache) Group(key string) ([]*marathon.App, bool) { return c.groups[key], true }
func (c snapshotCache) FrameworkID() string                      { return c.framework }
func (snapshotCache) AppEnded(marathon.AppID) bool               { return false }
func (snapshotCache) AppChanged(marathon.AppID) bool             { return false }
func (snapshotCache) TaskEnded(string) bool                      { return false }
func (snapshotCache) GroupEnded(string) bool                     { return false }
