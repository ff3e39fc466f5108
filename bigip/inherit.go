package bigip

import (
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
)

func (d *driver) Holdings() (holdings []balancer.Holding, complete bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for service, keys := range d.model.marked {
		holding := balancer.Holding{Service: service}
		ours := false
		for _, k := range keys {
			if m, _ := markOf(d.model.objects[k]); m.owner != d.config.Owner || k.isTrial() {
				continue
			}
			ours = true
			holding.Members = append(holding.Members, d.model.heldMembers(k)...)
		}
		if ours {
			holdings = append(holdings, holding)
		}
	}
	return holdings, len(d.model.unread) == 0
}

// heldMembers returns the members of a pool, or of an iApp's pools.
func (m *model) heldMembers(k key) (held []balancer.HeldMember) {
	parts := []key{k}
	if k.kind == icontrol.IApps {
		parts = m.iappParts(k)
	}
	for _, part := range parts {
		if part.kind != icontrol.Pools {
			continue
		}
		for _, have := range m.members[part.path] {
			member := balancer.HeldMember{Address: have.at.addrPort(), Weight: have.ratio, Pod: have.pod}
			member.Down = have.health() == balancer.Unhealthy || have.nodeOff || (have.note() == "" && have.admin() != enabled)
			switch {
			case have.note() == "": // If it is off, a person turned it off, and it stays so in any case.
			case have.offline():
				member.Drain = v1alpha1.DrainOffline
			case have.disabled():
				member.Drain = v1alpha1.DrainDisable
			}
			held = append(held, member)
		}
	}
	return held
}

func (d *driver) Compare(svc *balancer.Service) (changes []balancer.Change, refusal *balancer.Refusal) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.model == nil {
		return nil, nil
	}
	p := d.planner(newWant(svc, d.config.Partitions)).make()
	report := p.report()
	for _, change := range slices.Concat(report.Pending, report.Unproven) {
		if change.Member || change.Kind == "node" || change.Trial || change.Correction {
			continue
		}
		change.Fields = slices.DeleteFunc(slices.Clone(change.Fields), isMembersOrMark)
		if change.Action != balancer.Update || len(change.Fields) > 0 {
			changes = append(changes, change)
		}
	}
	return changes, p.refusal
}

// isMembersOrMark is true of a field that only follows tasks or renews a mark.
func isMembersOrMark(field balancer.Field) bool {
	return field.Name == "mark" || field.Name == "members"
}
