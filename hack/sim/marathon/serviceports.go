package marathonsim

import (
	"fmt"
	"net/http"
	"slices"
)

const (
	minServicePort = 10000
	maxServicePort = 20000
)

// servicePorts counts the apps that use each service port.
type servicePorts struct {
	users  map[int]int
	cursor int
}

func (s *servicePorts) count(d *definition, delta int) {
	if d == nil {
		return
	}
	for _, port := range d.servicePorts() {
		s.users[port] += delta
	}
}

func (s *servicePorts) next(taken map[int]bool) (int, bool) {
	const span = maxServicePort - minServicePort + 1
	for range span {
		port := minServicePort + s.cursor%span
		s.cursor++
		if s.users[port] == 0 && !taken[port] {
			return port, true
		}
	}
	return 0, false
}

// assignServicePorts replaces the zeros in doc, first with the app's earlier
// ports. taken holds the ports of the other apps in the same write.
func (c *Cluster) assignServicePorts(doc object, earlier *definition, taken map[int]bool) *refusal {
	s := specOf(doc)
	ports := s.servicePorts()
	var own []int
	if earlier != nil {
		own = earlier.servicePorts()
	}
	for _, port := range ports {
		shared := taken[port] || c.servicePorts.users[port] > 0 && !slices.Contains(own, port)
		if port != 0 && shared && !c.profile.sharesServicePorts() {
			return invalid("/", fmt.Sprintf("Requested service port %d conflicts with a service port in another app", port))
		}
		taken[port] = true
	}
	own = slices.DeleteFunc(own, func(port int) bool { return port == 0 || slices.Contains(ports, port) })
	for i := range ports {
		switch {
		case ports[i] != 0:
		case len(own) > 0:
			ports[i], own = own[0], own[1:]
		default:
			var ok bool
			if ports[i], ok = c.servicePorts.next(taken); !ok {
				return refuse(http.StatusUnprocessableEntity, "All ports in the range [%d-%d] are already in use", minServicePort, maxServicePort)
			}
			taken[ports[i]] = true
		}
	}
	set := func(entries []object, key string) {
		for i := range min(len(entries), len(ports)) {
			entries[i][key] = ports[i]
		}
	}
	set(children(doc, "portDefinitions"), "port")
	if s.mode() != modeHost {
		set(children(child(doc, "container"), "portMappings"), "servicePort")
		set(children(child(doc, "container", "docker"), "portMappings"), "servicePort")
	}
	if _, mirrored := doc["ports"]; mirrored {
		doc["ports"] = ports
	}
	return nil
}
