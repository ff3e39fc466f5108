package strategy

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// aim settles which version should run, and at what size. It returns what forbids any step at all.
func (p *pass) aim() (blocked finding) {
	status := &p.status
	if blocked = p.readSpec(); blocked.reason != "" {
		return blocked
	}
	p.setForeignAside()
	if status.Target == nil {
		if err := p.takeOver(); err != nil {
			return finding{v1alpha1.ReasonInvalidSpec, err.Error()}
		}
	}
	p.pin()
	p.resize()
	if p.spec != nil {
		p.invalid = cmp.Or(p.checkSpec(), p.checkLabels())
		if p.invalid.reason != "" {
			p.spec, status.Pins, status.Wanted = nil, p.rollout.Status.Pins, p.rollout.Status.Wanted
			if status.Target == nil {
				return p.invalid
			}
			p.resize()
		}
	}
	p.moved = status.Wanted != p.rollout.Status.Wanted
	p.followSpec()
	p.checkRestored()
	p.answerRequest()
	// A refused version will never make progress, and the old one may have made way for it.
	if s := status.Setback; s != nil && s.Reason == v1alpha1.ReasonRefused && !s.GoingBack && p.replacing() &&
		p.rollout.Spec.OnDeadline == v1alpha1.DeadlineRollback {
		p.goBack(status.Stable, s.Reason, s.Message)
	}
	if slices.Contains(p.Others, workload.AppID(status.Target.App)) {
		return finding{v1alpha1.ReasonConflict, fmt.Sprintf("%s exists and is not in the group %q; delete or rename it", status.Target.App, p.Group)}
	}
	if p.isForeign(status.Target.App) {
		return finding{v1alpha1.ReasonConflict, fmt.Sprintf("pacer did not make %s, whose id it needs; %s", status.Target.App, p.takeOverAdvice())}
	}
	return p.refusalOf(status.Target)
}

// checkSpec refuses an unsafe spec.app before it becomes the target, so that the version that runs is still looked after.
func (p *pass) checkSpec() finding {
	if p.goingBack() && p.status.Setback.Revision == p.spec.Hash && !p.asked(v1alpha1.ActionRetry) {
		return finding{} // It was given up, and will not start.
	}
	return p.refusalOf(p.specRevision())
}

func (p *pass) readSpec() (blocked finding) {
	status := &p.status
	p.chooseDefaults()
	spec, err := SpecOf(p.rollout, status.Defaults)
	if err == nil && status.App != "" && status.App != string(spec.ID) {
		err = fmt.Errorf("the app id cannot change from %s to %s; make another Rollout", status.App, spec.ID)
	}
	if err == nil {
		_, err = bounce(p.askedMethod(), counts{marginPercent: percent(p.rollout.Spec.MarginPercent)})
	}
	if err == nil {
		p.spec, status.App, status.Group = spec, string(spec.ID), p.Group
	} else if p.invalid = (finding{v1alpha1.ReasonInvalidSpec, err.Error()}); status.Target == nil {
		return p.invalid
	}

	allowed := labels.Options{Prefixes: p.Prefixes}
	switch {
	case !allowed.InScope(status.App):
		return finding{v1alpha1.ReasonNotAllowed, status.App + " is not under any --rollout-prefix"}
	case !p.Labels.InScope(p.Group):
		return finding{v1alpha1.ReasonNotAllowed, fmt.Sprintf("%q is not under any --app-prefix, so its tasks could not be drained", p.Group)}
	}
	for _, app := range p.Apps {
		if app.Err != nil {
			return finding{labels.ReasonInvalidApp, fmt.Sprintf("%s cannot be read: %v", app.ID, app.Err)}
		}
		if !allowed.InScope(string(app.ID)) && !isVersionOf(app, status.App) {
			return finding{v1alpha1.ReasonNotAllowed, fmt.Sprintf("%s is in the group %q but not under any --rollout-prefix", app.ID, p.Group)}
		}
	}
	return finding{}
}

