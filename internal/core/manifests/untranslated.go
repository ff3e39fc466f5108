package manifests

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

// settled are the fields that are translated, have a note of their own, or are Marathon's account of a running app.
// A path has no list indexes, and covers all that is below it.
var settled = strings.Fields(`
	id cmd args env instances cpus mem disk taskKillGracePeriodSeconds constraints upgradeStrategy ports requirePorts ipAddress.discovery
	portDefinitions.port portDefinitions.name portDefinitions.protocol networks.mode labels.MARATHON_SINGLE_INSTANCE_APP
	container.type container.docker.image container.docker.forcePullImage container.docker.privileged container.docker.network
	container.portMappings.containerPort container.portMappings.hostPort container.portMappings.servicePort
	container.portMappings.name container.portMappings.protocol
	healthChecks.protocol healthChecks.path healthChecks.portIndex healthChecks.port healthChecks.command healthChecks.intervalSeconds
	healthChecks.timeoutSeconds healthChecks.gracePeriodSeconds healthChecks.maxConsecutiveFailures
	readinessChecks.name readinessChecks.protocol readinessChecks.path readinessChecks.portName
	readinessChecks.intervalSeconds readinessChecks.timeoutSeconds
	version versionInfo deployments tasks tasksStaged tasksRunning tasksHealthy tasksUnhealthy taskStats lastTaskFailure
	readinessCheckResults`)

// forBalancers begin the labels that pacer goes on reading from the Marathon app.
var forBalancers = []string{"labels.F5_", "labels.HAPROXY_", "labels.PACER_"}

// untranslated names every other field that says something, so that a field unknown to pacer is named too.
func untranslated(text []byte) (notes []string, err error) {
	var app map[string]any
	if err := json.Unmarshal(text, &app); err != nil {
		return nil, err
	}
	left := map[string]bool{}
	for field, value := range app {
		collect(field, value, left)
	}
	for _, path := range slices.Sorted(maps.Keys(left)) {
		notes = append(notes, path+" is not translated")
	}
	return notes, nil
}

func collect(path string, value any, left map[string]bool) {
	path = strings.Replace(path, "container.docker.portMappings", "container.portMappings", 1)
	if strings.HasSuffix(path, ".protocol") && (value == "udp,tcp" || value == "tcp,udp") {
		left["the udp side of "+path] = true
	}
	forBalancer := slices.ContainsFunc(forBalancers, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
	if forBalancer || slices.Contains(settled, path) || workload.IsDefault(path, value) {
		return
	}
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for field, inner := range value {
			collect(path+"."+field, inner, left)
		}
	case []any:
		for _, item := range value {
			collect(path, item, left)
		}
	default:
		left[shortened(path)] = true
	}
}

// shortened names a whole part, such as container.volumes, where none of it is translated.
func shortened(path string) string {
	for i, char := range path {
		if char != '.' {
			continue
		}
		if !slices.ContainsFunc(settled, func(known string) bool { return strings.HasPrefix(known, path[:i+1]) }) {
			return path[:i]
		}
	}
	return path
}
