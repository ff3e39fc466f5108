package embedded

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/pacer-lb/pacer/internal/store"
)

const fleetAccessFile = "fleet-access.json"

// fleet is the store's listener for other hosts. It has a CA and a token of its own, so that
// replacing them leaves the local kubeconfig alone.
type fleet struct {
	access    access
	namespace string
	listener  net.Listener
}

// openFleet listens on opts.Listen and writes the fleet's kubeconfig.
func openFleet(dir *dataDir, opts store.EmbeddedOptions) (*fleet, error) {
	f := &fleet{namespace: opts.Namespace}
	certificate, err := f.load(dir, opts.Names)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; delete it to get new credentials for the fleet", dir.file(fleetAccessFile), err)
	}
	listener, err := net.Listen("tcp", opts.Listen)
	if err != nil {
		return nil, fmt.Errorf("--store-listen: %w", err)
	}
	f.listener = withTLS(listener, certificate)
	address := net.JoinHostPort(opts.Names[0], fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	if err := f.access.writeKubeconfig(dir, store.FleetKubeconfigPath(dir.path), address, opts.Namespace); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return f, nil
}

// load reads or makes the credentials. The certificate is new at each start, so its names can change under the same CA.
func (f *fleet) load(dir *dataDir, names []string) (none tls.Certificate, err error) {
	ca, err := f.access.load(dir.file(fleetAccessFile))
	if err != nil {
		return none, err
	}
	if f.access.Token == "" {
		return none, errors.New("it holds no token")
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return none, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "pacer store for the fleet"}, NotBefore: ca.Leaf.NotBefore, NotAfter: ca.Leaf.NotAfter,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, name := range names {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, ca.Leaf, key.Public(), ca.PrivateKey)
	if err != nil {
		return none, err
	}
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, f.access.save(dir, fleetAccessFile)
}

// requireToken turns away every other token, so that the local one, which may do anything, is of no use from another host.
func (f *fleet) requireToken(next http.Handler) http.Handler {
	want := []byte("Bearer " + f.access.Token)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), want) != 1 {
			http.Error(w, "this address takes only the token in the central pacer's fleet.kubeconfig", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}
