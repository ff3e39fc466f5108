package balancer

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// Split divides a service's traffic between its pods and its other members.
type Split struct {
	// Percent is the pods' share.
	Percent int32
	// Canaries holds the weights of member sets, which divide the other side's share.
	Canaries map[string]int32
}

// Health is a device's verdict on a member, whether or not the member is in service.
type Health int

// The verdicts. A member that is not on the device is Unchecked.
const (
	Unchecked Health = iota
	Healthy
	Unhealthy
)

// Seen is a member as a device has it.
type Seen struct {
	// Weight is 0 if the member gets no new traffic.
	Weight int
	Health Health
	// Pod says that the member has the mark of one that came from Kubernetes.
	Pod bool
}

// Pool is the members of one service on a device.
type Pool map[netip.AddrPort]Seen

// Weigh returns the members with the weights that they should have on a device that holds pool.
// A split needs that knowledge, since only healthy members can carry a share.
func (s *Service) Weigh(pool Pool, limits WeightRange) []Member {
	s = s.standDown(pool)
	strays := s.strayPods(pool)
	if s.Split == nil && len(strays) == 0 {
		return s.Members
	}
	members := slices.Concat(s.Members, strays)
	slices.SortFunc(members, func(a, b Member) int { return a.Address.Compare(b.Address) })
	var tasks, pods side
	for i := range members {
		m := &members[i]
		if _, present := pool[m.Address]; m.Drain != "" || (m.Unconfirmed && !present) {
			continue
		}
		if m.Pod {
			pods.add(m, pool)
		} else {
			tasks.add(m, pool)
		}
	}
	split := cmp.Or(s.Split, &Split{})
	strayServes := slices.ContainsFunc(strays, func(m Member) bool { return pool[m.Address].Health != Unhealthy })
	if strayServes || (len(tasks.members) == 0 && s.hidesTasks(pool)) {
		// One side is serving that the spec does not list, so there is nothing to weigh the other against.
		tasks.keepWeights(pool, split.Percent < 100)
		pods.keepWeights(pool, split.Percent > 0)
		return members
	}
	percent := float64(split.Percent)
	if (percent == 100 && pods.failsOverTo(tasks)) || (percent == 0 && tasks.failsOverTo(pods)) {
		percent = 50 // The failed side keeps a weight, so that it serves again as soon as its monitor passes.
	}
	weigh(slices.Concat(tasks.groups(100-percent, split.Canaries), pods.groups(percent, nil)), pool, limits)
	for _, m := range slices.Concat(tasks.members, pods.members) {
		weight, canary := split.Canaries[m.Set]
		m.Standby = m.Weight == 0 && (!canary || weight > 0)
	}
	return members
}

// strayPods are pods that take traffic while the spec has no list of pods, as after the loss of the store. They stay.
func (s *Service) strayPods(pool Pool) (strays []Member) {
	if s.PodsListed || s.Absent {
		return nil
	}
	for address, seen := range pool {
		if seen.Pod && seen.Weight > 0 && !s.Lists(address) {
			strays = append(strays, Member{Address: address, Pod: true, Unconfirmed: true, Weight: seen.Weight})
		}
	}
	return strays
}

// hidesTasks reports whether tasks are serving that nobody has listed yet.
func (s *Service) hidesTasks(pool Pool) bool {
	for address, seen := range pool {
		if s.KeepMembers && !seen.Pod && seen.Weight > 0 && seen.Health == Healthy && !s.Lists(address) {
			return true
		}
	}
	return false
}

// Lists reports whether the service has a member at an address.
func (s *Service) Lists(address netip.AddrPort) bool {
	_, found := slices.BinarySearchFunc(s.Members, address, func(m Member, at netip.AddrPort) int { return m.Address.Compare(at) })
	return found
}

