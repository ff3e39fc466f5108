package labels

import (
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

var (
	labelHAAuth         = define("HAPROXY_n_AUTH")
	labelHAHSTS         = define("HAPROXY_n_USE_HSTS")
	labelHAProxyPass    = define("HAPROXY_n_HTTP_BACKEND_PROXYPASS_PATH")
	labelHAReverseProxy = define("HAPROXY_n_HTTP_BACKEND_REVPROXY_PATH")
	labelHARootRedirect = define("HAPROXY_n_HTTP_BACKEND_REDIR")
)

// Secret reports whether a label, however it is spelt, may hold a password or its hash.
func Secret(name string) bool {
	s := spell(name)
	return s.prefix == prefixHAProxy && (s.meant == labelHAAuth || strings.Contains(string(s.meant), "USERLIST"))
}

func readAuth(r *reader, s *v1alpha1.Settings) {
	value, ok := r.word(labelHAAuth)
	if !ok {
		return
	}
	parts := strings.Split(value, ":")
	if len(parts) != 3 {
		r.refuse(labelHAAuth, "is not REALM:USER:HASH")
		return
	}
	auth := v1alpha1.BasicAuth{Realm: parts[0], User: parts[1], PasswordHash: parts[2]}
	switch err := auth.Validate(); {
	case err != nil:
		r.refuse(labelHAAuth, "cannot be used: %v", err)
	case s.Mode != v1alpha1.ModeHTTP:
		r.refuse(labelHAAuth, "needs the mode http; set %s=http", r.name(labelHAMode))
	default:
		s.HAProxy.Auth = &auth
	}
}

// readRewrites reads the labels that change requests and responses. It needs the mode and the routes.
func readRewrites(r *reader, s *v1alpha1.Settings) {
	usable := func(l label, set bool) bool {
		if set && s.Mode != v1alpha1.ModeHTTP {
			r.ignore(l, "it needs the mode http")
			return false
		}
		return set
	}
	read := func(l label, valid func(string) bool, what string) string {
		value, _ := r.word(l)
		if !usable(l, value != "") {
			return ""
		}
		if !valid(value) {
			r.refuse(l, "is not %s of up to %d ASCII characters, with no spaces", what, maxRoutePathLength)
		}
		return value
	}
	h := s.HAProxy
	h.HSTS = usable(labelHAHSTS, r.flag(labelHAHSTS))
	h.StripPrefix = read(labelHAProxyPass, v1alpha1.IsStripPrefix, "a plain path that begins with /,")
	h.ReplaceLocation = read(labelHAReverseProxy, v1alpha1.IsLocation, "a path or URL")
	h.RootRedirect = read(labelHARootRedirect, v1alpha1.IsLocation, "a path or URL")
	if h.StripPrefix != "" {
		h.HostHeader = onlyHost(s.Routes)
	}
	if h.RootRedirect != "" && len(s.Routes) == 0 {
		r.ignore(labelHARootRedirect, "it needs "+r.name(labelHAVHost))
		h.RootRedirect = ""
	}
}

// onlyHost returns the routes' host if they have just one. marathon-lb sent a list as it was written, which is no host.
func onlyHost(routes []v1alpha1.Route) string {
	another := func(r v1alpha1.Route) bool {
		return r.Wildcard() || r.Host != routes[0].Host || r.HostPort != routes[0].HostPort
	}
	if len(routes) == 0 || slices.ContainsFunc(routes, another) {
		return ""
	}
	return v1alpha1.Route{Host: routes[0].Host, HostPort: routes[0].HostPort}.String()
}
