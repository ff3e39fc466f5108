package bigip

import (
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/routing"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// httpPort is where the routes of a listener with TLS are redirected from.
const httpPort = 80

// desiredRoutes is what a service asks of the shared listener on one port of its address.
type desiredRoutes struct {
	port uint16
	// entries are sorted. The request that they are for gives them its name.
	entries []routing.Entry
}

// shares reports whether the service has routes, and so no virtual server of its own.
func (d *desired) shares() bool { return d != nil && len(d.routes) > 0 }

// route takes the listener as listen has left it.
func (d *desired) route(s *v1alpha1.Settings) {
	v := d.virtual
	terms := termsOf(s)
	main := desiredRoutes{port: v.port}
	plain := desiredRoutes{port: httpPort}
	onlyPaths := !slices.ContainsFunc(s.Routes, func(r v1alpha1.Route) bool { return r.Prefix() == "" })
	for _, r := range s.Routes {
		e := routing.Entry{Route: routing.Normal(r), Sources: v.sources}
		serves, redirects := e, e
		serves.Pool, serves.Terms, serves.Confined = d.path(), terms, onlyPaths
		redirects.Terms = routing.Terms{VLANs: terms.VLANs}
		switch {
		case !r.RedirectToHTTPS:
			main.entries = append(main.entries, serves)
		case s.Listener.TLS == nil: // Another service has the HTTPS side.
			redirects.Redirect = routing.HTTPSPort
			main.entries = append(main.entries, redirects)
			if v.port == routing.HTTPSPort {
				d.stopListener(v1alpha1.ReasonInvalidSpec, "the route %s would redirect to itself, as the listener has no TLS", r)
			}
		case v.port == httpPort:
			main.entries = append(main.entries, serves)
			d.stopListener(v1alpha1.ReasonInvalidSpec, "the route %s redirects from port 80, which is the port that has TLS", r)
		default:
			redirects.Redirect = v.port
			main.entries = append(main.entries, serves)
			plain.entries = append(plain.entries, redirects)
		}
		if routing.HasEmptySegment(r) {
			d.stopListener(v1alpha1.ReasonUnsupported, "a BIG-IP cannot match the empty segment in the route %s", r)
		}
	}
	if s.Mode != v1alpha1.ModeHTTP {
		d.stopListener(v1alpha1.ReasonInvalidSpec, "routes need the mode http")
	}
	for _, routes := range []desiredRoutes{main, plain} {
		if len(routes.entries) > 0 {
			d.routes = append(d.routes, desiredRoutes{routes.port, routing.Sorted(routes.entries)})
		}
	}
	d.routesMayBeHAProxys = s.HAProxy != nil && !slices.ContainsFunc(s.Routes, func(r v1alpha1.Route) bool { return r.PathType != "" })
}

// termsOf spells each default as absent, so that naming one is no disagreement.
func termsOf(s *v1alpha1.Settings) routing.Terms {
	b, l := s.BigIP, s.Listener
	terms := routing.Terms{
		ForwardedFor: b.ForwardedFor, VLANs: sortedTexts(l.VLANs), Profiles: sortedTexts(b.Profiles), IRules: texts(b.IRules),
		ServerTLS: string(b.ServerTLSProfile), Persistence: persistenceOf(s.Stickiness),
		SNATPool: l.SNATPool, Limit: int64(l.ConnectionLimit),
	}
	if l.TLS != nil {
		terms.Certificate = string(l.TLS.Profile)
	}
	if b.TCPProfile != defaultTCPProfile {
		terms.TCPProfile = string(b.TCPProfile)
	}
	if b.HTTPProfile != defaultHTTPProfile {
		terms.HTTPProfile = string(b.HTTPProfile)
	}
	return terms
}

// desiredShared returns the virtual server that a table's terms call for.
func desiredShared(l shared, terms routing.Terms, certificates []routing.Certificate) *desired {
	d := &desired{partition: l.partition, name: nameOf(l.path())}
	d.virtual = newVirtual(l.partition, v1alpha1.ModeHTTP, terms)
	v := d.virtual
	v.address, v.port, v.policy = l.ip.String(), l.port, l.path()
	for _, cert := range certificates {
		if cert.Child {
			v.addChild(certificateChild(l.partition, cert), "clientside", roleClientTLS)
		} else {
			v.addProfile(cert.Profile, "clientside", roleClientTLS)
		}
	}
	if len(certificates) == 0 { // Should it be missing, the device refuses, and does not serve without TLS.
		v.addProfile(terms.Certificate, "clientside", roleClientTLS)
	}
	return d
}

// stopListener keeps the first reason.
func (d *desired) stopListener(reason, format string, args ...any) {
	if d.unsafe == nil {
		d.unsafe = balancer.Refuse(reason, format, args...)
	}
}

func sortedTexts(list []v1alpha1.Path) []string {
	return slices.Compact(slices.Sorted(slices.Values(texts(list))))
}
