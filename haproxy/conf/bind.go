package conf

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"path/filepath"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// TLSFiles are the files that a proxy's TLS needs. Any may be empty.
type TLSFiles struct{ Certificate, CA, CRL, MemberCA string }

// TLSFiles returns the files as the settings name them.
func (p *Proxy) TLSFiles() TLSFiles {
	files := TLSFiles{Certificate: p.TLS, CA: p.Options.ClientCAFile, CRL: p.Options.CRLFile}
	if p.Tuning.MemberTLS != nil {
		files.MemberCA = p.Tuning.MemberTLS.CAFile
	}
	return files
}

// Copies returns the paths of the copies that have this name.
func (f Frame) Copies(name string) TLSFiles { return copiesIn(f.Dir, name) }

func copiesIn(dir, name string) TLSFiles {
	stem := filepath.Join(dir, name)
	return TLSFiles{stem + ".pem", stem + ".ca.pem", stem + ".crl.pem", stem + ".members.pem"}
}

// loaded returns the files that HAProxy loads for a service: its copies in dir, if it has any.
func (s *Service) loaded(dir string) TLSFiles {
	files := s.Proxy.TLSFiles()
	if s.CertificateCopy == "" {
		return files
	}
	copies := copiesIn(dir, s.CertificateCopy)
	ifUsed := func(original, path string) string {
		if original == "" {
			return ""
		}
		return path
	}
	return TLSFiles{
		ifUsed(files.Certificate, copies.Certificate), ifUsed(files.CA, copies.CA), ifUsed(files.CRL, copies.CRL),
		ifUsed(files.MemberCA, copies.MemberCA),
	}
}

// authority is a word that stands for whose client certificates the proxy takes.
func (p *Proxy) authority() string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(p.Options.ClientCAFile+"\n"+p.Options.CRLFile)))
}

func (w *writer) bound(proxy string, address netip.AddrPort) bool {
	return address.Port() != 0 && w.Withheld[proxy] == ""
}

// frontend takes the words of the bind line, each with a space in front.
func (w *writer) frontend(name string, address netip.AddrPort, words ...string) {
	w.linef("\nfrontend %s", name)
	w.linef("  mode http")
	w.bind(address, true, append(words, w.Heads[name].BindOptions)...)
	w.head(name)
}

func (w *writer) bind(address netip.AddrPort, http bool, words ...string) {
	w.linef("  bind %s%s", address, strings.Join(words, ""))
	if http {
		// Otherwise a reload closes idle connections, and a request that is on its way is lost.
		w.linef("  option idle-close-on-response")
	}
}

// bindWords are those of the service's own port.
func (w *writer) bindWords(s *Service) string {
	o, files := s.Proxy.Options, s.loaded(w.Dir)
	words := when(o.AcceptProxy, " accept-proxy")
	if files.Certificate == "" {
		return words
	}
	return words + " ssl crt " + quote(files.Certificate) + tlsWords(o, files, quote) +
		when(o.NoTickets, " no-tls-tickets") + when(o.StrictSNI, " strict-sni")
}

// tlsWords are the options that a bind line and a list of certificates both take. Only the first knows quotes.
func tlsWords(o v1alpha1.BindOptions, files TLSFiles, word func(string) string) string {
	lowest := o.MinVersion
	if o.MaxVersion < v1alpha1.TLS12 { // It lies below the default minimum.
		lowest = cmp.Or(lowest, o.MaxVersion)
	}
	var text strings.Builder
	for _, option := range [][2]string{
		{"ssl-min-ver", string(lowest)}, {"ssl-max-ver", string(o.MaxVersion)}, {"ciphers", o.Ciphers}, {"ciphersuites", o.CipherSuites},
		{"curves", o.Curves}, {"alpn", o.ALPN}, {"ca-file", files.CA}, {"crl-file", files.CRL},
		{"verify", strings.ToLower(string(o.VerifyClient))},
	} {
		if option[1] != "" {
			text.WriteString(" " + option[0] + " " + word(option[1]))
		}
	}
	return text.String()
}

func when(set bool, text string) string {
	if set {
		return text
	}
	return ""
}
