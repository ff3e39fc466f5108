package oncall

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// SetPaused pauses or resumes the device or service that target names, or with no target every device.
func (c *Client) SetPaused(ctx context.Context, target string, paused bool) error {
	estate, err := find.Read(ctx, c.Store)
	if err != nil {
		return err
	}
	devices, services, err := c.pauseTargets(estate, target)
	if err != nil {
		return err
	}
	for i := range devices {
		if err := c.storePause(ctx, "device", &devices[i], &devices[i].Spec.Paused, paused); err != nil {
			return err
		}
	}
	for _, svc := range services {
		if err := c.storePause(ctx, "service", svc, &svc.Spec.Paused, paused); err != nil {
			return err
		}
	}
	if paused {
		c.Notes.Line("note: members no longer follow their tasks there until you run: %s", strings.TrimSpace("pacer resume "+target))
	} else if names := estate.Paused(); len(names) > 0 {
		c.Notes.Line("note: %s still paused: %s", terminal.Count(len(names), "other"), strings.Join(names, ", "))
	}
	return c.await(ctx, func() (string, error) { return c.pendingEdit(ctx, devices, services) })
}

// pauseTargets returns parts of the estate, not copies, so that it shows the edits.
func (c *Client) pauseTargets(estate *find.Estate, target string) ([]v1alpha1.LoadBalancer, []*service, error) {
	switch {
	case target == "" && len(estate.Balancers) == 0:
		return nil, nil, c.ErrNoDevice()
	case target == "":
		return estate.Balancers, nil, nil
	}
	named := find.Device(estate.Balancers, target)
	var names []string
	for i := range estate.Balancers {
		if &estate.Balancers[i] == named {
			return estate.Balancers[i : i+1], nil, nil
		}
		names = append(names, estate.Balancers[i].Name)
	}
	services, err := find.OneApp(estate.Services, target)
	if errors.Is(err, find.ErrNotFound) {
		err = fmt.Errorf("%w, and it is not one of the devices [%s]", err, strings.Join(names, " "))
	}
	return nil, services, err
}

// storePause sets field, which is obj's spec.paused.
func (c *Client) storePause(ctx context.Context, kind string, obj client.Object, field *bool, paused bool) error {
	done, needless := "resumed", "was not paused"
	if paused {
		done, needless = "paused", "was paused already"
	}
	err := c.Store.Edit(ctx, obj, func() error {
		if *field == paused {
			c.Notes.Line("note: %s %s %s", kind, obj.GetName(), needless)
		}
		*field = paused
		return nil
	})
	if err == nil {
		c.Out.Line("%s %s %s", kind, obj.GetName(), done)
	}
	return err
}

// pendingEdit names an object whose edit the operator has not reported on yet.
func (c *Client) pendingEdit(ctx context.Context, devices []v1alpha1.LoadBalancer, services []*service) (string, error) {
	for _, edited := range devices {
		var lb v1alpha1.LoadBalancer
		if err := c.Store.Fetch(ctx, edited.Name, &lb); err != nil || lb.Status.ObservedGeneration < edited.Generation {
			return "pacer to see the change to " + edited.Name, err
		}
	}
	for _, edited := range services {
		var svc v1alpha1.LoadBalancerService
		if err := c.Store.Fetch(ctx, edited.Name, &svc); err != nil || svc.Status.ObservedGeneration < edited.Generation {
			return "pacer to see the change to " + edited.Name, err
		}
	}
	return "", nil
}
