package harness

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Patience bounds every wait. It is long because the machine may be very busy.
const Patience = 2 * time.Minute

type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// Final marks a check's error as one that waiting will not mend.
func Final(err error) error { return finalError{err} }

// Poll calls check until it returns nil, for at most Patience. what completes "waited for".
func Poll(ctx context.Context, what string, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	began := time.Now()
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		err := check()
		if err == nil {
			return nil
		}
		if _, final := errors.AsType[finalError](err); !final {
			select {
			case <-time.After(pause):
				continue
			case <-ctx.Done():
			}
		}
		return fmt.Errorf("waited %s for %s: %w", time.Since(began).Round(time.Millisecond), what, err)
	}
}

// Keep calls check for the given time, and returns its first error.
func Keep(what string, period time.Duration, check func() error) error {
	for began := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		over := time.Since(began) >= period
		if err := check(); err != nil {
			return fmt.Errorf("expected %s, but after %s: %w", what, time.Since(began).Round(time.Millisecond), err)
		}
		if over {
			return nil
		}
	}
}
