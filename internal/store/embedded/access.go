package embedded

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"

	"github.com/pacer-lb/pacer/internal/store"
)

const (
	accessFile     = "access.json"
	kubeconfigName = "pacer"
)

// access is kept from one start to the next, so that a copied kubeconfig goes on working.
// Deleting its file replaces the token and the certificate.
type access struct {
	Port        int    `json:"port,omitempty"`
	Token       string `json:"token,omitempty"`
	Certificate []byte `json:"certificate"`
	Key         []byte `json:"key"`
}

// openAccess returns the credentials and a TLS listener, on the last port if that is free.
func openAccess(dir *dataDir) (*access, net.Listener, error) {
	a := &access{}
	pair, err := a.load(dir.file(accessFile))
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w; delete it to get new credentials", dir.file(accessFile), err)
	}

	a.Token = cmp.Or(a.Token, rand.Text())

	listener, err := net.Listen("tcp", a.address())
	if err != nil {
		a.Port = 0
		if listener, err = net.Listen("tcp", a.address()); err != nil {
			return nil, nil, err
		}
	}
	a.Port = listener.Addr().(*net.TCPAddr).Port
	if err := a.save(dir, accessFile); err != nil {
		return nil, nil, errors.Join(err, listener.Close())
	}
	return a, withTLS(listener, pair), nil
}

// load reads the credentials, or makes them if there is no file.
func (a *access) load(path string) (tls.Certificate, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = a.generate()
	} else if err == nil {
		err = json.Unmarshal(text, a)
	}
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(a.Certificate, a.Key)
}

func (a *access) save(dir *dataDir, file string) error {
	text, err := json.Marshal(a)
	if err != nil {
		return err
	}
	return dir.write(file, text)
}

func withTLS(listener net.Listener, certificate tls.Certificate) net.Listener {
	return tls.NewListener(listener, &tls.Config{
		Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12, NextProtos: []string{"h2", "http/1.1"},
	})
}

func (a *access) generate() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	// Clients pin this very certificate, so an expiry or a wrong clock could only lock them out.
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "pacer store"},
		NotBefore:   time.Unix(0, 0),
		NotAfter:    time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA:        true, BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	a.Certificate = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	a.Key, err = keyutil.MarshalPrivateKeyToPEM(key)
	return err
}

func (a *access) address() string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(a.Port)) }

func (a *access) restConfig(token string) *rest.Config {
	return store.Tune(&rest.Config{
		Host:               "https://" + a.address(),
		BearerToken:        token,
		TLSClientConfig:    rest.TLSClientConfig{CAData: a.Certificate},
		DisableCompression: true,
	})
}

func (a *access) writeKubeconfig(dir *dataDir, namespace string) error {
	text, err := a.kubeconfig(a.address(), namespace, kubeconfigName, a.Token)
	if err != nil {
		return err
	}
	return dir.write(filepath.Base(store.KubeconfigPath(dir.path)), text)
}

func (a *access) kubeconfig(address, namespace, user, token string) ([]byte, error) {
	const name = kubeconfigName
	cluster := &clientcmdapi.Cluster{Server: "https://" + address, CertificateAuthorityData: a.Certificate, DisableCompression: true}
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: cluster},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{user: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: user, Namespace: namespace}},
		CurrentContext: name,
	})
}
