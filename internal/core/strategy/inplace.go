package strategy

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// An app that keeps its id and cannot be copied is updated in place. Marathon picks its own victims, so pacer drains
// and kills as many tasks as Marathon would kill at once, then sends the definition, and then waits for the restart.

// updatePatience is how long drained tasks wait for Marathon to take a write, before they get their traffic back.
const updatePatience = 30 * time.Second

// ownDefinition returns what the own app runs, or nil if no revision says. It reads no env, which may be sealed.
func (in *intent) ownDefinition() *Definition {
	own := in.ownApp()
	for _, revision := range []*v1alpha1.Revision{in.status.Stable, in.status.Target} {
		if own == nil || revision == nil || revision.Name != in.runs(own) {
			continue
		}
		if app, err := workload.DecodeApp(revision.Definition.Raw); err == nil {
			app.ID = own.ID
			return &Definition{ID: own.ID, app: app, canonical: revision.Definition.Raw}
		}
	}
	return nil
}

// inPlaceCause keeps an update in place that has begun, whatever the next definition would allow.
func (in *intent) inPlaceCause(revision *v1alpha1.Revision, c Change) string {
	cause, begun := c.inPlaceCause(), in.status.InPlace
	if cause != "" || begun == nil || in.ownApp() == nil {
		return cause
	}
	if begun.Revision == revision.Name || in.status.Own != nil && in.status.Own.StaleUpTo != "" {
		return begun.Cause
	}
	return ""
}

// targetInPlace returns how the target gets under the own id with no copy, or nil if it takes the usual way.
func (in *intent) targetInPlace() *inPlace {
	target := in.status.Target
	if !in.keepsID() || in.askedMethod() == v1alpha1.MethodDown {
		return nil
	}
	if runs := in.appOf(target); runs != nil && (runs != in.ownApp() || in.status.InPlace == nil) {
		return nil
	}
	c, err := in.changeTo(target)
	if err != nil {
		return nil // chooseTarget has reported it.
	}
	if cause := in.inPlaceCause(target, c); cause != "" {
		return new(c.inPlace(cause))
	}
	return nil
}

// updater takes the place of the stages from selectTasks to planWrites while the own app has old tasks.
type updater struct {
	*selection
	how    inPlace
	own    *workload.App
	record *v1alpha1.InPlaceUpdate
}

// advanceInPlace returns nil if the usual stages should take the step.
func advanceInPlace(o *observation) *step {
	if o.inPlace == nil || o.ownApp() == nil {
		o.status.InPlace = nil
		return nil
	}
	if o.goal != nil && o.count(func(t *task) bool { return t.stale }) == 0 {
		o.status.InPlace.MostTasks = o.mostTasksLeft()
		if o.status.InPlace.Revision != o.status.Target.Name {
			o.status.InPlace = nil // It was given up before it was sent.
		}
		return nil
	}
	u := &updater{selection: &selection{observation: o, method: v1alpha1.MethodCrossover}, how: *o.inPlace, own: o.ownApp()}
	if u.how.alone {
		u.method = v1alpha1.MethodDownThenUp
	}
	u.openRecord()
	u.staying = only(o.tasks, func(t *task) bool { return t.ofGoal && !t.dying })
	u.happy = count(u.staying, isHappy)

	choose, write := u.chooseFirstVictims, u.sendUpdate
	if o.goal != nil {
		choose, write = u.chooseLeftOvers, u.awaitRestart
	}
	going := choose()
	u.kept = only(o.tasks, func(t *task) bool { return !t.ofGoal && !t.dying && !slices.Contains(going, t) })
	u.old, u.drain = slices.Concat(u.kept, going), len(going)

	drained := drainTasks(u.selection)
	size := int(o.status.Wanted)
	wr := &writer{pacing: &pacing{selection: u.selection, size: size, readyToKill: drained.readyToKill}}
	write(wr, going)
	plan := Plan{Effects: Effects{Traffic: drained.traffic, Writes: wr.writes}, Calls: drained.calls}
	return &step{selection: u.selection, size: size, plan: plan}
}

