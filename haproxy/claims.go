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

// reloadPlan says whose new settings may go into the next reload.
type reloadPlan struct {
	// changing is in the order of the services.
	changing  []string
	conflicts map[string]*balancer.Refusal
	// portless says why a service that is served by its routes cannot have its own port.
	portless map[string]string
}

// claim is a name, a port or a route that a service holds or asks for.
type claim struct {
	key     string
	address netip.AddrPort
	// shared is a claim on a shared port, which many services may have at once.
	shared bool
	// setting is not empty in a claim that services share for as long as they agree on it.
	setting string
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
			exclusive := other.service != c.service && (!c.shared || !other.shared) && (c.setting == "" || c.setting != other.setting)
			if exclusive && (!c.address.IsValid() || conf.Overlap(c.address, other.address)) {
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
func (st *state) claims(service string, p *conf.Proxy) []claim {
	if p == nil {
		return nil
	}
	claims := []claim{nameClaim(p.Name, service)}
	for _, bind := range st.frame.Binds(p) {
		c := portClaim(bind.Address, service)
		c.shared = bind.Proxy != p.Name
		claims = append(claims, c)
	}
	hosts := map[string]bool{}
	for _, route := range p.Routes {
		claims = append(claims, claim{key: "the route " + routeKey(route), service: service})
		if !hosts[route.Host] && st.frame.HTTPS.IsValid() {
			hosts[route.Host] = true
			claims = append(claims, tlsClaims(route.Host, service, p)...)
		}
	}
	return claims
}

// routeKey is the same for routes of which one would take the other's requests.
func routeKey(route conf.Route) string {
	spec := route.Spec()
	spec.Path = spec.Prefix()
	if spec.IgnoreCase {
		spec.Path = strings.ToLower(spec.Path)
	}
	return spec.String()
}

// tlsClaims are there because a host has one handshake, whichever service a request is for.
func tlsClaims(host, service string, p *conf.Proxy) []claim {
	clients := claim{key: "the host " + host + ", with another rule for client certificates", setting: "open", service: service}
	if !p.TLSByHost {
		return []claim{clients}
	}
	if p.NeedsClientCertificate() {
		clients.setting = "required"
	}
	setting := fmt.Sprint(p.TLS, p.Options.TLS())
	key := "the host " + host + ", with another certificate or other TLS options"
	return []claim{clients, {key: key, setting: setting, service: service}}
}

// goal is the proxy that a service should have: its new one, the one it has, or none.
func (st *state) goal(w *want) *conf.Proxy {
	have := st.applied[w.Name]
	switch {
	case st.portLoss(w) != "":
		return withoutPort(st.withProvenCheck(w))
	case have == nil, w.proxy != nil:
		return st.withProvenCheck(w)
	case w.leaving && !st.onlySettingsDeleted(w):
		return nil
	}
	return have.Proxy
}

// onlySettingsDeleted is true when only the settings that Git applied were deleted, which does not retire an app.
func (st *state) onlySettingsDeleted(w *want) bool {
	have := st.applied[w.Name]
	return w.Deleted && have != nil && have.Origin != w.Origin && have.Origin != v1alpha1.OriginDeclared
}

// replaceable is true of a hand-written orphan. A hand-written object that asks for its name is taken to be the same one, renamed.
func (st *state) replaceable(have *conf.Service) bool {
	return st.wants[have.Name] == nil && have.Origin == v1alpha1.OriginDeclared
}

// replacersOf gives, by proxy name, the service that may take the name from a replaceable one. An app's labels may not.
func replacersOf(wants []*want) map[string]string {
	replacers := map[string]string{}
	for _, w := range wants {
		if w.proxy != nil && w.Origin == v1alpha1.OriginDeclared {
			replacers[w.proxy.Name] = w.Name
		}
	}
	return replacers
}

func sameProxy(a, b *conf.Proxy) bool { return a == b || reflect.DeepEqual(a, b) }

// needsReload reports whether the service differs in more than its members.
func (st *state) needsReload(w *want) bool {
	have, goal := st.applied[w.Name], st.goal(w)
	if have == nil || goal == nil {
		return have != nil || goal != nil
	}
	return !sameProxy(have.Proxy, goal) || st.certificateCopy(have, goal) != have.CertificateCopy
}

func (st *state) reloadPlan() *reloadPlan {
	if st.plan != nil {
		return st.plan
	}
	s := &reloadPlan{conflicts: map[string]*balancer.Refusal{}, portless: map[string]string{}}
	st.plan = s // The goals below follow the ports that are lost so far.
	var changing []*want
	for _, w := range st.wants {
		if !w.Paused && w.refused == nil && st.needsReload(w) {
			changing = append(changing, w)
		}
	}
	slices.SortFunc(changing, func(a, b *want) int { return a.Compare(b.Service) })
	// A service that loses keeps what it has, which another may have counted on.
	for len(changing) > 0 && (st.refuseHeld(s, changing) || st.refuseTies(s, changing)) {
		changing = slices.DeleteFunc(changing, func(w *want) bool { return s.conflicts[w.Name] != nil })
	}
	for _, w := range changing {
		if s.portless[w.Name] == "" || st.needsReload(w) {
			s.changing = append(s.changing, w.Name)
		}
	}
	return s
}

// frameClaims are the names and ports that no service may have.
func (st *state) frameClaims() claimTable {
	held := claimTable{}
	for _, address := range append(conf.Listeners(st.frame.Template), st.frame.Stats, st.frame.AppID) {
		held.add(portClaim(address, ""))
	}
	// HAProxy lets a listen section repeat a backend's name, and then gives its servers to the wrong one.
	for _, name := range conf.Proxies(st.frame.Template) {
		held.add(nameClaim(name, ""))
	}
	return held
}

func (st *state) refuseHeld(s *reloadPlan, changing []*want) (lost bool) {
	replacers := replacersOf(changing)
	asked := map[string][]claim{}
	for _, w := range changing {
		asked[w.Name] = st.claims(w.Name, st.goal(w))
	}
	held := st.frameClaims()
	for _, name := range slices.Sorted(maps.Keys(st.applied)) {
		have := st.applied[name]
		if replacer := replacers[have.Proxy.Name]; replacer != "" && st.replaceable(have) {
			held.add(nameClaim(have.Proxy.Name, replacer))
			continue
		}
		wanted, changes := asked[name]
		for _, c := range st.claims(name, have.Proxy) {
			if !changes || slices.ContainsFunc(wanted, func(other claim) bool { return other.key == c.key && other.setting == c.setting }) {
				held.add(c)
			}
		}
	}
	for _, w := range changing {
		if holder, ok := held.rival(asked[w.Name]); ok {
			st.lose(s, w, holder, st.heldBy(holder))
			lost = true
		}
	}
	return lost
}

func (st *state) heldBy(c claim) *balancer.Refusal {
	switch {
	case c.service == "":
		return conflict("%s is taken by --haproxy-stats-address, --haproxy-app-id-address or --haproxy-template", c)
	case c.shared:
		return conflict("%s is a shared port, which routes are using", c)
	case st.wants[c.service] != nil:
		return conflict("service %s holds %s", c.service, c)
	case st.applied[c.service].Origin == v1alpha1.OriginDeclared:
		return conflict("service %s holds %s but has no object; pacer release removes it", c.service, c)
	}
	// Its object may only be missing for a moment. If not, it is retired as an orphan.
	return balancer.Refuse(v1alpha1.ReasonProgressing, "waiting for service %s to give up %s", c.service, c)
}

// refuseTies gives a free name to the last service that asks for it, and a free port or route to the first, as on a BIG-IP.
func (st *state) refuseTies(s *reloadPlan, changing []*want) (lost bool) {
	taken := claimTable{}
	take := func(w *want, claims []claim) {
		if winner, ok := taken.rival(claims); ok {
			st.lose(s, w, winner, conflict("service %s also asks for %s", winner.service, winner))
			lost = true
		} else {
			taken.add(claims...)
		}
	}
	for _, w := range slices.SortedFunc(slices.Values(changing), func(a, b *want) int { return a.CompareForName(b.Service) }) {
		claims := st.claims(w.Name, st.goal(w))
		take(w, claims[:min(len(claims), 1)])
	}
	for _, w := range changing {
		if s.conflicts[w.Name] == nil {
			take(w, st.claims(w.Name, st.goal(w)))
		}
	}
	return lost
}

func conflict(format string, args ...any) *balancer.Refusal {
	return balancer.Refuse(v1alpha1.ReasonConflict, format, args...)
}

// refusal is why the service's settings are not, or will not be, applied.
func (st *state) refusal(w *want) *balancer.Refusal {
	if w.wrongGroup != nil && st.applied[w.Name] != nil {
		return w.wrongGroup
	}
	if w.unusable != nil || !st.needsReload(w) {
		return w.unusable
	}
	return cmp.Or(w.refused, st.reloadPlan().conflicts[w.Name])
}

// wakeWaiters notes whether a service that has just been applied must wait, and returns the others that need wait no longer.
func (st *state) wakeWaiters(applied string) (names []string) {
	delete(st.waiters, applied)
	waits := func(name string) bool {
		return st.reloadPlan().conflicts[name] != nil || st.reloadPlan().portless[name] != ""
	}
	if w := st.wants[applied]; w != nil && (st.needsReload(w) || st.portLoss(w) != "") && waits(applied) {
		st.waiters[applied] = true
	}
	for name := range st.waiters {
		if !waits(name) {
			names = append(names, name)
			delete(st.waiters, name)
		}
	}
	slices.Sort(names)
	return names
}
