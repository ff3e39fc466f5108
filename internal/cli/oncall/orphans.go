package oncall

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/cli/session"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// Tombstone returns the object that retires an orphan. It goes once the devices confirm.
func Tombstone(orphan v1alpha1.Orphan) *service {
	svc := &v1alpha1.LoadBalancerService{Spec: v1alpha1.LoadBalancerServiceSpec{State: v1alpha1.StateAbsent}}
	svc.Name = orphan.Service
	if orphan.Origin != v1alpha1.OriginDeclared {
		svc.Spec.Source = &v1alpha1.Source{Marathon: orphan.Origin, Group: orphan.Group}
	}
	return svc
}

// RetireOrphans removes the named orphans from the devices, or with no names all that are surely this installation's.
func (c *Client) RetireOrphans(ctx context.Context, names []string, dryRun bool) error {
	estate, err := c.readEstate(ctx)
	if err != nil {
		return err
	}
	chosen, err := c.chooseOrphans(estate, names)
	if err != nil {
		return err
	}
	if len(chosen) == 0 {
		c.Out.Line("No orphan to retire.")
		return nil
	}
	for _, orphan := range chosen {
		c.Out.Line("%s  %s  origin %s", orphan.Service, orphan.Object, orphan.Origin)
	}
	if dryRun {
		c.Notes.Line("note: this is a dry run, so nothing was retired")
		return nil
	}
	for _, orphan := range chosen {
		tombstone := Tombstone(orphan)
		tombstone.Namespace = c.Store.Namespace
		// A name that is taken is a tombstone already, or a service that has come back. The wait tells which.
		if err := c.Store.Create(ctx, tombstone); err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("retire %s: %w", orphan.Service, err)
		}
	}
	for _, orphan := range chosen {
		if err := c.await(ctx, func() (string, error) { return c.pendingRemoval(ctx, orphan.Service) }); err != nil {
			return err
		}
	}
	if c.Timeout > 0 {
		c.Out.Line("Retired %s.", terminal.Count(len(chosen), "orphan"))
	}
	return nil
}

func (c *Client) chooseOrphans(estate *find.Estate, names []string) (chosen []v1alpha1.Orphan, err error) {
	listed := estate.Orphans()
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		i := slices.IndexFunc(listed, func(orphan v1alpha1.Orphan) bool { return orphan.Service == name })
		if i < 0 {
			return nil, fmt.Errorf("no device lists an orphan named %q; see pacer release --orphans --dry-run", name)
		}
		chosen = append(chosen, listed[i])
	}
	if len(names) > 0 {
		return chosen, nil
	}
	// pacer retires or holds the orphans that it knows to be its own and unused. The rest may be in use.
	var held []string
	for _, hold := range holdsOf(estate.Balancers) {
		held = append(held, hold.Examples...)
	}
	for _, orphan := range listed {
		if orphan.Origin == v1alpha1.OriginDeclared || slices.Contains(held, orphan.Service) {
			chosen = append(chosen, orphan)
		} else {
			c.Notes.Line("note: %s to retire it, name it", whyKept(orphan, estate.Balancers))
		}
	}
	return chosen, nil
}

// podsUnread is how the MarathonFresh condition says so. Its status and reason are about apps alone.
const podsUnread = "pods cannot be listed"

// whyKept says who may still need an orphan, and what else can be done about it.
func whyKept(orphan v1alpha1.Orphan, balancers []v1alpha1.LoadBalancer) string {
	if orphan.Group == "" { // The drivers leave it out for a pool that holds Kubernetes pods.
		return fmt.Sprintf("Kubernetes may still serve %s, which can outlive its app; restore it, or", orphan.Service)
	}
	i := slices.IndexFunc(balancers, func(lb v1alpha1.LoadBalancer) bool { return lb.Status.FrameworkID == orphan.Origin })
	if i < 0 {
		return fmt.Sprintf("another installation may still serve %s (%s of the Marathon %s);", orphan.Service, orphan.Group, orphan.Origin)
	}
	name := fmt.Sprintf("%s (%s)", orphan.Service, orphan.Group)
	switch fresh := meta.FindStatusCondition(balancers[i].Status.Conditions, v1alpha1.ConditionMarathonFresh); {
	case fresh == nil || fresh.Status != metav1.ConditionTrue:
		return "an app or pod may still serve " + name + ", as pacer cannot read Marathon; mend that, or"
	case strings.Contains(fresh.Message, podsUnread):
		return "a Marathon pod may still serve " + name + ", as pacer cannot list pods; mend that, or"
	}
	return "a running app, or an installation with another --app-prefix, may still serve " + name + ";"
}

// pendingRemoval says why a tombstone is still there.
func (c *Client) pendingRemoval(ctx context.Context, name string) (string, error) {
	var svc v1alpha1.LoadBalancerService
	switch err := c.Store.Fetch(ctx, name, &svc); {
	case session.IsGone(err):
		return "", nil
	case err != nil:
		return "", err
	case svc.Spec.State != v1alpha1.StateAbsent:
		return "", session.Fail("%s is a service again, so it was not retired", name)
	}
	return fmt.Sprintf("the devices to remove %s (%s)", name, svc.Status.Reason), nil
}
