package haproxy_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/haproxy"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// death is how a member ends a connection after it has read a request.
type death func(*net.TCPConn)

func closes(*net.TCPConn)      {}
func resets(conn *net.TCPConn) { _ = conn.SetLinger(0) }

// mortals are two members, of which the first to get a request dies.
type mortals struct {
	tasks []*task
	seen  atomic.Int32
}

func newMortals(t *testing.T, die death) *mortals {
	m := &mortals{}
	for _, id := range []string{"a", "b"} {
		var dead atomic.Bool
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			if r.URL.Path == "/spare" {
				return
			}
			if m.seen.Add(1) > 1 && !dead.Load() {
				return
			}
			dead.Store(true)
			conn, _, err := http.NewResponseController(w).Hijack()
			if err == nil {
				die(conn.(*net.TCPConn))
				_ = conn.Close()
			}
		}))
		t.Cleanup(server.Close)
		m.tasks = append(m.tasks, &task{id: id, at: netip.MustParseAddrPort(server.Listener.Addr().String())})
	}
	return m
}

// statusOf returns 0 if there is no answer.
func statusOf(t *testing.T, method, url, cookie string) int {
	var body io.Reader
	if method == http.MethodPost || method == http.MethodPut {
		body = strings.NewReader("order=1")
	}
	request, err := http.NewRequestWithContext(t.Context(), method, url, body)
	harness.Must(t, err)
	request.Host = "shop.test"
	request.Header.Set("Cookie", cookie)
	response, err := fresh.Do(request)
	if err != nil {
		return 0
	}
	_ = response.Body.Close()
	return response.StatusCode
}

func TestOnlySafeRequestsAreRepeated(t *testing.T) {
	r := newRig(t)
	svc := web(t, "shop")
	for name, die := range map[string]death{"closes": closes, "resets": resets} {
		for method, repeated := range map[string]bool{
			"GET": true, "HEAD": true, "POST": false, "PUT": false, "PATCH": false, "DELETE": false, "OPTIONS": false, "get": false,
		} {
			m := newMortals(t, die)
			svc.Members = members(m.tasks...)
			r.apply(svc)
			want := []int{http.StatusBadGateway, 1}
			if repeated {
				want = []int{http.StatusOK, 2}
			}
			got := []int{statusOf(t, method, urlOf(svc), ""), int(m.seen.Load())}
			expect(t, "status and deliveries of a "+method+" whose member "+name, got, want)
		}
	}
}

func TestAnAnswerIsNeverRepeated(t *testing.T) {
	r := newRig(t)
	svc := web(t, "shop")
	for _, answer := range []string{
		"HTTP/1.1 503 Busy\r\nContent-Length: 0\r\n\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf",
	} {
		m := newMortals(t, func(conn *net.TCPConn) { _, _ = io.WriteString(conn, answer) })
		svc.Members = members(m.tasks...)
		r.apply(svc)
		statusOf(t, "GET", urlOf(svc), "")
		expect(t, "deliveries after "+answer, m.seen.Load(), 1)
	}
}

func TestARetryGoesToAnotherMember(t *testing.T) {
	shared := freeAddress(t)
	template := writeFile(t, filepath.Join(t.TempDir(), "template"),
		"defaults\n  timeout connect 5s\n  timeout client 50s\n  timeout server 50s\n")
	r := newRig(t, func(c *haproxy.Config) { c.HTTPAddress, c.Template = shared.String(), template })
	cases := map[string]func(*v1alpha1.Settings){
		"cookie": func(s *v1alpha1.Settings) { s.Stickiness = &v1alpha1.Stickiness{Type: v1alpha1.StickyCookie} },
		"route":  func(s *v1alpha1.Settings) { s.Routes = []v1alpha1.Route{{Host: "shop.test"}} },
	}
	for _, algorithm := range []string{"roundrobin", "leastconn", "first", "source", "uri"} {
		cases[algorithm] = func(s *v1alpha1.Settings) { s.HAProxy.Algorithm = algorithm }
	}
	var services []*balancer.Service
	pairs := map[string]*mortals{}
	for name, edit := range cases {
		pairs[name] = newMortals(t, resets)
		svc := web(t, name, pairs[name].tasks...)
		edit(svc.Settings)
		services = append(services, svc)
	}
	r.apply(services...)
	for _, svc := range services {
		url := urlOf(svc)
		if svc.Name == "route" {
			url = "http://" + shared.String()
		}
		cookie, _, _ := strings.Cut(fetch(t, url+"/spare", "Host", "shop.test").header.Get("Set-Cookie"), ";")
		got := []int{statusOf(t, "GET", url, cookie), int(pairs[svc.Name].seen.Load())}
		expect(t, "status and deliveries with "+svc.Name, got, []int{http.StatusOK, 2})
	}
}

func TestAFailedConnectIsRetriedForEveryRequest(t *testing.T) {
	r := newRig(t)
	gone := &task{id: "gone", at: freeAddress(t)}
	overHTTP, overTCP := web(t, "http", gone, newTask(t, "a")), web(t, "tcp", gone, newTask(t, "a"))
	overTCP.Settings.Mode = v1alpha1.ModeTCP
	r.apply(overHTTP, overTCP)
	for _, svc := range []*balancer.Service{overHTTP, overTCP} {
		for range 4 {
			expect(t, "a POST over "+svc.Name, statusOf(t, "POST", urlOf(svc), ""), http.StatusOK)
		}
	}
}

func TestRetriesCanBeTurnedOff(t *testing.T) {
	r := newRig(t)
	m := newMortals(t, resets)
	svc := web(t, "shop", m.tasks...)
	r.apply(svc)
	svc.Settings.Retries = new(int32(0))
	r.want(svc)
	expect(t, "pending", fmt.Sprint(r.Check("shop").Pending), "[update backend shop (retries)]")
	r.apply(svc)
	r.restart()
	expect(t, "status and deliveries", []int{statusOf(t, "GET", urlOf(svc), ""), int(m.seen.Load())}, []int{http.StatusBadGateway, 1})
}
