package haproxy_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/haproxy"
	"github.com/pacer-lb/pacer/internal/balancer"
)

func routed(t *testing.T, name string, routes ...v1alpha1.Route) *balancer.Service {
	svc := web(t, name, newTask(t, name))
	svc.Settings.Listener, svc.Settings.Routes = nil, routes
	return svc
}

func TestRoutes(t *testing.T) {
	plain, secure := freeAddress(t), freeAddress(t)
	certificate := writeCertificate(t, filepath.Join(t.TempDir(), "shared.pem"), "first.test")
	r := newRig(t, func(c *haproxy.Config) {
		c.HTTPAddress, c.HTTPSAddress, c.Certificates = fmt.Sprint(":", plain.Port()), secure.String(), []string{certificate}
	})
	r.apply(web(t, "unrouted"))
	expect(t, "the shared port with no route", get(t, "http://"+plain.String()), "no answer")

	private := routed(t, "private", v1alpha1.Route{Host: "private.test"})
	private.Settings.Listener = &v1alpha1.Listener{Port: int32(freeAddress(t).Port()), AllowedSources: []string{"192.0.2.0/24"}}
	report := r.apply(
		routed(t, "site", v1alpha1.Route{Host: "shop.test", RedirectToHTTPS: true, Priority: 9}, v1alpha1.Route{Host: "www.test"}),
		routed(t, "api", v1alpha1.Route{Host: "shop.test", Path: "/api"}),
		routed(t, "v2", v1alpha1.Route{Host: "shop.test", Path: "/api/v2", IgnoreCase: true}),
		routed(t, "urgent", v1alpha1.Route{Host: "www.test", Path: "/a", Priority: 1}),
		routed(t, "longer", v1alpha1.Route{Host: "www.test", Path: "/abc"}),
		private)
	expect(t, "addresses", report.Addresses, []string{addressOf(private).String(), plain.String(), secure.String()})
	for _, c := range []struct{ host, path, plain, secure string }{
		{"shop.test", "/", "301", "site"},
		{"SHOP.test:8080", "/apix", "301", "api"},
		{"shop.test", "/api/v2/x", "301", "v2"},
		{"shop.test", "/API/V2", "301", "v2"},
		{"shop.test", "/API", "301", "site"},
		{"www.test", "/abc", "urgent", "urgent"},
		{"www.test", "/api", "urgent", "urgent"},
		{"www.test", "/", "site", "site"},
		{"private.test", "/", "403", "403"},
		{"unknown.test", "/api", "503", "503"},
	} {
		expect(t, c.host+c.path, []string{get(t, "http://"+plain.String()+c.path, "Host", c.host), get(t, "https://"+secure.String()+c.path, "Host", c.host)},
			[]string{c.plain, c.secure})
	}
	expect(t, "the redirect", fetch(t, "http://"+plain.String()+"/x?y=1", "Host", "shop.test").header.Get("Location"), fmt.Sprintf("https://shop.test:%d/x?y=1", secure.Port()))
	expect(t, "a source that is not allowed", get(t, urlOf(private)), "403")
	private.Settings.Listener.AllowedSources = append(private.Settings.Listener.AllowedSources, "127.0.0.0/8")
	r.apply(private)
	expect(t, "a source that is allowed", get(t, urlOf(private)), "private")

	writeCertificate(t, certificate, "renewed.test")
	harness.Must(t, r.Verify(t.Context()))
	r.cleanUpUntil("the renewed certificate", func() error { return same(fetch(t, "https://"+secure.String()).server, "renewed.test") })

	// With the certificate gone, members still change, and a restart opens the other ports.
	harness.Must(t, os.Remove(certificate))
	harness.Must(t, errors.Join(r.Verify(t.Context()), r.CleanUp(t.Context())))
	expect(t, "problems", len(r.Facts().Problems), 1)
	private.Members = members(newTask(t, "moved"))
	r.apply(private)
	harness.Must(t, syscall.Kill(r.procs().Master, syscall.SIGKILL))
	harness.Eventually(t, "HAProxy to be back", func() error { return same(reason(r.Check("private")), v1alpha1.ReasonConflict) })
	r.expectRefusal("private", v1alpha1.ReasonConflict, "the shared HTTPS port is closed")
	expect(t, "the answer", get(t, urlOf(private)), "moved")
}

