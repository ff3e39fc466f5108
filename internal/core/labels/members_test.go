package labels

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

func TestTaskVerdicts(t *testing.T) {
	const (
		checks    = `"healthChecks":[{},{}],`
		readiness = `"readinessChecks":[{}],`
		deploying = readiness + `"deployments":[{"id":"d"}],`
		notReady  = `"readinessCheckResults":[{"taskId":"t","ready":false}],`
	)
	for _, tc := range []struct {
		name, app, task string
		gate            bool
		want            string
	}{
		{"running", ``, `"state":"TASK_RUNNING"`, true, "member"},
		{"unreachable is left to the monitor", ``, `"state":"TASK_UNREACHABLE"`, true, "member"},
		{"being killed", ``, `"state":"TASK_KILLING"`, false, "NotRunning"},
		{"no such port", ``, `"ports":[]`, false, "NoPort"},
		{"no such host", ``, `"host":"agent.invalid"`, false, "NoAddress"},
		{"health is ignored unless asked for", checks, `"healthCheckResults":[{"alive":false}]`, false, "member"},
		{"health is ignored with no checks", ``, `"healthCheckResults":[{"alive":false}]`, true, "member"},
		{"one check fails", checks, `"healthCheckResults":[null,{"alive":true},{"alive":false}]`, true, "Unhealthy"},
		{"fewer results than checks", checks, `"healthCheckResults":[{"alive":true}]`, true, "member"},
		{"F02 results are absent", checks, `"state":"TASK_RUNNING"`, true, "unconfirmed HealthUnknown"},
		{"F02 results are empty", checks, `"healthCheckResults":[]`, true, "unconfirmed HealthUnknown"},
		{"a null result", checks, `"healthCheckResults":[null]`, true, "unconfirmed HealthUnknown"},
		{"F12 not ready", deploying + notReady, `"version":"v2"`, false, "unconfirmed NotReady"},
		{"F12 not probed yet", deploying, `"version":"v2"`, false, "unconfirmed NotReady"},
		{"F12 ready", deploying + `"readinessCheckResults":[{"taskId":"t","ready":true}],`, `"version":"v2"`, false, "member"},
		{"F12 older than the deployment", deploying, `"version":"v1"`, false, "member"},
		{"F12 the deployment is over", readiness + notReady, `"version":"v2"`, false, "member"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			app := newApp(t, "/a", tc.app+`"version":"v2","ports":[1],"tasks":[{"id":"t","host":"192.0.2.1","ports":[2],`+tc.task+`}]`)
			sets, leftOut, _ := Members([]*workload.App{app}, 0, Options{HealthCheck: tc.gate})
			got := ""
			for _, m := range sets[0].Members {
				got += map[bool]string{false: "member", true: "unconfirmed "}[m.Unconfirmed]
			}
			for _, task := range leftOut {
				got += task.Reason
			}
			if got != tc.want || sets[0].Incomplete {
				t.Errorf("got %q, want %q; sets %+v", got, tc.want, sets)
			}
		})
	}
}

func TestMembersAreSortedAndListedOnce(t *testing.T) {
	alive := []workload.HealthResult{{Alive: new(true)}}
	apps := []*workload.App{
		{ID: "/b", Ports: []int{1}, Tasks: []workload.Task{
			{ID: "b1", Host: "192.0.2.10", Ports: []int{5}},
			{ID: "b2", Host: "agent", HostAddr: netip.MustParseAddr("::ffff:192.0.2.9"), Ports: []int{5}},
		}},
		{ID: "/a", Ports: []int{1}, HealthChecks: []workload.HealthCheck{{}}, Tasks: []workload.Task{
			{ID: "a1", Host: "192.0.2.10", Ports: []int{5}},
			{ID: "a2", Host: "agent", HostUnknown: true, Ports: []int{6}, HealthCheckResults: alive},
		}},
	}
	sets, leftOut, _ := Members(apps, 0, Options{HealthCheck: true})
	want := []v1alpha1.MemberSet{
		{Name: "/a", Incomplete: true},
		{Name: "/b", Members: []v1alpha1.Member{{Address: "192.0.2.9", Port: 5, TaskID: "b2"}, {Address: "192.0.2.10", Port: 5, TaskID: "b1"}}},
	}
	if diff := cmp.Diff(want, sets); diff != "" {
		t.Error(diff)
	}
	if len(leftOut) != 2 || leftOut[0].Reason != ReasonDuplicate || leftOut[1].Reason != ReasonHostUnknown {
		t.Errorf("left out: %+v", leftOut)
	}
}

func appWithTasks(n int) *workload.App {
	app := &workload.App{ID: "/a", Ports: []int{80}, Labels: map[string]string{"F5_PARTITION": "mesos", "F5_0_BIND_ADDR": "192.0.2.80"}}
	for i := range n {
		app.Tasks = append(app.Tasks, workload.Task{ID: fmt.Sprint(i), Host: "192.0.2.1", Ports: []int{1000 + i}})
	}
	return app
}

func TestTooManyMembersFreezesTheService(t *testing.T) {
	if got := servicesOf(appWithTasks(v1alpha1.MaxMembers))[0]; got.Settings == nil || len(got.MemberSets[0].Members) != v1alpha1.MaxMembers {
		t.Errorf("a service at the limit has the problems %+v", got.Problems)
	}
	got := servicesOf(appWithTasks(v1alpha1.MaxMembers + 1))[0]
	if set := got.MemberSets[0]; got.Settings != nil || got.Problems[0].Reason != ReasonTooManyMembers || !set.Incomplete || set.Members != nil {
		t.Errorf("a service over the limit has %d members and the problems %+v", len(set.Members), got.Problems)
	}
}

func BenchmarkServices(b *testing.B) {
	for _, tasks := range []int{5, 5000} {
		b.Run(fmt.Sprint(tasks, "-tasks"), func(b *testing.B) {
			app := appWithTasks(tasks)
			for b.Loop() {
				servicesOf(app)
			}
		})
	}
}
