package strategy

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

const (
	progress = v1alpha1.PhaseProgressing
	stalled  = v1alpha1.PhaseStalled
)

// shrinking is a scale-down from 3 to 1 that has not begun.
func shrinking(t *testing.T) *world {
	w := deployed(t, v1alpha1.MethodCrossover, 3)
	w.ro.Spec.Instances = new(int32(1))
	return w
}

func TestF11UnknownIsNotZero(t *testing.T) {
	for name, c := range map[string]struct {
		trouble func(*world, bool)
		message string
		// waived says that the drain timeout ends the wait.
		waived bool
	}{
		"the count fails":       {func(w *world, on bool) { w.uncounted = on }, "a has given no count of connections", true},
		"an iApp":               {func(w *world, on bool) { w.iApp = on }, "cannot count the connections of an iApp", true},
		"the standby is away":   {func(w *world, on bool) { w.balancers[1].Status.Reachable = !on }, "the standby b does not answer", true},
		"the active is away":    {func(w *world, on bool) { w.balancers[0].Status.Reachable = !on }, "a does not answer", false},
		"a device is paused":    {func(w *world, on bool) { w.balancers[1].Spec.Paused = on }, "b is paused", false},
		"the service is paused": {func(w *world, on bool) { w.service.Spec.Paused = on }, "is paused", false},
	} {
		for _, heals := range []bool{true, false} {
			t.Run(name, func(t *testing.T) {
				w := shrinking(t)
				w.balancers[0].Status.Role = v1alpha1.RoleActive
				w.addBalancer("b", v1alpha1.RoleStandby)
				w.round()
				c.trouble(w, true)
				w.rounds(20)
				w.expectCounts(2, 0)
				w.expect(progress, v1alpha1.ReasonProgressing, c.message)

				if heals {
					c.trouble(w, false)
				} else {
					w.now = w.now.Add(time.Hour)
				}
				w.rounds(5)
				switch {
				case heals:
					w.expectCounts(0, 2)
				case c.waived:
					w.expect(v1alpha1.PhaseComplete, v1alpha1.ReasonComplete, "perhaps others that could not be counted")
				default:
					w.expectCounts(2, 0)
					w.expect(stalled, v1alpha1.ReasonDeadlineExceeded, c.message)
				}
			})
		}
	}
}

func TestAnEchoOfAnEarlierDrainDoesNotCount(t *testing.T) {
	w := shrinking(t)
	w.round()
	w.runDevices()
	for i := range w.service.Status.Device("a").Members {
		w.service.Status.Device("a").Members[i].DrainTokens = []string{"earlier"}
	}
	w.step(allEffects)
	w.expectCounts(2, 0)
}

func TestF13TheDrainTimeoutRecordsWhatItCut(t *testing.T) {
	w := shrinking(t)
	w.occupy()
	w.ro.Spec.ProgressDeadline = duration(time.Minute)
	w.rounds(290)
	w.expectCounts(2, 0)
	w.expect(progress, v1alpha1.ReasonProgressing, "the drain of 2 tasks waits for open connections to end")
	if got := w.ro.Status.Versions[0]; got.Draining != 2 || *got.Connections != 4 || got.Happy != 1 {
		t.Errorf("got %+v", got)
	}
	w.finish()
	w.expect(v1alpha1.PhaseComplete, v1alpha1.ReasonComplete, "the drain timeout ended 2 tasks with 4 open connections")
}

func TestADrainMayWaitForEver(t *testing.T) {
	w := shrinking(t)
	w.occupy()
	w.ro.Spec.Drain.OnTimeout, w.ro.Spec.OnDeadline = v1alpha1.TimeoutWait, v1alpha1.DeadlineRollback
	w.until(stalled)
	w.expectCounts(2, 0)
	clear(w.busy)
	w.finish()
}

func TestTheDrainTimeoutNeverWaivesCapacity(t *testing.T) {
	w := deployed(t, v1alpha1.MethodUpThenDown, 2)
	w.occupy()
	w.define(2)
	w.rounds(6)
	w.expectCounts(2, 0)
	w.down[w.apps[1].Tasks[0].ID] = true
	w.now = w.now.Add(6 * time.Minute)
	w.rounds(3)
	w.expectCounts(0, 0)
}

func TestDrainByDelayAndByNone(t *testing.T) {
	w := shrinking(t)
	w.occupy()
	w.ro.Spec.Drain.Method = v1alpha1.DrainByDelay
	w.rounds(61)
	w.expectCounts(2, 0)
	w.round()
	w.expectCounts(2, 2)

	w = shrinking(t)
	w.occupy()
	w.ro.Spec.Drain.Method = v1alpha1.DrainByNone
	w.round()
	w.expectCounts(0, 2)
}

