package bigip

import (
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
)

// asking has the last member ask for a guard.
func asking(obj *v1alpha1.LoadBalancerService, guard v1alpha1.Guard) *v1alpha1.LoadBalancerService {
	set := &obj.Spec.MemberSets[0]
	set.Guards = []v1alpha1.GuardSet{{ID: "g", Guards: []v1alpha1.Guard{guard}}}
	set.Members[len(set.Members)-1].Guards = "g"
	return obj
}

func TestATaskJoinsOnlyOnceItsGuardIsInForce(t *testing.T) {
	for kind, c := range map[v1alpha1.GuardKind]struct {
		values []string
		give   func(*v1alpha1.Settings)
	}{
		v1alpha1.GuardTLS:            {nil, func(s *v1alpha1.Settings) { s.Listener.TLS = &v1alpha1.TLS{Profile: "/Common/clientssl"} }},
		v1alpha1.GuardServerTLS:      {nil, func(s *v1alpha1.Settings) { s.BigIP.ServerTLSProfile = "/Common/serverssl" }},
		v1alpha1.GuardAllowedSources: {[]string{"192.0.2.0/24"}, func(s *v1alpha1.Settings) { s.Listener.AllowedSources = []string{"192.0.2.0/25"} }},
	} {
		t.Run(string(kind), func(t *testing.T) {
			onEveryDevice(t, func(t *testing.T, r *rig) {
				guard := v1alpha1.Guard{Kind: kind, Values: c.values}
				r.apply(service("web", "10.0.0.1", 80, 1))
				report := r.apply(asking(service("web", "10.0.0.1", 80, 1, 2), guard))
				r.equal("served", map[string][]int{"10.0.0.1:80": {1}}, r.served())
				r.equal("members", []v1alpha1.MemberStatus{{Member: "10.1.0.2:31000", TaskID: "web.2", State: v1alpha1.MemberMissing}}, report.Members)
				if !strings.Contains(strings.Join(report.Warnings, ""), string(kind)) {
					t.Errorf("warnings: %q", report.Warnings)
				}

				r.apply(with(asking(service("web", "10.0.0.1", 80, 1, 2), guard), func(s *spec) { c.give(s.Generated) }))
				r.equal("served", map[string][]int{"10.0.0.1:80": {1, 2}}, r.served())

				// With no settings, what the device has decides.
				r.restart()
				r.apply(with(asking(service("web", "10.0.0.1", 80, 3), guard), func(s *spec) { s.Generated = nil }))
				r.atRest()
				r.equal("served", map[string][]int{"10.0.0.1:80": {3}}, r.served())
			})
		})
	}
}

func TestATaskDoesNotJoinWhileTheDeviceRefusesItsTLS(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{})
	r.apply(service("web", "10.0.0.1", 80, 1))
	secure := asking(service("web", "10.0.0.1", 80, 1, 2), v1alpha1.Guard{Kind: v1alpha1.GuardTLS, Values: []string{"/Common/shop"}})
	secure.Spec.Generated.Listener.TLS = &v1alpha1.TLS{Profile: "/Common/shop"}
	r.refused(secure, v1alpha1.ReasonRefused, "/Common/shop")
	r.equal("served", map[string][]int{"10.0.0.1:80": {1}}, r.served())
}

func TestASuccessorDoesNotInheritAnUnguardedMember(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{})
	r.apply(service("web", "10.0.0.1", 80, 1, 2))
	next := asking(service("web", "10.0.0.1", 80, 1, 2), v1alpha1.Guard{Kind: v1alpha1.GuardTLS})
	r.equal("up while it is the same task", int32(2), r.apply(next.DeepCopy()).Up)
	next.Spec.MemberSets[0].Members[1].Successor = true
	r.equal("up", int32(1), r.apply(next).Up)
}

func TestGuardsThatABigIPLacksGiveNoListener(t *testing.T) {
	noListener := func(s *spec) { s.Generated.Listener = nil }
	login := func(s *spec) { s.Generated.HAProxy = &v1alpha1.HAProxySettings{Auth: &v1alpha1.BasicAuth{}} }
	limited := func(s *spec) {
		s.Generated.Listener = &v1alpha1.Listener{Address: "10.0.0.1", Port: 80, AllowedSources: []string{"192.0.2.0/24"}}
	}
	for word, obj := range map[string]*v1alpha1.LoadBalancerService{
		"routes":       with(routed("web", "shop.test/public"), noListener),
		"haproxy.auth": with(routed("web", "shop.test"), login),
		"iApp":         with(asIApp(service("web", "10.0.0.1", 80, 1)), limited),
	} {
		r := newRig(t, bigipsim.Quirks{})
		r.refused(obj, v1alpha1.ReasonUnsupported, word)
		r.equal("virtual servers", 0, len(r.device.Virtuals()))
	}
}
