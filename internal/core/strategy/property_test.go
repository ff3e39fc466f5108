package strategy

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// The world checks each drain and kill against the method's promise. Here everything happens in any
// order, passes are cut short, and the rollout must still end once the trouble does.
func TestCapacityNeverFallsBelowThePromise(t *testing.T) {
	methods := []v1alpha1.Method{"crossover", "upthendown", "canary", "bluegreen", "downthenup", "brutal"}
	actions := []v1alpha1.RolloutAction{"Promote", "PromoteFull", "Abort", "Undo", "Retry", "Restart"}
	rapid.Check(t, func(t *rapid.T) {
		w := deployed(t, rapid.SampledFrom(methods).Draw(t, "method"), rapid.IntRange(1, 8).Draw(t, "instances"))
		spec := &w.ro.Spec
		spec.MarginPercent = new(rapid.SampledFrom([]int32{100, 100, 75, 34, 1}).Draw(t, "margin"))
		spec.Canary.Steps = []v1alpha1.CanaryStep{{Weight: 20, Pause: duration(time.Second)}, {Weight: 70, Pause: duration(0)}}
		spec.BlueGreen.StepDelay = duration(time.Second)
		spec.OnDeadline = rapid.SampledFrom([]v1alpha1.DeadlineAction{"Stall", "Rollback"}).Draw(t, "onDeadline")
		w.fields = rapid.SampledFrom([]string{"", "", upgrade(0.75, 0), upgrade(1, 0.25), upgrade(0, 0), withTLS}).Draw(t, "fields")
		w.define(2)

		withTask := func(change func(*workload.Task)) func() {
			return func() {
				if tasks := w.tasks(); len(tasks) > 0 {
					change(tasks[rapid.IntRange(0, len(tasks)-1).Draw(t, "task")])
				}
			}
		}
		round := func() { w.round() }
		events := []func(){
			round, round, round, round, round, round, w.runMarathon, w.runAppReconciler, w.runDevices,
			func() { w.step(rapid.IntRange(1, 4).Draw(t, "effects")) },
			func() { w.step(allEffects) },
			func() {
				w.now = w.now.Add(rapid.SampledFrom([]time.Duration{time.Minute, 11 * time.Minute}).Draw(t, "delay"))
			},
			func() { w.define(rapid.IntRange(1, 4).Draw(t, "version")) },
			func() { spec.Instances = new(rapid.Int32Range(0, 8).Draw(t, "instances")) },
			func() { w.request(rapid.SampledFrom(actions).Draw(t, "action")) },
			func() {
				flags := []*bool{&spec.Paused, &w.stuck, &w.uncounted, &w.balancers[0].Spec.Paused}
				*flags[rapid.IntRange(0, len(flags)-1).Draw(t, "flag")] = rapid.IntRange(0, 2).Draw(t, "set") == 2
			},
			withTask(func(task *workload.Task) { w.down[task.ID] = !w.down[task.ID] }),
			withTask(func(task *workload.Task) { w.busy[task.ID] = 1 - w.busy[task.ID] }),
			withTask(func(task *workload.Task) {
				task.HealthCheckResults = []workload.HealthResult{{Alive: rapid.SampledFrom([]*bool{nil, new(false), new(true)}).Draw(t, "alive")}}
			}),
			withTask(func(task *workload.Task) {
				w.dying[task.ID] = true // It crashes, and is replaced.
				w.runMarathon()
			}),
		}
		for range rapid.IntRange(20, 150).Draw(t, "events") {
			events[rapid.IntRange(0, len(events)-1).Draw(t, "event")]()
		}

		spec.Paused, w.stuck, w.uncounted, w.balancers[0].Spec.Paused = false, false, false, false
		clear(w.down)
		clear(w.busy)
		for _, task := range w.tasks() {
			task.HealthCheckResults = []workload.HealthResult{{Alive: new(true)}}
		}
		w.rounds(3)
		w.request(v1alpha1.ActionRetry)
		w.finish()
		w.rounds(3)
		w.expectOnly(w.ro.Status.Stable.App, int(*spec.Instances))
		if want, _ := Parse(spec.App.Raw); hashOf(revisionOf(w.apps[0])) != want.Hash {
			t.Fatalf("%s does not run spec.app", w.apps[0].ID)
		}
		if service := w.service.Spec; len(service.Drain) > 0 || service.MemberSets[0].Weight != nil {
			t.Fatalf("the service is left with %+v", service)
		}
		before := w.ro.Status.DeepCopy()
		if plan := w.round(); cmp.Diff(*before, plan.Status) != "" || len(plan.Writes) > 0 || plan.After != 0 {
			t.Fatalf("not at rest: %v, again after %s\n%s", plan.Writes, plan.After, cmp.Diff(*before, plan.Status))
		}
	})
}
