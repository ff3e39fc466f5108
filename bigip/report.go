package bigip

import (
	"cmp"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// report describes the service as the model has it. The plan must have been made.
func (p *planner) report() balancer.Report {
	report := balancer.Report{Service: p.Service, Pending: p.changes()}
	if p.refusal != nil {
		report.Err = p.refusal
	}
	if p.desired != nil {
		report.Warnings = slices.Clip(p.desired.warnings)
	}
	p.reportCorrection(&report)
	if p.leaving && len(report.Pending) == 0 && p.refusal == nil {
		return report
	}
	// What only --adopt allows is not pacer's until it has been written.
	if !p.forced {
		report.Placement = p.placement()
	}
	report.Kept = p.kept()
	p.reportSwitch(&report)
	for _, k := range p.listeners() {
		report.Addresses = append(report.Addresses, p.model.sockets[k.path].String())
	}
	slices.Sort(report.Addresses)
	report.Addresses = slices.Compact(report.Addresses)
	report.Warnings = slices.Compact(slices.Clone(report.Warnings))
	if pools := p.withParts(icontrol.Pools); len(pools) > 0 {
		p.reportMembers(&report, p.servingPool(pools))
	}
	return report
}

// servingPool picks, during a move, the pool that has a listener.
func (p *planner) servingPool(pools []key) key {
	serving := slices.IndexFunc(pools, func(k key) bool { return len(p.model.users[k]) > 0 })
	return pools[max(serving, 0)]
}

// placement prefers an object with no mark, since status is then the only record that it is pacer's.
func (p *planner) placement() *v1alpha1.Placement {
	candidates := append(p.ownedOf(icontrol.IApps), p.ownedOf(icontrol.Pools)...)
	if len(candidates) == 0 {
		return nil
	}
	chosen := candidates[0]
	for _, k := range candidates {
		if !isMarked(p.model.objects[k]) {
			chosen = k
		}
	}
	m, _ := markOf(p.model.objects[chosen])
	for _, k := range p.owned {
		// While marks change, the earlier origin is the one that has to be remembered.
		if other, marked := markOf(p.model.objects[k]); marked && m.origin == p.Origin && other.origin != v1alpha1.OriginDeclared {
			m = other
		}
	}
	return &v1alpha1.Placement{
		Partition: partitionOf(chosen.path), Name: nameOf(chosen.path), Origin: cmp.Or(m.origin, p.Origin),
		IApp: chosen.kind == icontrol.IApps, Listener: p.owns(key{icontrol.Virtuals, chosen.path}), Authorship: p.authorship.DeepCopy(),
	}
}

func (p *planner) reportMembers(report *balancer.Report, pool key) {
	members := p.model.members[pool.path]
	present := p.present(pool.path)
	report.Total = int32(len(members))
	report.Warnings = append(report.Warnings, p.model.nodeWarnings(pool.path)...)
	for _, m := range members {
		switch m.status() {
		case v1alpha1.MemberUp:
			report.Up++
		case v1alpha1.MemberChecking:
			report.Unsettled = true
		}
	}
	wanted, seen := p.weightedMembers(pool.path)
	for _, m := range wanted {
		at := p.endpointOf(m, pool.path)
		status := v1alpha1.MemberStatus{TaskID: m.TaskID, State: v1alpha1.MemberMissing}
		if path, ok := present[at]; ok {
			have := members[path]
			status.ByHand = p.byHand(have) != enabled
			if m.Standby && have.admin() == disabled && !status.ByHand {
				have.session = icontrol.SessionEnabled // What counts is whether it could take over.
				report.Unsettled = report.Unsettled || have.status() == v1alpha1.MemberChecking
				if have.status() == v1alpha1.MemberUp {
					report.Up++
				}
			}
			status.State = have.status()
		}
		if m.Drain == "" && (status.State == v1alpha1.MemberUp || (!m.Awaited() && status.State == v1alpha1.MemberMissing)) {
			continue
		}
		status.Member = m.Address.String()
		if m.Drain != "" {
			report.Draining = p.reportDrain(&status, m, at, p.owns(pool)) || report.Draining
		}
		report.Members = append(report.Members, status)
	}
	report.ReportBarred(wanted)
	report.ReportSplit(wanted, seen)
}

// reportDrain echoes a drain once the member is in the state it asks for, and reports whether
// to go on counting. What an iApp's template does with a member's connections is unknown.
func (p *planner) reportDrain(status *v1alpha1.MemberStatus, m balancer.Member, at endpoint, ownPool bool) (counting bool) {
	switch {
	case status.State == v1alpha1.MemberMissing:
		if ownPool {
			status.Connections = new(int64)
		}
	case m.Drain == v1alpha1.DrainDisable && status.State == v1alpha1.MemberDisabled:
	case status.State == v1alpha1.MemberOffline:
		count, known := p.connections[at]
		if known {
			status.Connections = &count
		}
		counting = (!known || count > 0) && len(m.DrainTokens) > 0
	default:
		return false
	}
	status.DrainTokens = m.DrainTokens
	return counting
}

func (m member) status() v1alpha1.MemberState {
	switch {
	case m.offline():
		return v1alpha1.MemberOffline
	case m.disabled():
		return v1alpha1.MemberDisabled
	case m.nodeOff:
		return v1alpha1.MemberDown
	case m.state == "up" || m.state == "unchecked":
		return v1alpha1.MemberUp
	case m.state == "checking":
		return v1alpha1.MemberChecking
	case m.state == "down":
		return v1alpha1.MemberDown
	}
	return v1alpha1.MemberUnknown
}
