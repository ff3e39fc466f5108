package strategy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// drains is the fourth stage's result: what takes the selected tasks out of service, and which are out.
type drains struct {
	*selection
	traffic     *Traffic
	calls       []Call
	readyToKill []*task
}

func drainTasks(sel *selection) *drains {
	dr := &drains{selection: sel}
	dr.chooseDrains(slices.Concat(sel.staying, sel.kept, sel.held), slices.Concat(sel.old[len(sel.kept):], sel.released))
	dr.readyToKill = dr.followDrains()
	dr.traffic = dr.recordDrains()
	return dr
}

// chooseDrains starts the drains of the tasks that go, and calls off those of tasks that are needed again.
func (dr *drains) chooseDrains(needed, going []*task) {
	for _, t := range going {
		t.going = true
	}
	if !dr.balancers.known() {
		return
	}
	for _, t := range needed {
		if t.drain == nil {
			continue
		}
		http := dr.rollout.Spec.Drain.HTTP
		// The drain call may have been made even if its answer was not recorded.
		if http != nil && http.Undrain != nil && (t.drain.OfflineAt != nil || t.drain.Told) && running(t.Task) {
			t.drain.Returning = true
			t.drain.Told, t.drain.Safe, t.drain.Approved = false, false, false
		} else {
			t.drain = nil
		}
	}
	if dr.frozen() {
		return
	}
	room := v1alpha1.MaxDrainingTasks - dr.count(isDraining)
	for _, t := range slices.Backward(going) {
		if t.drain != nil {
			t.drain.Returning = false
		} else if room > 0 {
			t.drain = &v1alpha1.DrainingTask{TaskID: t.ID, Token: dr.token(t.ID), WasDown: !isHappy(t)}
			if t.leaving {
				t.drain.Token = hostToken + t.drain.Token
			}
			room--
		}
	}
}

// followDrains returns the tasks that the drain method and the pre-kill call have let go.
func (dr *drains) followDrains() (ready []*task) {
	var unapproved []*task
	waiting := map[string]int{}
	for _, t := range dr.tasks {
		if t.drain == nil || t.dying {
			continue
		}
		cause := dr.waitsFor(t)
		if cause != "" && dr.overdue(t) {
			t.cut, cause = cause, ""
		}
		if cause == "" && dr.rollout.Spec.Drain.PreKill != nil && !t.drain.Approved {
			unapproved = append(unapproved, t)
			cause = "the pre-kill call" + because(t.drain.CallError)
			dr.waitIsBounded = dr.waitIsBounded || t.drain.CallError == ""
		}
		if cause == "" {
			ready = append(ready, t)
		} else {
			waiting[cause]++
		}
	}
	dr.askApproval(unapproved)
	for _, cause := range slices.Sorted(maps.Keys(waiting)) {
		dr.wait("the drain of %s waits for %s", terminal.Count(waiting[cause], "task"), cause)
	}
	return ready
}

// waitsFor says what a drain is waiting for, or is empty if the drain method consents to the kill.
func (dr *drains) waitsFor(t *task) string {
	drain, policy, method := t.drain, dr.rollout.Spec.Drain, dr.drainMethod()
	switch {
	case drain.Returning && policy.HTTP != nil && policy.HTTP.Undrain != nil:
		dr.call(callUndrain, *policy.HTTP.Undrain, t)
		return "the undrain call" + because(drain.CallError)
	case !dr.balancers.known() || drain.Returning:
		drain.Connections = nil
		return "the load balancers"
	case method == v1alpha1.DrainByNone:
		return ""
	}

	e := dr.balancers.echo(drain)
	drain.Connections = nil
	if e.online != "" {
		drain.OfflineAt = nil
		return e.online + " to take them out of service" + because(e.why)
	}
	if drain.OfflineAt == nil {
		drain.OfflineAt = dr.stamp()
	}
	t.counted = e.connections
	if e.uncounted == "" {
		drain.Connections = new(e.connections)
	}

	switch {
	case method == v1alpha1.DrainByLoadBalancer && e.connections > 0:
		return "open connections to end"
	case method == v1alpha1.DrainByLoadBalancer && e.uncounted != "":
		return "a count of connections, as " + e.uncounted
	case !running(t.Task):
	case method == v1alpha1.DrainByDelay:
		if delay := orDefault(policy.Delay, defaultDrainDelay); dr.Now.Sub(drain.OfflineAt.Time) < delay {
			dr.waitIsBounded = true
			return fmt.Sprintf("the delay of %s", delay)
		}
	case policy.HTTP != nil && !drain.Told:
		dr.call(callDrain, policy.HTTP.Drain, t)
		return "the drain call" + because(drain.CallError)
	case policy.HTTP != nil && !drain.Safe:
		dr.call(callSafeToKill, policy.HTTP.SafeToKill, t)
		return "the safeToKill call" + because(drain.CallError)
	}
	return ""
}

// overdue reports whether the drain timeout waives idleness. It never waives being out of service.
func (dr *drains) overdue(t *task) bool {
	policy := dr.rollout.Spec.Drain
	if t.drain.OfflineAt == nil || t.drain.Returning || !dr.balancers.known() ||
		policy.OnTimeout == v1alpha1.TimeoutWait || dr.drainMethod() == v1alpha1.DrainByDelay {
		return false
	}
	over := dr.Now.Sub(t.drain.OfflineAt.Time) >= orDefault(policy.Timeout, defaultDrainTimeout)
	dr.waitIsBounded = dr.waitIsBounded || !over
	return over
}

// recordDrains puts the drains in the status, and returns what the services should say.
func (dr *drains) recordDrains() *Traffic {
	traffic := &Traffic{
		kind: Rollouts, name: dr.rollout.Name, since: metav1.NewTime(dr.Now),
		reason: fmt.Sprintf("%s towards %s of revision %s", dr.method, terminal.Count(dr.status.Wanted, "task"), dr.status.Target.Name),
		tokens: map[string]string{}, serving: map[string]bool{},
		upcoming: dr.settingsCheck.questions, keepWeights: !dr.balancers.known() || dr.frozen(),
	}
	surplus := count(dr.old, isOld) < len(dr.old)
	dr.status.Draining = nil
	for _, t := range dr.tasks {
		if t.drain == nil {
			traffic.serving[t.ID] = !t.dying
			if t.undrainedAt != nil && surplus {
				dr.status.Draining = append(dr.status.Draining, undrainedEntry(t.ID, t.undrainedAt))
			}
			continue
		}
		dr.status.Draining = append(dr.status.Draining, *t.drain)
		// A drain that was chosen but never stored must not start while it cannot be judged again.
		if dr.drainMethod() != v1alpha1.DrainByNone && (dr.balancers.known() || dr.balancers.hasDrain(t.drain)) {
			traffic.tokens[t.ID] = t.drain.Token
		}
	}
	slices.SortFunc(dr.status.Draining, func(a, b v1alpha1.DrainingTask) int { return strings.Compare(a.TaskID, b.TaskID) })
	return traffic
}

func because(cause string) string {
	if cause == "" {
		return ""
	}
	return " (" + cause + ")"
}
