package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

const maxNamed = 5

// turnedOff says that the service takes no traffic, or that it would not after a failover.
func turnedOff(svc *v1alpha1.LoadBalancerService, serving *v1alpha1.DeviceStatus) cause {
	var devices []string
	for _, report := range svc.Status.Devices {
		if report.Disabled {
			devices = append(devices, report.Name)
		}
	}
	const fix = "; pacer service enable turns it on"
	switch decision := svc.Spec.Switch; {
	case len(devices) == 0:
		return cause{}
	case decision.Disables():
		return cause{v1alpha1.ReasonDisabled, "an operator disabled it (" + cmp.Or(decision.Reason, "no reason given") + ")" + fix}
	case serving != nil && !serving.Disabled:
		return cause{v1alpha1.ReasonDisabled, serving.Name + " serves it, but it is disabled on " + strings.Join(devices, ", ") + fix}
	}
	return cause{v1alpha1.ReasonDisabled, "it is disabled on " + strings.Join(devices, ", ") + ", and pacer leaves it so" + fix}
}

func membersTurnedOff(status *v1alpha1.LoadBalancerServiceStatus) cause {
	for _, report := range status.Devices {
		var members []string
		for _, m := range report.Members {
			if m.ByHand {
				members = append(members, m.Member)
			}
		}
		if more := len(members) - maxNamed; more > 0 {
			members = append(slices.Clip(members[:maxNamed]), fmt.Sprintf("%d more", more))
		}
		if len(members) > 0 {
			return cause{v1alpha1.ReasonDisabledByHand,
				report.Name + ": turned off on the device, and left off until pacer member enable: " + strings.Join(members, ", ")}
		}
	}
	return cause{}
}
