package strategy

import (
	"fmt"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// writer is the sixth stage, and the only one that knows how Marathon is told to start and stop tasks.
type writer struct {
	*pacing
	writes []Write
}

func planWrites(paced *pacing) []Write {
	if paced.frozen() {
		return nil
	}
	wr := &writer{pacing: paced}
	if wr.nextSize > 0 && wr.grow(wr.nextSize, "it is the next bluegreen step") {
		wr.waitIsBounded = true
	}
	wr.sizeGoal()
	wr.kill()
	wr.retireApps()
	wr.bringHome()
	return wr.writes
}

func (wr *writer) sizeGoal() {
	goal, wanted := wr.goal, int(wr.status.Wanted)
	awaitsWeight := len(wr.balancers.services) > 0 && wr.weight != nil &&
		(goal == nil || !wr.balancers.everySet(goal.ID, func(set v1alpha1.MemberSet) bool { return set.Weight != nil }))
	size := wr.room(wr.size)
	switch {
	case goal != nil && wr.places() > wanted:
		wr.dropWaitingInstances(goal, wanted+wr.count(isLeaving))
	case goal != nil && wr.places() >= wr.size, wr.method == v1alpha1.MethodDown:
	case goal == nil:
		// A task that started before its weight was stored would take a full share.
		if awaitsWeight || !wr.start || wr.settingsCheck.pending {
			size = 0
		}
		definition, err := wr.render(wr.status.Target, size)
		if err != nil {
			wr.invalid = finding{v1alpha1.ReasonInvalidSpec, err.Error()}
			return
		}
		id := workload.AppID(wr.status.Target.App)
		wr.write(nil, Write{Verb: Create, App: id, To: size, Definition: definition, Why: "it is the target version"})
	case wr.settingsCheck.pending:
	case !wr.start:
		wr.wait("the old tasks must be gone before the new version starts")
	case wr.places() >= size && wr.staleTasks() > 0:
	case wr.places() >= size:
		wr.wait("its upgradeStrategy allows %s at once", terminal.Count(wr.limits.most, "task"))
	case awaitsWeight:
		wr.wait("the canary's weight must be stored before its tasks start")
	case goal.Instances >= size && wr.staleTasks() == 0:
		wr.grow(size, "it needs spares for its tasks on hosts that must be cleared")
	default:
		wr.grow(size, "it has fewer instances than wanted")
	}
}

// dropWaitingInstances stops Marathon from launching tasks that would only be drained. It waits until the app has no
// task, because from 1.8 a scale-down kills running tasks before it gives up instances that wait for an agent.
func (wr *writer) dropWaitingInstances(app *workload.App, floor int) {
	tasks := wr.tasksOf(app)
	switch waiting := app.Instances - max(tasks, floor); {
	case waiting <= 0 || wr.unlisted[app.ID] > 0:
	case tasks == 0 && wr.cacheHasRunning(app.ID):
		wr.wait("Marathon's replies differ on whether %s has tasks", app.ID)
	case tasks == 0:
		wr.write(app, Write{Verb: Scale, To: floor, Why: "it should launch no more tasks"})
	case app == wr.goal:
		wr.wait("%s", wr.describeWaiting(waiting))
	}
}

func (o *observation) describeWaiting(instances int) string {
	return fmt.Sprintf("%s has %s too many, which can go only after launching, as a scale-down would kill running tasks first",
		o.goal.ID, terminal.Count(instances, "waiting instance"))
}

// retireApps shrinks and deletes the old apps. While capacity is short, the stable one goes on replacing its tasks.
func (wr *writer) retireApps() {
	short := wr.credited+len(wr.kept)+len(wr.held) < wr.promise
	// The services must know the goal first, or they would see their last app go and be retired.
	anySet := func(v1alpha1.MemberSet) bool { return true }
	goalIsKnown := wr.goal != nil && (!labels.Labelled(wr.goal, wr.Labels) || wr.balancers.everySet(wr.goal.ID, anySet))
	for _, app := range wr.Apps {
		switch {
		case app == wr.goal, short && app == wr.appOf(wr.status.Stable):
		case app.Instances > 0:
			wr.dropWaitingInstances(app, 0)
		case app == wr.ownApp(): // It is updated, and never deleted.
		case goalIsKnown && wr.tasksOf(app)+wr.unlisted[app.ID] == 0 && LocalData(app) == "":
			wr.write(app, Write{Verb: Delete, Why: "it is an old version with no task left"})
		}
	}
}

// skipsReadiness reports whether a write would leave a task that is never probed: it cancels the app's
// deployment, and the next one probes only its own tasks. One that waits its turn to drain does not count.
func (o *observation) skipsReadiness(app *workload.App, victims []string) bool {
	return slices.ContainsFunc(o.tasks, func(t *task) bool {
		queued := t.going && t.drain == nil
		return t.app == app && t.unready && !t.dying && !queued && !slices.Contains(victims, t.ID)
	})
}

// write plans a write if the app and the load balancers can take one now. app is nil for a create.
func (wr *writer) write(app *workload.App, w Write) (planned bool) {
	if wr.balancers.unresponsiveReason != "" {
		wr.wait("Marathon is left alone while %s", wr.balancers.unresponsiveReason)
		return false
	}
	if app != nil {
		w.App, w.From = app.ID, app.Instances
		// Marathon may count a dying task as running, and would then pick a victim of its own.
		if slices.ContainsFunc(wr.status.Kills, func(k v1alpha1.Kill) bool { return k.App == string(app.ID) }) ||
			slices.ContainsFunc(wr.writes, func(other Write) bool { return other.App == app.ID }) {
			return false
		}
		if wr.holdsOwnApp(app, w) {
			return false
		}
		if wr.skipsReadiness(app, w.Tasks) {
			wr.wait("a change to %s now would end its readiness checks", app.ID)
			return false
		}
		for _, deployment := range app.Deployments {
			if slices.Contains(wr.SharedDeployments, deployment.ID) {
				wr.wait("%s is locked by the deployment %s, which other apps are part of", app.ID, deployment.ID)
				return false
			}
			w.Force = true
		}
	}
	wr.writes = append(wr.writes, w)
	return true
}

// grow gives the goal this many places beside the tasks that are leaving, as far as the bound on spares allows.
func (wr *writer) grow(size int, why string) (planned bool) {
	beside := wr.missingElsewhere(size) + extraSpares
	if size < int(wr.status.Wanted) {
		beside = max(beside, wr.shortfall) // More tasks may have to serve on than a step has places.
	}
	to := size + min(wr.count(isLeaving), beside) + wr.staleTasks()
	return size > 0 && to > wr.goal.Instances && wr.write(wr.goal, Write{Verb: Scale, To: to, Why: why})
}
