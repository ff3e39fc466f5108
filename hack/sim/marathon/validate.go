package marathonsim

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

const maxInstances = 100_000

var idPattern = regexp.MustCompile(`^(/[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*)+$`)

// checkRequest refuses what normalising would hide: fields that exclude each other.
func (p profile) checkRequest(s *spec) *refusal {
	id := canonicalID(s.ID)
	var defined []int
	for _, port := range s.PortDefinitions {
		defined = append(defined, port.Port)
	}
	docker := s.Container.Docker
	hasPorts := len(s.Ports)+len(defined) > 0
	switch {
	case !idPattern.MatchString(id):
		return invalid("/id", "must fully match regular expression for a path of lower-case names")
	case p.reservesIDs() && slices.Contains([]string{"restart", "tasks", "versions"}, path.Base(id)):
		return invalid("/id", "must not end with any of the following reserved keywords: restart, tasks, versions")
	case len(s.URIs) > 0 && len(s.Fetch) > 0:
		return invalid("/", "You cannot specify both uris and fetch fields")
	case s.Ports != nil && s.PortDefinitions != nil && !slices.Equal(s.Ports, defined):
		return invalid("/", "You cannot specify both ports and port definitions")
	case s.IPAddress != nil && hasPorts:
		return invalid("/", "You cannot specify both an IP address and ports")
	case len(s.Networks) > 0 && (s.IPAddress != nil || docker.Network != ""):
		return invalid("/networks", "must not be combined with ipAddress or container.docker.network")
	case s.Container.PortMappings != nil && docker.PortMappings != nil:
		return invalid("/container/portMappings", "must not be combined with container.docker.portMappings")
	case len(s.Networks) > 0 && s.mode() != modeHost && hasPorts:
		return invalid("/portDefinitions", "port definitions are only allowed with host-mode networking")
	case p.networks() && s.mode() == modeHost && len(s.mappings()) > 0:
		return invalid("/container/portMappings", "port mappings are not allowed with host-mode networking")
	case docker.Network == "USER" && !p.userNetworks():
		return checkEnum("/container/docker/network", docker.Network, "HOST", "BRIDGE", "NONE")
	}
	return checkEnum("/container/docker/network", docker.Network, "HOST", "BRIDGE", "USER", "NONE")
}

func checkEnum(field, value string, known ...string) *refusal {
	if value == "" || slices.Contains(known, value) {
		return nil
	}
	return unprocessable("Invalid JSON", field, fmt.Sprintf("error.unknown.enum.literal %s", value))
}

func firstRefusal(all ...*refusal) *refusal {
	for _, r := range all {
		if r != nil {
			return r
		}
	}
	return nil
}

// checkApp validates a normalised app.
func (p profile) checkApp(s *spec) *refusal {
	capacity := s.UpgradeStrategy
	switch {
	case s.Cmd != "" && len(s.Args) > 0, s.Cmd == "" && len(s.Args) == 0 && s.Container.Docker.Image == "":
		return invalid("/", "AppDefinition must either contain one of 'cmd' or 'args', and/or a 'container'.")
	case s.Instances != nil && *s.Instances < 0:
		return invalid("/instances", "error.min")
	case s.Instances != nil && *s.Instances > maxInstances:
		return invalid("/instances", fmt.Sprintf("the simulator runs at most %d tasks of an app", maxInstances))
	case min(s.CPUs, s.Mem, s.Disk) < 0:
		return invalid("/", "resources must not be negative")
	case min(capacity.MinimumHealthCapacity, capacity.MaximumOverCapacity) < 0,
		max(capacity.MinimumHealthCapacity, capacity.MaximumOverCapacity) > 1:
		return invalid("/upgradeStrategy", "capacities must be between 0 and 1")
	}
	return firstRefusal(
		checkEnum("/container/type", s.Container.Type, "DOCKER", "MESOS"),
		checkEnum("/killSelection", s.KillSelection, "YOUNGEST_FIRST", "OLDEST_FIRST"),
		checkNetworks(s), checkPorts(s), p.checkHealthChecks(s), checkReadinessChecks(s))
}

func checkNetworks(s *spec) *refusal {
	for _, network := range s.Networks {
		if r := checkEnum("/networks/mode", network.Mode, modeHost, modeBridge, modeContainer); r != nil {
			return r
		}
		if len(s.Networks) > 1 && network.Mode != modeContainer {
			return invalid("/networks", "May specify a single host network, single bridge network, or else 1-to-n container networks")
		}
	}
	return nil
}

func checkPorts(s *spec) *refusal {
	names, numbers := map[string]bool{}, map[int]bool{}
	for _, port := range s.ports() {
		switch {
		case min(port.ServicePort, port.ContainerPort) < 0, max(port.ServicePort, port.ContainerPort) > 65535:
			return invalid("/portDefinitions", "Ports must be between 0 and 65535.")
		case port.Name != "" && names[port.Name]:
			return invalid("/portDefinitions", "Port names must be unique.")
		case port.ServicePort != 0 && numbers[port.ServicePort] && s.PortDefinitions != nil:
			return invalid("/portDefinitions", "Ports must be unique.")
		}
		names[port.Name], numbers[port.ServicePort] = true, true
		if r := checkEnum("/portDefinitions/protocol", port.Protocol, "tcp", "udp", "udp,tcp", "tcp,udp"); r != nil {
			return r
		}
	}
	return nil
}

func (p profile) checkHealthChecks(s *spec) *refusal {
	protocols := []string{"HTTP", "HTTPS", "TCP", "COMMAND"}
	if p.instances() {
		protocols = append(protocols, "MESOS_HTTP", "MESOS_HTTPS", "MESOS_TCP")
	}
	mesos := 0
	for i, check := range s.HealthChecks {
		field := fmt.Sprintf("/healthChecks(%d)", i)
		if r := checkEnum(field+"/protocol", check.Protocol, protocols...); r != nil {
			return r
		}
		if strings.HasPrefix(check.Protocol, "MESOS_") {
			mesos++
		}
		indexed := check.PortIndex != nil && *check.PortIndex >= 0 && *check.PortIndex < len(s.ports())
		if check.Protocol != "COMMAND" && check.Port == nil && !indexed {
			return invalid(field, "Health check port indices must address an element of the ports array or container port mappings.")
		}
	}
	if mesos > 1 {
		return invalid("/healthChecks", "AppDefinition can contain at most one Mesos health check.")
	}
	return nil
}

func checkReadinessChecks(s *spec) *refusal {
	if len(s.ReadinessChecks) == 0 {
		return nil
	}
	check := s.ReadinessChecks[0]
	switch {
	case len(s.ReadinessChecks) > 1:
		return invalid("/readinessChecks", "may hold at most one check")
	case !slices.ContainsFunc(s.ports(), func(p portSpec) bool { return p.Name == check.PortName }):
		return invalid("/readinessChecks(0)/portName", "is not one of the app's port names")
	case check.TimeoutSeconds >= check.IntervalSeconds:
		return invalid("/readinessChecks(0)/timeoutSeconds", "must be less than intervalSeconds")
	}
	return checkEnum("/readinessChecks(0)/protocol", check.Protocol, "HTTP", "HTTPS")
}
