package v1alpha1

const (
	// FleetLabel marks the LoadBalancer of an HAProxy that `pacer haproxy` drives.
	FleetLabel = "pacer.dev/fleet"
	// FleetIDAnnotation tells apart two members of a fleet that ask for one name.
	FleetIDAnnotation = "pacer.dev/fleet-id"
)

// InFleet reports whether a process beside the device drives it, and not the central pacer.
func (lb *LoadBalancer) InFleet() bool { return lb.Labels[FleetLabel] != "" }