func TestTLSOutlivesItsFile(t *testing.T) {
	r := newRig(t)
	path := writeCertificate(t, filepath.Join(t.TempDir(), `it's "$a" #1.pem`), "first.test")
	svc := web(t, "shop", newTask(t, "a"))
	svc.Settings.Mode, svc.Settings.Listener.TLS = v1alpha1.ModeTCP, &v1alpha1.TLS{CertificateFile: path}
	served := func() string {
		got := fetch(t, "https://"+addressOf(svc).String())
		return got.text + " " + got.server
	}
	r.apply(svc)
	expect(t, "over TLS", served(), "a first.test")
	expect(t, "without TLS", get(t, urlOf(svc)), "no answer")

	writeCertificate(t, path, "renewed.test")
	harness.Must(t, r.Verify(t.Context()))
	expect(t, "pending", fmt.Sprint(r.Check("shop").Pending), "[update backend shop (certificate)]")
	r.apply(svc)
	expect(t, "after a renewal", served(), "a renewed.test")

	harness.Must(t, os.Remove(path))
	r.restart()
	r.apply(web(t, "other"))
	if warnings := r.apply(svc).Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], "last good certificate") {
		t.Fatalf("warnings: %q", warnings)
	}
	expect(t, "with the file gone", served(), "a renewed.test")
}

func TestStickiness(t *testing.T) {
	r := newRig(t)
	a, b, c := newTask(t, "a"), newTask(t, "b"), newTask(t, "c")
	byCookie, bySource := web(t, "cookie", a), web(t, "source", c)
	byCookie.Settings.Stickiness = &v1alpha1.Stickiness{Type: v1alpha1.StickyCookie, CookieName: "lb", MaxAgeSeconds: 600}
	bySource.Settings.Stickiness = &v1alpha1.Stickiness{Type: v1alpha1.StickySourceAddress}
	r.apply(byCookie, bySource)
	byCookie.Members, bySource.Members = members(a, b), members(a, b, c)
	r.apply(byCookie, bySource)

	cookies := map[string]string{}
	for range 2 {
		got := fetch(t, urlOf(byCookie))
		if cookie := got.header.Get("Set-Cookie"); !strings.HasPrefix(cookie, "lb=") || !strings.Contains(cookie, "Max-Age=600") {
			t.Fatalf("%s set the cookie %q", got.text, cookie)
		}
		cookies[got.text], _, _ = strings.Cut(got.header.Get("Set-Cookie"), ";")
	}
	expect(t, "members with a cookie", slices.Sorted(maps.Keys(cookies)), []string{"a", "b"})
	chosen := get(t, urlOf(bySource))
	for i := range 2 {
		for id, cookie := range cookies {
			expect(t, "answers by cookie", spread(t, 4, urlOf(byCookie), "Cookie", cookie), map[string]int{id: 4})
		}
		expect(t, "answers by source", spread(t, 4, urlOf(bySource)), map[string]int{chosen: 4})
		r.apply(web(t, fmt.Sprint("reload", i)))
	}
}

func TestEveryAlgorithmTakesMembersWithNoReload(t *testing.T) {
	r := newRig(t)
	var services []*balancer.Service
	for i, algorithm := range []string{"roundrobin", "static-rr", "leastconn", "first", "random(2)", "source", "uri depth 2", "url_param id", "hdr(Host)", "rdp-cookie"} {
		svc := web(t, fmt.Sprint("s", i))
		svc.Settings.HAProxy.Algorithm, services = algorithm, append(services, svc)
	}
	r.apply(services...)
	before, a := r.procs().Reloads, newTask(t, "a")
	for _, svc := range services {
		svc.Members = members(a)
		r.apply(svc)
		expect(t, svc.Settings.HAProxy.Algorithm, get(t, urlOf(svc)), "a")
	}
	expect(t, "reloads", r.procs().Reloads, before)
}

