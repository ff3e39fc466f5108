package bigip

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/bigip/routing"
	"github.com/pacer-lb/pacer/internal/balancer"
)

func (m *model) wantedSocket(d *desired) socket {
	at, _ := parseIP(d.virtual.address, m.domains[d.partition])
	return socket{endpoint{at, d.virtual.port}, d.virtual.protocol, cmp.Or(d.virtual.source, at.everyone())}
}

// socketFor is the wanted socket, with any source that a person set on the virtual server or the one that it replaces.
func (p *planner) socketFor(k key, d *desired) socket {
	wanted := p.model.wantedSocket(d)
	from := p.predecessor(k)
	source := p.model.sockets[from.path].source
	if !d.virtual.source.IsValid() && source.Bits() > 0 && !p.authored(from).has(fieldSource) {
		wanted.source = source
	}
	return wanted
}

func (p *planner) planVirtual() {
	moving := len(p.movedNodes) > 0
	hasOld := p.routesToOtherPool() || slices.ContainsFunc(p.owned, func(k key) bool {
		return (k.kind == icontrol.Virtuals || k.kind == icontrol.IApps) && !slices.Contains(p.keys, k) && !p.isSpareNetwork(k)
	})
	if moving && p.hasEntry(routing.Entry.Open) {
		p.refuse(cannotMoveNodes())
	}
	// Traffic does not move to a new pool that lacks members.
	if (hasOld || moving) && (p.refusal != nil || len(p.refusedSteps) > 0) {
		p.refuse(balancer.Refuse(v1alpha1.ReasonRefused, "the new pool is not complete"))
		p.steps[listenerPhase] = nil
		return
	}
	if p.desired.virtual == nil {
		return
	}
	blocked := p.desired.unsafe
	at := p.socketFor(p.desired.virtualKey(), p.desired)
	if blocked == nil && at.source.Addr().Is4() != at.addr.Is4() && !p.desired.virtual.source.IsValid() {
		blocked = conflict("the source %s, which was set by hand, does not suit the address %s; remove it first", at.source, at.addr)
	}
	if blocked == nil && hasOld {
		blocked = p.awaitNewPool()
	}
	for _, k := range p.ownedOf(icontrol.Virtuals) {
		if blocked == nil && p.isSpareNetwork(k) && p.planned[k] == "" && !whitelisted(p.model.objects[k]) {
			p.add(listenerPhase, p.deletion(k))
		}
	}
	for _, own := range p.desired.own {
		if blocked == nil {
			blocked = cmp.Or(p.checkNetworksKept(own.virtualKey(), own.virtual.source), p.freeSocket(own))
		}
	}
	if blocked != nil {
		p.refuse(blocked)
		p.steps[listenerPhase] = nil
		return
	}
	p.planChildren()
	for _, own := range p.desired.own {
		p.write(listenerPhase, own.virtualKey(), p.diffVirtual(own.virtualKey(), own))
	}
}

// isSpareNetwork reports whether a virtual server is for a network that is no longer allowed.
func (p *planner) isSpareNetwork(k key) bool {
	return k.kind == icontrol.Virtuals && strings.HasPrefix(k.path, p.desired.path()+networkInfix) && !slices.Contains(p.keys, k)
}

// awaitNewPool keeps traffic on an old pool until the new one has every member that is up there, and has checked them.
func (p *planner) awaitNewPool() *balancer.Refusal {
	next := p.desired.poolKey()
	states := map[netip.AddrPort]v1alpha1.MemberState{}
	for _, m := range p.model.members[next.path] {
		states[m.at.addrPort()] = m.status()
	}
	// A barred member can join only after the move, so the move does not wait for it.
	wanted, barred := map[netip.AddrPort]bool{}, map[netip.AddrPort]bool{}
	for _, m := range p.guardedService(next.path).Members {
		wanted[m.Address], barred[m.Address] = true, len(m.Barred) > 0
		if p.model.objects[next] == nil && joins(m) {
			states[m.Address] = v1alpha1.MemberUp // It is judged again once the pool is made.
		}
	}
	up, stillUp := 0, 0
	for _, pool := range p.ownedOf(icontrol.Pools) {
		for _, m := range p.model.members[pool.path] {
			if at := m.at.addrPort(); pool != next && m.status() == v1alpha1.MemberUp && (wanted[at] || p.KeepMembers) && !barred[at] {
				up++
				p.awaitsNewPool = p.awaitsNewPool || states[at] == "" || states[at] == v1alpha1.MemberChecking
				if states[at] == v1alpha1.MemberUp {
					stillUp++
				}
			}
		}
	}
	p.awaitsNewPool = p.awaitsNewPool || (up > 0 && stillUp == 0)
	if !p.awaitsNewPool {
		return nil
	}
	return balancer.Refuse(v1alpha1.ReasonProgressing, "the old listener serves until its members are up in %s too", next)
}

