package bigip

import (
	"net/netip"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
)

func TestANodeInASubfolderIsUsedAndNeverDeleted(t *testing.T) {
	onEveryDevice(t, func(_ *testing.T, r *rig) {
		r.admin("POST", "ltm/node", `{"name":"10.1.0.1","partition":"Common","subPath":"Shared","address":"10.1.0.1"}`)
		r.admin("POST", "ltm/node", `{"name":"10.1.0.2%0","partition":"mesos","subPath":"shop","address":"10.1.0.2"}`)
		before := r.device.Dump()
		r.restart()
		for _, hosts := range [][]int{{1}, {1, 2, 3}, {2}} {
			r.apply(service("web", "10.0.0.1", 80, hosts...))
			r.equal("served", map[string][]int{"10.0.0.1:80": hosts}, r.served())
			r.atRest()
		}
		r.apply(with(service("web", "10.0.0.1", 80, 2), func(s *spec) { s.Generated.Monitors[0].Path = "/tried" }))
		r.equal("monitors", []string{"web_80_0_http GET /tried HTTP/1.1"}, r.monitorsInForce())
		r.retire("web")
		r.applyAll()
		r.equal("the device", before, r.device.Dump())
	})
}

func TestAWrappedCounterLeavesOnlyItsOwnMemberUnknown(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{})
	r.apply(service("web", "10.0.0.1", 80, 1, 2, 3))
	r.device.SetConnections(netip.MustParseAddrPort("10.1.0.1:31000"), -1)
	report := r.apply(with(service("web", "10.0.0.1", 80, 1, 2, 3), func(s *spec) {
		s.Drain = []v1alpha1.Drain{{Token: "a", TaskID: "web.1"}, {Token: "b", TaskID: "web.2"}}
	}))
	r.equal("connections", []*int64{nil, new(int64)}, []*int64{report.Members[0].Connections, report.Members[1].Connections})
}
