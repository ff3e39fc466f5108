package device

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/summary"
	"github.com/pacer-lb/pacer/internal/progress"
	"github.com/pacer-lb/pacer/internal/queue"
	"github.com/pacer-lb/pacer/internal/store/objects"
)

// fleetReportDelay lets the fleet report first. Its writes carry the summary, so the central pacer's is seldom needed.
const fleetReportDelay = 250 * time.Millisecond

var errNameTaken = errors.New("give this one another --haproxy-name")

// checkOwn fails if lb has the name of this member of a fleet and is another device's.
func (l *loop) checkOwn(lb *v1alpha1.LoadBalancer) error {
	switch {
	case !l.Fleet || lb.Name != l.name:
		return nil
	case !lb.InFleet():
		return fmt.Errorf("the central pacer drives a device named %s: %w", l.name, errNameTaken)
	case lb.Annotations[v1alpha1.FleetIDAnnotation] != l.FleetID:
		return fmt.Errorf("another member of the fleet is named %s: run `pacer forget %[1]s` if it is gone for good, or %w",
			l.name, errNameTaken)
	}
	return nil
}

// checkName keeps a member from reporting in the name of another.
func (l *loop) checkName(balancers []v1alpha1.LoadBalancer) error {
	for i := range balancers {
		if err := l.checkOwn(&balancers[i]); err != nil {
			return err
		}
	}
	return nil
}

// Leave takes a member out of the fleet. Its HAProxy must have stopped, or tasks would be killed under its traffic.
func Leave(ctx context.Context, store client.Client, name string, opts Options) error {
	lb := &v1alpha1.LoadBalancer{}
	switch err := store.Get(ctx, client.ObjectKey{Namespace: opts.Namespace, Name: name}, lb); {
	case err != nil:
		return client.IgnoreNotFound(err)
	case !lb.InFleet() || lb.Annotations[v1alpha1.FleetIDAnnotation] != opts.FleetID:
		return nil
	case lb.Spec.Paused:
		return errors.New("it is paused, and leaving would end the pause")
	}
	return client.IgnoreNotFound(store.Delete(ctx, lb, client.Preconditions{UID: &lb.UID}))
}

// fleetReconciler is the central pacer's part in a fleet. It deletes retired objects, which members may not,
// and keeps the summaries true when no member is there to write them.
type fleetReconciler struct {
	store     *objects.Client
	informers cache.Informers
	// alone says that the central pacer has no device, whose loop would write the summaries.
	alone bool
}

func setupFleetReconciler(mgr manager.Manager, namespace string, alone bool) error {
	store := objects.New(mgr.GetClient(), mgr.GetAPIReader(), namespace, "pacer")
	r := &fleetReconciler{store: store, informers: mgr.GetCache(), alone: alone}
	logger := mgr.GetLogger().WithName("fleet")
	return queue.Controller(mgr, "fleet", queue.Options{Log: logger, Retry: storeRetries, Timeout: time.Minute}).
		WatchesRawSource(source.TypedFunc[string](r.subscribe)).
		Complete(progress.Tracked("fleet", r))
}

func (r *fleetReconciler) subscribe(ctx context.Context, keys workqueue.TypedRateLimitingInterface[string]) error {
	err := watch(ctx, r.informers, func(before, after *v1alpha1.LoadBalancerService, _ bool) {
		if after == nil {
			r.store.Forget(before)
		} else if r.alone || after.Spec.State == v1alpha1.StateAbsent {
			keys.AddAfter(after.Name, fleetReportDelay)
		}
	})
	if err == nil && r.alone {
		err = watch(ctx, r.informers, func(before, after *v1alpha1.LoadBalancer, initial bool) {
			if initial || !changesSummaries(before, after) {
				return
			}
			for _, svc := range cachedServices(ctx, r.store) {
				keys.AddAfter(svc.Name, fleetReportDelay)
			}
		})
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (r *fleetReconciler) Reconcile(ctx context.Context, name string) (reconcile.Result, error) {
	err := r.summarizeOrDelete(ctx, name)
	// Whatever won the conflict queues the service again.
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) || ctx.Err() != nil {
		err = nil
	}
	return reconcile.Result{}, err
}

func (r *fleetReconciler) summarizeOrDelete(ctx context.Context, name string) error {
	obj := &v1alpha1.LoadBalancerService{}
	if err := r.store.Fetch(ctx, name, obj); err != nil {
		return err
	}
	gone := false
	err := r.store.EditStatus(ctx, obj, func() error {
		balancers, err := r.store.Balancers(ctx)
		if err != nil {
			return err
		}
		if r.alone {
			dropDeparted(&obj.Status, balancers)
			summary.Service(obj, balancers)
		}
		// Beside central devices, wait for one to have looked: until then its LoadBalancer may not be there to count.
		gone = confirmedGone(obj, balancers) && (r.alone || (obj.Status.ObservedGeneration == obj.Generation &&
			slices.ContainsFunc(balancers, func(lb v1alpha1.LoadBalancer) bool { return lb.InFleet() }) &&
			slices.ContainsFunc(balancers, func(lb v1alpha1.LoadBalancer) bool { return !lb.InFleet() })))
		return nil
	})
	if err != nil || !gone {
		return err
	}
	return r.store.Delete(ctx, obj, client.Preconditions{UID: &obj.UID, ResourceVersion: &obj.ResourceVersion})
}

// confirmedGone reports whether a service is retired and no device is still to remove it.
func confirmedGone(obj *v1alpha1.LoadBalancerService, balancers []v1alpha1.LoadBalancer) bool {
	behind := func(lb *v1alpha1.LoadBalancer) bool { return !summary.Accepted(obj, lb.Name) }
	return obj.Spec.State == v1alpha1.StateAbsent && !slices.ContainsFunc(summary.Expected(obj, balancers), behind)
}

// changesSummaries reports whether a device has come, gone, or changed in what it serves.
func changesSummaries(before, after *v1alpha1.LoadBalancer) bool {
	return before == nil || after == nil || before.Status.Role != after.Status.Role || before.Status.Reachable != after.Status.Reachable ||
		before.Status.Driver != after.Status.Driver || !slices.Equal(before.Status.Groups, after.Status.Groups)
}
