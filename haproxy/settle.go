package haproxy

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// Everything in this file needs mu.

// settlement says whose new settings may go into the next reload.
type settlement struct {
	// moving is in the order of the services.
	moving    []string
	conflicts map[string]*balancer.Refusal
}

// claim is a name, a port or a route that a service holds or asks for.
type claim struct {
	key     string
	address netip.AddrPort
	// shared is a claim on a shared port, which many services may have at once.
	shared  bool
	service string
}

func (c claim) String() string {
	if c.address.IsValid() {
		return "the address " + c.address.String()
	}
	return c.key
}

type claimTable map[string][]claim

func (t claimTable) add(claims ...claim) {
	for _, c := range claims {
		if !c.shared || !slices.ContainsFunc(t[c.key], func(other claim) bool { return other.shared && other.address == c.address }) {
			t[c.key] = append(t[c.key], c)
		}
	}
}

// rival returns the first of another service's claims that clashes with one of these.
func (t claimTable) rival(claims []claim) (claim, bool) {
	for _, c := range claims {
		for _, other := range t[c.key] {
			if other.service != c.service && (!c.shared || !other.shared) && (!c.address.IsValid() || conf.Overlap(c.address, other.address)) {
				return other, true
			}
		}
	}
	return claim{}, false
}

func nameClaim(name, service string) claim { return claim{key: "the name " + name, service: service} }

func portClaim(address netip.AddrPort, service string) claim {
	return claim{key: fmt.Sprint("port ", address.Port()), address: address, service: service}
}

// claims puts the name first.
func (d *driver) claims(service string, p *conf.Proxy) []claim {
	if p == nil {
		return nil
	}
	claims := []claim{nameClaim(p.Name, service)}
	for _, bind := range d.frame.Binds(p) {
		c := portClaim(bind.Address, service)
		c.shared = bind.Proxy != p.Name
		claims = append(claims, c)
	}
	for _, route := range p.Routes {
		if route.IgnoreCase {
			route.Path = strings.ToLower(route.Path)
		}
		claims = append(claims, claim{key: "the route " + route.Host + route.Path, service: service})
	}
	return claims
}

// goal is the proxy that a service should have: its new one, the one it has, or none.
func (d *driver) goal(w *want) *conf.Proxy {
	have := d.applied[w.Name]
	switch {
	case have == nil, w.proxy != nil:
		return d.withProvenCheck(w)
	case w.leaving && !d.spared(w):
		return nil
	}
	return have.Proxy
}

// spared is true when only the settings that Git applied were deleted, which does not retire an app.
func (d *driver) spared(w *want) bool {
	have := d.applied[w.Name]
	return w.Deleted && have != nil && have.Origin != w.Origin && have.Origin != v1alpha1.OriginDeclared
}

// replaceable is true of a hand-written orphan. A hand-written object that asks for its name is taken to be the same one, renamed.
func (d *driver) replaceable(have *conf.Service) bool {
	return d.wants[have.Name] == nil && have.Origin == v1alpha1.OriginDeclared
}

// inherits reports whether the service may take its name from a replaceable one. An app's labels may not.
func (w *want) inherits() bool { return w.proxy != nil && w.Origin == v1alpha1.OriginDeclared }

func sameProxy(a, b *conf.Proxy) bool { return a == b || reflect.DeepEqual(a, b) }

// needsReload reports whether the service differs in more than its members.
func (d *driver) needsReload(w *want) bool {
	have, goal := d.applied[w.Name], d.goal(w)
	if have == nil || goal == nil {
		return have != nil || goal != nil
	}
	return !sameProxy(have.Proxy, goal) || d.certificateCopy(have, goal) != have.CertificateCopy
}

func (d *driver) settlement() *settlement {
	if d.settled != nil {
		return d.settled
	}
	s := &settlement{conflicts: map[string]*balancer.Refusal{}}
	var moving []*want
	for _, w := range d.wants {
		if !w.Paused && w.refused == nil && d.needsReload(w) {
			moving = append(moving, w)
		}
	}
	slices.SortFunc(moving, func(a, b *want) int {
		if a.Before(b.Service) {
			return -1
		}
		return 1
	})
	// A service that loses keeps what it has, which another may have counted on.
	for len(moving) > 0 && (d.loseToHolders(s, moving) || d.loseTies(s, moving)) {
		moving = slices.DeleteFunc(moving, func(w *want) bool { return s.conflicts[w.Name] != nil })
	}
	for _, w := range moving {
		s.moving = append(s.moving, w.Name)
	}
	d.settled = s
	return s
}

