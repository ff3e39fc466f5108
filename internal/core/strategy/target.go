package strategy

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// intent is the first stage's result: which version should run, and at what size. Both are in its status.
type intent struct {
	input
	notes
	// status is the next status. Each later stage fills in its own fields.
	status v1alpha1.RolloutStatus
	// spec is nil if spec.app cannot be rolled out.
	spec *Definition
	// foreign are the apps of the group that are not this rollout's. They are not among Apps.
	foreign []*workload.App
	// retargeted says that there is a new target or size.
	retargeted bool
	// undoing describes someone else's change that this pass has found and will undo.
	undoing string
}

func newIntent(rollout *v1alpha1.Rollout, facts Facts, opts Options) *intent {
	facts.Now = facts.Now.Truncate(time.Microsecond) // As the store does.
	facts.Apps = slices.SortedFunc(slices.Values(facts.Apps), func(a, b *workload.App) int { return cmp.Compare(a.ID, b.ID) })
	return &intent{input: input{opts, facts, rollout}, status: *rollout.Status.DeepCopy()}
}

// chooseTarget returns what forbids any step at all.
func (in *intent) chooseTarget() finding {
	status := &in.status
	if blocked := in.readSpec(); blocked.reason != "" {
		return blocked
	}
	policyFault := in.chooseIDPolicy()
	in.setForeignAside()
	if blocked := in.followOwnApp(); blocked.reason != "" {
		return blocked
	}
	if status.Target == nil {
		if err := in.takeOver(); err != nil {
			return finding{v1alpha1.ReasonInvalidSpec, err.Error()}
		}
	}
	in.pin()
	own := status.Own.DeepCopy()
	in.resize()
	if in.spec != nil {
		in.invalid = cmp.Or(policyFault, in.checkOwnID(), in.checkSpec(), in.checkLabels(), in.checkAnalysis())
		if in.invalid.reason != "" {
			in.spec = nil
			status.Pins, status.Wanted = in.rollout.Status.Pins, in.rollout.Status.Wanted
			status.Own = own
			if status.Target == nil {
				return in.invalid
			}
			in.resize()
		}
	}
	in.retargeted = in.retargeted || status.Wanted != in.rollout.Status.Wanted
	in.followSpec()
	in.checkRestored()
	in.answerRequest()
	// A refused version will never make progress, and the old one may have made way for it.
	if s := status.Setback; s != nil && s.Reason == v1alpha1.ReasonRefused && !s.GoingBack && in.replacing() &&
		in.rollout.Spec.OnDeadline == v1alpha1.DeadlineRollback {
		in.goBack(status.Stable, s.Reason, s.Message)
	}
	id := status.Target.App
	if in.keepsID() && slices.Contains(in.Others, workload.AppID(status.App)) {
		message := fmt.Sprintf("the labels of %s put it outside the group %q; "+
			"mend them in Marathon, or delete this Rollout and deploy again", status.App, in.Group)
		return finding{v1alpha1.ReasonConflict, message}
	}
	if in.keepsID() && slices.ContainsFunc(in.foreign, hasID(status.App)) {
		id = status.App
	}
	if slices.Contains(in.Others, workload.AppID(id)) {
		return finding{v1alpha1.ReasonConflict, fmt.Sprintf("%s exists and is not in the group %q; delete or rename it", id, in.Group)}
	}
	if slices.ContainsFunc(in.foreign, hasID(id)) {
		return finding{v1alpha1.ReasonConflict, fmt.Sprintf("pacer did not make %s, whose id it needs; %s", id, in.takeOverAdvice())}
	}
	return in.refusalOf(status.Target)
}

// checkSpec refuses an unsafe spec.app before it becomes the target, so that the version that runs is still looked after.
func (in *intent) checkSpec() finding {
	if in.goingBack() && in.status.Setback.Revision == in.spec.Hash && !in.requested(v1alpha1.ActionRetry) {
		return finding{} // It was given up, and will not start.
	}
	return in.refusalOf(in.specRevision())
}

func (in *intent) readSpec() (blocked finding) {
	status := &in.status
	in.chooseDefaults()
	spec, err := SpecOf(in.rollout, status.Defaults)
	if err == nil && status.App != "" && status.App != string(spec.ID) {
		err = fmt.Errorf("the app id cannot change from %s to %s; make another Rollout", status.App, spec.ID)
	}
	if err == nil {
		_, err = applyMethod(in.askedMethod(), counts{marginPercent: percent(in.rollout.Spec.MarginPercent)})
	}
	if err == nil {
		in.spec = spec
		status.App, status.Group = string(spec.ID), in.Group
	} else {
		in.invalid = finding{v1alpha1.ReasonInvalidSpec, err.Error()}
		if status.Target == nil {
			return in.invalid
		}
	}

	allowed := labels.Options{Prefixes: in.Prefixes}
	switch {
	case !allowed.InScope(status.App):
		return finding{v1alpha1.ReasonNotAllowed, status.App + " is not under any --rollout-prefix"}
	case !in.Labels.InScope(in.Group):
		message := fmt.Sprintf("%q is not under any --app-prefix, so its tasks could not be drained", in.Group)
		return finding{v1alpha1.ReasonNotAllowed, message}
	}
	for _, app := range in.Apps {
		if app.Err != nil {
			return finding{labels.ReasonInvalidApp, fmt.Sprintf("%s cannot be read: %v", app.ID, app.Err)}
		}
		if !allowed.InScope(string(app.ID)) && !isVersionOf(app, status.App) {
			message := fmt.Sprintf("%s is in the group %q but not under any --rollout-prefix", app.ID, in.Group)
			return finding{v1alpha1.ReasonNotAllowed, message}
		}
	}
	return finding{}
}

