package bigip

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pacer-lb/pacer/internal/progress"
)

func TestASyncThatKeepsFailingIsStuck(t *testing.T) {
	for name, c := range map[string]struct {
		outcome error
		failure *string
		stuck   bool
	}{
		"refused":         {outcome: errors.New("no such group"), stuck: true},
		"the peer is off": {outcome: errPeerAway, stuck: true},
		"failed later":    {outcome: errUnderWay, failure: new("no such VLAN"), stuck: true},
		"only slow":       {outcome: errUnderWay},
	} {
		synctest.Test(t, func(t *testing.T) {
			tracker, d := &progress.Tracker{}, &driver{pair: &pair{}}
			ctx := tracker.Into(t.Context())
			d.pair.syncFailure.Store(c.failure)
			d.reportSync(ctx, c.outcome)
			time.Sleep(progress.Limit)
			if err := tracker.Err(); (err != nil) != c.stuck {
				t.Errorf("%s: after a minute, got %v", name, err)
			}
			d.reportSync(ctx, nil)
			if err := tracker.Err(); err != nil {
				t.Errorf("%s: after a good sync, got %v", name, err)
			}
		})
	}
}
