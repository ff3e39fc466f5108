package v1alpha1

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
)

const (
	// HeartbeatPeriod is how often a member of the fleet renews status.heartbeat.
	HeartbeatPeriod = 15 * time.Second
	// SilenceLimit is how long the central pacer waits for a heartbeat before it calls the member silent.
	SilenceLimit = time.Minute
	// ReasonSilent is why such a member is not Ready.
	ReasonSilent = "Silent"
)

const (
	// FleetLabel marks the LoadBalancer of an HAProxy that `pacer haproxy` drives.
	FleetLabel = "pacer.dev/fleet"
	// FleetIDAnnotation tells apart two members of a fleet that ask for one name.
	FleetIDAnnotation = "pacer.dev/fleet-id"
)

// InFleet reports whether a process beside the device drives it, and not the central pacer.
func (lb *LoadBalancer) InFleet() bool { return lb.Labels[FleetLabel] != "" }

// Silent reports whether the device is a member of the fleet whose heartbeat has stopped.
func (lb *LoadBalancer) Silent() bool {
	ready := meta.FindStatusCondition(lb.Status.Conditions, ConditionReady)
	return ready != nil && ready.Reason == ReasonSilent
}
