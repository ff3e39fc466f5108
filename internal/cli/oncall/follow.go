package oncall

import (
	"context"
	"fmt"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// Follow confirms a move to the Marathon with this framework id, which pacer must have come across.
func (d *Desk) Follow(ctx context.Context, id string) error {
	balancers, err := d.Store.Balancers(ctx)
	if err != nil {
		return err
	}
	if len(balancers) == 0 {
		return d.errNoDevice()
	}
	follows := func(lb v1alpha1.LoadBalancer) bool { return lb.Status.FrameworkID == id }
	found := func(lb v1alpha1.LoadBalancer) bool { return lb.Status.OtherFrameworkID == id }
	if !slices.ContainsFunc(balancers, found) {
		if slices.ContainsFunc(balancers, follows) {
			d.Out.Line("pacer follows %s already.", id)
			return nil
		}
		return fmt.Errorf("pacer has found no other Marathon with the framework id %q; see pacer status", id)
	}
	for i := range balancers {
		lb := &balancers[i]
		if err := d.Store.Edit(ctx, lb, func() error { lb.Spec.Follow = id; return nil }); err != nil {
			return err
		}
	}
	err = d.await(ctx, func() (string, error) {
		balancers, err := d.Store.Balancers(ctx)
		if !slices.ContainsFunc(balancers, follows) {
			return "pacer to list the apps of " + id, err
		}
		return "", err
	})
	if err != nil {
		return err
	}
	d.Out.Line("Following %s.", id)
	d.Notes.Line("note: what only the earlier Marathon had may now be held; see pacer release --dry-run")
	return nil
}
