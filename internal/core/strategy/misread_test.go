package strategy

import (
	"slices"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

func TestAWrongReadDoesNotDrainTheVersionThatServes(t *testing.T) {
	t.Run("one device", func(t *testing.T) { misreadStable(t, deployed(t, v1alpha1.MethodCrossover, 3)) })
	t.Run("a standby is away", func(t *testing.T) {
		w := deployed(t, v1alpha1.MethodCrossover, 3)
		w.balancers[0].Status.Role = v1alpha1.RoleActive
		w.addBalancer("b", v1alpha1.RoleStandby)
		w.balancers[1].Status.Reachable = false
		misreadStable(t, w)
	})
}

// misreadStable starts version 3 while version 2 is healthy in Marathon, but down on the device.
func misreadStable(t *testing.T, w *world) {
	t.Helper()
	stable := w.apps[0]
	w.stuck = true
	w.define(2)
	w.rounds(3)
	for _, task := range w.apps[1].Tasks {
		w.down[task.ID] = true
	}
	w.stuck = false
	w.round()
	w.stuck = true
	w.define(3)
	w.round()

	// One read, as from a new leader, has the tasks that serve as unhealthy.
	for i := range stable.Tasks {
		stable.Tasks[i].HealthCheckResults = []workload.HealthResult{{Alive: new(false)}}
	}
	w.step(allEffects)
	for _, task := range stable.Tasks {
		if w.drained(task.ID) {
			t.Errorf("%s is drained, in favour of a task that is down on the device", task.ID)
		}
	}
	if len(w.service.Spec.Drain) != 3 {
		t.Errorf("got the drains %v, want those of version 2", w.service.Spec.Drain)
	}
}

func TestAnAppIsNotScaledDownOnOneReadThatLacksItsTasks(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 2)
	w.full = true
	w.define(2)
	w.rounds(3)
	abandoned := w.apps[1].ID
	w.define(3)
	scalesDown := func(facts Facts) bool {
		return slices.ContainsFunc(Next(&w.ro, facts, w.opts).Writes, func(write Write) bool {
			return write.Verb == Scale && write.App == abandoned
		})
	}
	facts := w.facts()
	if !scalesDown(facts) {
		t.Fatal("an app with no tasks keeps its waiting instances")
	}
	facts.Cached = []*workload.App{{ID: abandoned, Tasks: w.apps[0].Tasks}}
	if scalesDown(facts) {
		t.Error("it is scaled down while a listing shows its tasks")
	}
}
