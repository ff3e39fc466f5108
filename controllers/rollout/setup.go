// Package rollout deploys Marathon apps in step with the load balancers.
//
// Each pass reads the Rollout, the services and Marathon, asks strategy for one step, stores the
// status, and only then acts. So a pass may end anywhere, and the next takes over.
package rollout

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/controllers/rollout/strategy"
	"github.com/pacer-lb/pacer/internal/audit"
	"github.com/pacer-lb/pacer/internal/objects"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// +kubebuilder:rbac:groups=pacer.dev,namespace=system,resources=rollouts;loadbalancers,verbs=get;list;watch
// +kubebuilder:rbac:groups=pacer.dev,namespace=system,resources=rollouts/status,verbs=update
// +kubebuilder:rbac:groups=pacer.dev,namespace=system,resources=loadbalancerservices,verbs=get;list;watch;update

// The indexes of services, and of Rollouts.
const (
	groupIndex     = "rollout.group"
	requesterIndex = "rollout.requester"
)

// Source is the cache of Marathon, grouped by labels.Group.
type Source interface {
	Group(key string) (apps []*marathon.App, synced bool)
	Keys() source.TypedSource[string]
}

// Marathon reads afresh, and makes each write at most once.
type Marathon interface {
	App(ctx context.Context, id marathon.AppID) (*marathon.App, error)
	Definition(ctx context.Context, id marathon.AppID) ([]byte, error)
	Deployments(ctx context.Context) ([]marathon.Deployment, error)
	Info(ctx context.Context) (marathon.Info, error)

	Create(ctx context.Context, definition []byte) error
	Scale(ctx context.Context, id marathon.AppID, instances int, force bool) error
	KillAndScale(ctx context.Context, taskIDs []string, force bool) error
	Delete(ctx context.Context, id marathon.AppID, force bool) error
}

// Watcher is a source beside Marathon that bears on rollouts.
type Watcher interface {
	// Observe adds what it knows to the facts, without waiting for its system. After an error the pass does nothing.
	Observe(ctx context.Context, ro *v1alpha1.Rollout, facts *strategy.Facts) error
	// Keys queues the names of the Rollouts that a change concerns.
	Keys() source.TypedSource[string]
}

// Options configure the rollout reconciler.
type Options struct {
	strategy.Options
	// Namespace holds the objects.
	Namespace string
	// Enabled lets it act. Otherwise it only says on each Rollout that rollouts are off.
	Enabled bool
	Audit   *audit.Log
	// Watchers add to the facts of each pass.
	Watchers []Watcher
}

type reconciler struct {
	Options
	store    *objects.Client
	source   Source
	marathon Marathon
	http     *http.Client
	now      func() time.Time

	// claiming lets one Rollout at a time take a group.
	claiming sync.Mutex
	// claimants holds a Rollout's name by its group. It only routes wake-ups.
	claimants sync.Map
	// retries spaces out the writes that Marathon keeps refusing.
	retries workqueue.TypedRateLimiter[string]
}

func newReconciler(store *objects.Client, src Source, api Marathon, opts Options) *reconciler {
	return &reconciler{
		Options: opts, store: store, source: src, marathon: api, http: newHTTPClient(), now: time.Now,
		retries: workqueue.NewTypedItemExponentialFailureRateLimiter[string](100*time.Millisecond, 10*time.Second),
	}
}

// Setup adds the rollout reconciler to mgr.
func Setup(ctx context.Context, mgr manager.Manager, src Source, api Marathon, opts Options) error {
	err := mgr.GetAPIReader().List(ctx, &v1alpha1.RolloutList{}, client.InNamespace(opts.Namespace), client.Limit(1))
	if unavailable := meta.IsNoMatchError(err) || apierrors.IsForbidden(err); unavailable && !opts.Enabled {
		return nil // A cluster that has no use for Rollouts need not know them.
	} else if err != nil {
		return fmt.Errorf("list Rollouts: %w", err)
	}

	r := newReconciler(objects.New(mgr.GetClient(), mgr.GetAPIReader(), opts.Namespace, "pacer-rollout"), src, api, opts)
	if err := addIndexes(ctx, mgr.GetFieldIndexer()); err != nil {
		return fmt.Errorf("index objects by group: %w", err)
	}
	collector.From(r.store)

	logger := mgr.GetLogger().WithName("rollout")
	byName := func(_ context.Context, obj client.Object) []string { return []string{obj.GetName()} }
	b := builder.TypedControllerManagedBy[string](mgr)
	for _, watcher := range opts.Watchers {
		b = b.WatchesRawSource(watcher.Keys())
	}
	return b.Named("rollout").
		Watches(&v1alpha1.Rollout{}, handler.TypedEnqueueRequestsFromMapFunc(byName), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&v1alpha1.LoadBalancerService{}, handler.TypedEnqueueRequestsFromMapFunc(r.rolloutsOf)).
		WatchesRawSource(source.TypedFunc[string](func(ctx context.Context, q queue) error {
			return src.Keys().Start(ctx, groupQueue{q, &r.claimants})
		})).
		WithLogConstructor(func(name *string) logr.Logger {
			if name == nil {
				return logger
			}
			return logger.WithValues("rollout", *name)
		}).
		WithOptions(controller.TypedOptions[string]{
			MaxConcurrentReconciles: 8,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[string](50*time.Millisecond, 5*time.Second),
			ReconciliationTimeout:   3 * time.Minute,
		}).
		Complete(r)
}

func addIndexes(ctx context.Context, indexer client.FieldIndexer) error {
	return errors.Join(
		indexer.IndexField(ctx, &v1alpha1.LoadBalancerService{}, groupIndex, groupOf),
		indexer.IndexField(ctx, &v1alpha1.LoadBalancerService{}, requesterIndex, requestersOf),
		indexer.IndexField(ctx, &v1alpha1.Rollout{}, groupIndex, groupOf))
}

type queue = workqueue.TypedRateLimitingInterface[string]

// groupQueue turns the source's groups into the Rollouts that claim them.
type groupQueue struct {
	queue
	claimants *sync.Map
}

func (q groupQueue) Add(group string) {
	if name, ok := q.claimants.Load(group); ok {
		q.queue.Add(name.(string))
	}
}

func (r *reconciler) rolloutsOf(_ context.Context, svc client.Object) []string {
	names := requestersOf(svc)
	for _, group := range groupOf(svc) {
		if name, ok := r.claimants.Load(group); ok {
			names = append(names, name.(string))
		}
	}
	return names
}

func groupOf(obj client.Object) []string {
	switch obj := obj.(type) {
	case *v1alpha1.LoadBalancerService:
		if from := obj.Spec.MembersFrom(); from != nil {
			return []string{from.App}
		}
	case *v1alpha1.Rollout:
		if obj.Status.Group != "" {
			return []string{obj.Status.Group}
		}
	}
	return nil
}

func requestersOf(svc client.Object) (names []string) {
	for _, drain := range svc.(*v1alpha1.LoadBalancerService).Spec.Drain {
		if name, ok := strategy.RolloutOf(drain); ok && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
