package explain

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// routed explains the services that a request would reach, each with the route that leads there. It gives nothing for an unknown host.
func (f *Facts) routed(query string) (chains []Chain) {
	request, ok := find.ParseRequest(query)
	if !ok {
		return nil
	}
	matches := f.Routes(request)
	if !strings.Contains(request.Host, ".") && !strings.Contains(query, "://") { // A catch-all must not answer for a mistyped name.
		matches = slices.DeleteFunc(matches, func(m find.Match) bool { return m.Route.Wildcard() })
	}
	links := map[*v1alpha1.LoadBalancerService][]finding.Finding{}
	var services []*v1alpha1.LoadBalancerService
	for _, m := range matches {
		if links[m.Service] == nil {
			services = append(services, m.Service)
		}
		links[m.Service] = append(links[m.Service], routeLink(request, m, matches))
	}
	for _, svc := range services {
		chain := f.stored(svc)
		chain.Links = append(links[svc][:min(len(links[svc]), maxNotes)], chain.Links...)
		chains = append(chains, chain)
	}
	if len(chains) == 0 {
		return f.unrouted(request)
	}
	return chains
}

func routeLink(request find.Request, m find.Match, all []find.Match) finding.Finding {
	link := finding.Pass(LinkRoute, "%s sends %s here, by the route %s", m.Front, request, describeRoute(m.Route))
	if request.Path == "" {
		link = finding.Pass(LinkRoute, "%s has the route %s", m.Front, describeRoute(m.Route))
	}
	for _, rival := range all {
		if rival.Service != m.Service && rival.Front == m.Front && sameRoute(rival.Route, m.Route) {
			link.Level, link.Fix = finding.Warning, "give one of them another host or path"
			link.Detail = m.Front.Name + " is asked for the route " + describeRoute(m.Route) + " more than once, and its holder keeps it"
			link = link.WithNotes(rival.Service.Name + " asks for it too")
		}
	}
	if m.Route.RedirectToHTTPS {
		link = link.WithNotes("plain HTTP is redirected to HTTPS")
	}
	if l := cmp.Or(m.Service.Spec.Settings(), m.Service.Spec.Generated).Listener; l != nil && len(l.AllowedSources) > 0 {
		link = link.WithNotes("only from " + strings.Join(terminal.Shorten(l.AllowedSources, maxNotes), ", "))
	}
	return link
}

func sameRoute(a, b v1alpha1.Route) bool {
	return a.Host == b.Host && a.HostPort == b.HostPort && a.Prefix() == b.Prefix()
}

func describeRoute(r v1alpha1.Route) string {
	switch {
	case r.Prefix() == "":
		return r.String()
	case r.PathType == v1alpha1.PathSegments:
		return r.String() + " (whole segments)"
	}
	return r.String() + " (a prefix)"
}

// unrouted explains a path that no route of its host matches.
func (f *Facts) unrouted(request find.Request) []Chain {
	var others []string
	for _, m := range f.Routes(find.Request{Host: request.Host}) {
		others = append(others, m.Front.Name+" has "+describeRoute(m.Route)+" for "+m.Service.Name)
	}
	if len(others) == 0 || request.Path == "" {
		return nil
	}
	link := finding.Fail(LinkRoute, "no route of %s matches %s, so the request reaches no app", request.Host, request.Path).
		WithNotes(others...).WithFix("check the path and its letter case, or give an app that path")
	return []Chain{{App: request.String(), Links: []finding.Finding{link}}}
}
