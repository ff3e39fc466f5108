package haproxy_test

import (
	"bytes"
	stdcmp "cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/haproxy"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/haproxy/socket"
	"github.com/pacer-lb/pacer/internal/audit"
	"github.com/pacer-lb/pacer/internal/balancer"
)

func init() { ctrllog.SetLogger(logr.Discard()) }

// rig is a driver on a real HAProxy, which is stopped when the test ends.
type rig struct {
	balancer.Driver
	client     socket.Client
	path       string
	t          testing.TB
	settings   haproxy.Config
	limits     haproxy.Limits
	log        lockedBuffer
	generation int64
}

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// baseConfig has a directory too long for a socket address, with characters that need quoting.
func baseConfig(t testing.TB) haproxy.Config {
	return haproxy.Config{
		Groups: []string{"external"}, Binary: harness.Need(t, "haproxy"), BindAddress: "127.0.0.1",
		Dir: filepath.Join(t.TempDir(), "it's $a #long, "+strings.Repeat("x", 100)),
	}
}

func newRig(t *testing.T, edits ...func(*haproxy.Config)) *rig {
	t.Parallel()
	return startRig(t, edits...)
}

func startRig(t testing.TB, edits ...func(*haproxy.Config)) *rig {
	r := &rig{t: t, settings: baseConfig(t)}
	r.settings.Audit = audit.New(&r.log)
	for _, edit := range edits {
		edit(&r.settings)
	}
	r.path = stdcmp.Or(r.settings.ConfigFile, filepath.Join(r.settings.Dir, "haproxy.cfg"))
	r.client.Path = stdcmp.Or(r.settings.MasterSocket, filepath.Join(r.settings.Dir, "master.sock"))
	t.Cleanup(func() {
		if r.Driver == nil {
			return
		}
		_ = r.Close(context.Background(), true) // The test may have closed it already.
		r.stopHAProxy()
		if t.Failed() {
			text, _ := os.ReadFile(filepath.Join(r.settings.Dir, "haproxy.log"))
			t.Logf("HAProxy's output:\n%s", text[max(0, len(text)-3000):])
		}
	})
	r.restart()
	return r
}

// restart is a restart of pacer, on an empty store.
func (r *rig) restart() {
	r.t.Helper()
	if r.Driver != nil {
		harness.Must(r.t, r.Close(r.t.Context(), true))
	}
	r.open()
	harness.Must(r.t, errors.Join(r.Probe(r.t.Context()), r.Verify(r.t.Context())))
}

// open makes a driver that has not read anything yet.
func (r *rig) open() {
	r.t.Helper()
	d, err := haproxy.New(r.settings)
	harness.Must(r.t, err)
	haproxy.Hurry(d, r.limits)
	r.Driver = d
}

func (r *rig) stopHAProxy() {
	r.t.Helper()
	harness.Must(r.t, haproxy.StopStarted(r.Driver))
}

func freeAddress(t testing.TB) netip.AddrPort {
	at, err := harness.LocalAddress()
	harness.Must(t, err)
	return at
}

// web is an HTTP service on a free port.
func web(t testing.TB, name string, tasks ...*task) *balancer.Service {
	return &balancer.Service{
		Name: name, UID: name, Origin: "marathon-1", Group: "/" + name, Members: members(tasks...),
		Settings: &v1alpha1.Settings{
			Name: name, Mode: v1alpha1.ModeHTTP, HAProxy: &v1alpha1.HAProxySettings{Groups: []string{"external"}},
			Listener: &v1alpha1.Listener{Port: int32(freeAddress(t).Port())},
		},
	}
}

// checked gives a service a check that comes too seldom for any test to wait for a second.
func checked(svc *balancer.Service) *balancer.Service {
	svc.Settings.Monitors = []v1alpha1.Monitor{{Type: v1alpha1.MonitorHTTP, Path: "/health", IntervalSeconds: 600, TimeoutSeconds: 20}}
	return svc
}

