package find

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/objects"
)

// Estate is the services and devices of one installation, each sorted by name.
type Estate struct {
	Services  []v1alpha1.LoadBalancerService
	Balancers []v1alpha1.LoadBalancer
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
	balancers, err := store.Balancers(ctx)
	return &Estate{Services: services.Items, Balancers: balancers}, err
}
