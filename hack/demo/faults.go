package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

const (
	api  = "/shop/api"
	cart = "/shop/cart"

	rightLabel, wrongLabel = "F5_0_BALANCE", "F5_0_BALANSE"
)

// fault is a way to break the demo on purpose. Each function returns once pacer shows the change.
type fault struct {
	name        string
	cause, mend func(context.Context) error
}

func (d *demo) faults() []fault {
	return []fault{
		{"label", d.relabel(rightLabel, wrongLabel, v1alpha1.ReasonInvalidLabel), d.relabel(wrongLabel, rightLabel, v1alpha1.ReasonApplied)},
		{"standby", d.setStandby(bigipsim.Refusing), d.setStandby(bigipsim.Reachable)},
		{"rollout", d.stall, d.unstall},
	}
}

func (d *demo) relabel(from, to, reason string) func(context.Context) error {
	return func(ctx context.Context) error {
		app, _ := d.Marathon.App(api)
		if value, has := app.Labels[from]; has {
			labels := maps.Clone(app.Labels)
			labels[to] = value
			delete(labels, from)
			if err := d.Marathon.SetLabels(api, labels); err != nil {
				return err
			}
		}
		return harness.Poll(ctx, api+" to be "+reason, func() error {
			service, err := d.Pacer.Service(api)
			if err == nil && service.Status.Reason != reason {
				err = fmt.Errorf("it is %s", service.Status.Reason)
			}
			return err
		})
	}
}

func (d *demo) setStandby(outage bigipsim.Outage) func(context.Context) error {
	return func(ctx context.Context) error {
		if err := d.standby.SetDown(outage); err != nil {
			return err
		}
		d.standbyIsDown = outage != bigipsim.Reachable
		return harness.Poll(ctx, "pacer to look at the standby", func() error {
			var all v1alpha1.LoadBalancerList
			err := d.Pacer.Client().List(ctx, &all)
			for _, lb := range all.Items {
				if lb.Status.Endpoint == d.standby.URL() && lb.Status.Reachable == (outage == bigipsim.Reachable) {
					return nil
				}
			}
			return errors.Join(err, errors.New("it has not yet"))
		})
	}
}

// stall deploys a version of cart whose tasks never pass their health check. Any other version works.
func (d *demo) stall(ctx context.Context) error {
	app, err := d.running(ctx, cart, harness.WebApp)
	if err != nil {
		return err
	}
	if ro, _ := d.rollout(ctx, cart); ro.Status.Phase == v1alpha1.PhaseStalled {
		return nil
	}
	d.Marathon.Hold(cart, marathonsim.Hold{Unhealthy: true})
	app.HealthPath = "/helth"
	err = d.deployVersion(app, nil, "--progress-deadline", "5s")
	if err == nil {
		err = d.awaitPhase(ctx, cart, v1alpha1.PhaseStalled)
	}
	d.Marathon.Hold(cart, marathonsim.Hold{})
	if ro, _ := d.rollout(ctx, cart); err == nil {
		d.Marathon.Hold(ro.Status.Target.App, marathonsim.Hold{Unhealthy: true}) // A retry fails as well.
	}
	return err
}

func (d *demo) unstall(ctx context.Context) error {
	app, made := d.apps[cart]
	if !made {
		return nil
	}
	if d.standbyIsDown {
		return errors.New("a drain needs the standby's count of connections, so run `bin/demo mend standby` first")
	}
	if err := d.deployVersion(app, nil, "--progress-deadline", "10m"); err != nil {
		return err
	}
	return d.awaitPhase(ctx, cart, v1alpha1.PhaseComplete)
}

// deployVersion runs pacer deploy on a new version of an app, and leaves its file for whoever wants to edit it.
func (d *demo) deployVersion(app marathonsim.App, env map[string]string, flags ...string) error {
	all := map[string]string{"BUILT": time.Now().UTC().Format(time.RFC3339Nano)}
	maps.Copy(all, env)
	app.Fields = map[string]any{"env": all}
	file := filepath.Join(d.Pacer.Dir, filepath.Base(app.ID)+".json")
	if err := os.WriteFile(file, d.Marathon.JSON(app), 0o600); err != nil {
		return err
	}
	result, err := d.Pacer.Exec(append([]string{"deploy", file}, flags...)...)
	if err == nil && result.Code != 0 {
		err = fmt.Errorf("pacer deploy: %s", result)
	}
	return err
}

func (d *demo) rollout(ctx context.Context, id string) (*v1alpha1.Rollout, error) {
	ro := &v1alpha1.Rollout{}
	return ro, d.Pacer.Client().Get(ctx, client.ObjectKey{Name: rolloutName(id)}, ro)
}

func rolloutName(id string) string { return "shop-" + filepath.Base(id) }

func (d *demo) awaitPhase(ctx context.Context, id string, phase v1alpha1.RolloutPhase) error {
	return harness.Poll(ctx, fmt.Sprintf("the rollout of %s to be %s", id, phase), func() error {
		ro, err := d.rollout(ctx, id)
		if err == nil && (ro.Status.ObservedGeneration != ro.Generation || ro.Status.Phase != phase) {
			err = fmt.Errorf("it is %s", ro.Status.Phase)
		}
		return err
	})
}
