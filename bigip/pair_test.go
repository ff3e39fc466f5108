package bigip

import (
	"testing"
	"time"

	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	"github.com/pacer-lb/pacer/internal/balancer"
)

func TestAPairIsSyncedOnlyForWhatASyncCanBring(t *testing.T) {
	r, standby := newRig(t, bigipsim.Quirks{}), newRig(t, bigipsim.Quirks{})
	r.must(bigipsim.Pair(r.device, standby.device, "ha", false))
	config := r.config
	config.Hosts, config.SyncGroup = []string{r.device.URL(), standby.device.URL()}, "ha"
	config.Fingerprint += "," + standby.device.Fingerprint()
	units, err := New(config)
	r.must(err)
	for _, unit := range units {
		unit.Want(balancer.ServiceOf(with(service("web", "10.0.0.1", 80, 1), badProfile), ""))
		r.must(unit.Verify(t.Context()))
	}
	round := func() {
		for _, unit := range units {
			unit.Apply(t.Context(), "web", "test")
		}
		active := units[0].(*driver)
		if active.noteStandbyBehind(); active.sync.pending() {
			active.sync.first = time.Unix(1, 0)
		}
		r.must(active.Tidy(t.Context()))
	}
	round()
	r.equal("pools on the standby", 1, len(standby.device.Pools()))
	standby.admin("POST", "ltm/pool", `{"name":"theirs","partition":"Common"}`)
	round()
	r.equal("syncs", 1, len(r.device.Requests(bigipsim.ClassSync)))
}
