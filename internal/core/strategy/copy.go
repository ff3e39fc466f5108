package strategy

import (
	"slices"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// An app that keeps its id is deployed in two legs. On the way out a temporary copy is the goal, and takes the
// traffic like any version. Then the drained original is updated. On the way home it is the goal, and the copy is old.

// launchPatience is how long Marathon has to find room for an updated app's first task, before stale tasks make room.
const launchPatience = 30 * time.Second

// onCopy reports whether the rollout is on its way out.
func (o *observation) onCopy() bool {
	return o.keepsID() && o.status.Target.App != o.status.App && o.askedMethod() != v1alpha1.MethodDown
}

// goingHome reports whether the own app has the target's definition, and its copy has yet to go.
func (o *observation) goingHome() bool {
	own := o.ownApp()
	isCopy := func(app *workload.App) bool { return app != own && o.runs(app) == o.status.Target.Name }
	return own != nil && o.goal == own && slices.ContainsFunc(o.Apps, isCopy)
}

// copyStaysEmpty reports whether there is no traffic to carry. The copy then only lets Marathon and the
// load balancers judge the definition, and no task starts twice.
func (sel *selection) copyStaysEmpty() bool {
	if !sel.onCopy() || sel.goal != nil && (sel.goal.Instances > 0 || sel.tasksOf(sel.goal) > 0) {
		return false
	}
	mayServe := func(app *workload.App) bool { return app.Instances > 0 }
	return sel.method == v1alpha1.MethodDownThenUp || sel.oldTasks() == 0 && sel.find(mayServe) == nil
}

// lingering returns the tasks that the original keeps, drained, until its update replaces them. Whatever finds
// the app by its id, such as DNS, then always finds a task. They are half at most, so that the update has room.
func (sel *selection) lingering() []*task {
	own, wanted := sel.ownApp(), int(sel.status.Wanted)
	if own == nil || !sel.onCopy() || wanted == 0 || sel.limits.hostPort != 0 ||
		sel.method == v1alpha1.MethodDownThenUp || sel.method == v1alpha1.MethodBrutal {
		return nil
	}
	live := only(sel.tasks, func(t *task) bool { return t.app == own && !t.dying })
	if len(live) != own.Instances {
		return nil // Marathon is about to start or stop tasks of its own choice.
	}
	most := min(max(wanted/2, 1), v1alpha1.MaxDrainingTasks/2)
	if limit := sel.limits.most; limit > 0 && limit < 2*wanted {
		most = min(most, max(limit-wanted, 0)/2)
	}
	inEarlierCopy := func(t *task) bool { return t.app != own && !t.ofGoal }
	if limit := sel.limits.most; limit > 0 && sel.count(inEarlierCopy) > 0 {
		most = min(most, max(limit-wanted-1, 0)) // That copy serves until a task of the goal has had room to start.
	}
	fit := only(live, func(t *task) bool { return !t.cannotServe() && !t.unready && !t.atRisk })
	return fit[:min(len(fit), most)]
}

// bringHome updates the original, once the copy carries all the traffic and no old task has any.
func (wr *writer) bringHome() {
	if !wr.onCopy() || !wr.atTarget() || wr.settingsCheck.pending || !wr.balancers.known() || len(wr.unlisted) > 0 {
		return
	}
	if wr.happy < int(wr.status.Wanted) && !wr.copyStaysEmpty() {
		return
	}
	lingering := wr.lingering()
	drained := func(t *task) bool { return slices.Contains(wr.readyToKill, t) }
	if wr.oldTasks() > count(lingering, drained) {
		return
	}
	if own := wr.ownApp(); own != nil && own.Instances != len(lingering) {
		return
	}
	if wr.updateOwn(len(lingering), sortedIDs(lingering), "its copy has taken the traffic") {
		wr.recordNewCuts(cutsOf(lingering, wr.Now))
	}
}

// recordNewCuts allows for an update that is sent more than once.
func (wr *writer) recordNewCuts(cuts []v1alpha1.Cut) {
	wr.recordCuts(slices.DeleteFunc(cuts, func(cut v1alpha1.Cut) bool {
		return slices.ContainsFunc(wr.status.Cuts, func(earlier v1alpha1.Cut) bool { return earlier.TaskID == cut.TaskID })
	}))
}

// updateOwn plans to give the own app the target's definition and this size, or to create it.
// drained are the tasks whose readiness no longer matters.
func (wr *writer) updateOwn(size int, drained []string, why string) (planned bool) {
	definition, err := wr.renderOwn(wr.status.Target, size)
	if err != nil {
		wr.invalid = finding{v1alpha1.ReasonInvalidSpec, err.Error()}
		return false
	}
	w := Write{Verb: Update, App: workload.AppID(wr.status.App), To: size, Definition: definition, Tasks: drained, Why: why}
	if wr.ownApp() == nil {
		w.Verb = Create
	}
	return wr.write(wr.ownApp(), w)
}

// restarting reports whether Marathon is replacing the own app's tasks, for pacer or for anyone else.
func (o *observation) restarting() bool {
	own := o.ownApp()
	return own != nil && len(own.Deployments) > 0 && slices.ContainsFunc(o.tasks, func(t *task) bool {
		return t.app == own && (t.stale || t.Version < configuredAt(own))
	})
}

// restartIsKilling reports whether enough of the own app's new tasks are ready that Marathon stops an old one.
// That does not show on every task at once, and it passes by itself.
func (o *observation) restartIsKilling() bool {
	own := o.ownApp()
	counts := func(t *task) bool {
		ready := !t.unready && unhealthyReason(t.Task, own) == ""
		return t.app == own && !t.dying && (ready || t.Version < configuredAt(own))
	}
	return o.restarting() && o.count(counts) > own.Instances
}

// holdsOwnApp reports whether a write must wait, as it would cancel or overtake an update of the own app.
func (wr *writer) holdsOwnApp(app *workload.App, w Write) bool {
	switch {
	case app != wr.ownApp() || w.Verb == Update:
		return false
	case wr.updateOpen():
		wr.wait("the update of %s does not show in Marathon, and may still until %s",
			app.ID, timeOfDay(wr.status.Own.AskedAt.Add(killTimeout)))
		return true
	case wr.restartIsKilling():
		wr.wait("Marathon is stopping old tasks of %s", app.ID)
		return true
	case app != wr.goal || wr.status.Wanted == 0 || !wr.restarting():
		return false
	}
	askedAt := wr.status.Own.AskedAt
	launched := wr.count(func(t *task) bool { return t.ofGoal }) > 0
	if w.Verb == Kill && !launched && askedAt != nil && wr.Now.Sub(askedAt.Time) >= launchPatience {
		return false
	}
	wr.wait("Marathon is replacing the tasks of %s", app.ID)
	return true
}

// staleTasks counts the goal's tasks from before its update that still hold one of its instances.
func (o *observation) staleTasks() int {
	return o.count(func(t *task) bool { return t.stale && t.app == o.goal && !t.dying })
}

// keepStaleDrained keeps the traffic off tasks that Marathon may kill at any moment, unless no other task serves.
func (sel *selection) keepStaleDrained() {
	doomed := func(t *task) bool { return t.stale && t.drain != nil }
	if !sel.restarting() && !sel.updateOpen() || sel.count(isHappy) == 0 {
		return
	}
	last := only(sel.old, doomed)
	sel.old = append(only(sel.old, func(t *task) bool { return !doomed(t) }), last...)
	sel.drain = max(sel.drain, len(last))
}
