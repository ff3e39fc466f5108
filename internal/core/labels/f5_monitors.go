package labels

import (
	"cmp"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// Marathon's defaults for a health check.
const (
	defaultProtocol = "HTTP"
	defaultInterval = 60
	defaultTimeout  = 20
	defaultFailures = 3
)

// The limits of v1alpha1.Monitor.
const (
	maxMonitors   = 32
	maxSeconds    = 86400
	maxFailures   = 10000
	maxPathLength = 2048
	maxHostLength = 253
)

var labelMonitorHost = define("F5_n_MONITOR_HOST")

var hostHeader = regexp.MustCompile(`^[A-Za-z0-9_.-]+(:[0-9]+)?$`)

var monitorTypes = map[string]v1alpha1.MonitorType{
	"HTTP": v1alpha1.MonitorHTTP, "MESOS_HTTP": v1alpha1.MonitorHTTP,
	"HTTPS": v1alpha1.MonitorHTTPS, "MESOS_HTTPS": v1alpha1.MonitorHTTPS,
	"TCP": v1alpha1.MonitorTCP, "MESOS_TCP": v1alpha1.MonitorTCP,
}

var controlCharacter = regexp.MustCompile(`\p{Cc}`)

// checks returns the positions of the service's health checks: those that name its port, and
// those that name no port and so fall to the first. F5's controller missed the latter, so they
// must not shift the numbers in monitor names or change the default mode.
func (r *reader) checks() (named, implied []int) {
	for i, check := range r.app.HealthChecks {
		has := func(p workload.Port) bool { return hasNumber(p, check.Port) }
		switch {
		case check.Protocol == "COMMAND":
		case check.Port != 0:
			if has(r.ports[r.index]) || !slices.ContainsFunc(r.ports, has) {
				named = append(named, i)
			}
		case check.PortIndex != nil:
			if *check.PortIndex == r.index {
				named = append(named, i)
			}
		case r.index == 0:
			implied = append(implied, i)
		}
	}
	return named, implied
}

func hasNumber(p workload.Port, number int) bool {
	return p.Service == number || p.Container == number || p.Host == number
}

func defaultMode(r *reader) v1alpha1.Mode {
	named, _ := r.checks()
	for _, i := range named {
		if cmp.Or(r.app.HealthChecks[i].Protocol, defaultProtocol) == "HTTP" {
			return v1alpha1.ModeHTTP
		}
	}
	return v1alpha1.ModeTCP
}

func readMonitors(r *reader, s *v1alpha1.Settings) {
	named, implied := r.checks()
	for _, i := range append(named, implied...) {
		if monitor, ok := r.monitor(i); ok {
			s.Monitors = append(s.Monitors, monitor)
		}
	}
	if len(s.Monitors) > maxMonitors {
		r.fail(ReasonInvalidHealthCheck, "the port has %d health checks, and the limit is %d", len(s.Monitors), maxMonitors)
	}
}

// monitor translates the health check at position i.
func (r *reader) monitor(i int) (v1alpha1.Monitor, bool) {
	check := r.app.HealthChecks[i]
	kind, known := monitorTypes[cmp.Or(check.Protocol, defaultProtocol)]
	if !known {
		r.warn(ReasonInvalidHealthCheck, "healthChecks[%d] has the unknown protocol %s, and gives no monitor", i, quote(check.Protocol))
		return v1alpha1.Monitor{}, false
	}
	number := func(field string, value *int, fallback, lowest, highest int) int32 {
		if value == nil {
			return int32(fallback)
		}
		if *value < lowest || *value > highest {
			r.fail(ReasonInvalidHealthCheck, "healthChecks[%d].%s=%d is not from %d to %d", i, field, *value, lowest, highest)
		}
		return int32(*value)
	}
	monitor := v1alpha1.Monitor{
		Type:            kind,
		IntervalSeconds: number("intervalSeconds", check.IntervalSeconds, defaultInterval, 1, maxSeconds),
		TimeoutSeconds:  number("timeoutSeconds", check.TimeoutSeconds, defaultTimeout, 0, maxSeconds),
		Failures:        new(number("maxConsecutiveFailures", check.MaxConsecutiveFailures, defaultFailures, 0, maxFailures)),
	}
	if kind != v1alpha1.MonitorTCP {
		monitor.Path = monitorPath(r, i)
	}
	if check.Port < 0 || check.Port > math.MaxUint16 {
		r.fail(ReasonInvalidHealthCheck, "healthChecks[%d].port=%d is not from 1 to 65535", i, check.Port)
	} else if !hasNumber(r.ports[r.index], check.Port) {
		monitor.Port = int32(check.Port)
	}
	return monitor, true
}

func readMonitorHost(r *reader, s *v1alpha1.Settings) {
	host, ok := r.word(labelMonitorHost)
	if !ok {
		return
	}
	if len(host) > maxHostLength || !hostHeader.MatchString(host) {
		r.refuse(labelMonitorHost, "is not a host name, with an optional :PORT")
		return
	}
	used := false
	for i := range s.Monitors {
		if s.Monitors[i].Type != v1alpha1.MonitorTCP {
			s.Monitors[i].Host = host
			used = true
		}
	}
	if !used {
		r.ignore(labelMonitorHost, "the port has no HTTP or HTTPS health check")
	}
}

func monitorPath(r *reader, check int) string {
	written := r.app.HealthChecks[check].Path
	if written == nil || *written == "" {
		return "/"
	}
	path := controlCharacter.ReplaceAllStringFunc(*written, url.PathEscape)
	if len(path) > maxPathLength {
		r.fail(ReasonInvalidHealthCheck, "healthChecks[%d].path=%s is longer than %d characters", check, quotePath(*written), maxPathLength)
	} else if path != *written {
		r.warn(ReasonInvalidHealthCheck, "healthChecks[%d].path=%s has a line break or another control character, "+
			"so the monitor asks for %s", check, quotePath(*written), quotePath(path))
	}
	return path
}

// quotePath leaves out the query, where a health check may have its key.
func quotePath(path string) string {
	if before, _, hasQuery := strings.Cut(path, "?"); hasQuery {
		path = before + "?…"
	}
	return quote(path)
}
