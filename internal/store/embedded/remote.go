package embedded

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/pacer-lb/pacer/internal/core/rights"
	"github.com/pacer-lb/pacer/internal/store"
)

const (
	fleetAccessFile = "fleet-access.json"
	sharedTokenName = "fleet-shared"
)

// remote is the store's listener for other hosts. It has a CA of its own, so that
// replacing it leaves the local kubeconfig alone.
type remote struct {
	access    access
	namespace string
	listener  net.Listener
	// address is how other hosts reach the listener.
	address string
	tokens  *tokens
}

// openRemote listens on opts.Listen.
func openRemote(dir *dataDir, opts store.EmbeddedOptions, tokens *tokens) (*remote, error) {
	r := &remote{namespace: opts.Namespace, tokens: tokens}
	certificate, err := r.load(dir, opts.Names)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; delete it to get new credentials for other hosts", dir.file(fleetAccessFile), err)
	}
	if err := r.nameSharedToken(); err != nil {
		return nil, err
	}
	if err := r.access.save(dir, fleetAccessFile); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", opts.Listen)
	if err != nil {
		return nil, fmt.Errorf("--store-listen: %w", err)
	}
	r.listener = withTLS(listener, certificate)
	r.address = net.JoinHostPort(opts.Names[0], fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	return r, nil
}

// load reads or makes the CA. The certificate is new at each start, so its names can change under the same CA.
func (r *remote) load(dir *dataDir, names []string) (none tls.Certificate, err error) {
	ca, err := r.access.load(dir.file(fleetAccessFile))
	if err != nil {
		return none, err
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
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, nil
}

// nameSharedToken migrates a data directory whose members shared one token. As a viewer's it keeps their HAProxies
// following the tasks until each has its own, and it can be revoked.
func (r *remote) nameSharedToken() error {
	secret := r.access.Token
	r.access.Token = ""
	if secret == "" || r.tokens.find(secret) != nil {
		return nil
	}
	if err := r.tokens.add(rights.Grant{Name: sharedTokenName, Role: rights.Viewer}, secret); err != nil {
		return fmt.Errorf("keep the token in %s as %s: %w", fleetAccessFile, sharedTokenName, err)
	}
	return nil
}

// requireToken lets in the named tokens. The local token, which may do anything, is of no use from another host.
func (r *remote) requireToken(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		secret, _ := strings.CutPrefix(request.Header.Get("Authorization"), "Bearer ")
		named := r.tokens.find(secret)
		if named == nil || named.valid.Err() != nil {
			writeFailure(w, http.StatusUnauthorized,
				errors.New("the token is unknown or revoked; this address takes those of pacer token create"))
			return
		}
		// A revocation ends the requests that are open, watches included.
		ctx, cancel := context.WithCancel(withGrant(request.Context(), named.Grant))
		defer cancel()
		defer context.AfterFunc(named.valid, cancel)()
		next.ServeHTTP(w, request.WithContext(ctx))
	})
}
