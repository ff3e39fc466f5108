package strategy

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/terminal"
)

const (
	soon = time.Millisecond
	// BusyInterval is between two passes while something is under way. Events wake a pass sooner, but for clocks and calls.
	BusyInterval = time.Second
	// IdleInterval is between two passes while a person must act.
	IdleInterval = 10 * time.Second

	maxMessage = 4096
)

// PhaseOf returns the phase that a generation of the spec has reached: Progressing until pacer has seen it.
// Complete is its success, and Stalled and RolledBack are its failures.
func PhaseOf(rollout *v1alpha1.Rollout, generation int64) v1alpha1.RolloutPhase {
	if rollout.Status.ObservedGeneration < generation {
		return v1alpha1.PhaseProgressing
	}
	return cmp.Or(rollout.Status.Phase, v1alpha1.PhaseProgressing)
}

// Stall is the plan of a rollout that can take no step until a person acts.
func Stall(rollout *v1alpha1.Rollout, reason, message string) *Plan {
	plan := &Plan{Status: *rollout.Status.DeepCopy(), After: IdleInterval}
	plan.Status.Progress = nil
	setPhase(&plan.Status, rollout.Generation, v1alpha1.PhaseStalled, finding{reason, message})
	return plan
}

// Wait is the plan of a rollout whose facts could not be read.
func Wait(rollout *v1alpha1.Rollout, now time.Time, err error) *Plan {
	plan := &Plan{Status: *rollout.Status.DeepCopy(), After: BusyInterval}
	status := &plan.Status
	if status.Progress == nil {
		status.Progress = &v1alpha1.Progress{At: metav1.NewMicroTime(now)}
	}
	if late(rollout, status, now) {
		status.Progress.Happy = unseen
	}
	phase, found := progressing(rollout, status, now, err.Error())
	setPhase(status, rollout.Generation, phase, found)
	return plan
}

// Outcome is what is known of a write that did not succeed.
type Outcome int

// The outcomes of a failed write.
const (
	// MayHaveLanded got no answer from Marathon.
	MayHaveLanded Outcome = iota
	// NotMade changed nothing, and may work later.
	NotMade
	// Invalid will never be accepted.
	Invalid
)

// Failure is the write at which a step stopped. Those after it were not tried.
type Failure struct {
	Index   int
	Outcome Outcome
	Err     error
}

// Failed records a failure in the plan's status.
func (plan *Plan) Failed(f Failure, now time.Time) {
	status, failed := &plan.Status, plan.Writes[f.Index]
	for i, w := range plan.Writes[f.Index:] {
		kill := slices.IndexFunc(status.Kills, func(kill v1alpha1.Kill) bool { return kill.App == string(w.App) })
		switch {
		case w.Verb != Kill || kill < 0:
		case i == 0 && f.Outcome == MayHaveLanded:
			// The request itself may have used up the wait for its outcome.
			status.Kills[kill].At = metav1.NewMicroTime(now.Truncate(time.Microsecond))
		default:
			status.Kills = slices.Delete(status.Kills, kill, kill+1)
			forgetCuts(status, w.Tasks)
		}
	}
	phase, found := status.Phase, finding{v1alpha1.ReasonProgressing, fmt.Sprintf("cannot %s: %v", failed, f.Err)}
	if ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); ready != nil {
		found.reason = ready.Reason
	}
	if plan.late {
		phase, found.reason = v1alpha1.PhaseStalled, v1alpha1.ReasonDeadlineExceeded
	}
	if f.Outcome == Invalid && failed.Verb == Create {
		phase, found.reason = v1alpha1.PhaseStalled, v1alpha1.ReasonRefused
		if status.Setback == nil {
			status.Setback = &v1alpha1.Setback{Revision: hashOf(status.Target.Name), Reason: found.reason, Message: terminal.Clip(found.message, maxMessage)}
		}
	}
	setPhase(status, status.ObservedGeneration, phase, found)
}

// finished reports whether the rollout is at rest. Once it is, a task that fails does not start it again.
func (p *pass) finished() bool {
	status, before := &p.status, &p.rollout.Status
	apps := slices.DeleteFunc(slices.Clone(p.Apps), p.parked)
	if p.askedMethod() == v1alpha1.MethodDown {
		return len(p.tasks)+len(p.unlisted) == 0 && (len(apps) == 0 || len(apps) == 1 && p.goal.Instances == 0)
	}
	if !p.atTarget() || len(apps) > 1 || !p.sized() || len(status.Draining)+len(status.Kills)+p.count(isLeaving) > 0 {
		return false
	}
	if !p.moved && !p.replacing() && before.Progress == nil && (before.Phase == v1alpha1.PhaseComplete || before.Phase == v1alpha1.PhaseRolledBack) {
		return true
	}
	if p.balancers.listsOthers(slices.Concat(p.Apps, p.foreign)) {
		if slices.ContainsFunc(p.Balancers, func(lb v1alpha1.LoadBalancer) bool { return lb.Status.Hold(v1alpha1.HoldMarathon) != nil }) {
			p.wait("the services keep an old version while removals are held; see pacer release")
		} else {
			p.wait("the services still list an old version")
		}
		return false
	}
	return p.happy >= int(status.Wanted) && p.balancers.blind == ""
}

