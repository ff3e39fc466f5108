// Package device holds the reconciler that applies LoadBalancerService objects to devices.
// Each device has its own queue and workers, so one that is slow or away delays no other.
package device

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/core/holds"
	"github.com/pacer-lb/pacer/internal/progress"
	"github.com/pacer-lb/pacer/internal/queue"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/transport/backoff"
)

// +kubebuilder:rbac:groups=pacer.dev,namespace=system,resources=loadbalancerservices,verbs=get;list;watch;create;delete
// +kubebuilder:rbac:groups=pacer.dev,namespace=system,resources=loadbalancers,verbs=get;list;watch;create;delete
// +kubebuilder:rbac:groups=pacer.dev,namespace=system,resources=loadbalancerservices/status;loadbalancers/status,verbs=update
// +kubebuilder:rbac:groups=events.k8s.io,namespace=system,resources=events,verbs=create;patch
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,resourceNames=loadbalancerservices.pacer.dev,verbs=get

// reconcileTimeout is long because one reconcile may write thousands of members.
const reconcileTimeout = 10 * time.Minute

var storeRetries = backoff.Doubling{First: firstRetry, Max: maxTransientRetry}

// Options configure the device reconciler.
type Options struct {
	Namespace      string
	VerifyInterval time.Duration
	// DryRun reads the devices and reports what would change, and writes nothing to them.
	DryRun bool
	// Events emits Kubernetes Events, which the embedded store does not have.
	Events bool
	// Threshold holds back the removal of many hand-written objects at once.
	Threshold holds.Threshold
	// NoMarathon clears what an earlier run, which followed a Marathon, left in the devices' status.
	NoMarathon bool
	// Fleet says that this process only runs beside its devices: it reads services and reports, and retires nothing.
	// The caller closes the drivers, as it may have set them to work before the store answered.
	Fleet bool
	// FleetID tells this member of a fleet from another that asks for its name.
	FleetID string
	// Newcomer says that this member joins the fleet anew, so what its HAProxy last served is stale and no inheritance.
	Newcomer bool
}

// loop is the reconciler of one device.
type loop struct {
	Options
	name   string
	driver balancer.Driver
	store  *objects.Client
	log    logr.Logger

	queue priorityqueue.PriorityQueue[string]
	// queued is closed once queue is set.
	queued  chan struct{}
	backlog *backlog
	streaks streaks
	// overtakes counts the writes that have gone ahead of what waits below changes.
	overtakes atomic.Int32
	late      lateStatus
	// retries paces each service that is not done yet.
	retries workqueue.TypedRateLimiter[string]
	// probe and changed wake the loops that watch the device and publish its status.
	probe, changed chan struct{}

	// alarmed says that the driver has reported a failure, so a verify is due.
	alarmed atomic.Bool

	deletions   deletions
	storeCheck  storeCheck
	inheritance inheritance
	// repairs has the names of the drifted services that wait in the queue.
	repairs sync.Map

	mu     sync.Mutex
	health health
	paused bool
	drift  driftLog
	survey *balancer.Survey
	// surveyed is false when the wanted services have changed since the last survey.
	surveyed bool
	// eventTimes holds the time of the oldest Marathon event that each service has yet to apply.
	eventTimes map[string]time.Time
}

// Setup adds one controller for each driver.
func Setup(mgr manager.Manager, drivers []balancer.Driver, opts Options) error {
	var loops []*loop
	for _, driver := range drivers {
		facts := driver.Facts()
		l := &loop{
			Options: opts, name: facts.Name, driver: driver, eventTimes: map[string]time.Time{}, backlog: newBacklog(),
			store:   objects.New(mgr.GetClient(), mgr.GetAPIReader(), opts.Namespace, "pacer-"+facts.Name),
			log:     mgr.GetLogger().WithName("device").WithValues("device", facts.Name),
			retries: workqueue.NewTypedItemExponentialFailureRateLimiter[string](firstRetry, maxRetry),
			queued:  make(chan struct{}), probe: make(chan struct{}, 1), changed: make(chan struct{}, 1),
		}
		l.late.init()
		l.deletions.passed = map[string]*balancer.Service{}
		l.storeCheck.served = map[string]types.UID{}
		startSeries(l.name)
		// While one worker writes status, another keeps the device's one writer busy.
		pace := queue.Options{Log: l.log, Key: "service", Workers: cmp.Or(facts.Workers, 2), Retry: storeRetries, Timeout: reconcileTimeout}
		err := queue.Controller(mgr, facts.Name, pace).
			WatchesRawSource(source.TypedFunc[string](l.takeQueue)).
			Complete(progress.Tracked(facts.Name, l))
		if err != nil {
			return err
		}
		loops = append(loops, l)
	}
	if !opts.Fleet {
		if err := setupFleetReconciler(mgr, opts.Namespace, len(loops) == 0); err != nil {
			return err
		}
	}
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		if err := run(log.IntoContext(ctx, mgr.GetLogger().WithName("device")), mgr, loops, opts); ctx.Err() == nil {
			return err
		}
		return nil
	}))
}

