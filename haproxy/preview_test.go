package haproxy_test

import (
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/haproxy"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/internal/balancer"
)

func TestVetFindsWhatAReloadWouldRefuse(t *testing.T) {
	// Only HAProxy can tell that the template leaves no cipher for TLS.
	template := writeFile(t, filepath.Join(t.TempDir(), "template"), conf.DefaultTemplate+"global\n  ssl-default-bind-ciphers none\n")
	r := newRig(t, func(c *haproxy.Config) { c.Template = template })
	a := newTask(t, "a")
	own, other := web(t, "own", a), web(t, "other", a)
	own.Group, other.Group = "/own", "/other"
	r.apply(own, other)
	taken := freeAddress(t)
	squatter, err := net.Listen("tcp", taken.String())
	harness.Must(t, err)
	defer func() { harness.Must(t, squatter.Close()) }()
	certificate := writeCertificate(t, filepath.Join(t.TempDir(), "good.pem"), "shop.test")

	reloads := r.procs().Reloads
	for want, change := range map[string]func(*v1alpha1.Settings){
		"":                    func(s *v1alpha1.Settings) { s.Listener.ConnectionLimit = 5 },
		"no such file":        func(s *v1alpha1.Settings) { s.Listener.TLS = &v1alpha1.TLS{CertificateFile: certificate + ".missing"} },
		"cipher":              func(s *v1alpha1.Settings) { s.Listener.TLS = &v1alpha1.TLS{CertificateFile: certificate} },
		"udp":                 func(s *v1alpha1.Settings) { s.Mode = v1alpha1.ModeUDP },
		"service other holds": func(s *v1alpha1.Settings) { s.Listener = other.Settings.Listener },
		"already in use": func(s *v1alpha1.Settings) {
			s.Listener.Address, s.Listener.Port = taken.Addr().String(), int32(taken.Port())
		},
	} {
		next := *own
		next.Settings = own.Settings.DeepCopy()
		change(next.Settings)
		err := r.Driver.(balancer.Vetter).Vet(t.Context(), &next)
		if (want == "") != (err == nil) || err != nil && (reason(balancer.Report{Err: err}) == "" || !strings.Contains(err.Error(), want)) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	wide := *own
	wide.Settings = own.Settings.DeepCopy()
	wide.Settings.Listener.Address, wide.NoWildcard = "0.0.0.0", true
	err = r.Driver.(balancer.Vetter).Vet(t.Context(), &wide)
	expect(t, "labels that ask for every address", reason(balancer.Report{Err: err}), v1alpha1.ReasonUnsupported)
	expect(t, "reloads", r.procs().Reloads, reloads)
	expect(t, "the reply", get(t, urlOf(own)), "a")
}
