package deploy

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/core/appfile"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/store/envs"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// Order is one deploy.
type Order struct {
	App *appfile.Definition
	// Method is empty to keep the Rollout's.
	Method v1alpha1.Method
	// Tune sets what else was asked for. The rest of the spec stays.
	Tune   func(*v1alpha1.RolloutSpec) error
	DryRun bool
	// Against, if set, gives a dry run the app to compare with.
	Against Marathon

	// defaults are the Rollout's shared defaults, with their env.
	defaults *v1alpha1.DefaultsStatus
}

// Deploy gives the app's Rollout a new definition, or makes one.
func (c *Client) Deploy(ctx context.Context, order Order) error {
	all, err := find.Rollouts(ctx, c.Store)
	if err != nil {
		return err
	}
	ro, err := c.rolloutFor(ctx, all, order.App)
	if err != nil {
		return err
	}
	if order.defaults, err = envs.OpenDefaults(ctx, c.Store, ro); err != nil {
		return err
	}
	c.warn(order.App, cmp.Or(order.Method, ro.Spec.Method))
	if order.DryRun {
		return c.preview(ctx, all, ro, order)
	}
	fresh, warned := ro.UID == "", c.warnInPlace(ro, order)
	if err := order.store(ctx, c.Store, ro); err != nil {
		return err
	}
	// The revision depends on the shared defaults, so only pacer can name it.
	written := ro.DeepCopy()
	if err := c.await(ctx, ro, func() (bool, error) { return isObserved(ro), nil }); err != nil {
		return err
	}
	defaults, err := envs.OpenDefaults(ctx, c.Store, ro)
	if err != nil {
		return err
	}
	c.Out.Line("rollout %s: %s revision %s, by %s", ro.Name, order.App.ID, hashOf(written, defaults), written.Spec.Method)
	if update := ro.Status.InPlace; update != nil && update.Message != warned {
		c.Notes.Line("warning: %s", update.Message)
	}
	c.noteAutoscaling(written)
	if ro.Spec.Paused {
		c.Notes.Line("note: it is paused until you run: pacer rollout resume %s", ro.Name)
	}
	err = c.follow(ctx, ro, written, false)
	if err != nil && fresh && ro.Status.Target == nil && View(ro).refused() {
		// Left there, it would start by itself on the day that the cause is removed.
		if gone := c.Store.Delete(ctx, ro, client.Preconditions{UID: &ro.UID, ResourceVersion: &ro.ResourceVersion}); gone != nil {
			return errors.Join(err, fmt.Errorf("the rollout is still stored: %w", gone))
		}
		return errors.Join(err, errors.New("nothing was deployed, and the rollout was not kept"))
	}
	return err
}

// warn comes before anything is stored.
func (c *Client) warn(app *appfile.Definition, method v1alpha1.Method) {
	for _, warning := range app.Warnings {
		c.Notes.Line("warning: %v", warning)
	}
	for _, caution := range strategy.Cautions(app.Definition, method) {
		c.Notes.Line("warning: %s", caution)
	}
}

func (c *Client) noteAutoscaling(ro *v1alpha1.Rollout) {
	if scaling := ro.Spec.Autoscaling; scaling != nil {
		c.Notes.Line("note: its size comes from %s in ZooKeeper; the only number of instances that overrides that is 0", scaling.Node())
	}
}

// store applies the order to the Rollout, which is made if it is new.
func (o Order) store(ctx context.Context, store *objects.Client, ro *v1alpha1.Rollout) error {
	if ro.UID != "" {
		return store.Edit(ctx, ro, func() error { return signedEdit(ro, o.applyTo) })
	}
	if err := signedEdit(ro, o.applyTo); err != nil {
		return err
	}
	return explainMissingKind(store.Create(ctx, ro))
}

func explainMissingKind(err error) error {
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("this cluster does not have the kind Rollout; apply `pacer crds` and run pacer with --enable-rollouts: %w", err)
	}
	return err
}

// rolloutFor returns the app's Rollout, or a new one that is not stored.
func (c *Client) rolloutFor(ctx context.Context, all []v1alpha1.Rollout, app *appfile.Definition) (*v1alpha1.Rollout, error) {
	if ro := find.RolloutOfApp(all, string(app.ID)); ro != nil {
		return ro, nil
	}
	if _, err := c.Devices(ctx); err != nil {
		return nil, explainMissingKind(err)
	}
	ro := &v1alpha1.Rollout{}
	ro.Namespace = c.Store.Namespace
	ro.Name = strings.ReplaceAll(string(app.ID[1:]), "/", "-")
	if c.nameIsTaken(ctx, all, ro.Name) { // As /a/b and /a-b.
		ro.Name += fmt.Sprintf("-%.4x", sha256.Sum256([]byte(app.ID)))
	}
	return ro, nil
}