// mostTasksLeft is how many instances a restart of pacer's may still have, or 0 once it is over or the app has that size.
func (o *observation) mostTasksLeft() int32 {
	own, record := o.ownApp(), o.status.InPlace
	if record == nil || len(own.Deployments) == 0 && !o.updateOpen() || o.goal == nil && own.Instances >= int(record.MostTasks) {
		return 0
	}
	return record.MostTasks
}

// openRecord states the cost once for each revision, before anything is drained.
func (u *updater) openRecord() {
	status, before := &u.status, u.status.InPlace
	most := u.mostTasksLeft()
	if before == nil || before.Revision != status.Target.Name || u.retargeted && u.goal == nil {
		running := u.count(func(t *task) bool { return t.app == u.own && !t.dying })
		status.InPlace = u.how.describe(u.own.ID, running, int(status.Wanted))
		status.InPlace.Revision, status.InPlace.Instances = status.Target.Name, int32(u.own.Instances)
		if before != nil {
			status.InPlace.Instances = before.Instances
		}
	}
	u.record = status.InPlace
	u.record.MostTasks = most
	request := u.rollout.Spec.Request
	retried := request != nil && request.Action == v1alpha1.ActionRetry && request.Token == u.rollout.Status.RequestToken
	if retried || u.goal != nil {
		u.record.Failure, u.record.ReadyAt = "", nil
	}
}

// calledOff reports whether the app should serve as before, since the update is not about to be sent.
func (u *updater) calledOff() bool {
	return u.frozen() || u.record.Failure != "" || u.settingsCheck.pending
}

// chooseFirstVictims picks the tasks that Marathon would kill at once, the worst first.
func (u *updater) chooseFirstVictims() []*task {
	u.checkPatience()
	if u.calledOff() {
		return nil
	}
	// A task that is not ready must go too, as the update ends its readiness checks.
	old, unready := unreadyLast(only(u.tasks, func(t *task) bool { return !t.dying && (t.app == u.own || u.how.alone) }))
	going := old[min(u.how.spared, len(old)-unready):]
	if slices.ContainsFunc(going, func(t *task) bool { return t.drain != nil && !t.drain.WasDown }) {
		u.promise = u.how.spared
	}
	return going
}

// checkPatience keeps a Marathon that takes no write from turning the drains into a lasting outage.
// A write must have been tried at the end of the wait, since pacer itself may have been down for all of it.
func (u *updater) checkPatience() {
	if own := u.rollout.Status.Own; own != nil && own.AskedAt != nil && u.outOfPatience(own.AskedAt.Time) && !u.calledOff() {
		u.callOff(updatePatience)
	}
	if u.record.Failure != "" {
		u.invalid = cmp.Or(u.invalid, finding{v1alpha1.ReasonDeadlineExceeded, u.record.Failure})
	}
}

func (u *updater) outOfPatience(at time.Time) bool {
	return u.record.ReadyAt != nil && at.Sub(u.record.ReadyAt.Time) >= updatePatience
}

// drainIsStuck reports whether the deadline has passed on a drain that has no end of its own, and that nobody asked to wait for.
func (u *updater) drainIsStuck() bool {
	late := pastDeadline(u.rollout, &u.status, u.Now) && !u.progressed && u.status.Progress.Happy != progressUnknown
	return late && !u.waitIsBounded && u.balancers.known() && u.rollout.Spec.Drain.OnTimeout != v1alpha1.TimeoutWait
}

// callOff ends the drains, until a Retry or another version.
func (u *updater) callOff(waited time.Duration) {
	failure := fmt.Sprintf("the update of %s could not be made for %s, so its tasks get their traffic back", u.own.ID, waited)
	if ready := meta.FindStatusCondition(u.rollout.Status.Conditions, v1alpha1.ConditionReady); ready != nil {
		failure += ": " + ready.Message
	}
	u.record.Failure, u.again = terminal.Clip(failure, maxMessage), true
}