func members(tasks ...*task) (list []balancer.Member) {
	for _, task := range tasks {
		list = append(list, balancer.Member{Address: task.at, TaskID: task.id, Weight: 1})
	}
	slices.SortFunc(list, func(a, b balancer.Member) int { return a.Address.Compare(b.Address) })
	return list
}

func member(svc *balancer.Service, of *task) *balancer.Member {
	return &svc.Members[slices.IndexFunc(svc.Members, func(m balancer.Member) bool { return m.Address == of.at })]
}

func addressOf(svc *balancer.Service) netip.AddrPort {
	return netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), uint16(svc.Settings.Listener.Port))
}

func urlOf(svc *balancer.Service) string { return "http://" + addressOf(svc).String() }

// want hands over copies as new generations, so that the test can go on editing its own.
func (r *rig) want(services ...*balancer.Service) {
	for _, svc := range services {
		r.generation++
		next := *svc
		next.Generation, next.Settings, next.Members = r.generation, svc.Settings.DeepCopy(), slices.Clone(svc.Members)
		r.Want(&next)
	}
}

// settle applies a service as the reconciler would, until nothing is under way.
func (r *rig) settle(name string) (report balancer.Report) {
	r.t.Helper()
	var made []balancer.Change
	harness.Eventually(r.t, name+" to settle", func() error {
		report = r.Apply(r.t.Context(), name, "test")
		made = append(made, report.Made...)
		if reason(report) == v1alpha1.ReasonProgressing || slices.ContainsFunc(report.Members, func(m v1alpha1.MemberStatus) bool { return m.State == v1alpha1.MemberChecking }) {
			return fmt.Errorf("%+v", report)
		}
		return nil
	})
	report.Made = made
	return report
}

// apply expects the services to be accepted, and Check to agree. It returns the last one's report.
func (r *rig) apply(services ...*balancer.Service) (report balancer.Report) {
	r.t.Helper()
	r.want(services...)
	for _, svc := range services {
		report = r.settle(svc.Name)
		harness.Must(r.t, report.Err)
		check := r.Check(svc.Name)
		check.Made, check.Service = report.Made, report.Service
		if fmt.Sprint(check.Pending, check.Err, check.Total, check.Up, check.Draining) != fmt.Sprint([]balancer.Change(nil), nil, report.Total, report.Up, report.Draining) ||
			!cmp.Equal(check.Members, report.Members) {
			r.t.Fatalf("Check gives %+v after Apply gave %+v", check, report)
		}
	}
	return report
}

func reason(report balancer.Report) string {
	if refusal, ok := errors.AsType[*balancer.Refusal](report.Err); ok {
		return refusal.Reason
	}
	return ""
}

func (r *rig) expectRefusal(name, wantReason, wantText string) {
	r.t.Helper()
	for _, report := range []balancer.Report{r.Apply(r.t.Context(), name, "test"), r.Check(name)} {
		if reason(report) != wantReason || !strings.Contains(report.Err.Error(), wantText) {
			r.t.Fatalf("%s: got %q, %v; want %s with %q", name, reason(report), report.Err, wantReason, wantText)
		}
	}
}

// cleanUpUntil gives the driver its turns until check passes.
func (r *rig) cleanUpUntil(what string, check func() error) {
	r.t.Helper()
	harness.Eventually(r.t, what, func() error { return errors.Join(r.CleanUp(r.t.Context()), check()) })
}

func (r *rig) procs() socket.Processes {
	r.t.Helper()
	procs, err := r.client.Processes(r.t.Context())
	harness.Must(r.t, err)
	return procs
}

// servers are those of the service "shop".
func (r *rig) servers() socket.Backend {
	r.t.Helper()
	backends, err := r.client.Servers(r.t.Context(), "shop")
	harness.Must(r.t, err)
	return backends["shop"]
}

func (r *rig) server(of *task) socket.Server { return r.servers()[conf.ServerName(of.at)] }

