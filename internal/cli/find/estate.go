package find

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/store/objects"
)

// Estate is the services and devices of one installation, each sorted by name.
type Estate struct {
	Services  []v1alpha1.LoadBalancerService
	Balancers []v1alpha1.LoadBalancer
	Rollouts  []v1alpha1.Rollout
}

// Read lists the estate.
func Read(ctx context.Context, store *objects.Client) (*Estate, error) {
	var services v1alpha1.LoadBalancerServiceList
	switch err := store.List(ctx, &services, client.InNamespace(store.Namespace)); {
	case meta.IsNoMatchError(err):
		return nil, fmt.Errorf("this cluster does not have pacer's kinds; check --context, or give --data-dir: %w", err)
	case err != nil:
		return nil, fmt.Errorf("list services: %w", err)
	}
	rollouts, err := Rollouts(ctx, store)
	if err != nil && !apierrors.IsForbidden(err) { // A role made for on-call work may leave Rollouts out.
		return nil, err
	}
	balancers, err := store.Balancers(ctx)
	return &Estate{Services: services.Items, Balancers: balancers, Rollouts: rollouts}, err
}

// Paused names the devices, and then the services, that are paused.
func (e *Estate) Paused() []string {
	var names []string
	for i := range e.Balancers {
		if e.Balancers[i].Spec.Paused {
			names = append(names, e.Balancers[i].Name)
		}
	}
	return append(names, e.ServicesWhere(func(svc *v1alpha1.LoadBalancerService) bool { return svc.Spec.Paused })...)
}

// ServicesWhere names the services that fit.
func (e *Estate) ServicesWhere(fits func(*v1alpha1.LoadBalancerService) bool) (names []string) {
	for i := range e.Services {
		if fits(&e.Services[i]) {
			names = append(names, e.Services[i].Name)
		}
	}
	return names
}

// Scope returns the partitions and the HAProxy groups that the stored devices serve.
func (e *Estate) Scope() (partitions, groups []string) {
	for i := range e.Balancers {
		partitions = append(partitions, e.Balancers[i].Status.Partitions...)
		groups = append(groups, e.Balancers[i].Status.Groups...)
	}
	slices.Sort(partitions)
	slices.Sort(groups)
	return slices.Compact(partitions), slices.Compact(groups)
}

// Rollouts lists the Rollouts. A cluster without the kind has none.
func Rollouts(ctx context.Context, store *objects.Client) ([]v1alpha1.Rollout, error) {
	var list v1alpha1.RolloutList
	if err := store.List(ctx, &list, client.InNamespace(store.Namespace)); err != nil && !meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("list Rollouts: %w", err)
	}
	return list.Items, nil
}

// Evacuations lists the Evacuations. A cluster without the kind has none.
func Evacuations(ctx context.Context, store *objects.Client) ([]v1alpha1.Evacuation, error) {
	var list v1alpha1.EvacuationList
	if err := store.List(ctx, &list, client.InNamespace(store.Namespace)); err != nil && !meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("list Evacuations: %w", err)
	}
	return list.Items, nil
}

// Orphans returns each orphan once, though both units of a pair list it.
func (e *Estate) Orphans() []v1alpha1.Orphan {
	var orphans []v1alpha1.Orphan
	seen := map[[2]string]bool{}
	for i := range e.Balancers {
		for _, orphan := range e.Balancers[i].Status.Orphans {
			if key := [2]string{orphan.Service, orphan.Origin}; !seen[key] {
				seen[key] = true
				orphans = append(orphans, orphan)
			}
		}
	}
	return orphans
}
