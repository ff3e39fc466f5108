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
	if s.Listener != nil && len(s.Listener.AllowedSources) > 0 {
		guards = append(guards, Guard{Kind: GuardAllowedSources, Values: s.Listener.AllowedSources})
	}
	if s.BigIP != nil && s.BigIP.ServerTLSProfile != "" {
		guards = append(guards, Guard{Kind: GuardServerTLS})
	}
	if s.BigIP != nil && len(s.BigIP.IRules) > 0 {
		rules := Guard{Kind: GuardIRules}
		for _, rule := range s.BigIP.IRules {
			rules.Values = append(rules.Values, string(rule))
		}
		guards = append(guards, rules)
	}
	return append(guards, RouteGuards(s.Routes)...)
}

// RouteGuards returns the guards that hold for every one of the routes.
func RouteGuards(routes []Route) (guards []Guard) {
	if !slices.ContainsFunc(routes, func(r Route) bool { return r.Path == "" }) {
		paths := Guard{Kind: GuardPaths}
		for _, route := range routes {
			paths.Values = append(paths.Values, route.Path)
		}
		guards = append(guards, paths)
	}
	if !slices.ContainsFunc(routes, func(r Route) bool { return !r.RedirectToHTTPS }) {
		guards = append(guards, Guard{Kind: GuardRedirect})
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
	case g.Kind == GuardAllowedSources:
		return eachWithin(inForce.Values, g.Values, inNetwork)
	case g.Kind == GuardPaths:
		return eachWithin(inForce.Values, g.Values, strings.HasPrefix)
	case g.Kind == GuardIRules:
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
