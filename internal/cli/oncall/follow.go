package oncall

import (
	"context"
	"fmt"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// Follow confirms a move to the Marathon with this framework id, which pacer must have come across.
func (c *Client) Follow(ctx context.Context, id string) error {
	balancers, err := c.Devices(ctx)
	if err != nil {
		return err
	}
	follows := func(lb v1alpha1.LoadBalancer) bool { return lb.Status.FrameworkID == id }
	found := func(lb v1alpha1.LoadBalancer) bool { return lb.Status.OtherFrameworkID == id }
	if !slices.ContainsFunc(balancers, found) {
		if slices.ContainsFunc(balancers, follows) {
			c.Out.Line("pacer follows %s already.", id)
			return nil
		}
		return fmt.Errorf("pacer has found no other Marathon with the framework id %q; see pacer status", id)
	}
	for i := range balancers {
		lb := &balancers[i]
		if err := c.Store.Edit(ctx, lb, func() error { lb.Spec.Follow = id; return nil }); err != nil {
			return err
		}
	}
	err = c.await(ctx, func() (string, error) {
		balancers, err := c.Store.Balancers(ctx)
		if !slices.ContainsFunc(balancers, follows) {
			return "pacer to list the apps of " + id, err
		}
		return "", err
	})
	if err != nil {
		return err
	}
	c.Out.Line("Following %s.", id)
	c.Notes.Line("note: what only the earlier Marathon had may now be held; see pacer release --dry-run")
	return nil
}
