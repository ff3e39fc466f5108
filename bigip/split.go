package bigip

import "github.com/pacer-lb/pacer/internal/balancer"

// podMark is the description of a member from Kubernetes. With no store, it is all that tells a pod from a dead task.
const podMark = "pacer:kubernetes"

var ratios = balancer.WeightRange{Least: 1, Most: 65535}

func (m *model) hasPods(pool string) bool {
	for _, member := range m.members[pool] {
		if member.pod {
			return true
		}
	}
	return false
}

// weightedMembers returns the members that a pool should have, and those that it has if they mattered.
func (p *planner) weightedMembers(pool string) ([]balancer.Member, balancer.Pool) {
	svc := p.guardedService(pool)
	if p.Split == nil && !p.model.hasPods(pool) {
		return svc.Members, nil
	}
	seen := make(balancer.Pool, len(p.model.members[pool]))
	for _, m := range p.model.members[pool] {
		s := balancer.Seen{Pod: m.pod, Health: m.health()}
		if m.nodeOff || p.byHand(m) != enabled { // It cannot carry a share.
			s.Health = balancer.Unhealthy
		}
		if m.admin() == enabled {
			s.Weight = m.ratio
		}
		seen[m.at.addrPort()] = s
	}
	return svc.Weigh(seen, ratios), seen
}

// health is the monitor's verdict, which a disabled member still has.
func (m member) health() balancer.Health {
	switch m.state {
	case "up", "unchecked":
		return balancer.Healthy
	case "down":
		return balancer.Unhealthy
	}
	return balancer.Unchecked
}
