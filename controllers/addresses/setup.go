// Package addresses gives services their addresses from the address pools.
//
// One pass decides for all services, since any two may want one address. Only a change that bears on a pool starts
// a pass, and the devices are read once and then only when an address is to be given out.
package addresses

import (
	"context"
	"fmt"
	"reflect"
	"sync/atomic"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/balancer"
	core "github.com/pacer-lb/pacer/internal/core/addresses"
	"github.com/pacer-lb/pacer/internal/progress"
	"github.com/pacer-lb/pacer/internal/queue"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/transport/backoff"
)

// +kubebuilder:rbac:groups=pacer.dev,namespace=system,resources=loadbalancerservices,verbs=get;list;watch;update
// +kubebuilder:rbac:groups=pacer.dev,namespace=system,resources=loadbalancers,verbs=get;list;watch
// +kubebuilder:rbac:groups=pacer.dev,namespace=system,resources=loadbalancerservices/status;loadbalancers/status,verbs=update

const (
	// allPools is the queue's only key.
	allPools = "pools"
	// gather lets a burst of changes share a pass.
	gather = 50 * time.Millisecond
)

// Options configure the address reconciler.
type Options struct {
	// Namespace holds the objects.
	Namespace  string
	Pools      core.Pools
	ReuseDelay time.Duration
	// RetryInterval is the time between tries while a pool is full.
	RetryInterval time.Duration
}

type reconciler struct {
	Options
	store *objects.Client
	// devices are by name.
	devices map[string]balancer.AddressLister
	// lastArrival is when the newest service appeared, in Unix nanoseconds.
	lastArrival atomic.Int64

	// The rest is the one worker's. leases replace the stored ones once loaded is set, as the cache may lag.
	leases []v1alpha1.Lease
	loaded bool
	// written names the services whose last write the cache may lack.
	written map[string]bool
	// waitingSince is when a pass first put off giving out an address.
	waitingSince time.Time
	// readings has what each device used when it last answered.
	readings map[string][]core.Address
	// foreign holds what the devices used at the last reading, beyond the leases. It is for the metrics.
	foreign core.Set
}

// Setup adds the address reconciler to mgr, if any of the drivers takes addresses.
func Setup(mgr manager.Manager, drivers []balancer.Driver, opts Options) error {
	r := &reconciler{
		Options: opts, store: objects.New(mgr.GetClient(), mgr.GetAPIReader(), opts.Namespace, "pacer-addresses"),
		devices: balancer.AddressListers(drivers), written: map[string]bool{}, readings: map[string][]core.Address{},
	}
	if len(r.devices) == 0 {
		return nil
	}
	inNamespace := func(obj client.Object) bool { return obj.GetNamespace() == opts.Namespace }
	ours := builder.WithPredicates(predicate.NewPredicateFuncs(inNamespace))
	err := queue.Controller(mgr, "addresses", queue.Options{
		Log: mgr.GetLogger().WithName("addresses"), Retry: backoff.Doubling{First: 100 * time.Millisecond, Max: 5 * time.Second},
	}).
		Watches(&v1alpha1.LoadBalancerService{}, r.onService(), ours).
		Watches(&v1alpha1.LoadBalancer{}, r.onBalancer(), ours).
		Complete(progress.Tracked("addresses", r))
	if err != nil {
		return fmt.Errorf("set up the address reconciler: %w", err)
	}
	return nil
}

type keyQueue = workqueue.TypedRateLimitingInterface[string]

func (r *reconciler) onService() handler.TypedEventHandler[client.Object, string] {
	read := func(obj client.Object) *core.Service { return core.Read(obj.(*v1alpha1.LoadBalancerService)) }
	add := func(q keyQueue, s *core.Service) {
		if s.Concerns(r.Pools) {
			q.AddAfter(allPools, gather)
		}
	}
	return handler.TypedFuncs[client.Object, string]{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q keyQueue) {
			r.lastArrival.Store(time.Now().UnixNano())
			add(q, read(e.Object))
		},
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q keyQueue) {
			if old, now := read(e.ObjectOld), read(e.ObjectNew); !reflect.DeepEqual(old, now) {
				add(q, old)
				add(q, now)
			}
		},
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, q keyQueue) {
			r.store.Forget(e.Object)
			add(q, read(e.Object))
		},
	}
}

// onBalancer gives a new LoadBalancer its copy of the leases, and follows which units are away.
func (r *reconciler) onBalancer() handler.TypedEventHandler[client.Object, string] {
	return handler.TypedFuncs[client.Object, string]{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q keyQueue) {
			if len(r.Pools) > 0 || len(e.Object.(*v1alpha1.LoadBalancer).Status.Leases) > 0 {
				q.AddAfter(allPools, gather)
			}
		},
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q keyQueue) {
			old, now := &e.ObjectOld.(*v1alpha1.LoadBalancer).Status, &e.ObjectNew.(*v1alpha1.LoadBalancer).Status
			if len(r.Pools) > 0 && (old.Reachable != now.Reachable || old.Role != now.Role) {
				q.AddAfter(allPools, gather)
			}
		},
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, _ keyQueue) { r.store.Forget(e.Object) },
	}
}
