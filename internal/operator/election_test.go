package operator

import (
	"context"
	"encoding/json"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/pacer-lb/pacer/internal/settings"
)

// failingServer holds a lease. It answers one last renewal slowly, and then hangs.
type failingServer struct {
	resourcelock.Interface // The methods that an elector does not call.

	mu        sync.Mutex
	record    resourcelock.LeaderElectionRecord
	written   time.Time
	hangsFrom time.Time
	lastReply time.Duration
}

func (*failingServer) Identity() string   { return "leader" }
func (*failingServer) Describe() string   { return "default/pacer" }
func (*failingServer) RecordEvent(string) {}

func (s *failingServer) reach(ctx context.Context) error {
	if time.Now().After(s.hangsFrom) {
		<-ctx.Done()
	}
	return ctx.Err()
}

func (s *failingServer) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	if err := s.reach(ctx); err != nil {
		return nil, nil, err
	}
	raw, err := json.Marshal(s.record)
	return new(s.record), raw, err
}

func (s *failingServer) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	if err := s.reach(ctx); err != nil {
		return err
	}
	s.mu.Lock()
	s.record, s.written = record, time.Now()
	s.mu.Unlock()
	if time.Until(s.hangsFrom) < 2*time.Second {
		time.Sleep(s.lastReply)
	}
	return nil
}

func TestALeaderThatIsCutOffStopsBeforeItsLeaseEnds(t *testing.T) {
	s := settings.Store{LeaseDuration: 15 * time.Second, RenewDeadline: 10 * time.Second, RetryPeriod: 2 * time.Second}
	for _, lastReply := range []time.Duration{0, 4 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			server := &failingServer{hangsFrom: time.Now().Add(61 * time.Second), lastReply: lastReply}
			ended := make(chan time.Time, 1)
			var told time.Time
			leaderelection.RunOrDie(t.Context(), leaderelection.LeaderElectionConfig{
				Lock:          &timedLease{Interface: server, term: s.LeaderTerm(), end: func() { ended <- time.Now() }},
				LeaseDuration: s.LeaseDuration, RenewDeadline: s.RenewDeadline, RetryPeriod: s.RetryPeriod, ReleaseOnCancel: true,
				Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(context.Context) {}, OnStoppedLeading: func() { told = time.Now() }},
			})
			if stopped := (<-ended).Sub(server.written); stopped != 12*time.Second {
				t.Errorf("the term ended %s after the last renewal, want 12s", stopped)
			}
			if late := told.Sub(server.written); late < s.LeaseDuration {
				t.Errorf("client-go itself now stops after %s, so timedLease may not be needed", late)
			}
		})
	}
}
