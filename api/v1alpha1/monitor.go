package v1alpha1

import (
	"cmp"
	"strings"
)

// MonitorHost returns the Host header that one of the service's monitors sends.
func (s *Settings) MonitorHost(m Monitor) string {
	for _, route := range s.Routes {
		if !route.Wildcard() {
			return cmp.Or(m.Host, route.Host)
		}
	}
	// Tomcat and Django refuse a host name with an underscore.
	return cmp.Or(m.Host, strings.ReplaceAll(s.Name, "_", "-"))
}

// Unmonitored reports whether no device checks the service's members. What an iApp checks is
// up to its template, and a service with no settings keeps the monitors that it has.
func (s *Settings) Unmonitored() bool {
	if s == nil {
		return false
	}
	if s.BigIP != nil && (s.BigIP.IApp != nil || len(s.BigIP.Monitors) > 0) {
		return false
	}
	return len(s.Monitors) == 0
}

// CheckPortIndex returns which of each task's ports HAProxy probes, or nil for the member's own. Nil settings have none.
func (s *Settings) CheckPortIndex() *int32 {
	if s == nil || s.HAProxy == nil {
		return nil
	}
	return s.HAProxy.CheckPortIndex
}
