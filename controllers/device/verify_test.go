package device

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/pacer-lb/pacer/internal/balancer"
)

// slowReader answers probes at once, and takes two intervals over each verify.
type slowReader struct {
	balancer.Driver
	err      error
	verifies atomic.Int32
}

func (s *slowReader) Verify(ctx context.Context) error {
	s.verifies.Add(1)
	pause(ctx, 2*testInterval, nil)
	return s.err
}

func TestADeviceRestsAsLongAsItsVerifyTook(t *testing.T) {
	for _, err := range []error{nil, errors.New("timeout")} {
		scenario(t, func(w *world) {
			slow := &slowReader{Driver: newUnit("u", ""), err: err}
			w.startDrivers(slow)
			w.wait(19 * testInterval)
			if got := slow.verifies.Load(); got != 5 {
				w.Errorf("with the error %v: %d verifies, want one in each four intervals", err, got)
			}
		})
	}
}
