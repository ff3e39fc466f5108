package bigip

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/bigip/routing"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// A service plans only its own entries in a shared listener's table, so that a plan costs the size of the service.
// Its steps on the listener say what changes for it. The writes are made in share.go, for many services at once.

// ask is the entries that a service wants on one listener.
type ask struct {
	shared
	entries []routing.Entry
}

// asksOf returns what a service asks of shared listeners, the one that leads to its pool first.
func (m *model) asksOf(w *want) (all []ask) {
	d := w.desired
	if !d.shares() {
		return nil
	}
	at, ok := parseIP(d.virtual.address, m.domains[d.partition])
	if !ok {
		return nil
	}
	for _, routes := range d.routes {
		all = append(all, ask{shared{d.partition, endpoint{at, routes.port}}, routes.entries})
	}
	return all
}

// entriesAsked returns what a service asks of the listener at an endpoint, in whichever partition.
func (m *model) entriesAsked(w *want, at endpoint) []routing.Entry {
	for _, a := range m.asksOf(w) {
		if a.endpoint == at {
			return a.entries
		}
	}
	return nil
}

// table returns a listener's routes, with the changes that are to be written along with this service's.
func (p *planner) table(l shared) *routing.Table {
	if p.draft != nil && p.draft.shared == l {
		return p.draft.table
	}
	return p.model.table(l)
}

// sharedListeners returns those on which the service has entries.
func (p *planner) sharedListeners() []shared {
	held := slices.DeleteFunc(slices.Clone(p.model.routed[p.Name]), func(l shared) bool { return p.checkOwner(l) != nil })
	slices.SortFunc(held, func(a, b shared) int { return cmp.Compare(a.path(), b.path()) })
	return held
}

// hasEntry reports whether any of the service's entries on the device passes a test.
func (p *planner) hasEntry(test func(routing.Entry) bool) bool {
	return slices.ContainsFunc(p.sharedListeners(), func(l shared) bool { return slices.ContainsFunc(p.model.table(l).Of(p.Name), test) })
}

// routesToOtherPool reports whether a route leads to a pool that the service no longer wants.
func (p *planner) routesToOtherPool() bool {
	return p.hasEntry(func(e routing.Entry) bool {
		return e.Pool != p.desired.path() && p.owns(key{icontrol.Pools, e.Pool})
	})
}

// planRoutes takes the place of planVirtual.
func (p *planner) planRoutes() {
	if refusal := p.readyForRoutes(); refusal != nil {
		p.refuse(refusal)
		p.steps[listenerPhase] = nil
		return
	}
	for i, a := range p.model.asksOf(p.want) {
		a.entries = p.withSwitch(a.entries)
		refusal := p.admit(a)
		switch {
		case refusal == nil:
			p.admitted = append(p.admitted, a.shared)
			p.edit(listenerPhase, a)
			p.sideRefusal = cmp.Or(p.sideRefusal, p.checkLaxerProfiles(a))
		case i == 0:
			p.refuse(refusal)
			return
		default: // The service is served all the same, so what it had before can go.
			p.sideRefusal = balancer.Refuse(refusal.Reason, "cannot redirect from port %d: %s", a.port, refusal.Message)
		}
	}
}

// readyForRoutes returns the reason why the service itself keeps its routes from changing, if there is one.
func (p *planner) readyForRoutes() *balancer.Refusal {
	listens := len(p.listeners()) > 0
	hasOld := listens || p.routesToOtherPool()
	switch {
	case p.desired.unsafe != nil:
		return p.desired.unsafe
	case listens && p.desired.routesMayBeHAProxys && !p.hadNoRoutes && !p.hasEntry(routing.Entry.Open):
		return balancer.Refuse(v1alpha1.ReasonUnsupported, "the virtual server goes on taking every request, as the routes may be meant "+
			"for HAProxy alone; give a route a pathType to apply them on the BIG-IP too, or give them to a service on HAProxy alone")
	case len(p.movedNodes) > 0:
		return cannotMoveNodes()
	case hasOld && (p.refusal != nil || len(p.refusedSteps) > 0):
		return balancer.Refuse(v1alpha1.ReasonRefused, "the new pool is not complete")
	case hasOld:
		return p.awaitNewPool()
	}
	return nil
}

func cannotMoveNodes() *balancer.Refusal {
	return conflict("a service with routes cannot take its nodes to another partition; " +
		"move it while it has an address of its own, or give it a new address and keep nodes in Common with --shared-nodes")
}

// withSwitch returns a copy of entries, which are off if the service is.
func (p *planner) withSwitch(entries []routing.Entry) []routing.Entry {
	if len(entries) == 0 {
		return nil
	}
	off := p.staysOff()
	entries = slices.Clone(entries)
	for i := range entries {
		entries[i].Off = off
	}
	return entries
}

// settleRoutes plans the listeners that planRoutes has not. The service leaves them if it may. If not, it keeps
// the entries that it has. Either way a route that it was refused is closed, unless that would take requests from an app.
func (p *planner) settleRoutes(mayLeave bool) {
	p.routesSettled = true
	refusal := cmp.Or(p.refusal, p.sideRefusal)
	refused := refusal != nil && refusal.Reason != v1alpha1.ReasonProgressing
	listeners := p.sharedListeners()
	if refused {
		listeners = union(p.listenersToClose(), listeners)
	}
	for _, l := range listeners {
		if _, planned := p.edits[l]; planned {
			continue
		}
		entries := p.table(l).Of(p.Name)
		if mayLeave && !p.awaitsSuccessor(l) {
			entries = slices.DeleteFunc(slices.Clone(entries), routing.Entry.Open)
		}
		if p.desired != nil || p.leaving {
			entries = p.withClosed(l, entries, refused)
		}
		if entries = p.withSwitch(entries); !p.unchanged(ask{l, entries}) {
			p.edit(cleanupPhase, ask{l, entries})
		}
	}
}

