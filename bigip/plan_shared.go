package bigip

import (
	"slices"

	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/bigip/routing"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// maxAuditedFields bounds what one write of a policy lists.
const maxAuditedFields = 50

// sharedWrites would give a listener a table.
type sharedWrites struct {
	children []step
	// interim is a write of the policy that makes the virtual server's change safe.
	interim []step
	// virtual goes in one transaction if it has several steps.
	virtual []step
	policy  []step
	// virtualFirst says that the policy needs the virtual server's change, and not the other way round.
	virtualFirst bool
}

// groups returns the writes in their order.
func (w sharedWrites) groups() (groups [][]step) {
	each := func(steps []step) [][]step { return slices.Collect(slices.Chunk(steps, 1)) }
	listener := each(slices.Concat(w.children, w.interim))
	if len(w.virtual) > 0 {
		listener = append(listener, w.virtual)
	}
	if w.virtualFirst {
		return append(listener, each(w.policy)...)
	}
	return append(each(w.policy), listener...)
}

// shown returns the steps as the plan of one service shows them, with its own changes to the policy.
func (w sharedWrites) shown(fields []balancer.Field) []step {
	w.interim = nil
	steps := slices.Concat(w.groups()...)
	for i, s := range steps {
		if s.kind == icontrol.Policies {
			steps[i].fields = fields
		}
	}
	return steps
}

// sharedWrites costs the size of the table.
func (p *planner) sharedWrites(l shared, table *routing.Table) sharedWrites {
	terms, inUse := table.Terms()
	if !inUse {
		return p.sharedRemoval(l)
	}
	if p.model.objects[l.virtualKey()] == nil && !p.mayCreate(l) {
		return sharedWrites{policy: p.policySteps(l, table)}
	}
	want := desiredShared(l, terms, p.certificatesFor(l, table))
	w := sharedWrites{children: p.childSteps(want.virtual), policy: p.policySteps(l, table)}
	k := l.virtualKey()
	m := mark{owner: p.config.Owner, set: want.virtual.names().String()}
	if s, needed := p.stepFor(k, p.diffVirtual(k, want), m); needed {
		wanted := p.socketFor(k, want)
		for _, old := range p.ownedOf(icontrol.Virtuals) {
			if p.model.sockets[old.path] == wanted {
				w.virtual = append(w.virtual, p.deletion(old))
			}
		}
		w.virtual = append(w.virtual, s)
	}
	before := p.model.table(l)
	w.virtualFirst = p.model.attached(l) && table.Has(func(e routing.Entry) bool { return e.Open() && !before.Had(e) })
	old, _ := before.Terms()
	changesTerms := routing.Disagreement(routing.Entry{Terms: old}, routing.Entry{Terms: terms}) != nil ||
		p.model.clientAuthentication(old.Certificate) != p.model.clientAuthentication(terms.Certificate)
	if w.virtualFirst && changesTerms {
		w.interim = p.policySteps(l, before.OnTheWayTo(table))
	}
	return w
}

// mayCreate is false for a service that is only tidying its entries. The endpoint may be taken, perhaps by the service itself.
func (p *planner) mayCreate(l shared) bool { return slices.Contains(p.admitted, l) }

// sharedRemoval is for a listener whose last route has gone. What people have made a use of stays, with no route.
func (p *planner) sharedRemoval(l shared) sharedWrites {
	w := sharedWrites{virtualFirst: true}
	users := slices.Clone(p.model.users[l.policyKey()])
	if v := p.model.objects[l.virtualKey()]; v != nil && !whitelisted(v) {
		w.virtual = []step{p.deletion(l.virtualKey())}
		users = slices.DeleteFunc(users, func(k key) bool { return k == l.virtualKey() })
	}
	if len(users) > 0 {
		w.policy = p.policySteps(l, &routing.Table{})
		return w
	}
	for _, k := range []key{{icontrol.Policies, icontrol.DraftOf(l.path())}, l.policyKey()} {
		if p.model.objects[k] != nil {
			w.policy = append(w.policy, p.deletion(k))
		}
	}
	return w
}

// policySteps returns the one write that gives the policy a table, or none if it has it.
func (p *planner) policySteps(l shared, table *routing.Table) []step {
	before := p.model.table(l)
	var d diff
	d.differs("rules", before.Damage, "")
	for _, service := range before.Changed(table) {
		if len(d.fields) < maxAuditedFields {
			d.fields = append(d.fields, entryFields(before.Of(service), table.Of(service))...)
			d.differs("service", "", service)
		}
	}
	s := step{action: balancer.Update, key: l.policyKey()}
	have := lookup[*icontrol.Policy](p.model, s.key)
	if have == nil {
		have, s.action = &icontrol.Policy{}, balancer.Create
	}
	m := mark{owner: p.config.Owner}
	if _, old := splitDescription(&have.Meta); !d.differs("mark", old, m.String()) && len(d.fields) == 0 {
		return nil
	}
	body := table.Policy()
	body.Meta, body.Status = icontrol.MetaOf(s.path), have.Status
	stampDescription(&body.Meta, &have.Meta, m)
	s.body, s.fields = body, d.fields
	return []step{s}
}

// upkeep is what is the same for every service on a listener.
type upkeep struct {
	// steps would repair the listener.
	steps []step
	// kept names what people have set on its virtual server.
	kept []string
}

// upkeep is worked out once for each state of the device.
func (p *planner) upkeep(l shared) upkeep {
	u, known := p.model.upkeep[l]
	if known {
		return u
	}
	u.steps = slices.Concat(p.sharedWrites(l, p.model.table(l)).groups()...)
	for i := range u.steps {
		u.steps[i].repairs = true
	}
	if p.model.objects[l.virtualKey()] != nil {
		u.kept = p.extrasOnShared(l)
		p.model.upkeep[l] = u // A virtual server that has to be made again depends on who makes it.
	}
	return u
}

// extrasOnShared names what people have set on a listener's virtual server, which must exist.
func (p *planner) extrasOnShared(l shared) []string {
	k := l.virtualKey()
	return p.extrasOn(k, append(p.authored(k), entryPolicy+l.path()))
}

// reportRoutes adds the shared listeners that serve the service, and returns whether each turns its requests away.
func (p *planner) reportRoutes(report *balancer.Report) (off []bool) {
	for _, l := range p.sharedListeners() {
		lead := routing.Leading(p.model.table(l).Of(p.Name))
		if !lead.Open() || !p.model.attached(l) {
			continue
		}
		report.Addresses = append(report.Addresses, l.String())
		for _, path := range p.model.listeners[l.ip] {
			if at := p.model.sockets[path]; at.endpoint == l.endpoint && at.protocol == "tcp" && path != l.path() {
				report.Warn("clients from %s go to the virtual server %s, and not to the routes", at.source, path)
			}
		}
		disabled := p.isDisabled(l.virtualKey())
		if disabled {
			report.Warn("the shared %s is disabled; enable it on the device", l.virtualKey())
		}
		off = append(off, p.addressDisabled(report, l.virtualKey()) || disabled || lead.Off)
	}
	return off
}

// sharedKeys returns the objects of the shared listeners that the service has or wants entries on.
func (p *planner) sharedKeys() (keys []key) {
	for _, l := range p.sharedListeners() {
		keys = append(keys, l.keys()...)
	}
	for l := range p.edits {
		keys = union(l.keys(), keys)
	}
	return keys
}

// sharedPredecessors returns the shared virtual servers that lead to the service's pool.
func (p *planner) sharedPredecessors() (keys []key) {
	for _, l := range p.sharedListeners() {
		if routing.Leading(p.model.table(l).Of(p.Name)).Pool != "" && p.model.objects[l.virtualKey()] != nil {
			keys = append(keys, l.virtualKey())
		}
	}
	return keys
}

// leadsToPool reports whether a virtual server is one that the settings put before the service's pool.
func (p *planner) leadsToPool(k key) bool {
	asks := p.model.asksOf(p.want)
	return slices.Contains(p.keys, k) || (len(asks) > 0 && asks[0].virtualKey() == k)
}
