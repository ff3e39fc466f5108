package rollout

import (
	"context"
	"sync/atomic"

	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// The priorities in the queue. Only the work of changed defaults is fleetWide.
const (
	urgent    = 0
	fleetWide = handler.LowPriority
)

// waker queues keys from outside a controller. It drops those that come before the controller
// starts, which then visits every Rollout anyway.
type waker struct {
	queue atomic.Pointer[priorityqueue.PriorityQueue[string]]
}

// Keys implements Watcher.
func (w *waker) Keys() source.TypedSource[string] {
	return source.TypedFunc[string](func(_ context.Context, q queue) error {
		w.queue.Store(new(q.(priorityqueue.PriorityQueue[string])))
		return nil
	})
}

func (w *waker) wake(priority int, keys ...string) {
	if q := w.queue.Load(); q != nil {
		(*q).AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, keys...)
	}
}
