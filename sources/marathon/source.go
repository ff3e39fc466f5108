package marathon

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/transport/backoff"
)

// Priorities, of reads and of the keys that they queue.
const (
	priorityNormal = 0
	priorityDeath  = 10
)

var errStopped = errors.New("the Marathon source has stopped")

// API is what a Source needs of a Client.
type API interface {
	Endpoints() []string
	Info(ctx context.Context) (Info, error)
	Apps(ctx context.Context) ([]*workload.App, error)
	App(ctx context.Context, id workload.AppID) (*workload.App, error)
	ListPods(ctx context.Context) ([]*workload.App, error)
	ReadPod(ctx context.Context, id workload.AppID) (*workload.App, error)
	EarlierVersion(ctx context.Context, of *workload.App, version string) (*workload.App, error)
	Events(ctx context.Context, types []string, idle time.Duration) (io.ReadCloser, error)
	NoteEnd(id, timestamp string)
	FindNewer(ctx context.Context) bool
}

// SourceOptions tunes a Source.
type SourceOptions struct {
	// VerifyInterval is the longest time between listings, by default 30 s.
	VerifyInterval time.Duration
	// StreamTimeout is how long the event stream may be silent, by default 30 s.
	// Marathon sends a heartbeat every 10 s.
	StreamTimeout time.Duration
	// Poll leaves the event stream alone, so that changes wait for the next listing.
	Poll bool
	// Group gives an app's reconcile key, by default its id. It is called
	// concurrently, each time that the app is read or listed.
	Group func(*workload.App) string
}

// Source keeps a cache of Marathon's apps and queues the groups that change. Events are
// only hints: each has its app read again, and regular listings catch what they miss.
type Source struct {
	api      API
	resolver *Resolver
	options  SourceOptions
	log      logr.Logger

	reads         priorityqueue.PriorityQueue[workload.AppID]
	listNow       chan struct{}
	listed        chan struct{}
	compareNow    chan struct{}
	healthChanged chan struct{}
	stopped       chan struct{}
	podLister     sync.WaitGroup

	mu     sync.RWMutex
	cache  cache
	ended  endings
	plans  plans
	status status
	// isPod has what Marathon last said an id is, where the cache may not show it.
	isPod recent[workload.AppID, bool]
	// wanted says why each app in reads is there.
	wanted map[workload.AppID]*readRequest
	// listWaiters are answered by the next listing to begin.
	listWaiters []chan<- error
	eventTimes  recent[string, time.Time]
	queues      []workqueue.TypedRateLimitingInterface[string]
}

// NewSource returns a Source that does nothing until it is started.
func NewSource(api API, resolver *Resolver, options SourceOptions) *Source {
	options.VerifyInterval = cmp.Or(options.VerifyInterval, 30*time.Second)
	options.StreamTimeout = cmp.Or(options.StreamTimeout, 30*time.Second)
	if options.Group == nil {
		options.Group = func(app *workload.App) string { return string(app.ID) }
	}
	return &Source{
		api: api, resolver: resolver, options: options,
		reads:         priorityqueue.New[workload.AppID](""),
		listNow:       make(chan struct{}, 1),
		listed:        make(chan struct{}, 1),
		compareNow:    make(chan struct{}, 1),
		healthChanged: make(chan struct{}, 1),
		stopped:       make(chan struct{}),
		cache:         newCache(),
		ended:         newEndings(),
		plans:         newPlans(),
		status:        newStatus(),
		isPod:         newRecent[workload.AppID, bool](rememberApps),
		wanted:        map[workload.AppID]*readRequest{},
		eventTimes:    newRecent[string, time.Time](rememberApps),
	}
}

