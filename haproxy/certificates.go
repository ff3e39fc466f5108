package haproxy

import (
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/document/textfile"
)

// certificate is a listener's PEM file as last read. HAProxy loads a copy, so that a file which
// is missing or half written stops neither a restart nor another service's reload.
type certificate struct {
	// name comes from the content, so a renewal is a change like any other.
	name string
	pem  []byte
	err  error
}

func readCertificate(path string) certificate {
	pem, err := readRegular(path)
	if err != nil {
		return certificate{err: err}
	}
	if key, err := readRegular(path + ".key"); err == nil { // HAProxy looks there too.
		pem = append(pem, key...)
	}
	if _, err := tls.X509KeyPair(pem, pem); err != nil {
		return certificate{err: fmt.Errorf("%s must hold a certificate and its key: %w", path, err)}
	}
	return certificate{name: fmt.Sprintf("%.8x", sha256.Sum256(pem)), pem: pem}
}

// readRegular does not open a pipe or a device, which could block for good.
func readRegular(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	text, err := textfile.Read(path, textfile.SmallLimit)
	return append(text, '\n'), err
}

// certificateCopy names the copy that a proxy should load: the latest that was good.
func (st *state) certificateCopy(have *conf.Service, p *conf.Proxy) string {
	if name := st.certificates[p.TLS].name; name != "" {
		return name
	}
	if have != nil && have.Proxy.TLS == p.TLS {
		return have.CertificateCopy
	}
	return ""
}

// readCertificates looks for renewals.
func (d *driver) readCertificates() {
	record := d.state.file()
	certificates := map[string]certificate{}
	for _, s := range record.Services {
		if _, read := certificates[s.Proxy.TLS]; !read && s.Proxy.TLS != "" {
			certificates[s.Proxy.TLS] = readCertificate(s.Proxy.TLS)
		}
	}
	digest := sha256.New()
	for _, path := range record.Certificates {
		files := []string{path, path + ".key"}
		entries, _ := os.ReadDir(path) // A file has none.
		for _, entry := range entries {
			files = append(files, filepath.Join(path, entry.Name()))
		}
		for _, file := range files {
			text, _ := readRegular(file) // One that is missing changes the digest, and HAProxy then says what is wrong.
			_, _ = digest.Write(text)
		}
	}
	d.state.with(func(st *state) {
		st.certificates = certificates
		st.frame.CertificateDigest = fmt.Sprintf("%x", digest.Sum(nil))
		st.plan = nil
	})
}

// writeCopy puts the certificate where HAProxy loads it, unless it is there.
func (c certificate) writeCopy(frame conf.Frame) error {
	path := frame.CertificateFile(c.name)
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	return renameio.WriteFile(path, c.pem, 0o600)
}

func (c certificate) refusal() *balancer.Refusal {
	return balancer.Refuse(v1alpha1.ReasonRefused, "cannot use the certificate: %v", c.err)
}

// renewLostCopies has services whose copy of a certificate is gone use the certificate as it is now.
func (d *driver) renewLostCopies() {
	file := d.state.file()
	for _, s := range file.Services {
		if _, err := os.Stat(file.CertificateFile(s.CertificateCopy)); s.CertificateCopy == "" || err == nil {
			continue
		}
		d.state.with(func(st *state) {
			next := *s
			next.CertificateCopy = st.certificateCopy(s, s.Proxy)
			st.applied[s.Name] = &next
		})
	}
}

// pruneCertificates deletes the copies that a file does not need. What it cannot delete, the next reload tries again.
func pruneCertificates(file conf.File) {
	needed := map[string]bool{}
	for _, s := range file.Services {
		needed[s.CertificateCopy] = true
	}
	entries, _ := os.ReadDir(file.Dir)
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".pem"); ok && !needed[name] {
			_ = os.Remove(file.CertificateFile(name))
		}
	}
}
