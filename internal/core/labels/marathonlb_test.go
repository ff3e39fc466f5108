package labels

import (
	"slices"
	"testing"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

func TestHashedPorts(t *testing.T) {
	app := &workload.App{
		ID: "/maps", Labels: map[string]string{"HAPROXY_GROUP": "external", "HAPROXY_2_PORT": "7000"},
		IPAddress: &workload.IPPerTask{Discovery: workload.Discovery{Ports: []workload.DiscoveryPort{{Number: 80}, {Number: 81}, {Number: 82}}}},
	}
	// The hashed values were worked out apart from this code, with Python's hashlib.
	for ports, want := range map[PortRange][]int32{
		{}:             {80, 81, 7000},
		{10050, 10100}: {10076, 10070, 7000},
		{5000, 5001}:   {5001, 5000, 7000},
	} {
		var got []int32
		for _, s := range Services([]*workload.App{app}, Options{HAProxyGroups: []string{"external"}, HashedPorts: ports}) {
			got = append(got, s.Settings.Listener.Port)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%v: got %v, want %v", ports, got, want)
		}
	}
}

func TestOneCheckMaySuffice(t *testing.T) {
	passes, fails := workload.HealthResult{Alive: new(true)}, workload.HealthResult{Alive: new(false)}
	for _, tc := range []struct {
		results  []workload.HealthResult
		all, any workload.Health
	}{
		{[]workload.HealthResult{fails, passes}, workload.Unhealthy, workload.Healthy},
		{[]workload.HealthResult{fails, fails}, workload.Unhealthy, workload.Unhealthy},
		{nil, workload.HealthUnknown, workload.HealthUnknown},
	} {
		task := &workload.Task{HealthCheckResults: tc.results}
		if all, one := (Options{}).Health(task), (Options{AnyCheckSuffices: true}).Health(task); all != tc.all || one != tc.any {
			t.Errorf("%v: got %v and %v", tc, all, one)
		}
	}
}
