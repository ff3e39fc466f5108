package find

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// Request is what a client asks a balancer for.
type Request struct {
	// Host is as in the Host header, with any port.
	Host string
	// Path is empty for all of the host's paths.
	Path string
}

func (r Request) String() string { return r.Host + r.Path }

// ParseRequest reads HOST[:PORT][/PATH], or a URL as pasted from a browser.
func ParseRequest(query string) (Request, bool) {
	if !strings.Contains(strings.SplitN(query, "?", 2)[0], "://") {
		query = "//" + query
	}
	u, err := url.Parse(query)
	if err != nil || u.Hostname() == "" {
		return Request{}, false
	}
	r := Request{Host: strings.ToLower(u.Host), Path: u.EscapedPath()}
	if u.Scheme != "" {
		r.Path = cmp.Or(r.Path, "/")
	}
	return r, true
}

// Match is a route that takes a request on one shared listener.
type Match struct {
	Service *v1alpha1.LoadBalancerService
	Route   v1alpha1.Route
	// Front names the listener: a BIG-IP's ADDRESS:PORT, or an HAProxy group.
	Front string
}

// Routes returns where each shared listener sends a request. Several services match on one if the request has no path,
// or if they ask for the same route, which only one of them holds.
func (e *Estate) Routes(r Request) (matches []Match) {
	var all []Match
	for i := range e.Services {
		svc := &e.Services[i]
		s := settingsOf(svc)
		if s == nil || svc.Spec.State == v1alpha1.StateAbsent {
			continue
		}
		for _, route := range s.Routes {
			if !route.MatchesHost(r.Host) || (r.Path != "" && !route.MatchesPath(r.Path)) {
				continue
			}
			for _, front := range e.fronts(svc, s) {
				all = append(all, Match{svc, route, front})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Match) int {
		return cmp.Or(strings.Compare(a.Front, b.Front), v1alpha1.CompareRoutes(a.Route, b.Route))
	})
	last := map[string]v1alpha1.Route{} // on each front, the route that leaves nothing for those after it
	for _, m := range all {
		if final, ended := last[m.Front]; ended && v1alpha1.CompareRoutes(final, m.Route) != 0 {
			continue
		}
		if r.Path != "" || strings.Trim(m.Route.Path, "/") == "" {
			last[m.Front] = m.Route
		}
		matches = append(matches, m)
	}
	return matches
}

func (e *Estate) fronts(svc *v1alpha1.LoadBalancerService, s *v1alpha1.Settings) (fronts []string) {
	if s.BigIP != nil && s.Listener != nil {
		fronts = append(fronts, net.JoinHostPort(bigIPAddress(svc, s), strconv.Itoa(int(s.Listener.Port))))
	}
	if s.HAProxy == nil {
		return fronts
	}
	onSome := false
	for i := range e.Balancers {
		groups := e.Balancers[i].Status.Groups
		if slices.ContainsFunc(groups, func(g string) bool { return g == "*" || slices.Contains(s.HAProxy.Groups, g) }) {
			fronts, onSome = append(fronts, "HAProxy "+strings.Join(groups, ",")), true
		}
	}
	if !onSome {
		fronts = append(fronts, strings.TrimSpace("HAProxy "+strings.Join(s.HAProxy.Groups, ",")))
	}
	slices.Sort(fronts)
	return slices.Compact(fronts)
}

// bigIPAddress spells an address one way, so that the services of one listener meet.
func bigIPAddress(svc *v1alpha1.LoadBalancerService, s *v1alpha1.Settings) string {
	filled := svc.Spec.WithAddress(s)
	if filled == nil {
		return "the pool " + s.AddressPool()
	}
	address, _ := splitAddress(filled.Listener.Address)
	if _, domain, _ := strings.Cut(filled.Listener.Address, "%"); domain != "" && domain != "0" {
		return address.String() + "%" + domain
	}
	return address.String()
}
