package labels

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

var (
	labelHAVHost    = define("HAPROXY_n_VHOST")
	labelHAPath     = define("HAPROXY_n_PATH")
	labelHAWeight   = define("HAPROXY_n_BACKEND_WEIGHT")
	labelHARedirect = define("HAPROXY_n_REDIRECT_TO_HTTPS")

	routeHost = regexp.MustCompile(`^((?:\*\.)?[a-z0-9_.-]+)(?::([1-9][0-9]{0,4}))?$`)
	routePath = regexp.MustCompile(`^/[!-~]*$`)
)

// The limits of v1alpha1.Route.
const (
	maxRoutes          = 256
	maxRoutePathLength = 1024
)

func readRoutes(r *reader, s *v1alpha1.Settings) {
	hosts := readHosts(r)
	paths, ignoreCase := readPaths(r)
	priority := readPriority(r, len(paths) > 0)
	redirect := r.flag(labelHARedirect)
	switch {
	case len(hosts) == 0:
		if len(paths) > 0 {
			r.ignore(labelHAPath, "it needs "+r.name(labelHAVHost))
		}
		if redirect {
			r.ignore(labelHARedirect, "it needs "+r.name(labelHAVHost))
		}
		return
	case s.Mode == v1alpha1.ModeTCP:
		r.ignore(labelHAVHost, "routes need the mode http")
		return
	case len(hosts)*max(len(paths), 1) > maxRoutes:
		r.refuse(labelHAVHost, "gives more than %d routes, counting each path of each host", maxRoutes)
		return
	case len(paths) == 0:
		paths = []string{""}
	}
	for _, route := range hosts {
		for _, path := range paths {
			route.Path, route.IgnoreCase, route.Priority, route.RedirectToHTTPS = path, ignoreCase, priority, redirect
			s.Routes = append(s.Routes, route)
		}
	}
}

// readHosts returns routes that have only a host and its port.
func readHosts(r *reader) []v1alpha1.Route {
	value, _ := r.text(labelHAVHost)
	var hosts []v1alpha1.Route
	for host := range strings.SplitSeq(strings.ToLower(value), ",") {
		host = strings.TrimSpace(host)
		if host == "" {
			continue
		}
		route, ok := parseHost(host)
		if !ok {
			r.refuse(labelHAVHost, "is not a list of hosts with commas between them, each NAME, NAME:PORT or *.NAME")
			return nil
		}
		hosts = append(hosts, route)
	}
	slices.SortFunc(hosts, func(a, b v1alpha1.Route) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(hosts)
}

func parseHost(text string) (v1alpha1.Route, bool) {
	match := routeHost.FindStringSubmatch(text)
	if match == nil {
		return v1alpha1.Route{}, false
	}
	port, _ := strconv.Atoi(match[2]) // Absent counts as 0.
	return v1alpha1.Route{Host: match[1], HostPort: int32(port)}, len(match[1]) <= maxHostLength && port <= math.MaxUint16
}

func readPaths(r *reader) (paths []string, ignoreCase bool) {
	value, _ := r.word(labelHAPath)
	// Only spaces separate paths: what follows a line break was config to marathon-lb.
	paths = strings.FieldsFunc(value, func(c rune) bool { return c == ' ' })
	ignoreCase = len(paths) > 1 && paths[0] == "-i"
	if ignoreCase {
		paths = paths[1:]
	}
	for _, path := range paths {
		if len(path) > maxRoutePathLength || !routePath.MatchString(path) {
			r.refuse(labelHAPath, "has %s, but a path begins with / and has up to %d printable ASCII characters",
				quote(path), maxRoutePathLength)
			return nil, false
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), ignoreCase
}

func readPriority(r *reader, hasPaths bool) int32 {
	var weight int64
	if value, ok := r.word(labelHAWeight); ok {
		var err error
		if weight, err = strconv.ParseInt(value, 10, 32); err != nil {
			r.refuse(labelHAWeight, "is not a whole number that fits in 32 bits")
		}
	}
	if weight == 0 && hasPaths {
		return 1 // As in marathon-lb, so that weights chosen for it keep their order.
	}
	return int32(weight)
}