// freeSocket makes way for the wanted listener among the service's own old objects, or says who else is in the way.
func (p *planner) freeSocket(d *desired) *balancer.Refusal {
	own := d.virtualKey()
	wanted := p.model.wantedSocket(d)
	narrowed := p.socketFor(own, d)
	if p.model.sockets[own.path] == narrowed {
		return nil
	}
	address := key{icontrol.VirtualAddresses, p.model.addresses[wanted.ip]}
	elsewhere := address.path != "" && !usableFrom(p.desired.partition, address.path)
	for _, path := range p.model.listeners[wanted.ip] {
		var refusal *balancer.Refusal
		k := key{icontrol.Virtuals, path}
		switch l, isShared := sharedAt(path); {
		case isShared && l.endpoint == wanted.endpoint && wanted.protocol == "tcp": // Even a narrower one would take its clients.
			refusal = p.clearShared(l)
		case k == own, p.owns(k) && slices.Contains(p.keys, k): // It changes in the same transaction.
		case elsewhere || p.model.sockets[path] == narrowed || p.claimsSocket(k, wanted):
			refusal = p.clearListener(k, wanted, elsewhere)
		}
		if refusal != nil {
			return refusal
		}
	}
	if elsewhere && d == p.desired {
		if !slices.ContainsFunc(p.model.listeners[wanted.ip], func(path string) bool { return p.owns(key{icontrol.Virtuals, path}) }) {
			return conflict("the address %s belongs to another partition, as %s", wanted.addr, address.path)
		}
		p.moveAddress(address, wanted.ip)
	}
	if len(p.steps[listenerPhase]) > 0 || p.swapping {
		return nil
	}
	for _, rival := range p.claims.rivals(p.claims.byAddress[wanted.addrPort()], p.want) {
		shares := wanted.protocol == "tcp" && p.model.entriesAsked(rival, wanted.endpoint) != nil
		asks := (shares && !p.listensAt(wanted.endpoint)) || (!shares && p.model.wantedSocket(rival.desired) == wanted)
		if asks && rival.Before(p.Service) && rival.desired.path() != d.path() {
			return conflict("service %s also asks for %s", rival.Name, wanted.endpoint)
		}
	}
	return nil
}

// claimsSocket reports whether a virtual server has a socket, or would have it but for a source that a person set.
func (p *planner) claimsSocket(k key, wanted socket) bool {
	has := p.model.sockets[k.path]
	if m, _ := markOf(p.model.objects[k]); m.set != "" && !fieldSet(strings.Fields(m.set)).has(fieldSource) {
		return has == wanted || (has.endpoint == wanted.endpoint && has.protocol == wanted.protocol && wanted.source.Bits() == 0)
	}
	return has == wanted
}

// moveAddress makes a virtual address again in the service's new partition, with the settings that it had.
func (p *planner) moveAddress(old key, at ip) {
	have := lookup[*icontrol.VirtualAddress](p.model, old)
	if have.AutoDelete != "true" {
		p.add(listenerPhase, p.deletion(old))
	}
	k := key{icontrol.VirtualAddresses, fullPath(p.desired.partition, at.String())}
	body := addressLike(have, icontrol.MetaOf(k.path), at.String())
	p.add(listenerPhase, step{action: balancer.Create, key: k, body: body, fields: []balancer.Field{{Name: "address", After: at.String()}}})
}