// Start follows Marathon until ctx ends. No failure of Marathon makes it return.
func (s *Source) Start(ctx context.Context) error {
	s.log = log.FromContext(ctx).WithName("marathon")
	var running sync.WaitGroup
	if s.options.Poll {
		s.setStatus(func(st *status) { st.polls = true })
		signal(s.listNow)
	} else {
		running.Go(func() { s.followStream(ctx) })
	}
	running.Go(func() { s.keepListing(ctx) })
	running.Go(func() { s.keepComparing(ctx) })
	for range readers {
		running.Go(func() { s.keepReading(ctx) })
	}
	<-ctx.Done()
	close(s.stopped)
	s.reads.ShutDown()
	running.Wait()
	s.podLister.Wait()
	streamUp.Set(0)
	return nil
}

// NeedLeaderElection is false: a source never writes, and a standby's cache should be warm.
func (s *Source) NeedLeaderElection() bool { return false }

// Keys queues the key of each group that changes, ahead of the rest if one of its tasks
// died. A controller first gets every group, sorted and at low priority.
func (s *Source) Keys() source.TypedSource[string] {
	return source.TypedFunc[string](func(_ context.Context, queue workqueue.TypedRateLimitingInterface[string]) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.queues = append(s.queues, queue)
		if s.status.synced() {
			addKeys(queue, handler.LowPriority, slices.Sorted(maps.Keys(s.cache.groups)))
		}
		return nil
	})
}

// queueKeys needs the lock.
func (s *Source) queueKeys(priority int, keys []string) {
	for _, queue := range s.queues {
		addKeys(queue, priority, keys)
	}
}

// addKeys also serves a queue with no priorities, as the Rollouts' is, which maps each group to its Rollout.
func addKeys(queue workqueue.TypedRateLimitingInterface[string], priority int, keys []string) {
	if q, ok := queue.(priorityqueue.PriorityQueue[string]); ok {
		q.AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, keys...)
		return
	}
	for _, key := range keys {
		queue.Add(key)
	}
}

// Group returns a group's apps and pods, sorted by id. They are shared and must not be changed.
// Until a first listing has succeeded synced is false, and nothing is known of any group.
func (s *Source) Group(key string) (apps []*workload.App, synced bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if !s.status.synced() {
		return nil, false
	}
	return s.cache.groups[key], true
}

// HasApp reports whether the app is in any group.
func (s *Source) HasApp(id workload.AppID) bool { return s.cached(id) != nil }

// Apps returns every app but no pod, in no order. They are shared and must not be changed.
func (s *Source) Apps() (apps []*workload.App, synced bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, e := range s.cache.apps {
		if !e.app.IsPod() {
			apps = append(apps, e.app)
		}
	}
	return apps, s.status.synced()
}

// Groups returns the key of every group that has an app, in no order.
func (s *Source) Groups() []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Keys(s.cache.groups))
}

// TakeEventTime returns when the oldest event arrived that has queued the group since the last call.
func (s *Source) TakeEventTime(key string) (time.Time, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	received, ok := s.eventTimes.get(key)
	s.eventTimes.remove(key)
	return received, ok
}

// Relist returns once a listing that began after the call is in the cache, or has failed.
func (s *Source) Relist(ctx context.Context) error {
	done := make(chan error, 1)
	s.mu.Lock()
	s.listWaiters = append(s.listWaiters, done)
	signal(s.listNow) // Under the lock, or a listing that has answered this request would be followed by another.
	s.mu.Unlock()
	return s.await(ctx, done)
}

// Refresh returns once a read of the app that began after the call is in the cache, or has
// failed. That the app is gone is a result like any other, and no error.
func (s *Source) Refresh(ctx context.Context, id workload.AppID) error {
	done := make(chan error, 1)
	s.mu.Lock()
	s.request(workload.ParseAppID(string(id)), readRequest{waiters: []chan<- error{done}}, 0)
	s.mu.Unlock()
	return s.await(ctx, done)
}

func (s *Source) await(ctx context.Context, done <-chan error) error {
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-s.stopped:
		return errStopped
	}
}

// Listed signals after each successful listing. It has one slot, for one receiver.
func (s *Source) Listed() <-chan struct{} { return s.listed }

func retryDelay(failures int) time.Duration {
	return backoff.Jitter(backoff.Doubling{First: 50 * time.Millisecond, Max: 5 * time.Second}.After(failures+1), 0.2)
}
