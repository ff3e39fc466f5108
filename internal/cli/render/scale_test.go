package render

import (
	"fmt"
	"testing"

	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// manyPorts is an app that has an address for each port on a BIG-IP, and is on HAProxy too.
func manyPorts(count int) *workload.App {
	app := &workload.App{ID: "/a", Labels: map[string]string{"F5_PARTITION": "mesos", "HAPROXY_GROUP": "external"}}
	task := workload.Task{ID: "a.1", Host: "192.0.2.2", State: "TASK_RUNNING"}
	for i := range count {
		app.Labels[fmt.Sprintf("F5_%d_BIND_ADDR", i)] = "192.0.2.1"
		app.Labels[fmt.Sprintf("F5_%d_PORT", i)] = fmt.Sprint(i + 1)
		app.PortDefinitions = append(app.PortDefinitions, workload.PortDefinition{Port: 10000 + i})
		task.Ports = append(task.Ports, 20000+i)
	}
	app.Tasks = []workload.Task{task}
	return app
}

func BenchmarkAnAppWithManyPorts(b *testing.B) {
	for _, count := range []int{100, 400} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			apps := []*workload.App{manyPorts(count)}
			for b.Loop() {
				Objects(apps, labels.Options{Partitions: []string{"mesos"}, HAProxyGroups: []string{"external"}})
			}
		})
	}
}
