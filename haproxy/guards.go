package haproxy

import (
	"net/netip"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/internal/balancer"
)

func guardsOf(p *conf.Proxy) []v1alpha1.Guard {
	routes := make([]v1alpha1.Route, len(p.Routes))
	for i, r := range p.Routes {
		routes[i] = v1alpha1.Route{Path: r.Path, RedirectToHTTPS: r.Redirect}
	}
	guards := v1alpha1.RouteGuards(routes)
	if p.TLS != "" || p.Port == 0 {
		guards = append(guards, v1alpha1.Guard{Kind: v1alpha1.GuardTLS})
	}
	if len(p.Sources) > 0 {
		sources := v1alpha1.Guard{Kind: v1alpha1.GuardAllowedSources}
		for _, network := range p.Sources {
			sources.Values = append(sources.Values, network.String())
		}
		guards = append(guards, sources)
	}
	return guards
}

// leaveSharedPort serves by its routes alone a service whose own port is a shared one, where it would answer for every host.
func (d *desired) leaveSharedPort(frame conf.Frame) {
	p := d.proxy
	if p.Port == 0 || len(p.Routes) == 0 {
		return
	}
	own := frame.Binds(p)[0].Address
	switch {
	case frame.HTTP.IsValid() && conf.Overlap(own, frame.HTTP):
		if p.TLS != "" {
			d.unsupported("the port %d is the shared HTTP port, which has no TLS; choose another", p.Port)
		}
	case frame.HTTPS.IsValid() && conf.Overlap(own, frame.HTTPS):
		if p.TLS != "" {
			d.warn("the shared HTTPS port uses --haproxy-certificate, not %q", p.TLS)
		}
	default:
		return
	}
	if p.Limit != 0 {
		d.warn("a shared port has no connection limit for one service")
	}
	p.Port, p.Address, p.TLS, p.Limit = 0, netip.Addr{}, "", 0
}

// refuseWildcard keeps labels from listening on every address when the operator has chosen one.
func (d *desired) refuseWildcard(svc *balancer.Service, frame conf.Frame) {
	if d.proxy == nil || !svc.NoWildcard || !d.proxy.Address.IsUnspecified() || frame.BindAddress.IsUnspecified() {
		return
	}
	d.unsupported("the labels ask for every address, but this HAProxy listens on %s; start pacer with --allow-wildcard-address, or declare the service's settings",
		frame.BindAddress)
	d.proxy = nil
}