// frameClaims are the names and ports that no service may have.
func (d *driver) frameClaims() claimTable {
	held := claimTable{}
	for _, address := range append(slices.Clone(d.reserved), d.frame.Stats) {
		held.add(portClaim(address, ""))
	}
	// HAProxy lets a listen section repeat a backend's name, and then gives its servers to the wrong one.
	for _, name := range conf.Proxies(d.frame.Template) {
		held.add(nameClaim(name, ""))
	}
	return held
}

func (d *driver) loseToHolders(s *settlement, moving []*want) (lost bool) {
	asked, heirs := map[string][]claim{}, map[string]string{}
	for _, w := range moving {
		if asked[w.Name] = d.claims(w.Name, d.goal(w)); w.inherits() {
			heirs[w.proxy.Name] = w.Name
		}
	}
	held := d.frameClaims()
	for _, name := range slices.Sorted(maps.Keys(d.applied)) {
		have := d.applied[name]
		if heir := heirs[have.Proxy.Name]; heir != "" && d.replaceable(have) {
			held.add(nameClaim(have.Proxy.Name, heir))
			continue
		}
		wanted, moves := asked[name]
		for _, c := range d.claims(name, have.Proxy) {
			if !moves || slices.ContainsFunc(wanted, func(other claim) bool { return other.key == c.key }) {
				held.add(c)
			}
		}
	}
	for _, w := range moving {
		if holder, ok := held.rival(asked[w.Name]); ok {
			s.conflicts[w.Name], lost = d.heldBy(holder), true
		}
	}
	return lost
}

func (d *driver) heldBy(c claim) *balancer.Refusal {
	switch {
	case c.service == "":
		return conflict("%s is taken by --haproxy-stats-address or --haproxy-template", c)
	case c.shared:
		return conflict("%s is a shared port, which routes are using", c)
	case d.wants[c.service] != nil:
		return conflict("service %s holds %s", c.service, c)
	case d.applied[c.service].Origin == v1alpha1.OriginDeclared:
		return conflict("service %s holds %s but has no object; pacer release removes it", c.service, c)
	}
	// Its object may only be missing for a moment. If not, it is retired as an orphan.
	return balancer.Refuse(v1alpha1.ReasonProgressing, "waiting for service %s to give up %s", c.service, c)
}

// loseTies gives a free name to the last service that asks for it, and a free port or route to the first, as on a BIG-IP.
func (d *driver) loseTies(s *settlement, moving []*want) (lost bool) {
	taken := claimTable{}
	take := func(w *want, claims []claim) {
		if winner, ok := taken.rival(claims); ok {
			s.conflicts[w.Name], lost = conflict("service %s also asks for %s", winner.service, winner), true
		} else {
			taken.add(claims...)
		}
	}
	for _, w := range slices.Backward(moving) {
		claims := d.claims(w.Name, d.goal(w))
		take(w, claims[:min(len(claims), 1)])
	}
	for _, w := range moving {
		if s.conflicts[w.Name] == nil {
			take(w, d.claims(w.Name, d.goal(w)))
		}
	}
	return lost
}

func conflict(format string, args ...any) *balancer.Refusal {
	return balancer.Refuse(v1alpha1.ReasonConflict, format, args...)
}

// refusal is why the service's settings are not, or will not be, applied.
func (d *driver) refusal(w *want) *balancer.Refusal {
	if w.misplaced != nil && d.applied[w.Name] != nil {
		return w.misplaced
	}
	if w.unusable != nil || !d.needsReload(w) {
		return w.unusable
	}
	return cmp.Or(w.refused, d.settlement().conflicts[w.Name])
}

// freed notes whether a service that has just been applied must wait, and returns the others that need wait no longer.
func (d *driver) freed(applied string) (names []string) {
	delete(d.waiters, applied)
	if w := d.wants[applied]; w != nil && d.needsReload(w) && d.settlement().conflicts[applied] != nil {
		d.waiters[applied] = true
	}
	for name := range d.waiters {
		if d.settlement().conflicts[name] == nil {
			names = append(names, name)
			delete(d.waiters, name)
		}
	}
	slices.Sort(names)
	return names
}
