package bigip

import (
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/bigip/routing"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// guardedService returns the service as a pool may have it, given the listeners that lead there now and the one that is about to.
func (p *planner) guardedService(pool string) *balancer.Service {
	if !p.Guarded() {
		return p.Service
	}
	var listeners [][]v1alpha1.Guard
	for _, k := range p.ownedOf(icontrol.Virtuals) {
		if v := lookup[*icontrol.Virtual](p.model, k); v != nil && v.Pool == pool {
			listeners = append(listeners, append(p.guardsOf(k, v), v1alpha1.RouteGuards(nil)...))
		}
	}
	for _, l := range p.sharedListeners() {
		if guards, leads := p.routeGuards(l, pool); leads {
			listeners = append(listeners, guards)
		}
	}
	if p.desired != nil && p.desired.virtual != nil && p.desired.path() == pool {
		listeners = append(listeners, p.Settings.Guards())
	}
	return p.Behind(listeners...)
}

// routeGuards returns the guards of the service's routes on a shared listener, and whether any leads to the pool.
func (p *planner) routeGuards(l shared, pool string) (guards []v1alpha1.Guard, leads bool) {
	if !p.model.attached(l) {
		return nil, false
	}
	guards = p.guardsOf(l.virtualKey(), lookup[*icontrol.Virtual](p.model, l.virtualKey()))
	secure := slices.ContainsFunc(guards, func(g v1alpha1.Guard) bool { return g.Kind == v1alpha1.GuardTLS })
	var routes []v1alpha1.Route
	sources := v1alpha1.Guard{Kind: v1alpha1.GuardAllowedSources}
	restricted := true
	for _, e := range p.model.table(l).Of(p.Name) {
		if e.Edited() {
			return guards, true
		}
		if e.Pool != pool {
			continue
		}
		e.Route.RedirectToHTTPS = secure // No request reaches the pool in the clear.
		routes = append(routes, e.Route)
		restricted = restricted && len(e.Sources) > 0
		sources.Values = union(routing.Texts(e.Sources), sources.Values)
	}
	if restricted {
		guards = append(guards, sources)
	}
	return append(guards, v1alpha1.RouteGuards(routes)...), len(routes) > 0
}

func (p *planner) guardsOf(k key, v *icontrol.Virtual) (guards []v1alpha1.Guard) {
	if p.hasTLS(v, v1alpha1.GuardTLS, "clientside") {
		guards = append(guards, v1alpha1.Guard{Kind: v1alpha1.GuardTLS})
	}
	if p.hasTLS(v, v1alpha1.GuardServerTLS, "serverside") {
		guards = append(guards, v1alpha1.Guard{Kind: v1alpha1.GuardServerTLS})
	}
	if source := p.model.sockets[k.path].source; source.Bits() > 0 {
		guards = append(guards, v1alpha1.Guard{Kind: v1alpha1.GuardAllowedSources, Values: []string{source.String()}})
	}
	if v.VlansEnabled {
		guards = append(guards, v1alpha1.Guard{Kind: v1alpha1.GuardVLANs, Values: v.Vlans})
	}
	if len(v.Rules) > 0 {
		guards = append(guards, v1alpha1.Guard{Kind: v1alpha1.GuardIRules, Values: v.Rules})
	}
	return guards
}

// hasTLS goes by a profile's side or name, as a read does not give its type. Only SSL profiles and a pair of TCP profiles have a side.
func (p *planner) hasTLS(v *icontrol.Virtual, kind v1alpha1.GuardKind, side string) bool {
	return slices.ContainsFunc(v.ProfilesReference.Items, func(ref icontrol.Reference) bool {
		hasSide := ref.Context == side && !strings.Contains(nameOf(ref.Path()), "tcp")
		return hasSide || p.namesProfile(kind, ref.Path())
	})
}

// namesProfile reports whether the settings or a task name a profile as their TLS. F5's controller attached those to both sides.
func (p *planner) namesProfile(kind v1alpha1.GuardKind, path string) bool {
	s := p.Settings
	hasTLS := s != nil && s.Listener != nil && s.Listener.TLS != nil
	if kind == v1alpha1.GuardTLS && hasTLS && string(s.Listener.TLS.Profile) == path {
		return true
	}
	names := func(g v1alpha1.Guard) bool { return g.Kind == kind && slices.Contains(g.Values, path) }
	return slices.ContainsFunc(p.Members, func(m balancer.Member) bool {
		return m.Asks != nil && slices.ContainsFunc(m.Asks.Guards, names)
	})
}

// refuseUnguarded stops settings that ask for a guard that a BIG-IP would leave out.
func (d *desired) refuseUnguarded(s *v1alpha1.Settings) {
	l := s.Listener
	guarded := l != nil && (l.TLS != nil || len(l.AllowedSources)+len(l.VLANs) > 0)
	switch {
	case len(s.Routes) > 0 && (l == nil || d.iapp != nil):
		d.unusable = balancer.Refuse(v1alpha1.ReasonUnsupported, "a BIG-IP serves routes only from a listener with an address, and "+
			"will not serve every request instead; give the service a listener and no iApp, "+
			"or give the routes to a service on HAProxy alone")
	case s.HAProxy.Protects() && (l != nil || d.iapp != nil):
		d.stopListener(v1alpha1.ReasonUnsupported, "a BIG-IP cannot apply haproxy.auth or haproxy.bind, and will not serve without them; "+
			"give them to a service on HAProxy alone")
		if d.iapp != nil {
			d.unusable = d.unsafe
		}
	case d.iapp == nil:
	case guarded, s.BigIP.ServerTLSProfile != "", len(s.BigIP.IRules) > 0, s.BigIP.ForwardedFor:
		d.unusable = balancer.Refuse(v1alpha1.ReasonUnsupported, "an iApp takes no TLS, allowed sources, VLANs, iRules or X-Forwarded-For "+
			"from these settings, and is not served without them; use the template's variables")
	}
}
