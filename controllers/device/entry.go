package device

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/core/summary"
)

const maxPending = 20

// entry turns a driver's report into this device's part of the status, or nil if the service is none of its business.
func (l *loop) entry(obj *v1alpha1.LoadBalancerService, report balancer.Report, state state) *v1alpha1.DeviceStatus {
	last := obj.Status.Device(l.name)
	if state.down != nil || report.Service == nil {
		return l.entryWhileDown(obj, last, state)
	}
	absent := obj.Spec.State == v1alpha1.StateAbsent
	untouched := report.Placement == nil && len(report.Pending) == 0 && report.Err == nil
	if untouched && !summary.Concerns(obj, l.identity()) && (!absent || last == nil) {
		return nil
	}
	entry := &v1alpha1.DeviceStatus{
		Name: l.name, ObservedGeneration: report.Service.Generation, Reason: v1alpha1.ReasonApplied,
		Placement: report.Placement, Addresses: report.Addresses, Total: report.Total, Up: report.Up, Split: report.Split,
		Members: shorten(report.Members), Pending: describe(report.Outstanding(), maxPending),
		Warnings: slices.Clip(report.Warnings), Disabled: report.Disabled, Kept: report.Kept, Sample: report.Sample,
	}
	if last != nil {
		entry.AppliedGeneration = last.AppliedGeneration
	}
	if bad := report.Service.Unusable; len(bad) > 0 {
		entry.Warnings = append(entry.Warnings, fmt.Sprintf("members with no valid IP address are left out: %q", bad[:min(len(bad), 3)]))
	}
	if object := l.repeatedDrift(obj.Name); object != "" {
		entry.Warnings = append(entry.Warnings, "something else keeps changing "+object)
	}
	refusal := refusalOf(report.Err)
	count := len(report.Differences())
	switch {
	case refusal != nil:
		entry.Reason, entry.Message = refusal.Reason, refusal.Message
	case report.Err != nil:
		entry.Reason, entry.Message = v1alpha1.ReasonProgressing, "will retry: "+report.Err.Error()
	case count == 0:
		entry.AppliedGeneration = report.Service.Generation
	case l.DryRun:
		entry.Reason, entry.Message = v1alpha1.ReasonDryRun, "would "+strings.Join(describe(report.Differences(), 3), "; ")
	case state.paused || obj.Spec.Paused:
		entry.Reason, entry.Message = v1alpha1.ReasonPaused, fmt.Sprintf("paused with %d changes pending; run pacer resume", count)
	default:
		entry.Reason, entry.Message = v1alpha1.ReasonProgressing, fmt.Sprintf("%d changes are pending", count)
	}
	l.reportInheritance(entry, report.Service)
	if state.paused || obj.Spec.Paused || l.DryRun {
		for i := range entry.Members {
			entry.Members[i].Connections = nil // Nothing is counted while paused, and unknown is not zero.
		}
	}
	return entry
}

// entryWhileDown keeps the last report, and only adds that a newer generation has not reached the device.
func (l *loop) entryWhileDown(obj *v1alpha1.LoadBalancerService, last *v1alpha1.DeviceStatus, state state) *v1alpha1.DeviceStatus {
	if last == nil && !summary.Concerns(obj, l.identity()) {
		return nil
	}
	entry := cmp.Or(last.DeepCopy(), &v1alpha1.DeviceStatus{Name: l.name})
	for i := range entry.Members {
		entry.Members[i].Connections = nil
	}
	if state.down != nil && (entry.AppliedGeneration != obj.Generation || entry.Reason != v1alpha1.ReasonApplied) {
		entry.ObservedGeneration = obj.Generation
		entry.Reason, entry.Message = reasonOf(state.down), state.down.Error()
	}
	return entry
}

// dropDeparted removes the reports of devices that are gone.
func dropDeparted(status *v1alpha1.LoadBalancerServiceStatus, balancers []v1alpha1.LoadBalancer) {
	status.Devices = slices.DeleteFunc(status.Devices, func(other v1alpha1.DeviceStatus) bool {
		return !slices.ContainsFunc(balancers, func(lb v1alpha1.LoadBalancer) bool { return lb.Name == other.Name })
	})
}

func setEntry(status *v1alpha1.LoadBalancerServiceStatus, name string, entry *v1alpha1.DeviceStatus) {
	status.Devices = slices.DeleteFunc(status.Devices, func(other v1alpha1.DeviceStatus) bool { return other.Name == name })
	if entry != nil {
		status.Devices = append(status.Devices, *entry)
	}
	slices.SortFunc(status.Devices, func(a, b v1alpha1.DeviceStatus) int { return strings.Compare(a.Name, b.Name) })
}

// shorten keeps every draining member, on which kills depend, and the first of the others.
func shorten(members []v1alpha1.MemberStatus) []v1alpha1.MemberStatus {
	others := 0
	return slices.DeleteFunc(slices.Clone(members), func(m v1alpha1.MemberStatus) bool {
		if len(m.DrainTokens) > 0 {
			return false
		}
		others++
		return others > v1alpha1.MaxListedMembers
	})
}

func describe(changes []balancer.Change, limit int) []string {
	var texts []string
	for i, change := range changes {
		if i == limit {
			return append(texts, fmt.Sprintf("and %d more", len(changes)-limit))
		}
		texts = append(texts, change.String())
	}
	return texts
}