func addressLike(old *icontrol.VirtualAddress, meta icontrol.Meta, address string) *icontrol.VirtualAddress {
	return &icontrol.VirtualAddress{Meta: meta, Address: address, AutoDelete: old.AutoDelete, Enabled: old.Enabled}
}

// clearListener deals with a virtual server that is in the way of the wanted one.
func (p *planner) clearListener(k key, wanted socket, otherPartition bool) *balancer.Refusal {
	obj := p.model.objects[k]
	holder := p.claims.wants[p.holderOf(k)]
	if holder != nil && holder.Name != p.Name {
		p.blockedBy = holder.Name
	}
	switch {
	case p.owns(key{icontrol.IApps, obj.Common().AppService}): // An iApp cannot join a transaction; see displace.
	case p.owns(k) && !whitelisted(obj):
		if p.planned[k] != balancer.Delete {
			p.add(listenerPhase, p.deletion(k))
		}
	case otherPartition:
		return conflict("the address %s is used by %s in another partition", wanted.addr, k)
	case holder == nil || holder.Name == p.Name || (whitelisted(obj) && !holder.keeps(k)):
		return conflict("%s is taken by %s", wanted.endpoint, k)
	case holder.Paused || (!holder.leaving && (holder.desired == nil || p.staysOn(holder.desired, wanted))):
		return conflict("%s is taken by service %s (%s)", wanted.endpoint, holder.Name, k)
	case !p.swapping:
		p.waitFor = holder.Name
		if holder.refused {
			return conflict("%s is taken by service %s, whose own move is blocked", wanted.endpoint, holder.Name)
		}
		return balancer.Refuse(v1alpha1.ReasonProgressing, "waiting for service %s to leave %s", holder.Name, wanted.endpoint)
	}
	return nil
}

func (p *planner) staysOn(d *desired, at socket) bool {
	has := func(own *desired) bool { return p.model.wantedSocket(own) == at }
	return slices.ContainsFunc(d.own, has) || (d.shares() && has(d))
}

// release returns the steps that free the service's addresses at the start of a swap.
func (p *planner) release() []step {
	var steps []step
	for i, k := range p.ownedOf(icontrol.Virtuals) {
		if whitelisted(p.model.objects[k]) && !slices.Contains(p.keys, k) {
			continue
		}
		if p.planned[k] == balancer.Delete || (!slices.Contains(p.keys, k) && !p.wantedByOther(k)) {
			steps = append(steps, p.deletion(k))
			continue
		}
		// A source that no client has keeps it apart from its successor, whenever the device checks.
		at := p.model.sockets[k.path]
		nobody := at.everyone().Addr()
		for range i + 1 {
			nobody = nobody.Next()
		}
		source := at.ip.source(netip.PrefixFrom(nobody, nobody.BitLen()))
		steps = append(steps, step{action: balancer.Update, key: k, body: &icontrol.Virtual{Source: source},
			fields: []balancer.Field{{Name: "source", Before: at.source.String(), After: source}}})
	}
	return steps
}

// destination names the virtual address that exists, since the device allows only one for an address.
func (p *planner) destination(d *desired, at endpoint) string {
	path, exists := p.model.addresses[at.ip]
	if !exists || !usableFrom(d.partition, path) {
		path = fullPath(d.partition, at.ip.String())
	}
	return joinPort(path, at.port)
}

