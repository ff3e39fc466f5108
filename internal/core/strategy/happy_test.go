package strategy

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

func TestWhatMakesATaskHappy(t *testing.T) {
	results := func(alive ...bool) (all []workload.HealthResult) {
		for _, a := range alive {
			all = append(all, workload.HealthResult{Alive: &a})
		}
		return all
	}
	upFor := func(uptime time.Duration) func(*world, *workload.App, *workload.Task) {
		return func(w *world, _ *workload.App, task *workload.Task) {
			w.ro.Spec.MinUptime, task.StartedAt = duration(time.Minute), w.now.Add(-uptime).Format("2006-01-02T15:04:05.000Z")
		}
	}
	checks := func(n int, alive ...bool) func(*world, *workload.App, *workload.Task) {
		return func(_ *world, app *workload.App, task *workload.Task) {
			app.HealthChecks, task.HealthCheckResults = make([]workload.HealthCheck, n), results(alive...)
		}
	}
	votes := func(up int, percent int32) func(*world, *workload.App, *workload.Task) {
		return func(w *world, _ *workload.App, task *workload.Task) {
			w.ro.Spec.MinUpPercent = &percent
			for i, name := range []string{"a", "b", "c", "d"} {
				if w.down[name+task.ID] = i >= up; i > 0 {
					w.addBalancer(name, "")
				}
			}
		}
	}
	for name, c := range map[string]struct {
		change func(*world, *workload.App, *workload.Task)
		happy  int32
	}{
		"never started":          {func(_ *world, _ *workload.App, task *workload.Task) { task.StartedAt = "" }, 0},
		"unreachable":            {func(_ *world, _ *workload.App, task *workload.Task) { task.State = "TASK_UNREACHABLE" }, 0},
		"being killed":           {func(_ *world, _ *workload.App, task *workload.Task) { task.State = "TASK_KILLING" }, 0},
		"no state, as on 1.1":    {func(_ *world, _ *workload.App, task *workload.Task) { task.State = "" }, 1},
		"59 of 60 seconds":       {upFor(59 * time.Second), 0},
		"60 of 60 seconds":       {upFor(60 * time.Second), 1},
		"no checks":              {checks(0), 1},
		"no result yet":          {checks(1), 0},
		"two checks, both alive": {checks(2, true, true), 1},
		// PaaSTA is content with one, although Marathon is about to kill the task.
		"two checks, one alive":  {checks(2, true, false), 0},
		"two checks, one result": {checks(2, true), 0},
		"4 of 4 at 100%":         {votes(4, 100), 1},
		"3 of 4 at 100%":         {votes(3, 100), 0},
		"3 of 4 at 75%":          {votes(3, 75), 1},
		"2 of 4 at 51%":          {votes(2, 51), 0},
		"0 of 4 at 1%":           {votes(0, 1), 0},
		"no answer is no vote, but was asked": {func(w *world, app *workload.App, task *workload.Task) {
			votes(3, 75)(w, app, task)
			w.balancers[1].Status.Reachable = false
		}, 0},
		"not ready": {func(_ *world, app *workload.App, task *workload.Task) {
			app.Deployments, app.ReadinessCheckResults = []workload.DeploymentRef{{ID: "d"}}, []workload.ReadinessResult{{TaskID: task.ID}}
		}, 0},
	} {
		w := deployed(t, v1alpha1.MethodCrossover, 1)
		c.change(w, w.apps[0], w.tasks()[0])
		w.runDevices()
		if got := w.next().Status.Happy; got != c.happy {
			t.Errorf("%s: %d happy, want %d", name, got, c.happy)
		}
	}
}

func TestAMemberThatADeviceHadNoRoomToListIsNotUp(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 110)
	w.define(2)
	w.rounds(2)
	for _, task := range w.apps[1].Tasks {
		w.down[task.ID] = true
	}
	w.runMarathon()
	w.runAppReconciler()
	w.runDevices()
	report := w.service.Status.Device("a")
	report.Members = report.Members[:v1alpha1.MaxListedMembers]
	w.step(allEffects)
	w.expectCounts(0, 0)
	w.expect(v1alpha1.PhaseProgressing, v1alpha1.ReasonProgressing, "does not list them all")
}

func TestAScaleDownTakesTheWorstTasksAndBreaksTiesById(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 5)
	tasks := w.tasks()
	want := fmt.Sprint([]string{tasks[0].ID, tasks[2].ID, tasks[4].ID})
	w.down[tasks[2].ID], tasks[4].HealthCheckResults[0].Alive = true, new(false)
	w.ro.Spec.Instances = new(int32(2))
	if w.finish(); fmt.Sprint(w.killed) != want {
		t.Errorf("killed %v, want %s", w.killed, want)
	}
}

func TestAMisspeltPartitionDrainsNothingAndIsNamed(t *testing.T) {
	w := deployed(t, "crossover", 2)
	w.ro.Spec.App.Raw = []byte(strings.Replace(definition(2), "mesos", "Mesos", 1))
	w.rounds(10)
	w.expectCounts(0, 0)
	w.expectMessage("the labels name no partition or HAProxy group of this pacer")
}
