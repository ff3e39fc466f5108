package deploy

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/controllers/rollout/strategy"
	"github.com/pacer-lb/pacer/internal/find"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// Order is one deploy.
type Order struct {
	App *App
	// Method is empty to keep the Rollout's.
	Method v1alpha1.Method
	// Tune sets what else was asked for. The rest of the spec stays.
	Tune   func(*v1alpha1.RolloutSpec) error
	DryRun bool
}

// Deploy gives the app's Rollout a new definition, or makes one.
func (d *Desk) Deploy(ctx context.Context, order Order) error {
	ro, err := d.rolloutFor(ctx, order.App)
	if err != nil {
		return err
	}
	if order.DryRun {
		return d.preview(ctx, ro, order)
	}
	fresh := ro.UID == ""
	if !fresh {
		err = d.Store.Edit(ctx, ro, func() error { return order.applyTo(ro) })
	} else if err = order.applyTo(ro); err == nil {
		err = d.Store.Create(ctx, ro)
	}
	if err != nil {
		return kindMissing(err)
	}
	d.Out.Line("rollout %s: %s revision %s, by %s", ro.Name, order.App.ID, order.App.Hash, ro.Spec.Method)
	if ro.Spec.Paused {
		d.Notes.Line("note: it is paused until you run: pacer rollout resume %s", ro.Name)
	}
	err = d.Follow(ctx, ro, false)
	if err != nil && fresh && ro.Status.Target == nil && View(ro).refused() {
		// Left there, it would start by itself on the day that the cause is removed.
		if gone := d.Store.Delete(ctx, ro, client.Preconditions{UID: &ro.UID, ResourceVersion: &ro.ResourceVersion}); gone != nil {
			return errors.Join(err, fmt.Errorf("the rollout is still stored: %w", gone))
		}
		return errors.Join(err, errors.New("nothing was deployed, and the rollout was not kept"))
	}
	return err
}

func kindMissing(err error) error {
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("this cluster does not have the kind Rollout; apply `pacer crds` and run pacer with --enable-rollouts: %w", err)
	}
	return err
}

// rolloutFor returns the app's Rollout, or a new one that is not stored.
func (d *Desk) rolloutFor(ctx context.Context, app *App) (*v1alpha1.Rollout, error) {
	all, err := find.Rollouts(ctx, d.Store)
	if err != nil {
		return nil, err
	}
	if ro := find.RolloutOfApp(all, string(app.ID)); ro != nil {
		return ro, nil
	}
	switch balancers, err := d.Store.Balancers(ctx); {
	case err != nil:
		return nil, kindMissing(err)
	case len(balancers) == 0:
		return nil, fmt.Errorf("the namespace %s has no LoadBalancer, so pacer has not run there; check --namespace", d.Store.Namespace)
	}
	ro := &v1alpha1.Rollout{}
	ro.Namespace, ro.Name = d.Store.Namespace, strings.ReplaceAll(string(app.ID[1:]), "/", "-")
	if slices.ContainsFunc(all, func(other v1alpha1.Rollout) bool { return other.Name == ro.Name }) { // As /a/b and /a-b.
		ro.Name += fmt.Sprintf("-%.4x", sha256.Sum256([]byte(app.ID)))
	}
	return ro, nil
}

func (o Order) applyTo(ro *v1alpha1.Rollout) error {
	spec, status := &ro.Spec, &ro.Status
	switch {
	case o.Method != "":
		spec.Method = o.Method
	case spec.Method == v1alpha1.MethodDown, spec.Method == v1alpha1.MethodBrutal:
		return fmt.Errorf("the rollout %s last used the method %s, which is too drastic to carry over; give --method", ro.Name, spec.Method)
	}
	spec.App, spec.Request = runtime.RawExtension{Raw: o.App.JSON}, nil
	if o.App.Instances != nil {
		spec.Instances = nil // The file's size wins over an earlier scale, as in Marathon.
	}
	if (status.Setback != nil && status.Setback.Revision == o.App.Hash) || View(ro).Reason == v1alpha1.ReasonDeadlineExceeded {
		spec.Request = &v1alpha1.RolloutRequest{Action: v1alpha1.ActionRetry, Token: status.RequestToken}
	}
	return o.Tune(spec)
}

// preview has the store check the Rollout, and says what would follow.
func (d *Desk) preview(ctx context.Context, ro *v1alpha1.Rollout, order Order) error {
	before, verb := View(ro), "update"
	if before.Reason == v1alpha1.ReasonRolloutsDisabled {
		return errors.New(before.Message)
	}
	err := order.applyTo(ro)
	switch {
	case err != nil:
	case ro.UID == "":
		verb, err = "create", d.Store.Create(ctx, ro, client.DryRunAll)
	default:
		err = d.Store.Update(ctx, ro, client.DryRunAll)
	}
	if err != nil {
		return kindMissing(err)
	}
	balancers, err := d.Store.Balancers(ctx)
	if err != nil {
		return err
	}
	var opts strategy.Options
	for i := range balancers {
		opts.Labels.Partitions = append(opts.Labels.Partitions, balancers[i].Status.Partitions...)
		opts.Labels.HAProxyGroups = append(opts.Labels.HAProxyGroups, balancers[i].Status.Groups...)
	}
	preview, err := strategy.PreviewOf(ro, opts, time.Now())
	if err != nil {
		return errors.New(terminal.Escape(err.Error()))
	}
	d.Out.Line("would %s rollout %s: %s revision %s, by %s", verb, ro.Name, order.App.ID, preview.Revision, ro.Spec.Method)
	size := terminal.Count(preview.Wanted, "task")
	if ro.Status.Target == nil && ro.Spec.Instances == nil && order.App.Instances == nil && preview.Wanted > 0 {
		size = "as many tasks as run now, or 1"
	}
	if preview.Exists {
		d.Out.Line("would keep %s, with %s", preview.App, size)
	} else {
		d.Out.Line("would start %s with %s", preview.App, size)
	}
	for _, old := range preview.Replaces {
		d.Out.Line("would drain and delete %s", old)
	}
	if ro.Status.Target == nil {
		d.Out.Line("would take over, drain and delete %s, if it is running", order.App.ID)
	}
	if preview.HeldBack {
		d.Notes.Line("note: this revision was given up before, and would be tried again")
	}
	return d.Out.Err()
}
