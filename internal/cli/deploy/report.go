package deploy

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// Report is where a rollout stands. It leaves out the definitions, which may hold secrets.
type Report struct {
	Name    string                `json:"name"`
	App     string                `json:"app"`
	Method  v1alpha1.Method       `json:"method"`
	Phase   v1alpha1.RolloutPhase `json:"phase"`
	Reason  string                `json:"reason"`
	Message string                `json:"message"`
	// Warning is what is wrong although the rollout goes on, or has finished.
	Warning string `json:"warning,omitempty"`
	// InPlace says what capacity is lost, while an app that cannot be copied is updated.
	InPlace *v1alpha1.InPlaceUpdate `json:"inPlace,omitempty"`
	// Target is the Marathon app that should end up with Wanted tasks, of which Happy serve.
	Target   string                   `json:"target,omitempty"`
	Wanted   int32                    `json:"wanted"`
	Happy    int32                    `json:"happy"`
	Versions []v1alpha1.VersionStatus `json:"versions"`
	Cuts     []v1alpha1.Cut           `json:"cuts,omitempty"`
	// Canary has the figures and the verdict of the latest canary.
	Canary *v1alpha1.CanaryStatus `json:"canary,omitempty"`
	// Defaults and Autoscaler are absent if the Rollout has none.
	Defaults   *Input `json:"defaults,omitempty"`
	Autoscaler *Input `json:"autoscaler,omitempty"`
}

// Input is where a rollout stands with something beside its spec that shapes it.
type Input struct {
	State   string `json:"state"`
	Message string `json:"message,omitempty"`

	// routine says that it is as one would assume.
	routine bool
}

// View sums a rollout up.
func View(ro *v1alpha1.Rollout) *Report {
	status := &ro.Status
	r := &Report{
		Name: ro.Name, App: status.App, Method: ro.Spec.Method, Phase: strategy.PhaseOf(ro, ro.Generation),
		Reason: v1alpha1.ReasonProgressing, Message: "pacer has not seen the latest change; is it running?",
		Wanted: status.Wanted, Happy: status.Happy, Versions: append([]v1alpha1.VersionStatus{}, status.Versions...), Cuts: status.Cuts,
	}
	if ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); ready != nil && isObserved(ro) {
		r.Reason, r.Message = ready.Reason, ready.Message
	}
	if degraded := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionDegraded); degraded != nil {
		r.Warning = degraded.Message
	}
	r.addOutsideChange(status)
	if problem := ro.Annotations[v1alpha1.FileProblemAnnotation]; problem != "" {
		r.Warning = strings.TrimPrefix(r.Warning+"; it does not follow its file: "+problem, "; ")
	}
	r.Canary = status.Canary
	if status.Target != nil {
		r.Target = status.Target.App
	}
	r.InPlace = status.InPlace
	if d := status.Defaults; d != nil {
		r.Defaults = &Input{string(d.State), d.Message, d.State == v1alpha1.DefaultsCurrent}
	}
	if c := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionAutoscaled); c != nil {
		r.Autoscaler = &Input{c.Reason, c.Message, strategy.NotAutoscaled(ro) == nil}
	}
	return r
}

// Failure is the error of a rollout that has stopped short of its spec, or nil.
func (r *Report) Failure() error {
	switch {
	case r.Reason == v1alpha1.ReasonRolloutsDisabled:
		return fmt.Errorf("rollouts are not enabled: %s", terminal.Escape(r.Message))
	case r.Phase == v1alpha1.PhaseStalled:
		return fmt.Errorf("the rollout %s has stalled: %s", r.Name, terminal.Escape(r.Message))
	case r.Phase == v1alpha1.PhaseRolledBack:
		return fmt.Errorf("the rollout %s went back: %s", r.Name, terminal.Escape(r.Message))
	}
	return nil
}

// outcome counts only tasks that serve: a rollout stays Complete when they fail later.
func (r *Report) outcome(allowRollback bool) (done bool, err error) {
	switch {
	case r.Phase == v1alpha1.PhaseComplete, allowRollback && r.Phase == v1alpha1.PhaseRolledBack:
		return r.Happy >= r.Wanted, nil
	case r.Reason == v1alpha1.ReasonDryRun:
		return false, fmt.Errorf("pacer runs with --dry-run, so the rollout %s will not move: %s", r.Name, terminal.Escape(r.Message))
	}
	return false, r.Failure()
}

// refused reports a stall that pacer chose, as against a wait that took too long.
func (r *Report) refused() bool {
	return r.Phase == v1alpha1.PhaseStalled && r.Reason != v1alpha1.ReasonDeadlineExceeded
}
