package templates

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// joinPorts makes one list of routes for both shared ports, in which neither serves a path that its templates kept from it.
func (t *translation) joinPorts(plain, tls portLines) {
	labelled := t.s.Routes[0]
	blame := cmp.Or(tls.blame, plain.blame)
	for _, route := range plain.served {
		// A client chooses its Host, so only the path can keep it out.
		if !slices.ContainsFunc(tls.served, func(other v1alpha1.Route) bool { return other.Encloses(route) }) {
			t.refuse(blame, "serves on port 80 a path that port 443 does not, but pacer's routes hold for both")
			return
		}
	}
	routes := distinct(slices.Concat(plain.served, tls.served))
	if len(routes) > maxRoutes {
		t.refuse(blame, "gives more than 256 routes")
		return
	}
	if labelled.Path != "" && slices.ContainsFunc(routes, func(r v1alpha1.Route) bool { return r.Path == "" }) {
		t.refuse(blame, "leaves out the path, and so would serve all of the app; to do that, remove the label PATH")
		return
	}
	heedsProxy := t.s.HAProxy.HTTPSRedirect != nil && t.s.HAProxy.HTTPSRedirect.RoutesOnly
	if labelled.RedirectToHTTPS && !heedsProxy && len(plain.redirected) == 0 {
		t.keep(cmp.Or(plain.blame, blame), "the redirect", "REDIRECT_TO_HTTPS")
	}
	for i, route := range routes {
		served := slices.ContainsFunc(plain.served, func(other v1alpha1.Route) bool {
			return other.CoversHost(route) && other.Encloses(route)
		})
		redirected := slices.ContainsFunc(plain.redirected, func(other v1alpha1.Route) bool {
			return other.SharesHost(route) && (other.Encloses(route) || route.Encloses(other))
		})
		routes[i].RedirectToHTTPS = !served || redirected || (labelled.RedirectToHTTPS && !heedsProxy)
		routes[i].Priority = labelled.Priority
	}
	slices.SortFunc(routes, func(a, b v1alpha1.Route) int {
		return cmp.Or(v1alpha1.CompareRoutes(a, b), strings.Compare(a.String(), b.String()))
	})
	t.s.Routes = routes
}
