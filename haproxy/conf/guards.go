package conf

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// AsksLogin reports whether the proxy asks for a password.
func (p *Proxy) AsksLogin() bool { return p.Auth != v1alpha1.BasicAuth{} }

// NeedsClientCertificate reports whether the proxy serves only clients that show one.
func (p *Proxy) NeedsClientCertificate() bool {
	return p.Options.VerifyClient == v1alpha1.VerifyRequired
}

func (p *Proxy) userlist() string { return "pacer:" + p.Name }

func (p *Proxy) loggedIn() string { return "{ http_auth(" + p.userlist() + ") }" }

// users writes a section of its own, so it comes before the service's.
func (w *writer) users(p *Proxy) {
	if p.AsksLogin() {
		w.linef("userlist %s", p.userlist())
		w.linef("  user %s password %s", quote(p.Auth.User), quote(p.Auth.PasswordHash))
	}
}

// guardConnections is for the service's own port.
func (w *writer) guardConnections(s *Service) {
	p := s.Proxy
	switch {
	case s.Disabled || s.Closed:
		w.linef("  tcp-request connection reject")
	case p.HTTP || len(p.Sources) == 0: // A request gets its 403.
	case p.Options.AcceptProxy: // The client's address is not known any sooner.
		w.linef("  tcp-request session reject unless allowed")
	default:
		w.linef("  tcp-request connection reject unless allowed")
	}
	if p.NeedsClientCertificate() { // The port may have no TLS, or a client may resume a session that began on another.
		w.linef("  tcp-request session reject unless { ssl_c_used }")
	}
}

// guardRequests is in the backend, which requests pass from every port.
func (w *writer) guardRequests(s *Service) {
	p := s.Proxy
	if s.Disabled || s.Closed {
		w.linef("  http-request deny deny_status 503")
	}
	if len(p.Sources) > 0 {
		w.linef("  http-request deny unless allowed")
	}
	if p.NeedsClientCertificate() {
		w.linef("  acl verified fe_name %s", quote(p.Name))
		w.linef("  acl verified var(txn.ca) -m str %s", p.authority())
		w.linef("  http-request deny unless verified { ssl_c_used }")
	}
	if len(p.Routes) > 0 && !slices.ContainsFunc(p.Routes, func(r Route) bool { return !r.HasPath() }) {
		// The task would take /public/../admin for a path that no route leads to.
		w.linef("  http-request deny deny_status 400 if { var(txn.climbs) -m found }")
	}
}

func (w *writer) login(p *Proxy) {
	if p.AsksLogin() {
		w.linef("  http-request auth realm %s unless %s", quote(p.Auth.Realm), p.loggedIn())
	}
}

var (
	passwordLine   = regexp.MustCompile(`(?m)^([ \t]*user[ \t]+\S+[ \t]+(?:.*[ \t])?(?:insecure-)?password)[ \t].*$`)
	passwordRecord = regexp.MustCompile(`("passwordHash":)"(?:[^"\\]|\\.)*"`)
)

// WithoutPasswords returns a configuration with its passwords and their hashes hidden, the template's too.
func WithoutPasswords(text []byte) []byte {
	text = passwordLine.ReplaceAll(text, []byte("$1 (hidden)"))
	return passwordRecord.ReplaceAll(text, []byte(`$1"(hidden)"`))
}

// HasPasswords reports whether WithoutPasswords may hide anything.
func HasPasswords(text []byte) bool { return bytes.Contains(text, []byte("userlist")) }
