package summary

import (
	"fmt"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// fromKubernetes judges the Kubernetes side. serving is the report of the device that carries the traffic, or nil.
func fromKubernetes(svc *v1alpha1.LoadBalancerService, serving *v1alpha1.DeviceStatus) (refused, degraded cause) {
	side, read := svc.Spec.Side(), svc.KubernetesStatus()
	switch {
	case side == nil:
		return refused, degraded
	case read == nil:
		refused = cause{v1alpha1.ReasonProgressing, "waiting to read the Service " + side.Reference()}
	case read.Problem != nil && read.Problem.Blocking:
		refused = cause{read.Problem.Reason, read.Problem.Message}
	case read.Problem != nil:
		degraded = cause{read.Problem.Reason, read.Problem.Message}
	}
	if handover := Handover(side, serving); handover != "" {
		if degraded.message != "" {
			handover += ": " + degraded.message
		}
		degraded = cause{v1alpha1.ReasonHandedOver, handover}
	}
	return refused, degraded
}

// Handover says which side has given its share to the other on a device, or is empty. report may be nil.
func Handover(side *v1alpha1.KubernetesSide, report *v1alpha1.DeviceStatus) string {
	if report == nil || report.Split == nil {
		return ""
	}
	const text = "%s has no healthy member on %s, so %s takes its %d%%"
	switch split := report.Split; {
	case side.Percent > 0 && split.KubernetesUp == 0 && split.MarathonUp > 0 && split.Percent == 0:
		return fmt.Sprintf(text, "Kubernetes", report.Name, "Marathon", side.Percent)
	case side.Percent < 100 && split.MarathonUp == 0 && split.Percent == 100:
		return fmt.Sprintf(text, "Marathon", report.Name, "Kubernetes", 100-side.Percent)
	}
	return ""
}

// splitColumn gives the Service and its actual share, and the wanted one if that differs.
func splitColumn(side *v1alpha1.KubernetesSide, serving *v1alpha1.DeviceStatus) string {
	switch {
	case side == nil:
		return ""
	case serving == nil || serving.Split == nil:
		return fmt.Sprintf("%s (wants %d%%)", side.Reference(), side.Percent)
	case serving.Split.Percent != side.Percent:
		return fmt.Sprintf("%s %d%% (wants %d%%)", side.Reference(), serving.Split.Percent, side.Percent)
	}
	return fmt.Sprintf("%s %d%%", side.Reference(), side.Percent)
}
