package bigip

import (
	"slices"

	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/bigip/routing"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// A shared listener goes with its last route. If a person removes the rules and the services leave before a verify has
// put them back, no service knows of the listener any more. It would hold its port for good, so clean-up takes it.

// deserted reports whether an object is part of a shared listener of this installation that nobody has a use for. It needs mu.
func (d *driver) deserted(k key) bool {
	l, ok := sharedOf(k)
	if !ok || !d.model.manages(k.path) || len(d.claims.byAddress[l.addrPort()]) > 0 {
		return false
	}
	if _, foreign := d.model.otherOwner(l, d.config.Owner); foreign {
		return false
	}
	return d.model.routesNothing(l) && !d.putToOtherUse(l) && d.knowsWhatAllWant(l.partition)
}

// routesNothing reports whether a listener has no rule, or only pacer's last one, which turns requests away.
func (m *model) routesNothing(l shared) bool {
	policy := lookup[*icontrol.Policy](m, l.policyKey())
	if policy == nil {
		return !m.attached(l)
	}
	table := m.table(l)
	return len(policy.RulesReference.Items) == 0 || (table.Damage == "" && !table.Has(func(routing.Entry) bool { return true }))
}

// putToOtherUse reports whether the virtual server may serve without routes, or shows that a person cares about it.
func (d *driver) putToOtherUse(l shared) bool {
	k := l.virtualKey()
	v := lookup[*icontrol.Virtual](d.model, k)
	if v == nil {
		return false
	}
	p := d.planner(newWant(&balancer.Service{Absent: true}, nil))
	extras := p.extrasOnShared(l)
	description, _ := splitDescription(&v.Meta)
	moved := d.model.sockets[k.path].endpoint != l.endpoint
	mayServe := v.Pool != "" || len(v.Rules) > 0
	return mayServe || moved || v.Disabled || whitelisted(v) || description != "" || len(extras) > 0
}

// knowsWhatAllWant is false while a service with a pool in the partition may yet ask for the listener:
// one that is unknown, as after a lost store, or paused, or that keeps the settings it has.
func (d *driver) knowsWhatAllWant(partition string) bool {
	ownPool := func(k key) bool {
		if k.kind != icontrol.Pools || partitionOf(k.path) != partition {
			return false
		}
		m, _ := markOf(d.model.objects[k])
		return m.owner == d.config.Owner
	}
	for service, keys := range d.model.marked {
		w := d.claims.wants[service]
		inDoubt := w == nil || w.Paused || (w.desired == nil && !w.leaving)
		if inDoubt && slices.ContainsFunc(keys, ownPool) {
			return false
		}
	}
	return true
}
