package conf

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// A service's certificate answers for its routes' hosts alone, whatever names it holds. That takes a crt-list. The shared
// certificates are in the list too, without those hosts: HAProxy would prefer one of them for the kind of its key.

// NamedCertificate is one file of the shared HTTPS port, with the names that it is for.
type NamedCertificate struct {
	Path  string
	Names []string
}

// listWord matches what a crt-list can hold, as it knows no quotes.
var listWord = regexp.MustCompile(`^[\w.@+=,:~*/-]+$`)

// Listable reports whether a path or a name can be written in a crt-list.
func Listable(word string) bool { return listWord.MatchString(word) }

// sni says which service's TLS each routed host gets. Nil stands for the shared certificates.
type sni struct {
	services map[string]*Service
	// hosts are sorted, so wildcards come first.
	hosts  []string
	shared []NamedCertificate
}

// sni returns nil if no host has TLS of its own.
func (f File) sni() *sni {
	if !f.HTTPS.IsValid() || !slices.ContainsFunc(f.Services, func(s *Service) bool { return s.Proxy.TLSByHost }) {
		return nil
	}
	n := &sni{services: map[string]*Service{}, shared: f.CertificateNames}
	for _, r := range f.rules() {
		if r.Host != v1alpha1.AnyHost && n.services[r.Host] == nil {
			n.services[r.Host] = nil
			if r.service.Proxy.TLSByHost {
				n.services[r.Host] = r.service
			}
		}
	}
	n.hosts = slices.Sorted(maps.Keys(n.services))
	if len(n.shared) == 0 {
		for _, path := range f.Certificates {
			n.shared = append(n.shared, NamedCertificate{Path: path})
		}
	}
	return n
}

// wildcardOf returns the wildcard that matches a name in TLS, where it stands for one label.
func wildcardOf(name string) string {
	_, domain, _ := strings.Cut(name, ".")
	return "*." + domain
}

// below returns the routed hosts that a wildcard matches, and that do or do not have TLS of their own.
func (n *sni) below(wildcard string, own bool, mark string) (words []string) {
	if wildcard[0] != '*' {
		return nil
	}
	for _, host := range n.hosts {
		if host != wildcard && wildcardOf(host) == wildcard && (n.services[host] != nil) == own {
			words = append(words, mark+host)
		}
	}
	return words
}

func (n *sni) sharedLine(c NamedCertificate) string {
	if len(c.Names) == 0 {
		return c.Path
	}
	var filters []string
	for _, name := range c.Names {
		service, routed := n.services[name]
		if !routed {
			service = n.services[wildcardOf(name)]
		}
		if service == nil {
			filters = slices.Concat(filters, []string{name}, n.below(name, true, "!"))
		} else {
			filters = append(filters, n.below(name, false, "")...)
		}
	}
	return c.Path + " " + cmp.Or(strings.Join(filters, " "), "!*")
}

func (n *sni) serviceLine(host string) string {
	s := n.services[host]
	files := s.loaded("") // From crt-base and ca-base, as the folder's name may need quotes.
	words := []string{cmp.Or(files.Certificate, n.sharedFor(host))}
	if options := tlsWords(s.Proxy.Options, files, func(word string) string { return word }); options != "" {
		words = append(words, "["+options[1:]+"]")
	}
	return strings.Join(slices.Concat(words, []string{host}, n.below(host, true, "!"), n.below(host, false, "!")), " ")
}

// sharedFor returns the shared certificate that a host would get.
func (n *sni) sharedFor(host string) string {
	for _, name := range []string{host, wildcardOf(host)} {
		for _, c := range n.shared {
			if slices.Contains(c.Names, name) && Listable(c.Path) {
				return c.Path
			}
		}
	}
	return n.shared[0].Path
}

func (n *sni) list() string {
	var text strings.Builder
	for _, c := range n.shared {
		if Listable(c.Path) {
			text.WriteString(n.sharedLine(c) + "\n")
		}
	}
	for _, host := range n.hosts {
		if n.services[host] != nil {
			text.WriteString(n.serviceLine(host) + "\n")
		}
	}
	return text.String()
}

// CertificateList returns the crt-list that the file needs, if any, and its path, which follows from the text.
func (f File) CertificateList() (path, text string) {
	n := f.sni()
	if n == nil {
		return "", ""
	}
	text = n.list()
	return filepath.Join(f.Dir, fmt.Sprintf("%.8x.list", sha256.Sum256([]byte(text)))), text
}

func (w *writer) secureFrontend() {
	w.structure.WriteString(w.CertificateDigest)
	words := []string{" ssl"}
	n := w.sni()
	if n == nil {
		for _, path := range w.Certificates {
			words = append(words, " crt "+quote(path))
		}
		w.frontend(SharedHTTPS, w.HTTPS, words...)
		return
	}
	for _, c := range n.shared {
		words = append(words, when(!Listable(c.Path), " crt "+quote(c.Path)))
	}
	path, list := w.CertificateList()
	position := len(words)
	if Listable(n.shared[0].Path) { // The first certificate answers for unknown names.
		position = 1
	}
	words = slices.Insert(words, position, " crt-list "+quote(path))
	noTickets := slices.ContainsFunc(w.Services, func(s *Service) bool { return s.Proxy.TLSByHost && s.Proxy.Options.NoTickets })
	w.frontend(SharedHTTPS, w.HTTPS, append(words, when(noTickets || w.mixesAuthorities(), " no-tls-tickets"))...)
	if w.Dir == "" { // There is no file to look into.
		for line := range strings.Lines(list) {
			w.linef("  # crt-list: %s", strings.TrimSpace(line))
		}
	}
	w.noteAuthorities(n)
}

// noteAuthorities tells a backend whose certificates the handshake took, as a client may name one host there and another in its request.
func (w *writer) noteAuthorities(n *sni) {
	for _, host := range n.hosts {
		s := n.services[host]
		if s == nil || s.Proxy.Options.VerifyClient == "" {
			continue
		}
		pattern := "^" + strings.Replace(regexp.QuoteMeta(host), `\*`, `[^.]+`, 1) + "$"
		w.linef("  http-request set-var(txn.ca) str(%s) if { ssl_fc_sni -m reg -i %s }", s.Proxy.authority(), quote(pattern))
	}
}

// mixesAuthorities reports whether services take different client certificates. No session may then be resumed,
// since one that began with one service's certificate would pass at another.
func (f File) mixesAuthorities() bool {
	authorities := map[string]bool{}
	for _, s := range f.Services {
		if s.Proxy.Options.VerifyClient != "" {
			authorities[s.Proxy.authority()] = true
		}
	}
	return len(authorities) > 1
}

// tlsGlobals writes what TLS needs in the global section.
func (w *writer) tlsGlobals() {
	if w.Dir != "" && w.sni() != nil {
		w.linef("  crt-base %s", quote(w.Dir))
		w.linef("  ca-base %s", quote(w.Dir))
	}
	if w.mixesAuthorities() {
		w.linef("  tune.ssl.cachesize 0")
	}
}

// OnOwnPort returns the service as it would be with its TLS on a port of its own, where HAProxy can judge that alone.
func (f Frame) OnOwnPort(s *Service) *Service {
	if !s.Proxy.TLSByHost || len(f.Certificates) == 0 {
		return s
	}
	alone, proxy := *s, *s.Proxy
	alone.Proxy, proxy.Port = &proxy, cmp.Or(proxy.Port, f.HTTPS.Port())
	if proxy.TLS == "" {
		alone.CertificateCopy, proxy.TLS = "", f.Certificates[0]
	}
	return &alone
}
