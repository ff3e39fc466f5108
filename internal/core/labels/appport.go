package labels

import (
	"fmt"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/templates"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// identify returns all that tells one of the ports from the others.
func identify(ports []workload.Port, index int) v1alpha1.AppPort {
	port := ports[index]
	id := v1alpha1.AppPort{ContainerPort: int32(port.Container), Name: port.Name, ServicePort: int32(port.Service)}
	if len(id.Name) > maxNameLength || Printable(id.Name) != id.Name {
		id.Name = ""
	}
	id.Only = len(ports) == 1 && id.ContainerPort == 0 && id.Name == ""
	return id
}

// appPort leaves out a service port where it can, since a file may leave that to Marathon. It is nil if nothing is left.
func appPort(ports []workload.Port, index int) *v1alpha1.AppPort {
	id := identify(ports, index)
	if id.ContainerPort != 0 || id.Name != "" {
		id.ServicePort = 0
	}
	if id == (v1alpha1.AppPort{}) {
		return nil
	}
	return &id
}

// findPort returns the index of a pinned port in a definition. Of several that fit, the same name wins,
// then the protocol of the mode, if there is one, and then the usual index.
func findPort(app *workload.App, pin v1alpha1.AppPort, usual int, mode v1alpha1.Mode) (index int, found bool) {
	ports := pinnedPorts(app)
	best := -1
	for i := range ports {
		id := identify(ports, i)
		if !pin.Is(id) {
			continue
		}
		score := 0
		if id.Name == pin.Name {
			score += 4
		}
		if mode != "" && ports[i].UDP == (mode == v1alpha1.ModeUDP) {
			score += 2
		}
		if i == usual {
			score++
		}
		if score > best {
			index, best = i, score
		}
	}
	return index, best >= 0
}

// HasPort reports whether an app has a pinned port.
func HasPort(app *workload.App, pin v1alpha1.AppPort) bool {
	_, found := findPort(app, pin, 0, "")
	return found
}

// DescribePort names a pinned port in a message.
func DescribePort(pin v1alpha1.AppPort) string {
	switch {
	case pin.ContainerPort != 0:
		return fmt.Sprintf("the container port %d", pin.ContainerPort)
	case pin.Name != "":
		return "the port named " + quote(pin.Name)
	}
	return fmt.Sprintf("the service port %d", pin.ServicePort)
}

// taskPort is a service's port as the tasks of one version have it.
type taskPort struct {
	workload.Port
	// target is nil unless a template sends the traffic elsewhere.
	target *templates.Target
	guards []v1alpha1.Guard
	// probed is the port that the monitor probes in its place, if any.
	probed *workload.Port
}

// portOf returns nil if the definition that those tasks were launched from lacks the port.
func portOf(app *workload.App, version string, index int, opts Options) *taskPort {
	definition := app
	if old := app.OldVersions[version]; old != nil && old.Err == nil {
		definition = old
	}
	own, found := 0, false
	if opts.pin != nil {
		own, found = findPort(definition, *opts.pin, index, opts.mode)
	}
	if !found && !opts.pinRequired {
		var port workload.Port
		port, found = app.PortIn(version, index)
		own = slices.Index(definition.ServicePorts(), port)
	}
	if !found {
		return nil
	}
	guards := opts.borrowed.replace(app.ID, guardsAsked(definition, own, opts))
	return &taskPort{definition.ServicePorts()[own], fixedTarget(app, index, opts), guards, probedPort(app, version, opts)}
}
