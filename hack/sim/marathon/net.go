package marathonsim

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"time"
)

// quietLog takes net/http's complaints about connections broken on purpose.
var quietLog = log.New(io.Discard, "", 0)

// listenLoopback is the only way this package listens.
func listenLoopback(address string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("listen: %w", err)
	}
	if host == "localhost" {
		host = "127.0.0.1"
	}
	if ip, err := netip.ParseAddr(host); err != nil || !ip.IsLoopback() {
		return nil, fmt.Errorf("listen on %q: not a loopback address", address)
	}
	return net.Listen("tcp", net.JoinHostPort(host, port))
}

// reset closes a connection with RST, as the death of a process does.
func reset(conn net.Conn) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = conn.Close()
}

func (c *Cluster) setUpTLS() error {
	transport := &http.Transport{}
	c.client = &http.Client{Transport: transport}
	if !c.opts.TLS {
		return nil
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "Marathon simulator"},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IsCA:        true, BasicConstraintsValid: true,
		DNSNames: []string{"localhost"},
	}
	for i := range byte(9) {
		template.IPAddresses = append(template.IPAddresses, net.IPv4(127, 0, 0, i+1))
	}
	if listen, err := netip.ParseAddrPort(c.opts.Listen); err == nil {
		template.IPAddresses = append(template.IPAddresses, listen.Addr().AsSlice())
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		return err
	}
	c.caPEM = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	c.tls = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
	transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
	transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(c.caPEM)
	return nil
}

// CACert returns the PEM certificate to trust under Options.TLS.
func (c *Cluster) CACert() []byte { return c.caPEM }

// Client returns an HTTP client that trusts CACert and uses no proxy.
func (c *Cluster) Client() *http.Client { return c.client }