// ReportSplit adds how the device divides the traffic now. members are what Weigh returned.
func (r *Report) ReportSplit(members []Member, pool Pool) {
	// A monitor's verdict on a new member decides whether a superseded one serves.
	r.Watching = r.Watching || r.Service.Superseding()
	if r.Service.Split == nil {
		if len(members) == len(r.Service.Members) {
			return
		}
		r.Watching = true
		r.Warn("Kubernetes members that the spec does not name keep their share, but are not followed; " +
			"restore spec.kubernetes, or run pacer shift with --service")
	}
	drained := map[netip.AddrPort]bool{}
	for _, m := range members {
		drained[m.Address] = m.Drain != ""
		r.Watching = r.Watching || m.Standby
	}
	r.Split = &v1alpha1.SplitStatus{}
	var all, pods int
	for address, seen := range pool {
		switch {
		case seen.Health != Healthy || drained[address]:
			continue
		case seen.Pod:
			r.Split.KubernetesUp++
			pods += seen.Weight
		default:
			r.Split.MarathonUp++
		}
		all += seen.Weight
	}
	r.Split.Percent = percentOf(pods, all)
	// A side that is down will want its share back.
	r.Watching = r.Watching || (min(r.Split.KubernetesUp, r.Split.MarathonUp) == 0 &&
		slices.ContainsFunc(r.Members, func(m v1alpha1.MemberStatus) bool { return m.State == v1alpha1.MemberDown }))
}

// percentOf rounds to the nearest, and is 0 of nothing.
func percentOf(part, all int) int32 {
	if all == 0 {
		return 0
	}
	return int32((200*part + all) / (2 * all))
}

// Reweighs reports whether all that is pending may come from a change in the health of a split's members.
func (r *Report) Reweighs() bool {
	return r.Service != nil && r.Service.Split != nil &&
		!slices.ContainsFunc(r.Pending, func(c Change) bool { return !c.Member || c.Action != Update })
}

// side is the members of one side that are not drained.
type side struct {
	members []*Member
	// notFailed are those that the monitor has not failed.
	notFailed []*Member
	healthy   int
}

func (s *side) add(m *Member, pool Pool) {
	s.members = append(s.members, m)
	if pool[m.Address].Health != Unhealthy {
		s.notFailed = append(s.notFailed, m)
	}
	if pool[m.Address].Health == Healthy {
		s.healthy++
	}
}

// failsOverTo reports whether the other side must take this one's traffic.
func (s side) failsOverTo(other side) bool {
	return s.healthy == 0 && (other.healthy > 0 || (len(s.notFailed) == 0 && len(other.members) > 0))
}

// keepWeights keeps the weights that the device has, and gives a newcomer that of its neighbours.
func (s side) keepWeights(pool Pool, wanted bool) {
	heaviest, present := 0, false
	for _, m := range s.members {
		seen, ok := pool[m.Address]
		heaviest = max(heaviest, seen.Weight)
		present = present || ok
	}
	if !present && wanted {
		heaviest = 1
	}
	for _, m := range s.members {
		m.Weight = cmp.Or(pool[m.Address].Weight, heaviest)
		m.Standby = m.Weight == 0
	}
}

// groups divides the side's share: a canary's set gets its weight, and the other sets share the rest.
func (s side) groups(share float64, canaries map[string]int32) []*group {
	byName := map[string]*group{}
	of := func(m *Member) *group {
		name := m.Set
		if _, ok := canaries[name]; !ok {
			name = ""
		}
		if byName[name] == nil {
			byName[name] = &group{}
		}
		return byName[name]
	}
	for _, m := range s.members {
		of(m).members = append(of(m).members, m)
	}
	carriers := s.notFailed
	if len(carriers) == 0 {
		carriers = s.members
	}
	for _, m := range carriers {
		of(m).carriers = append(of(m).carriers, m)
	}
	var groups []*group
	left, total := 100.0, 0.0
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(byName))) { // The rest, with no name, comes last.
		g := byName[name]
		g.share = max(left, 0)
		if name != "" {
			g.share = float64(canaries[name])
		}
		groups = append(groups, g)
		if len(g.carriers) > 0 {
			left -= g.share
			total += g.share
		}
	}
	for _, g := range groups {
		if total > 0 {
			g.share *= share / total
		} else { // With nobody else to take it, traffic goes to whoever is there.
			g.share = share * float64(len(g.members)) / float64(len(s.members))
		}
	}
	return groups
}
