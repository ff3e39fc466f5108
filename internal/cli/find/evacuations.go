package find

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/store/objects"
)

// Evacuations lists the Evacuations. A cluster without the kind has none.
func Evacuations(ctx context.Context, store *objects.Client) ([]v1alpha1.Evacuation, error) {
	var list v1alpha1.EvacuationList
	if err := store.List(ctx, &list, client.InNamespace(store.Namespace)); err != nil && !meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("list Evacuations: %w", err)
	}
	return list.Items, nil
}