// checkLabels keeps a version from starting whose labels would be refused at its promotion.
func (p *pass) checkLabels() finding {
	services, err := p.servicesOf(*p.specRevision())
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
func (p *pass) takeOver() error {
	var stable *workload.App
	for _, app := range p.Apps {
		if hashOf(revisionOf(app)) != p.spec.Hash && (stable == nil || countHealthy(app) > countHealthy(stable)) {
			stable = app
		}
	}
	if stable == nil {
		return nil
	}
	d, err := Parse(p.Definitions[stable.ID])
	if err != nil {
		return fmt.Errorf("%s cannot be taken over: %w", stable.ID, err)
	}
	if bytes.Equal(d.canonical, p.spec.canonical) {
		d.Hash = p.spec.Hash // An app that pacer did not make has seen no restart token, so the first is no change.
	}
	p.status.Stable = &v1alpha1.Revision{
		Name: cmp.Or(revisionOf(stable), d.Hash), App: string(stable.ID), Definition: runtime.RawExtension{Raw: d.canonical},
	}
	p.takeOverDefaults(stable, d)
	return nil
}

func (p *pass) specRevision() *v1alpha1.Revision {
	if stable := p.status.Stable; stable != nil && hashOf(stable.Name) == p.spec.Hash {
		return stable.DeepCopy()
	}
	revision := &v1alpha1.Revision{Name: p.spec.Hash, Definition: runtime.RawExtension{Raw: p.spec.canonical}}
	for _, app := range p.Apps {
		if hashOf(revisionOf(app)) == p.spec.Hash {
			revision.Name = revisionOf(app) // It may have been restarted.
		}
	}
	return revision
}

func (p *pass) followSpec() {
	status := &p.status
	if p.spec == nil {
		return
	}
	if status.Setback != nil && status.Setback.Revision != p.spec.Hash {
		status.Setback, p.moved = nil, true
	}
	if status.Setback == nil && (status.Target == nil || hashOf(status.Target.Name) != p.spec.Hash) {
		p.retarget(p.specRevision())
	}
}

func (p *pass) retarget(revision *v1alpha1.Revision) {
	status := &p.status
	status.Target, status.Step, status.StepReachedAt, p.moved = revision.DeepCopy(), 0, nil, true
	if p.appOf(revision) == nil {
		status.Target.App = ""
	}
}

// goBack aims at an earlier version until spec.app changes.
func (p *pass) goBack(to *v1alpha1.Revision, reason, message string) {
	status := &p.status
	given := hashOf(status.Target.Name)
	if p.spec != nil {
		given = p.spec.Hash
	}
	status.Setback = &v1alpha1.Setback{Revision: given, Reason: reason, Message: message, GoingBack: true}
	if hashOf(to.Name) == given && (reason == v1alpha1.ReasonAborted || reason == v1alpha1.ReasonUndone) {
		status.Setback = nil // It is spec.app after all, as after a restart or a second undo.
	}
	p.retarget(to)
}

// giveUp acts on a missed progress deadline.
func (p *pass) giveUp(cause string) {
	message := fmt.Sprintf("no progress for %s: %s", deadlineOf(p.rollout), cause)
	if p.rollout.Spec.OnDeadline == v1alpha1.DeadlineRollback {
		p.goBack(p.status.Stable, v1alpha1.ReasonDeadlineExceeded, message)
		return
	}
	p.status.Setback = &v1alpha1.Setback{Revision: hashOf(p.status.Target.Name), Reason: v1alpha1.ReasonDeadlineExceeded, Message: message}
}

// replacing reports whether the target is on its way to replace a stable version.
func (p *pass) replacing() bool {
	return p.status.Stable != nil && p.status.Stable.Name != p.status.Target.Name
}

func (p *pass) goingBack() bool { return p.status.Setback != nil && p.status.Setback.GoingBack }

func (p *pass) askedMethod() v1alpha1.Method {
	return cmp.Or(p.rollout.Spec.Method, v1alpha1.MethodCrossover)
}

// promote makes the target the stable version.
func (p *pass) promote() {
	status := &p.status
	if status.Stable != nil && hashOf(status.Stable.Name) != hashOf(status.Target.Name) {
		status.Previous = status.Stable
		status.Previous.GivenUp = p.goingBack()
	}
	if p.goingBack() && status.Previous != nil && hashOf(status.Previous.Name) == status.Setback.Revision {
		status.Previous.GivenUp = true
	}
	status.Stable, status.SettingsFrom = status.Target.DeepCopy(), status.Target.App
}

// chooseSettings prefers the stable app, unless its labels are what the new version is there to mend.
func (p *pass) chooseSettings() {
	p.status.SettingsFrom = p.status.Target.App
	if stable := p.appOf(p.status.Stable); stable != nil {
		broken := slices.ContainsFunc(labels.Services([]*workload.App{stable}, p.Labels), func(s labels.Service) bool { return s.Settings == nil })
		if !broken || p.goal == nil {
			p.status.SettingsFrom = string(stable.ID)
		}
	}
}
