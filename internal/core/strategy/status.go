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

// AtRest reports whether a rollout in this phase has reached its target.
func AtRest(phase v1alpha1.RolloutPhase) bool {
	return phase == v1alpha1.PhaseComplete || phase == v1alpha1.PhaseRolledBack
}

// Stall is the plan of a rollout that can take no step until a person acts.
func Stall(rollout *v1alpha1.Rollout, now time.Time, reason, message string) *Plan {
	plan := &Plan{Status: *rollout.Status.DeepCopy(), After: IdleInterval}
	plan.Status.Progress = nil
	conditionWriter{&plan.Status, rollout.Generation, now}.setPhase(v1alpha1.PhaseStalled, finding{reason, message})
	return plan
}

// Wait is the plan of a rollout whose facts could not be read.
func Wait(rollout *v1alpha1.Rollout, now time.Time, err error) *Plan {
	plan := &Plan{Status: *rollout.Status.DeepCopy(), After: BusyInterval}
	status := &plan.Status
	if status.Progress == nil {
		status.Progress = &v1alpha1.Progress{At: metav1.NewMicroTime(now)}
	}
	if pastDeadline(rollout, status, now) {
		status.Progress.Happy = progressUnknown
	}
	phase, found := progressing(rollout, status, now, err.Error())
	conditionWriter{status, rollout.Generation, now}.setPhase(phase, found)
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
	if plan.pastDeadline {
		phase, found.reason = v1alpha1.PhaseStalled, v1alpha1.ReasonDeadlineExceeded
	}
	if own := status.Own; own != nil && f.Outcome == Invalid && string(failed.App) == status.App {
		own.Update = nil
	}
	if f.Outcome == Invalid && (failed.Verb == Create || failed.Verb == Update) {
		phase, found.reason = v1alpha1.PhaseStalled, v1alpha1.ReasonRefused
		if status.Setback == nil {
			status.Setback = setbackOf(status, found)
		}
	}
	conditionWriter{status, status.ObservedGeneration, now}.setPhase(phase, found)
}

// step is what the stages arrived at. The last stage makes its report from it.
type step struct {
	*selection
	// size is how many tasks the goal should have by now.
	size        int
	canaryPause finding
	trial       trial
	plan        Plan
}

// finished reports whether the rollout is at rest. Once it is, a task that fails does not start it again.
func (st *step) finished() bool {
	status, before := &st.status, &st.rollout.Status
	apps := slices.DeleteFunc(slices.Clone(st.Apps), st.keptForData)
	if st.askedMethod() == v1alpha1.MethodDown {
		return len(st.tasks)+len(st.unlisted) == 0 && (len(apps) == 0 || len(apps) == 1 && st.goal.Instances == 0)
	}
	if st.onCopy() || st.updateOpen() || st.staleTasks() > 0 {
		return false
	}
	if !st.atTarget() || len(apps) > 1 || !st.sized() || len(status.Draining)+len(status.Kills)+st.count(isLeaving) > 0 {
		return false
	}
	if !st.retargeted && !st.replacing() && before.Progress == nil && AtRest(before.Phase) {
		return true
	}
	if st.balancers.listsOthers(slices.Concat(st.Apps, st.foreign)) {
		if slices.ContainsFunc(st.Balancers, func(lb v1alpha1.LoadBalancer) bool { return lb.Status.Hold(v1alpha1.HoldMarathon) != nil }) {
			st.wait("the services keep an old version while removals are held; see pacer release")
		} else {
			st.wait("the services still list an old version")
		}
		return false
	}
	return st.happy >= int(status.Wanted) && st.balancers.known()
}

// sized reports whether the goal has the wanted size. Instances beyond it that find no agent harm nobody,
// so they hold the rollout up only until its deadline. Any that launches later is drained.
func (st *step) sized() bool {
	wanted, before := int(st.status.Wanted), &st.rollout.Status
	if st.goal.Instances <= wanted || st.tasksOf(st.goal) != wanted || len(st.unlisted) > 0 {
		return st.goal.Instances == wanted
	}
	degraded := meta.FindStatusCondition(before.Conditions, v1alpha1.ConditionDegraded)
	return pastDeadline(st.rollout, &st.status, st.Now) || degraded != nil && degraded.Reason == v1alpha1.ReasonInstancesWaiting
}

