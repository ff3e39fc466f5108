package marathon

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

// cache holds the apps. Nothing in it is changed in place, so readers keep what they got.
type cache struct {
	apps   map[workload.AppID]entry
	groups map[string][]*workload.App

	// Reads and listings are ordered by when they began, on this counter: whatever began
	// later has seen all that prompted the other, however late either one finishes.
	clock                  uint64
	appListing, podListing listing
}

// listing orders the listings of one kind against single reads.
type listing struct {
	// began is when the running one began, or 0. lastGood is the same for the last that succeeded.
	began, lastGood uint64
	// overtaken holds the ids, present or gone, that were read since the running one began.
	overtaken map[workload.AppID]bool
}

func (l *listing) noteRead(id workload.AppID, began uint64) {
	if l.began != 0 && began > l.began {
		l.overtaken[id] = true
	}
}

func (l *listing) end() {
	l.began = 0
	clear(l.overtaken)
}

// entry with no app stands for one that is gone.
type entry struct {
	app   *workload.App
	group string
}

func newCache() cache {
	return cache{
		apps: map[workload.AppID]entry{}, groups: map[string][]*workload.App{},
		appListing: listing{overtaken: map[workload.AppID]bool{}}, podListing: listing{overtaken: map[workload.AppID]bool{}},
	}
}

func (c *cache) tick() uint64 {
	c.clock++
	return c.clock
}

func (c *cache) replace(id workload.AppID, old, next entry) {
	if old.app != nil {
		rest := slices.DeleteFunc(slices.Clone(c.groups[old.group]), func(app *workload.App) bool { return app.ID == id })
		c.groups[old.group] = rest
		if len(rest) == 0 {
			delete(c.groups, old.group)
		}
		delete(c.apps, id)
	}
	if next.app != nil {
		apps := append(slices.Clone(c.groups[next.group]), next.app)
		slices.SortFunc(apps, func(a, b *workload.App) int { return cmp.Compare(a.ID, b.ID) })
		c.groups[next.group] = slices.Clip(apps)
		c.apps[id] = next
	}
}

// store puts what was read in the cache and returns the groups that changed. It needs the lock.
func (s *Source) store(id workload.AppID, next entry) []string {
	old := s.cache.apps[id]
	if next.app != nil && len(next.app.ReadinessChecks) > 0 && len(next.app.Deployments) > 0 {
		s.request(id, readRequest{}, readinessPoll) // No event reports readiness.
	}
	if next.app != nil && slices.ContainsFunc(next.app.Tasks, inheritsHealth) {
		s.request(id, readRequest{}, readinessPoll) // Nor a first pass that follows the predecessor's.
	}
	s.ended.observe(id, old, next)
	if old == next {
		return nil
	}
	s.noteKind(id, old.app, next.app)
	s.cache.replace(id, old, next)
	var keys []string
	for _, e := range []entry{old, next} {
		if e.app != nil {
			keys = append(keys, e.group)
		}
	}
	return slices.Compact(keys)
}

func (s *Source) cached(id workload.AppID) *workload.App {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.cache.apps[id].app
}

// prepare completes apps that were just read, without the lock, since it may wait on the
// network. An unchanged app gives way to its cached twin, so that store compares pointers.
func (s *Source) prepare(ctx context.Context, apps ...*workload.App) []entry {
	s.resolver.Resolve(ctx, apps...)
	s.addOldVersions(ctx, apps)
	entries := make([]entry, len(apps))
	for i, app := range apps {
		// Marathon keeps both in no particular order.
		slices.SortFunc(app.Tasks, func(a, b workload.Task) int { return cmp.Compare(a.ID, b.ID) })
		slices.SortStableFunc(app.ReadinessCheckResults, func(a, b workload.ReadinessResult) int { return cmp.Compare(a.TaskID, b.TaskID) })
		if twin := s.cached(app.ID); reflect.DeepEqual(twin, app) {
			app = twin
		}
		entries[i] = entry{app, s.options.Group(app)}
	}
	return entries
}

// addOldVersions fetches each definition once, as they never change. One that Marathon no
// longer has is kept as nil. After one failure the rest are left for the next read.
func (s *Source) addOldVersions(ctx context.Context, apps []*workload.App) {
	failed := false
	for _, app := range apps {
		var known map[string]*workload.App
		if cached := s.cached(app.ID); cached != nil {
			known = cached.OldVersions
		}
		for _, version := range app.NeededVersions() {
			old, ok := known[version]
			if !ok && !failed {
				var err error
				if old, err = s.api.EarlierVersion(ctx, app, version); err != nil {
					s.log.V(1).Info("Could not read an earlier version", "app", app.ID, "version", version, "error", err.Error())
				}
				failed = err != nil
				ok = !failed
			}
			if !ok {
				continue
			}
			if app.OldVersions == nil {
				app.OldVersions = map[string]*workload.App{}
			}
			app.OldVersions[version] = old
		}
	}
}

func inheritsHealth(task workload.Task) bool {
	return task.Serving() && slices.ContainsFunc(task.HealthCheckResults, func(r workload.HealthResult) bool { return r.Inherited })
}

// incomplete reports whether reading the app again soon might tell more.
func incomplete(app *workload.App) bool {
	return app != nil && (len(app.OldVersions) < len(app.NeededVersions()) ||
		slices.ContainsFunc(app.Tasks, func(task workload.Task) bool { return task.HostUnknown }))
}
