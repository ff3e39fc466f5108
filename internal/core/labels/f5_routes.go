package labels

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

var (
	labelVHost        = define("F5_n_VHOST")
	labelPath         = define("F5_n_PATH")
	labelRedirect     = define("F5_n_REDIRECT_TO_HTTPS")
	labelForwardedFor = define("F5_n_X_FORWARDED_FOR")

	f5Host = regexp.MustCompile(`^(\*|(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*)$`)
)

// httpLabels returns those of the port's labels that only work on HTTP requests.
func httpLabels(r *reader) []label {
	return slices.DeleteFunc(r.present(labelVHost, labelPath, labelRedirect, labelForwardedFor), r.switchedOff)
}

// switchedOff reports whether a label is a switch that says no.
func (r *reader) switchedOff(l label) bool {
	value := strings.TrimSpace(r.app.Labels[r.name(l)])
	return (l == labelRedirect || l == labelForwardedFor) && value != "" && isFalse(value)
}

// switchedOn reads a switch. Unlike marathon-lb's, one that is neither on nor off is an error.
func (r *reader) switchedOn(l label) bool {
	value, ok := r.word(l)
	on := isTrue(value) || value == "1" || strings.EqualFold(value, "on")
	if ok && !on && !r.switchedOff(l) {
		r.refuse(l, "is not true or false")
	}
	return on
}

func readF5Routes(r *reader, s *v1alpha1.Settings) {
	if needy := httpLabels(r); len(needy) > 0 && s.Mode != v1alpha1.ModeHTTP {
		r.refuse(needy[0], "needs %s=http", r.name(labelMode))
	}
	s.BigIP.ForwardedFor = r.switchedOn(labelForwardedFor)
	hosts, paths, redirect := readF5Hosts(r), readF5Paths(r), r.switchedOn(labelRedirect)
	switch {
	case r.has(labelPath) && !r.has(labelVHost):
		r.refuse(labelPath, "needs %s, which may be * for every host", r.name(labelVHost))
	case redirect && !r.has(labelVHost):
		hosts = []string{v1alpha1.AnyHost}
	case len(hosts)*max(len(paths), 1) > maxRoutes:
		r.refuse(labelVHost, "gives more than %d routes, counting each path of each host", maxRoutes)
		return
	}
	if redirect && s.Listener.TLS == nil && s.Listener.Port == 443 {
		r.refuse(labelRedirect, "would send clients back to this listener; set %s", r.name(labelSSLProfile))
	}
	if len(paths) == 0 {
		paths = []v1alpha1.Route{{}}
	}
	for _, host := range hosts {
		for _, route := range paths {
			route.Host, route.RedirectToHTTPS = host, redirect
			s.Routes = append(s.Routes, route)
		}
	}
}

func readF5Hosts(r *reader) (hosts []string) {
	for _, written := range r.list(labelVHost) {
		host := strings.TrimSuffix(strings.ToLower(written), ".")
		if len(host) > maxHostLength || !f5Host.MatchString(host) {
			r.refuse(labelVHost, "has %s, which is not a name such as shop.example.com or *.example.com, with no scheme, port or path",
				quote(written))
			return nil
		}
		hosts = append(hosts, host)
	}
	if r.has(labelVHost) && len(hosts) == 0 {
		r.refuse(labelVHost, "names no host; remove the label to give the service the whole listener")
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// readF5Paths returns routes with no host yet, and none if the service takes every path.
func readF5Paths(r *reader) (routes []v1alpha1.Route) {
	var paths []string
	for _, written := range r.list(labelPath) {
		if fault := faultInSegments(written); fault != "" {
			r.refuse(labelPath, "has %s, but %s", quote(written), fault)
			return nil
		}
		paths = append(paths, strings.TrimSuffix(written, "/"))
	}
	if r.has(labelPath) && len(paths) == 0 {
		r.refuse(labelPath, "names no path; remove the label to take every path")
	}
	if slices.Contains(paths, "") {
		return nil
	}
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		routes = append(routes, v1alpha1.Route{Path: path, PathType: v1alpha1.PathSegments})
	}
	return routes
}

func faultInSegments(path string) string {
	switch {
	case len(path) > maxRoutePathLength || !routePath.MatchString(path):
		return "a path begins with / and has up to 1024 printable ASCII characters"
	case strings.Contains(path, "*"):
		return "a path takes no wildcard: /cart also matches all that is below it"
	case strings.ContainsAny(path, "?#"):
		return "a path has no query or fragment"
	case strings.Contains(path, "//"), strings.Contains(path+"/", "/./"), strings.Contains(path+"/", "/../"):
		return "a path has no empty, . or .. segment"
	}
	return ""
}

// f5RouteGuards leaves the hosts out, since a client may send any.
func f5RouteGuards(r *reader) (guards []v1alpha1.Guard) {
	own := &reader{app: r.app, index: r.index}
	if routes := readF5Paths(own); len(routes) > 0 || own.invalid {
		paths := v1alpha1.Guard{Kind: v1alpha1.GuardPaths}
		for _, route := range routes[:min(len(routes), maxRoutes)] {
			paths.Values = append(paths.Values, route.GuardedPath())
		}
		guards = append(guards, paths)
	}
	if r.has(labelRedirect) && !r.switchedOff(labelRedirect) {
		guards = append(guards, v1alpha1.Guard{Kind: v1alpha1.GuardRedirect})
	}
	// A virtual server with no routes has none that breaks those guards, and yet lets every request through.
	if len(guards) > 0 {
		guards = append(guards, v1alpha1.Guard{Kind: v1alpha1.GuardRoutes})
	}
	return guards
}
