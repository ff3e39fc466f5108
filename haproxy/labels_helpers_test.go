package haproxy_test

import (
	"bufio"
	"cmp"
	"crypto"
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
	"io"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// The logins of ann, whose password is sesame, and of bob, whose password is opens.
const (
	annHash  = "$6$saltsalt$g3uPFdehVnKoLXdidvSAg1zlVgYomPr0X/xgdXSBn2LuxZUOGgYW4IULZkguZ77fzYteIur49AGHmF9iek6Sf1"
	annLogin = "AUTH=Ann's place:ann:" + annHash
	bobLogin = "AUTH=bob:bob:$5$other$AWTP0fU1scgrbd0288vj8XoeIkyO4xb55L2cjGdClu2"
	asAnn    = "Authorization: Basic YW5uOnNlc2FtZQ=="
	asBob    = "Authorization: Basic Ym9iOm9wZW5z"
)

// echoPort starts a task that answers with its name and the target, and with the Host or a Location if the query asks.
func echoPort(t *testing.T, name string) uint16 {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			w.Header().Set("Location", to)
			w.WriteHeader(http.StatusFound)
		}
		fmt.Fprint(w, name, " ", r.RequestURI)
		if r.URL.Query().Has("host") {
			fmt.Fprint(w, " ", r.Host)
		}
	}))
	t.Cleanup(server.Close)
	return netip.MustParseAddrPort(server.Listener.Addr().String()).Port()
}

// labelled is the service of an app with one task. Its labels are NAME=VALUE, less HAPROXY_0_.
func labelled(t *testing.T, name string, pairs ...string) *balancer.Service {
	fields := fmt.Sprintf(`"ports":[%d],"tasks":[{"id":"t","host":"127.0.0.1","ports":[%d]}]`, freeAddress(t).Port(), echoPort(t, name))
	return serviceOfApp(t, name, fields, pairs...)
}

func serviceOfApp(t *testing.T, name, fields string, pairs ...string) *balancer.Service {
	all := map[string]string{"HAPROXY_GROUP": "external"}
	for _, pair := range pairs {
		label, value, _ := strings.Cut(pair, "=")
		all["HAPROXY_0_"+label] = value
	}
	text, err := json.Marshal(all)
	harness.Must(t, err)
	app, err := workload.DecodeApp(fmt.Appendf(nil, `{"id":"/%s","labels":%s,%s}`, name, text, fields))
	harness.Must(t, err)
	s := labels.Services([]*workload.App{app}, labels.Options{HAProxyGroups: []string{"external"}})[0]
	obj := &v1alpha1.LoadBalancerService{Spec: v1alpha1.LoadBalancerServiceSpec{
		Source: &v1alpha1.Source{Marathon: "marathon-1", Group: s.Group, Protection: s.Protection}, Generated: s.Settings, MemberSets: s.MemberSets,
	}}
	obj.Name = name
	return balancer.ServiceOf(obj, "haproxy")
}

// visit is one request on a new connection, sent just as it is written.
type visit struct {
	at                    netip.AddrPort
	host, target, headers string
	// preface goes before all else.
	preface string
	tls     *tls.Config
}

// answer describes the reply: the certificate's name, and then the body of a 200, or the status. Telling headers follow.
func (v visit) answer() string {
	conn, err := net.DialTimeout("tcp", v.at.String(), harness.Patience)
	if errors.Is(err, syscall.ECONNRESET) {
		return "no answer"
	} else if err != nil {
		return err.Error()
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(harness.Patience))
	_, _ = io.WriteString(conn, v.preface)
	if v.tls != nil {
		conn = tls.Client(conn, v.tls)
	}
	_, _ = fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: %s\r\n%s\r\n\r\n", v.target, v.host, strings.TrimSpace("Connection: close\r\n"+v.headers))
	reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return "no answer"
	}
	defer func() { _ = reply.Body.Close() }()
	body, _ := io.ReadAll(reply.Body)
	words := []string{string(body)}
	if reply.StatusCode != http.StatusOK {
		words[0] = fmt.Sprint(reply.StatusCode)
	}
	for _, name := range []string{"Location", "Www-Authenticate", "Strict-Transport-Security"} {
		words = append(words, reply.Header.Values(name)...)
	}
	if secure, ok := conn.(*tls.Conn); ok {
		words[0] = "[" + secure.ConnectionState().PeerCertificates[0].Subject.CommonName + "] " + words[0]
	}
	return strings.Join(words, " ")
}

