package oncall

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// SetPaused pauses or resumes the device or service that target names, or with no target every device.
func (d *Desk) SetPaused(ctx context.Context, target string, paused bool) error {
	estate, err := find.Read(ctx, d.Store)
	if err != nil {
		return err
	}
	devices, services, err := d.pauseTargets(estate, target)
	if err != nil {
		return err
	}
	for _, lb := range devices {
		if err := d.Store.Edit(ctx, lb, d.setter("device "+lb.Name, &lb.Spec.Paused, paused)); err != nil {
			return err
		}
		d.Out.Line("device %s %s", lb.Name, pauseWord(paused))
	}
	for _, svc := range services {
		if err := d.Store.Edit(ctx, svc, d.setter("service "+svc.Name, &svc.Spec.Paused, paused)); err != nil {
			return err
		}
		d.Out.Line("service %s %s", svc.Name, pauseWord(paused))
	}
	if paused {
		d.Notes.Line("note: members no longer follow their tasks there until you run: %s", strings.TrimSpace("pacer resume "+target))
	} else {
		d.notePauses(estate)
	}
	return d.await(ctx, func() (string, error) { return d.unseen(ctx, devices, services) })
}

func (d *Desk) pauseTargets(estate *find.Estate, target string) (devices []*v1alpha1.LoadBalancer, services []*v1alpha1.LoadBalancerService, err error) {
	if lb := find.Device(estate.Balancers, target); lb != nil {
		return []*v1alpha1.LoadBalancer{lb}, nil, nil
	}
	var names []string
	for i := range estate.Balancers {
		devices, names = append(devices, &estate.Balancers[i]), append(names, estate.Balancers[i].Name)
	}
	switch {
	case target == "" && len(devices) == 0:
		return nil, nil, d.errNoDevice()
	case target == "":
		return devices, nil, nil
	}
	services, err = find.OneApp(estate.Services, target)
	if errors.Is(err, find.ErrNotFound) {
		err = fmt.Errorf("%w, and it is not one of the devices [%s]", err, strings.Join(names, " "))
	}
	return nil, services, err
}

func (d *Desk) setter(what string, field *bool, paused bool) func() error {
	return func() error {
		if *field == paused && paused {
			d.Notes.Line("note: %s was paused already", what)
		} else if *field == paused {
			d.Notes.Line("note: %s was not paused", what)
		}
		*field = paused
		return nil
	}
}

func pauseWord(paused bool) string {
	if paused {
		return "paused"
	}
	return "resumed"
}

// notePauses names what a resume has left paused.
func (d *Desk) notePauses(estate *find.Estate) {
	if names := estate.Paused(); len(names) > 0 {
		d.Notes.Line("note: %s still paused: %s", terminal.Count(len(names), "other"), strings.Join(names, ", "))
	}
}

// unseen names an object whose edit the operator has not reported on yet.
func (d *Desk) unseen(ctx context.Context, devices []*v1alpha1.LoadBalancer, services []*v1alpha1.LoadBalancerService) (string, error) {
	for _, edited := range devices {
		var lb v1alpha1.LoadBalancer
		if err := d.Store.Fetch(ctx, edited.Name, &lb); err != nil || lb.Status.ObservedGeneration < edited.Generation {
			return "pacer to see the change to " + edited.Name, err
		}
	}
	for _, edited := range services {
		var svc v1alpha1.LoadBalancerService
		if err := d.Store.Fetch(ctx, edited.Name, &svc); err != nil || svc.Status.ObservedGeneration < edited.Generation {
			return "pacer to see the change to " + edited.Name, err
		}
	}
	return "", nil
}
