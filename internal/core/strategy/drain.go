package strategy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/terminal"
)

func (p *pass) drainMethod() v1alpha1.DrainMethod {
	return cmp.Or(p.rollout.Spec.Drain.Method, v1alpha1.DrainByLoadBalancer)
}

// chooseDrains starts the drains of the tasks that go, and calls off those of tasks that are needed again.
func (p *pass) chooseDrains(needed, going []*task) {
	for _, t := range going {
		t.going = true
	}
	if p.balancers.blind != "" {
		return
	}
	for _, t := range needed {
		if t.drain == nil {
			continue
		}
		http := p.rollout.Spec.Drain.HTTP
		// The drain call may have been made even if its answer was not recorded.
		if http != nil && http.Undrain != nil && (t.drain.OfflineAt != nil || t.drain.Told) && running(t.Task) {
			t.drain.Returning, t.drain.Told, t.drain.Safe, t.drain.Approved = true, false, false, false
		} else {
			t.drain = nil
		}
	}
	if p.frozen() {
		return
	}
	room := v1alpha1.MaxDrainingTasks - p.count(func(t *task) bool { return t.drain != nil })
	for _, t := range slices.Backward(going) {
		if t.drain != nil {
			t.drain.Returning = false
		} else if room > 0 {
			t.drain = &v1alpha1.DrainingTask{TaskID: t.ID, Token: p.token(t.ID), WasDown: !isHappy(t)}
			if t.leaving {
				t.drain.Token = hostToken + t.drain.Token
			}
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
		p.wait("the drain of %s waits for %s", terminal.Count(waiting[cause], "task"), cause)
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
		return e.online + " to take them out of service" + because(e.why)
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

// recordDrains puts the drains in the status, and in what the services should say.
func (p *pass) recordDrains(method v1alpha1.Method) {
	traffic := p.plan.Traffic
	traffic.requester, traffic.since = Requester(p.rollout.Name), metav1.NewTime(p.Now)
	traffic.reason = fmt.Sprintf("%s towards %s of revision %s", method, terminal.Count(p.status.Wanted, "task"), p.status.Target.Name)
	traffic.keepWeights = p.balancers.blind != "" || p.frozen()
	traffic.tokens, traffic.serving = map[string]string{}, map[string]bool{}
	p.status.Draining = nil
	for _, t := range p.tasks {
		if t.drain == nil {
			traffic.serving[t.ID] = !t.dying
			continue
		}
		p.status.Draining = append(p.status.Draining, *t.drain)
		// A drain that was chosen but never stored must not start while it cannot be judged again.
		if p.drainMethod() != v1alpha1.DrainByNone && (p.balancers.blind == "" || p.balancers.asked(t.drain)) {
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