func (p *planner) diffVirtual(k key, want *desired) diff {
	have := lookup[*icontrol.Virtual](p.model, k)
	fresh := have == nil
	have = cmp.Or(have, &icontrol.Virtual{})
	v := want.virtual
	body := &icontrol.Virtual{}
	d := diff{body: body}

	now := p.model.sockets[k.path]
	wanted := p.socketFor(k, want)
	if now.endpoint != wanted.endpoint {
		body.Destination = p.destination(want, wanted.endpoint)
		d.differs("destination", have.Destination, body.Destination)
	}
	if body.Destination != "" || now.source != wanted.source || p.swapping {
		body.Source = wanted.ip.source(wanted.source)
		if now.source != wanted.source {
			d.differs("source", have.Source, body.Source)
		}
	}
	if d.differs("ipProtocol", have.IPProtocol, v.protocol) {
		body.IPProtocol = v.protocol
	}
	if v.policy == "" && d.differs("pool", have.Pool, want.path()) {
		body.Pool = want.path()
	}
	if !sameSNAT(have.SNAT, v.snat) {
		d.differs("sourceAddressTranslation", snatText(have.SNAT), snatText(v.snat))
		body.SNAT = v.snat
	}
	if fresh {
		body.Disabled = v.policy == "" && p.staysOff()
		body.Enabled = !body.Disabled
	}
	p.diffShared(&d, k, have, v)
	return d
}

// diffShared covers the fields that people may have set too. A new virtual server takes theirs from the one that it replaces.
func (p *planner) diffShared(d *diff, k key, have *icontrol.Virtual, v *desiredVirtual) {
	body := d.body.(*icontrol.Virtual)
	old := p.predecessor(k)
	from := cmp.Or(lookup[*icontrol.Virtual](p.model, old), have)
	authored := p.authored(old)

	profiles := p.profilesFor(v, from, authored)
	if d.differs("profiles", list(paths(have.ProfilesReference.Items)), list(paths(profiles))) || body.IPProtocol != "" {
		body.Profiles = profiles
	}
	if rules := rulesFor(v.rules, from.Rules, authored); d.differs("rules", list(have.Rules), list(rules)) {
		body.Rules = rules
	}
	persist := v.persist
	if persist == "" && !authored.has(fieldPersist) {
		persist = list(paths(from.Persist))
	}
	if d.differs("persist", list(paths(have.Persist)), persist) {
		body.Persist = []icontrol.Reference{}
		if persist != "" {
			body.Persist = append(body.Persist, icontrol.ReferenceTo(persist, ""))
		}
	}
	limit := v.limit
	if limit == 0 && !authored.has(fieldLimit) {
		limit = ptr.Deref(from.ConnectionLimit, 0)
	}
	if d.differs("connectionLimit", number(ptr.Deref(have.ConnectionLimit, 0)), number(limit)) {
		body.ConnectionLimit = &limit
	}
	diffVLANs(d, have, from, v.vlans, authored)
	policies := slices.DeleteFunc(append([]icontrol.Reference{}, from.PoliciesReference.Items...), func(ref icontrol.Reference) bool {
		return ref.Path() == v.policy || authored.has(entryPolicy+ref.Path())
	})
	if v.policy != "" {
		policies = append(policies, icontrol.ReferenceTo(v.policy, ""))
	}
	if d.differs("policies", list(paths(have.PoliciesReference.Items)), list(paths(policies))) {
		body.Policies = policies
	}
}

// diffVLANs sends the flag along with the list, which means the opposite without it.
func diffVLANs(d *diff, have, from *icontrol.Virtual, wanted []string, authored fieldSet) {
	only := len(wanted) > 0
	if !only && !authored.has(fieldVLANs) {
		only, wanted = from.VlansEnabled, from.Vlans
	}
	if d.differs("vlans", vlansText(have.VlansEnabled, have.Vlans), vlansText(only, wanted)) {
		body := d.body.(*icontrol.Virtual)
		body.Vlans, body.VlansEnabled, body.VlansDisabled = append([]string{}, wanted...), only, !only
	}
}

func vlansText(only bool, vlans []string) string {
	text := list(slices.Sorted(slices.Values(vlans)))
	switch {
	case only:
		return cmp.Or(text, "no VLAN")
	case text != "":
		return "all but " + text
	}
	return ""
}

// sameSNAT allows for the device turning a bare pool name into a full path.
func sameSNAT(have, want icontrol.SNAT) bool {
	if !strings.HasPrefix(want.Pool, "/") {
		return have.Type == want.Type && (have.Pool == want.Pool || strings.HasSuffix(have.Pool, "/"+want.Pool))
	}
	return have == want
}

func snatText(s icontrol.SNAT) string { return strings.TrimSpace(s.Type + " " + s.Pool) }