func expect[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func same[T comparable](got, want T) error {
	if got != want {
		return fmt.Errorf("got %v, want %v", got, want)
	}
	return nil
}

// task is a backend that answers with its id.
type task struct {
	id   string
	at   netip.AddrPort
	sick atomic.Bool
	// stalled keeps checks waiting for their answer.
	stalled atomic.Bool
	test    context.Context
	// probed is the latest request for a path below /health.
	probed atomic.Pointer[string]
	// spoken is the version and Host of that request, and host the only Host that passes, if set.
	spoken, host atomic.Pointer[string]
	// held gets a channel for each request of /hold, which is answered when that is closed.
	held chan chan struct{}
}

func newTask(t testing.TB, id string) *task {
	task := &task{id: id, test: t.Context(), held: make(chan chan struct{}, 1)}
	server := httptest.NewServer(task)
	t.Cleanup(server.Close)
	task.at = netip.MustParseAddrPort(server.Listener.Addr().String())
	return task
}

func (k *task) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.RequestURI, "/health") {
		k.probed.Store(&r.RequestURI)
		k.spoken.Store(new(r.Proto + " " + r.Host))
		if host := k.host.Load(); host != nil && *host != r.Host {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		for k.stalled.Load() && r.Context().Err() == nil && k.test.Err() == nil {
			time.Sleep(5 * time.Millisecond)
		}
	}
	if r.URL.Path == "/hold" {
		// An idle connection would keep the server from being deleted for some seconds more.
		w.Header().Set("Connection", "close")
		release := make(chan struct{})
		k.held <- release
		select {
		case <-release:
		case <-r.Context().Done():
		case <-k.test.Done():
		}
	}
	ms, _ := strconv.Atoi(r.URL.Query().Get("sleep"))
	time.Sleep(time.Duration(ms) * time.Millisecond)
	if k.sick.Load() {
		w.WriteHeader(http.StatusInternalServerError)
	}
	fmt.Fprint(w, k.id)
}

// hold keeps a request open at the task. The result ends it, and checks that it was answered.
func (k *task) hold(t testing.TB, url string, headers ...string) (finish func()) {
	t.Helper()
	answer := make(chan string, 1)
	go func() { answer <- get(t, url+"/hold", headers...) }()
	select {
	case release := <-k.held:
		return func() {
			t.Helper()
			close(release)
			expect(t, "the answer to the held request", <-answer, k.id)
		}
	case got := <-answer:
		t.Fatalf("the request was not held: %s", got)
		return nil
	}
}

var fresh = &http.Client{
	Timeout:       harness.Patience,
	Transport:     &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

type reply struct {
	// text is the body of a 200, and otherwise the status or the error.
	text   string
	header http.Header
	// server is the name in the certificate.
	server string
}

// fetch takes headers as pairs of name and value.
func fetch(t testing.TB, url string, headers ...string) reply {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		return reply{text: err.Error()}
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = request.Header.Get("Host")
	response, err := fresh.Do(request)
	if err != nil {
		return reply{text: "no answer"}
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	got := reply{text: string(body), header: response.Header}
	if err != nil || response.StatusCode != http.StatusOK {
		got.text = strconv.Itoa(response.StatusCode)
	}
	if response.TLS != nil {
		got.server = response.TLS.PeerCertificates[0].DNSNames[0]
	}
	return got
}

func get(t testing.TB, url string, headers ...string) string { return fetch(t, url, headers...).text }

// spread counts the answers to some requests.
func spread(t testing.TB, requests int, url string, headers ...string) map[string]int {
	counts := map[string]int{}
	for range requests {
		counts[get(t, url, headers...)]++
	}
	return counts
}

func writeCertificate(t testing.TB, path, name string) string {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	harness.Must(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	harness.Must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	harness.Must(t, err)
	return writeFile(t, path, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))+
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
}

func writeFile(t testing.TB, path, text string) string {
	harness.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func readText(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	harness.Must(t, err)
	return string(text)
}
