package oncall

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/terminal"
)

var holdCauses = map[string]string{
	v1alpha1.HoldMarathon: "vanished from Marathon or listed as unfit",
	v1alpha1.HoldDeleted:  "hand-written and deleted",
	v1alpha1.HoldAppFiles: "no longer in the app files",
}

// Release prints the held removals and lets exactly those go ahead.
func (c *Client) Release(ctx context.Context, dryRun bool) error {
	estate, err := c.readEstate(ctx)
	if err != nil {
		return err
	}
	holds := holdsOf(estate.Balancers)
	if len(holds) == 0 {
		c.Out.Line("Nothing is held.")
		if orphans := estate.Orphans(); len(orphans) > 0 {
			c.Notes.Line("note: the devices list %s; see pacer release --orphans --dry-run", terminal.Count(len(orphans), "orphan"))
		}
		return nil
	}
	for _, hold := range holds {
		c.printHold(hold, estate.Services)
	}
	if dryRun {
		c.Notes.Line("note: this is a dry run, so nothing was released")
		return nil
	}
	for i := range estate.Balancers {
		lb := &estate.Balancers[i]
		// Taken before the edit, which rereads after a conflict and might find a hold that nobody has seen.
		var ids []string
		for _, hold := range lb.Status.Holds {
			ids = append(ids, hold.ID)
		}
		if err := c.Store.Edit(ctx, lb, func() error { lb.Spec.Release = ids; return nil }); err != nil {
			return err
		}
	}
	return c.awaitRelease(ctx, holds)
}

func (c *Client) awaitRelease(ctx context.Context, released []v1alpha1.Hold) error {
	var left []v1alpha1.Hold
	err := c.await(ctx, func() (string, error) {
		balancers, err := c.Store.Balancers(ctx)
		left = holdsOf(balancers)
		if slices.ContainsFunc(left, func(hold v1alpha1.Hold) bool { return hasHold(released, hold) }) {
			return "the hold to clear", err
		}
		return "", err
	})
	switch {
	case err != nil:
		return err
	case len(left) > 0:
		return errors.New("what is missing changed meanwhile, so removals are still held; run pacer release again to see them")
	}
	c.Out.Line("Released.")
	return nil
}

func (c *Client) printHold(hold v1alpha1.Hold, services []v1alpha1.LoadBalancerService) {
	whole, part := "service", "member"
	if hold.Source == v1alpha1.HoldAppFiles {
		whole, part = "app", "task"
	}
	c.Out.Styled(terminal.Bold, "Held since %s: %s and %s, %s", hold.Since.UTC().Format(time.RFC3339),
		terminal.Count(hold.Services, whole), terminal.Count(hold.Members, part), holdCauses[hold.Source])
	if hold.WhileUp {
		c.Notes.Line("note: a device's monitor still has members of these up; they go by themselves once it has none")
	}
	lines := map[string]string{}
	names := slices.Clone(hold.Examples)
	for i := range services {
		svc := &services[i]
		if hold.Source == v1alpha1.HoldMarathon && svc.Status.Source != nil && svc.Status.Source.Held {
			names = append(names, svc.Name)
			lines[svc.Name] = "  " + svc.Status.App + "  " + svc.Status.Address
		}
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	for _, name := range names {
		c.Out.Line("  %s%s", name, lines[name])
	}
	if more := int(hold.Services) - len(names); more > 0 {
		c.Out.Line("  and %d more", more)
	}
}

// holdsOf returns each hold once, though every device shows it.
func holdsOf(balancers []v1alpha1.LoadBalancer) []v1alpha1.Hold {
	var holds []v1alpha1.Hold
	for i := range balancers {
		for _, hold := range balancers[i].Status.Holds {
			if !hasHold(holds, hold) {
				holds = append(holds, hold)
			}
		}
	}
	return holds
}

func hasHold(holds []v1alpha1.Hold, hold v1alpha1.Hold) bool {
	return slices.ContainsFunc(holds, func(h v1alpha1.Hold) bool { return h.ID == hold.ID })
}
