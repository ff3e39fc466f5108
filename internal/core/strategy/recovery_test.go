package strategy

import (
	"errors"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func TestAnOutageIsNotHeldAgainstTheNewVersion(t *testing.T) {
	outages := map[string]func(*world){
		"of the device": func(w *world) {
			w.balancers[0].Status.Reachable = false
			w.round()
			w.now = w.now.Add(time.Hour)
			w.round()
			w.balancers[0].Status.Reachable = true
		},
		"of Marathon": func(w *world) {
			for range 2 {
				w.ro.Status = Wait(&w.ro, w.now, errors.New("no answer")).Status
				w.now = w.now.Add(time.Hour)
			}
		},
	}
	for name, outage := range outages {
		for when, rounds := range map[string]int{"before the create": 0, "after it": 2} {
			t.Run(name+" "+when, func(t *testing.T) {
				w := deployed(t, v1alpha1.MethodCrossover, 3)
				w.ro.Spec.OnDeadline, w.stuck = v1alpha1.DeadlineRollback, true
				w.define(2)
				w.rounds(rounds)
				outage(w)
				w.rounds(590)
				w.expect(progress, v1alpha1.ReasonProgressing, "0 of 3 tasks")
				w.rounds(30)
				w.expect(v1alpha1.PhaseRolledBack, v1alpha1.ReasonDeadlineExceeded, "0 of 3 tasks")
			})
		}
	}
}

func TestTheDeadlineStartsAgainWhenMarathonAtLastTakesTheApp(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 3)
	w.define(2)
	w.step(2)
	w.now = w.now.Add(time.Hour)
	w.rounds(20)
	w.expect(v1alpha1.PhaseComplete, v1alpha1.ReasonComplete, "runs 3 tasks")
}

func TestASecondUndoDoesNotReverseTheFirst(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 2)
	first := w.ro.Status.Stable.App
	w.define(2)
	w.finish()
	for range 2 {
		w.request(v1alpha1.ActionUndo)
		w.round()
	}
	w.until(v1alpha1.PhaseRolledBack, v1alpha1.PhaseComplete)
	w.expectOnly(first, 2)
}

func TestARefusedDefinitionGoesBackIfAsked(t *testing.T) {
	w := deployed(t, v1alpha1.MethodDownThenUp, 2)
	first := w.ro.Status.Stable.App
	w.ro.Spec.OnDeadline = v1alpha1.DeadlineRollback
	w.define(2)
	plan := w.step(2)
	plan.Failed(Failure{Outcome: Invalid, Err: errors.New("Marathon answered 422")}, w.now)
	w.ro.Status = plan.Status
	w.rounds(20)
	w.expect(v1alpha1.PhaseRolledBack, v1alpha1.ReasonRefused, "answered 422")
	w.expectOnly(first, 2)
	w.expectCounts(0, 0)
}

func TestAKillThatHungStillGetsItsMinute(t *testing.T) {
	w := shrinking(t)
	w.round()
	w.runDevices()
	plan := w.step(2)
	w.now = w.now.Add(90 * time.Second)
	plan.Failed(Failure{Outcome: MayHaveLanded, Err: errors.New("no answer")}, w.now)
	w.ro.Status = plan.Status
	w.rounds(59)
	w.expectCounts(2, 0)
	w.finish()
}

func TestARolloutSaysWhenHeldRemovalsKeepItWaiting(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 1)
	w.ro.Status.Phase = progress
	w.editService(func(spec *v1alpha1.LoadBalancerServiceSpec) {
		spec.MemberSets = append(spec.MemberSets, v1alpha1.MemberSet{Name: "/web-old"})
	})
	w.step(0)
	w.expect(progress, v1alpha1.ReasonProgressing, "the services still list an old version")
	w.balancers[0].Status.Holds = []v1alpha1.Hold{{Source: v1alpha1.HoldMarathon}}
	w.step(0)
	w.expect(progress, v1alpha1.ReasonProgressing, "removals are held; see pacer release")
}
