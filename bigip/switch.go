package bigip

import (
	"context"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/bigip/routing"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// listeners returns the service's virtual servers, those of its iApps included.
func (p *planner) listeners() []key { return p.withParts(icontrol.Virtuals) }

func (p *planner) withParts(kind icontrol.Kind) []key {
	all := p.ownedOf(kind)
	for _, app := range p.ownedOf(icontrol.IApps) {
		for _, part := range p.model.users[app] {
			if part.kind == kind {
				all = append(all, part)
			}
		}
	}
	return all
}

func (p *planner) isDisabled(k key) bool { return lookup[*icontrol.Virtual](p.model, k).Disabled }

func switchID(s *v1alpha1.Switch) string {
	if s == nil {
		return ""
	}
	return string(s.State) + " " + s.Token
}

// newSwitch reports whether a person's latest request has yet to be carried out.
func (w *want) newSwitch() bool { return w.Switch != nil && switchID(w.Switch) != w.authorship.Switch }

func (w *want) enabling() bool { return w.Switch.Enables() && w.newSwitch() }

// switchDone is the request to remember as carried out. Only a fresh read can show that there is nothing to do.
func (p *planner) switchDone() string {
	if p.Switch == nil || (p.listenersRead && !p.switching) {
		return switchID(p.Switch)
	}
	return p.authorship.Switch
}

// staysOff reports whether a listener that is made now must start disabled.
func (p *planner) staysOff() bool {
	left := slices.DeleteFunc(p.sharedPredecessors(), func(k key) bool { return p.desired == nil || p.leadsToPool(k) })
	wasOff := slices.ContainsFunc(append(p.listeners(), left...), p.isDisabled) || p.hasEntry(func(e routing.Entry) bool { return e.Off })
	return p.Switch.Disables() || (!p.enabling() && wasOff)
}

// planSwitch goes with the members, so that it works whatever becomes of the settings.
// A listener is disabled before they change, and enabled after.
func (p *planner) planSwitch() {
	for _, k := range p.listeners() {
		s := step{action: balancer.Update, key: k}
		switch off := p.isDisabled(k); {
		case !off && p.Switch.Disables():
			s.body = &icontrol.Virtual{Disabled: true}
			s.fields = []balancer.Field{{Name: "state", Before: enabled, After: disabled}}
			p.steps[memberPhase] = slices.Insert(p.steps[memberPhase], 0, s)
		case off && p.enabling():
			s.body = &icontrol.Virtual{Enabled: true}
			s.fields = []balancer.Field{{Name: "state", Before: disabled, After: enabled}}
			p.steps[memberPhase] = append(p.steps[memberPhase], s)
		default:
			continue
		}
		p.switching = true
	}
}

// blockUnsafeRedeploy runs no template that would undo what a person did, since it builds its virtual server anew.
func (p *planner) blockUnsafeRedeploy() {
	deploys := func(s step) bool { return s.kind == icontrol.IApps && s.action != balancer.Delete }
	if !slices.ContainsFunc(p.steps[memberPhase], deploys) && !slices.ContainsFunc(p.steps[listenerPhase], deploys) {
		return
	}
	p.redeploys = true
	switch kept := p.kept(); {
	case p.staysOff():
		p.refuse(balancer.Refuse(v1alpha1.ReasonDisabled,
			"changing the iApp would enable its virtual server, so that waits for pacer service enable"))
		p.steps[memberPhase] = slices.DeleteFunc(p.steps[memberPhase], deploys)
	case len(kept) > 0:
		p.refuse(conflict("an iApp would lack what was set by hand on the virtual server; remove that first: %s", list(kept)))
	default:
		return
	}
	p.steps[listenerPhase], p.steps[cleanupPhase] = nil, nil
}

// offInIApp returns the steps that would turn off again the members of an iApp that are off now. It needs mu.
func (m *model) offInIApp(app key) (steps []step) {
	for _, pool := range m.users[app] {
		if pool.kind != icontrol.Pools {
			continue
		}
		for _, path := range m.memberPaths(pool.path) {
			if state := m.members[pool.path][path].admin(); state != enabled {
				body := &icontrol.Member{}
				setState(body, state)
				field := balancer.Field{Name: "state", Before: enabled, After: state}
				steps = append(steps, memberStep(balancer.Update, pool.path, path, body, field))
			}
		}
	}
	return steps
}

// turnOffAgain follows a run of a template, which enables the members that it keeps.
func (j *job) turnOffAgain(ctx context.Context, steps []step) error {
	j.mu.Lock()
	steps = slices.DeleteFunc(steps, func(s step) bool {
		have, ok := j.model.members[s.pool][s.path]
		return !ok || have.admin() != enabled
	})
	j.mu.Unlock()
	return j.runEach(ctx, steps)
}

// reportSwitch says whether new connections are turned away, by the virtual servers or by their address.
func (p *planner) reportSwitch(report *balancer.Report) {
	off := p.reportRoutes(report)
	for _, k := range p.listeners() {
		off = append(off, p.addressDisabled(report, k) || p.isDisabled(k))
	}
	report.Disabled = len(off) > 0 && !slices.Contains(off, false)
	if len(off) == 0 && len(p.owned) > 0 && p.Switch.Disables() && !p.desired.shares() {
		report.Warn("the service is to be disabled, but has no virtual server of its own; disable its members")
	}
}

// addressDisabled warns if the address of a virtual server is.
func (p *planner) addressDisabled(report *balancer.Report, virtual key) bool {
	at, address := p.model.virtualAddress(p.model.sockets[virtual.path].ip)
	disabled := address != nil && address.Enabled == "no"
	if disabled {
		report.Warn("the virtual address %s is disabled; enable it on the device", at.path)
	}
	return disabled
}
