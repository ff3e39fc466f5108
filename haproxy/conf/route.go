package conf

import (
	"fmt"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// Route matches requests on the shared ports. Its JSON names are a stored format.
type Route struct {
	Host       string `json:"host"`
	HostPort   int32  `json:"hostPort,omitempty"`
	Path       string `json:"path,omitempty"`
	Segments   bool   `json:"segments,omitempty"`
	IgnoreCase bool   `json:"ignoreCase,omitempty"`
	Priority   int32  `json:"priority,omitempty"`
	Redirect   bool   `json:"redirect,omitempty"`
}

// RouteOf returns a route as it is recorded.
func RouteOf(r v1alpha1.Route) Route {
	return Route{
		Host: strings.ToLower(r.Host), HostPort: r.HostPort, Path: r.Path, Segments: r.PathType == v1alpha1.PathSegments,
		IgnoreCase: r.IgnoreCase, Priority: r.Priority, Redirect: r.RedirectToHTTPS,
	}
}

// Spec is the reverse of RouteOf.
func (r Route) Spec() v1alpha1.Route {
	spec := v1alpha1.Route{
		Host: r.Host, HostPort: r.HostPort, Path: r.Path, IgnoreCase: r.IgnoreCase, Priority: r.Priority, RedirectToHTTPS: r.Redirect,
	}
	if r.Segments {
		spec.PathType = v1alpha1.PathSegments
	}
	return spec
}

// HasPath reports whether the route matches less than its whole host.
func (r Route) HasPath() bool { return r.Spec().Prefix() != "" }

// Surrounds reports whether inner is a path within the route, for some host at least.
// A route for every host is a last resort, and no named host is within it.
func (r Route) Surrounds(inner Route) bool {
	ports := r.HostPort == 0 || inner.HostPort == 0 || r.HostPort == inner.HostPort
	hosts := r.Spec().SharesHost(inner.Spec()) && (r.Host != v1alpha1.AnyHost || inner.Host == v1alpha1.AnyHost)
	return inner.HasPath() && ports && hosts && r.Spec().Encloses(inner.Spec())
}

// HasHostsOf reports whether every Host header that inner matches is one of the route's.
func (r Route) HasHostsOf(inner Route) bool {
	return r.Spec().CoversHost(inner.Spec()) && (r.HostPort == 0 || r.HostPort == inner.HostPort)
}

// within narrows the route to the hosts that it shares with another.
func (r Route) within(other Route) Route {
	if r.Spec().CoversHost(other.Spec()) {
		r.Host = other.Host
	}
	r.HostPort = max(r.HostPort, other.HostPort)
	return r
}

// condition is the route in HAProxy's words, with a space in front. It is empty for one that matches everything.
func (r Route) condition() string {
	text := ""
	if suffix, wildcard := strings.CutPrefix(r.Host, v1alpha1.AnyHost); !wildcard {
		text = fmt.Sprintf(" { var(txn.host) -m str -- %s }", quote(r.Host))
	} else if suffix != "" {
		text = fmt.Sprintf(" { var(txn.host) -m end -- %s }", quote(suffix))
	}
	if r.HostPort != 0 {
		text += fmt.Sprintf(" { req.hdr(host) -m end :%d }", r.HostPort)
	}
	flags := "--"
	if r.IgnoreCase {
		flags = "-i --"
	}
	switch {
	case !r.HasPath():
		return text
	case r.Segments:
		return text + fmt.Sprintf(" { path,concat(/) -m beg %s %s }", flags, quote(r.Spec().Prefix()+"/"))
	}
	return text + fmt.Sprintf(" { path_beg %s %s }", flags, quote(r.Path))
}
