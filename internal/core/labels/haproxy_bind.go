package labels

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

var labelHABindOptions = define("HAPROXY_n_BIND_OPTIONS")

// versionWords are the words that narrow the versions of TLS. One that forbids an old version never lowers pacer's own minimum.
var versionWords = map[string]struct{ lowest, highest v1alpha1.TLSVersion }{
	"no-sslv3": {lowest: v1alpha1.TLS12}, "no-tlsv10": {lowest: v1alpha1.TLS12}, "no-tlsv11": {lowest: v1alpha1.TLS12},
	"no-tlsv12": {lowest: v1alpha1.TLS13}, "no-tlsv13": {highest: v1alpha1.TLS12},
	"force-tlsv10": {v1alpha1.TLS10, v1alpha1.TLS10}, "force-tlsv11": {v1alpha1.TLS11, v1alpha1.TLS11},
	"force-tlsv12": {v1alpha1.TLS12, v1alpha1.TLS12}, "force-tlsv13": {v1alpha1.TLS13, v1alpha1.TLS13},
}

// idleBindWords only tune, and have this many arguments.
var idleBindWords = map[string]int{"tfo": 0, "defer-accept": 0, "prefer-client-ciphers": 0, "npn": 1, "backlog": 1, "name": 1}

// bindWords reads the words that follow the address on a bind line.
type bindWords struct {
	rest     []string
	options  v1alpha1.BindOptions
	listener *v1alpha1.Listener
	ssl      bool
	idle     []string
}

func readBindOptions(r *reader, s *v1alpha1.Settings) {
	value, _ := r.word(labelHABindOptions)
	r.readBindWords(labelHABindOptions, strings.Fields(value), s)
}

// readBindWords adds to the listener and its options. A word that is not understood may be a guard, so it refuses the label.
func (r *reader) readBindWords(l label, words []string, s *v1alpha1.Settings) {
	b := bindWords{rest: words, listener: s.Listener}
	if s.HAProxy.Bind != nil {
		b.options = *s.HAProxy.Bind
	}
	var err error
	for len(b.rest) > 0 && err == nil {
		err = b.readOption(b.next())
	}
	switch err = cmp.Or(err, b.options.Validate()); {
	case err != nil:
		r.refuse(l, "cannot be used: %v", err)
	case s.Listener.TLS == nil && (b.ssl || (b.options.VerifyClient != "" && len(s.Routes) == 0)):
		r.refuse(l, "asks for TLS, which needs %s", r.name(labelHACert))
	case b.options != v1alpha1.BindOptions{}:
		s.HAProxy.Bind = &b.options
	}
	if len(b.idle) > 0 {
		r.complain(l, "is applied without "+b.idle[0]+", which only tunes", false)
	}
}

// next returns the empty word at the end of the line.
func (b *bindWords) next() string {
	if len(b.rest) == 0 {
		return ""
	}
	word := b.rest[0]
	b.rest = b.rest[1:]
	return strings.Trim(word, `"'`)
}

func (b *bindWords) readOption(word string) error {
	o := &b.options
	switches := map[string]*bool{"ssl": &b.ssl, "accept-proxy": &o.AcceptProxy, "no-tls-tickets": &o.NoTickets, "strict-sni": &o.StrictSNI}
	if on, ok := switches[word]; ok {
		*on = true
		return nil
	}
	if versions, ok := versionWords[word]; ok {
		o.MinVersion, o.MaxVersion = max(o.MinVersion, versions.lowest), cmp.Or(versions.highest, o.MaxVersion)
		return nil
	}
	if arguments, ok := idleBindWords[word]; ok {
		b.rest = b.rest[min(arguments, len(b.rest)):]
		b.idle = append(b.idle, word)
		return nil
	}
	return b.readValue(word, b.next())
}

func (b *bindWords) readValue(word, value string) error {
	o := &b.options
	texts := map[string]*string{
		"ciphers": &o.Ciphers, "ciphersuites": &o.CipherSuites, "curves": &o.Curves, "ecdhe": &o.Curves, "alpn": &o.ALPN,
		"ca-file": &o.ClientCAFile, "crl-file": &o.CRLFile,
		"ssl-min-ver": (*string)(&o.MinVersion), "ssl-max-ver": (*string)(&o.MaxVersion),
	}
	verifications := map[string]v1alpha1.ClientVerification{
		"none": "", "optional": v1alpha1.VerifyOptional, "required": v1alpha1.VerifyRequired,
	}
	var valid bool
	switch text := texts[word]; {
	case text != nil:
		*text, valid = value, value != ""
	case word == "verify":
		o.VerifyClient, valid = verifications[value]
	case word == "maxconn":
		limit, err := strconv.ParseUint(value, 10, 31)
		b.listener.ConnectionLimit, valid = int32(limit), err == nil
	case word == "crt" && b.listener.TLS != nil && b.listener.TLS.CertificateFile != value:
		return fmt.Errorf("a port has one certificate, and %s would be a second", quote(value))
	case word == "crt":
		b.listener.TLS = &v1alpha1.TLS{CertificateFile: value}
		valid = len(value) <= maxFileLength && certificateFile.MatchString(value)
	default:
		return fmt.Errorf("pacer does not know the option %s, which may limit access", quote(word))
	}
	if !valid {
		return fmt.Errorf("%s does not take the value %s", word, quote(value))
	}
	return nil
}
