package harness

import (
	"errors"
	"net/netip"
	"testing"
	"time"

	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

// Tests that expect no failed request prove nothing unless the load can see one.
func TestLoadSeesATaskDie(t *testing.T) {
	s := New(t, StackOptions{NoBigIP: true})
	Must(t, s.Marathon.Deploy(marathonsim.App{ID: "/web", Instances: 1}))
	task := s.Marathon.Tasks("/web")[0]
	load := Traffic(t, LoadOptions{Address: netip.MustParseAddrPort(task.Addrs[0]), SlowFor: 20 * time.Millisecond})
	Eventually(t, "replies", func() error {
		if load.Report().ByTask[task.ID] < 40 {
			return errors.New("too few")
		}
		return nil
	})
	Must(t, load.Report().Err())
	if retried := load.Report().Retried; retried != 0 {
		t.Errorf("retried %d requests to a healthy task", retried)
	}

	Must(t, s.Marathon.SetServing(task.ID, false))
	Eventually(t, "failures", func() error {
		if load.Report().Failed < 3 {
			return errors.New("too few")
		}
		return nil
	})
	if r := load.Stop(); r.Err() == nil || r.Sent != r.Failed+r.ByTask[task.ID] {
		t.Errorf("the counts do not add up: %+v", r)
	}
}
