package strategy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

const (
	// maxDraining keeps the status small. The rest follow as these go.
	maxDraining = 500
	maxCuts     = 20
)

func (p *pass) drainMethod() v1alpha1.DrainMethod {
	return cmp.Or(p.rollout.Spec.Drain.Method, v1alpha1.DrainByLoadBalancer)
}

// chooseDrains starts the drains of the tasks that go, and calls off those of tasks that are needed again.
func (p *pass) chooseDrains(needed, going []*task) {
	if p.balancers.blind != "" {
		return
	}
	for _, t := range needed {
		if t.drain == nil {
			continue
		}
		http := p.rollout.Spec.Drain.HTTP
		// The drain call may have been made even if its answer was not recorded.
		if http != nil && http.Undrain != nil && t.drain.OfflineAt != nil && running(t.Task) {
			t.drain.Returning, t.drain.Told, t.drain.Safe, t.drain.Approved = true, false, false, false
		} else {
			t.drain = nil
		}
	}
	if p.frozen() {
		return
	}
	room := maxDraining - p.count(func(t *task) bool { return t.drain != nil })
	for _, t := range slices.Backward(going) {
		if t.drain != nil {
			t.drain.Returning = false
		} else if room > 0 {
			t.drain = &v1alpha1.DrainingTask{TaskID: t.ID, Token: p.token(t.ID)}
			room--
		}
	}
}

// followDrains returns the tasks that the drain method and the pre-kill call have let go.
func (p *pass) followDrains() (ripe []*task) {
	var unapproved []*task
	var causes []string
	waiting := map[string]int{}
	for _, t := range p.tasks {
		if t.drain == nil || t.dying {
			continue
		}
		cause := p.objection(t)
		if cause != "" && p.overdue(t) {
			t.cut, cause = cause, ""
		}
		if cause == "" && p.rollout.Spec.Drain.PreKill != nil && !t.drain.Approved {
			unapproved, cause = append(unapproved, t), "the pre-kill call"+because(t.drain.CallError)
			p.timed = p.timed || t.drain.CallError == ""
		}
		if cause == "" {
			ripe = append(ripe, t)
		} else if waiting[cause]++; waiting[cause] == 1 {
			causes = append(causes, cause)
		}
	}
	p.askApproval(unapproved)
	slices.Sort(causes)
	for _, cause := range causes {
		p.wait("the drain of %s waits for %s", plural(waiting[cause], "task"), cause)
	}
	return ripe
}

// objection says what a drain is waiting for, or is empty if the drain method consents to the kill.
func (p *pass) objection(t *task) string {
	drain, policy, method := t.drain, p.rollout.Spec.Drain, p.drainMethod()
	switch {
	case drain.Returning && policy.HTTP != nil && policy.HTTP.Undrain != nil:
		p.call(callUndrain, *policy.HTTP.Undrain, t)
		return "the undrain call" + because(drain.CallError)
	case p.balancers.blind != "" || drain.Returning:
		drain.Connections = nil
		return "the load balancers"
	case method == v1alpha1.DrainByNone:
		return ""
	}

	e := p.balancers.echo(drain)
	if drain.Connections = nil; e.online != "" {
		drain.OfflineAt = nil
		return e.online + " to take them out of service"
	}
	if drain.OfflineAt == nil {
		drain.OfflineAt = p.stamp()
	}
	if t.counted = e.connections; e.uncounted == "" {
		drain.Connections = new(e.connections)
	}

	switch {
	case method == v1alpha1.DrainByLoadBalancer && e.connections > 0:
		return "open connections to end"
	case method == v1alpha1.DrainByLoadBalancer && e.uncounted != "":
		return "a count of connections, as " + e.uncounted
	case !running(t.Task):
	case method == v1alpha1.DrainByDelay:
		if delay := orDefault(policy.Delay, defaultDrainDelay); p.Now.Sub(drain.OfflineAt.Time) < delay {
			p.timed = true
			return fmt.Sprintf("the delay of %s", delay)
		}
	case policy.HTTP != nil && !drain.Told:
		p.call(callDrain, policy.HTTP.Drain, t)
		return "the drain call" + because(drain.CallError)
	case policy.HTTP != nil && !drain.Safe:
		p.call(callSafeToKill, policy.HTTP.SafeToKill, t)
		return "the safeToKill call" + because(drain.CallError)
	}
	return ""
}

