// Package rollout deploys Marathon apps in step with the load balancers.
//
// Each pass reads the Rollout, the services and Marathon, asks strategy for one step, stores the
// status, and only then acts. So a pass may end anywhere, and the next takes over.
package rollout

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/controllers/internal/steps"
	"github.com/pacer-lb/pacer/internal/audit"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/progress"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// +kubebuilder:rbac:groups=pacer.dev,namespace=system,resources=rollouts;loadbalancers,verbs=get;list;watch
// +kubebuilder:rbac:groups=pacer.dev,namespace=system,resources=rollouts/status,verbs=update
// +kubebuilder:rbac:groups=pacer.dev,namespace=system,resources=rolloutenvs,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups=pacer.dev,namespace=system,resources=rolloutrevisions,verbs=get;list;create;delete
// +kubebuilder:rbac:groups=pacer.dev,namespace=system,resources=loadbalancerservices,verbs=get;list;watch;update

// claimIndex finds Rollouts by the group that they have claimed.
const claimIndex = "claim"

// Source is the cache of Marathon, grouped by labels.Group.
type Source interface {
	labels.Estate
	Keys() source.TypedSource[string]
}

// Marathon reads afresh, and makes each write at most once.
type Marathon interface {
	steps.Marathon
	Definition(ctx context.Context, id workload.AppID) ([]byte, error)
	Info(ctx context.Context) (marathon.Info, error)
}

// Watcher is a source beside Marathon that bears on rollouts.
type Watcher interface {
	// Observe adds what it knows to the facts, without waiting for its system. After an error the pass does nothing.
	Observe(ctx context.Context, ro *v1alpha1.Rollout, facts *strategy.Facts) error
	// Keys queues the names of the Rollouts that a change concerns.
	Keys() source.TypedSource[string]
	// Forget drops what it keeps for a Rollout that was deleted.
	Forget(name string)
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
	// Notify, if set, is told of starts, promotions, rollbacks and stalls. It must not wait.
	Notify func(line string)
}

type reconciler struct {
	Options
	store    *objects.Client
	source   Source
	marathon Marathon
	runner   steps.Runner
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
		runner:  steps.Runner{Store: store, Cache: src, Marathon: api, Audit: opts.Audit},
		retries: workqueue.NewTypedItemExponentialFailureRateLimiter[string](100*time.Millisecond, 10*time.Second),
	}
}

// Setup adds the rollout reconciler to mgr, which must have objects.IndexServices.
func Setup(ctx context.Context, mgr manager.Manager, src Source, api Marathon, opts Options) error {
	store := objects.New(mgr.GetClient(), mgr.GetAPIReader(), opts.Namespace, "pacer-rollout")
	missing, err := steps.Probe(ctx, store, &v1alpha1.RolloutList{}, &v1alpha1.RolloutEnvList{})
	if err == nil && opts.Enabled {
		_, err = steps.Probe(ctx, store, &v1alpha1.RolloutRevisionList{})
	}
	if missing && !opts.Enabled {
		return nil // A cluster that has no use for Rollouts need not know them.
	} else if err != nil {
		return fmt.Errorf("list the kinds of Rollouts, which need the CRDs of `pacer crds` and the Role of this release: %w", err)
	}

	r := newReconciler(store, src, api, opts)
	if err := indexClaims(ctx, mgr.GetFieldIndexer()); err != nil {
		return fmt.Errorf("index Rollouts by group: %w", err)
	}
	collector.From(r.store)

	b := steps.NewController(mgr, "rollout", 8, 50*time.Millisecond)
	for _, watcher := range opts.Watchers {
		b = b.WatchesRawSource(watcher.Keys())
	}
	return b.
		Watches(&v1alpha1.Rollout{}, steps.ByName, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&v1alpha1.RolloutEnv{}, steps.ByName).
		Watches(&v1alpha1.LoadBalancerService{}, handler.TypedEnqueueRequestsFromMapFunc(r.rolloutsOf)).
		WatchesRawSource(source.TypedFunc[string](func(ctx context.Context, q steps.Queue) error {
			return src.Keys().Start(ctx, groupQueue{q, &r.claimants})
		})).
		WatchesRawSource(source.TypedFunc[string](r.queueOwners)).
		Complete(progress.Tracked("rollout", r))
}

func indexClaims(ctx context.Context, indexer client.FieldIndexer) error {
	return indexer.IndexField(ctx, &v1alpha1.Rollout{}, claimIndex, func(ro client.Object) []string {
		return []string{ro.(*v1alpha1.Rollout).Status.Group}
	})
}

// groupQueue turns the source's groups into the Rollouts that claim them.
type groupQueue struct {
	steps.Queue
	claimants *sync.Map
}

func (q groupQueue) Add(group string) {
	if name, ok := q.claimants.Load(group); ok {
		q.Queue.Add(name.(string))
	}
}

func (r *reconciler) rolloutsOf(_ context.Context, obj client.Object) []string {
	svc := obj.(*v1alpha1.LoadBalancerService)
	names := strategy.Rollouts.Draining(svc)
	if name, ok := r.claimants.Load(objects.GroupOf(svc)); ok {
		names = append(names, name.(string))
	}
	return names
}
