package trust

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

type server struct{ addr, pem, sum string }

func serve(t *testing.T, life time.Duration) server {
	t.Helper()
	public, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-2 * time.Hour), NotAfter: time.Now().Add(life),
		DNSNames: []string{"lb.test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	must(t, err)
	s := httptest.NewUnstartedServer(nil)
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
	s.StartTLS()
	t.Cleanup(s.Close)
	return server{s.Listener.Addr().String(), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})), fmt.Sprintf("%x", sha256.Sum256(der))}
}

func (s server) dial(t *testing.T, config *tls.Config) error {
	conn, err := (&tls.Dialer{Config: config}).DialContext(t.Context(), "tcp", s.addr)
	if err == nil {
		_ = conn.Close()
	}
	return err
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func file(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestWhoIsTrusted(t *testing.T) {
	s, other := serve(t, time.Hour), serve(t, time.Hour)
	ca := file(t, s.pem)
	for name, c := range map[string]struct {
		options Options
		host    string
		want    bool
	}{
		"self-signed by default":  {Options{}, "127.0.0.1", false},
		"insecure":                {Options{Insecure: true}, "127.0.0.1", true},
		"CA and address":          {Options{CAFile: ca}, "127.0.0.1", true},
		"CA and name":             {Options{CAFile: ca}, "lb.test", true},
		"CA and wrong address":    {Options{CAFile: ca}, "127.0.0.2", false},
		"CA and wrong name":       {Options{CAFile: ca}, "other.test", false},
		"CA saved on Windows":     {Options{CAFile: file(t, "\ufeff"+strings.ReplaceAll(s.pem, "\n", "\r\n"))}, "lb.test", true},
		"another CA":              {Options{CAFile: file(t, other.pem)}, "lb.test", false},
		"pin ignores the name":    {Options{Fingerprint: s.sum}, "other.test", true},
		"second pin, with prefix": {Options{Fingerprint: other.sum + ", SHA256:" + s.sum}, "lb.test", true},
		"another pin":             {Options{Fingerprint: other.sum}, "lb.test", false},
		"CA beside another pin":   {Options{Fingerprint: other.sum, CAFile: ca}, "lb.test", true},
	} {
		t.Run(name, func(t *testing.T) {
			config, err := c.options.Config(c.host)
			must(t, err)
			err = s.dial(t, config)
			if _, refused := errors.AsType[*Error](err); (err == nil) != c.want || refused == c.want {
				t.Errorf("trusted should be %v, got %v", c.want, err)
			}
		})
	}
}

func TestRefusalShowsAFingerprintThatWorks(t *testing.T) {
	s := serve(t, -time.Hour)
	config, err := Options{CAFile: file(t, s.pem), Hint: "use --pin"}.Config("127.0.0.1")
	must(t, err)
	refusal, ok := errors.AsType[*Error](s.dial(t, config))
	if !ok {
		t.Fatal("an expired certificate was not refused")
	}
	if msg := refusal.Error(); !strings.HasSuffix(msg, refusal.Fingerprint+"; use --pin") || strings.Contains(msg, "current time") {
		t.Errorf("message: %s", msg)
	}
	config, err = Options{Fingerprint: refusal.Fingerprint}.Config("127.0.0.1")
	must(t, err)
	must(t, s.dial(t, config))
}

func TestCAFileIsReadAgain(t *testing.T) {
	old, renewed := serve(t, time.Hour), serve(t, time.Hour)
	ca := file(t, old.pem)
	config, err := Options{CAFile: ca}.Config("127.0.0.1")
	must(t, err)
	must(t, old.dial(t, config))
	must(t, os.WriteFile(ca, []byte(renewed.pem), 0o600))
	must(t, renewed.dial(t, config))
	if old.dial(t, config) == nil {
		t.Error("the replaced authority is still trusted")
	}
}

func TestBadOptionsAreRefusedAtOnce(t *testing.T) {
	for want, options := range map[string]Options{
		"no such file":       {CAFile: filepath.Join(t.TempDir(), "missing")},
		"no PEM certificate": {CAFile: file(t, "hello")},
		"64 hexadecimal":     {Fingerprint: "AB:CD"},
		"cannot be turned":   {Insecure: true, Fingerprint: strings.Repeat("0", 64)},
	} {
		if _, err := options.Config("lb.test"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
