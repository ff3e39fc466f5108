package services

import (
	"testing"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

func TestWithNoEventsAWholeAppExplainsItsLosses(t *testing.T) {
	colour := func(id string, instances int, ports ...int) *workload.App {
		app := labelled(web(id, ports...), "HAPROXY_GROUP", "external", "HAPROXY_DEPLOYMENT_GROUP", "shop")
		app.Instances = instances
		return app
	}
	killing := func(a *workload.App) { a.Tasks[0].State = "TASK_KILLING" }
	unhealthy := func(a *workload.App) { a.Tasks[0].HealthCheckResults[0].Alive = new(false) }
	noTasks := func(a *workload.App) { a.Tasks = []workload.Task{} }
	for name, c := range map[string]struct {
		now  apps
		lost string
	}{
		"restarted":             {apps{colour("/blue", 2, 3, 4)}, ""},
		"scaled down":           {apps{colour("/blue", 1, 2)}, ""},
		"stopped":               {apps{with(colour("/blue", 0), noTasks)}, ""},
		"being killed":          {apps{with(colour("/blue", 2, 1, 2, 3), killing)}, ""},
		"another colour":        {apps{colour("/green", 2, 3, 4)}, ""},
		"a task is left out":    {apps{colour("/blue", 2, 2)}, "t1"},
		"no list of tasks":      {apps{colour("/blue", 0)}, "t1 t2"},
		"only failing":          {apps{with(colour("/blue", 2, 1, 2), unhealthy)}, "t1"},
		"the colour is short":   {apps{colour("/green", 2, 3)}, "t1 t2"},
		"the colour is stopped": {apps{with(colour("/green", 0), noTasks)}, "t1 t2"},
		"the app is missing":    {nil, "service t1 t2"},
	} {
		for _, polled := range []bool{true, false} {
			opts, svc := testOptions, newService("shop")
			opts.Polled = polled
			step(svc, "shop", opts, apps{colour("/blue", 2, 1, 2)}, nil, nil)
			got := brief(step(svc, "shop", opts, c.now, nil, nil)).Lost
			if polled && got != c.lost {
				t.Errorf("%s: lost %q, want %q", name, got, c.lost)
			}
			if !polled && got == "" {
				t.Errorf("%s: nothing is in doubt, although an event should have come", name)
			}
		}
	}
}
