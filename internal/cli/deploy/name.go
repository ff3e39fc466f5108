package deploy

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// nameIsTaken also finds another team's Rollout, which is in no list that a token with a prefix gets.
func (c *Client) nameIsTaken(ctx context.Context, all []v1alpha1.Rollout, name string) bool {
	return slices.ContainsFunc(all, func(other v1alpha1.Rollout) bool { return other.Name == name }) ||
		apierrors.IsForbidden(c.Store.Fetch(ctx, name, &v1alpha1.Rollout{}))
}
