package strategy

import (
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// failing is a rollout to a version whose tasks are healthy in Marathon but down on the device.
func failing(t *testing.T, onDeadline v1alpha1.DeadlineAction) *world {
	w := deployed(t, v1alpha1.MethodCrossover, 3)
	w.ro.Spec.OnDeadline = onDeadline
	w.define(2)
	w.rounds(2)
	for _, task := range w.apps[1].Tasks {
		w.down[task.ID] = true
	}
	w.rounds(2)
	w.now = w.now.Add(590 * time.Second)
	w.round()
	w.expectCounts(0, 0)
	w.expect(progress, v1alpha1.ReasonProgressing, "happy, 3 down on a")
	return w
}

func TestF10TheDeadlineStopsWithTheOldVersionServing(t *testing.T) {
	w := failing(t, "")
	w.until(stalled)
	clear(w.down)
	w.rounds(10)
	w.expectCounts(0, 0)
	w.expect(stalled, v1alpha1.ReasonDeadlineExceeded, "no progress for 10m0s: 0 of 3 tasks")
	w.request(v1alpha1.ActionRetry)
	w.finish()
}

func TestF10TheDeadlineGoesBackIfAsked(t *testing.T) {
	w := failing(t, v1alpha1.DeadlineRollback)
	first := w.ro.Status.Stable.App
	w.until(v1alpha1.PhaseRolledBack, stalled)
	w.expect(v1alpha1.PhaseRolledBack, v1alpha1.ReasonDeadlineExceeded, "3 down on a")
	w.expectOnly(first, 3)
	w.define(3)
	w.finish()
}

func TestATaskThatFlapsIsNoProgress(t *testing.T) {
	w := failing(t, "")
	flapping := w.apps[1].Tasks[0].ID
	w.occupy()
	w.ro.Spec.Drain.OnTimeout = v1alpha1.TimeoutWait
	for i := range 40 {
		w.now = w.now.Add(30 * time.Second)
		w.down[flapping] = i%2 == 1
		w.rounds(3)
	}
	w.expect(stalled, v1alpha1.ReasonDeadlineExceeded, "no progress")
}

func TestTheStableVersionReplacesItsTasksWhileItIsNeeded(t *testing.T) {
	w := failing(t, "")
	stable := w.apps[0]
	stable.Tasks = stable.Tasks[1:]
	if w.step(allEffects); stable.Instances != 3 {
		t.Errorf("the stable version was shrunk to %d", stable.Instances)
	}
}

func TestGoingBackUndrainsWhatIsLeft(t *testing.T) {
	for name, goBack := range map[string]func(*world){
		"abort":        func(w *world) { w.request(v1alpha1.ActionAbort) },
		"undo":         func(w *world) { w.request(v1alpha1.ActionUndo) },
		"the old spec": func(w *world) { w.define(1) },
	} {
		w := deployed(t, v1alpha1.MethodCrossover, 3)
		first, survivor := w.apps[0], w.tasks()[0].ID
		w.busy[survivor] = 1
		w.define(2)
		w.rounds(10)
		w.expectCounts(1, 2)
		goBack(w)
		w.until(v1alpha1.PhaseRolledBack, v1alpha1.PhaseComplete)
		if w.expectOnly(string(first.ID), 3); slices.Contains(w.killed, survivor) {
			t.Errorf("%s killed the task that was left", name)
		}
	}
}

func TestARequestWorksOnce(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 2)
	first := w.ro.Status.Stable.App
	w.define(2)
	w.finish()
	second := w.ro.Status.Stable.App

	w.request(v1alpha1.ActionUndo)
	undo := w.ro.Spec.Request
	w.until(v1alpha1.PhaseRolledBack)
	w.ro.Spec.Request = nil // The manifest is applied again.
	w.rounds(10)
	w.expectOnly(first, 2)
	w.expect(v1alpha1.PhaseRolledBack, v1alpha1.ReasonUndone, "undone")

	w.request(v1alpha1.ActionRetry)
	w.finish()
	w.ro.Spec.Request = undo // So is one that was saved with the request in it.
	w.rounds(10)
	w.expectOnly(second, 2)

	w.ro.Status = v1alpha1.RolloutStatus{} // And again, to an empty store.
	w.rounds(10)
	w.expectOnly(second, 2)
}

