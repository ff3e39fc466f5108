package summary

import "github.com/pacer-lb/pacer/api/v1alpha1"

// fromAddress says why a service has no address from its pool, that it waits for one, and what is amiss with the one it has.
func fromAddress(svc *v1alpha1.LoadBalancerService) (denied, waiting, degraded cause) {
	if svc.Spec.AwaitsAddress() {
		waiting = cause{v1alpha1.ReasonProgressing, "waiting for an address from the pool " + svc.Spec.Settings().AddressPool()}
	}
	switch problem := svc.Status.AddressProblem; {
	case problem == nil:
	case !problem.Blocking:
		degraded = cause{problem.Reason, problem.Message}
	case svc.Spec.AwaitsAddress():
		denied = cause{problem.Reason, problem.Message}
	}
	return denied, waiting, degraded
}
