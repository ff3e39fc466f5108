package haproxy

import (
	"cmp"
	"fmt"
	"net/netip"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"k8s.io/utils/ptr"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// The CRD checks most of these too, but nothing reaches HAProxy on the strength of that.
var (
	plainName  = regexp.MustCompile(`^[A-Za-z0-9_.-]+$`)
	hostHeader = regexp.MustCompile(`^[A-Za-z0-9_.-]+(:[0-9]+)?$`)
	notInURI   = regexp.MustCompile(`[^!-~]`)
	algorithms = regexp.MustCompile(`^(roundrobin|leastconn|first|source|random(\(\d{1,3}\))?|rdp-cookie(\([\w-]+\))?)$`)
	// httpAlgorithms look into the request.
	httpAlgorithms = regexp.MustCompile(`^(uri( whole| path-only| (len|depth) \d{1,5})*|url_param [\w.-]+( check_post)?|` +
		`hdr\([\w-]+\)( use_domain_only)?)$`)
)

// desired is a service's settings in HAProxy's terms.
type desired struct {
	// proxy is nil when the settings are unusable.
	proxy    *conf.Proxy
	unusable *balancer.Refusal
	warnings []string
}

func translate(svc *balancer.Service, frame conf.Frame) desired {
	s := svc.Settings
	d := desired{proxy: &conf.Proxy{Name: s.Name, HTTP: s.Mode == v1alpha1.ModeHTTP, Retries: s.Retries}}
	if !plainName.MatchString(s.Name) {
		d.invalid("the name %q may hold only letters, digits, dots, dashes and underscores", s.Name)
	}
	if s.Mode == v1alpha1.ModeUDP {
		d.unsupported("HAProxy does not balance udp")
	}
	if s.Listener != nil {
		d.listen(s.Listener)
	} else if frame.CertificatesByHost && len(s.Routes) > 0 {
		d.proxy.TLS = s.HAProxy.HostCertificateFile
	}
	d.proxy.TLS = cmp.Or(frame.MovedCertificates[d.proxy.TLS], d.proxy.TLS)
	d.route(s.Routes, frame)
	d.login(s.HAProxy.Auth)
	d.rewrite(s.HAProxy)
	d.bindOptions(s.HAProxy.Bind)
	d.placeTLS(frame)
	d.balance(s, svc.Weighted)
	d.monitor(s)
	d.tune(s, frame)
	d.noteBigIP(s)
	if svc.NoWildcard && d.proxy.Address.IsUnspecified() && !frame.BindAddress.IsUnspecified() {
		d.unsupported("the labels ask for every address, but this HAProxy listens on %s; "+
			"start pacer with --allow-wildcard-address, or declare the service's settings", frame.BindAddress)
	}
	if d.unusable != nil {
		d.proxy = nil
	}
	return d
}

func (d *desired) warn(format string, args ...any) {
	d.warnings = append(d.warnings, fmt.Sprintf(format, args...))
}

func (d *desired) invalid(format string, args ...any) {
	d.unusable = cmp.Or(d.unusable, balancer.Refuse(v1alpha1.ReasonInvalidSpec, format, args...))
}

func (d *desired) unsupported(format string, args ...any) {
	d.unusable = cmp.Or(d.unusable, balancer.Refuse(v1alpha1.ReasonUnsupported, format, args...))
}

func (d *desired) listen(l *v1alpha1.Listener) {
	p := d.proxy
	p.Port = uint16(l.Port)
	p.Limit = l.ConnectionLimit
	address, err := netip.ParseAddr(l.Address)
	switch {
	case l.Port < 1 || l.Port > 65535:
		d.invalid("the listener port %d is not from 1 to 65535", l.Port)
	case strings.Contains(l.Address, "%"):
		d.unsupported("HAProxy has no route domains, as in the listener address %q", l.Address)
	case l.Address != "" && err != nil:
		d.invalid("the listener address %q is not an IP address", l.Address)
	}
	p.Address = address.Unmap()
	for _, source := range l.AllowedSources {
		network, err := netip.ParsePrefix(source)
		if err != nil {
			d.invalid("the allowed source %q is not a network", source)
		}
		p.Sources = append(p.Sources, network.Masked())
	}
	if l.TLS == nil {
		return
	}
	p.TLS = l.TLS.CertificateFile
	if p.TLS == "" {
		d.unsupported("HAProxy needs listener.tls.certificateFile, and will not serve without TLS instead")
	} else if !filepath.IsAbs(p.TLS) || strings.ContainsFunc(p.TLS, unicode.IsControl) {
		d.invalid("the certificate file %q must be an absolute path with no control characters", p.TLS)
	}
}

func (d *desired) balance(s *v1alpha1.Settings, weighted bool) {
	p := d.proxy
	own := strings.Join(strings.Fields(s.HAProxy.Algorithm), " ")
	switch mode := string(s.Balance); {
	case own == "static-rr":
		p.Algorithm = "roundrobin"
		d.warn("static-rr would need a reload for each member change, so roundrobin is used")
	case algorithms.MatchString(own), httpAlgorithms.MatchString(own) && p.HTTP:
		p.Algorithm = own
	case httpAlgorithms.MatchString(own):
		d.invalid("the algorithm %q needs mode http", own)
	case own != "":
		d.unsupported("the algorithm %q is not one of roundrobin, leastconn, first, random, source, uri, "+
			"url_param NAME, hdr(NAME) and rdp-cookie", own)
	case strings.Contains(mode, "least-"):
		p.Algorithm = "leastconn"
	case mode == "" || s.Balance == v1alpha1.BalanceRoundRobin || strings.HasPrefix(mode, "ratio-"):
		p.Algorithm = "roundrobin"
	default:
		p.Algorithm = "leastconn"
		d.warn("HAProxy has no balance mode like %s, so leastconn is used", mode)
	}
	if s.Stickiness != nil {
		d.stick(s.Stickiness)
	}
	if weighted && p.Algorithm == "first" {
		d.warn("the algorithm first ignores the weights of member sets")
	}
}

func (d *desired) stick(sticky *v1alpha1.Stickiness) {
	p := d.proxy
	if sticky.Type == v1alpha1.StickySourceAddress {
		// A table of clients would be lost at each reload, and differ across a fleet.
		if p.Algorithm != "roundrobin" && p.Algorithm != "source" {
			d.warn("stickiness by source address picks a member by hash, so %s is not used", p.Algorithm)
		}
		p.Algorithm = "source"
		return
	}
	p.Cookie = conf.Cookie{Name: cmp.Or(sticky.CookieName, "mesosphere_server_id"), MaxAge: sticky.MaxAgeSeconds}
	if !p.HTTP || !plainName.MatchString(p.Cookie.Name) {
		d.invalid("the cookie %q needs mode http and a name of letters, digits, dots, dashes and underscores", p.Cookie.Name)
	}
}

func (d *desired) monitor(s *v1alpha1.Settings) {
	if len(s.Monitors) == 0 {
		if s.HAProxy.ConnectCheck {
			d.proxy.Check = conf.Check{Interval: 2, Rise: 2, Fall: 3} // HAProxy's defaults.
		}
		return
	}
	requests := func(m v1alpha1.Monitor) bool {
		return m.Type == v1alpha1.MonitorHTTP || m.Type == v1alpha1.MonitorHTTPS
	}
	chosen := max(slices.IndexFunc(s.Monitors, requests), 0)
	if len(s.Monitors) > 1 {
		d.warn("HAProxy runs one check for each member, so only monitor %d of the %d is used", chosen, len(s.Monitors))
	}
	m := s.Monitors[chosen]
	d.proxy.Check = conf.Check{
		TLS: m.Type == v1alpha1.MonitorHTTPS || m.Type == v1alpha1.MonitorTLS, Port: m.Port,
		Interval: max(m.IntervalSeconds, 1), Timeout: m.TimeoutSeconds,
		Rise: cmp.Or(m.Successes, 2), Fall: max(ptr.Deref(m.Failures, 3), 1),
	}
	if index := s.CheckPortIndex(); index != nil {
		d.proxy.Check.Port, d.proxy.Check.NthPort = 0, *index+1
	}
	if requests(m) {
		d.proxy.Check.Status = m.ExpectStatus
		d.proxy.Check.Host = s.MonitorHost(m)
		if !hostHeader.MatchString(d.proxy.Check.Host) {
			d.invalid("the monitor's host %q is not a host name", d.proxy.Check.Host)
		}
		d.proxy.Check.Path = notInURI.ReplaceAllStringFunc("/"+strings.TrimPrefix(m.Path, "/"), func(char string) string {
			return "%" + strings.ReplaceAll(fmt.Sprintf("% X", char), " ", "%")
		})
	}
}

// noteBigIP names what a client of HAProxy would miss.
func (d *desired) noteBigIP(s *v1alpha1.Settings) {
	b := s.BigIP
	if b == nil {
		if s.Listener != nil && s.Listener.SNATPool != "" {
			d.warn("HAProxy has no SNAT pools, and connects from its own address")
		}
		if s.Stickiness != nil && s.Stickiness.Profile != "" {
			d.warn("HAProxy does not use the persistence profile %q", s.Stickiness.Profile)
		}
		return
	}
	if b.ServerTLSProfile != "" {
		d.unsupported("HAProxy cannot use bigip.serverTLSProfile, and will not reach the members without TLS instead")
	}
	if b.IApp != nil && s.Listener == nil && len(s.Routes) == 0 {
		d.unsupported("HAProxy has no iApps; give the service a listener or routes")
	} else if b.IApp != nil {
		d.warn("HAProxy has no iApps, and serves only the listener and routes")
	}
	if len(b.IRules) > 0 {
		d.unsupported("HAProxy cannot apply bigip.iRules, which may limit access; give HAProxy a service of its own")
	}
	if len(b.Profiles)+len(b.Monitors) > 0 {
		d.warn("HAProxy does not apply the profiles and monitors under bigip")
	}
}
