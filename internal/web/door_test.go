package web

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/rights"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

var everything rights.Grant

func (f *fixture) lock(grants map[string]rights.Grant) {
	_, key, _ := ed25519.GenerateKey(nil)
	f.door = &door{
		certificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &tls.Certificate{PrivateKey: key}, nil },
		check:       namedTokens(func(secret string) (rights.Grant, bool) { grant, known := grants[secret]; return grant, known }),
	}
	f.settle()
}

func signIn(token, next string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "https://pacer.example.com/sign-in", strings.NewReader(url.Values{"token": {token}, "next": {next}}.Encode()))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return r
}

func TestLoopbackAnswersOnlyToItsOwnNames(t *testing.T) {
	f := newFixture("/shop/web")
	for host, want := range map[string]int{
		"localhost:8700": 200, "LOCALHOST": 200, "127.0.0.1:9000": 200, "[::1]:8700": 200,
		"example.com:8700": 403, "localhost.example.com": 403, "127.0.0.1.example.com": 403, "0.0.0.0:8700": 403, "": 403,
	} {
		r := get("/")
		r.Host = host
		if w := f.serve(r); w.Code != want || !strings.HasPrefix(w.Header().Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%q: got %d and %v, want %d", host, w.Code, w.Header(), want)
		}
	}
	if w := f.serve(httptest.NewRequest(http.MethodPost, "http://localhost/", nil)); w.Code != http.StatusMethodNotAllowed {
		t.Errorf("a POST gets %d", w.Code)
	}
}

func TestSigningIn(t *testing.T) {
	f := newFixture("/shop/web")
	f.lock(map[string]rights.Grant{"pacer_GOOD": {Role: rights.Viewer}, "pacer_EDGE": {Role: rights.Member}})
	for _, c := range []struct{ token, next, want string }{
		{" pacer_GOOD\r\n", "/services/shop-web", "/services/shop-web"},
		{"users: - name: pacer   user:     token: pacer_GOOD ", "/?q=a%20b", "/?q=a%20b"},
		{"pacer_GOOD", "//example.com", "/"},
		{"pacer_GOOD", `/\example.com`, "/"},
		{"pacer_BAD", "/", ""}, {"pacer_EDGE", "/", ""}, {"", "/", ""}, {strings.Repeat("x", 2*maxForm), "/", ""},
	} {
		w := f.serve(signIn(c.token, c.next))
		if got := w.Header().Get("Location"); got != c.want || (len(w.Result().Cookies()) > 0) != (c.want != "") {
			t.Errorf("%.20q to %s: got %d to %q, want %q", c.token, c.next, w.Code, got, c.want)
		}
		lacks(t, w.Body.String()+w.Header().Get("Set-Cookie"), "pacer_")
	}
	foreign := signIn("pacer_GOOD", "/")
	foreign.Header.Set("Sec-Fetch-Site", "cross-site")
	if w := f.serve(foreign); w.Code != http.StatusForbidden {
		t.Errorf("another site's form gets %d", w.Code)
	}
}

func TestACookieLastsAsLongAsItsToken(t *testing.T) {
	f := newFixture("/shop/web")
	grants := map[string]rights.Grant{"pacer_GOOD": {Role: rights.Viewer}}
	f.lock(grants)
	cookie := f.serve(signIn("pacer_GOOD", "/")).Result().Cookies()[0]
	expect := func(value string, want int) {
		t.Helper()
		r := get("/")
		r.AddCookie(&http.Cookie{Name: cookie.Name, Value: value})
		if w := f.serve(r); w.Code != want || strings.Contains(w.Body.String(), "/shop/web") != (want == http.StatusOK) {
			t.Errorf("got %d, want %d: %s", w.Code, want, w.Body)
		}
	}
	expect(cookie.Value, http.StatusOK)
	expect(cookie.Value[2:], http.StatusUnauthorized)
	expect("", http.StatusUnauthorized)
	delete(grants, "pacer_GOOD")
	expect(cookie.Value, http.StatusUnauthorized)
	f.door.check = func(context.Context, string) (rights.Grant, error) { return everything, errors.New("no answer") }
	expect(cookie.Value, http.StatusServiceUnavailable)
}

func TestAPrefixHidesOtherTeams(t *testing.T) {
	f := newFixture("/payroll/api", "/shop/web", "/shop-payroll")
	f.mislabel("F5_0_BALANSE", "x")
	f.addRollout("/payroll/api", v1alpha1.PhaseStalled, v1alpha1.ReasonDeadlineExceeded)
	f.apps["/payroll/new"] = &workload.App{ID: "/payroll/new"}
	device := &f.Balancers[0].Status
	device.Holds = []v1alpha1.Hold{{Examples: []string{"payroll-old"}}}
	device.Orphans = []v1alpha1.Orphan{{Service: "payroll-older"}}
	device.Drift = []v1alpha1.Drift{{Service: "payroll-api", Object: "pool payroll", Count: 9}}
	f.lock(map[string]rights.Grant{"shop": {Role: rights.Viewer, Prefixes: []string{"/shop"}}, "all": {Role: rights.Viewer}})
	for _, path := range []string{"/", "/?q=roll", "/?q=new", "/?q=192.0.2.1", "/services/payroll-api", "/rollouts/payroll-api"} {
		as := func(token string) string {
			r := get(path)
			r.Header.Set("Authorization", "Bearer "+token)
			return f.serve(r).Body.String()
		}
		has(t, as("all"), "payroll")
		limited := as("shop")
		has(t, limited, "Your token shows /shop.")
		lacks(t, limited, "payroll")
	}
}
