package steps

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/pacer-lb/pacer/internal/queue"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/transport/backoff"
)

// Queue holds the names of objects.
type Queue = workqueue.TypedRateLimitingInterface[string]

// ByName queues the object that changed.
var ByName = handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, obj client.Object) []string {
	return []string{obj.GetName()}
})

// Result turns the end of a pass into the queue's next move.
func Result(ctx context.Context, after time.Duration, err error) (reconcile.Result, error) {
	switch {
	case errors.Is(err, ErrOvertaken):
		return reconcile.Result{RequeueAfter: time.Millisecond}, nil
	case errors.Is(ctx.Err(), context.Canceled):
		return reconcile.Result{}, nil
	case err != nil:
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: after}, nil
}

// Probe lists each kind, up to the first error. missing says that the store lacks that kind, or pacer the rights to it.
func Probe(ctx context.Context, store *objects.Client, lists ...client.ObjectList) (missing bool, _ error) {
	for _, list := range lists {
		if err := store.Live().List(ctx, list, client.InNamespace(store.Namespace), client.Limit(1)); err != nil {
			return meta.IsNoMatchError(err) || apierrors.IsForbidden(err), err
		}
	}
	return false, nil
}

// Waker queues keys from outside a controller. It drops those that come before the controller
// starts, which then visits every object anyway.
type Waker struct {
	queue atomic.Pointer[priorityqueue.PriorityQueue[string]]
}

// Keys is the source for the controller to watch.
func (w *Waker) Keys() source.TypedSource[string] {
	return source.TypedFunc[string](func(_ context.Context, q Queue) error {
		w.queue.Store(new(q.(priorityqueue.PriorityQueue[string])))
		return nil
	})
}

// Wake queues the keys. The usual priority is 0.
func (w *Waker) Wake(priority int, keys ...string) {
	if q := w.queue.Load(); q != nil {
		(*q).AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, keys...)
	}
}

// NewController begins a controller whose keys are names. After an error it waits from retry up to a hundred times that.
func NewController(mgr manager.Manager, name string, workers int, retry time.Duration) *builder.TypedBuilder[string] {
	options := queue.Options{
		Log: mgr.GetLogger().WithName(name), Workers: workers,
		Retry: backoff.Doubling{First: retry, Max: 100 * retry}, Timeout: 3 * time.Minute,
	}
	if workers > 1 { // A lone worker has a single key for all its objects.
		options.Key = name
	}
	return queue.Controller(mgr, name, options)
}