func TestRequestsThatCannotBeMetSayWhy(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 1)
	for action, message := range map[v1alpha1.RolloutAction]string{
		"Promote": "no canary step", "Abort": "no new version", "Undo": "no earlier version", "Retry": "has not stopped",
	} {
		w.request(action)
		if got := w.round().Status.LastRequest; got.Accepted || got.Action != action || !strings.Contains(got.Message, message) {
			t.Errorf("%s: got %+v", action, got)
		}
	}
}

func TestARestartReplacesEveryTaskAndSurvivesALostStore(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 2)
	w.request(v1alpha1.ActionRestart)
	w.finish()
	w.ro.Status = v1alpha1.RolloutStatus{}
	w.finish()
	w.expectCounts(0, 2)
}

func TestAPauseHoldsEverythingAndStopsTheDeadline(t *testing.T) {
	w := shrinking(t)
	w.round()
	w.ro.Spec.Paused = true
	w.rounds(2)
	w.now = w.now.Add(time.Hour)
	w.rounds(2)
	w.expectCounts(2, 0)
	w.expect(v1alpha1.PhasePaused, v1alpha1.ReasonPaused, "resume")
	w.ro.Spec.Paused = false
	w.until(v1alpha1.PhaseComplete, stalled)
	w.expectCounts(0, 2)
}

func TestCanarySteps(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCanary, 10)
	w.ro.Spec.Canary.Steps = []v1alpha1.CanaryStep{{Weight: 20, Pause: duration(time.Hour)}, {Weight: 50}}
	w.define(2)
	canary := func() v1alpha1.VersionStatus {
		return w.ro.Status.Versions[slices.IndexFunc(w.ro.Status.Versions, func(v v1alpha1.VersionStatus) bool { return v.App == w.ro.Status.Target.App })]
	}
	w.beforeWrites = func(writes []Write) {
		weighted := slices.ContainsFunc(w.service.Spec.MemberSets, func(set v1alpha1.MemberSet) bool { return set.Weight != nil })
		if len(writes) > 0 && writes[0].To > writes[0].From && !weighted {
			t.Errorf("%s before there is a weight", writes[0])
		}
	}
	w.rounds(10)
	w.now = w.now.Add(59 * time.Minute)
	w.rounds(10)
	w.expect(progress, v1alpha1.ReasonProgressing, "step 1 of 2 has 20% of the traffic until 01:00:")
	if got := canary(); got.Happy != 2 || *got.Weight != 20 || *got.WantedWeight != 20 {
		t.Errorf("got %+v", got)
	}
	w.until(v1alpha1.PhasePaused, stalled)
	w.expect(v1alpha1.PhasePaused, v1alpha1.ReasonAwaitingPromotion, "step 2 of 2 has 50%")
	if w.expectCounts(0, 0); canary().Happy != 5 {
		t.Errorf("got %+v", canary())
	}
	w.request(v1alpha1.ActionPromote)
	w.finish()
	w.expectCounts(0, 10)
}

func TestAnAbortedCanaryLosesItsWeightOnlyWithItsTraffic(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCanary, 10)
	w.define(2)
	w.rounds(10)
	w.request(v1alpha1.ActionAbort)
	w.service.Generation++ // The device is a moment behind.
	w.step(allEffects)
	weighted := func(set v1alpha1.MemberSet) bool { return set.Weight != nil }
	if w.expectCounts(0, 0); !slices.ContainsFunc(w.service.Spec.MemberSets, weighted) {
		t.Error("the weight went before the drain")
	}
	w.round()
	if w.expectCounts(1, 0); slices.ContainsFunc(w.service.Spec.MemberSets, weighted) {
		t.Error("the weight stayed")
	}
}

