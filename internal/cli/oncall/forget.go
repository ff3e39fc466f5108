package oncall

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/cli/session"
)

// Forget takes a member out of the fleet, so that nothing waits for it.
func (c *Client) Forget(ctx context.Context, name string) error {
	balancers, err := c.Store.Balancers(ctx)
	if err != nil {
		return err
	}
	named := func(lb v1alpha1.LoadBalancer) bool { return lb.Name == name }
	i := slices.IndexFunc(balancers, named)
	if i < 0 {
		var members []string
		for _, lb := range balancers {
			if lb.InFleet() {
				members = append(members, lb.Name)
			}
		}
		if len(members) == 0 {
			return fmt.Errorf("there is no %q, as the fleet has no members", name)
		}
		return fmt.Errorf("%q is not one of the fleet's members [%s]", name, strings.Join(members, " "))
	}
	lb := &balancers[i]
	if !lb.InFleet() {
		return fmt.Errorf("%s is not in a fleet: pacer drives it until it is taken out of pacer's settings", name)
	}
	if err := c.Store.Delete(ctx, lb, client.Preconditions{UID: &lb.UID}); client.IgnoreNotFound(err) != nil {
		return err
	}
	c.Out.Line("member %s forgotten", name)
	c.Notes.Line("note: drains no longer wait for its HAProxy, so make sure that it takes no traffic; " +
		"if its pacer still runs, it joins again")
	return c.await(ctx, func() (string, error) {
		estate, err := find.Read(ctx, c.Store)
		if err != nil {
			return "", err
		}
		if i := slices.IndexFunc(estate.Balancers, named); i >= 0 && estate.Balancers[i].UID != lb.UID {
			return "", session.Fail("%s is running, and has joined again", name)
		}
		for i := range estate.Services {
			if svc := &estate.Services[i]; svc.Status.Device(name) != nil {
				return "pacer to drop its report from " + svc.Name, nil
			}
		}
		return "", nil
	})
}
