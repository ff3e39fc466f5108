package services

import (
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/summary"
)

// ReasonLastMembers is the problem of a service that keeps members which fail a check in Marathon.
const ReasonLastMembers = "LastMembersFailing"

// deviceUses reports whether a device may be sending the member traffic.
func (m *merge) deviceUses(member v1alpha1.Member) bool {
	return slices.ContainsFunc(m.stored.Status.Devices, func(report v1alpha1.DeviceStatus) bool {
		// An unconfirmed member is on the device only if that has more than the confirmed ones.
		return summary.UseOf(&report, member) == summary.InUse && (!member.Unconfirmed || int(report.Total) > m.confirmedCount())
	})
}

// monitorHasUp is false where there is no monitor, as a device would then call a dead member up.
func (m *merge) monitorHasUp(member v1alpha1.Member) bool {
	return !m.stored.Spec.Settings().Unmonitored() && m.deviceUses(member)
}

func countConfirmed(sets []v1alpha1.MemberSet) (count int) {
	for _, set := range sets {
		for _, member := range set.Members {
			if !member.Unconfirmed {
				count++
			}
		}
	}
	return count
}

// keepLastMembers puts back the members that leave for a failed Marathon check alone, if the pool would otherwise
// serve nobody. Marathon may be cut off from tasks that the device reaches. failing holds them by their set's name.
func (m *merge) keepLastMembers(failing map[string][]v1alpha1.Member) {
	count := 0
	for _, members := range failing {
		count += len(members)
	}
	// A report that predates a new member does not list it as down, so the count must show it too.
	moreUp := func(report v1alpha1.DeviceStatus) bool { return int(report.Up) > count }
	if count == 0 || (slices.ContainsFunc(m.stored.Status.Devices, moreUp) && m.othersServe()) {
		return
	}
	m.lastMembers = count
	for i := range m.sets {
		for _, member := range failing[m.sets[i].Name] {
			member.Unhealthy = true
			m.sets[i].Members = append(m.sets[i].Members, member)
		}
	}
}

// othersServe counts no member that is new in this pass, as no device has it yet, and none that is in doubt itself.
func (m *merge) othersServe() bool {
	lost := Items(m.losses)
	for _, set := range m.sets {
		if set.FromKubernetes() || (set.Weight != nil && *set.Weight == 0) {
			continue
		}
		for _, member := range set.Members {
			_, stored := m.before[member.TaskID]
			if (stored || !set.FromApp()) && !member.Unconfirmed && !lost[Item{m.stored.Name, member.TaskID}] && m.deviceUses(member) {
				return true
			}
		}
	}
	return false
}

// unfitUnannounced reports whether a member's task is listed as unfit with no word of the change, as in a faulty reply.
func (m *merge) unfitUnannounced(member v1alpha1.Member) bool {
	if member.Unconfirmed && !m.deviceUses(member) {
		return false // It never served.
	}
	switch m.leftOutFor[member.TaskID] {
	case labels.ReasonNotRunning, labels.ReasonNoPort:
		return true
	case labels.ReasonUnhealthy:
		return !member.Unhealthy && !m.cache.TaskFailing(member.TaskID)
	}
	return false
}

// AwaitsMonitors reports whether a change in the devices' reports can change what becomes of the service's members.
func AwaitsMonitors(svc *v1alpha1.LoadBalancerService) bool {
	source := svc.Status.Source
	return source != nil && slices.ContainsFunc(source.Problems, func(p v1alpha1.Problem) bool { return p.Reason == ReasonLastMembers })
}
