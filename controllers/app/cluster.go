package app

import (
	"context"
	"fmt"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/services"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// Cluster keeps an installation to one Marathon, until a person confirms a move.
// It only reads the store, so that a standby can use it. The leader's conditionWriter records the choice.
type Cluster struct {
	Store     client.Reader
	Namespace string
	// Guess is what the Marathon at the present URLs goes by if it gives no framework id.
	Guess string

	mu sync.Mutex
	// followed is ahead of recorded, which the LoadBalancers show, until the conditionWriter has caught up.
	followed, recorded string
}

// Admit is a marathon.Admit.
func (c *Cluster) Admit(ctx context.Context, id string) error {
	var balancers v1alpha1.LoadBalancerList
	if err := c.list(ctx, &balancers); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if recorded := services.RecordedCluster(balancers.Items); recorded != "" && recorded != c.recorded {
		c.followed, c.recorded = recorded, recorded
	}
	known := []string{c.followed}
	if c.followed == "" {
		var stored v1alpha1.LoadBalancerServiceList
		if err := c.list(ctx, &stored); err != nil {
			return err
		}
		known = services.Origins(stored.Items)
	}
	if followed := services.FollowedInstead(id, c.Guess, known, balancers.Items); followed != "" {
		return &marathon.OtherClusterError{Followed: followed, Found: id}
	}
	c.followed = id
	return nil
}

func (c *Cluster) list(ctx context.Context, list client.ObjectList) error {
	if err := c.Store.List(ctx, list, client.InNamespace(c.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("find out which Marathon to follow: %w", err)
	}
	return nil
}
