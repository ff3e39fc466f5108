package v1alpha1

import (
	"net/netip"
	"slices"
	"strings"
)

// Guards returns the guards that a listener with these settings has.
func (s *Settings) Guards() []Guard {
	var guards []Guard
	// With no port of its own, a service has nothing that could lack TLS.
	if s.Listener == nil || s.Listener.TLS != nil {
		guards = append(guards, Guard{Kind: GuardTLS})
	}
	if s.Listener == nil && s.HAProxy != nil {
		guards = append(guards, Guard{Kind: GuardNoListener})
	}
	if s.Listener != nil && len(s.Listener.AllowedSources) > 0 {
		guards = append(guards, Guard{Kind: GuardAllowedSources, Values: s.Listener.AllowedSources})
	}
	if s.Listener != nil && len(s.Listener.VLANs) > 0 {
		guards = append(guards, Guard{Kind: GuardVLANs, Values: pathTexts(s.Listener.VLANs)})
	}
	if s.BigIP != nil && s.BigIP.ServerTLSProfile != "" {
		guards = append(guards, Guard{Kind: GuardServerTLS})
	}
	if s.BigIP != nil && len(s.BigIP.IRules) > 0 {
		guards = append(guards, Guard{Kind: GuardIRules, Values: pathTexts(s.BigIP.IRules)})
	}
	return slices.Concat(guards, s.HAProxy.Guards(), RouteGuards(s.Routes))
}

func pathTexts(paths []Path) (texts []string) {
	for _, path := range paths {
		texts = append(texts, string(path))
	}
	return texts
}

// NewProtection keeps, of the guards, those that say who may get in. It returns nil if there are none.
func NewProtection(guards []Guard, groups []string, routes []Route) *Protection {
	p := &Protection{Groups: groups}
	for _, guard := range guards {
		if oneOf(guard.Kind, GuardAuth, GuardClientCertificate, GuardAllowedSources, GuardForwardedSources, GuardUnsupported) {
			p.Guards = append(p.Guards, guard)
		}
		if guard.Kind == GuardAuth {
			p.Logins = routes
		}
	}
	if len(p.Guards) == 0 {
		return nil
	}
	return p
}

// RouteGuards returns the guards that hold for every one of the routes.
func RouteGuards(routes []Route) (guards []Guard) {
	if !slices.ContainsFunc(routes, func(r Route) bool { return r.Prefix() == "" }) {
		paths := Guard{Kind: GuardPaths}
		for _, route := range routes {
			paths.Values = append(paths.Values, route.GuardedPath())
		}
		guards = append(guards, paths)
	}
	if !slices.ContainsFunc(routes, func(r Route) bool { return !r.RedirectToHTTPS }) {
		guards = append(guards, Guard{Kind: GuardRedirect})
	}
	if len(routes) > 0 {
		guards = append(guards, Guard{Kind: GuardRoutes})
	}
	return guards
}

// Unmet returns the guards that are asked for and not among those in force.
func Unmet(asked, inForce []Guard) []Guard {
	return slices.DeleteFunc(slices.Clone(asked), func(guard Guard) bool {
		return slices.ContainsFunc(inForce, guard.metBy)
	})
}

// metBy reports whether a guard in force lets through no more than g would.
func (g Guard) metBy(inForce Guard) bool {
	switch {
	case g.Kind != inForce.Kind:
		return false
	case len(g.Values) == 0:
		return true
	case g.Kind == GuardAllowedSources, g.Kind == GuardForwardedSources:
		return eachWithin(inForce.Values, g.Values, inNetwork)
	case g.Kind == GuardPaths:
		return eachWithin(inForce.Values, g.Values, inPath)
	case g.Kind == GuardVLANs:
		return eachWithin(inForce.Values, g.Values, func(a, b string) bool { return a == b })
	case oneOf(g.Kind, GuardIRules, GuardMemberTLS, GuardHTTPSRedirect, GuardHeaders):
		return eachWithin(g.Values, inForce.Values, func(a, b string) bool { return a == b })
	}
	return true
}

func eachWithin(inner, outer []string, within func(inner, outer string) bool) bool {
	for _, a := range inner {
		if !slices.ContainsFunc(outer, func(b string) bool { return within(a, b) }) {
			return false
		}
	}
	return true
}

// inSegments marks a path of whole segments. No path has a space.
const inSegments = " (segments)"

// GuardedPath is the route's path as a value of a Paths guard.
func (r Route) GuardedPath() string {
	if r.PathType == PathSegments {
		return r.Prefix() + inSegments
	}
	return r.Path
}

func inPath(inner, outer string) bool {
	prefix := strings.TrimSuffix(inner, inSegments)
	if folder, segments := strings.CutSuffix(outer, inSegments); segments {
		return inner == outer || strings.HasPrefix(prefix, folder+"/")
	}
	return strings.HasPrefix(prefix, outer)
}

// Encloses reports whether every path that inner matches is one that the route matches, letter case apart.
func (r Route) Encloses(inner Route) bool {
	return r.Prefix() == "" || inPath(strings.ToLower(inner.GuardedPath()), strings.ToLower(r.GuardedPath()))
}

// SharesHost reports whether some host name is for both routes.
func (r Route) SharesHost(other Route) bool { return r.CoversHost(other) || other.CoversHost(r) }

// CoversHost reports whether every host name of inner is one of the route's. Ports do not count.
func (r Route) CoversHost(inner Route) bool {
	return r.Host == inner.Host || (r.Wildcard() && strings.HasSuffix(inner.Host, r.Host[1:]))
}

func inNetwork(inner, outer string) bool {
	a, errInner := netip.ParsePrefix(inner)
	b, errOuter := netip.ParsePrefix(outer)
	return errInner == nil && errOuter == nil && b.Bits() <= a.Bits() && b.Contains(a.Addr())
}

// DescribeGuards lists guards for a message.
func DescribeGuards(guards []Guard) string {
	const most = 4
	texts := make([]string, len(guards))
	for i, g := range guards {
		values := strings.Join(g.Values[:min(len(g.Values), most)], " ")
		if len(g.Values) > most {
			values += " ..."
		}
		texts[i] = strings.TrimSpace(string(g.Kind) + " " + values)
		if g.Kind == GuardUnsupported && values != "" {
			texts[i] = values
		}
	}
	return strings.Join(texts, ", ")
}
