package haproxy

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/haproxy/conf"
)

// tune must follow monitor, whose check it adds to.
func (d *desired) tune(s *v1alpha1.Settings, frame conf.Frame) {
	p, o := d.proxy, s.HAProxy.HAProxyOptions
	switch err := o.Validate(); {
	case err != nil:
		d.invalid("%s", strings.ReplaceAll(err.Error(), "\n", "; "))
		return
	case o.NeedsHTTP() && !p.HTTP:
		d.invalid("header rules, httpsRedirect and forwardedSources need mode http")
	case len(o.AllowedSources) > 0 && s.Listener != nil:
		d.invalid("haproxy.allowedSources is for a service with no listener; use listener.allowedSources")
	}
	outranked := func(r v1alpha1.Route) bool { return r.Host == v1alpha1.AnyHost && r.Path != "" && r.Priority > 0 }
	if !frame.OrderByWeight && slices.ContainsFunc(s.Routes, outranked) {
		d.warn("its path on every host yields to the routes that name a host; to have it go first, order routes by weight")
	}
	for _, source := range o.AllowedSources {
		p.Sources = append(p.Sources, netip.MustParsePrefix(source).Masked())
	}
	if p.Checked() && p.Check.Port == 0 && p.Check.NthPort == 0 { // A check of the traffic's port must speak as the traffic does.
		p.Check.TLS = p.Check.TLS || o.MemberTLS != nil
		p.Check.Proxy = o.SendProxy
	}
	if p.Check.Path != "" {
		p.Check.Method, p.Check.Statuses, p.Check.Headers = o.Check.Method, o.Check.Statuses, strings.Join(o.Check.Headers, "\n")
	}
	o.AllowedSources, o.HostCertificateFile, o.Check = nil, "", v1alpha1.HAProxyCheck{}
	// An empty list comes back from the record as none, and must not count as a change.
	o.RequestHeaders, o.ResponseHeaders = slices.Concat(o.RequestHeaders), slices.Concat(o.ResponseHeaders)
	o.OmitForwarded, o.ForwardedSources = slices.Concat(o.OmitForwarded), slices.Concat(o.ForwardedSources)
	p.Tuning = o
}

// proxyHeader is what HAProxy's check sends first. In version 2 it says that the connection is the balancer's own.
func proxyHeader(version v1alpha1.ProxyProtocol, conn net.Conn) string {
	from, to := netip.MustParseAddrPort(conn.LocalAddr().String()), netip.MustParseAddrPort(conn.RemoteAddr().String())
	family := "TCP6"
	if to.Addr().Is4() {
		family = "TCP4"
	}
	switch version {
	case v1alpha1.ProxyV1:
		return fmt.Sprintf("PROXY %s %s %s %d %d\r\n", family, from.Addr(), to.Addr(), from.Port(), to.Port())
	case v1alpha1.ProxyV2:
		return "\r\n\r\n\x00\r\nQUIT\n\x20\x00\x00\x00"
	}
	return ""
}

func checkRequest(check conf.Check) string {
	var request strings.Builder
	fmt.Fprintf(&request, "%s %s HTTP/1.1\r\nhost: %s\r\n", cmp.Or(check.Method, "GET"), check.Path, check.Host)
	for name, value := range check.EachHeader() {
		fmt.Fprintf(&request, "%s: %s\r\n", name, value)
	}
	return request.String() + "connection: close\r\n\r\n"
}

// describeOptions gives digests in place of headers' values, which may be tokens.
func describeOptions(p *conf.Proxy) string {
	digest := func(value string) string { return fmt.Sprintf("sha256:%.4x", sha256.Sum256([]byte(value))) }
	o := p.Tuning.DeepCopy()
	for _, rules := range [][]v1alpha1.HeaderRule{o.RequestHeaders, o.ResponseHeaders} {
		for i, rule := range rules {
			if rule.Value != "" {
				rules[i].Value = digest(rule.Value)
			}
		}
	}
	o.Check = v1alpha1.HAProxyCheck{Method: p.Check.Method, Statuses: p.Check.Statuses}
	for name, value := range p.Check.EachHeader() {
		o.Check.Headers = append(o.Check.Headers, name+": "+digest(value))
	}
	text, _ := json.Marshal(o) // This type always encodes.
	return strings.ReplaceAll(string(text[1:len(text)-1]), `"`, "")
}
