package strategy

import (
	"slices"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// updatingInPlace is a world whose one task is about to be drained for version 2, which cannot be copied.
func updatingInPlace(t *testing.T) *world {
	w := keeping(t, v1alpha1.MethodCrossover, 1)
	w.fields, w.outage = `"secrets":{"a":{"source":"web/key"}},`+upgrade(0, 0), true
	w.define(2)
	return w
}

// dieBeforeUpdate stops at the pass that has stored its status and not yet sent the definition.
func (w *world) dieBeforeUpdate() {
	w.t.Helper()
	for range 10 {
		w.runAppReconciler()
		w.runDevices()
		if slices.ContainsFunc(w.step(2).Writes, func(write Write) bool { return write.Verb == Update }) {
			return
		}
	}
	w.t.Fatalf("no update is planned: %s", w.ready().Message)
}

func TestTasksOnAFixedHostPortAreAllDrained(t *testing.T) {
	for _, c := range []struct {
		capacity    float64
		size, least int
	}{{0.6, 3, 2}, {0.5, 2, 1}, {0, 4, 2}} {
		w := keeping(t, v1alpha1.MethodCrossover, c.size)
		w.fields, w.outage = upgrade(c.capacity, 0)+`,"requirePorts":true`, true
		w.define(2)
		if least, most := w.watch(); least != c.least || most > c.size || len(w.killed) != 2*c.size {
			t.Errorf("%+v: %d served, %d ran and pacer drained %d", c, least, most, len(w.killed))
		}
		w.expectOwn(2, c.size)
	}
}

func TestInPlaceCarriesOnAfterPacerWasLongDown(t *testing.T) {
	for _, down := range []time.Duration{40 * time.Second, time.Hour} {
		w := updatingInPlace(t)
		w.dieBeforeUpdate()
		w.now = w.now.Add(down)
		w.finish()
		w.expectOwn(2, 1)
	}
}

func TestInPlaceGivesTrafficBackIfNoWriteLands(t *testing.T) {
	w := updatingInPlace(t)
	w.dieBeforeUpdate()
	for range 32 {
		w.now = w.now.Add(time.Second)
		w.step(2)
	}
	w.expect(stalled, v1alpha1.ReasonDeadlineExceeded, "get their traffic back")
	w.expectCounts(0, 0)
}

func TestInPlaceGivesTrafficBackIfTheAppStaysLocked(t *testing.T) {
	w := updatingInPlace(t)
	w.dieBeforeUpdate()
	w.app("/web").Deployments = []workload.DeploymentRef{{ID: "shared"}}
	for range 32 {
		w.now = w.now.Add(time.Second)
		facts := w.facts()
		facts.SharedDeployments = []string{"shared"}
		w.ro.Status = Next(&w.ro, facts, w.opts).Status
	}
	w.expect(stalled, v1alpha1.ReasonDeadlineExceeded, "get their traffic back: ")
	if len(w.ro.Status.Draining) > 0 {
		t.Errorf("%v stay drained", w.ro.Status.Draining)
	}
}

func TestInPlaceEndsADrainThatIsStuckAtTheDeadline(t *testing.T) {
	w := updatingInPlace(t)
	w.ro.Spec.Drain.PreKill = &v1alpha1.HTTPCall{}
	w.rounds(5)
	w.ro.Status.Draining[0].CallError = "500"
	w.rounds(5)
	w.expectCounts(1, 0)
	w.now = w.now.Add(defaultProgressDeadline)
	w.rounds(2)
	w.expect(stalled, v1alpha1.ReasonDeadlineExceeded, "the pre-kill call")
	w.expectCounts(0, 0)

	w.ro.Spec.Drain.PreKill = nil
	w.request(v1alpha1.ActionRetry)
	w.finish()
	w.expectOwn(2, 1)
}

func TestInPlaceAPauseEndsTheDrainsOfACancelledRestart(t *testing.T) {
	w := updatingInPlace(t)
	w.dieBeforeUpdate()
	w.step(allEffects)
	w.app("/web").Deployments, w.ro.Spec.Paused = nil, true
	w.rounds(3)
	w.expectCounts(0, 0)
	w.ro.Spec.Paused = false
	w.finish()
	w.expectOwn(2, 1)
}

func TestInPlaceAnEmptyListingDoesNotMakeOldTasksNew(t *testing.T) {
	for _, cancelled := range []bool{false, true} {
		w := updatingInPlace(t)
		w.stuck = true
		w.dieBeforeUpdate()
		w.step(allEffects)
		w.step(allEffects)
		app := w.app("/web")
		if cancelled {
			app.Deployments = nil
		}
		tasks := app.Tasks
		app.Tasks = nil
		w.step(allEffects)
		app.Tasks = tasks
		w.rounds(6)
		if status := w.ro.Status; status.Phase == v1alpha1.PhaseComplete || status.Happy > 0 {
			t.Fatalf("no new task has started, yet it is %s: %s", status.Phase, w.ready().Message)
		}
		w.stuck = false
		w.finish()
		w.expectOwn(2, 1)
	}
}
