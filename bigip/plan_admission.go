package bigip

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/bigip/routing"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// admit returns the reason why the service cannot have entries on a listener, if there is one.
func (p *planner) admit(a ask) *balancer.Refusal {
	if refusal := cmp.Or(p.checkOwner(a.shared), p.checkEndpoint(a.shared), p.checkCertificate(a)); refusal != nil || p.unchanged(a) {
		return refusal
	}
	for _, check := range []func(ask) *balancer.Refusal{p.checkHolders, p.checkRivals, p.checkKept, p.awaitMembers} {
		if refusal := check(a); refusal != nil {
			return refusal
		}
	}
	return nil
}

func (p *planner) checkOwner(l shared) *balancer.Refusal {
	adopts := p.config.Adopt && p.model.entriesAsked(p.want, l.endpoint) != nil
	if k, foreign := p.model.otherOwner(l, p.config.Owner); foreign && !adopts {
		return conflict("%s is not this installation's; remove it, or start pacer with --adopt to take it over", k)
	}
	// Entries go by the service's name, which an app in another Marathon may have too.
	for _, k := range p.model.marked[p.Name] {
		if k.kind == icontrol.Pools && partitionOf(k.path) == l.partition && !k.isTrial() && !p.owns(k) && p.holderOf(k) == p.Name {
			return conflict("%s belongs to another installation's service of this name", k)
		}
	}
	return nil
}

// checkEndpoint looks for other virtual servers that would get the listener's clients. The service's own make way.
func (p *planner) checkEndpoint(l shared) *balancer.Refusal {
	if p.model.sockets[l.path()].endpoint == l.endpoint {
		return nil
	}
	if address := p.model.addresses[l.ip]; address != "" && !usableFrom(l.partition, address) {
		return conflict("the address %s belongs to another partition, as %s", l.addr, address)
	}
	for _, path := range p.model.listeners[l.ip] {
		k, at := key{icontrol.Virtuals, path}, p.model.sockets[path]
		obj := p.model.objects[k]
		mine := (p.owns(k) && !whitelisted(obj)) || p.owns(key{icontrol.IApps, obj.Common().AppService})
		if at.endpoint != l.endpoint || at.protocol != "tcp" || mine {
			continue
		}
		holder := p.claims.wants[p.holderOf(k)]
		follows := holder != nil && holder.Name != p.Name && !holder.Paused && p.model.entriesAsked(holder, l.endpoint) != nil
		switch narrow := at.source.Bits() > 0; {
		case narrow && !isMarked(obj) && holder == nil: // A person has set those clients apart.
		case narrow && follows && p.listensAt(l.endpoint): // The two would wait for each other.
		case holder == nil || holder.Name == p.Name:
			return conflict("%s is taken by %s", l.endpoint, k)
		case !holder.refused && (follows || !holder.keeps(k)):
			p.blockedBy = holder.Name
			return balancer.Refuse(v1alpha1.ReasonProgressing, "waiting for service %s to give up %s", holder.Name, k)
		default:
			p.blockedBy = holder.Name
			return conflict("%s is taken by service %s (%s), which does not share it", l.endpoint, holder.Name, k)
		}
	}
	return nil
}

// checkCertificate is asked before the device is, which refuses the whole virtual server for one profile.
func (p *planner) checkCertificate(a ask) *balancer.Refusal {
	path := routing.Leading(a.entries).Terms.Certificate
	switch _, exists := p.model.certificate(path); {
	case path == "":
	case !usableFrom(a.partition, path):
		return balancer.Refuse(v1alpha1.ReasonRefused, "the partition %s cannot use the client SSL profile %s", a.partition, path)
	case !exists:
		p.unseen = append(p.unseen, key{icontrol.ClientSSLs, path})
		return balancer.Refuse(v1alpha1.ReasonRefused, "the client SSL profile %s does not exist", path)
	}
	return nil
}

// checkLaxerProfiles notices that a profile was changed or attached on the device after the service was admitted.
// A client may name any profile in its handshake, and then ask for any host.
func (p *planner) checkLaxerProfiles(a ask) *balancer.Refusal {
	own := routing.Leading(a.entries).Terms.Certificate
	demanded := p.model.clientAuthentication(own)
	virtual := lookup[*icontrol.Virtual](p.model, a.virtualKey())
	if demanded == "" || virtual == nil || !p.unchanged(a) {
		return nil
	}
	for _, path := range paths(virtual.ProfilesReference.Items) {
		profile := lookup[*icontrol.Profile](p.model, key{icontrol.ClientSSLs, path})
		if profile == nil || p.model.clientAuthentication(path) == demanded {
			continue
		}
		if (key{icontrol.ClientSSLs, path}).isChild() {
			path = profile.DefaultsFrom
		}
		return conflict("clients can avoid the certificate that %s asks for by way of %s, which is also on %s; "+
			"make the profiles agree on client certificates, or give this service another address", own, path, a.endpoint)
	}
	return nil
}

