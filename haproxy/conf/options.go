package conf

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

var (
	keepAliveOptions = map[v1alpha1.KeepAlive]string{
		v1alpha1.KeepAliveBoth: "http-keep-alive", v1alpha1.KeepAliveClient: "http-server-close", v1alpha1.KeepAliveNone: "httpclose",
	}
	proxyWords    = map[v1alpha1.ProxyProtocol]string{v1alpha1.ProxyV1: " send-proxy", v1alpha1.ProxyV2: " send-proxy-v2"}
	headerActions = map[v1alpha1.HeaderAction]string{
		v1alpha1.HeaderSet: "set-header", v1alpha1.HeaderAdd: "add-header", v1alpha1.HeaderRemove: "del-header",
	}
	headerSources = map[v1alpha1.HeaderSource]string{
		v1alpha1.FromClientAddress: "%[src]", v1alpha1.FromListenerPort: "%[dst_port]", v1alpha1.FromHost: "%[req.hdr(host)]",
	}
	transports = map[v1alpha1.Transport]string{v1alpha1.OverTLS: " if { ssl_fc }", v1alpha1.OverPlain: " if !{ ssl_fc }"}
	// Each condition goes by the header's last value, which is the one that the nearest balancer wrote.
	redirectConditions = map[v1alpha1.RedirectWhen]string{
		v1alpha1.RedirectUnlessForwardedHTTPS: " !{ req.hdr(x-forwarded-proto,-1) -i -m str https }",
		v1alpha1.RedirectIfForwardedHTTP:      " { req.hdr(x-forwarded-proto,-1) -i -m str http }",
	}
)

// connections writes how the service's connections are kept, timed and logged.
func (w *writer) connections(s *Service, listens bool) {
	p := s.Proxy
	timeouts := p.Tuning.Timeouts
	if !listens {
		timeouts.Client = "" // HAProxy warns of it in a backend.
	}
	byName := timeouts.ByName()
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if timeout := *byName[name]; timeout != "" {
			w.linef("  timeout %s %s", name, timeout)
		}
	}
	if p.HTTP && p.Tuning.KeepAlive != "" {
		w.linef("  option %s", keepAliveOptions[p.Tuning.KeepAlive])
	}
	if authority := s.memberAuthority(w.Dir, quote); authority != "" {
		// A worker reads no file, so a server that is added later needs this one loaded, even if the service has none now.
		w.linef("  default-server%s", authority)
	}
	w.accessLog(p, listens)
}

// forwardedGuards must come before any rule that changes a request's headers.
func (w *writer) forwardedGuards(p *Proxy) {
	for _, network := range p.Tuning.ForwardedSources {
		w.linef("  acl forwarded req.hdr_ip(x-forwarded-for,-1) %s", network)
	}
	if len(p.Tuning.ForwardedSources) > 0 {
		w.linef("  http-request deny unless forwarded")
	}
	if r := p.Tuning.HTTPSRedirect; r != nil {
		condition := "!{ ssl_fc }" + redirectConditions[r.When]
		if r.RoutesOnly {
			condition += " { fe_name -m str " + SharedHTTP + " }"
		}
		w.linef("  http-request redirect scheme https code %d if %s", cmp.Or(r.Code, 301), condition)
	}
}

func (w *writer) headers(p *Proxy) {
	omitted := p.Tuning.OmitForwarded
	if !slices.Contains(omitted, v1alpha1.ForwardedFor) {
		w.linef("  option forwardfor")
	}
	if !slices.Contains(omitted, v1alpha1.ForwardedPort) {
		w.linef("  http-request set-header X-Forwarded-Port %%[dst_port]")
	}
	if !slices.Contains(omitted, v1alpha1.ForwardedProto) {
		w.linef("  http-request set-header X-Forwarded-Proto https if { ssl_fc }")
	}
	for _, rule := range p.Tuning.RequestHeaders {
		w.linef("  http-request %s", headerRule(rule))
	}
	for _, rule := range p.Tuning.ResponseHeaders {
		w.linef("  http-response %s", headerRule(rule))
	}
}

func headerRule(rule v1alpha1.HeaderRule) string {
	words := headerActions[rule.Action] + " " + quote(rule.Name)
	if rule.Action != v1alpha1.HeaderRemove {
		words += " " + cmp.Or(headerSources[rule.From], literal(rule.Value))
	}
	return words + transports[rule.Over]
}

func (s *Service) memberAuthority(dir string, word func(string) string) string {
	path := s.loaded(dir).MemberCA
	return when(path != "", " ca-file "+word(path))
}

var inCommand = strings.NewReplacer(`\`, `\\`, " ", `\ `, ";", `\;`)

// MemberAuthority is the option that a server needs besides ServerOptions, as the runtime API takes it.
// In the file, servers have it from their default-server line.
func (s *Service) MemberAuthority() string { return s.memberAuthority(s.CopiesDir, inCommand.Replace) }

// memberOptions follow the check's words on a server's line, so that their verify wins.
// They also go through the runtime API, which knows no quotes, so none holds a character that needs any.
func (p *Proxy) memberOptions() string {
	options := proxyWords[p.Tuning.SendProxy]
	if p.Check.Proxy != "" {
		options += " check-send-proxy"
	}
	if limit := p.Tuning.MemberConnectionLimit; limit > 0 {
		options += fmt.Sprintf(" maxconn %d", limit)
	}
	tls := p.Tuning.MemberTLS
	switch {
	case tls == nil:
		return options
	case tls.CAFile != "":
		options += " ssl verify required"
	default:
		options += " ssl verify none"
	}
	if tls.ServerName != "" {
		options += fmt.Sprintf(" sni str(%[1]s) check-sni %[1]s", tls.ServerName)
	}
	return options
}
