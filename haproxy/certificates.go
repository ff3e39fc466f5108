package haproxy

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/document/textfile"
)

// certificate is a listener's PEM files as last read. HAProxy loads copies, so that a file which
// is missing or half written stops neither a restart nor another service's reload.
type certificate struct {
	// name comes from the content, so a renewal is a change like any other.
	name                   string
	pem, ca, crl, memberCA []byte
	err                    error
}

func readCertificate(files conf.TLSFiles) certificate {
	pair, pairErr := readKeyPair(files.Certificate)
	ca, caErr := readBlocks(files.CA, "CERTIFICATE")
	crl, crlErr := readBlocks(files.CRL, "X509 CRL")
	memberCA, memberErr := readBlocks(files.MemberCA, "CERTIFICATE")
	if err := cmp.Or(pairErr, caErr, crlErr, memberErr); err != nil {
		return certificate{err: err}
	}
	content := slices.Concat(pair, ca, crl)
	if memberCA != nil { // The word keeps it apart from the same file as a client's authority.
		content = slices.Concat(content, []byte("members"), memberCA)
	}
	return certificate{name: fmt.Sprintf("%.8x", sha256.Sum256(content)), pem: pair, ca: ca, crl: crl, memberCA: memberCA}
}

func readKeyPair(path string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	text, err := readRegular(path)
	if err != nil {
		return nil, err
	}
	if key, err := readRegular(path + ".key"); err == nil { // HAProxy looks there too.
		text = append(text, key...)
	}
	if _, err := tls.X509KeyPair(text, text); err != nil {
		return nil, fmt.Errorf("%s must hold a certificate and its key: %w", path, err)
	}
	return text, nil
}

// readBlocks reads a PEM file that must hold a block of one kind, and none that is cut short.
func readBlocks(path, kind string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	text, err := readRegular(path)
	if err != nil {
		return nil, err
	}
	whole := len(pemBlocks(text, kind))
	if whole == 0 || whole != bytes.Count(text, []byte("-----BEGIN "+kind+"-----")) {
		return nil, fmt.Errorf("%s must hold whole PEM blocks of the type %s", path, kind)
	}
	return text, nil
}

func pemBlocks(text []byte, kind string) (found [][]byte) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == kind {
			found = append(found, block.Bytes)
		}
	}
	return found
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
	if name := st.certificates[p.TLSFiles()].name; name != "" {
		return name
	}
	if have != nil && have.Proxy.TLSFiles() == p.TLSFiles() {
		return have.CertificateCopy
	}
	return ""
}

// readCertificates looks for renewals.
func (d *driver) readCertificates() {
	record := d.state.file()
	certificates := map[conf.TLSFiles]certificate{}
	for _, s := range record.Services {
		files := s.Proxy.TLSFiles()
		if _, read := certificates[files]; !read && files != (conf.TLSFiles{}) {
			certificates[files] = readCertificate(files)
		}
	}
	names := namedCertificates(record.Certificates)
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
		st.certificates, st.frame.CertificateNames = certificates, names
		st.frame.CertificateDigest = fmt.Sprintf("%x", digest.Sum(nil))
		st.plan = nil
	})
}

// writeCopy puts the files where HAProxy loads them, unless they are there. The certificate's goes last, even if it is empty.
func (c certificate) writeCopy(frame conf.Frame) error {
	paths := frame.Copies(c.name)
	var errs []error
	write := func(path string, text []byte, needed bool) {
		if _, err := os.Stat(path); err != nil && needed {
			errs = append(errs, renameio.WriteFile(path, text, 0o600))
		}
	}
	write(paths.CA, c.ca, c.ca != nil)
	write(paths.CRL, c.crl, c.crl != nil)
	write(paths.MemberCA, c.memberCA, c.memberCA != nil)
	write(paths.Certificate, c.pem, true)
	return errors.Join(errs...)
}

func (c certificate) refusal() *balancer.Refusal {
	return balancer.Refuse(v1alpha1.ReasonRefused, "cannot use the certificate: %v", c.err)
}

// renewLostCopies has services whose copy of a certificate is gone use the certificate as it is now.
func (d *driver) renewLostCopies() {
	file := d.state.file()
	for _, s := range file.Services {
		if _, err := os.Stat(file.Copies(s.CertificateCopy).Certificate); s.CertificateCopy == "" || err == nil {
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
	list, _ := file.CertificateList()
	entries, _ := os.ReadDir(file.Dir)
	for _, entry := range entries {
		path := filepath.Join(file.Dir, entry.Name())
		name, _, _ := strings.Cut(entry.Name(), ".")
		if kind := filepath.Ext(path); (kind == ".pem" && !needed[name]) || (kind == ".list" && path != list) {
			_ = os.Remove(path)
		}
	}
}
