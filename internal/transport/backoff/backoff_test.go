package backoff

import (
	"context"
	"errors"
	"math"
	"testing"
	"time"
)

func TestWaitsDoubleUpToTheLimit(t *testing.T) {
	d := Doubling{First: time.Second, Max: 5 * time.Second}
	var last time.Duration
	for i, seconds := range []int{1, 2, 4, 5, 5} {
		last = d.Next(last)
		if want := time.Duration(seconds) * time.Second; last != want || d.After(i+1) != want {
			t.Errorf("failure %d: Next gives %s and After %s, want %s", i+1, last, d.After(i+1), want)
		}
	}
	if none, many := d.After(0), d.After(math.MaxInt); none != 0 || many != d.Max {
		t.Errorf("no failure waits %s and countless wait %s, want 0s and %s", none, many, d.Max)
	}
}

func TestJitterOnlyShortens(t *testing.T) {
	seen := map[time.Duration]bool{}
	for range 100 {
		got := Jitter(time.Second, 0.2)
		if got < 800*time.Millisecond || got > time.Second {
			t.Fatalf("got %s, want 800ms to 1s", got)
		}
		seen[got] = true
	}
	if len(seen) == 1 {
		t.Error("every wait was the same")
	}
}

func TestSleepEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	if err := Sleep(ctx, time.Nanosecond); err != nil {
		t.Errorf("a whole wait gave %v", err)
	}
	cancel()
	if err := Sleep(ctx, time.Hour); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled wait gave %v", err)
	}
}
