package balancer

import (
	"cmp"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// Superseding reports whether another tool's deploy is replacing some of the members. Drivers then take their members from Weigh.
func (s *Service) Superseding() bool {
	return slices.ContainsFunc(s.Members, func(m Member) bool { return m.Superseded })
}

// standDown takes one superseded member offline for each member of the new version that the device has up.
// Marathon's checks run elsewhere, so they do not prove that this device can reach the new tasks.
func (s *Service) standDown(pool Pool) *Service {
	if !s.Superseding() {
		return s
	}
	svc := *s
	svc.Members = slices.Clone(s.Members)
	var old []*Member
	oldSets := map[string]bool{}
	for i := range svc.Members {
		if m := &svc.Members[i]; m.Superseded {
			oldSets[m.Set] = true
			old = append(old, m)
		}
	}
	up, notDown := s.successors(pool, oldSets)
	// Those that are off come first, and stay off while the new ones are only being checked, as after a restart.
	serves := func(m *Member) int { return min(pool[m.Address].Weight, 1) }
	slices.SortFunc(old, func(a, b *Member) int { return cmp.Or(serves(a)-serves(b), cmp.Compare(a.TaskID, b.TaskID)) })
	for i, m := range old {
		if i < up || (i < notDown && serves(m) == 0) {
			m.Drain = v1alpha1.DrainOffline
		}
	}
	return &svc
}

// successors counts the members outside the old sets that may take traffic.
func (s *Service) successors(pool Pool, oldSets map[string]bool) (up, notDown int) {
	for _, m := range s.Members {
		seen, present := pool[m.Address]
		if oldSets[m.Set] || m.Drain != "" || m.Weight == 0 || (m.Unconfirmed && !present) {
			continue
		}
		if seen.Health == Healthy {
			up++
		}
		if seen.Health != Unhealthy {
			notDown++
		}
	}
	return up, notDown
}
