package oncall

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/cli/session"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// acceptance is what one pacer accept covers.
type acceptance struct {
	all      bool
	services []*service
	rollouts []*v1alpha1.Rollout
	// orphans are the inherited services that came from an app and have no object.
	orphans []v1alpha1.Orphan
}

// Accept lets a new store replace what the devices and Marathon have: for the service or app that target names, or for all.
func (c *Client) Accept(ctx context.Context, target string, dryRun bool) error {
	estate, err := c.readEstate(ctx)
	if err != nil {
		return err
	}
	rollouts, err := find.Rollouts(ctx, c.Store)
	if err != nil {
		return err
	}
	a, err := acceptanceOf(estate, rollouts, target)
	if err != nil {
		return err
	}
	c.printWithheld(a)
	if dryRun {
		c.Notes.Line("note: this is a dry run, so nothing was accepted")
		return nil
	}
	devices := estate.Balancers
	if err := c.storeAcceptance(ctx, a, devices); err != nil {
		return err
	}
	if err := c.await(ctx, func() (string, error) { return c.pendingAcceptance(ctx, a, devices) }); err != nil {
		return err
	}
	c.Out.Line("Accepted %s and %s.", terminal.Count(len(a.services), "service"), terminal.Count(len(a.rollouts), "rollout"))
	return nil
}

func acceptanceOf(estate *find.Estate, rollouts []v1alpha1.Rollout, target string) (a acceptance, err error) {
	a.all = target == ""
	if a.all {
		a.orphans = inheritedOrphans(estate)
		for i := range estate.Services {
			if estate.Services[i].Status.Inherited() {
				a.services = append(a.services, &estate.Services[i])
			}
		}
	} else {
		a.services, err = find.OneApp(estate.Services, target)
	}
	named, _ := find.Rollout(rollouts, target) // It may name only a service.
	for i := range rollouts {
		ro := &rollouts[i]
		if ro.Status.HeldByNewStore() && (a.all || (named != nil && named.Name == ro.Name)) {
			a.rollouts = append(a.rollouts, ro)
		}
	}
	if named != nil && errors.Is(err, find.ErrNotFound) {
		return a, nil
	}
	return a, err
}

func inheritedOrphans(estate *find.Estate) (orphans []v1alpha1.Orphan) {
	// A device's list may be older than an object.
	seen := map[string]bool{}
	for i := range estate.Services {
		seen[estate.Services[i].Name] = true
	}
	for i := range estate.Balancers {
		lb := &estate.Balancers[i]
		for _, orphan := range lb.Status.Orphans {
			if orphan.Group != "" && lb.Inherited(orphan.Service) != nil && !seen[orphan.Service] {
				orphans = append(orphans, orphan)
				seen[orphan.Service] = true
			}
		}
	}
	return orphans
}

// checkNotWithheld fails for a member that a new store keeps out of service, which no drain explains.
func checkNotWithheld(t target) error {
	for _, report := range t.service.Status.Devices {
		for _, m := range report.Members {
			if t.is(m.Member, m.TaskID) && slices.Contains(report.Withheld, balancer.EnableMember(m.Member)) {
				return fmt.Errorf("%s was disabled before the store was lost: run pacer restore, or pacer accept %s",
					m.Member, t.service.Name)
			}
		}
	}
	return nil
}

func (c *Client) printWithheld(a acceptance) {
	changes := len(a.rollouts) + len(a.orphans)
	for _, orphan := range a.orphans {
		c.Out.Line("orphan %s:", terminal.Escape(orphan.Service))
		c.Out.Line("  %s may then be removed, as no label asks for it", terminal.Escape(orphan.Object))
	}
	for _, svc := range a.services {
		for _, report := range svc.Status.Devices {
			if len(report.Withheld) > 0 {
				c.Out.Line("service %s on %s:", svc.Name, report.Name)
			}
			for _, change := range report.Withheld {
				c.Out.Line("  %s", terminal.Escape(change))
			}
			changes += len(report.Withheld)
		}
	}
	for _, ro := range a.rollouts {
		c.Out.Line("rollout %s:", ro.Name)
		c.Out.Line("  deploy revision %s with %s", ro.Status.Setback.Revision, terminal.Count(ro.Status.Wanted, "task"))
	}
	if changes == 0 {
		c.Out.Line("No change is withheld.")
	}
}

func (c *Client) storeAcceptance(ctx context.Context, a acceptance, devices []v1alpha1.LoadBalancer) error {
	for i := range devices {
		lb := &devices[i]
		if err := c.Store.Edit(ctx, lb, func() error { a.addTo(lb); return nil }); err != nil {
			return err
		}
	}
	for _, ro := range a.rollouts {
		err := c.Store.Edit(ctx, ro, func() error {
			if ro.Status.HeldByNewStore() {
				ro.Spec.Request = &v1alpha1.RolloutRequest{Action: v1alpha1.ActionRetry, Token: ro.Status.RequestToken}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (a acceptance) addTo(lb *v1alpha1.LoadBalancer) {
	accepted := lb.Acceptance()
	if a.all {
		accepted.All, accepted.Services = true, nil
	}
	for _, svc := range a.services {
		if !accepted.Covers(svc.Name) {
			accepted.Services = append(accepted.Services, svc.Name)
		}
	}
	lb.Spec.Accept = &accepted
}

// pendingAcceptance names something that pacer still holds back.
func (c *Client) pendingAcceptance(ctx context.Context, a acceptance, devices []v1alpha1.LoadBalancer) (string, error) {
	if waiting, err := c.pendingEdit(ctx, devices, nil); waiting != "" || err != nil {
		return waiting, err
	}
	estate, err := find.Read(ctx, c.Store)
	if err != nil {
		return "", err
	}
	for i := range estate.Services {
		svc := &estate.Services[i]
		named := func(other *service) bool { return other.Name == svc.Name }
		if svc.Status.Inherited() && (a.all || slices.ContainsFunc(a.services, named)) {
			return fmt.Sprintf("every device to take up %s", svc.Name), nil
		}
	}
	for _, held := range a.rollouts {
		var ro v1alpha1.Rollout
		if err := c.Store.Fetch(ctx, held.Name, &ro); err != nil && !session.IsGone(err) || ro.Status.HeldByNewStore() {
			return "the rollout " + held.Name + " to start", err
		}
	}
	return "", nil
}
