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
	// killPatience is how long a kill that got no answer may still land.
	killPatience = time.Minute
)

// kill records the intent to kill the ripe tasks, if what stays is what the method promises.
func (p *pass) kill(ripe []*task, serving, promise int) {
	if serving < promise {
		needed := func(t *task) bool { return !p.expendable(t) }
		if held := count(ripe, needed); held > 0 {
			p.wait("%s drained, but only %d of the %d promised are serving", terminal.Count(held, "task"), serving, promise)
		}
		ripe = slices.DeleteFunc(slices.Clone(ripe), needed)
	}
	status := &p.status
	for _, app := range p.Apps {
		var ids []string
		var cuts []v1alpha1.Cut
		for _, t := range ripe {
			if t.app != app {
				continue
			}
			if ids = append(ids, t.ID); t.cut != "" {
				cut := v1alpha1.Cut{TaskID: t.ID, Connections: t.drain.Connections, Message: "it was waiting for " + t.cut, At: metav1.NewTime(p.Now)}
				if t.counted > 0 {
					cut.Connections = new(t.counted)
				}
				cuts = append(cuts, cut)
			}
		}
		slices.Sort(ids)
		why := "they are drained"
		switch {
		case len(cuts) > 0:
			why = describeCuts(cuts)
		case p.drainMethod() == v1alpha1.DrainByNone:
			why = "they are no longer needed, and the drain method is None"
		}
		if len(ids) == 0 || p.overfull(app, ids) || !p.write(app, Write{Verb: Kill, Tasks: ids, To: max(app.Instances-len(ids), 0), Why: why}) {
			continue
		}
		p.timed = true
		status.Kills = append(status.Kills, v1alpha1.Kill{App: string(app.ID), AppVersion: app.Version, Tasks: ids, At: *p.stamp()})
		status.Cuts = append(status.Cuts, cuts...)
		status.Cuts = status.Cuts[max(len(status.Cuts)-maxCuts, 0):]
	}
}

// overfull reports whether Marathon would answer a kill by picking more victims of its own, as it does
// when an upgrade or a kill that pacer did not ask for has left an app with more tasks than instances.
func (p *pass) overfull(app *workload.App, victims []string) bool {
	left := p.count(func(t *task) bool {
		return t.app == app && !t.dying && t.State != "TASK_UNREACHABLE" && t.State != "TASK_LOST" && !slices.Contains(victims, t.ID)
	})
	if left <= max(app.Instances-len(victims), 0) {
		return false
	}
	p.wait("%s has more tasks than instances, so none is killed until that passes or all are drained", app.ID)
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
	text := fmt.Sprintf("the drain timeout ended %s with %s%s", terminal.Count(len(cuts), "task"), terminal.Count(connections, "open connection"), uncounted)
	if connections > 0 {
		text += " (on a BIG-IP, the profile /Common/oneconnect moves HTTP keep-alive clients off a drained task)"
	}
	return text
}

// settleKills drops the kills whose outcome is known. One that is not known is never repeated,
// since Marathon would shrink the app a second time.
func (p *pass) settleKills() {
	status := &p.status
	status.Kills = slices.DeleteFunc(status.Kills, func(kill v1alpha1.Kill) bool {
		app := p.app(kill.App)
		if app == nil {
			return true
		}
		active, left, signalled := 0, 0, false
		for i := range app.Tasks {
			if t := &app.Tasks[i]; !Ended(t) {
				if active++; slices.Contains(kill.Tasks, t.ID) {
					left, signalled = left+1, signalled || t.State == "TASK_KILLING"
				}
			}
		}
		landed := signalled || app.Version != kill.AppVersion && (len(app.Deployments) > 0 || active > app.Instances)
		end := kill.At.Add(killPatience)
		switch {
		case left == 0:
			p.progressed = true
			return true
		case landed:
			p.timed = p.timed || p.Now.Sub(kill.At.Time) < deadlineOf(p.rollout)
			p.wait("Marathon is stopping %s of %s", terminal.Count(left, "task"), app.ID)
		case p.Now.Before(end):
			p.wait("the kill of %s of %s does not show in Marathon, and is not repeated before %s", terminal.Count(left, "task"), app.ID, clock(end))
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
