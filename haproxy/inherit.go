package haproxy

import (
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// Holdings goes by the record, where a server that only waits for its first check is ready.
func (d *driver) Holdings() (holdings []balancer.Holding, complete bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for name, have := range d.applied {
		holding := balancer.Holding{Service: name}
		for _, m := range have.Members {
			member := balancer.HeldMember{Address: m.Address, Weight: m.Weight, Pod: m.Pod}
			if server, ok := d.live[have.Proxy.Name][conf.ServerName(m.Address)]; ok {
				member.Down = healthOf(server, m) == balancer.Unhealthy
			}
			switch {
			case m.ByHand != "" && !m.ByOperator: // It stays off in any case.
			case m.State == conf.Maint:
				member.Drain = v1alpha1.DrainOffline
			case m.State == conf.Drain, m.Weight == 0:
				member.Drain = v1alpha1.DrainDisable
			}
			holding.Members = append(holding.Members, member)
		}
		holdings = append(holdings, holding)
	}
	return holdings, true
}

func (d *driver) Compare(svc *balancer.Service) ([]balancer.Change, *balancer.Refusal) {
	d.mu.Lock()
	defer d.mu.Unlock()
	w, have := d.newWant(svc), d.applied[svc.Name]
	switch {
	case have == nil:
		return nil, nil
	case w.misplaced != nil:
		return nil, w.misplaced
	case sameProxy(have.Proxy, d.goal(w)):
		return nil, w.unusable
	}
	return slices.DeleteFunc(d.reloadChanges(have, d.successor(w)), func(change balancer.Change) bool { return change.Member }), nil
}
