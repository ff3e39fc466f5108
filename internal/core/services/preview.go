package services

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/holds"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// Snapshot is one reading of Marathon and the store, on which the reconciler's decisions can be tried.
type Snapshot struct {
	Options
	// Apps include the pods, as far as Pods says.
	Apps []*workload.App
	Pods workload.PodSight
	// Framework is Marathon's id, and Guess what it would go by without one. An empty Framework matches any Marathon.
	Framework, Guess string
	Services         []v1alpha1.LoadBalancerService
	Balancers        []v1alpha1.LoadBalancer
	Rollouts         []v1alpha1.Rollout
}

// Outcome is one object as the reconciler would leave it once every removal was approved.
type Outcome struct {
	Object   *v1alpha1.LoadBalancerService
	Problems []v1alpha1.Problem
}

// Preview returns the outcomes by name. It leaves out objects that now belong to another installation.
func (in Snapshot) Preview() (outcomes []Outcome) {
	f, keys := in.facts(true)
	objects, wants := map[string]*v1alpha1.LoadBalancerService{}, f.asked(keys)
	for name := range wants {
		objects[name] = &v1alpha1.LoadBalancerService{}
		objects[name].Name = name
	}
	for i := range in.Services {
		objects[in.Services[i].Name] = in.Services[i].DeepCopy()
	}
	for _, name := range slices.Sorted(maps.Keys(objects)) {
		if d := Decide(objects[name], wants[name], f); !d.Disown {
			objects[name].Spec = d.Spec
			outcomes = append(outcomes, Outcome{objects[name], d.Problems})
		}
	}
	return outcomes
}

// Tombstones returns the objects that would retire the devices' orphans, unless an object has the name by then.
func (in Snapshot) Tombstones() (objects []*v1alpha1.LoadBalancerService) {
	f, _ := in.facts(true)
	for _, orphan := range f.Orphans(in.Balancers, "") {
		if tombstone, _ := DecideOrphan(orphan, f); tombstone != nil {
			objects = append(objects, tombstone)
		}
	}
	return objects
}

// Held names the services whose removals would be held.
func (in Snapshot) Held(threshold holds.Threshold) map[string]bool {
	f, keys := in.facts(false)
	missing := FindMissing(in.Services, in.Balancers, keys, func(string) bool { return false }, f)
	missing.Losses = slices.DeleteFunc(missing.Losses, func(l Loss) bool {
		if l.kind != lostMember && !l.isDrainedMember() {
			return !l.CarriesTraffic()
		}
		// A definition has no list of tasks, so none is missing from it.
		app := f.app(l.Key, l.Apps[0])
		return app != nil && app.Tasks == nil
	})
	losses := missing.StillServing()
	if holds.Stored(v1alpha1.HoldMarathon, in.Balancers).TakesAll() || missing.Exceeds(threshold) {
		losses = missing.Losses
	}
	held := map[string]bool{}
	for _, l := range losses {
		held[l.Service] = true
	}
	return held
}

// FollowedInstead returns the Marathon that the operator would keep to in place of the snapshot's, or "".
func (in Snapshot) FollowedInstead() string {
	if in.Framework == "" {
		return ""
	}
	known := Origins(in.Services)
	if recorded := RecordedCluster(in.Balancers); recorded != "" {
		known = []string{recorded}
	}
	return FollowedInstead(in.Framework, in.Guess, known, in.Balancers)
}

// facts also returns the keys of the groups. approved is the answer to every removal.
func (in Snapshot) facts(approved bool) (*Facts, []string) {
	leads := map[string]workload.AppID{}
	for i := range in.Rollouts {
		leads[in.Rollouts[i].Status.Group] = workload.AppID(in.Rollouts[i].Status.SettingsFrom)
	}
	cache := in.cache()
	f := NewFacts(cache, in.Options, func(Item) bool { return approved }, func(group string) workload.AppID { return leads[group] })
	stored := map[string]*v1alpha1.LoadBalancerService{}
	for i := range in.Services {
		stored[in.Services[i].Name] = &in.Services[i]
	}
	f.Stored = func(name string) *v1alpha1.LoadBalancerService { return stored[name] }
	return f, slices.Collect(maps.Keys(cache.groups))
}

func (in Snapshot) cache() snapshotCache {
	cache := snapshotCache{framework: in.Framework, groups: map[string][]*workload.App{}, ids: map[workload.AppID]bool{}}
	cache.pods = in.Pods
	byID := func(a, b *workload.App) int { return cmp.Compare(a.ID, b.ID) }
	for _, app := range slices.SortedFunc(slices.Values(in.Apps), byID) {
		key := labels.Group(app)
		cache.groups[key] = append(cache.groups[key], app)
		cache.ids[app.ID] = true
	}
	return cache
}

// snapshotCache has heard no announcements, like a pacer that has just started.
type snapshotCache struct {
	framework string
	pods      workload.PodSight
	groups    map[string][]*workload.App
	ids       map[workload.AppID]bool
}

func (c snapshotCache) Group(key string) ([]*workload.App, bool) { return c.groups[key], true }
func (c snapshotCache) FrameworkID() string                      { return c.framework }
func (c snapshotCache) PodSight() workload.PodSight              { return c.pods }
func (snapshotCache) AppEnded(workload.AppID) bool               { return false }
func (snapshotCache) AppChanged(workload.AppID) bool             { return false }
func (snapshotCache) TaskEnded(string) bool                      { return false }
func (snapshotCache) TaskFailing(string) bool                    { return false }
func (snapshotCache) GroupEnded(string) bool                     { return false }
func (c snapshotCache) HasApp(id workload.AppID) bool            { return c.ids[id] }
