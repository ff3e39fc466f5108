package labels

import (
	"cmp"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

// hashTries is how many hashes marathon-lb tries before it takes the lowest free port.
const hashTries = 50

// PortRange holds the ports from First to Last. The zero value holds none.
type PortRange struct{ First, Last int }

// Hashed returns the service port that marathon-lb gives a task's port, or 0 if all are taken.
func (p PortRange) Hashed(group string, taskPort int, taken []int) int {
	if p.First == 0 {
		return 0
	}
	id := "/" + strings.TrimPrefix(group, "/")
	for try := range hashTries {
		sum := sha1.Sum(fmt.Appendf(nil, "%s-%d-%d", id, taskPort, try))
		port := p.First + int(binary.BigEndian.Uint32(sum[:])%uint32(p.Last-p.First+1))
		if !slices.Contains(taken, port) {
			return port
		}
	}
	for port := p.First; port <= p.Last; port++ {
		if !slices.Contains(taken, port) {
			return port
		}
	}
	return 0
}

// GroupPort is a port that the tasks of a group listen on.
type GroupPort struct {
	Group string
	Port  int
}

// AssignedPorts are the service ports of the IP-per-task apps that have none.
type AssignedPorts map[GroupPort]int

// Assign gives each app a port of its own, for as long as there are any. As in marathon-lb every app counts,
// served or not, and history does not, so that all balancers of a site agree.
func (p PortRange) Assign(apps []*workload.App) AssignedPorts {
	apps = slices.DeleteFunc(slices.Clone(apps), func(app *workload.App) bool { return p.First == 0 || !app.DiscoveryOnly() })
	slices.SortFunc(apps, byTurn)
	assigned := AssignedPorts{}
	var taken []int
	for _, app := range apps {
		for _, port := range app.ServicePorts() {
			key := GroupPort{Group(app), port.Container}
			if assigned[key] == 0 && len(taken) <= p.Last-p.First {
				assigned[key] = p.Hashed(key.Group, key.Port, taken)
				taken = append(taken, assigned[key])
			}
		}
	}
	return assigned
}

// Estate is all of Marathon's apps, by group.
type Estate interface {
	Groups() []string
	Group(key string) (apps []*workload.App, synced bool)
}

// AssignAmong is Assign for an estate.
func (p PortRange) AssignAmong(estate Estate) AssignedPorts {
	var apps []*workload.App
	for _, key := range estate.Groups() {
		group, _ := estate.Group(key)
		apps = append(apps, group...)
	}
	return p.Assign(apps)
}

// Has reports whether a group has any of the ports.
func (a AssignedPorts) Has(group string) bool {
	for port := range a {
		if port.Group == group {
			return true
		}
	}
	return false
}

// byTurn puts groups after single apps, as marathon-lb does. Stopped apps, to which that gives no port, come last.
func byTurn(a, b *workload.App) int {
	turn := func(app *workload.App) int {
		switch {
		case app.Instances == 0 && len(app.Tasks) == 0:
			return 2
		case deploymentGroup(app) != "":
			return 1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(turn(a), turn(b)), cmp.Compare(Group(a), Group(b)), bySeniority(a, b))
}

// hashedPort returns the port that stands in for a service port, or 0 if the app needs none.
func (r *reader) hashedPort() int {
	if _, labelled := r.word(labelHAPort); labelled || !r.app.DiscoveryOnly() {
		return 0
	}
	if port := r.opts.AssignedPorts[GroupPort{Group(r.app), r.ports[r.index].Container}]; port != 0 {
		return port
	}
	// The other apps are not known, or have used up the range.
	var taken []int
	for _, port := range r.ports[:r.index+1] {
		taken = append(taken, r.opts.HashedPorts.Hashed(Group(r.app), port.Container, taken))
	}
	return taken[r.index]
}

// Health is Marathon's verdict on a task, by the rule that the options ask for.
func (o Options) Health(task *workload.Task) workload.Health {
	if !o.AnyCheckSuffices {
		return task.Health()
	}
	for _, result := range task.HealthCheckResults {
		if result.Alive != nil && *result.Alive {
			return workload.Healthy
		}
	}
	return task.Health()
}
