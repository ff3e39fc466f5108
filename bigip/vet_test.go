package bigip

import (
	"errors"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/balancer"
)

func TestVetFindsWhatApplyWouldBeRefusedAndWritesNothing(t *testing.T) {
	type settings = v1alpha1.Settings
	cases := map[string]struct {
		change func(*settings)
		want   string
	}{
		"another mode":    {func(s *settings) { s.Balance = "ratio-member" }, ""},
		"another address": {func(s *settings) { s.Listener.Address = "192.0.2.9" }, ""},
		"a stock profile": {func(s *settings) { s.BigIP.Profiles = []v1alpha1.Path{"/Common/oneconnect"} }, ""},
		"a stock monitor": {func(s *settings) { s.BigIP.Monitors = []v1alpha1.Path{"/Common/gateway_icmp"} }, ""},
		"stickiness":      {func(s *settings) { s.Stickiness = &v1alpha1.Stickiness{Type: v1alpha1.StickyCookie} }, ""},
		"TLS":             {func(s *settings) { s.Listener.TLS = &v1alpha1.TLS{Profile: "/Common/clientssl"} }, ""},
		"no TLS profile":  {func(s *settings) { s.Listener.TLS = &v1alpha1.TLS{Profile: "/Common/x"} }, "the profile /Common/x does not exist"},
		"no iRule":        {func(s *settings) { s.BigIP.IRules = []v1alpha1.Path{"/mesos/x"} }, "the iRule /mesos/x"},
		"no monitor":      {func(s *settings) { s.BigIP.Monitors = []v1alpha1.Path{"/Common/x"} }, "the monitor /Common/x"},
		"no SNAT pool":    {func(s *settings) { s.Listener.SNATPool = "/Common/x" }, "the SNAT pool /Common/x"},
		"no persistence":  {func(s *settings) { s.Stickiness = &v1alpha1.Stickiness{Profile: "/Common/x"} }, "the persistence profile /Common/x"},
		"no VLAN":         {func(s *settings) { s.Listener.VLANs = []v1alpha1.Path{"/Common/x"} }, "the VLAN /Common/x"},
		"no certificate for a route": {func(s *settings) {
			s.Routes, s.Listener.TLS = []v1alpha1.Route{{Host: "a.test"}}, &v1alpha1.TLS{Profile: "/Common/x"}
		}, "/Common/x does not exist"},
		"a taken address":  {func(s *settings) { s.Listener.Address = "192.0.2.2" }, "is taken by service other"},
		"no client":        {func(s *settings) { s.Listener.AllowedSources = []string{"2001:db8::/32"} }, "other IP version"},
		"another's object": {func(s *settings) { s.BigIP.IRules = []v1alpha1.Path{"/other/x"} }, "cannot use the iRule /other/x"},
	}
	for name, quirks := range quirkSets() {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, quirks)
			r.apply(service("web", "192.0.2.1", 80, 1))
			r.apply(service("other", "192.0.2.2", 80, 2))
			before := r.writes()
			for name, c := range cases {
				svc := balancer.ServiceOf(r.objects["web"].DeepCopy(), "unit")
				c.change(svc.Settings)
				err := r.driver.Vet(t.Context(), svc)
				refusal, refused := errors.AsType[*balancer.Refusal](err)
				if (c.want == "") != (err == nil) || err != nil && (!refused || !strings.Contains(refusal.Message, c.want)) {
					t.Errorf("%s: got %v, want %q", name, err, c.want)
				}
			}
			if after := r.writes(); len(after) > len(before) {
				t.Errorf("wrote %v", after)
			}
			r.atRest()
		})
	}
}
