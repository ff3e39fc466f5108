package haproxy

import (
	"maps"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/pacer-lb/pacer/internal/transport/backoff"
)

const (
	reloadEvery = time.Second
	reloadBurst = 10
	// A service starts serviceBurst reloads freely. For each further one its wait doubles, up to
	// 2^maxDoublings times the usual space, and that long a calm takes one off its count.
	serviceBurst = 5
	maxDoublings = 7
)

// reloadLimiter spaces out reloads, as each leaves a worker behind. A service that has to wait still joins the reloads of others.
type reloadLimiter struct {
	// waits begins at the usual space between reloads.
	waits   backoff.Doubling
	all     *rate.Limiter
	streaks map[string]streak
	waiting map[string]bool
}

// streak counts the reloads that one service has started lately.
type streak struct {
	count float64
	last  time.Time
}

func newReloadLimiter(every time.Duration) *reloadLimiter {
	all := rate.NewLimiter(rate.Every(every), reloadBurst)
	waits := backoff.Doubling{First: every, Max: every << maxDoublings}
	return &reloadLimiter{waits: waits, all: all, streaks: map[string]streak{}, waiting: map[string]bool{}}
}

// recent is a streak's count, less what time has taken off.
func (l *reloadLimiter) recent(s streak, now time.Time) float64 {
	return max(0, s.count-float64(now.Sub(s.last))/float64(l.waits.Max))
}

// changesTooOften reports whether a service must wait because of its own changes.
func (l *reloadLimiter) changesTooOften(name string, now time.Time) bool {
	s := l.streaks[name]
	excess := int(s.count+0.5) - serviceBurst
	return excess >= 0 && now.Sub(s.last) < l.waits.After(excess+1)
}

// allow reports whether a service may start a reload now, and counts it if so.
func (l *reloadLimiter) allow(name string, now time.Time) bool {
	if l.changesTooOften(name, now) || !l.all.AllowN(now, 1) {
		l.waiting[name] = true
		return false
	}
	delete(l.waiting, name)
	maps.DeleteFunc(l.streaks, func(_ string, s streak) bool { return l.recent(s, now) == 0 })
	l.streaks[name] = streak{count: l.recent(l.streaks[name], now) + 1, last: now}
	return true
}

// released returns the services that were waiting, once a reload has taken them along.
func (l *reloadLimiter) released() []string {
	names := slices.Sorted(maps.Keys(l.waiting))
	clear(l.waiting)
	return names
}
