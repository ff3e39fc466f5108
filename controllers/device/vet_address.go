package device

import (
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// The stand-ins are reserved for documentation, so no service should be in their way.
const (
	standInIPv4 = "203.0.113.255"
	standInIPv6 = "2001:db8::ffff"
)

// withAnyAddress lets a device judge settings whose pool gives an address only once they are in force.
func withAnyAddress(obj *v1alpha1.LoadBalancerService, next *v1alpha1.UpcomingService) *v1alpha1.Settings {
	if settings := obj.Spec.WithAddress(&next.Settings); settings != nil && next.Name == obj.Name {
		return settings
	}
	standIn := v1alpha1.AssignedAddress{Pool: next.Settings.AddressPool(), Address: standInIPv4}
	isIPv6 := func(network string) bool { return strings.Contains(network, ":") }
	if l := next.Settings.Listener; l != nil && slices.ContainsFunc(l.AllowedSources, isIPv6) {
		standIn.Address = standInIPv6
	}
	return (&v1alpha1.LoadBalancerServiceSpec{Address: &standIn}).WithAddress(&next.Settings)
}
