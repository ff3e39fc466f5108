package settings

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	certutil "k8s.io/client-go/util/cert"

	"github.com/pacer-lb/pacer/haproxy"
	"github.com/pacer-lb/pacer/internal/document/textfile"
)

const (
	// lbCertificate is where marathon-lb's container saves HAPROXY_SSL_CERT.
	lbCertificate = "/etc/ssl/cert.pem"
	// lastNumbered is the n of the last HAPROXY_SSL_CERTn.
	lastNumbered = 100
	selfSigned   = "self-signed.pem"
)

// certificates are those of the shared HTTPS port. What marathon-lb saves under /etc/ssl, pacer keeps in its
// data directory, which it can write as any user. The old paths still name them.
type certificates struct {
	// paths are as marathon-lb would list them.
	paths []string
	kept  []keptCertificate
}

type keptCertificate struct {
	// path is marathon-lb's, and file the name that pacer saves it by.
	path, file string
	// pem is nil for one that pacer makes.
	pem []byte
}

// unescape reads the escapes by which a one-line variable holds several lines.
var unescape = strings.NewReplacer(`\r\n`, "\n", `\n`, "\n", "\r\n", "\n", "\ufeff", "")

func (c *certificates) read(given []string) error {
	c.paths = slices.Clone(given)
	if os.Getenv("HAPROXY_SSL_CERT") == "" {
		if len(given) == 0 {
			return c.useDefault()
		}
		return nil
	}
	suffixes := []string{""}
	for n := range lastNumbered + 1 {
		suffixes = append(suffixes, fmt.Sprint(n))
	}
	for _, suffix := range suffixes {
		text := os.Getenv("HAPROXY_SSL_CERT" + suffix)
		if text == "" {
			continue
		}
		pem := []byte(unescape.Replace(text) + "\n")
		if _, err := tls.X509KeyPair(pem, pem); err != nil {
			return fmt.Errorf("HAPROXY_SSL_CERT%s must hold a certificate and its key, as PEM text: %w", suffix, err)
		}
		file := "cert" + suffix + ".pem"
		path := filepath.Join(filepath.Dir(lbCertificate), file)
		c.kept = append(c.kept, keptCertificate{path: path, file: file, pem: pem})
		if !slices.Contains(c.paths, path) {
			c.paths = append(c.paths, path)
		}
	}
	return nil
}

// useDefault takes a certificate that is mounted at the usual path. On some systems that file is a list of CAs.
func (c *certificates) useDefault() error {
	// Clients that trust this certificate would refuse a self-signed one in its place.
	if _, err := textfile.Read(lbCertificate, textfile.SmallLimit); errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w: let user %d read it, or run pacer as root", err, os.Geteuid())
	}
	c.paths = []string{lbCertificate}
	if !holdsKeyPair(lbCertificate) {
		c.kept = []keptCertificate{{path: lbCertificate, file: selfSigned}}
	}
	return nil
}

func holdsKeyPair(path string) bool {
	pem, _ := textfile.Read(path, textfile.SmallLimit) // What cannot be read holds none.
	_, err := tls.X509KeyPair(pem, pem)
	return err == nil
}

// apply has HAProxy look for the kept certificates in dir.
func (c *certificates) apply(config *haproxy.Config, dir string) {
	config.Certificates = c.paths
	config.MovedCertificates = map[string]string{}
	for _, kept := range c.kept {
		config.MovedCertificates[kept.path] = filepath.Join(dir, kept.file)
	}
}

func (k keptCertificate) savedIn(dir string) bool {
	path := filepath.Join(dir, k.file)
	if k.pem == nil {
		return holdsKeyPair(path)
	}
	saved, _ := os.ReadFile(path) // What cannot be read is not saved.
	return bytes.Equal(saved, k.pem)
}

func (c *certificates) save(dir string) error {
	for _, kept := range c.kept {
		if kept.savedIn(dir) {
			continue
		}
		if kept.pem == nil {
			certificate, key, err := certutil.GenerateSelfSignedCertKey("localhost", nil, nil)
			if err != nil {
				return err
			}
			kept.pem = slices.Concat(certificate, key)
		}
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		if err := renameio.WriteFile(filepath.Join(dir, kept.file), kept.pem, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) certificateDir() string {
	dir, _ := filepath.Abs(filepath.Join(r.Store.DataDir, "certificates")) // With no working directory, the store fails too.
	return dir
}

// SelfSigned reports whether the shared HTTPS port has only a certificate that pacer made.
func (r *Run) SelfSigned() bool {
	layout := &r.HAProxy.Layout.config
	made := slices.ContainsFunc(r.MarathonLB.certificates.kept, func(kept keptCertificate) bool { return kept.pem == nil })
	return made && layout.HTTPSAddress != Off && len(layout.Site.HTTPS.Certificates) == 0
}

// SaveCertificates writes the certificates that come from variables into the data directory.
func (r *Run) SaveCertificates() error {
	if err := r.MarathonLB.certificates.save(r.certificateDir()); err != nil {
		return fmt.Errorf("--data-dir must name a directory that pacer can write: %w", err)
	}
	return nil
}

// StageCertificates is SaveCertificates for a command that leaves nothing behind. The caller must call remove.
func (r *Run) StageCertificates() (remove func(), err error) {
	c := &r.MarathonLB.certificates
	if !slices.ContainsFunc(c.kept, func(kept keptCertificate) bool { return !kept.savedIn(r.certificateDir()) }) {
		return func() {}, nil
	}
	dir, err := os.MkdirTemp("", "pacer-")
	if err == nil {
		c.apply(&r.HAProxy.Layout.config, dir)
		err = c.save(dir)
	}
	return func() { _ = os.RemoveAll(dir) }, err
}