// sendUpdate kills the drained tasks, unless Marathon will kill them all, and then sends the definition.
func (u *updater) sendUpdate(wr *writer, going []*task) {
	record, wanted := u.record, int(u.status.Wanted)
	if u.calledOff() {
		record.ReadyAt = nil
		if size := min(int(record.Instances), wanted); u.own.Instances < size {
			wr.write(u.own, Write{Verb: Scale, To: size, Why: "its update in place is called off"})
		}
		return
	}
	drained := only(going, func(t *task) bool { return slices.Contains(wr.readyToKill, t) })
	// A service keeps only so many drains, so more tasks than that go in batches.
	whole := len(going) <= v1alpha1.MaxDrainingTasks
	draining := len(drained) < min(len(going), v1alpha1.MaxDrainingTasks)
	if draining && u.drainIsStuck() {
		u.callOff(deadlineOf(u.rollout))
	}
	if draining || len(u.status.Kills) > 0 || !u.balancers.known() {
		record.ReadyAt = nil
		return
	}
	if (len(going) > 0 || u.own.Instances < int(record.Instances)) && !u.DryRun {
		record.ReadyAt = cmp.Or(record.ReadyAt, u.stamp())
	}
	// Left to Marathon, the tasks are still there if it refuses the definition.
	killsAll := whole && u.how.spared == 0 && (!u.how.alone || u.how.most <= 1 && len(u.Apps) == 1)
	switch {
	case len(u.unlisted) > 0:
	case len(going) > 0 && !killsAll:
		u.killFirst(wr, drained)
	case u.how.alone && u.count(func(t *task) bool { return t.dying }) > 0:
		u.wait("the old tasks must be gone before the new version starts")
	case u.how.alone && u.emptyOtherApps(wr):
	case wr.updateOwn(wanted, sortedIDs(going), "it cannot be copied, as "+u.how.cause):
		wr.recordNewCuts(cutsOf(going, u.Now))
		record.MostTasks = int32(min(u.how.most, len(u.kept)+wanted))
	}
	if len(wr.writes) == 0 && u.outOfPatience(u.Now) {
		u.callOff(updatePatience)
	}
}

// killFirst makes room as Marathon would, with drained tasks. A restart that is under way may have more
// tasks than instances, and a kill would then have Marathon pick further victims. So the size is raised first.
func (u *updater) killFirst(wr *writer, drained []*task) {
	live := u.count(func(t *task) bool { return t.app == u.own && !t.dying && Movable(t.Task) })
	if size := max(live, int(u.record.MostTasks)); size > u.own.Instances {
		wr.write(u.own, Write{Verb: Scale, To: size, Tasks: sortedIDs(drained), Why: "a kill must not take other tasks with it"})
		return
	}
	wr.kill()
}

// emptyOtherApps reports whether an earlier copy or version could still launch a task.
func (u *updater) emptyOtherApps(wr *writer) (waits bool) {
	for _, app := range u.Apps {
		if app != u.own && app.Instances > 0 {
			wr.dropWaitingInstances(app, 0)
			waits = true
		}
	}
	return waits
}

// chooseLeftOvers drains nothing new while Marathon is at work. If it has stopped with old tasks left, because its
// deployment was cancelled or the definition was no change to it, they go within the same bounds.
func (u *updater) chooseLeftOvers() []*task {
	stale := only(u.tasks, func(t *task) bool { return t.stale && !t.dying })
	switch {
	case u.status.Own.StaleUpTo == "":
		return nil // Only an update that was called off and may yet land makes them stale.
	case len(u.own.Deployments) > 0:
		return only(stale, isDraining)
	case u.frozen():
		return nil // Nobody is about to kill them.
	}
	u.promise = u.how.spared
	return stale[min(max(u.how.spared-u.happy, 0), len(stale)):]
}

func (u *updater) awaitRestart(wr *writer, _ []*task) {
	wanted, stale := int(u.status.Wanted), u.staleTasks()
	switch {
	case u.updateOpen():
		u.wait("an update of %s does not show in Marathon, and may still", u.own.ID)
	case len(u.own.Deployments) > 0:
		u.wait("Marathon has %s of %s left to replace", terminal.Count(u.count(func(t *task) bool { return t.stale }), "task"), u.own.ID)
	case u.frozen():
	default:
		size := min(u.how.most, wanted+stale)
		wr.kill()
		if size > u.own.Instances && !u.how.alone && len(u.old) == len(u.kept) {
			wr.write(u.own, Write{Verb: Scale, To: size, Why: "Marathon has left old tasks running"})
		}
	}
}
