package bigip

import (
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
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
			listeners = append(listeners, p.guardsOf(k, v))
		}
	}
	if p.desired != nil && p.desired.virtual != nil && p.desired.path() == pool {
		listeners = append(listeners, p.Settings.Guards())
	}
	return p.Behind(listeners...)
}

func (p *planner) guardsOf(k key, v *icontrol.Virtual) []v1alpha1.Guard {
	guards := v1alpha1.RouteGuards(nil)
	if p.hasTLS(v, v1alpha1.GuardTLS, "clientside") {
		guards = append(guards, v1alpha1.Guard{Kind: v1alpha1.GuardTLS})
	}
	if p.hasTLS(v, v1alpha1.GuardServerTLS, "serverside") {
		guards = append(guards, v1alpha1.Guard{Kind: v1alpha1.GuardServerTLS})
	}
	if source := p.model.sockets[k.path].source; source.Bits() > 0 {
		guards = append(guards, v1alpha1.Guard{Kind: v1alpha1.GuardAllowedSources, Values: []string{source.String()}})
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
	switch l := s.Listener; {
	case len(s.Routes) > 0:
		refusal := balancer.Refuse(v1alpha1.ReasonUnsupported, "a BIG-IP serves no host or path routes, "+
			"and will not serve every request instead; give the routes to a service on HAProxy alone")
		if l == nil || d.iapp != nil {
			d.unusable = refusal
		}
		d.unsafe = refusal
	case d.iapp == nil:
	case l != nil && (l.TLS != nil || len(l.AllowedSources) > 0), s.BigIP.ServerTLSProfile != "", len(s.BigIP.IRules) > 0:
		d.unusable = balancer.Refuse(v1alpha1.ReasonUnsupported, "an iApp takes no TLS, allowed sources or iRules from these settings, "+
			"and is not served without them; use the template's variables")
	}
}