func (l *loop) takeQueue(_ context.Context, keys workqueue.TypedRateLimitingInterface[string]) error {
	l.queue = keys.(priorityqueue.PriorityQueue[string])
	close(l.queued)
	return nil
}

// run starts the loops once every device has its LoadBalancer, so that no service is called Ready on the word of one unit.
func run(ctx context.Context, mgr manager.Manager, loops []*loop, opts Options) error {
	store := objects.New(mgr.GetClient(), mgr.GetAPIReader(), opts.Namespace, "pacer")
	err := wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		done, err := register(ctx, store, loops, opts.Fleet)
		if errors.Is(err, errNameTaken) {
			return false, err
		}
		if err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot register the devices yet")
			pause(ctx, time.Second, nil)
		}
		return done, nil
	})
	if err != nil {
		return err
	}
	defer collector.From(store)()
	if opts.Events {
		if err := emitEvents(ctx, mgr.GetCache(), mgr.GetEventRecorder("pacer")); err != nil {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	if !opts.Fleet {
		group.Go(func() error { listenToFleet(ctx, store); return nil })
	}
	for _, l := range loops {
		group.Go(func() error { return l.run(log.IntoContext(ctx, l.log), mgr.GetCache()) })
	}
	<-ctx.Done() // With no device, the metrics are still wanted.
	return group.Wait()
}

// register reports whether the cache shows a LoadBalancer for each device, and none for a device that has left the settings.
func register(ctx context.Context, store *objects.Client, loops []*loop, fleet bool) (done bool, err error) {
	balancers, err := store.Balancers(ctx)
	if err != nil {
		return false, err
	}
	done = true
	for _, lb := range balancers {
		// A member of the fleet that has the name of a central device loses it.
		if ours := slices.ContainsFunc(loops, func(l *loop) bool { return l.name == lb.Name }); !fleet && ours == lb.InFleet() {
			if err := store.Delete(ctx, lb.DeepCopy()); client.IgnoreNotFound(err) != nil {
				return false, fmt.Errorf("delete the LoadBalancer %s: %w", lb.Name, err)
			}
			done = false
		}
	}
	for _, l := range loops {
		if err := l.checkName(balancers); err != nil {
			return false, err
		}
		i := slices.IndexFunc(balancers, func(lb v1alpha1.LoadBalancer) bool { return lb.Name == l.name })
		if i >= 0 && describes(&balancers[i].Status, l.driver.Facts()) {
			continue
		}
		if err := l.publish(ctx); err != nil {
			return false, err
		}
		done = false
	}
	return done, nil
}

func (l *loop) run(ctx context.Context, informers cache.Informers) error {
	select {
	case <-l.queued:
	case <-ctx.Done():
		return nil
	}
	if err := l.watchStore(ctx, informers); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var running sync.WaitGroup
	running.Go(func() { l.watchDevice(ctx) })
	running.Go(func() { l.keepCleaningUp(ctx) })
	running.Go(func() { l.followAlarms(ctx) })
	running.Go(func() { l.keepWritingLate(ctx) })
	err := l.keepPublished(ctx)
	stop()
	running.Wait()
	if l.Fleet {
		return err
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	if err := l.driver.Close(ctx, l.state().writable()); err != nil {
		l.log.Error(err, "Could not leave the device cleanly")
	}
	// Records that the configuration is saved, so that the next start need not save it again.
	if err := l.publish(ctx); err != nil {
		l.log.Error(err, "Could not write the last status")
	}
	return nil
}

// pause waits for d or a wake-up, and reports whether ctx is still live.
func pause(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	select {
	case <-time.After(d):
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func wake(ch chan<- struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
