// Package queue sets up the work queue of a controller whose keys are names.
package queue

import (
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pacer-lb/pacer/internal/transport/backoff"
)

// Options say how a controller's queue is worked.
type Options struct {
	// Log gets the key of each reconcile under the name Key, unless that is empty.
	Log logr.Logger
	Key string
	// Workers is 1 by default.
	Workers int
	// Turns, if set, keeps the workers in order.
	Turns Turns
	// Retry spaces out the reconciles of a key that fails, and Timeout bounds each.
	Retry   backoff.Doubling
	Timeout time.Duration
}

// Controller begins a controller.
func Controller(mgr manager.Manager, name string, o Options) *builder.TypedBuilder[string] {
	options := controller.TypedOptions[string]{
		MaxConcurrentReconciles: o.Workers,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[string](o.Retry.First, o.Retry.Max),
		ReconciliationTimeout:   o.Timeout,
		LogConstructor: func(key *string) logr.Logger {
			if key == nil || o.Key == "" {
				return o.Log
			}
			return o.Log.WithValues(o.Key, *key)
		},
	}
	if o.Turns != nil {
		options.NewQueue = func(name string, retries workqueue.TypedRateLimiter[string]) workqueue.TypedRateLimitingInterface[string] {
			return inTurns{priorityqueue.New(name, func(q *priorityqueue.Opts[string]) { q.Log, q.RateLimiter = o.Log, retries }), o.Turns}
		}
	}
	return builder.TypedControllerManagedBy[string](mgr).Named(name).WithOptions(options)
}
