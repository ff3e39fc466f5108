package bigip

import (
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
)

func TestAnInvalidServiceFollowsItsTasksAtTakeover(t *testing.T) {
	for name, c := range map[string]struct {
		lookup v1alpha1.Lookup
		want   []int
	}{
		"by name":             {v1alpha1.Lookup{Name: "web_80"}, []int{2, 3}},
		"with a port unknown": {v1alpha1.Lookup{Name: "web_0", AnyPort: true}, []int{2, 3}},
		"another port":        {v1alpha1.Lookup{Name: "web_81"}, []int{1}},
		"another app":         {v1alpha1.Lookup{Name: "web_80_0", AnyPort: true}, []int{1}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, bigipsim.Quirks{})
			r.likeTheOldController("")
			monitor := r.device.Dump("/mesos/web_80_0_http")
			c.lookup.Partition = "mesos"
			r.apply(with(service("web", "10.0.0.1", 80, 2, 3), func(s *spec) { s.Generated, s.Source.Lookup = nil, &c.lookup }))
			r.atRest()
			r.equal("served", map[string][]int{"10.0.0.1:80": c.want}, r.served())
			r.equal("the monitor", monitor, r.device.Dump("/mesos/web_80_0_http"))
		})
	}
}

func TestAStoredKeepTLSLeavesTheListenerAlone(t *testing.T) {
	onEveryDevice(t, func(_ *testing.T, r *rig) {
		r.apply(with(service("web", "10.0.0.1", 443, 1), func(s *spec) { s.Generated.Listener.TLS = &v1alpha1.TLS{Profile: "/Common/clientssl"} }))
		r.apply(with(service("web", "10.0.0.1", 8443, 2), func(s *spec) { s.Source.KeepTLS = true }))
		r.atRest()
		r.equal("profiles", []string{"/Common/clientssl", "/Common/http", "/Common/tcp"}, r.device.Virtuals()[0].Profiles)
		r.equal("served", map[string][]int{"10.0.0.1:443": {2}}, r.served())
	})
}
