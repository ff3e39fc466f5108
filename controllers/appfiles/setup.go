// Package appfiles keeps a Rollout for each app in a tree of files.
package appfiles

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/audit"
	"github.com/pacer-lb/pacer/internal/core/appfile"
	"github.com/pacer-lb/pacer/internal/core/holds"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/progress"
	"github.com/pacer-lb/pacer/internal/queue"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/transport/backoff"
	"github.com/pacer-lb/pacer/sources/files"
	"github.com/pacer-lb/pacer/sources/files/watch"
)

// +kubebuilder:rbac:groups=pacer.dev,namespace=system,resources=rollouts,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups=pacer.dev,namespace=system,resources=loadbalancers,verbs=get;list;watch
// +kubebuilder:rbac:groups=pacer.dev,namespace=system,resources=loadbalancers/status,verbs=update

const (
	writer = "pacer-app-files"
	// minFileAge is how long a changed file must be left alone before it is believed.
	minFileAge = time.Second
)

// Marathon is what removing a drained app takes.
type Marathon interface {
	App(ctx context.Context, id workload.AppID) (*workload.App, error)
	Delete(ctx context.Context, id workload.AppID, force bool) error
}

// Options configure the reconciler.
type Options struct {
	appfile.Options
	Dir       string
	Namespace string
	// Prune removes the apps that have been missing from the tree for PruneDelay.
	Prune      bool
	PruneDelay time.Duration
	// Threshold is the size from which prunes are held. The zero value means holds.Default.
	Threshold holds.Threshold
	// DryRun prunes nothing. Rollouts are still written, and say what they would do.
	DryRun bool
	Audit  *audit.Log
	// Report takes the outcome of each pass.
	Report func(error)
}

// whole is the one key: clashes and the hold concern the tree as a whole.
const whole = ""

type reconciler struct {
	Options
	store    *objects.Client
	marathon Marathon
	reader   *files.Tree
	now      func() time.Time

	// fresh says that the files have not changed since tree was read, or since the read failed with unread.
	fresh  atomic.Bool
	tree   *appfile.Tree
	unread error
	readAt time.Time

	absent absences
	// logged holds the problems of the last pass.
	logged map[string]bool
}

func newReconciler(store *objects.Client, api Marathon, opts Options) *reconciler {
	opts.Threshold = cmp.Or(opts.Threshold, holds.Default)
	return &reconciler{
		Options: opts, store: store, marathon: api, now: time.Now,
		reader: &files.Tree{Root: opts.Dir, Reader: appfile.Reader{Options: opts.Options, MinAge: minFileAge}},
	}
}

// Setup adds the reconciler to mgr.
func Setup(mgr manager.Manager, api Marathon, opts Options) error {
	r := newReconciler(objects.New(mgr.GetClient(), mgr.GetAPIReader(), opts.Namespace, writer), api, opts)
	logger := mgr.GetLogger().WithName("app-files")
	pass := handler.TypedEnqueueRequestsFromMapFunc(func(context.Context, client.Object) []string { return []string{whole} })
	edited := builder.WithPredicates(predicate.Or[client.Object](
		predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{}, predicate.AnnotationChangedPredicate{}))
	retry := backoff.Doubling{First: 100 * time.Millisecond, Max: 10 * time.Second}
	return queue.Controller(mgr, "app-files", queue.Options{Log: logger, Retry: retry, Timeout: 3 * time.Minute}).
		Watches(&v1alpha1.Rollout{}, pass, edited).
		Watches(&v1alpha1.LoadBalancer{}, pass, edited).
		WatchesRawSource(source.TypedFunc[string](func(ctx context.Context, q workqueue.TypedRateLimitingInterface[string]) error {
			go watch.Run(ctx, opts.Dir, watch.Options{Log: logger}, func() {
				r.fresh.Store(false)
				q.Add(whole)
			})
			return nil
		})).
		Complete(progress.Tracked("app-files", r))
}

// SetupOff takes what an earlier run said about app files off the LoadBalancers. Its Rollouts stay.
func SetupOff(mgr manager.Manager, namespace string) error {
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		store := objects.New(mgr.GetClient(), mgr.GetAPIReader(), namespace, writer)
		if err := publish(ctx, store, nil, nil); err != nil && ctx.Err() == nil {
			mgr.GetLogger().Error(err, "Cannot clear the state of app files from the LoadBalancers")
		}
		return nil
	}))
}
