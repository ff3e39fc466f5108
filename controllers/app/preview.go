package app

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// Snapshot is one reading of Marathon and the store.
type Snapshot struct {
	Apps      []*workload.App
	Framework string
	Services  []v1alpha1.LoadBalancerService
	Balancers []v1alpha1.LoadBalancer
	Rollouts  []v1alpha1.Rollout
}

// Outcome is one object as the reconciler would leave it once the removal guard had let everything through.
type Outcome struct {
	Object   *v1alpha1.LoadBalancerService
	Problems []v1alpha1.Problem
}

// Preview makes the reconciler's own decisions on a snapshot, with no I/O. The outcomes are
// sorted by name, and leave out objects that now belong to another installation.
func Preview(in Snapshot, opts Options) []Outcome {
	f, keys := in.facts(opts, true)
	objects, wants := map[string]*v1alpha1.LoadBalancerService{}, map[string]*labels.Service{}
	for _, key := range keys {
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
		d := decide(out.Object, wants[name], f)
		if out.Object.Spec, out.Problems = d.spec, d.problems; !d.disown {
			outcomes = append(outcomes, out)
		}
	}
	return outcomes
}

// Held names the services whose removals the guard would hold, once the given orphans were retired too.
func Held(in Snapshot, opts Options, orphans []v1alpha1.Orphan) map[string]bool {
	f, keys := in.facts(opts, false)
	c := count(in.Services, nil, keys, nil, f)
	// A definition has no list of tasks, so none is missing from it.
	c.losses = slices.DeleteFunc(c.losses, func(l loss) bool {
		if l.kind != lostMember && !doomedMember(l) {
			return !carriesTraffic(l)
		}
		app := f.app(l.key, l.apps[0])
		return app != nil && app.Tasks == nil
	})
	for _, orphan := range orphans {
		stillUp := orphan.Up && len(f.group(orphan.Group).apps) == 0
		c.losses = append(c.losses, loss{item: item{service: orphan.Service}, kind: lostService, stillUp: stillUp})
		c.services++
	}
	losses := c.stillServing()
	holdsAll := func(lb v1alpha1.LoadBalancer) bool { return lb.Status.Hold(v1alpha1.HoldMarathon).TakesAll() }
	if c.exceeds(opts.Threshold) || slices.ContainsFunc(in.Balancers, holdsAll) {
		losses = c.losses
	}
	held := map[string]bool{}
	for _, l := range losses {
		held[l.service] = true
	}
	return held
}

// facts also returns the keys of the groups. approved is the guard's answer to every removal.
func (in Snapshot) facts(opts Options, approved bool) (*facts, []string) {
	cache := snapshotCache{framework: in.Framework, groups: map[string][]*workload.App{}}
	for _, app := range slices.SortedFunc(slices.Values(in.Apps), func(a, b *workload.App) int { return cmp.Compare(a.ID, b.ID) }) {
		cache.groups[labels.Group(app)] = append(cache.groups[labels.Group(app)], app)
	}
	f := newFacts(cache, opts, func(item) bool { return approved })
	f.claims = &claims{}
	for i := range in.Rollouts {
		f.claims.apps.Store(in.Rollouts[i].Status.Group, in.Rollouts[i].Status.SettingsFrom)
	}
	return f, slices.Collect(maps.Keys(cache.groups))
}

// snapshotCache has heard no announcements, like a pacer that has just started.
type snapshotCache struct {
	framework string
	groups    map[string][]*workload.App
}

func (c snapshotCache) Group(key string) ([]*workload.App, bool) { return c.groups[key], true }
func (c snapshotCache) FrameworkID() string                      { return c.framework }
func (snapshotCache) AppEnded(workload.AppID) bool               { return false }
func (snapshotCache) AppChanged(workload.AppID) bool             { return false }
func (snapshotCache) TaskEnded(string) bool                      { return false }
func (snapshotCache) TaskFailing(string) bool                    { return false }
func (snapshotCache) GroupEnded(string) bool                     { return false }

func (c snapshotCache) HasApp(id workload.AppID) bool {
	for _, apps := range c.groups {
		if slices.ContainsFunc(apps, func(app *workload.App) bool { return app.ID == id }) {
			return true
		}
	}
	return false
}

// FollowsOther returns the Marathon that the operator would keep to in place of the snapshot's, or "" if it would take this one.
func FollowsOther(in Snapshot) string {
	known := originsOf(in.Services)
	if recorded := recordedCluster(in.Balancers); recorded != "" {
		known = []string{recorded}
	}
	confirmed := slices.ContainsFunc(in.Balancers, func(lb v1alpha1.LoadBalancer) bool { return lb.Spec.Follow == in.Framework })
	// A Marathon that was known only by its URLs may have come to give its id.
	matches := func(id string) bool { return id == in.Framework || strings.HasPrefix(id, v1alpha1.OriginGuessedPrefix) }
	if in.Framework == "" || confirmed || len(known) == 0 || slices.ContainsFunc(known, matches) {
		return ""
	}
	return known[0]
}