// checkHolders lets nothing be taken from the services that are on the listener, and nothing of theirs change unless they ask too.
func (p *planner) checkHolders(a ask) *balancer.Refusal {
	var refusal *balancer.Refusal
	blocker := ""
	for name, theirs := range p.table(a.shared).Services() {
		if name == p.Name || (refusal != nil && name > blocker) || !p.stands(a.shared, name) {
			continue
		}
		switch found := p.objection(a, name, theirs); {
		case found == nil:
		case p.givesWay(a, name, theirs):
			p.yielding = append(p.yielding, name)
		default:
			refusal, blocker = found, name
		}
	}
	p.blockedBy = cmp.Or(blocker, p.blockedBy)
	return refusal
}

// stands is false of a service for which the device would not make the virtual server, so that it blocks no other.
func (p *planner) stands(l shared, service string) bool {
	w := p.claims.wants[service]
	return w == nil || !w.deviceRefused || p.model.attached(l)
}

// givesWay reports whether a holder's objection ends with this write, so that services can change together.
func (p *planner) givesWay(a ask, name string, theirs []routing.Entry) bool {
	holder := p.claims.wants[name]
	if holder == nil || holder.Paused {
		return false
	}
	if holder.leaving {
		return true
	}
	next := p.model.entriesAsked(holder, a.endpoint)
	if !holder.tried || next == nil || holder.desired.unsafe != nil || p.objection(a, name, next) != nil {
		return false
	}
	// A holder whose new routes are refused keeps its old ones, unless the two are swapping.
	takesRoute := slices.ContainsFunc(a.entries, func(e routing.Entry) bool { return routing.Holds(theirs, e.Route) })
	keepsRoutes := holder.refused && holder.waitsOn != p.Name
	return (!takesRoute || !keepsRoutes) && (routing.Leading(next).Pool == "") == (routing.Leading(theirs).Pool == "")
}

// objection returns why another service's entries cannot stand beside those that are asked for, if they cannot.
func (p *planner) objection(a ask, name string, theirs []routing.Entry) *balancer.Refusal {
	mine, other := routing.Leading(a.entries), routing.Leading(theirs)
	if !other.Open() {
		return nil
	}
	for _, e := range a.entries {
		if routing.Holds(theirs, e.Route) {
			return conflict("the route %s on %s goes to service %s", e.Route, a.endpoint, name)
		}
	}
	if d := routing.Disagreement(mine, other); d != nil {
		return conflict("services that share %s must agree on its %s: service %s has %s, and this one asks for %s",
			a.endpoint, d.Term, name, cmp.Or(d.Second, "none"), cmp.Or(d.First, "none"))
	}
	myCert, theirCert := mine.Terms.Certificate, other.Terms.Certificate
	if myCert == theirCert {
		return nil
	}
	// The name in a handshake need not be the request's host, so the laxest profile would guard them all.
	if p.model.clientAuthentication(myCert) != p.model.clientAuthentication(theirCert) {
		return conflict("services that share %s must agree on client certificates: %s differs from %s of service %s",
			a.endpoint, myCert, theirCert, name)
	}
	for _, e := range a.entries {
		if slices.ContainsFunc(theirs, func(their routing.Entry) bool { return their.Open() && their.Route.Host == e.Route.Host }) {
			return conflict("the host %s on %s has the client SSL profile %s of service %s, not %s",
				e.Route.Host, a.endpoint, theirCert, name, myCert)
		}
	}
	return nil
}

// checkRivals gives what nobody holds to the first service that asks for it.
func (p *planner) checkRivals(a ask) *balancer.Refusal {
	table := p.table(a.shared)
	if routing.AnyOpen(table.Of(p.Name)) || p.listensAt(a.endpoint) {
		return nil
	}
	inUse := table.Has(routing.Entry.Open) || p.model.objects[a.virtualKey()] != nil
	for _, rival := range p.routeRivals(a) {
		if refusal := p.rivalry(a, rival, inUse); refusal != nil {
			p.blockedBy = rival.Name
			return refusal
		}
	}
	return nil
}

