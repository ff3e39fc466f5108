package labels

import (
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

// hashedPort returns the port that stands in for a service port, or 0 if the app needs none. Only the app's own ports
// count as taken, so that no other app's coming or going moves it.
func (r *reader) hashedPort() int {
	if _, labelled := r.word(labelHAPort); labelled || !r.app.DiscoveryOnly() {
		return 0
	}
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
