package conf

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
)

// DefaultTemplate holds the global and defaults sections that apply when the user gives none.
const DefaultTemplate = `global
  fd-hard-limit 200000
  ssl-default-bind-options ssl-min-ver TLSv1.2

defaults
  retries 3
  option redispatch 1
  timeout connect 5s
  timeout client 50s
  timeout server 50s
  timeout tunnel 1h
  timeout http-request 15s
  timeout http-keep-alive 10s
`

// RevisionPrefix begins the description of every configuration that pacer writes.
const RevisionPrefix = "pacer-"

// StateFile is where a reload finds the health of the servers.
func (f Frame) StateFile() string { return filepath.Join(f.Dir, "servers.state") }

// CertificateFile is the path of a certificate's copy.
func (f Frame) CertificateFile(name string) string { return filepath.Join(f.Dir, name+".pem") }

// writer keeps apart what only a reload can change, as the revision must cover that and no more.
type writer struct {
	File
	inherited       templateRetries
	text, structure bytes.Buffer
}

// Render returns the file's text, and the revision that a worker running it gives as its description.
func (f File) Render() (text []byte, revision string) { return new(Renderer).Render(f) }

// Renderer renders one file after another, and formats only the services that the last one did not have.
type Renderer struct{ sections map[sectionKey]section }

// sectionKey is all that a service's section depends on.
type sectionKey struct {
	service              *Service
	bindAddress          netip.Addr
	dir, owner, withheld string
	inherited            templateRetries
}

type section struct{ text, structure []byte }

// Render is File.Render.
func (r *Renderer) Render(f File) (text []byte, revision string) {
	w := &writer{File: f}
	w.Services = slices.SortedFunc(slices.Values(f.Services), func(a, b *Service) int { return cmp.Compare(a.Proxy.Name, b.Proxy.Name) })
	w.stats()
	w.sharedPorts()
	sections := make(map[sectionKey]section, len(w.Services))
	body := [][]byte{nil, w.text.Bytes()}
	inherited := retriesOf(f.Template)
	for _, s := range w.Services {
		key := sectionKey{s, f.BindAddress, f.Dir, f.Owner, f.Withheld[s.Proxy.Name], inherited}
		part, ok := r.sections[key]
		if !ok {
			one := &writer{File: f, inherited: inherited}
			one.service(s)
			part = section{one.text.Bytes(), one.structure.Bytes()}
		}
		sections[key] = part
		body = append(body, part.text)
		w.structure.Write(part.structure)
	}
	r.sections = sections

	w.text = bytes.Buffer{}
	w.header()
	w.linef("%s", strings.TrimRight(recordLine.ReplaceAllString(f.Template, ""), "\n"))
	w.linef("\nglobal")
	// This is also how soon a server that is added at run time gets its first check, and so its first request.
	w.linef("  max-spread-checks 15ms")
	if f.Dir != "" {
		w.linef("  server-state-file %s", quote(f.StateFile()))
	}
	revision = fmt.Sprintf("%s%.8x", RevisionPrefix, sha256.Sum256(w.structure.Bytes()))
	w.linef("  description %s", revision)
	body[0] = w.text.Bytes()
	return bytes.Join(body, nil), revision
}

func (w *writer) linef(format string, args ...any) {
	start := w.text.Len()
	fmt.Fprintf(&w.text, format+"\n", args...)
	w.structure.Write(w.text.Bytes()[start:])
}

// quote makes one literal word of text that holds no control character.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func (w *writer) bound(proxy string, address netip.AddrPort) bool {
	return address.Port() != 0 && w.Withheld[proxy] == ""
}

func (w *writer) frontend(name string, address netip.AddrPort, certificates ...string) {
	w.linef("\nfrontend %s", name)
	w.linef("  mode http")
	w.bind(address, true, certificates...)
}

func (w *writer) bind(address netip.AddrPort, http bool, certificates ...string) {
	options := ""
	for _, path := range certificates {
		options = cmp.Or(options, " ssl") + " crt " + quote(path)
	}
	w.linef("  bind %s%s", address, options)
	if http {
		// Otherwise a reload closes idle connections, and a request that is on its way is lost.
		w.linef("  option idle-close-on-response")
	}
}

func (w *writer) stats() {
	if !w.bound(Stats, w.Stats) {
		return
	}
	w.frontend(Stats, w.Stats)
	w.linef("  monitor-uri /_haproxy_health_check")
	w.linef("  http-request use-service prometheus-exporter if { path /metrics }")
	w.linef("  stats enable")
	w.linef("  stats uri /haproxy?stats")
}

type rule struct {
	Route
	backend string
}

// rules puts each host's paths before the host alone, since the first match wins.
func (w *writer) rules() []rule {
	var rules []rule
	for _, s := range w.Services {
		for _, route := range s.Proxy.Routes {
			rules = append(rules, rule{route, s.Proxy.Name})
		}
	}
	slices.SortStableFunc(rules, func(a, b rule) int {
		return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(min(len(b.Path), 1), min(len(a.Path), 1)),
			cmp.Compare(b.Priority, a.Priority), cmp.Compare(len(b.Path), len(a.Path)))
	})
	return rules
}

func (w *writer) sharedPorts() {
	rules := w.rules()
	if len(rules) == 0 {
		return
	}
	if w.bound(SharedHTTP, w.HTTP) {
		w.frontend(SharedHTTP, w.HTTP)
		w.route(rules, true)
		w.redirect(rules)
	}
	if w.bound(SharedHTTPS, w.HTTPS) {
		w.frontend(SharedHTTPS, w.HTTPS, w.Certificates...)
		w.structure.WriteString(w.CertificateDigest)
		w.route(rules, false)
	}
}