// checkLabels keeps a version from starting whose labels would be refused at its promotion.
func (in *intent) checkLabels() finding {
	services, err := in.servicesOf(*in.specRevision())
	if err != nil {
		return finding{v1alpha1.ReasonInvalidSpec, err.Error()}
	}
	for _, service := range services {
		for _, problem := range service.Problems {
			if problem.Blocking {
				return finding{v1alpha1.ReasonInvalidLabel, problem.Message}
			}
		}
	}
	return finding{}
}

// takeOver makes the biggest app that is not spec.app the stable version. It also recovers from a lost store.
func (in *intent) takeOver() error {
	var stable *workload.App
	for _, app := range in.Apps {
		if hashOf(in.runs(app)) != in.spec.Hash && (stable == nil || countHealthy(app) > countHealthy(stable)) {
			stable = app
		}
	}
	if own := in.ownApp(); own != nil && len(in.Apps) == 1 {
		stable = own // Even if it runs spec.app, so that an abort of the next version has somewhere to go.
	}
	if stable == nil {
		return nil
	}
	d, err := Parse(in.Definitions[stable.ID])
	if err != nil {
		return fmt.Errorf("%s cannot be taken over: %w", stable.ID, err)
	}
	if bytes.Equal(d.canonical, in.spec.canonical) {
		d.Hash = in.spec.Hash // An app that pacer did not make has seen no restart token, so the first is no change.
	}
	in.status.Stable = &v1alpha1.Revision{
		Name: cmp.Or(in.runs(stable), d.Hash), App: string(stable.ID), Definition: runtime.RawExtension{Raw: d.canonical},
	}
	if stable == in.ownApp() && in.runs(stable) == in.spec.Hash {
		in.status.Stable.Definition.Raw = in.spec.canonical
		return nil
	}
	in.takeOverDefaults(stable, d)
	return nil
}

func (in *intent) specRevision() *v1alpha1.Revision {
	if stable := in.status.Stable; stable != nil && hashOf(stable.Name) == in.spec.Hash {
		return stable.DeepCopy()
	}
	revision := &v1alpha1.Revision{Name: in.spec.Hash, Definition: runtime.RawExtension{Raw: in.spec.canonical}}
	for _, app := range in.Apps {
		if hashOf(in.runs(app)) == in.spec.Hash {
			revision.Name = in.runs(app) // It may have been restarted.
		}
	}
	return revision
}

func (in *intent) followSpec() {
	status := &in.status
	if in.spec == nil {
		return
	}
	if status.Setback != nil && status.Setback.Revision != in.spec.Hash || editedOutside(status) && in.fileOwner() != "" {
		status.Setback = nil
		in.retargeted = true
	}
	if status.Setback == nil && (status.Target == nil || hashOf(status.Target.Name) != in.spec.Hash) {
		in.retarget(in.specRevision())
	}
}

func (in *intent) retarget(revision *v1alpha1.Revision) {
	status := &in.status
	status.Target = revision.DeepCopy()
	status.Step, status.StepReachedAt = 0, nil
	in.retargeted = true
	if in.appOf(revision) == nil {
		status.Target.App = ""
	}
}

// goBack targets an earlier version until spec.app changes.
func (in *intent) goBack(to *v1alpha1.Revision, reason, message string) {
	status := &in.status
	given := hashOf(status.Target.Name)
	if in.spec != nil {
		given = in.spec.Hash
	}
	status.Setback = &v1alpha1.Setback{Revision: given, Reason: reason, Message: message, GoingBack: true}
	if hashOf(to.Name) == given && (reason == v1alpha1.ReasonAborted || reason == v1alpha1.ReasonUndone) {
		status.Setback = nil // It is spec.app after all, as after a restart or a second undo.
	}
	in.retarget(to)
}

// giveUp acts on a missed progress deadline.
func (in *intent) giveUp(cause string) {
	missed := noProgress(in.rollout, cause)
	if in.rollout.Spec.OnDeadline == v1alpha1.DeadlineRollback {
		in.goBack(in.status.Stable, missed.reason, missed.message)
		return
	}
	in.status.Setback = setbackOf(&in.status, missed)
}

// setbackOf stops the rollout at its present target.
func setbackOf(status *v1alpha1.RolloutStatus, why finding) *v1alpha1.Setback {
	return &v1alpha1.Setback{Revision: hashOf(status.Target.Name), Reason: why.reason, Message: terminal.Clip(why.message, maxMessage)}
}

// replacing reports whether the target is on its way to replace a stable version.
func (in *intent) replacing() bool {
	return in.status.Stable != nil && in.status.Stable.Name != in.status.Target.Name
}

func (in *intent) goingBack() bool { return in.status.Setback != nil && in.status.Setback.GoingBack }

// promote makes the target the stable version.
func (in *intent) promote() {
	status := &in.status
	if status.Stable != nil && hashOf(status.Stable.Name) != hashOf(status.Target.Name) {
		status.Previous = status.Stable
		status.Previous.GivenUp = in.goingBack()
	}
	if in.goingBack() && !editedOutside(status) && status.Previous != nil && hashOf(status.Previous.Name) == status.Setback.Revision {
		status.Previous.GivenUp = true
	}
	status.Stable, status.SettingsFrom = status.Target.DeepCopy(), status.Target.App
}

// frozen reports whether the rollout must stand still. It may still give a task back its traffic.
func (in *intent) frozen() bool {
	return in.rollout.Spec.Paused || (in.status.Setback != nil && !in.goingBack())
}
