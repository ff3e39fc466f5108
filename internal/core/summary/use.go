package summary

import (
	"net"
	"slices"
	"strconv"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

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
