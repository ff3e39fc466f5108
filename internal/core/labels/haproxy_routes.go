package labels

import (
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

	routeHost = regexp.MustCompile(`^[a-z0-9_.-]{1,253}$`)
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
	for _, host := range hosts {
		for _, path := range paths {
			route := v1alpha1.Route{Host: host, Path: path, IgnoreCase: ignoreCase, Priority: priority, RedirectToHTTPS: redirect}
			s.Routes = append(s.Routes, route)
		}
	}
}

func readHosts(r *reader) []string {
	value, _ := r.text(labelHAVHost)
	var hosts []string
	for host := range strings.SplitSeq(strings.ToLower(value), ",") {
		host = strings.TrimSpace(host)
		if host == "" {
			continue
		}
		if !routeHost.MatchString(host) {
			r.refuse(labelHAVHost, "is not a list of host names with commas between them, and with no port or wildcard")
			return nil
		}
		hosts = append(hosts, host)
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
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
