package strategy

import (
	"cmp"
	"errors"
	"strconv"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// Preview is what a spec would lead to.
type Preview struct {
	// Revision names the version, and App is the Marathon app that would run it.
	Revision string
	App      workload.AppID
	Wanted   int32
	// Exists says that the version is in Marathon already, so that only its size may change.
	Exists bool
	// Definition is the app as it would be created, at its full size.
	Definition []byte
	// Copy is the temporary app that would take the traffic while App is updated, if one is needed.
	Copy workload.AppID
	// KeepsID says that App is the app's own id.
	KeepsID bool
	// InPlace is what the update would cost if App cannot be copied, and runs with another definition.
	InPlace *v1alpha1.InPlaceUpdate
	// Replaces are the apps that would be drained and deleted.
	Replaces []workload.AppID
	// HeldBack says that the rollout gave this definition up, and takes it up again only after a Retry.
	HeldBack bool
	// Unserved says that the labels ask for a load balancer, but for none in the options.
	Unserved bool
	// Defaults are the shared defaults that the version would have, and any that it would still wait for.
	Defaults *v1alpha1.DefaultsStatus
}

// PreviewOf judges a Rollout's spec by its status alone, so it does not know of an app that a new
// Rollout would take over. Labels are checked for the partitions and groups in opts.
func PreviewOf(rollout *v1alpha1.Rollout, opts Options, now time.Time) (*Preview, error) {
	d, err := SpecOf(rollout, rollout.Status.Defaults)
	if err != nil {
		return nil, err
	}
	rollout = rollout.DeepCopy()
	status := &rollout.Status
	heldBack := status.Setback != nil && status.Setback.Revision == d.Hash
	facts := Facts{Now: now, Group: cmp.Or(status.Group, Claim(d, nil, false))}
	if d := status.Defaults; d != nil {
		facts.Inputs.Defaults.Values = rawOf(cmp.Or(d.Pending, d.Taken))
	}
	first := newIntent(rollout, facts, opts)
	first.chooseDefaults() // While it can still see a Retry.
	rollout.Spec.Request, status.Setback = nil, nil
	if status.Own != nil {
		status.Own.Scaled = nil // A deploy ends it.
		if len(status.Versions) == 0 {
			status.Own.ConfigVersion = "" // It also brings a deleted app back.
		}
	}
	status.Defaults = first.status.Defaults

	if status.Target != nil {
		for _, v := range status.Versions {
			app := &workload.App{ID: workload.AppID(v.App), Instances: int(v.Instances), Labels: map[string]string{
				revisionLabel: v.Revision, labels.AppLabel: v.App, appIDLabel: status.App,
			}}
			if status.Own != nil && v.App == status.App {
				app.Labels = map[string]string{labels.GroupLabel: status.Group}
				showOwnRules(app, status)
				app.Instances, app.Version = int(status.Own.Instances), status.Own.ConfigVersion
			} else if v.App == status.App && rollout.Spec.IDPolicy == v1alpha1.IDKeep {
				status.Own = &v1alpha1.OwnApp{Revision: cmp.Or(status.Stable, status.Target).Name, Instances: v.Instances}
			}
			// Colours take turns at the first port, starting with blue.
			if port, _ := strconv.Atoi(status.Pins[labels.PortLabel(0)]); v.App != status.App+"-"+green && port != 0 {
				app.Ports = []int{port}
			}
			facts.Apps = append(facts.Apps, app)
		}
	}
	p := &observation{intent: *newIntent(rollout, facts, opts)}
	blocked := p.chooseTarget()
	blocked = cmp.Or(blocked, p.invalid)
	if blocked.reason != "" {
		return nil, errors.New(blocked.message)
	}
	p.chooseGoal()
	target := p.status.Target
	preview := &Preview{Revision: target.Name, Wanted: p.status.Wanted, Exists: p.atTarget(), HeldBack: heldBack}
	preview.Defaults = p.status.Defaults
	preview.Unserved = labels.Unserved(p.spec.app, opts.Labels)
	if target.App == "" && p.usesColours() {
		target.App = status.App + "-" + blue
		if target.App == string(p.goal.ID) {
			target.App = status.App + "-" + green
		}
	}
	target.App = cmp.Or(target.App, p.freeID())
	preview.KeepsID, preview.InPlace = p.keepsID(), p.previewInPlace()
	if p.onCopy() {
		preview.Copy, preview.Exists = workload.AppID(target.App), false
		target.App = p.status.App
	}
	preview.App = workload.AppID(target.App)
	for _, app := range p.Apps {
		if app != p.ownApp() && app.ID != preview.App && app.ID != preview.Copy {
			preview.Replaces = append(preview.Replaces, app.ID)
		}
	}
	preview.Definition, err = p.render(target, int(preview.Wanted))
	return preview, err
}

// showOwnRules gives a stand-in for the own app what decides whether it can be copied.
func showOwnRules(app *workload.App, status *v1alpha1.RolloutStatus) {
	if status.Stable == nil {
		return
	}
	if stable, err := workload.DecodeApp(status.Stable.Definition.Raw); err == nil {
		app.Container, app.Residency = stable.Container, stable.Residency
		app.Labels[singleInstanceLabel] = stable.Labels[singleInstanceLabel]
	}
}

// previewInPlace takes an app that it cannot see to run at the wanted size.
func (o *observation) previewInPlace() *v1alpha1.InPlaceUpdate {
	own, wanted := o.ownApp(), int(o.status.Wanted)
	switch {
	case o.inPlace == nil || o.goal != nil:
		return nil
	case own != nil:
		return o.inPlace.describe(own.ID, own.Instances, wanted)
	case o.rollout.Status.Target == nil:
		return o.inPlace.describe(workload.AppID(o.status.App), wanted, wanted)
	}
	return nil
}
