package templates

import (
	"errors"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// ownPort reads the templates of the service's own port, and that of the port which goes by app id.
func (t *translation) ownPort() {
	if t.http() {
		if lines, _ := t.lines(appIDACL); len(lines) == 0 {
			t.s.HAProxy.NoAppIDRoute = true
		} else {
			t.mustBeDefault(appIDACL, "the port for app ids serves a service by its id, or with an empty template not at all")
		}
	}
	top, topChanged := t.lines(frontendHead)
	glue, glueChanged := t.lines(frontendGlue)
	if !topChanged && !glueChanged {
		return
	}
	clear(t.acls)
	binds, glued := 0, false
	t.each(slices.Concat(top, glue), func(d directive) error {
		switch key := d.key(); {
		case key == "use_backend {backend}", key == "default_backend {backend}":
			glued = true
			return nil
		case d.word(0) == "frontend" && d.line <= top[0].line && d.template == frontendHead:
			return nil
		case d.word(0) != "bind":
			return t.frontendLine(d)
		}
		if binds++; binds > 1 {
			return errors.New("a service has one port of its own")
		}
		return t.bind(d)
	})
	if binds > 0 && glued {
		return
	}
	if len(top) > 0 && binds == 0 {
		t.warn(frontendHead, "has no bind line, so the service has no port of its own; a template replaces its whole default")
	}
	if tls := t.s.Listener.TLS; tls != nil {
		t.s.HAProxy.HostCertificateFile = tls.CertificateFile
	}
	t.s.HAProxy.AllowedSources, t.s.Listener = t.s.Listener.AllowedSources, nil
}

func (t *translation) frontendLine(d directive) error {
	switch {
	case d.word(0) == "timeout" && slices.Contains([]string{"client", "http-request", "http-keep-alive"}, d.word(1)):
		return t.timeout(d)
	case d.word(0) == "timeout":
		return errors.New("it did nothing in a frontend; put it in BACKEND_HEAD")
	case d.word(0) == "maxconn":
		limit, err := strconv.ParseUint(d.word(1), 10, 31)
		if err != nil {
			return errors.New("it is not a whole number")
		}
		t.s.Listener.ConnectionLimit = int32(limit)
		return nil
	case len(t.s.Routes) > 0 && (!d.onlyTunes() || d.word(0) == "http-request"):
		return errors.New("pacer's rules hold for a service's hosts as well as its port; if that is wanted, put it in BACKEND_HTTP_OPTIONS")
	}
	return t.proxyLine(d)
}

func (t *translation) bind(d directive) error {
	if err := t.bindAddress(d.word(1)); err != nil {
		return err
	}
	listener := t.s.Listener
	words := slices.DeleteFunc(slices.Clone(d.words[2:]), func(word string) bool { return word == "{sslCert}" || word == "{bindOptions}" })
	switch {
	case listener.TLS == nil, slices.Contains(d.words, "{sslCert}"):
	case slices.Contains(words, "crt"):
		listener.TLS = nil
	default:
		t.keep(d.template, "{sslCert}", "SSL_CERT")
	}
	if t.s.HAProxy.Bind.TLS() != (v1alpha1.BindOptions{}) && !slices.Contains(d.words, "{bindOptions}") {
		t.keep(d.template, "{bindOptions}", "BIND_OPTIONS")
	}
	for i := range words {
		var err error
		if words[i], err = t.fill(words[i]); err != nil {
			return err
		}
	}
	return t.Bind(words)
}

func (t *translation) bindAddress(word string) error {
	colon := strings.LastIndex(word, ":")
	if colon < 0 {
		return errors.New("its address is not IP:PORT")
	}
	host, digits := word[:colon], word[colon+1:]
	if digits != "{servicePort}" {
		port, err := strconv.ParseUint(digits, 10, 16)
		if err != nil || port == 0 {
			return errors.New("its port is not one number from 1 to 65535")
		}
		t.s.Listener.Port = int32(port)
	}
	if host == "{bindAddr}" || host == "*" || host == "" || host == "0.0.0.0" { // The label BIND_ADDR stands, as it may be a guard.
		return nil
	}
	ip, err := netip.ParseAddr(strings.Trim(host, "[]"))
	if err != nil || ip.Zone() != "" {
		return errors.New("its address is not IP:PORT")
	}
	t.s.Listener.Address = ip.String()
	return nil
}