func (w *writer) route(rules []rule, plain bool) {
	w.linef("  http-request set-var(txn.host) req.hdr(host),field(1,:),lower")
	for _, r := range rules {
		if plain && r.Redirect {
			r.backend = redirect
		}
		condition := fmt.Sprintf("{ var(txn.host) -m str -- %s }", quote(r.Host))
		if r.Path != "" && r.IgnoreCase {
			condition += fmt.Sprintf(" { path_beg -i -- %s }", quote(r.Path))
		} else if r.Path != "" {
			condition += fmt.Sprintf(" { path_beg -- %s }", quote(r.Path))
		}
		w.linef("  use_backend %s if %s", r.backend, condition)
	}
}

// redirect is a backend so that it takes its turn among the routes: a frontend's own redirects come before them all.
func (w *writer) redirect(rules []rule) {
	if !slices.ContainsFunc(rules, func(r rule) bool { return r.Redirect }) {
		return
	}
	port := ""
	if w.HTTPS.IsValid() && w.HTTPS.Port() != 443 {
		port = fmt.Sprintf(":%d", w.HTTPS.Port())
	}
	w.linef("\nbackend %s", redirect)
	w.linef("  mode http")
	w.linef("  http-request redirect prefix https://%%[var(txn.host)]%s code 301", port)
}

func (w *writer) service(s *Service) {
	p := s.Proxy
	w.linef("")
	w.record(servicePrefix, s)
	listens := w.bound(p.Name, w.listener(p))
	if listens {
		w.linef("listen %s", p.Name)
	} else {
		w.linef("backend %s", p.Name)
	}
	if p.HTTP {
		w.linef("  mode http")
	} else {
		w.linef("  mode tcp")
	}
	for _, network := range p.Sources {
		w.linef("  acl allowed src %s", network)
	}
	if listens {
		w.listen(s)
	}
	if p.HTTP {
		if s.Disabled { // For requests from the shared ports.
			w.linef("  http-request deny deny_status 503")
		}
		if len(p.Sources) > 0 { // Requests from the shared ports do not pass the listener.
			w.linef("  http-request deny unless allowed")
		}
		w.linef("  option forwardfor")
		w.linef("  http-request set-header X-Forwarded-Port %%[dst_port]")
		w.linef("  http-request set-header X-Forwarded-Proto https if { ssl_fc }")
	}
	w.retries(p)
	w.balance(p)
	w.check(p)
	w.servers(s)
}

func (w *writer) listen(s *Service) {
	p := s.Proxy
	switch {
	case s.CertificateCopy != "":
		w.bind(w.listener(p), p.HTTP, w.CertificateFile(s.CertificateCopy))
	case p.TLS != "":
		w.bind(w.listener(p), p.HTTP, p.TLS)
	default:
		w.bind(w.listener(p), p.HTTP)
	}
	if p.Limit > 0 {
		w.linef("  maxconn %d", p.Limit)
	}
	if s.Disabled {
		w.linef("  tcp-request connection reject")
	} else if len(p.Sources) > 0 {
		w.linef("  tcp-request connection reject unless allowed")
	}
}

func (w *writer) balance(p *Proxy) {
	w.linef("  balance %s", p.Algorithm)
	if p.Hashed() { // No other kind of hash takes servers at run time.
		w.linef("  hash-type consistent")
	}
	if p.Cookie.Name == "" {
		return
	}
	age := ""
	if p.Cookie.MaxAge > 0 {
		age = fmt.Sprintf(" maxlife %[1]ds attr Max-Age=%[1]d", p.Cookie.MaxAge)
	}
	w.linef("  cookie %s insert indirect nocache dynamic%s", quote(p.Cookie.Name), age)
	// Every HAProxy of a fleet must arrive at the same cookies.
	w.linef("  dynamic-cookie-key %s", p.Name)
}

func (w *writer) check(p *Proxy) {
	if !p.Checked() {
		return
	}
	if w.Dir != "" {
		w.linef("  load-server-state-from-file global")
	}
	if p.Check.Path != "" {
		w.linef("  option httpchk")
		host := ""
		if p.Check.Host != "" {
			host = " ver HTTP/1.1 hdr Host " + quote(p.Check.Host)
		}
		w.linef("  http-check send meth GET uri %s%s", quote(p.Check.Path), host)
		if p.Check.Status != 0 {
			w.linef("  http-check expect status %d", p.Check.Status)
		}
	}
	if p.Check.Timeout > 0 {
		w.linef("  timeout check %ds", p.Check.Timeout)
	}
}

func (w *writer) servers(s *Service) {
	options := s.Proxy.ServerOptions()
	w.structure.WriteString(options)
	ids := map[int]bool{}
	for _, m := range s.Members {
		fmt.Fprintf(&w.text, "  server %s %s weight %d%s", ServerName(m.Address), m.Address, m.FileWeight(), options)
		if id := ServerID(m.Address); s.Proxy.Hashed() && !ids[id] {
			ids[id] = true
			fmt.Fprintf(&w.text, " id %d", id)
		}
		if m.State == Maint {
			w.text.WriteString(" disabled")
		}
		w.text.WriteByte('\n')
	}
}

// ServerOptions are the words that follow each server, with a space in front. They cannot be
// a default-server line, which servers added at run time ignore.
func (p *Proxy) ServerOptions() string {
	if !p.Checked() {
		return ""
	}
	options := fmt.Sprintf(" check inter %ds rise %d fall %d", p.Check.Interval, p.Check.Rise, p.Check.Fall)
	if p.Check.Port != 0 {
		options += fmt.Sprintf(" port %d", p.Check.Port)
	}
	if p.Check.TLS {
		options += " check-ssl verify none"
	}
	return options
}
