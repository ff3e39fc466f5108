package haproxy

import (
	"math"
	"net/netip"
	"regexp"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/haproxy/conf"
)

var (
	routeHost = regexp.MustCompile(`^(\*|(\*\.)?[A-Za-z0-9_.-]+)$`)
	routePath = regexp.MustCompile(`^(/[!-~]*)?$`)
)

func validRoute(r v1alpha1.Route) bool {
	knownType := r.PathType == "" || r.PathType == v1alpha1.PathPrefix || r.PathType == v1alpha1.PathSegments
	return knownType && routeHost.MatchString(r.Host) && routePath.MatchString(r.Path) && r.HostPort >= 0 && r.HostPort <= math.MaxUint16
}

func (d *desired) route(routes []v1alpha1.Route, frame conf.Frame) {
	for _, r := range routes {
		if !validRoute(r) {
			d.invalid("the route %q is not a host name and a path", r)
		}
		d.proxy.Routes = append(d.proxy.Routes, conf.RouteOf(r))
	}
	switch {
	case len(routes) == 0:
	case !d.proxy.HTTP:
		d.invalid("routes need mode http")
	case !frame.HTTP.IsValid() && !frame.HTTPS.IsValid():
		d.warn("the routes are not served, as both shared ports are off; see --haproxy-http-address")
	case !frame.HTTPS.IsValid() && slices.ContainsFunc(d.proxy.Routes, func(r conf.Route) bool { return r.Redirect }):
		d.warn("requests are redirected to HTTPS, which this HAProxy does not serve; see --haproxy-certificate")
	}
}

func (d *desired) login(auth *v1alpha1.BasicAuth) {
	if auth == nil {
		return
	}
	d.proxy.Auth = *auth
	if err := auth.Validate(); err != nil {
		d.invalid("haproxy.auth: %v", err)
	} else if !d.proxy.HTTP {
		d.invalid("haproxy.auth needs mode http")
	}
}

func (d *desired) rewrite(h *v1alpha1.HAProxySettings) {
	r := conf.Rewrites{
		HSTS: h.HSTS, StripPrefix: h.StripPrefix, HostHeader: h.HostHeader,
		ReplaceLocation: h.ReplaceLocation, RootRedirect: h.RootRedirect,
	}
	check := func(field, value string, valid func(string) bool, what string) {
		if value != "" && !valid(value) {
			d.invalid("haproxy.%s %q is not %s", field, value, what)
		}
	}
	check("stripPrefix", r.StripPrefix, v1alpha1.IsStripPrefix, "a plain path")
	check("hostHeader", r.HostHeader, hostHeader.MatchString, "a host name")
	check("replaceLocation", r.ReplaceLocation, v1alpha1.IsLocation, "a path or URL")
	check("rootRedirect", r.RootRedirect, v1alpha1.IsLocation, "a path or URL")
	switch {
	case r != conf.Rewrites{} && !d.proxy.HTTP:
		d.invalid("haproxy.hsts and the rewrites need mode http")
	case r.RootRedirect != "" && len(d.proxy.Routes) == 0:
		d.invalid("haproxy.rootRedirect needs routes")
	}
	d.proxy.Rewrites = r
}

func (d *desired) bindOptions(options *v1alpha1.BindOptions) {
	if options == nil {
		return
	}
	d.proxy.Options = *options
	if err := options.Validate(); err != nil {
		d.invalid("haproxy.bind: %v", err)
	}
}

// placeTLS says where the service's certificate and TLS options apply.
func (d *desired) placeTLS(frame conf.Frame) {
	p := d.proxy
	hasOptions := p.Options.TLS() != v1alpha1.BindOptions{}
	byHost := frame.CertificatesByHost || p.NeedsClientCertificate() || p.Port == 0 || listensOn(p, frame.HTTPS, frame)
	p.TLSByHost = byHost && frame.HTTPS.IsValid() && len(p.Routes) > 0 && (p.TLS != "" || hasOptions)
	d.leaveSharedPort(frame)
	anyHost := slices.ContainsFunc(p.Routes, func(r conf.Route) bool { return r.Host == v1alpha1.AnyHost })
	switch {
	case p.TLSByHost && anyHost:
		d.unsupported("a route for every host has no name to choose its TLS by; use --haproxy-certificate for it")
	case p.TLSByHost && p.TLS == "" && !conf.Listable(frame.Certificates[0]):
		d.unsupported("TLS options for a host need a certificate of the service's own, " +
			"or an --haproxy-certificate whose path has no spaces")
	case p.TLSByHost || p.TLS != "" || !hasOptions:
	case p.NeedsClientCertificate():
		d.unsupported("client certificates need TLS, and the service has none; it is not served without them")
	default:
		d.warn("the bind options are about TLS, and the service's port has none")
	}
	if p.NeedsClientCertificate() && len(p.Routes) > 0 && !frame.HTTPS.IsValid() {
		d.warn("the routes need a client certificate, so they serve nobody without the HTTPS port; see --haproxy-certificate")
	}
}

func listensOn(p *conf.Proxy, shared netip.AddrPort, frame conf.Frame) bool {
	return p.Port != 0 && shared.IsValid() && conf.Overlap(frame.Binds(p)[0].Address, shared)
}

// leaveSharedPort serves by its routes alone a service whose own port is a shared one, where it would answer for every host.
func (d *desired) leaveSharedPort(frame conf.Frame) {
	p := d.proxy
	plain := listensOn(p, frame.HTTP, frame)
	if len(p.Routes) == 0 || (!plain && !listensOn(p, frame.HTTPS, frame)) {
		return
	}
	if plain && p.TLS != "" {
		d.unsupported("the port %d is the shared HTTP port, which has no TLS; choose another", p.Port)
	}
	if p.Options.AcceptProxy {
		d.unsupported("the port %d is a shared one, which cannot take the PROXY protocol for one service; choose another", p.Port)
	}
	if p.Limit != 0 {
		d.warn("a shared port has no connection limit for one service")
	}
	*p = *withoutPort(p)
}

// withoutPort returns the proxy as it is when only its routes reach it.
func withoutPort(p *conf.Proxy) *conf.Proxy {
	routed := *p
	routed.Port, routed.Address, routed.Limit = 0, netip.Addr{}, 0
	if !p.TLSByHost {
		routed.TLS = ""
	}
	return &routed
}
