package balancer

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func TestOneSupersededMemberGoesForEachSuccessorThatIsUp(t *testing.T) {
	obj := &v1alpha1.LoadBalancerService{}
	obj.Spec.MemberSets = []v1alpha1.MemberSet{
		{Name: "/blue", Members: []v1alpha1.Member{
			{Address: "192.0.2.1", Port: 1, TaskID: "b", Superseded: true},
			{Address: "192.0.2.1", Port: 2, TaskID: "a", Superseded: true},
			{Address: "192.0.2.1", Port: 3, TaskID: "stays"},
			{Address: "192.0.2.1", Port: 9, TaskID: "killed", Superseded: true, Draining: true},
		}},
		{Name: "/green", Members: []v1alpha1.Member{{Address: "192.0.2.1", Port: 4, TaskID: "x"}, {Address: "192.0.2.1", Port: 5, TaskID: "y"}}},
	}
	up, down, checking, off := Seen{Weight: 1, Health: Healthy}, Seen{Weight: 1, Health: Unhealthy}, Seen{Weight: 1}, Seen{}
	for name, row := range map[string]struct {
		// seen goes by port, from 1.
		seen []Seen
		want string
	}{
		"both are up":                  {[]Seen{up, up, up, up, up}, "b a"},
		"one is down":                  {[]Seen{up, up, up, up, down}, "a"},
		"they are being checked":       {[]Seen{up, up, up, checking, checking}, ""},
		"they are not on the device":   {[]Seen{up, up, up}, ""},
		"the one that is off stays so": {[]Seen{off, up, up, up, down}, "b"},
		"checks begin again":           {[]Seen{off, off, up, checking, checking}, "b a"},
		"both have gone down":          {[]Seen{off, off, up, down, down}, ""},
		"the device is new":            {nil, "b a"},
	} {
		pool := Pool{}
		for i, seen := range row.seen {
			pool[netip.AddrPortFrom(netip.MustParseAddr("192.0.2.1"), uint16(i+1))] = seen
		}
		var offline []string
		for _, m := range ServiceOf(obj, "device").Weigh(pool, WeightRange{Least: 1, Most: 100}) {
			if m.Drain != "" {
				offline = append(offline, m.TaskID)
			}
		}
		if got := strings.Join(offline, " "); got != row.want {
			t.Errorf("%s: %q are offline, want %q", name, got, row.want)
		}
	}
}
