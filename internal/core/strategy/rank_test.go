package strategy

import (
	"slices"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

func TestTasksThatHaveTheTrafficOutrankHealthyOnesThatDoNot(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 3)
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

func TestADrainedTaskStandsInForOneThatGoesDownOnTheDevice(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 2)
	old := sortedTaskIDs(w.apps[0])
	drained, kept := old[0], old[1]
	w.busy[drained], w.busy[kept] = 1, 1
	w.stuck = true
	w.define(2)
	w.rounds(3)
	w.down[w.apps[1].Tasks[0].ID] = true
	w.stuck = false
	w.rounds(5)
	if !w.drained(drained) || w.drained(kept) {
		t.Fatalf("got the drains %v, want only that of %s", w.service.Spec.Drain, drained)
	}

	w.down[kept] = true
	w.round()
	// The choice must also stay as it is.
	for range 5 {
		if w.round(); w.drained(drained) || w.serving() != 2 {
			t.Fatalf("%d tasks serve, with the drains %v", w.serving(), w.service.Spec.Drain)
		}
	}
}

func sortedTaskIDs(app *workload.App) (ids []string) {
	for _, task := range app.Tasks {
		ids = append(ids, task.ID)
	}
	slices.Sort(ids)
	return ids
}
