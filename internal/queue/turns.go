package queue

import (
	"context"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Turns has several workers act as one: the next key is taken only once the last has been reconciled,
// or its reconcile has called PassTurn. So only the work whose order does not matter overlaps.
// Give it to Controller in Options, and complete the controller with Ordered.
type Turns chan struct{}

// NewTurns is for one controller.
func NewTurns() Turns { return make(Turns, 1) }

type passKey struct{}

// Ordered returns r, which passes its turn when it ends if it has not before.
func (t Turns) Ordered(r reconcile.TypedReconciler[string]) reconcile.TypedReconciler[string] {
	return reconcile.TypedFunc[string](func(ctx context.Context, key string) (reconcile.Result, error) {
		pass := sync.OnceFunc(func() { <-t })
		defer pass()
		return r.Reconcile(context.WithValue(ctx, passKey{}, pass), key)
	})
}

// PassTurn lets the next key be taken while this reconcile goes on. It may be called again.
func PassTurn(ctx context.Context) {
	if pass, ok := ctx.Value(passKey{}).(func()); ok {
		pass()
	}
}

type inTurns struct {
	priorityqueue.PriorityQueue[string]
	turns Turns
}

func (q inTurns) GetWithPriority() (key string, priority int, shutdown bool) {
	q.turns <- struct{}{}
	if key, priority, shutdown = q.PriorityQueue.GetWithPriority(); shutdown {
		<-q.turns
	}
	return key, priority, shutdown
}
