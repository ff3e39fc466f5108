package strategy

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/terminal"
)

const (
	maxCuts = 20
	// killTimeout is how long a kill that got no answer may still land.
	killTimeout = time.Minute
)

// kill records the intent to kill the tasks that are ready, if what stays is what the method promises.
func (wr *writer) kill() {
	ready, promise := wr.readyToKill, wr.promise
	serving := wr.happy + count(wr.kept, isHappy) + count(wr.held, isHappy)
	if serving < promise {
		needed := func(t *task) bool { return !wr.expendable(t) }
		if held := count(ready, needed); held > 0 {
			wr.wait("%s drained, but only %d of the %d promised are serving", terminal.Count(held, "task"), serving, promise)
		}
		ready = only(ready, wr.expendable)
	}
	lingering := wr.lingering()
	ready = only(ready, func(t *task) bool { return !slices.Contains(lingering, t) })
	status := &wr.status
	for _, app := range wr.Apps {
		victims := only(ready, ofApp(app))
		ids, cuts := sortedIDs(victims), cutsOf(victims, wr.Now)
		why := "they are drained"
		switch {
		case len(cuts) > 0:
			why = describeCuts(cuts)
		case wr.drainMethod() == v1alpha1.DrainByNone:
			why = "they are no longer needed, and the drain method is None"
		}
		kill := Write{Verb: Kill, Tasks: ids, To: max(app.Instances-len(ids), 0), Why: why}
		if len(ids) == 0 || wr.hasExtraTasks(app, ids) || !wr.write(app, kill) {
			continue
		}
		wr.waitIsBounded = true
		status.Kills = append(status.Kills, v1alpha1.Kill{App: string(app.ID), AppVersion: app.Version, Tasks: ids, At: *wr.stamp()})
		wr.recordCuts(cuts)
	}
}

func (wr *writer) recordCuts(cuts []v1alpha1.Cut) {
	status := &wr.status
	status.Cuts = append(status.Cuts, cuts...)
	status.Cuts = status.Cuts[max(len(status.Cuts)-maxCuts, 0):]
}

func cutsOf(victims []*task, now time.Time) (cuts []v1alpha1.Cut) {
	for _, t := range victims {
		if t.cut == "" {
			continue
		}
		cut := v1alpha1.Cut{TaskID: t.ID, Connections: t.drain.Connections, Message: "it was waiting for " + t.cut, At: metav1.NewTime(now)}
		if t.counted > 0 {
			cut.Connections = new(t.counted)
		}
		cuts = append(cuts, cut)
	}
	return cuts
}

// hasExtraTasks reports whether Marathon would answer a kill by picking more victims of its own, as it does
// when an upgrade or a kill that pacer did not ask for has left an app with more tasks than instances.
func (o *observation) hasExtraTasks(app *workload.App, victims []string) bool {
	left := o.count(func(t *task) bool {
		return t.app == app && !t.dying && Movable(t.Task) && !slices.Contains(victims, t.ID)
	})
	if left <= max(app.Instances-len(victims), 0) {
		return false
	}
	o.wait("%s has more tasks than instances, so none is killed until that passes or all are drained", app.ID)
	return true
}

func describeCuts(cuts []v1alpha1.Cut) string {
	var connections int64
	uncounted := ""
	for _, cut := range cuts {
		if cut.Connections == nil {
			uncounted = " and perhaps others that could not be counted"
		} else {
			connections += *cut.Connections
		}
	}
	text := fmt.Sprintf("the drain timeout ended %s with %s%s",
		terminal.Count(len(cuts), "task"), terminal.Count(connections, "open connection"), uncounted)
	if connections > 0 {
		text += " (on a BIG-IP, the profile /Common/oneconnect moves HTTP keep-alive clients off a drained task)"
	}
	return text
}

// reviewKills drops the kills whose outcome is known. One that is not known is never repeated,
// since Marathon would shrink the app a second time.
func (o *observation) reviewKills() {
	status := &o.status
	status.Kills = slices.DeleteFunc(status.Kills, func(kill v1alpha1.Kill) bool {
		app := o.app(kill.App)
		if app == nil {
			return true
		}
		active, left, signalled := 0, 0, false
		for i := range app.Tasks {
			if t := &app.Tasks[i]; !Ended(t) {
				active++
				if slices.Contains(kill.Tasks, t.ID) {
					left++
					signalled = signalled || t.State == "TASK_KILLING"
				}
			}
		}
		landed := signalled || app.Version != kill.AppVersion && (len(app.Deployments) > 0 || active > app.Instances)
		end := kill.At.Add(killTimeout)
		switch {
		case left == 0:
			o.progressed = true
			return true
		case landed:
			o.waitIsBounded = o.waitIsBounded || o.Now.Sub(kill.At.Time) < deadlineOf(o.rollout)
			o.wait("Marathon is stopping %s of %s", terminal.Count(left, "task"), app.ID)
		case o.Now.Before(end):
			o.wait("the kill of %s of %s does not show in Marathon, and is not repeated before %s",
				terminal.Count(left, "task"), app.ID, timeOfDay(end))
		default:
			forgetCuts(status, kill.Tasks)
			return true
		}
		return false
	})
}

func forgetCuts(status *v1alpha1.RolloutStatus, tasks []string) {
	status.Cuts = slices.DeleteFunc(status.Cuts, func(cut v1alpha1.Cut) bool { return slices.Contains(tasks, cut.TaskID) })
}
