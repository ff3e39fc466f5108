package balancer

import (
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// Behind returns the service as it may be served by listeners that have these guards. A member whose
// task asks for a guard that one of them lacks is barred: it stays if it is on the device, and is never added.
func (s *Service) Behind(listeners ...[]v1alpha1.Guard) *Service {
	if !s.Guarded() {
		return s
	}
	unmet := map[*v1alpha1.GuardSet][]v1alpha1.Guard{}
	svc := *s
	svc.Members = slices.Clone(s.Members)
	for i := range svc.Members {
		m := &svc.Members[i]
		if _, known := unmet[m.Asks]; !known && m.Asks != nil {
			unmet[m.Asks] = firstUnmet(m.Asks.Guards, listeners)
		}
		m.Barred = unmet[m.Asks]
		if len(m.Barred) == 0 {
			continue
		}
		m.Unconfirmed = true
		if m.Successor { // What the device has at this address was admitted for another task.
			m.Drain = v1alpha1.DrainOffline
		}
	}
	return &svc
}

// Guarded reports whether any member asks for a guard.
func (s *Service) Guarded() bool {
	return slices.ContainsFunc(s.Members, func(m Member) bool { return m.Asks != nil })
}

func firstUnmet(asked []v1alpha1.Guard, listeners [][]v1alpha1.Guard) []v1alpha1.Guard {
	for _, inForce := range listeners {
		if unmet := v1alpha1.Unmet(asked, inForce); len(unmet) > 0 {
			return unmet
		}
	}
	// Even a pool with no listener may be behind one that pacer does not own.
	return slices.DeleteFunc(slices.Clone(asked), func(g v1alpha1.Guard) bool { return g.Kind != v1alpha1.GuardUnsupported })
}

// Awaited reports whether a member that is not on the device belongs in a report. One of unknown health does not.
func (m Member) Awaited() bool { return !m.Unconfirmed || len(m.Barred) > 0 }

// ReportBarred warns of the members that ask for a guard that is not in force.
func (r *Report) ReportBarred(members []Member) {
	barred := slices.DeleteFunc(slices.Clone(members), func(m Member) bool { return len(m.Barred) == 0 })
	if len(barred) > 0 {
		r.Warn("%d of %d tasks ask for a guard that is not in force (%s), so no such task joins",
			len(barred), len(members), v1alpha1.DescribeGuards(barred[0].Barred))
	}
}

// unknownGuards stands in for guards that a member names and its set lacks.
var unknownGuards = &v1alpha1.GuardSet{Guards: []v1alpha1.Guard{{Kind: v1alpha1.GuardUnsupported}}}

func guardsOf(m v1alpha1.Member, set v1alpha1.MemberSet) *v1alpha1.GuardSet {
	if m.Guards == "" {
		return nil
	}
	if i := slices.IndexFunc(set.Guards, func(g v1alpha1.GuardSet) bool { return g.ID == m.Guards }); i >= 0 {
		return &set.Guards[i]
	}
	return unknownGuards
}
