package labels

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

var labelHACheckPort = define("HAPROXY_n_BACKEND_HEALTHCHECK_PORT_INDEX")

// readHAProxyCheck takes the port's first check, as a backend has only one, and reports whether it calls for the mode http.
func readHAProxyCheck(r *reader, s *v1alpha1.Settings) bool {
	probed := readCheckPort(r)
	first, own := r.firstCheck(r.index)
	found := own
	if !own {
		first, found = r.firstCheck(probed)
	}
	if !found {
		if probed != r.index {
			r.ignore(labelHACheckPort, "neither port has a health check")
		}
		return false
	}
	monitor, ok := r.monitor(first)
	if !ok {
		return false
	}
	if probed != r.index {
		monitor.Port = 0
		s.HAProxy.CheckPortIndex = new(int32(probed))
	}
	monitor.Failures = new(min(*monitor.Failures+1, maxFailures))
	s.Monitors = []v1alpha1.Monitor{monitor}
	if !own { // As in marathon-lb, every kind of HTTP counts in a check that is borrowed.
		return monitor.Type != v1alpha1.MonitorTCP
	}
	return cmp.Or(r.app.HealthChecks[first].Protocol, defaultProtocol) == "HTTP"
}

// firstCheck returns the position of a port's first health check.
func (r *reader) firstCheck(portIndex int) (position int, found bool) {
	named, implied := (&reader{app: r.app, ports: r.ports, index: portIndex}).checks()
	if len(named)+len(implied) == 0 {
		return 0, false
	}
	return slices.Min(append(named, implied...)), true
}

// readCheckPort returns the index of the port to probe.
func readCheckPort(r *reader) int {
	value, ok := r.word(labelHACheckPort)
	if !ok {
		return r.index
	}
	index, err := strconv.Atoi(value)
	if err != nil || index < 0 || index >= len(r.ports) {
		r.refuse(labelHACheckPort, "is not the index of one of the app's ports, from 0 to %d", len(r.ports)-1)
		return r.index
	}
	return index
}

// probedPort returns the port that CheckPortIndex names, as the tasks of one version have it.
func probedPort(app *workload.App, version string, opts Options) *workload.Port {
	if opts.checkPortIndex == nil || *opts.checkPortIndex < 0 || int(*opts.checkPortIndex) >= len(app.ServicePorts()) {
		return nil
	}
	if port, found := app.PortIn(version, int(*opts.checkPortIndex)); found {
		return &port
	}
	return nil
}

// checkPort is 0 unless the task has the probed port at the member's address.
func (p *taskPort) checkPort(task *workload.Task, member netip.AddrPort, opts Options) int32 {
	if p == nil || p.probed == nil {
		return 0
	}
	probed, err := p.probed.Endpoint(task, opts.PreferContainerAddress)
	if err != nil || probed.Addr() != member.Addr() {
		return 0
	}
	return int32(probed.Port())
}
