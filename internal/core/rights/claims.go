package rights

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// claims are the things that only one team can have.
type claims struct {
	names     []deviceName
	listeners []listener
	routes    []v1alpha1.Route
	covers    []cover
	// targets get a service's traffic in place of its tasks.
	targets []string
	// iApps has the JSON of each.
	iApps   []string
	volumes []string
	vips    []string
}

// cover is something of one route on HAProxy that also holds for other services' routes on its host.
type cover struct {
	route v1alpha1.Route
	kind  string
	// setting tells one of the kind from another.
	setting string
}

// The kinds of cover, as a refusal names them.
const (
	coverLogin    = "a password"
	coverRedirect = "a redirect"
	coverTLS      = "a certificate or TLS options"
)

type deviceName struct {
	onBigIP bool
	name    string
}

type listener struct {
	onBigIP bool
	// address is not valid for a wildcard.
	address netip.Addr
	// port is 0 until Marathon assigns it.
	port int32
	// routed says that the service takes only the requests for its hosts.
	routed bool
}

func (c *claims) add(s *v1alpha1.Settings) {
	if s == nil {
		return
	}
	if s.BigIP != nil {
		c.addOn(true, s)
	}
	if s.HAProxy != nil {
		c.addOn(false, s)
	}
	for _, route := range s.Routes {
		if route.Host == v1alpha1.AnyHost && s.HAProxy == nil {
			continue // It claims the whole of its listener, and nothing elsewhere.
		}
		c.routes = append(c.routes, claimed(route))
		c.addCovers(route, s)
	}
	if s.BigIP != nil && s.BigIP.IApp != nil {
		text, _ := json.Marshal(s.BigIP.IApp) // It has no type that can fail.
		c.iApps = append(c.iApps, string(text))
		if address := parseAddress(s.BigIP.IApp.Variables["pool__addr"]); address.IsValid() {
			c.listeners = append(c.listeners, listener{onBigIP: true, address: address})
		}
	}
}

// claimed leaves out what does not change which requests a route takes.
func claimed(route v1alpha1.Route) v1alpha1.Route {
	route.Host, route.RedirectToHTTPS = strings.TrimSuffix(route.Host, "."), false
	return route
}

func (c *claims) addCovers(route v1alpha1.Route, s *v1alpha1.Settings) {
	h := s.HAProxy
	if h == nil {
		return
	}
	if h.Auth != nil {
		c.covers = append(c.covers, cover{route: claimed(route), kind: coverLogin})
	}
	if route.RedirectToHTTPS {
		c.covers = append(c.covers, cover{route: claimed(route), kind: coverRedirect})
	}
	certificate := h.HostCertificateFile
	if s.Listener != nil && s.Listener.TLS != nil {
		certificate = s.Listener.TLS.CertificateFile
	}
	if options := h.Bind.TLS(); certificate != "" || options != (v1alpha1.BindOptions{}) {
		c.covers = append(c.covers, cover{claimed(route), coverTLS, fmt.Sprint(certificate, options)})
	}
}

// reaches reports whether the cover would hold for another service's route. A host has one handshake, whatever the path.
func (c cover) reaches(other v1alpha1.Route) bool {
	if c.kind == coverRedirect && c.route.Prefix() != "" {
		return false
	}
	return sameHost(c.route, other) && (c.kind == coverTLS || (other.Prefix() != "" && c.route.Encloses(other)))
}

func (c *claims) addOn(bigIP bool, s *v1alpha1.Settings) {
	c.names = append(c.names, deviceName{bigIP, s.Name})
	// A pool gives only an address that is free, or that of a host, which is claimed as a route.
	if s.Listener == nil || (s.Listener.AddressPool != "" && s.Listener.Address == "") {
		return
	}
	takesAll := bigIP && slices.ContainsFunc(s.Routes, func(r v1alpha1.Route) bool { return r.Host == v1alpha1.AnyHost })
	l := listener{onBigIP: bigIP, address: parseAddress(s.Listener.Address), port: s.Listener.Port, routed: len(s.Routes) > 0 && !takesAll}
	c.listeners = append(c.listeners, l)
	if bigIP && s.Listener.TLS != nil && slices.ContainsFunc(s.Routes, func(r v1alpha1.Route) bool { return r.RedirectToHTTPS }) {
		l.port = 80 // where the redirect listens
		c.listeners = append(c.listeners, l)
	}
}

// parseAddress drops the route domain, since an address with none may be in any.
func parseAddress(text string) netip.Addr {
	text, _, _ = strings.Cut(strings.TrimSpace(text), "%")
	address, err := netip.ParseAddr(text)
	if err != nil || address.Unmap().IsUnspecified() {
		return netip.Addr{}
	}
	return address.Unmap()
}

func (c *claims) addService(service *v1alpha1.LoadBalancerService) {
	c.add(service.Spec.Generated)
	c.add(service.Spec.Declared)
	if service.Spec.Address != nil {
		c.add(service.Spec.WithAddress(service.Spec.Settings()))
	}
	if upcoming := service.Spec.Upcoming; upcoming != nil {
		for i := range upcoming.Services {
			c.add(&upcoming.Services[i].Settings)
		}
	}
}

// appReader returns a function that adds the claims of a definition, as it would be over the shared defaults.
func (s *Site) appReader() func(*claims, []byte) {
	var defaults struct {
		Labels map[string]string `json:"labels"`
	}
	_ = kjson.Unmarshal(strategy.NewestDefaults(s.Rollouts).Values, &defaults) // There may be none.
	unlabelled := slices.ContainsFunc(s.Balancers, func(lb v1alpha1.LoadBalancer) bool { return slices.Contains(lb.Status.Groups, "*") })
	addApp := func(c *claims, app *workload.App) {
		asked := labels.Asked(app, unlabelled, s.Templates)
		for _, settings := range asked.Settings {
			c.add(settings)
		}
		for _, route := range asked.Logins {
			c.covers = append(c.covers, cover{route: claimed(route), kind: coverLogin})
		}
		c.targets = append(c.targets, asked.Targets...)
	}
	return func(c *claims, definition []byte) {
		app := readApp(definition)
		addApp(c, app)
		c.volumes = append(c.volumes, volumesOf(app)...)
		for _, vip := range vipsOf(definition) {
			c.vips = append(c.vips, vipName(vip))
		}
		// An app can drop a default with a null, so it is read both ways.
		if len(defaults.Labels) > 0 && app.ID != "" {
			merged := maps.Clone(defaults.Labels)
			maps.Copy(merged, app.Labels)
			app.Labels = merged
			addApp(c, app)
		}
	}
}

func (s *Site) claimsOfApp(definition []byte) *claims {
	c := &claims{}
	s.appReader()(c, definition)
	return c
}