func TestTextStaysText(t *testing.T) {
	shared := freeAddress(t)
	r := newRig(t, func(c *haproxy.Config) { c.HTTPAddress = shared.String() })
	const odd = `'"\;#%[src]${HOME}$`
	const broken = odd + " \r\nbackend injected\n  server x 127.0.0.1:1\n"
	bystander, task := web(t, "bystander", newTask(t, "bystander")), newTask(t, "odd")
	svc := checked(web(t, "odd", task))
	svc.Group, svc.Origin, svc.Members[0].TaskID = broken, broken, broken
	svc.Settings.Monitors[0].Path = "/health?" + odd + " é\n"
	svc.Settings.Routes = []v1alpha1.Route{{Host: "-i", Path: `/';$"`}, {Host: "odd.test", Path: "/" + odd}}
	r.apply(bystander, svc)
	expect(t, "the probe", task.probed.Load(), new("/health?"+odd+"%20%C3%A9%0A"))
	expect(t, "the route", get(t, "http://"+shared.String()+`/';$`, "Host", "-i"), "503")
	svc.Settings.Routes[0].Path = `/';$`
	r.apply(svc)
	expect(t, "the route", get(t, "http://"+shared.String()+`/';$`, "Host", "-i"), "odd")

	before := readText(t, r.path)
	for _, text := range []string{odd, broken, "roundrobin\n  disabled"} {
		for field, edit := range map[string]func(*v1alpha1.Settings){
			"name":        func(s *v1alpha1.Settings) { s.Name = text },
			"algorithm":   func(s *v1alpha1.Settings) { s.HAProxy.Algorithm = text },
			"address":     func(s *v1alpha1.Settings) { s.Listener.Address = text },
			"source":      func(s *v1alpha1.Settings) { s.Listener.AllowedSources = []string{text} },
			"certificate": func(s *v1alpha1.Settings) { s.Listener.TLS = &v1alpha1.TLS{CertificateFile: "/" + text} },
			"host":        func(s *v1alpha1.Settings) { s.Routes = []v1alpha1.Route{{Host: text}} },
			"path":        func(s *v1alpha1.Settings) { s.Routes = []v1alpha1.Route{{Host: "x.test", Path: "/ " + text}} },
			"cookie": func(s *v1alpha1.Settings) {
				s.Stickiness = &v1alpha1.Stickiness{Type: v1alpha1.StickyCookie, CookieName: text}
			},
		} {
			bad := web(t, "bad")
			edit(bad.Settings)
			r.want(bad)
			if report := r.Apply(t.Context(), "bad", "test"); reason(report) == "" || strings.ContainsAny(report.Err.Error(), "\r\n") {
				t.Errorf("%s %q: %v", field, text, report.Err)
			}
		}
	}
	expect(t, "the file", readText(t, r.path), before)
	r.restart()
	expect(t, "the survey", r.Survey(), balancer.Survey{Orphans: []v1alpha1.Orphan{
		{Service: "odd", Origin: broken, Group: broken, Object: "backend odd", Up: true},
		{Service: "bystander", Origin: "marathon-1", Group: "/bystander", Object: "backend bystander"},
	}})
	expect(t, "the bystander", get(t, urlOf(bystander)), "bystander")
}

func TestStatsListener(t *testing.T) {
	stats := freeAddress(t)
	r := newRig(t, func(c *haproxy.Config) { c.StatsAddress = stats.String() })
	r.apply(web(t, "shop", newTask(t, "a")))
	for path, want := range map[string]string{"/haproxy?stats;csv": "\nshop,BACKEND,", "/metrics": `proxy="shop"`, "/_haproxy_health_check": "200 OK"} {
		if got := get(t, "http://"+stats.String()+path); !strings.Contains(got, want) {
			t.Errorf("%s lacks %q: %.200s", path, want, got)
		}
	}
}
