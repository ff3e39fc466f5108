package summary

import (
	"net"
	"slices"
	"strconv"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// The reasons for which a service has nobody to send traffic to.
const (
	// ReasonNoMemberUp is for one that has members or tasks, none of which serves.
	ReasonNoMemberUp = "NoMemberUp"
	// ReasonNoMembers is for one that has neither, as when its app is scaled to zero.
	ReasonNoMembers = "NoMembers"
)

// Members are the counts of one service.
type Members struct{ Total, Up, Down, Checking, Drained, LeftOut int }

// CountMembers goes by the device that serves the traffic, as the columns do.
func CountMembers(svc *v1alpha1.LoadBalancerService, balancers []v1alpha1.LoadBalancer) (m Members) {
	report := svc.ServingReport(balancers)
	if report == nil {
		return m
	}
	m.Total, m.Up = int(report.Total), int(report.Up)
	for _, member := range report.Members {
		switch member.State {
		case v1alpha1.MemberDown:
			m.Down++
		case v1alpha1.MemberChecking:
			m.Checking++
		case v1alpha1.MemberDisabled, v1alpha1.MemberOffline:
			m.Drained++
		}
	}
	if svc.Status.Source != nil {
		m.LeftOut = int(svc.Status.Source.LeftOutCount)
	}
	return m
}

// Outage returns why a service's address has no member to answer it. It is empty if it has one, or is not meant to answer.
func Outage(svc *v1alpha1.LoadBalancerService, balancers []v1alpha1.LoadBalancer) (reason string) {
	report := svc.ServingReport(balancers)
	if report == nil || report.Disabled || svc.Spec.State == v1alpha1.StateAbsent || svc.Status.Address == "" {
		return ""
	}
	switch m := CountMembers(svc, balancers); {
	case m.Up > 0 || m.Checking > 0:
		return ""
	case m.Total+m.LeftOut > 0:
		return ReasonNoMemberUp
	}
	return ReasonNoMembers
}

// Use is how far a device still uses a member.
type Use int

// The uses, from the least.
const (
	// Unused is found down, drained and idle, or on a device that has no member at all.
	Unused Use = iota
	// MayBeUsed is neither known to be up nor known to be idle. One that is being checked or added may serve by now.
	MayBeUsed
	// InUse is up, and not draining.
	InUse
)

// UseOf reads a device's report, which lists only the members that are draining or not up.
func UseOf(report *v1alpha1.DeviceStatus, member v1alpha1.Member) Use {
	address := net.JoinHostPort(member.Address, strconv.Itoa(int(member.Port)))
	i := slices.IndexFunc(report.Members, func(listed v1alpha1.MemberStatus) bool {
		return listed.Member == address || listed.TaskID != "" && listed.TaskID == member.TaskID
	})
	switch {
	case i < 0 && report.Up > 0:
		return InUse
	case i < 0 && report.Total == 0 && len(report.Members) == 0:
		return Unused
	case i < 0:
		return MayBeUsed // The list may be cut short.
	}
	open := report.Members[i].Connections
	if open != nil && *open == 0 || open == nil && report.Members[i].State == v1alpha1.MemberDown {
		return Unused
	}
	return MayBeUsed
}

// HasUnnamedMembers reports whether a device has more members up than the named ones account for, as after a lost store.
func HasUnnamedMembers(devices []v1alpha1.DeviceStatus, named int) bool {
	for _, device := range devices {
		namedUp := named
		for _, member := range device.Members {
			if member.TaskID != "" && member.State != v1alpha1.MemberUp {
				namedUp--
			}
		}
		if int(device.Up) > max(namedUp, 0) {
			return true
		}
	}
	return false
}
