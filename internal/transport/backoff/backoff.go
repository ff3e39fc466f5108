// Package backoff spaces out the tries of something that keeps failing.
package backoff

import (
	"context"
	"math/rand/v2"
	"time"
)

// Doubling is a wait that begins at First and doubles with each failure, up to Max.
type Doubling struct{ First, Max time.Duration }

// Next returns the wait that follows last, which is 0 before the first failure.
func (d Doubling) Next(last time.Duration) time.Duration { return min(max(2*last, d.First), d.Max) }

// After returns the wait after so many failures in a row.
func (d Doubling) After(failures int) (wait time.Duration) {
	for ; failures > 0 && wait < d.Max; failures-- {
		wait = d.Next(wait)
	}
	return wait
}

// Jitter shortens a wait by up to the given share of it, so that replicas fall out of step.
func Jitter(wait time.Duration, share float64) time.Duration {
	return wait - time.Duration(rand.Float64()*share*float64(wait))
}

// Sleep waits, and returns ctx's error if that ends first.
func Sleep(ctx context.Context, wait time.Duration) error {
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
