package bigip

import (
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
)

const sharedPartition = "Common"

// followMembers keeps every owned pool or iApp on the service's tasks, an old one included
// for as long as it serves. With settings false, an iApp's other settings stay as they are.
func (p *planner) followMembers(settings bool) {
	for _, k := range p.ownedOf(icontrol.Pools) {
		if p.keeps(k) || !p.wantedByOther(k) {
			p.planMembers(k.path)
		}
	}
	for _, k := range p.ownedOf(icontrol.IApps) {
		p.planRows(k, settings)
	}
}

func (p *planner) endpointOf(m balancer.Member, pool string) endpoint {
	return endpoint{ip{m.Address.Addr(), p.model.domains[partitionOf(pool)]}, m.Address.Port()}
}

// present maps the endpoints in a pool to the paths of their members.
func (p *planner) present(pool string) map[endpoint]string {
	present := make(map[endpoint]string, len(p.model.members[pool]))
	for path, m := range p.model.members[pool] {
		present[m.at] = path
	}
	return present
}

// joins reports whether a member that is not on the device should be added.
func joins(m balancer.Member) bool { return !m.Unconfirmed && m.Drain != v1alpha1.DrainOffline }

func (p *planner) membersMatch(pool string) bool {
	present := p.present(pool)
	found := 0
	for _, m := range p.Members {
		if _, ok := present[p.endpointOf(m, pool)]; ok {
			found++
		} else if joins(m) {
			return false
		}
	}
	return found == len(p.model.members[pool])
}

// planMembers removes dead members first, since requests fail until they go; but only once others can take their traffic.
func (p *planner) planMembers(pool string) {
	present := p.present(pool)
	// unsettled are those that stay and may need a write.
	var joining, unsettled []balancer.Member
	kept := make(map[string]bool, len(present))
	members, seen := p.weightedMembers(pool)
	for _, m := range members {
		if path, ok := present[p.endpointOf(m, pool)]; ok {
			kept[path] = true
			if !p.plainlyServes(pool, m, p.model.members[pool][path]) {
				unsettled = append(unsettled, m)
			}
		} else if joins(m) {
			joining = append(joining, m)
		}
	}
	left := p.KeepMembers || len(kept) == len(p.model.members[pool])
	leave := func() {
		if left {
			return
		}
		left = true
		for _, path := range p.model.memberPaths(pool) {
			if !kept[path] {
				p.add(memberPhase, removal(pool, path))
			}
		}
	}
	if len(kept) > 0 && (p.refill == 0 || len(joining) == 0) {
		leave()
	}
	// A split's old members get their new ratios first, or newcomers would outweigh them meanwhile.
	gains := func(m balancer.Member) bool {
		return serves(m) && seen[m.Address].Weight > 0 && m.Weight > seen[m.Address].Weight
	}
	for _, m := range unsettled {
		if gains(m) {
			p.adjust(pool, present[p.endpointOf(m, pool)], m)
		}
	}
	for i, m := range joining {
		if len(kept) > 0 && i == p.refill {
			leave()
		}
		if body, ok := p.newMember(pool, m); ok {
			p.add(memberPhase, memberStep(balancer.Create, pool, body.Path(), &body,
				balancer.Field{Name: "address", After: m.Address.String()}, balancer.Field{Name: "task", After: m.TaskID}))
		}
	}
	// Members are enabled before others are disabled.
	for _, serving := range []bool{true, false} {
		for _, m := range unsettled {
			if serves(m) == serving && !gains(m) {
				p.adjust(pool, present[p.endpointOf(m, pool)], m)
			}
		}
	}
	leave()
}

func serves(m balancer.Member) bool { return m.Drain == "" && m.Weight > 0 }

func removal(pool, path string) step {
	return memberStep(balancer.Delete, pool, path, nil, balancer.Field{Name: "member", Before: path})
}

// emptyPool is for a pool that must outlive its service: its members' ports may soon be another app's.
func (p *planner) emptyPool(pool string) {
	for _, path := range p.model.memberPaths(pool) {
		p.add(memberPhase, removal(pool, path))
	}
}

// newMember returns the body of a new member, planning its node if there is none.
func (p *planner) newMember(pool string, m balancer.Member) (icontrol.Member, bool) {
	at := p.endpointOf(m, pool)
	node, ok := p.nodeFor(pool, at.ip)
	body := icontrol.Member{Meta: icontrol.MetaOf(joinPort(node, at.port))}
	p.setUp(&body, pool, m)
	return body, ok
}

// nodeFor reuses the node that has the address, whatever its name, since the device allows only one.
func (p *planner) nodeFor(pool string, at ip) (path string, ok bool) {
	partition := partitionOf(pool)
	path, exists := p.model.nodes[at]
	if exists && usableFrom(partition, path) {
		return path, true
	}
	existing := key{icontrol.Nodes, path}
	if exists && (!p.canMoveNode(existing) || p.model.objects[key{icontrol.Pools, pool}] != nil) {
		p.refuse(conflict("the node of %s is %s, which partition %s cannot use; "+
			"delete that node, and start pacer with --shared-nodes to keep nodes in %s", at.addr, path, partition, sharedPartition))
		return "", false
	}
	if p.config.SharedNodes {
		partition = sharedPartition
	}
	k := key{icontrol.Nodes, fullPath(partition, at.String())}
	if p.planned[k] != "" || p.refusedSteps[k] {
		return k.path, !p.refusedSteps[k]
	}
	if p.newNodes[at] {
		return "", false // It goes to the serving pool's partition first, and is carried from there.
	}
	p.newNodes[at] = true
	in := memberPhase
	if exists {
		in = listenerPhase
		p.movedNodes = append(p.movedNodes, existing)
	}
	// The device would make the node by itself, but unmarked, and then a crash could strand it.
	p.add(in, step{action: balancer.Create, key: k, mark: &mark{owner: p.config.Owner},
		body:   &icontrol.Node{Meta: icontrol.Meta{Name: at.String(), Partition: partition}, Address: at.String()},
		fields: []balancer.Field{{Name: "address", After: at.String()}}})
	return k.path, true
}

// canMoveNode reports whether only this service uses a node, which can then move with it.
func (p *planner) canMoveNode(node key) bool {
	use := 0
	for _, pool := range p.ownedOf(icontrol.Pools) {
		use += len(slices.DeleteFunc(p.model.memberPaths(pool.path), func(path string) bool { return nodeOf(path) != node.path }))
	}
	return use > 0 && use == p.model.nodeUse[node.path] && ownsNode(p.model, node, p.config.Owner)
}

// ownsNode reports whether pacer may delete a node that its members have left: one that it
// marked, or that the device made for a member in one of its partitions.
func ownsNode(m *model, k key, owner string) bool {
	node := lookup[*icontrol.Node](m, k)
	if node == nil || whitelisted(node) || inFolder(k.path) {
		return false
	}
	if mark, ok := markOf(node); ok {
		return mark.owner == owner
	}
	at, named := parseIP(nameOf(k.path), 0)
	return m.manages(k.path) && named && at.String() == nameOf(k.path) && node.Description == nil
}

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
	if p.Split == nil && !p.model.hasPods(pool) && !svc.Superseding() {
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