func TestDownThenUpWaitsUntilTheOldTasksAreGone(t *testing.T) {
	w := deployed(t, v1alpha1.MethodDownThenUp, 3)
	w.define(2)
	w.rounds(3)
	w.expectCounts(3, 3)
	if w.step(allEffects); w.apps[1].Instances > 0 {
		t.Error("the new version was started while old tasks were dying")
	}
	w.finish()
}

func TestAThirdBlueGreenVersionWaitsForAColour(t *testing.T) {
	w := deployed(t, v1alpha1.MethodBlueGreen, 4)
	w.define(2)
	w.rounds(15)
	w.define(3)
	w.round()
	w.expect(progress, v1alpha1.ReasonProgressing, "both colours are in use")
	w.finish()
	w.expectOnly("/web-green", 4)
}

func TestMarathonIsLeftAloneUntilTheLoadBalancerAnswers(t *testing.T) {
	w := newWorld(t, v1alpha1.MethodCrossover, 1)
	w.balancers[0].Status.Reachable = false
	if w.rounds(3); len(w.apps) > 0 {
		t.Error("the app was created")
	}
	w.expect(progress, v1alpha1.ReasonProgressing, "Marathon is left alone while a does not answer")
}

func TestADeploymentOfOtherAppsIsNotCancelled(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 1)
	w.ro.Spec.Instances, w.apps[0].Deployments = new(int32(2)), []workload.DeploymentRef{{ID: "d"}}
	if writes := w.next().Writes; len(writes) != 1 || !writes[0].Force {
		t.Errorf("its own deployment: planned %+v", writes)
	}
	facts := Facts{Now: w.now, Group: "/web", Apps: w.apps, Balancers: w.balancers, SharedDeployments: []string{"d"}}
	if writes := Next(&w.ro, facts, w.opts).Writes; len(writes) > 0 {
		t.Errorf("a shared deployment: planned %+v", writes)
	}
}

func TestAFailedTaskDegradesAFinishedRollout(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 2)
	w.down[w.tasks()[0].ID] = true
	w.now = w.now.Add(time.Hour)
	w.rounds(2)
	w.expect(v1alpha1.PhaseComplete, v1alpha1.ReasonComplete, "runs 2 tasks")
	if !meta.IsStatusConditionTrue(w.ro.Status.Conditions, v1alpha1.ConditionDegraded) {
		t.Errorf("got %+v", w.ro.Status.Conditions)
	}
}

func TestABadSpecStallsAndChangesNothing(t *testing.T) {
	for _, c := range []struct{ old, replacement, reason, message string }{
		{`"web"`, `"other"`, v1alpha1.ReasonInvalidSpec, "cannot change from /web to /other"},
		{`"192.0.2.1"`, `"here"`, v1alpha1.ReasonInvalidLabel, "F5_0_BIND_ADDR"},
		{`"cmd"`, `"instances":"many","cmd"`, v1alpha1.ReasonInvalidSpec, "whole number"},
	} {
		w := deployed(t, v1alpha1.MethodCrossover, 2)
		w.ro.Spec.App.Raw = []byte(strings.Replace(definition(2), c.old, c.replacement, 1))
		w.rounds(5)
		w.expect(stalled, c.reason, c.message)
		w.expectOnly(w.ro.Status.Stable.App, 2)
		w.define(1)
		w.finish()
		w.expectCounts(0, 0)
	}
}

func TestPrefixesLimitWhatIsWritten(t *testing.T) {
	w := newWorld(t, v1alpha1.MethodCrossover, 1)
	w.opts.Prefixes = []string{"/we", "/web/inner"}
	w.round()
	w.expect(stalled, v1alpha1.ReasonNotAllowed, "/web is not under")

	w.opts.Prefixes = []string{"/web"}
	w.finish()
	w.apps = append(w.apps, &workload.App{ID: "/payments", Instances: 1, Labels: map[string]string{"PACER_GROUP": "/web"}})
	w.rounds(5)
	w.expect(stalled, v1alpha1.ReasonNotAllowed, "/payments is in the group")
	w.expectCounts(0, 0)
}
