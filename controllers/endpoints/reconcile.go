// Package endpoints keeps the member set that comes from a Kubernetes Service in step with its EndpointSlices.
package endpoints

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/pods"
	"github.com/pacer-lb/pacer/internal/core/summary"
	"github.com/pacer-lb/pacer/internal/progress"
	"github.com/pacer-lb/pacer/internal/queue"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/transport/backoff"
	"github.com/pacer-lb/pacer/sources/kubernetes"
)

// The rights to read a namespace's Services are in config/rbac/endpoints_role.yaml, since they are granted one namespace at a time.
// +kubebuilder:rbac:groups=pacer.dev,namespace=system,resources=loadbalancerservices,verbs=get;list;watch;update
// +kubebuilder:rbac:groups=pacer.dev,namespace=system,resources=loadbalancerservices/status,verbs=update

const referenceIndex = "endpoints.reference"

type reconciler struct {
	store  *objects.Client
	source *kubernetes.Source
	log    logr.Logger
	// leaving is by object name. Only the one worker uses it.
	leaving map[string]pods.Departures
}

// Setup adds the reconciler, which runs src, for the objects of one namespace.
func Setup(ctx context.Context, mgr manager.Manager, src *kubernetes.Source, namespace string) error {
	r := &reconciler{
		store:  objects.New(mgr.GetClient(), mgr.GetAPIReader(), namespace, "pacer-endpoints"),
		source: src, log: mgr.GetLogger().WithName("endpoints"), leaving: map[string]pods.Departures{},
	}
	if err := mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.LoadBalancerService{}, referenceIndex, referencesOf); err != nil {
		return fmt.Errorf("index services by their Kubernetes Service: %w", err)
	}
	retry := backoff.Doubling{First: 10 * time.Millisecond, Max: 5 * time.Second}
	return queue.Controller(mgr, "endpoints", queue.Options{Log: r.log, Key: "service", Retry: retry, Timeout: 30 * time.Second}).
		WatchesRawSource(source.TypedFunc[string](r.subscribe)).
		Watches(&v1alpha1.LoadBalancerService{}, handler.TypedEnqueueRequestsFromMapFunc(concerned),
			builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Complete(progress.Tracked("endpoints", r))
}

// referencesOf has a key for each way in which the source names a change.
func referencesOf(obj client.Object) []string {
	side := obj.(*v1alpha1.LoadBalancerService).Spec.Side()
	if side == nil {
		return nil
	}
	return []string{"/", side.Namespace + "/", side.Namespace + "/" + side.Service}
}

func concerned(_ context.Context, obj client.Object) []string {
	svc := obj.(*v1alpha1.LoadBalancerService)
	hasPods := slices.ContainsFunc(svc.Spec.MemberSets, v1alpha1.MemberSet.FromKubernetes)
	if svc.Spec.Side() == nil && svc.Spec.Shift == nil && svc.Status.Kubernetes == nil && !hasPods {
		return nil
	}
	return []string{svc.Name}
}

func (r *reconciler) subscribe(ctx context.Context, keys workqueue.TypedRateLimitingInterface[string]) error {
	go r.source.Run(ctx, func(namespace, service string) {
		var list v1alpha1.LoadBalancerServiceList
		err := r.store.ListShared(ctx, &list, client.MatchingFields{referenceIndex: namespace + "/" + service})
		if err != nil && ctx.Err() == nil {
			r.log.Error(err, "Cannot tell which services a change in Kubernetes concerns")
		}
		for i := range list.Items {
			keys.Add(list.Items[i].Name)
		}
	})
	return nil
}

// Reconcile brings one object in line with the source. It never waits on the cluster that has the pods.
func (r *reconciler) Reconcile(ctx context.Context, name string) (reconcile.Result, error) {
	svc := &v1alpha1.LoadBalancerService{}
	err := r.store.Fetch(ctx, name, svc)
	if err == nil && svc.Spec.State != v1alpha1.StateAbsent {
		err = r.follow(ctx, svc)
	} else if err == nil || apierrors.IsNotFound(err) {
		delete(r.leaving, name)
	}
	if err != nil || len(r.leaving[name]) == 0 {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	next := slices.MinFunc(slices.Collect(maps.Values(r.leaving[name])), time.Time.Compare)
	return reconcile.Result{RequeueAfter: max(time.Until(next), time.Second)}, nil
}

func (r *reconciler) follow(ctx context.Context, svc *v1alpha1.LoadBalancerService) error {
	var d pods.Decision
	name := svc.Name
	if err := r.store.Edit(ctx, svc, func() error {
		d = pods.Decide(svc, r.source, r.leaving[name], time.Now())
		svc.Spec.MemberSets = d.Sets
		if !svc.Spec.ShiftStands() {
			svc.Spec.Shift = nil // The file has moved on, and may one day return to the old percent.
		}
		return nil
	}); err != nil {
		return err
	}
	r.leaving[name] = d.Leaving
	if len(d.Leaving) == 0 {
		delete(r.leaving, name)
	}
	if equality.Semantic.DeepEqual(svc.Status.Kubernetes, d.Status) {
		return nil // The devices sum up the new generation.
	}
	if d.Status != nil && d.Status.Problem != nil {
		log.FromContext(ctx).Info("The Kubernetes Service is not being followed in full",
			"reason", d.Status.Problem.Reason, "message", d.Status.Problem.Message)
	}
	return r.store.EditStatus(ctx, svc, func() error {
		balancers, err := r.store.Balancers(ctx)
		if err == nil {
			svc.Status.Kubernetes = d.Status.DeepCopy()
			summary.Service(svc, balancers)
		}
		return err
	})
}
