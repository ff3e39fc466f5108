package haproxy_test

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/haproxy"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/internal/balancer"
)

func TestBadServicesAreLeftOutOfOneReload(t *testing.T) {
	// Only HAProxy can tell that the template leaves no cipher for TLS.
	template := writeFile(t, filepath.Join(t.TempDir(), "template"), conf.DefaultTemplate+"backend s11\nglobal\n  ssl-default-bind-ciphers none\n")
	r := newRig(t, func(c *haproxy.Config) { c.Template = template })
	harness.Must(t, r.CleanUp(t.Context()))
	a := newTask(t, "a")
	var services []*balancer.Service
	for i := range 20 {
		services = append(services, web(t, fmt.Sprintf("s%02d", i), a))
	}
	squatter, err := net.Listen("tcp", addressOf(services[3]).String())
	harness.Must(t, err)
	services[5].Settings.Listener.TLS = &v1alpha1.TLS{CertificateFile: filepath.Join(t.TempDir(), "missing.pem")}
	services[7].Settings.Listener.TLS = &v1alpha1.TLS{CertificateFile: writeCertificate(t, filepath.Join(t.TempDir(), "good.pem"), "shop.test")}
	services[9].Settings.Mode = v1alpha1.ModeUDP
	before := r.procs().Reloads
	r.want(services...)
	var applies sync.WaitGroup
	for _, svc := range services {
		applies.Go(func() { r.Apply(t.Context(), svc.Name, "test") })
	}
	applies.Wait()

	r.expectRefusal("s03", v1alpha1.ReasonConflict, "address already in use")
	r.expectRefusal("s05", v1alpha1.ReasonRefused, "missing.pem: no such file")
	r.expectRefusal("s07", v1alpha1.ReasonRefused, "cipher")
	r.expectRefusal("s11", v1alpha1.ReasonConflict, "--haproxy-template")
	r.expectRefusal("s09", v1alpha1.ReasonUnsupported, "udp")
	expect(t, "reloads", r.procs().Reloads-before, 1)
	for i, svc := range services {
		if i != 3 && i != 5 && i != 7 && i != 9 && i != 11 {
			expect(t, svc.Name, get(t, urlOf(svc)), "a")
		}
	}
	harness.Must(t, squatter.Close())
	harness.Eventually(t, "the port to be opened", func() error { return r.settle("s03").Err })
	expect(t, "once the port is free", get(t, urlOf(services[3])), "a")
}

func TestAPortIsFreeAfterItsTestWhileChildrenStart(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux to end a listener that a child shares")
	}
	address := freeAddress(t)
	starting, done := context.WithCancel(t.Context())
	go func() {
		defer done()
		for range 30 {
			_ = exec.CommandContext(starting, "true").Run() // Only the fork matters.
		}
	}()
	for starting.Err() == nil {
		harness.Must(t, haproxy.TryPort(address))
	}
}

func TestRefusedSettingsKeepTheLastGoodOnes(t *testing.T) {
	r := newRig(t)
	svc := web(t, "shop", newTask(t, "a"))
	r.apply(svc)
	good, before := svc.Settings.DeepCopy(), r.procs().Reloads
	for want, tls := range map[string]*v1alpha1.TLS{
		v1alpha1.ReasonUnsupported: {Profile: "/Common/clientssl"},
		v1alpha1.ReasonRefused:     {CertificateFile: writeFile(t, filepath.Join(t.TempDir(), "x.pem"), "no certificate")},
	} {
		svc.Settings.Listener.TLS, svc.Members = tls, members(newTask(t, want))
		r.want(svc)
		r.expectRefusal("shop", want, "certificate")
		expect(t, "the answer", get(t, urlOf(svc)), want)
	}
	svc.Settings = good
	r.apply(svc)
	expect(t, "reloads", r.procs().Reloads, before)
}

func TestClashes(t *testing.T) {
	shared := freeAddress(t)
	r := newRig(t, func(c *haproxy.Config) { c.HTTPAddress = shared.String() })
	a, b, c := web(t, "a", newTask(t, "a")), web(t, "b", newTask(t, "b")), web(t, "c", newTask(t, "c"))
	own := b.Settings.Listener.Port

	b.Settings.Listener.Port, c.Settings.Name = a.Settings.Listener.Port, "a"
	r.want(a, b, c)
	r.expectRefusal("a", v1alpha1.ReasonConflict, "service c also asks for the name a")
	c.Settings.Name = "c"
	r.want(c)
	r.expectRefusal("b", v1alpha1.ReasonConflict, "service a also asks for the address")
	r.apply(a, c)
	r.expectRefusal("b", v1alpha1.ReasonConflict, "service a holds the address")

	// Two services swap ports in one reload.
	b.Settings.Listener.Port = own
	r.apply(b)
	a.Settings.Listener, b.Settings.Listener = b.Settings.Listener, a.Settings.Listener
	r.apply(a, b)
	expect(t, "answers", []string{get(t, urlOf(a)), get(t, urlOf(b))}, []string{"a", "b"})

	// The holder of a route keeps it against a service that would win a tie.
	c.Settings.Routes = []v1alpha1.Route{{Host: "shop.test"}}
	r.apply(c)
	a.Settings.Routes = c.Settings.Routes
	b.Settings.Listener.Port = int32(shared.Port())
	r.want(a, b)
	r.expectRefusal("a", v1alpha1.ReasonConflict, "service c holds the route shop.test")
	r.expectRefusal("b", v1alpha1.ReasonConflict, "is a shared port")
	r.Forget("c")
	r.expectRefusal("a", v1alpha1.ReasonProgressing, "waiting for service c")
	r.apply(&balancer.Service{Name: "c", Origin: c.Origin, Absent: true})
	harness.Must(t, r.settle("a").Err)
	expect(t, "the route", get(t, "http://"+shared.String(), "Host", "shop.test"), "a")
	expect(t, "the retired port", get(t, urlOf(c)), "no answer")
}

