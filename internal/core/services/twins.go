package services

import (
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
)

// keepTwinName returns want under the name that history gives it, where a tcp and a udp service share a port.
// The one that has the plain name on a device keeps it, whichever port comes first.
func keepTwinName(stored *v1alpha1.LoadBalancerService, want *labels.Service, f *Facts) *labels.Service {
	if want == nil || want.Settings == nil {
		return want
	}
	return withName(want, twinName(stored, want, f))
}

func twinName(stored *v1alpha1.LoadBalancerService, want *labels.Service, f *Facts) string {
	plain := want.Settings.Name
	if want.Twin != nil {
		plain = want.Twin.Plain
	}
	long := labels.WithProtocol(plain, want.Settings.Mode)
	hadLong := stored.Spec.Generated != nil && stored.Spec.Generated.Name == long
	invalid := func(s labels.Service) bool { return s.Settings == nil }
	switch {
	case want.Twin == nil && hadLong && slices.ContainsFunc(f.Group(want.Group).Services, invalid):
		return long // A slip in the twin's labels hides it, but it still has the plain name.
	case want.Twin == nil, placedAs(stored, plain):
		return plain
	case hadLong, f.Stored != nil && placedAs(f.Stored(want.Twin.Object), plain):
		return long
	}
	return want.Settings.Name
}

func placedAs(svc *v1alpha1.LoadBalancerService, name string) bool {
	return svc != nil && slices.ContainsFunc(svc.Status.Devices, func(d v1alpha1.DeviceStatus) bool {
		return d.Placement != nil && d.Placement.Name == name
	})
}