func (v visit) with(header string) visit {
	v.headers = header
	return v
}

// over makes the visit one over TLS, with a client certificate if one is given.
func (v visit) over(name string, certificate ...tls.Certificate) visit {
	v.tls = &tls.Config{InsecureSkipVerify: true, ServerName: name}
	if len(certificate) > 0 {
		v.tls.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificate[0], nil }
	}
	return v
}

func (v visit) upTo(version uint16) visit {
	v.tls.MaxVersion = version
	return v
}

// oneSession offers its latest session to every server.
type oneSession struct{ state *tls.ClientSessionState }

func (s *oneSession) Get(string) (*tls.ClientSessionState, bool) { return s.state, s.state != nil }

func (s *oneSession) Put(_ string, state *tls.ClientSessionState) { s.state = cmp.Or(state, s.state) }

func (v visit) resuming(session *oneSession) visit {
	v.tls.ClientSessionCache = session
	return v
}

// visitAt takes HOST/TARGET.
func visitAt(at netip.AddrPort, url string) visit {
	host, target, _ := strings.Cut(url, "/")
	return visit{at: at, host: host, target: "/" + target}
}

type visitCase struct {
	visit
	want string
}

func expectAnswers(t *testing.T, cases []visitCase) {
	t.Helper()
	for _, c := range cases {
		if got := c.answer(); got != c.want {
			t.Errorf("%s%s at %s (%q): got %q, want %q", c.host, c.target, c.at, c.headers, got, c.want)
		}
	}
}

// selfSigned writes a certificate with its key. It can be a server's, a client's, and that client's authority.
func selfSigned(t *testing.T, key crypto.Signer, name string, hosts ...string) (path string, pair tls.Certificate) {
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: name}, DNSNames: hosts, IsCA: true, BasicConstraintsValid: true,
		KeyUsage:  x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	harness.Must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	harness.Must(t, err)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...)
	return writeFile(t, filepath.Join(t.TempDir(), name+".pem"), string(text)), tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
}

const revokedSerial = 2

// issuedBy returns a client's certificate. Newer OpenSSL does not look for a self-signed one in a revocation list.
func issuedBy(t *testing.T, issuer tls.Certificate, serial int64) tls.Certificate {
	authority, err := x509.ParseCertificate(issuer.Certificate[0])
	harness.Must(t, err)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	harness.Must(t, err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(serial), Subject: pkix.Name{CommonName: "client"},
		NotBefore: authority.NotBefore, NotAfter: authority.NotAfter,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, authority, key.Public(), issuer.PrivateKey)
	harness.Must(t, err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
}

// revocationList writes the list in which an authority revokes revokedSerial.
func revocationList(t *testing.T, pair tls.Certificate) string {
	certificate, err := x509.ParseCertificate(pair.Certificate[0])
	harness.Must(t, err)
	der, err := x509.CreateRevocationList(rand.Reader, &x509.RevocationList{
		Number: big.NewInt(1), ThisUpdate: certificate.NotBefore, NextUpdate: certificate.NotAfter,
		RevokedCertificateEntries: []x509.RevocationListEntry{{SerialNumber: big.NewInt(revokedSerial), RevocationTime: certificate.NotBefore}},
	}, certificate, pair.PrivateKey.(crypto.Signer))
	harness.Must(t, err)
	return writeFile(t, filepath.Join(t.TempDir(), "revoked.crl"), string(pem.EncodeToMemory(&pem.Block{Type: "X509 CRL", Bytes: der})))
}
