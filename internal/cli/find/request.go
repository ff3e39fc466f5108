package find

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/store/objects"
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
	Front   Front
}

// Front is a listener that routes share.
type Front struct {
	// Name is a BIG-IP's ADDRESS:PORT, or an HAProxy's groups.
	Name     string
	byWeight bool
}

func (f Front) String() string { return f.Name }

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
	slices.SortStableFunc(all, func(a, b Match) int { return cmp.Or(strings.Compare(a.Front.Name, b.Front.Name), a.compare(b)) })
	last := map[Front]v1alpha1.Route{} // on each front, the route that leaves nothing for those after it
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

// compare orders two matches as their front tries them.
func (m Match) compare(other Match) int {
	closest := v1alpha1.CompareRoutes(m.Route, other.Route)
	if !m.Front.byWeight {
		return closest
	}
	return cmp.Or(cmp.Compare(other.Route.Priority, m.Route.Priority),
		cmp.Compare(m.appID(), other.appID()), m.port()-other.port(), closest)
}

func (m Match) appID() string {
	if group := objects.GroupOf(m.Service); group != "" {
		return "/" + strings.TrimPrefix(group, "/")
	}
	return ""
}

func (m Match) port() int {
	return int(cmp.Or(settingsOf(m.Service).Listener, &v1alpha1.Listener{}).Port)
}

func (e *Estate) fronts(svc *v1alpha1.LoadBalancerService, s *v1alpha1.Settings) (fronts []Front) {
	if s.BigIP != nil && s.Listener != nil {
		fronts = append(fronts, Front{Name: net.JoinHostPort(bigIPAddress(svc, s), strconv.Itoa(int(s.Listener.Port)))})
	}
	if s.HAProxy == nil {
		return fronts
	}
	proxy := func(groups []string) string { return strings.TrimSpace("HAProxy " + strings.Join(groups, ",")) }
	var proxies []Front
	for i := range e.Balancers {
		status := &e.Balancers[i].Status
		serves := slices.ContainsFunc(status.Groups, func(g string) bool { return g == "*" || slices.Contains(s.HAProxy.Groups, g) })
		if front := (Front{proxy(status.Groups), status.OrderByWeight}); serves && !slices.Contains(proxies, front) {
			proxies = append(proxies, front)
		}
	}
	if len(proxies) == 0 {
		return append(fronts, Front{Name: proxy(s.HAProxy.Groups)})
	}
	return append(fronts, proxies...)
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
