// Package summary derives conditions and columns from the parts of a status.
// Whoever writes a part calls it in the same write, so the two never disagree.
package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/terminal"
)

const maxMessage = 4096

// cause is a reason with its message. The zero value means that there is nothing to say.
type cause struct{ reason, message string }

func (f cause) condition(kind string, status metav1.ConditionStatus, generation int64) metav1.Condition {
	message := terminal.Clip(f.message, maxMessage)
	return metav1.Condition{Type: kind, Status: status, ObservedGeneration: generation, Reason: f.reason, Message: message}
}

// Service recomputes everything in the status except the source and device reports.
func Service(svc *v1alpha1.LoadBalancerService, balancers []v1alpha1.LoadBalancer) {
	status := &svc.Status
	status.ObservedGeneration = svc.Generation
	devices := Expected(svc, balancers)
	blocked, standbyBehind := fromDevices(svc, devices)
	invalid, sourceWarning := fromSource(status.Source)
	serving := svc.ServingReport(balancers)
	refused, shifted := fromKubernetes(svc, serving)
	if refused.reason == v1alpha1.ReasonProgressing { // Any device's word says more.
		blocked = cmp.Or(blocked, refused)
		refused = cause{}
	}
	noAddress, awaitsAddress, addressWarning := fromAddress(svc)
	unready := cmp.Or(invalid, fromSettings(&svc.Spec, len(devices)), noAddress, refused, blocked, awaitsAddress)
	if svc.Spec.State == v1alpha1.StateAbsent {
		unready = cmp.Or(blocked, cause{v1alpha1.ReasonRemoving, "the devices are removing the service"})
	}

	disabled := turnedOff(svc, serving)
	verdict := cmp.Or(disabled, cause{v1alpha1.ReasonApplied, "the devices accepted this generation"})
	ready := verdict.condition(v1alpha1.ConditionReady, metav1.ConditionTrue, svc.Generation)
	if unready.reason != "" {
		ready = unready.condition(v1alpha1.ConditionReady, metav1.ConditionFalse, svc.Generation)
	}
	reconciling, stalled := cause{}, unready
	if isTransient(unready.reason) {
		reconciling, stalled = unready, cause{}
	}
	degraded := cmp.Or(disabled, shifted, sourceWarning, addressWarning, standbyBehind, warning(status), membersTurnedOff(status))
	meta.SetStatusCondition(&status.Conditions, ready)
	setWhileTrue(&status.Conditions, svc.Generation, v1alpha1.ConditionReconciling, reconciling)
	setWhileTrue(&status.Conditions, svc.Generation, v1alpha1.ConditionStalled, stalled)
	setWhileTrue(&status.Conditions, svc.Generation, v1alpha1.ConditionDegraded, degraded)
	setWhileTrue(&status.Conditions, svc.Generation, v1alpha1.ConditionOverridden, overridden(&svc.Spec))
	status.Ready, status.Reason = ready.Status, ready.Reason
	columns(svc, serving)
}

// Expected returns the devices whose report the service needs.
func Expected(svc *v1alpha1.LoadBalancerService, balancers []v1alpha1.LoadBalancer) (expected []*v1alpha1.LoadBalancer) {
	for i := range balancers {
		if lb := &balancers[i]; Concerns(svc, &lb.Status) || svc.Status.Device(lb.Name) != nil {
			expected = append(expected, lb)
		}
	}
	slices.SortFunc(expected, func(a, b *v1alpha1.LoadBalancer) int { return strings.Compare(a.Name, b.Name) })
	return expected
}

// Concerns reports whether a service names the device. A retirement with no settings is an orphan's, which any device may hold.
func Concerns(svc *v1alpha1.LoadBalancerService, device *v1alpha1.LoadBalancerStatus) bool {
	settings := cmp.Or(svc.Spec.Settings(), svc.Spec.Generated)
	return device.Serves(settings) || (settings == nil && svc.Spec.State == v1alpha1.StateAbsent)
}

// Accepted reports whether the named device has accepted the service's current generation.
func Accepted(svc *v1alpha1.LoadBalancerService, device string) bool {
	report := svc.Status.Device(device)
	return report != nil && report.AppliedGeneration == svc.Generation && report.Reason == v1alpha1.ReasonApplied
}

// isTransient reports whether a reason goes away without a person's help.
func isTransient(reason string) bool {
	return reason == v1alpha1.ReasonProgressing || reason == v1alpha1.ReasonRemoving || reason == v1alpha1.ReasonUnreachable
}

