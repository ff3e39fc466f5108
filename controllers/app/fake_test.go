package app

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/fakeapps"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/sources/marathon"
)

const framework = "framework-1"

var testOptions = Options{Namespace: "default", Labels: labels.Options{Partitions: []string{"mesos"}, HealthCheck: true}}

type (
	apps    = []*workload.App
	service = v1alpha1.LoadBalancerService
)

var (
	web          = fakeapps.Web
	with         = fakeapps.With
	labelled     = fakeapps.Labelled
	forgetHealth = fakeapps.ForgetHealth
	members      = fakeapps.Members
)

// fakeSource keeps what Marathon would answer apart from what is cached, so that a reply can be wrong.
type fakeSource struct {
	// afterRead runs once, after the next read of one app.
	afterRead func()
	// relistsLack is an app that Relist leaves out.
	relistsLack workload.AppID

	mu             sync.Mutex
	truth, cached  map[workload.AppID]*workload.App
	ended          map[string]bool
	eventTimes     map[string]time.Time
	health         marathon.SourceHealth
	queues         []keyQueue
	listed, change chan struct{}

	listErr, readErr error
	relists, visits  int
}

func newSource(apps ...*workload.App) *fakeSource {
	return &fakeSource{
		truth: byID(apps), cached: map[workload.AppID]*workload.App{}, ended: map[string]bool{}, eventTimes: map[string]time.Time{},
		health: marathon.SourceHealth{Reason: marathon.ReasonStarting, Message: "Waiting"},
		listed: make(chan struct{}, 1), change: make(chan struct{}, 1),
	}
}

func byID(apps []*workload.App) map[workload.AppID]*workload.App {
	m := map[workload.AppID]*workload.App{}
	for _, app := range apps {
		m[app.ID] = app
	}
	return m
}

func (s *fakeSource) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *fakeSource) store(id workload.AppID, app *workload.App) {
	old := s.cached[id]
	if s.cached[id] = app; app == nil {
		delete(s.cached, id)
	}
	var keys []string
	for _, version := range []*workload.App{old, app} {
		if version != nil && !reflect.DeepEqual(old, app) {
			keys = append(keys, labels.Group(version))
		}
	}
	for _, key := range slices.Compact(keys) {
		for _, q := range s.queues {
			q.Add(key)
		}
	}
}

func (s *fakeSource) list(apps map[workload.AppID]*workload.App) {
	for _, id := range slices.Concat(slices.Sorted(maps.Keys(apps)), slices.Sorted(maps.Keys(s.cached))) {
		s.store(id, apps[id])
	}
	s.health = marathon.SourceHealth{Synced: true, Fresh: true, StreamUp: true, Reason: marathon.ReasonFresh, Message: "Following", LastListing: time.Now()}
	signal(s.listed)
	signal(s.change)
}

// listOnce is one listing that says this, whatever the truth.
func (s *fakeSource) listOnce(apps ...*workload.App) { s.locked(func() { s.list(byID(apps)) }) }

// become changes Marathon with no event; a listing shows it.
func (s *fakeSource) become(apps ...*workload.App) {
	s.locked(func() { s.truth = byID(apps); s.list(s.truth) })
}

// event changes one app, or deletes it if app is nil, and announces the end of some ids.
func (s *fakeSource) event(id workload.AppID, app *workload.App, ended ...string) {
	s.locked(func() {
		if s.truth[id] = app; app == nil {
			delete(s.truth, id)
		}
		for _, name := range ended {
			s.ended[name] = true
		}
		s.eventTimes[string(id)] = time.Now()
		if reflect.DeepEqual(s.cached[id], app) {
			for _, q := range s.queues {
				q.Add(string(id))
			}
		}
		s.store(id, app)
	})
}

func (s *fakeSource) Keys() source.TypedSource[string] {
	return source.TypedFunc[string](func(_ context.Context, q keyQueue) error {
		s.locked(func() {
			s.queues = append(s.queues, q)
			for _, id := range slices.Sorted(maps.Keys(s.cached)) {
				q.Add(labels.Group(s.cached[id]))
			}
		})
		return nil
	})
}

func (s *fakeSource) Groups() (keys []string) {
	s.locked(func() {
		for _, app := range s.cached {
			keys = append(keys, labels.Group(app))
		}
	})
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (s *fakeSource) Group(key string) (apps []*workload.App, synced bool) {
	s.locked(func() {
		for _, id := range slices.Sorted(maps.Keys(s.cached)) {
			if labels.Group(s.cached[id]) == key {
				apps = append(apps, s.cached[id])
			}
		}
		synced = s.health.Synced
	})
	return apps, synced
}

func (s *fakeSource) TakeEventTime(key string) (at time.Time, ok bool) {
	s.locked(func() { at, ok = s.eventTimes[key]; delete(s.eventTimes, key); s.visits++ })
	return at, ok
}

func (s *fakeSource) TaskEnded(id string) (ended bool) {
	s.locked(func() { ended = s.ended[id] })
	return ended
}

func (s *fakeSource) HasApp(id workload.AppID) (has bool) {
	s.locked(func() { has = s.cached[id] != nil })
	return has
}

func (s *fakeSource) AppEnded(id workload.AppID) bool { return s.TaskEnded(string(id)) }

func (s *fakeSource) TaskFailing(id string) bool { return s.TaskEnded("failing " + id) }

func (s *fakeSource) AppChanged(id workload.AppID) bool { return s.TaskEnded("changed " + string(id)) }

func (s *fakeSource) PodSight() workload.PodSight { return workload.PodsListed }

func (s *fakeSource) GroupEnded(key string) bool {
	apps, _ := s.Group(key)
	return len(apps) == 0 && s.TaskEnded(key)
}

func (s *fakeSource) Relist(context.Context) (err error) {
	s.locked(func() {
		s.relists++
		if err = s.listErr; err == nil {
			shown := maps.Clone(s.truth)
			delete(shown, s.relistsLack)
			s.list(shown)
		}
	})
	return err
}

func (s *fakeSource) Refresh(_ context.Context, id workload.AppID) (err error) {
	var after func()
	s.locked(func() {
		if err = s.readErr; err == nil {
			s.store(id, s.truth[id])
		}
		after, s.afterRead = s.afterRead, nil
	})
	if after != nil {
		after()
	}
	return err
}

func (s *fakeSource) Health() (health marathon.SourceHealth) {
	s.locked(func() { health = s.health })
	return health
}

func (s *fakeSource) Listed() <-chan struct{}        { return s.listed }
func (s *fakeSource) HealthChanged() <-chan struct{} { return s.change }
func (s *fakeSource) FrameworkID() string            { return framework }
