package marathon

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"time"

	lru "k8s.io/apimachinery/pkg/util/cache"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

// What is forgotten counts as unannounced, which errs towards keeping traffic.
const (
	rememberFor   = time.Hour
	rememberApps  = 20_000
	rememberTasks = 100_000
	// staleDefinitions is how long after its announced end an app may still be read.
	staleDefinitions = 10 * time.Second
)

// endings remembers what Marathon announced, to tell a removal from a faulty reply.
type endings struct {
	apps  recent[workload.AppID, time.Time]
	tasks taskSet
	// failing has the tasks whose last announced health was bad.
	failing taskSet
	// redefined has the apps whose definition Marathon said was changing.
	redefined recent[workload.AppID, struct{}]
	// lastGroup has the group of each app that vanished.
	lastGroup recent[workload.AppID, string]
	// unannounced has an entry for each group that lost an app, with those that left without a word.
	unannounced recent[string, map[workload.AppID]time.Time]
}

func newEndings() endings {
	return endings{
		apps:        newRecent[workload.AppID, time.Time](rememberApps),
		tasks:       newTaskSet(),
		failing:     newTaskSet(),
		redefined:   newRecent[workload.AppID, struct{}](rememberApps),
		lastGroup:   newRecent[workload.AppID, string](rememberApps),
		unannounced: newRecent[string, map[workload.AppID]time.Time](rememberApps),
	}
}

// AppEnded reports whether Marathon announced the app's end in the last hour, and it has
// not come back. The announcement can precede the app's leaving the cache.
func (s *Source) AppEnded(id workload.AppID) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	_, ok := s.ended.apps.get(id)
	return ok
}

// AppChanged reports whether Marathon announced a change to the app's definition in the last hour.
func (s *Source) AppChanged(id workload.AppID) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	_, ok := s.ended.redefined.get(id)
	return ok
}

// TaskEnded reports whether Marathon announced, in the last hour, that the task ended, is
// being killed or is out of contact, any of which explains its absence from a later read.
func (s *Source) TaskEnded(taskID string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return taskID != "" && s.ended.tasks.has(taskID)
}

// TaskFailing reports whether Marathon announced, in the last hour, that the task fails a health check, and not that it recovered.
func (s *Source) TaskFailing(taskID string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.ended.failing.has(taskID)
}

// GroupEnded reports whether the group is empty, and each app that it lost in the last
// hour was announced or was seen to join another group. It knows nothing of an app that it never saw.
func (s *Source) GroupEnded(key string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	silent, lostApps := s.ended.unannounced.get(key)
	return lostApps && len(silent) == 0 && len(s.cache.groups[key]) == 0
}

// noteHealth takes in a health event, and reports whether it tells of a failure.
func (e *endings) noteHealth(news *event, app *workload.App) (failing bool) {
	passes := cmp.Or(news.Alive, news.Healthy)
	if passes == nil {
		return false
	}
	ids := []string{news.TaskID}
	if news.InstanceID != "" {
		ids = tasksOfInstance(app, news.InstanceID)
	}
	for _, id := range ids {
		if *passes {
			e.failing.remove(id)
		} else {
			e.failing.add(id)
		}
	}
	return !*passes
}

func (e *endings) announceApp(id workload.AppID) {
	e.apps.set(id, time.Now())
	e.explain(id)
}

// explain accounts for an app that had vanished without a word.
func (e *endings) explain(id workload.AppID) {
	if group, ok := e.lastGroup.get(id); ok {
		silent, _ := e.unannounced.get(group)
		delete(silent, id)
	}
}

// observe is told of each app that is stored, changed or not.
func (e *endings) observe(id workload.AppID, old, next entry) {
	announcedAt, announced := e.apps.get(id)
	if next.app != nil {
		// An announcement can also trail the app's successor under the same id.
		if announced && (old.app == nil || time.Since(announcedAt) > staleDefinitions) {
			e.apps.remove(id)
		}
		if old.app == nil {
			e.explain(id)
			e.lastGroup.remove(id)
		}
	}
	if old.app == nil || next.app != nil && next.group == old.group {
		return
	}
	silent, ok := e.unannounced.get(old.group)
	if !ok {
		silent = map[workload.AppID]time.Time{}
	}
	maps.DeleteFunc(silent, func(_ workload.AppID, left time.Time) bool { return time.Since(left) > rememberFor })
	if next.app == nil {
		e.lastGroup.set(id, old.group)
		if !announced {
			silent[id] = time.Now()
		}
	}
	e.unannounced.set(old.group, silent)
}

// tasksOfInstance returns the ids that an instance's task is known to have had.
func tasksOfInstance(app *workload.App, instanceID string) []string {
	var ids []string
	stem := instanceID
	if i := strings.LastIndex(instanceID, ".marathon-"); i >= 0 {
		stem = instanceID[:i+1] + instanceID[i+len(".marathon-"):]
		ids = append(ids, stem)
	}
	if app != nil {
		for i := range app.Tasks {
			if rest, ok := strings.CutPrefix(app.Tasks[i].ID, stem); ok && strings.HasPrefix(rest, ".") {
				ids = append(ids, app.Tasks[i].ID)
			}
		}
	}
	return ids
}

// confirm marks the tasks that a later read no longer shows alive. From 1.8 an instance
// outlives its task, so by the time of its event the cache may hold the successor.
func (e *endings) confirm(maybeEnded []string, app *workload.App) {
	for _, id := range maybeEnded {
		alive := func(task workload.Task) bool { return task.ID == id && !endedState(task.State) }
		if app == nil || !slices.ContainsFunc(app.Tasks, alive) {
			e.tasks.add(id)
		}
	}
}

// timeSet remembers a time for at least the latest rememberTasks ids. Every task that
// ends is added, so it keeps only a hash of each, which is far less than recent would.
type timeSet struct {
	seed         maphash.Seed
	newer, older map[uint64]int64
}

func newTimeSet() timeSet { return timeSet{seed: maphash.MakeSeed(), newer: map[uint64]int64{}} }

func (t *timeSet) set(id string, at int64) {
	if len(t.newer) >= rememberTasks {
		t.newer, t.older = map[uint64]int64{}, t.newer
	}
	t.newer[maphash.String(t.seed, id)] = at
}

func (t *timeSet) remove(id string) {
	hash := maphash.String(t.seed, id)
	delete(t.newer, hash)
	delete(t.older, hash)
}

// get returns 0 for an id that it does not have.
func (t *timeSet) get(id string) int64 {
	hash := maphash.String(t.seed, id)
	return max(t.newer[hash], t.older[hash])
}

// taskSet remembers each id for rememberFor.
type taskSet struct{ timeSet }

func newTaskSet() taskSet { return taskSet{newTimeSet()} }

func (t *taskSet) add(id string)      { t.set(id, time.Now().Add(rememberFor).Unix()) }
func (t *taskSet) has(id string) bool { return time.Now().Unix() < t.get(id) }

// recent is a map that is bounded in size and forgets after rememberFor.
type recent[K comparable, V any] struct{ lru *lru.LRUExpireCache }

func newRecent[K comparable, V any](size int) recent[K, V] {
	return recent[K, V]{lru.NewLRUExpireCache(size)}
}

func (r recent[K, V]) set(key K, value V) { r.lru.Add(key, value, rememberFor) }
func (r recent[K, V]) remove(key K)       { r.lru.Remove(key) }

func (r recent[K, V]) get(key K) (V, bool) {
	stored, _ := r.lru.Get(key)
	value, ok := stored.(V)
	return value, ok
}
