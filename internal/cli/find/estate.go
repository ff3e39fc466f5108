package find

import (
	"context"
	"fmt"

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
	var rollouts v1alpha1.RolloutList
	// A role made for on-call work may leave Rollouts out.
	if err := store.List(ctx, &rollouts, client.InNamespace(store.Namespace)); err != nil && !meta.IsNoMatchError(err) && !apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("list rollouts: %w", err)
	}
	balancers, err := store.Balancers(ctx)
	return &Estate{Services: services.Items, Balancers: balancers, Rollouts: rollouts.Items}, err
}

// Paused names the devices, and then the services, that are paused.
func (e *Estate) Paused() []string {
	var names []string
	for i := range e.Balancers {
		if e.Balancers[i].Spec.Paused {
			names = append(names, e.Balancers[i].Name)
		}
	}
	for i := range e.Services {
		if e.Services[i].Spec.Paused {
			names = append(names, e.Services[i].Name)
		}
	}
	return names
}