// overdue reports whether the drain timeout waives idleness. It never waives being out of service.
func (p *pass) overdue(t *task) bool {
	policy := p.rollout.Spec.Drain
	if t.drain.OfflineAt == nil || t.drain.Returning || p.balancers.blind != "" ||
		policy.OnTimeout == v1alpha1.TimeoutWait || p.drainMethod() == v1alpha1.DrainByDelay {
		return false
	}
	over := p.Now.Sub(t.drain.OfflineAt.Time) >= orDefault(policy.Timeout, defaultDrainTimeout)
	p.timed = p.timed || !over
	return over
}

// kill records the intent to kill the ripe tasks, if what stays is what the method promises.
func (p *pass) kill(ripe []*task, serving, promise int) {
	if serving < promise {
		if held := count(ripe, func(t *task) bool { return !t.useless() }); held > 0 {
			p.wait("%s drained, but only %d of the %d promised are serving", plural(held, "task"), serving, promise)
		}
		ripe = slices.DeleteFunc(slices.Clone(ripe), func(t *task) bool { return !t.useless() })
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
		if len(ids) == 0 || !p.write(app, Write{Verb: Kill, Tasks: ids, To: max(app.Instances-len(ids), 0), Why: why}) {
			continue
		}
		p.timed = true
		status.Kills = append(status.Kills, v1alpha1.Kill{App: string(app.ID), AppVersion: app.Version, Tasks: ids, At: *p.stamp()})
		status.Cuts = append(status.Cuts, cuts...)
		status.Cuts = status.Cuts[max(len(status.Cuts)-maxCuts, 0):]
	}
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
	return fmt.Sprintf("the drain timeout ended %s with %s%s", plural(len(cuts), "task"), plural(int(connections), "open connection"), uncounted)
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
			if t := &app.Tasks[i]; !ended(t) {
				if active++; slices.Contains(kill.Tasks, t.ID) {
					left, signalled = left+1, signalled || t.State == "TASK_KILLING"
				}
			}
		}
		landed := signalled || app.Version != kill.AppVersion && (len(app.Deployments) > 0 || active > app.Instances)
		end := kill.At.Add(cmp.Or(p.KillPatience, defaultKillPatience))
		switch {
		case left == 0:
			p.progressed = true
			return true
		case landed:
			p.timed = p.timed || p.Now.Sub(kill.At.Time) < deadlineOf(p.rollout)
			p.wait("Marathon is stopping %s of %s", plural(left, "task"), app.ID)
		case p.Now.Before(end):
			p.wait("the kill of %s of %s does not show in Marathon, and is not repeated before %s", plural(left, "task"), app.ID, clock(end))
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

// recordDrains puts the drains in the status, and in what the services should say.
func (p *pass) recordDrains(method v1alpha1.Method) {
	traffic := p.plan.Traffic
	traffic.requester, traffic.since = Requester(p.rollout.Name), metav1.NewTime(p.Now)
	traffic.reason = fmt.Sprintf("%s towards %s of revision %s", method, plural(int(p.status.Wanted), "task"), p.status.Target.Name)
	traffic.keepWeights = p.balancers.blind != "" || p.frozen()
	traffic.tokens, traffic.serving = map[string]string{}, map[string]bool{}
	p.status.Draining = nil
	for _, t := range p.tasks {
		if t.drain == nil {
			traffic.serving[t.ID] = !t.dying
			continue
		}
		p.status.Draining = append(p.status.Draining, *t.drain)
		if p.drainMethod() != v1alpha1.DrainByNone {
			traffic.tokens[t.ID] = t.drain.Token
		}
	}
	slices.SortFunc(p.status.Draining, func(a, b v1alpha1.DrainingTask) int { return strings.Compare(a.TaskID, b.TaskID) })
}

func because(cause string) string {
	if cause == "" {
		return ""
	}
	return " (" + cause + ")"
}