// routeRivals returns, in order, the newcomers that go before the service and ask for one of its hosts.
// The first of all newcomers is among them, as it sets the terms of a listener that is not in use.
func (p *planner) routeRivals(a ask) (found []*want) {
	table := p.table(a.shared)
	goesFirst := func(w *want) bool {
		return (w.Before(p.Service) || w.Name == p.waitsOn) && w.desired.unsafe == nil && !routing.AnyOpen(table.Of(w.Name))
	}
	var first *want
	for _, w := range p.claims.rivals(p.claims.byAddress[a.addrPort()], p.want) {
		if (first == nil || w.Before(first.Service)) && goesFirst(w) {
			first = w
		}
	}
	if first != nil {
		found = append(found, first)
	}
	for _, e := range a.entries {
		for _, w := range p.claims.rivals(p.claims.byHost[hostAt{a.addrPort(), e.Route.Host}], p.want) {
			if goesFirst(w) {
				found = append(found, w)
			}
		}
	}
	slices.SortFunc(found, func(a, b *want) int { return a.Compare(b.Service) })
	return slices.Compact(found)
}

func (p *planner) rivalry(a ask, rival *want, inUse bool) *balancer.Refusal {
	theirs := p.model.entriesAsked(rival, a.endpoint)
	if theirs == nil {
		if at := p.model.wantedSocket(rival.desired); !inUse && at.endpoint == a.endpoint && at.protocol == "tcp" {
			return conflict("service %s also asks for %s, and does not share it", rival.Name, a.endpoint)
		}
		return nil
	}
	if inUse && routing.Disagreement(routing.Leading(a.entries), routing.Leading(theirs)) != nil {
		return nil // The holders have settled that.
	}
	return p.objection(a, rival.Name, theirs)
}

// listensAt reports whether a virtual server of the service's own has an endpoint.
func (p *planner) listensAt(at endpoint) bool {
	return slices.ContainsFunc(p.listeners(), func(k key) bool { return p.model.sockets[k.path].endpoint == at })
}

// checkKept lets no service move to where it would lack what a person has set. A new listener takes that along.
func (p *planner) checkKept(a ask) *balancer.Refusal {
	moves := routing.Leading(a.entries).Pool != "" && routing.Leading(p.table(a.shared).Of(p.Name)).Pool == ""
	if !moves {
		return nil
	}
	if p.model.objects[a.virtualKey()] == nil {
		return p.checkNetworksKept(a.virtualKey(), netip.Prefix{})
	}
	lost := slices.DeleteFunc(p.kept(), func(extra string) bool { return slices.Contains(p.upkeep(a.shared).kept, extra) })
	if len(lost) > 0 {
		return conflict("the shared listener %s lacks what was set by hand on the service's virtual server; "+
			"set it there too, or remove it first: %s", a.endpoint, strings.Join(lost, ", "))
	}
	return nil
}

// awaitMembers leaves requests with the app that gets them now, while the pool that is to take them has checked no member.
func (p *planner) awaitMembers(a ask) *balancer.Refusal {
	pool := routing.Leading(a.entries).Pool
	states := map[v1alpha1.MemberState]bool{}
	for _, m := range p.model.members[pool] {
		states[m.status()] = true
	}
	table := p.model.table(a.shared)
	if states[v1alpha1.MemberUp] || !states[v1alpha1.MemberChecking] || routing.AnyOpen(table.Of(p.Name)) {
		return nil
	}
	for _, e := range a.entries {
		if table.Serves(e.Route) {
			p.awaitsNewPool = true
			return balancer.Refuse(v1alpha1.ReasonProgressing, "the route %s waits until a member of %s has been checked", e.Route, pool)
		}
	}
	return nil
}

// clearShared deals with a shared listener that is in the way of a virtual server of the service's own.
func (p *planner) clearShared(l shared) *balancer.Refusal {
	table := p.model.table(l)
	if other, found := table.Find(func(e routing.Entry) bool { return e.Open() && e.Service != p.Name }); found {
		p.blockedBy = other.Service
		return conflict("%s is shared by services with routes, such as %s; give this one routes too", l.endpoint, other.Service)
	}
	k := l.virtualKey()
	if p.checkOwner(l) != nil || whitelisted(p.model.objects[k]) {
		return conflict("%s is taken by %s", l.endpoint, k)
	}
	if p.planned[k] != balancer.Delete {
		p.add(listenerPhase, p.deletion(k))
	}
	return nil
}
