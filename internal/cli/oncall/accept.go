package oncall

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// acceptance is what one pacer accept covers.
type acceptance struct {
	all      bool
	services []*v1alpha1.LoadBalancerService
	rollouts []*v1alpha1.Rollout
	// orphans are the inherited services that came from an app and have no object.
	orphans []v1alpha1.Orphan
}

// Accept lets a new store replace what the devices and Marathon have: for the service or app that target names, or for all.
func (d *Desk) Accept(ctx context.Context, target string, dryRun bool) error {
	estate, err := find.Read(ctx, d.Store)
	if err != nil {
		return err
	}
	if len(estate.Balancers) == 0 {
		return d.errNoDevice()
	}
	rollouts, err := find.Rollouts(ctx, d.Store)
	if err != nil {
		return err
	}
	a, err := acceptanceOf(estate, rollouts, target)
	if err != nil {
		return err
	}
	d.printWithheld(a)
	if dryRun {
		d.Notes.Line("note: this is a dry run, so nothing was accepted")
		return nil
	}
	var devices []*v1alpha1.LoadBalancer
	for i := range estate.Balancers {
		devices = append(devices, &estate.Balancers[i])
	}
	if err := d.storeAcceptance(ctx, a, devices); err != nil {
		return err
	}
	if err := d.await(ctx, func() (string, error) { return d.unaccepted(ctx, a, devices) }); err != nil {
		return err
	}
	d.Out.Line("Accepted %s and %s.", terminal.Count(len(a.services), "service"), terminal.Count(len(a.rollouts), "rollout"))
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
				orphans, seen[orphan.Service] = append(orphans, orphan), true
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
				return fmt.Errorf("%s was disabled before the store was lost: run pacer restore, or pacer accept %s", m.Member, t.service.Name)
			}
		}
	}
	return nil
}

func (d *Desk) printWithheld(a acceptance) {
	changes := len(a.rollouts) + len(a.orphans)
	for _, orphan := range a.orphans {
		d.Out.Line("orphan %s:", terminal.Escape(orphan.Service))
		d.Out.Line("  %s may then be removed, as no label asks for it", terminal.Escape(orphan.Object))
	}
	for _, svc := range a.services {
		for _, report := range svc.Status.Devices {
			if len(report.Withheld) > 0 {
				d.Out.Line("service %s on %s:", svc.Name, report.Name)
			}
			for _, change := range report.Withheld {
				d.Out.Line("  %s", terminal.Escape(change))
			}
			changes += len(report.Withheld)
		}
	}
	for _, ro := range a.rollouts {
		d.Out.Line("rollout %s:", ro.Name)
		d.Out.Line("  deploy revision %s with %s", ro.Status.Setback.Revision, terminal.Count(ro.Status.Wanted, "task"))
	}
	if changes == 0 {
		d.Out.Line("No change is withheld.")
	}
}

func (d *Desk) storeAcceptance(ctx context.Context, a acceptance, devices []*v1alpha1.LoadBalancer) error {
	for _, lb := range devices {
		err := d.Store.Edit(ctx, lb, func() error {
			a.addTo(lb)
			return nil
		})
		if err != nil {
			return err
		}
	}
	for _, ro := range a.rollouts {
		err := d.Store.Edit(ctx, ro, func() error {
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

// unaccepted names something that pacer still holds back.
func (d *Desk) unaccepted(ctx context.Context, a acceptance, devices []*v1alpha1.LoadBalancer) (string, error) {
	if waiting, err := d.unseen(ctx, devices, nil); waiting != "" || err != nil {
		return waiting, err
	}
	estate, err := find.Read(ctx, d.Store)
	if err != nil {
		return "", err
	}
	for i := range estate.Services {
		svc := &estate.Services[i]
		named := func(other *v1alpha1.LoadBalancerService) bool { return other.Name == svc.Name }
		if svc.Status.Inherited() && (a.all || slices.ContainsFunc(a.services, named)) {
			return fmt.Sprintf("every device to take up %s", svc.Name), nil
		}
	}
	for _, held := range a.rollouts {
		var ro v1alpha1.Rollout
		if err := d.Store.Fetch(ctx, held.Name, &ro); err != nil || ro.Status.HeldByNewStore() {
			return "the rollout " + held.Name + " to start", client.IgnoreNotFound(err)
		}
	}
	return "", nil
}
