package v1alpha1

import "slices"

// CoveredBy reports whether lb is a unit of a pair that does not answer, while peer carries the traffic.
func (lb *LoadBalancer) CoveredBy(peer *LoadBalancer) bool {
	return lb.Status.Role != "" && !lb.Status.Reachable && peer.Status.Role == RoleActive && peer.Status.Reachable
}

// Covered reports whether one of the devices covers for lb. Nothing then waits for lb, which catches up when it returns.
func (lb *LoadBalancer) Covered(devices []*LoadBalancer) bool {
	return slices.ContainsFunc(devices, lb.CoveredBy)
}

// ServingReport returns the report of the device that carries the service's traffic: one that answers and is no standby,
// or failing that any that has the service. It is nil if none has.
func (s *LoadBalancerService) ServingReport(balancers []LoadBalancer) *DeviceStatus {
	var fallback *DeviceStatus
	for i := range s.Status.Devices {
		report := &s.Status.Devices[i]
		at := slices.IndexFunc(balancers, func(lb LoadBalancer) bool { return lb.Name == report.Name })
		if at < 0 || report.Placement == nil {
			continue
		}
		if device := &balancers[at].Status; device.Reachable && device.Role != RoleStandby {
			return report
		}
		fallback = report
	}
	return fallback
}
