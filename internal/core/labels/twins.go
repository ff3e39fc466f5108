package labels

import (
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// Twin is the other half of a pair of services of one app that want one name on a BIG-IP, one for tcp and one for udp.
// A name ends in the port, so one of them adds its protocol.
type Twin struct {
	// Object is the name of the other's LoadBalancerService.
	Object string
	// Plain is the name that both want.
	Plain string
}

// WithProtocol is the name of a service whose twin has the plain one.
func WithProtocol(plain string, mode v1alpha1.Mode) string {
	if mode == v1alpha1.ModeUDP {
		return plain + "_udp"
	}
	return plain + "_tcp"
}

// separateTwins leaves the plain name to the last port, as F5's controller did. read has the settings of each, valid or not.
func separateTwins(services []Service, read []*v1alpha1.Settings) {
	last := map[string]int{}
	for i, settings := range slices.Backward(read) {
		if settings == nil || settings.BigIP == nil || settings.BigIP.IApp != nil {
			continue
		}
		plain := settings.Name
		holder, taken := last[plain]
		if !taken {
			last[plain] = i
			continue
		}
		name := WithProtocol(plain, settings.Mode)
		if name == WithProtocol(plain, read[holder].Mode) || len(name) > maxNameLength {
			continue
		}
		settings.Name = name
		if lookup := services[i].Lookup; lookup != nil {
			lookup.Name = name
		}
		services[i].Twin = &Twin{Object: services[holder].Name, Plain: plain}
		services[holder].Twin = &Twin{Object: services[i].Name, Plain: plain}
	}
}