func fromDevices(svc *v1alpha1.LoadBalancerService, devices []*v1alpha1.LoadBalancer) (blocked, standbyBehind cause) {
	accepting := slices.DeleteFunc(slices.Clone(devices), func(lb *v1alpha1.LoadBalancer) bool { return !Accepted(svc, lb.Name) })
	var silent []string
	for _, lb := range devices {
		if Accepted(svc, lb.Name) {
			continue
		}
		found := cause{v1alpha1.ReasonProgressing, "waiting for " + lb.Name}
		if report := svc.Status.Device(lb.Name); report != nil && report.ObservedGeneration == svc.Generation {
			found = cause{cmp.Or(report.Reason, found.reason), lb.Name + ": " + report.Message}
		} else if lb.InFleet() {
			silent = append(silent, lb.Name)
			continue
		}
		switch {
		case lb.Covered(accepting):
			standbyBehind = cause{v1alpha1.ReasonStandbyBehind, lb.Name + " is away and will catch up when it returns"}
		case blocked.reason == "" || (isTransient(blocked.reason) && !isTransient(found.reason)):
			blocked = found
		}
	}
	if len(silent) > 0 {
		waiting := "waiting for " + strings.Join(silent, ", ") + " of the fleet; if one is gone for good, run pacer forget"
		blocked = cause{cmp.Or(blocked.reason, v1alpha1.ReasonProgressing), strings.TrimPrefix(blocked.message+"; "+waiting, "; ")}
	}
	return blocked, standbyBehind
}

func fromSource(source *v1alpha1.SourceStatus) (invalid, degraded cause) {
	if source == nil {
		return invalid, degraded
	}
	for _, problem := range source.Problems {
		into := &degraded
		if problem.Blocking {
			into = &invalid
		}
		if into.reason == "" {
			*into = cause{problem.Reason, problem.Message}
		} else {
			into.message += "; " + problem.Message
		}
	}
	if source.Held {
		degraded = cause{v1alpha1.ReasonRemovalHeld,
			"vanished from Marathon unannounced, or is listed as unfit, and nothing is removed; if that is intended, run pacer release"}
	}
	return invalid, degraded
}

func fromSettings(spec *v1alpha1.LoadBalancerServiceSpec, devices int) cause {
	switch {
	case spec.Declared == nil && spec.Generated == nil:
		return cause{v1alpha1.ReasonNoSettings, "neither spec.generated nor spec.declared is set"}
	case spec.Declared == nil && needsApproval(spec):
		return cause{v1alpha1.ReasonAwaitingApproval, "no settings are approved yet: run pacer export, review the file and apply it"}
	case devices == 0:
		return cause{v1alpha1.ReasonNoDevice, "no device of this installation has the partition or group that the settings name"}
	}
	return cause{}
}

func needsApproval(spec *v1alpha1.LoadBalancerServiceSpec) bool {
	return spec.Source != nil && spec.Source.RequireApproval
}

func overridden(spec *v1alpha1.LoadBalancerServiceSpec) cause {
	switch {
	case spec.Declared == nil || spec.Generated == nil || spec.Declared.Approves(spec.Generated):
		return cause{}
	case needsApproval(spec):
		return cause{v1alpha1.ReasonAwaitingApproval, "the labels ask for settings that are not approved yet: see pacer diff"}
	}
	return cause{v1alpha1.ReasonDeclaredDiffers, "spec.declared applies, and differs from what the labels ask for"}
}

func warning(status *v1alpha1.LoadBalancerServiceStatus) cause {
	for _, report := range status.Devices {
		if len(report.Warnings) > 0 {
			return cause{v1alpha1.ReasonDeviceWarning, report.Name + ": " + strings.Join(report.Warnings, "; ")}
		}
	}
	return cause{}
}

func columns(svc *v1alpha1.LoadBalancerService, serving *v1alpha1.DeviceStatus) {
	status := &svc.Status
	status.App, status.Partition, status.Address, status.Members = "", "", "", ""
	if from := svc.Spec.MembersFrom(); from != nil && (status.Source == nil || !status.Source.Gone) {
		status.App = from.App
	}
	if settings := cmp.Or(svc.Spec.Settings(), svc.Spec.Generated); settings != nil && settings.BigIP != nil {
		status.Partition = settings.BigIP.Partition
	}
	status.Split = splitColumn(svc.Spec.Side(), serving)
	if serving != nil {
		status.Address = strings.Join(serving.Addresses, ",")
		status.Members = fmt.Sprintf("%d/%d", serving.Up, serving.Total)
	}
}

// setWhileTrue keeps a condition present only while it holds, as kstatus expects.
func setWhileTrue(conditions *[]metav1.Condition, generation int64, kind string, found cause) {
	if found.reason == "" {
		meta.RemoveStatusCondition(conditions, kind)
		return
	}
	meta.SetStatusCondition(conditions, found.condition(kind, metav1.ConditionTrue, max(generation, 0)))
}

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