// report sets the phase and the conditions, and when to look again.
func (st *step) report() *Plan {
	status := &st.status
	st.noteProgress()
	st.describeVersions()
	finished := st.finished()
	phase, found := st.phase(finished)
	if st.invalid.reason != "" {
		phase, found = v1alpha1.PhaseStalled, st.invalid
	}
	if st.DryRun {
		before := st.rollout.Status.DeepCopy()
		status.Draining, status.Kills, status.Cuts = before.Draining, before.Kills, before.Cuts
		st.plan = Plan{}
	}
	st.recordOwnWrites()
	st.reportOutside()
	st.conditions().setPhase(phase, found)
	st.plan.pastDeadline = pastDeadline(st.rollout, status, st.Now)

	var degraded finding
	if moved := st.movedPort(); moved != "" {
		degraded = finding{v1alpha1.ReasonPortPinned, moved}
	}
	degraded = cmp.Or(st.leftAlone(), degraded)
	if finished && st.goal != nil && st.goal.Instances > int(status.Wanted) {
		degraded = finding{v1alpha1.ReasonInstancesWaiting, st.describeWaiting(st.goal.Instances - int(status.Wanted))}
	}
	if finished && st.happy < st.size {
		degraded = finding{v1alpha1.ReasonTasksUnhappy, st.unhappiness()}
	}
	if !finished || st.balancers.known() {
		st.conditions().set(v1alpha1.ConditionDegraded, true, degraded)
	}

	busy := len(status.Kills) > 0 || len(st.plan.Calls) > 0 || phase == v1alpha1.PhaseProgressing
	switch {
	case st.again:
		st.plan.After = soon
	case busy:
		st.plan.After = BusyInterval
	case !finished || st.happy < st.size:
		st.plan.After = IdleInterval
	}
	st.reportDefaults()
	st.plan.Status = st.status
	return &st.plan
}

func (st *step) phase(finished bool) (v1alpha1.RolloutPhase, finding) {
	status := &st.status
	switch {
	case finished:
		return st.finish()
	case status.Setback != nil && !st.goingBack():
		return v1alpha1.PhaseStalled, finding{status.Setback.Reason, status.Setback.Message}
	case st.rollout.Spec.Paused:
		return v1alpha1.PhasePaused, finding{v1alpha1.ReasonPaused, "nothing moves until pacer rollout resume"}
	case st.DryRun:
		return v1alpha1.PhasePaused, finding{v1alpha1.ReasonDryRun, "dry run: " + st.intentions()}
	case st.canaryPause.reason == v1alpha1.ReasonAwaitingPromotion:
		return v1alpha1.PhasePaused, st.canaryPause
	case st.canaryPause.reason != "":
		return v1alpha1.PhaseProgressing, st.canaryPause
	}
	if st.waitIsBounded {
		return progressing(st.rollout, status, time.Time{}, st.waiting()) // A wait with an end of its own is never late.
	}
	return progressing(st.rollout, status, st.Now, st.waiting())
}

func (st *step) finish() (v1alpha1.RolloutPhase, finding) {
	status := &st.status
	status.Progress, status.Step, status.StepReachedAt = nil, 0, nil
	status.InPlace = nil
	if st.askedMethod() == v1alpha1.MethodDown {
		return v1alpha1.PhaseComplete, finding{v1alpha1.ReasonComplete, "every task is stopped"}
	}
	st.promote()
	message := fmt.Sprintf("%s runs %s", st.goal.ID, terminal.Count(status.Wanted, "task"))
	if len(st.balancers.services) == 0 {
		message += ", on no load balancer"
	}
	if ScaledOutside(status) {
		message += "; " + describeOutsideScale(status)
	}
	if len(status.Cuts) > 0 {
		message += "; " + describeCuts(status.Cuts)
	}
	if st.goingBack() {
		return v1alpha1.PhaseRolledBack, finding{status.Setback.Reason, status.Setback.Message + "; " + message}
	}
	status.Setback = nil
	return v1alpha1.PhaseComplete, finding{v1alpha1.ReasonComplete, message}
}

// conditionWriter takes its time from the caller, as apimachinery would otherwise read the clock.
type conditionWriter struct {
	status     *v1alpha1.RolloutStatus
	generation int64
	now        time.Time
}

func (in *intent) conditions() conditionWriter {
	return conditionWriter{&in.status, in.rollout.Generation, in.Now}
}

func (c conditionWriter) setPhase(phase v1alpha1.RolloutPhase, found finding) {
	c.status.ObservedGeneration, c.status.Phase = c.generation, phase
	var reconciling, stalled finding
	if phase == v1alpha1.PhaseStalled || phase == v1alpha1.PhaseRolledBack {
		stalled = found
	} else if phase != v1alpha1.PhaseComplete {
		reconciling = found
	}
	c.set(v1alpha1.ConditionReady, phase == v1alpha1.PhaseComplete, found)
	c.set(v1alpha1.ConditionReconciling, true, reconciling)
	c.set(v1alpha1.ConditionStalled, true, stalled)
}

// set removes a condition of which there is nothing to say, as kstatus expects.
func (c conditionWriter) set(kind string, holds bool, found finding) {
	if found.reason == "" {
		meta.RemoveStatusCondition(&c.status.Conditions, kind)
		return
	}
	condition := metav1.Condition{
		Type: kind, Status: metav1.ConditionFalse, ObservedGeneration: c.generation, LastTransitionTime: metav1.NewTime(c.now),
		Reason: found.reason, Message: terminal.Clip(found.message, maxMessage),
	}
	if holds {
		condition.Status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&c.status.Conditions, condition)
}

func isDryRun(c metav1.Condition) bool {
	return c.Type == v1alpha1.ConditionReady && c.Reason == v1alpha1.ReasonDryRun
}
