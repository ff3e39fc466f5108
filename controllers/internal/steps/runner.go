// Package steps carries out what strategy decides, for Rollouts and Relocations alike.
package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/audit"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/store/envs"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/store/traffic"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// ErrOvertaken says that a step rests on an old state of its object, and must be decided again.
var ErrOvertaken = errors.New("the object changed during the pass")

// Marathon reads afresh, and makes each write at most once.
type Marathon interface {
	App(ctx context.Context, id workload.AppID) (*workload.App, error)
	Deployments(ctx context.Context) ([]marathon.Deployment, error)

	Create(ctx context.Context, definition []byte) error
	Update(ctx context.Context, id workload.AppID, definition []byte, force bool) error
	Scale(ctx context.Context, id workload.AppID, instances int, force bool) error
	KillAndScale(ctx context.Context, taskIDs []string, force bool) error
	Delete(ctx context.Context, id workload.AppID, force bool) error
}

// Runner is the only code that writes to Marathon.
type Runner struct {
	Store    *objects.Client
	Cache    traffic.Cache
	Marathon Marathon
	Audit    *audit.Log
}

// Run carries out a step whose status is stored: its traffic, and then its writes up to the first that fails.
// The error is the traffic's, after which no write is tried. who is for the audit log.
func (r Runner) Run(
	ctx context.Context, who string, step strategy.Effects, services []v1alpha1.LoadBalancerService,
) (*strategy.Failure, error) {
	if err := traffic.Apply(ctx, r.Store, services, step.Traffic); err != nil {
		if len(step.Writes) == 0 {
			return nil, err
		}
		return &strategy.Failure{Outcome: strategy.NotMade, Err: err}, err
	}
	for i, w := range step.Writes {
		err := r.send(ctx, w)
		outcome := record(ctx, r.Audit, w, who, err)
		if err != nil {
			return &strategy.Failure{Index: i, Outcome: outcome, Err: err}, nil
		}
	}
	return nil, nil
}

func (r Runner) send(ctx context.Context, w strategy.Write) error {
	switch w.Verb {
	case strategy.Create:
		return envs.Hide(r.Marathon.Create(ctx, w.Definition), w.Definition)
	case strategy.Update:
		return envs.Hide(r.Marathon.Update(ctx, w.App, w.Definition, w.Force), w.Definition)
	case strategy.Scale:
		return r.Marathon.Scale(ctx, w.App, w.To, w.Force)
	case strategy.Kill:
		// An older Marathon would count below zero, and refuse the kill for ever. The plan has drained every task of such an app.
		if len(w.Tasks) > w.From {
			return r.Marathon.Scale(ctx, w.App, 0, w.Force)
		}
		return r.Marathon.KillAndScale(ctx, w.Tasks, w.Force)
	}
	return r.Marathon.Delete(ctx, w.App, w.Force)
}

// SharedDeployments returns the running deployments that affect more than these apps. Only a forced write needs them.
func (r Runner) SharedDeployments(ctx context.Context, writes []strategy.Write, apps []*workload.App) (ids []string, _ error) {
	if !slices.ContainsFunc(writes, func(w strategy.Write) bool { return w.Force }) {
		return nil, nil
	}
	running, err := r.Marathon.Deployments(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot read Marathon's deployments: %w", err)
	}
	foreign := func(id workload.AppID) bool {
		return !slices.ContainsFunc(apps, func(app *workload.App) bool { return app.ID == id })
	}
	for _, d := range running {
		if len(d.AffectedPods) > 0 || slices.ContainsFunc(d.AffectedApps, foreign) {
			ids = append(ids, d.ID)
		}
	}
	return ids, nil
}

// StoreStatus fails if the object is no longer as it was read, so that two replicas never take the same step.
// harmless may be nil, or excuse a change.
func (r Runner) StoreStatus(ctx context.Context, obj client.Object, set func(), harmless func() bool) error {
	version := obj.GetResourceVersion()
	err := r.Store.EditStatus(ctx, obj, func() error {
		if obj.GetResourceVersion() != version && (harmless == nil || !harmless()) {
			return ErrOvertaken
		}
		set()
		return nil
	})
	if apierrors.IsNotFound(err) {
		return ErrOvertaken
	}
	return err
}

// CallOff ends the drains that a deleted object left behind, and says when to try again for those that must stay.
func (r Runner) CallOff(ctx context.Context, requester string, exceptGroups ...string) (after time.Duration, _ error) {
	again, err := traffic.CallOff(ctx, r.Store, r.Cache, r.Marathon, requester, exceptGroups...)
	if again {
		after = strategy.BusyInterval
	}
	return after, err
}