// sized reports whether the goal has the wanted size. Instances beyond it that find no agent harm nobody,
// so they hold the rollout up only until its deadline. Any that launches later is drained.
func (p *pass) sized() bool {
	wanted, before := int(p.status.Wanted), &p.rollout.Status
	if p.goal.Instances <= wanted || p.tasksOf(p.goal) != wanted || len(p.unlisted) > 0 {
		return p.goal.Instances == wanted
	}
	degraded := meta.FindStatusCondition(before.Conditions, v1alpha1.ConditionDegraded)
	return late(p.rollout, &p.status, p.Now) || degraded != nil && degraded.Reason == v1alpha1.ReasonInstancesWaiting
}

// conclude sums the pass up.
func (p *pass) conclude() {
	status := &p.status
	p.noteProgress()
	p.describeVersions()
	finished := p.finished()
	phase, found := p.phase(finished)
	if p.invalid.reason != "" {
		phase, found = v1alpha1.PhaseStalled, p.invalid
	}
	if p.DryRun {
		before := p.rollout.Status.DeepCopy()
		status.Draining, status.Kills, status.Cuts, p.plan = before.Draining, before.Kills, before.Cuts, Plan{}
	}
	setPhase(status, p.rollout.Generation, phase, found)
	p.plan.late = late(p.rollout, status, p.Now)

	var degraded finding
	if moved := p.movedPort(); moved != "" {
		degraded = finding{v1alpha1.ReasonPortPinned, moved}
	}
	degraded = cmp.Or(p.leftAlone(), degraded)
	if finished && p.goal != nil && p.goal.Instances > int(status.Wanted) {
		degraded = finding{v1alpha1.ReasonInstancesWaiting, p.describeWaiting(p.goal.Instances - int(status.Wanted))}
	}
	if finished && p.happy < p.size {
		degraded = finding{v1alpha1.ReasonTasksUnhappy, p.unhappiness()}
	}
	if !finished || p.balancers.blind == "" {
		flag(status, v1alpha1.ConditionDegraded, degraded)
	}

	busy := len(status.Kills) > 0 || len(p.plan.Calls) > 0 || phase == v1alpha1.PhaseProgressing
	switch {
	case p.plan.After != 0:
	case busy:
		p.plan.After = BusyInterval
	case !finished || p.happy < p.size:
		p.plan.After = IdleInterval
	}
}

func (p *pass) phase(finished bool) (v1alpha1.RolloutPhase, finding) {
	status := &p.status
	switch {
	case finished:
		return p.finish()
	case status.Setback != nil && !p.goingBack():
		return v1alpha1.PhaseStalled, finding{status.Setback.Reason, status.Setback.Message}
	case p.rollout.Spec.Paused:
		return v1alpha1.PhasePaused, finding{v1alpha1.ReasonPaused, "nothing moves until pacer rollout resume"}
	case p.DryRun:
		return v1alpha1.PhasePaused, finding{v1alpha1.ReasonDryRun, "dry run: " + p.intentions()}
	case p.resting.reason == v1alpha1.ReasonAwaitingPromotion:
		return v1alpha1.PhasePaused, p.resting
	case p.resting.reason != "":
		return v1alpha1.PhaseProgressing, p.resting
	}
	if p.timed {
		return progressing(p.rollout, status, time.Time{}, p.waiting()) // A wait with an end of its own is never late.
	}
	return progressing(p.rollout, status, p.Now, p.waiting())
}

func (p *pass) finish() (v1alpha1.RolloutPhase, finding) {
	status := &p.status
	status.Progress, status.Step, status.StepReachedAt = nil, 0, nil
	if p.askedMethod() == v1alpha1.MethodDown {
		return v1alpha1.PhaseComplete, finding{v1alpha1.ReasonComplete, "every task is stopped"}
	}
	p.promote()
	message := fmt.Sprintf("%s runs %s", p.goal.ID, terminal.Count(status.Wanted, "task"))
	if len(p.balancers.services) == 0 {
		message += ", on no load balancer"
	}
	if len(status.Cuts) > 0 {
		message += "; " + describeCuts(status.Cuts)
	}
	if p.goingBack() {
		return v1alpha1.PhaseRolledBack, finding{status.Setback.Reason, status.Setback.Message + "; " + message}
	}
	status.Setback = nil
	return v1alpha1.PhaseComplete, finding{v1alpha1.ReasonComplete, message}
}

func setPhase(status *v1alpha1.RolloutStatus, generation int64, phase v1alpha1.RolloutPhase, found finding) {
	status.ObservedGeneration, status.Phase = generation, phase
	ready := metav1.Condition{
		Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, ObservedGeneration: generation,
		Reason: found.reason, Message: terminal.Clip(found.message, maxMessage),
	}
	var reconciling, stalled finding
	switch phase {
	case v1alpha1.PhaseComplete:
		ready.Status = metav1.ConditionTrue
	case v1alpha1.PhaseStalled, v1alpha1.PhaseRolledBack:
		stalled = found
	default:
		reconciling = found
	}
	meta.SetStatusCondition(&status.Conditions, ready)
	flag(status, v1alpha1.ConditionReconciling, reconciling)
	flag(status, v1alpha1.ConditionStalled, stalled)
}

// flag keeps a condition present only while it holds, as kstatus expects.
func flag(status *v1alpha1.RolloutStatus, kind string, found finding) {
	if found.reason == "" {
		meta.RemoveStatusCondition(&status.Conditions, kind)
		return
	}
	meta.SetStatusCondition(&status.Conditions, metav1.Condition{
		Type: kind, Status: metav1.ConditionTrue, ObservedGeneration: status.ObservedGeneration,
		Reason: found.reason, Message: terminal.Clip(found.message, maxMessage),
	})
}

func isDryRun(c metav1.Condition) bool {
	return c.Type == v1alpha1.ConditionReady && c.Reason == v1alpha1.ReasonDryRun
}
