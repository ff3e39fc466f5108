package render

import (
	"fmt"
	"testing"

	"github.com/pacer-lb/pacer/controllers/app/labels"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// manyPorts is an app that has an address for each port on a BIG-IP, and is on HAProxy too.
func manyPorts(count int) *marathon.App {
	app := &marathon.App{ID: "/a", Labels: map[string]string{"F5_PARTITION": "mesos", "HAPROXY_GROUP": "external"}}
	task := marathon.Task{ID: "a.1", Host: "192.0.2.2", State: "TASK_RUNNING"}
	for i := range count {
		app.Labels[fmt.Sprintf("F5_%d_BIND_ADDR", i)] = "192.0.2.1"
		app.Labels[fmt.Sprintf("F5_%d_PORT", i)] = fmt.Sprint(i + 1)
		app.PortDefinitions = append(app.PortDefinitions, marathon.PortDefinition{Port: 10000 + i})
		task.Ports = append(task.Ports, 20000+i)
	}
	app.Tasks = []marathon.Task{task}
	return app
}

func BenchmarkAnAppWithManyPorts(b *testing.B) {
	for _, count := range []int{100, 400} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			apps := []*marathon.App{manyPorts(count)}
			for b.Loop() {
				Objects(apps, labels.Options{Partitions: []string{"mesos"}, HAProxyGroups: []string{"external"}})
			}
		})
	}
}
