package find

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/store/objects"
)

// Rollouts lists the Rollouts. A cluster without the kind has none.
func Rollouts(ctx context.Context, store *objects.Client) ([]v1alpha1.Rollout, error) {
	var list v1alpha1.RolloutList
	if err := store.List(ctx, &list, client.InNamespace(store.Namespace)); err != nil && !meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("list Rollouts: %w", err)
	}
	return list.Items, nil
}

// Rollout returns the Rollout with this name, or else this app id.
func Rollout(all []v1alpha1.Rollout, query string) (*v1alpha1.Rollout, error) {
	if i := slices.IndexFunc(all, func(ro v1alpha1.Rollout) bool { return ro.Name == query }); i >= 0 {
		return &all[i], nil
	}
	if ro := RolloutOfApp(all, query); ro != nil {
		return ro, nil
	}
	return nil, fmt.Errorf("no rollout has the name or app id %q; pacer deploy makes one", query)
}

// RolloutOfApp returns the Rollout that has claimed an app, or else one that asks for it, or nil.
func RolloutOfApp(all []v1alpha1.Rollout, id string) (asking *v1alpha1.Rollout) {
	wanted := workload.ParseAppID(id)
	for i := range all {
		ro := &all[i]
		var app struct{ ID string }
		switch {
		case ro.Status.App == string(wanted):
			return ro
		case ro.Status.App == "" && json.Unmarshal(ro.Spec.App.Raw, &app) == nil && workload.ParseAppID(app.ID) == wanted:
			asking = ro
		}
	}
	return asking
}
