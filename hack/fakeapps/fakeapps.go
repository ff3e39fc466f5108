// Package fakeapps builds the Marathon apps that the tests of the app reconciler and of its core share.
package fakeapps

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// Web is a labelled app with one healthy task on each of the ports. The tasks are named t<port>.
func Web(id string, ports ...int) *workload.App {
	app := &workload.App{
		ID: workload.AppID(id), Ports: []int{10000},
		Labels:       map[string]string{"F5_PARTITION": "mesos", "F5_0_BIND_ADDR": "192.0.2.1", "F5_0_PORT": "80"},
		HealthChecks: []workload.HealthCheck{{Protocol: "TCP", PortIndex: new(0)}},
	}
	for _, port := range ports {
		app.Tasks = append(app.Tasks, workload.Task{
			ID: fmt.Sprint("t", port), Host: "agent", HostAddr: netip.MustParseAddr("10.0.0.1"), State: "TASK_RUNNING",
			Ports: []int{port}, HealthCheckResults: []workload.HealthResult{{Alive: new(true)}},
		})
	}
	return app
}

// With changes an app and returns it.
func With(app *workload.App, change func(*workload.App)) *workload.App {
	change(app)
	return app
}

// Labelled gives an app the labels, as pairs of name and value.
func Labelled(app *workload.App, pairs ...string) *workload.App {
	for pair := range slices.Chunk(pairs, 2) {
		app.Labels[pair[0]] = pair[1]
	}
	return app
}

// ForgetHealth is what a new leader does.
func ForgetHealth(app *workload.App) {
	for i := range app.Tasks {
		app.Tasks[i].HealthCheckResults = nil
	}
}

// Members lists the task ids, marking the unconfirmed with ?.
func Members(spec *v1alpha1.LoadBalancerServiceSpec) string {
	var ids []string
	for _, set := range spec.MemberSets {
		for _, m := range set.Members {
			if m.Unconfirmed {
				m.TaskID += "?"
			}
			ids = append(ids, m.TaskID)
		}
		if set.Incomplete {
			ids = append(ids, "...")
		}
	}
	return strings.Join(ids, " ")
}
