package haproxy

import (
	"crypto/x509"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/pacer-lb/pacer/haproxy/conf"
)

// namedCertificates lists the files of the shared HTTPS port in the order in which HAProxy loads them.
func namedCertificates(paths []string) (named []conf.NamedCertificate) {
	companions := []string{".key", ".issuer", ".ocsp", ".sctl"}
	for _, path := range paths {
		entries, err := os.ReadDir(path)
		if err != nil {
			named = append(named, namedCertificate(path))
		}
		for _, entry := range entries {
			file := filepath.Join(path, entry.Name())
			if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && !slices.Contains(companions, filepath.Ext(file)) {
				named = append(named, namedCertificate(file))
			}
		}
	}
	return named
}

// namedCertificate gives no names to a file that cannot be read. HAProxy then says what is wrong with it.
func namedCertificate(path string) conf.NamedCertificate {
	named := conf.NamedCertificate{Path: path}
	text, _ := readRegular(path)
	chain := pemBlocks(text, "CERTIFICATE")
	if len(chain) == 0 {
		return named
	}
	leaf, err := x509.ParseCertificate(chain[0])
	if err != nil {
		return named
	}
	for _, name := range append(leaf.DNSNames, leaf.Subject.CommonName) {
		if name = strings.ToLower(name); conf.Listable(name) && !slices.Contains(named.Names, name) {
			named.Names = append(named.Names, name)
		}
	}
	return named
}

func writeCertificateList(file conf.File) error {
	path, text := file.CertificateList()
	if path == "" {
		return nil
	}
	return renameio.WriteFile(path, []byte(text), 0o600)
}