func (o Order) applyTo(ro *v1alpha1.Rollout) error {
	spec, status := &ro.Spec, &ro.Status
	switch {
	case ro.Labels[v1alpha1.AppFilesLabel] == "true":
		return fmt.Errorf("the rollout %s follows the app file %s, which would undo this at once; "+
			"change the file, or first run: kubectl label ro %[1]s %[3]s-",
			ro.Name, terminal.Escape(ro.Annotations[v1alpha1.FileAnnotation]), v1alpha1.AppFilesLabel)
	case o.Method != "":
		spec.Method = o.Method
	case spec.Method == v1alpha1.MethodDown, spec.Method == v1alpha1.MethodBrutal:
		return fmt.Errorf("the rollout %s last used the method %s, which is too drastic to carry over; give --method", ro.Name, spec.Method)
	}
	spec.App = runtime.RawExtension{Raw: o.App.JSON}
	spec.Request = nil
	if status.Target == nil { // It may come from a backup, which this deploy must not be taken for.
		metav1.SetMetaDataAnnotation(&ro.ObjectMeta, v1alpha1.AskedAnnotation, "true")
	}
	if o.App.Instances != nil {
		spec.Instances = nil // The file's size wins over an earlier scale, as in Marathon.
	}
	givenUp := status.Setback != nil && status.Setback.Revision == hashOf(ro, o.defaults)
	if givenUp || strategy.ScaledOutside(status) || strategy.DeletedOutside(status) || View(ro).Reason == v1alpha1.ReasonDeadlineExceeded {
		spec.Request = &v1alpha1.RolloutRequest{Action: v1alpha1.ActionRetry, Token: status.RequestToken}
	}
	return o.Tune(spec)
}

// preview has the store check the Rollout, and says what would follow.
func (c *Client) preview(ctx context.Context, all []v1alpha1.Rollout, ro *v1alpha1.Rollout, order Order) error {
	if before := View(ro); before.Reason == v1alpha1.ReasonRolloutsDisabled {
		return errors.New(before.Message)
	}
	verb := "update"
	if ro.UID == "" {
		verb = "create"
	}
	dry := objects.New(client.NewDryRunClient(c.Store.Client), c.Store.Live(), c.Store.Namespace, "pacer-preview")
	if err := order.store(ctx, dry, ro); err != nil {
		return err
	}
	balancers, err := c.Store.Balancers(ctx)
	if err != nil {
		return err
	}
	var opts strategy.Options
	for i := range balancers {
		opts.Labels.Partitions = append(opts.Labels.Partitions, balancers[i].Status.Partitions...)
		opts.Labels.HAProxyGroups = append(opts.Labels.HAProxyGroups, balancers[i].Status.Groups...)
	}
	ro.Status.Defaults = order.defaults
	if ro.Status.Target == nil {
		if all, err = envs.DefaultsOf(ctx, c.Store, all); err != nil {
			return err
		}
		if newest := strategy.NewestDefaults(all); newest.Values != nil {
			ro.Status.Defaults = &v1alpha1.DefaultsStatus{Taken: &runtime.RawExtension{Raw: newest.Values}}
		}
	}
	preview, err := strategy.PreviewOf(ro, opts, time.Now())
	if err != nil {
		return errors.New(terminal.Escape(err.Error()))
	}
	c.Out.Line("would %s rollout %s: %s revision %s, by %s", verb, ro.Name, order.App.ID, preview.Revision, ro.Spec.Method)
	size := terminal.Count(preview.Wanted, "task")
	if ro.Status.Target == nil && ro.Spec.Instances == nil && order.App.Instances == nil && preview.Wanted > 0 {
		size = "as many tasks as run now, or 1"
	}
	if ro.Spec.Autoscaling != nil && ro.Status.Autoscaled == nil && preview.Wanted > 0 {
		size = "the autoscaler's number of tasks"
	}
	switch {
	case preview.Exists:
		c.Out.Line("would keep %s, with %s", preview.App, size)
	case preview.Copy != "":
		c.Out.Line("would update %s, with %s, while the temporary copy %s serves", preview.App, size, preview.Copy)
	default:
		c.previewStart(preview, size)
	}
	for _, old := range preview.Replaces {
		c.Out.Line("would drain and delete %s", old)
	}
	if ro.Status.Target == nil {
		c.previewTakeOver(preview, order)
	}
	c.stateCost(ro, order, preview.InPlace)
	switch defaults := preview.Defaults; {
	case defaults != nil && defaults.Pending != nil:
		c.Notes.Line("note: the shared defaults have changed, and it would not take them yet")
	case defaults != nil && defaults.Taken != nil:
		c.Notes.Line("note: the revision includes the shared defaults")
	case !slices.ContainsFunc(all, func(other v1alpha1.Rollout) bool { return other.Status.Target != nil }):
		c.Notes.Line("note: if pacer has --defaults-dir, the revision will differ: no Rollout shows the shared defaults yet")
	}
	c.noteAutoscaling(ro)
	if preview.Unserved {
		c.Notes.Line("warning: its labels name no partition or HAProxy group of this pacer; pacer status lists them")
	}
	if preview.HeldBack {
		c.Notes.Line("note: this revision was given up before, and would be tried again")
	}
	return errors.Join(c.showDifference(ctx, ro, order, preview), c.Out.Err())
}
