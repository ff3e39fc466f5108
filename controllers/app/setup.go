// Package app keeps LoadBalancerService objects in step with Marathon's apps.
//
// The reconciler writes what package services decides. What is merely missing stays in the spec as a loss until
// the removal check has read Marathon again: it approves a few losses, and holds many until they return or are released.
package app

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
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/holds"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/services"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/progress"
	"github.com/pacer-lb/pacer/internal/queue"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/transport/backoff"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// +kubebuilder:rbac:groups=pacer.dev,namespace=system,resources=loadbalancerservices,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups=pacer.dev,namespace=system,resources=loadbalancers;rollouts,verbs=get;list;watch
// +kubebuilder:rbac:groups=pacer.dev,namespace=system,resources=loadbalancerservices/status;loadbalancers/status,verbs=update

const (
	priorityNormal  = 0
	priorityRemoval = 10
)

// Source is what this package needs of a marathon.Source, which must group apps by labels.Group.
// This package must be the only receiver of its channels.
type Source interface {
	services.Cache
	Groups() []string
	Keys() source.TypedSource[string]
	TakeEventTime(key string) (time.Time, bool)
	Relist(ctx context.Context) error
	Refresh(ctx context.Context, id workload.AppID) error
	Listed() <-chan struct{}
	Health() marathon.SourceHealth
	HealthChanged() <-chan struct{}
}

// Options configure the app reconciler.
type Options struct {
	// Namespace holds the objects.
	Namespace string
	Labels    labels.Options
	// RequireApproval lets only declared settings reach a device.
	RequireApproval bool
	// Polled says that the source hears no events.
	Polled bool
	// Threshold is the size from which removals are held. The zero value means holds.Default.
	Threshold holds.Threshold
	// Rollouts lets a Rollout say which of its group's apps gives the settings.
	Rollouts bool
	// Devices names the LoadBalancers that this process registers at its start.
	Devices []string
	// FirstPass, if set, follows the reconciler until it has caught up with the first listing.
	FirstPass *FirstPass
}

type reconciler struct {
	store  *objects.Client
	source Source
	opts   Options
	log    logr.Logger

	verdicts   *verdicts
	conditions *conditionWriter
	leadApps   leadApps
	ownWrites  ownWrites
	problems   problemCounts
	appsFirst  appsFirst

	awaitedDevices sync.Once

	// assignedPorts is nil until the first visit, and where no port is hashed.
	assignedPorts atomic.Pointer[labels.AssignedPorts]

	// retiredOrphans has the names of the listed orphans that have had their tombstone.
	retiredOrphans sync.Map

	// started is closed once queue is set.
	started chan struct{}
	queue   priorityqueue.PriorityQueue[string]
}

// Setup adds the app reconciler and the removal check to mgr. The caller adds src itself.
func Setup(mgr manager.Manager, src Source, opts Options) error {
	opts.Threshold = cmp.Or(opts.Threshold, holds.Default)
	store := objects.New(mgr.GetClient(), mgr.GetAPIReader(), opts.Namespace, "pacer-app")
	logger := mgr.GetLogger().WithName("app")
	r := &reconciler{
		store: store, source: src, opts: opts, log: logger,
		verdicts:   newVerdicts(),
		conditions: &conditionWriter{store: store, source: src, log: logger, changed: make(chan struct{}, 1)},
		ownWrites:  ownWrites{generations: map[string]int64{}, creations: map[string][]string{}},
		problems:   problemCounts{counts: map[string]int{}},
		started:    make(chan struct{}),
	}

	if err := mgr.GetFieldIndexer().IndexField(context.Background(), &v1alpha1.LoadBalancerService{}, keyIndex, keysOf); err != nil {
		return fmt.Errorf("index services by group: %w", err)
	}
	inNamespace := func(obj client.Object) bool { return obj.GetNamespace() == opts.Namespace }
	ours := builder.WithPredicates(predicate.NewPredicateFuncs(inNamespace))
	turns := queue.NewTurns()
	watching := queue.Controller(mgr, "app", queue.Options{
		Log: logger, Key: "app", Workers: workers, Turns: turns, Timeout: 30 * time.Second,
		Retry: backoff.Doubling{First: 10 * time.Millisecond, Max: 5 * time.Second},
	})
	if opts.Rollouts {
		watching = watching.Watches(&v1alpha1.Rollout{}, r.leadApps.handler(), ours)
	}
	err := watching.
		WatchesRawSource(source.TypedFunc[string](r.subscribe)).
		Watches(&v1alpha1.LoadBalancerService{}, r.onService(), ours).
		Watches(&v1alpha1.LoadBalancer{}, r.onBalancer(), ours).
		Complete(turns.Ordered(progress.Tracked("app", opts.FirstPass.follow(r))))
	if err != nil {
		return fmt.Errorf("set up the app reconciler: %w", err)
	}
	return errors.Join(mgr.Add(&removalCheck{reconciler: r}), mgr.Add(r.conditions))
}

func (r *reconciler) subscribe(ctx context.Context, q keyQueue) error {
	r.queue = q.(priorityqueue.PriorityQueue[string])
	defer close(r.started)
	return r.source.Keys().Start(ctx, q)
}

func (r *reconciler) enqueue(priority int, keys []string) {
	if len(keys) > 0 {
		<-r.started
		slices.Sort(keys)
		r.queue.AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, slices.Compact(keys)...)
	}
}

func (r *reconciler) isRetired(orphan string) bool {
	_, retired := r.retiredOrphans.Load(orphan)
	return retired
}

func (r *reconciler) facts() *services.Facts {
	opts := services.Options{Labels: r.labelOptions(), RequireApproval: r.opts.RequireApproval, Polled: r.opts.Polled}
	return services.NewFacts(r.source, opts, r.verdicts.approved, r.leadApps.of)
}
