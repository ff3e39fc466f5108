package services

import (
	"testing"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

func TestAFailingTaskLeavesAServiceThatNoMonitorChecks(t *testing.T) {
	failing := func(a *workload.App) { a.Tasks[1].HealthCheckResults[0].Alive = new(false) }
	onAdminPort := func(a *workload.App) { a.HealthChecks[0].PortIndex = new(1) }
	forgotten := func(a *workload.App) {
		for i := range a.Tasks {
			a.Tasks[i].HealthCheckResults = nil
		}
	}
	opts := testOptions
	opts.Labels.HealthCheck = false
	svc := newService("/a")
	check := func(when string, app *workload.App, members, leftOut string) {
		t.Helper()
		if got := brief(step(svc, "/a", opts, apps{app}, nil, nil)); got.Members != members || got.LeftOut != leftOut {
			t.Fatalf("%s: got %+v, want members %q and %q left out", when, got, members, leftOut)
		}
	}

	check("with a monitor", with(web("/a", 1, 2), failing), "t1 t2", "")
	if members := svc.Spec.MemberSets[0].Members; members[0].Unhealthy || !members[1].Unhealthy {
		t.Fatalf("Marathon's verdicts are not in %+v", members)
	}
	monitored := svc.Spec.Generated.DeepCopy()

	check("with none", with(with(web("/a", 1, 2), onAdminPort), failing), "t1", "t2:Unhealthy")
	check("after a failover", with(with(web("/a", 1, 2, 3), onAdminPort), forgotten), "t1 t3", "t2:Unhealthy")
	check("once it passes", with(web("/a", 1, 2, 3), onAdminPort), "t1 t2 t3", "")

	svc.Spec.Declared = monitored
	check("with a declared monitor", with(with(web("/a", 1, 2, 3), onAdminPort), failing), "t1 t2 t3", "")
	svc.Spec.Declared.Monitors = nil
	check("with none declared", with(web("/a", 1, 2, 3), failing), "t1 t3", "t2:Unhealthy")
}
