// Package bigipsim simulates an F5 BIG-IP: its iControl REST interface, with the
// strictness and oddities of the real one, and the traffic of its virtual
// servers. It listens on and dials loopback only.
//
// Every method of Device is safe for concurrent use.
package bigipsim

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Options configures a device. The zero value is a standalone device on a free
// port, with the user and password admin, that carries traffic.
type Options struct {
	// Listen is a loopback address and port.
	Listen string
	// Partitions are made at start. NAME%ID gives one a default route domain.
	Partitions []string
	// RouteDomains are made at start.
	RouteDomains []int
	// Latency delays each request. Reads wait side by side, writes one after another.
	Latency time.Duration
	// NoTraffic turns listeners and monitors off; monitored members read as up.
	NoTraffic bool
	// MonitorSecond is how long a second of a monitor's interval and timeout lasts.
	MonitorSecond time.Duration
	// TokenLimit is the live tokens a user may hold, admin included. Zero is
	// the device's own rule: 100, and no limit for admin.
	TokenLimit int
	// TokenTimeout is a new token's lifetime, in whole seconds; 20 minutes if zero.
	TokenTimeout time.Duration
	// TokenDelay is how long a new token is refused, as it is for a second on some versions.
	TokenDelay time.Duration
	// SaveTime is how long a save takes.
	SaveTime time.Duration
	// ForgetRequests keeps no history, for long runs. OnRequest still sees each request.
	ForgetRequests bool
	// OnRequest is the first hook; see Device.OnRequest.
	OnRequest func(Request)
	// Version is the TMOS version in links.
	Version string
	// Log takes what no client can be told, such as a virtual that cannot listen.
	Log    *log.Logger
	Quirks Quirks
}

// Device is one running BIG-IP.
type Device struct {
	opts Options
	cert tls.Certificate
	addr string
	ctx  context.Context // ends at Close
	stop context.CancelFunc
	jobs sync.WaitGroup

	pair     atomic.Pointer[pair]
	standby  atomic.Bool
	unsynced atomic.Bool

	front  front
	gate   sync.Mutex // held while a write's latency passes
	writer sync.Mutex // held through a commit and its hook

	mu sync.Mutex // guards the rest
	store
	quirks       Quirks
	generation   int64
	saved        map[key]*object // what each key changed since the last save held then
	saves        int
	saveTime     atomic.Int64
	saveTasks    map[string]saveTask
	templates    map[string]Template
	accounts     map[string]*user
	tokens       map[string]*token
	tokenLimit   int
	transactions map[int64]*transaction
	lastID       int64
	listeners    map[endpoint]*listener
	forcedHealth map[netip.AddrPort]Health
	downNodes    map[netip.Addr]bool
	clientVLANs  map[netip.Addr]string
	issued       map[*object]*tls.Certificate
	onChange     func()
}

// Start starts a device. The caller must Close it.
func Start(opts Options) (*Device, error) {
	listen := strings.Replace(cmp.Or(opts.Listen, "127.0.0.1:0"), "localhost:", "127.0.0.1:", 1)
	at, err := netip.ParseAddrPort(listen)
	if err != nil || !at.Addr().IsLoopback() {
		return nil, fmt.Errorf("listen on %q: need a loopback address and a port, such as 127.0.0.1:8443", opts.Listen)
	}
	opts.Version = cmp.Or(opts.Version, "13.1.1")
	opts.MonitorSecond = cmp.Or(opts.MonitorSecond, time.Second)
	opts.TokenTimeout = cmp.Or(opts.TokenTimeout, 20*time.Minute)
	opts.Log = cmp.Or(opts.Log, log.Default())
	d := &Device{
		opts: opts, store: newStore(), quirks: opts.Quirks, generation: 1,
		saved: map[key]*object{}, saveTasks: map[string]saveTask{}, templates: stockTemplates(),
		accounts: map[string]*user{}, tokens: map[string]*token{}, tokenLimit: opts.TokenLimit,
		transactions: map[int64]*transaction{}, lastID: time.Now().UnixMicro(),
		listeners: map[endpoint]*listener{}, forcedHealth: map[netip.AddrPort]Health{}, downNodes: map[netip.Addr]bool{},
		clientVLANs: map[netip.Addr]string{}, issued: map[*object]*tls.Certificate{},
	}
	d.front.latency, d.front.onRequest, d.front.changed = opts.Latency, opts.OnRequest, make(chan struct{})
	if d.cert, err = selfSigned(at.Addr()); err != nil {
		return nil, fmt.Errorf("make certificate: %w", err)
	}
	d.SetSaveTime(opts.SaveTime)
	d.install()
	d.AddUser("admin", "admin", Administrator)
	if err := d.provision(); err != nil {
		return nil, err
	}
	clear(d.saved)
	d.ctx, d.stop = context.WithCancel(context.Background())
	if d.addr, err = d.listen(listen); err != nil {
		d.stop()
		return nil, err
	}
	return d, nil
}

func (d *Device) provision() error {
	for _, id := range d.opts.RouteDomains {
		if err := d.AddRouteDomain(id); err != nil {
			return fmt.Errorf("route domain %d: %w", id, err)
		}
	}
	for _, p := range d.opts.Partitions {
		name, suffix, _ := strings.Cut(p, "%")
		id, err := strconv.Atoi(cmp.Or(suffix, "0"))
		if err == nil {
			err = d.AddPartition(name, id)
		}
		if err != nil {
			return fmt.Errorf("partition %q: %w", p, err)
		}
	}
	return nil
}

// Close stops the interface, the monitors and all traffic.
func (d *Device) Close() {
	d.stop()
	d.front.mu.Lock()
	d.front.hangUp()
	d.front.mu.Unlock()
	d.mu.Lock()
	d.openListeners()
	d.mu.Unlock()
	d.jobs.Wait()
}

// URL is the interface's address, such as https://127.0.0.1:8443.
func (d *Device) URL() string { return "https://" + d.addr }

// CertPEM is the self-signed certificate of the interface, which also signs those of TLS virtuals.
func (d *Device) CertPEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: d.cert.Certificate[0]})
}

// Fingerprint is the certificate's SHA-256 in lower-case hex.
func (d *Device) Fingerprint() string {
	sum := sha256.Sum256(d.cert.Certificate[0])
	return hex.EncodeToString(sum[:])
}

// Client returns an HTTP client that trusts the device's certificate.
func (d *Device) Client() *http.Client {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(d.CertPEM())
	return &http.Client{Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: "localhost"}}}
}

// SetQuirks changes the device's behaviour from now on. Stored objects keep their form.
func (d *Device) SetQuirks(q Quirks) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.quirks = q
}

// OnChange sets a hook that runs after each committed change, before the reply
// and before any other write. It may read the device but must not write to it.
func (d *Device) OnChange(hook func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.onChange = hook
}

func selfSigned(ip netip.Addr) (tls.Certificate, error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "localhost.localdomain"},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IsCA:        true, BasicConstraintsValid: true,
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback, ip.AsSlice()},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &private.PublicKey, private)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}, err
}
