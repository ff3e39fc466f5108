package services

import (
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
)

// ReasonLastMembers is the problem of a service that keeps members which fail a check in Marathon.
const ReasonLastMembers = "LastMembersFailing"

// monitored is what the devices last said of a service's members.
type monitored struct {
	// checked is false where a device would call a dead member up.
	checked bool
	devices []deviceView
	mostUp  int
}

type deviceView struct {
	notUp map[string]bool
	// hasUnconfirmed says that the device has more members than the confirmed ones.
	hasUnconfirmed bool
}

func monitoredOf(svc *v1alpha1.LoadBalancerService) monitored {
	confirmed := 0
	for _, set := range svc.Spec.MemberSets {
		for _, member := range set.Members {
			if !member.Unconfirmed {
				confirmed++
			}
		}
	}
	view := monitored{checked: !svc.Spec.Settings().Unmonitored()}
	for _, device := range svc.Status.Devices {
		if device.Up == 0 {
			continue
		}
		view.mostUp = max(view.mostUp, int(device.Up))
		notUp := make(map[string]bool, len(device.Members))
		for _, member := range device.Members {
			notUp[member.Member] = true
		}
		view.devices = append(view.devices, deviceView{notUp: notUp, hasUnconfirmed: int(device.Total) > confirmed})
	}
	return view
}

// has reports whether a device may be sending the member traffic. A status lists only the members that are not up.
func (v monitored) has(member v1alpha1.Member) bool {
	return slices.ContainsFunc(v.devices, func(device deviceView) bool {
		return !device.notUp[endpointOf(member).String()] && (!member.Unconfirmed || device.hasUnconfirmed)
	})
}

// vouchesFor reports whether a device's own monitor has the member up.
func (v monitored) vouchesFor(member v1alpha1.Member) bool { return v.checked && v.has(member) }

// keepLastMembers puts back the members that leave for a failed Marathon check alone, if the pool would otherwise
// serve nobody. Marathon may be cut off from tasks that the device reaches. failing holds them by their set's name.
func (m *merge) keepLastMembers(failing map[string][]v1alpha1.Member) {
	count := 0
	for _, members := range failing {
		count += len(members)
	}
	// A report that predates a new member does not list it as down, so the count must show it too.
	if count == 0 || (m.monitored.mostUp > count && m.othersServe()) {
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
	lost := map[string]bool{}
	for _, l := range m.losses {
		lost[l.Task] = true
	}
	for _, set := range m.sets {
		if set.FromKubernetes() || (set.Weight != nil && *set.Weight == 0) {
			continue
		}
		for _, member := range set.Members {
			_, stored := m.before[member.TaskID]
			if (stored || !set.FromApp()) && !member.Unconfirmed && !lost[member.TaskID] && m.monitored.has(member) {
				return true
			}
		}
	}
	return false
}

// implausible reports whether a member's task is listed as unfit with no word of the change, as in a faulty reply.
func (m *merge) unfitUnannounced(member v1alpha1.Member) bool {
	if member.Unconfirmed && !m.monitored.has(member) {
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