func TestARenamedObjectTakesOverItsName(t *testing.T) {
	r := newRig(t)
	svc := web(t, "old", newTask(t, "a"))
	svc.Origin = v1alpha1.OriginDeclared
	r.apply(svc)
	r.Forget("old")
	svc.Name, svc.Members = "new", members(newTask(t, "b"))
	r.apply(svc)
	expect(t, "the answer", get(t, urlOf(svc)), "b")
	expect(t, "the survey", r.Survey(), balancer.Survey{})
}

func TestWhatHAProxyCannotDoIsSaid(t *testing.T) {
	for want, edit := range map[string]func(*v1alpha1.Settings){
		"Unsupported: HAProxy does not balance udp":      func(s *v1alpha1.Settings) { s.Mode = v1alpha1.ModeUDP },
		"Unsupported: HAProxy has no route domains":      func(s *v1alpha1.Settings) { s.Listener.Address = "192.0.2.1%2" },
		"Unsupported: HAProxy has no iApps":              func(s *v1alpha1.Settings) { s.Listener, s.BigIP = nil, &v1alpha1.BigIPSettings{IApp: &v1alpha1.IApp{}} },
		"Unsupported: HAProxy cannot use bigip":          func(s *v1alpha1.Settings) { s.BigIP = &v1alpha1.BigIPSettings{ServerTLSProfile: "/Common/serverssl"} },
		"InvalidSpec: the algorithm":                     func(s *v1alpha1.Settings) { s.Mode, s.HAProxy.Algorithm = v1alpha1.ModeTCP, "uri" },
		"InvalidSpec: the certificate file":              func(s *v1alpha1.Settings) { s.Listener.TLS = &v1alpha1.TLS{CertificateFile: "x.pem"} },
		"Unsupported: HAProxy cannot apply bigip.iRules": func(s *v1alpha1.Settings) { s.BigIP = &v1alpha1.BigIPSettings{IRules: []v1alpha1.Path{"/Common/x"}} },
		"HAProxy has no balance mode like":               func(s *v1alpha1.Settings) { s.Balance = "fastest-node" },
		"HAProxy has no SNAT pools":                      func(s *v1alpha1.Settings) { s.Listener.SNATPool = "pool" },
		"the routes are not served":                      func(s *v1alpha1.Settings) { s.Routes = []v1alpha1.Route{{Host: "x.test"}} },
		"HAProxy runs one check for each member, so only monitor 1": func(s *v1alpha1.Settings) {
			s.Monitors = []v1alpha1.Monitor{{Type: v1alpha1.MonitorTCP}, {Type: v1alpha1.MonitorHTTP}}
		},
	} {
		svc := web(t, "shop")
		edit(svc.Settings)
		text, reports, err := haproxy.Render(haproxy.Config{Groups: []string{"*"}}, []*balancer.Service{svc})
		harness.Must(t, err)
		got := strings.Join(reports[0].Warnings, "; ")
		if reports[0].Err != nil {
			got = reason(reports[0]) + ": " + reports[0].Err.Error()
		}
		if !strings.HasPrefix(got, want) || strings.Contains(string(text), " shop\n") != (reports[0].Err == nil) {
			t.Errorf("got %q, want %q, with:\n%s", got, want, text)
		}
	}
}

func TestWrongSettingsNameTheirFlag(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for want, edit := range map[string]func(*haproxy.Config){
		"template: parsing [line 2] : unknown keyword 'nonsense'": func(c *haproxy.Config) {
			c.Template = writeFile(t, filepath.Join(dir, "template"), "global\n  nonsense")
		},
		"--haproxy-template: open":          func(c *haproxy.Config) { c.Template = filepath.Join(dir, "missing") },
		"--haproxy-certificate: stat":       func(c *haproxy.Config) { c.Certificates = []string{filepath.Join(dir, "missing")} },
		"--haproxy-binary":                  func(c *haproxy.Config) { c.Binary = filepath.Join(dir, "missing") },
		"--haproxy-bind-address":            func(c *haproxy.Config) { c.BindAddress = "localhost" },
		"--haproxy-stats-address: \"9090\"": func(c *haproxy.Config) { c.StatsAddress = "9090" },
		"--haproxy-stats-address: another":  func(c *haproxy.Config) { c.HTTPAddress, c.StatsAddress = ":8080", ":8080" },
		"needs --haproxy-config":            func(c *haproxy.Config) { c.MasterSocket = "master.sock" },
		"is empty":                          func(c *haproxy.Config) { c.Template = writeFile(t, filepath.Join(dir, "blank"), "\n") },
		"unable to load": func(c *haproxy.Config) {
			c.HTTPSAddress, c.Certificates = ":8443", []string{writeFile(t, filepath.Join(dir, "empty.pem"), "")}
		},
	} {
		config := baseConfig(t)
		edit(&config)
		if _, err := haproxy.New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