func TestDrainByHTTP(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 2)
	w.ro.Spec.Drain = v1alpha1.DrainPolicy{Method: v1alpha1.DrainByHTTP, PreKill: &v1alpha1.HTTPCall{URL: "hook"}, HTTP: &v1alpha1.HTTPDrain{
		Drain: v1alpha1.HTTPCall{URL: "drain"}, SafeToKill: v1alpha1.HTTPCall{URL: "safe"}, Undrain: &v1alpha1.HTTPCall{URL: "undrain"},
	}}
	var made []string
	run := func(instances int32, failing string) {
		w.ro.Spec.Instances = &instances
		for range 8 {
			plan := w.round()
			for _, call := range plan.Calls {
				var err error
				if made = append(made, call.URL); call.URL == failing {
					err = errors.New("answered 500")
				}
				plan.Called(call, err)
			}
			w.ro.Status = plan.Status
		}
	}
	for _, failing := range []string{"drain", "safe", "hook"} {
		run(1, failing)
		w.expectCounts(1, 0)
		w.expect(progress, v1alpha1.ReasonProgressing, "call (answered 500)")
	}
	run(2, "undrain")
	w.expectCounts(1, 0)
	run(2, "")
	w.expectCounts(0, 0)
	run(1, "")
	w.expectCounts(0, 1)
	if got, want := slices.Compact(made), []string{"drain", "safe", "hook", "undrain", "drain", "safe", "hook"}; !slices.Equal(got, want) {
		t.Errorf("called %v, want %v", got, want)
	}
}

func TestSuccessCodes(t *testing.T) {
	call := newCall(callDrain, v1alpha1.HTTPCall{SuccessCodes: "200-299,404"}, "GET")
	for status, want := range map[int]bool{199: false, 200: true, 299: true, 302: false, 404: true, 405: false} {
		if call.Succeeded(status) != want {
			t.Errorf("%d: want %t", status, want)
		}
	}
}

func TestAKillWithNoAnswerIsNotRepeatedBlindly(t *testing.T) {
	t.Run("it was lost", func(t *testing.T) {
		w := shrinking(t)
		w.round()
		w.runDevices()
		w.step(2)
		w.rounds(59)
		w.expectCounts(2, 0)
		w.expect(progress, v1alpha1.ReasonProgressing, "does not show in Marathon")
		w.finish()
	})
	t.Run("it landed, and the tasks are slow to stop", func(t *testing.T) {
		w := shrinking(t)
		w.rounds(2)
		w.now = w.now.Add(5 * time.Minute)
		if plan := w.step(allEffects); len(plan.Writes) > 0 {
			t.Errorf("planned %v", plan.Writes)
		}
		w.expect(progress, v1alpha1.ReasonProgressing, "Marathon is stopping 2 tasks")
	})
}

func TestOtherWritersDrainsAndWeightsStay(t *testing.T) {
	spec := v1alpha1.LoadBalancerServiceSpec{
		MemberSets: []v1alpha1.MemberSet{{Name: "static", Weight: new(int32(5))}},
		Drain: []v1alpha1.Drain{
			{Token: "operator's", TaskID: "needed", RequestedBy: "operator"},
			{Token: "called off", TaskID: "needed", RequestedBy: Rollouts.Requester("web")},
			{Token: "of a dead task", TaskID: "gone", RequestedBy: Rollouts.Requester("web")},
		},
	}
	(&Traffic{kind: Rollouts, serving: map[string]bool{"needed": true}}).Apply("web", &spec)
	if len(spec.Drain) != 2 || spec.Drain[0].Token != "operator's" || spec.Drain[1].TaskID != "gone" || spec.MemberSets[0].Weight == nil {
		t.Errorf("got %+v", spec)
	}
}

func TestAnAppWithMoreTasksThanInstancesIsKilledWholeOrNotAtAll(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 3)
	w.apps[0].Instances, w.busy[w.tasks()[0].ID] = 2, 1 // As in an upgrade of Marathon's own that is stuck.
	w.define(2)
	w.rounds(10)
	w.expectCounts(3, 0)
	w.expect(progress, v1alpha1.ReasonProgressing, "has more tasks than instances")
	clear(w.busy)
	w.round()
	w.expectCounts(3, 3)
}

func TestAWriteThatKeepsFailingStallsTheRollout(t *testing.T) {
	for _, method := range []v1alpha1.Method{v1alpha1.MethodCrossover, v1alpha1.MethodBlueGreen} {
		w := deployed(t, method, 3)
		w.define(2)
		w.rounds(2)
		for range 65 {
			w.now = w.now.Add(10 * time.Second)
			w.runMarathon()
			w.runAppReconciler()
			w.runDevices()
			if plan := w.step(2); len(plan.Writes) > 0 {
				plan.Failed(Failure{Outcome: NotMade, Err: errors.New("Marathon answered 403")}, w.now)
				w.ro.Status = plan.Status
			}
		}
		w.expect(stalled, v1alpha1.ReasonDeadlineExceeded, "answered 403")
	}
}

func TestADrainedTaskReturnsWhenOneThatWasKeptFails(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 2)
	w.occupy()
	w.ro.Spec.Instances = new(int32(1))
	w.rounds(3)
	drained, kept := w.tasks()[0].ID, w.tasks()[1]
	kept.HealthCheckResults[0].Alive, w.busy[kept.ID] = new(false), 0
	if w.finish(); w.tasks()[0].ID != drained {
		t.Errorf("killed %v", w.killed)
	}
}

func TestADrainThatWasChosenButNeverStoredIsJudgedAgain(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 2)
	w.ro.Spec.Instances = new(int32(1))
	w.step(1)
	chosen, kept := w.tasks()[0].ID, w.tasks()[1].ID
	w.down[kept] = true
	if w.round(); w.drained(chosen) || !w.drained(kept) {
		t.Errorf("the drains are %+v", w.service.Spec.Drain)
	}
}