// listenersToClose returns the listeners that serve at the endpoints that the service asks for, in any partition.
func (p *planner) listenersToClose() (found []shared) {
	for _, a := range p.model.asksOf(p.want) {
		for _, partition := range slices.Sorted(maps.Keys(p.model.domains)) {
			if l := (shared{partition, a.endpoint}); p.model.attached(l) && p.checkOwner(l) == nil {
				found = append(found, l)
			}
		}
	}
	return found
}

// withClosed drops the closed entries that are no longer wanted. With add, it closes each wanted route that the service is losing,
// and each whose requests no app gets now.
func (p *planner) withClosed(l shared, have []routing.Entry, add bool) []routing.Entry {
	entries := slices.DeleteFunc(slices.Clone(have), func(e routing.Entry) bool { return !e.Open() })
	for _, e := range p.model.entriesAsked(p.want, l.endpoint) {
		had := slices.ContainsFunc(have, func(old routing.Entry) bool { return !old.Open() && old.Route == e.Route })
		losing := routing.Holds(p.table(l).Of(p.Name), e.Route) && !routing.Holds(have, e.Route)
		if had || (add && (losing || (!p.table(l).Held(e.Route) && !p.model.answers(l, e.Route)))) {
			entries = append(entries, e.Closed())
		}
	}
	return routing.Sorted(entries)
}

// awaitsSuccessor keeps a leaving service's routes while another that asks for one has yet to try, so that there is no gap.
func (p *planner) awaitsSuccessor(l shared) bool {
	have := p.table(l).Of(p.Name)
	wantsOne := func(e routing.Entry) bool { return routing.Holds(have, e.Route) }
	for _, rival := range p.claims.rivals(p.claims.byAddress[l.addrPort()], p.want) {
		if p.leaving && !rival.tried && slices.ContainsFunc(p.model.entriesAsked(rival, l.endpoint), wantsOne) {
			p.refuse(balancer.Refuse(v1alpha1.ReasonProgressing, "waiting for service %s to take over a route", rival.Name))
			return true
		}
	}
	return false
}

func (p *planner) unchanged(a ask) bool {
	return slices.EqualFunc(p.table(a.shared).Of(p.Name), a.entries, routing.Entry.Equal)
}

// edit notes the entries that the service should have on a listener, and adds the steps that show what that takes.
func (p *planner) edit(in phase, a ask) {
	if p.edits == nil {
		p.edits = map[shared][]routing.Entry{}
	}
	p.edits[a.shared] = a.entries
	steps := p.editSteps(a)
	for _, s := range steps {
		s.on, s.body, s.mark = &a.shared, nil, nil
		if p.planned[s.key] != balancer.Delete {
			p.add(in, s)
		}
	}
	isOff := func(e routing.Entry) bool { return e.Off }
	have := p.table(a.shared).Of(p.Name)
	p.switching = p.switching || slices.ContainsFunc(have, isOff) != slices.ContainsFunc(a.entries, isOff)
}

func (p *planner) editSteps(a ask) []step {
	if p.unchanged(a) {
		return p.upkeep(a.shared).steps
	}
	table := p.table(a.shared)
	have := table.Of(p.Name)
	alone := !table.Has(func(e routing.Entry) bool { return e.Open() && e.Service != p.Name })
	if alone || p.model.objects[a.virtualKey()] == nil {
		own := &routing.Table{}
		own.Set(p.Name, a.entries)
		if writes := p.sharedWrites(a.shared, own); alone || routing.AnyOpen(a.entries) {
			return writes.shown(entryFields(have, a.entries))
		}
	}
	return []step{{action: balancer.Update, key: a.policyKey(), fields: entryFields(have, a.entries)}}
}

// entryFields lists what changes from one service's entries to its next.
func entryFields(before, after []routing.Entry) []balancer.Field {
	outcomes := func(entries []routing.Entry) map[string]string {
		byName := map[string]string{}
		for _, e := range entries {
			byName["route "+e.Name()] = e.Outcome()
		}
		return byName
	}
	var d diff
	old, next := outcomes(before), outcomes(after)
	for _, name := range union(slices.Sorted(maps.Keys(next)), slices.Sorted(maps.Keys(old))) {
		d.differs(name, old[name], next[name])
	}
	if routing.AnyOpen(after) {
		for _, term := range routing.Differences(routing.Leading(before).Terms, routing.Leading(after).Terms) {
			d.differs(term.Term, term.First, term.Second)
		}
	}
	return d.fields
}

// releases reports whether the plan takes a pool out of a policy.
func (p *planner) releases(policy, pool key) bool {
	l, _ := sharedAt(policy.path)
	entries, planned := p.edits[l]
	had := slices.ContainsFunc(p.table(l).Of(p.Name), func(e routing.Entry) bool { return e.Pool == pool.path })
	return planned && had && !slices.ContainsFunc(entries, func(e routing.Entry) bool { return e.Pool == pool.path })
}

// deleteDrafts frees the pools that the service no longer wants.
func (p *planner) deleteDrafts() {
	for _, pool := range p.ownedOf(icontrol.Pools) {
		for _, user := range p.model.users[pool] {
			if !p.keeps(pool) && p.model.isOwnDraft(user, p.config.Owner) && p.planned[user] == "" {
				p.add(cleanupPhase, p.deletion(user))
			}
		}
	}
}
