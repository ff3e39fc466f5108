package haproxy

import (
	"cmp"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// Holdings goes by the record, where a server that only waits for its first check is ready.
func (d *driver) Holdings() (holdings []balancer.Holding, complete bool) {
	st := d.state.lock()
	defer d.state.unlock()
	for name, have := range st.applied {
		holding := balancer.Holding{Service: name}
		for _, m := range have.Members {
			member := balancer.HeldMember{Address: m.Address, Weight: m.Weight, Pod: m.Pod}
			if server, ok := st.live[have.Proxy.Name][conf.ServerName(m.Address)]; ok {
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
	st := d.state.lock()
	defer d.state.unlock()
	w, have := st.newWant(svc), st.applied[svc.Name]
	switch {
	case have == nil:
		return nil, nil
	case w.misplaced != nil:
		return nil, w.misplaced
	case sameProxy(have.Proxy, st.goal(w)):
		return nil, w.unusable
	}
	return slices.DeleteFunc(st.reloadChanges(have, st.successor(w)), func(change balancer.Change) bool { return change.Member }), nil
}

func (d *driver) Survey() (survey balancer.Survey) {
	st := d.state.lock()
	defer d.state.unlock()
	ours := make(map[string]bool, len(st.applied))
	for name, s := range st.applied {
		ours[s.Proxy.Name] = true
		if st.wants[name] == nil {
			orphan := v1alpha1.Orphan{Service: name, Origin: s.Origin, Group: s.Group, Object: "backend " + s.Proxy.Name}
			for _, server := range st.live[s.Proxy.Name] {
				orphan.Up = orphan.Up || (server.Checked && !server.Down && !server.Maint && !server.Drain)
			}
			if hasPods(s) {
				orphan.Group = "" // It may have outlived its app, so only a person may retire it.
			}
			survey.Orphans = append(survey.Orphans, orphan)
		}
	}
	for backend := range st.live {
		if !ours[backend] {
			survey.Unclaimed = append(survey.Unclaimed, "backend "+backend)
		}
	}
	slices.SortFunc(survey.Orphans, func(a, b v1alpha1.Orphan) int {
		return cmp.Or(cmp.Compare(a.Origin, b.Origin), cmp.Compare(a.Service, b.Service))
	})
	slices.Sort(survey.Unclaimed)
	return survey
}
