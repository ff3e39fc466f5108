package haproxy

import (
	"maps"
	"slices"
	"time"

	"golang.org/x/time/rate"
)

const (
	reloadBurst = 10
	// A service starts serviceBurst reloads freely. For each further one its wait doubles, up to
	// 2^maxDoublings times the usual space, and that long a calm takes one off its count.
	serviceBurst = 5
	maxDoublings = 7
)

// pace spaces out reloads, as each leaves a worker behind. A service that has to wait still joins the reloads of others.
type pace struct {
	every   time.Duration
	all     *rate.Limiter
	streaks map[string]streak
	waiting map[string]bool
}

// streak counts the reloads that one service has started lately.
type streak struct {
	count float64
	last  time.Time
}

func newPace(every time.Duration) *pace {
	return &pace{every: every, all: rate.NewLimiter(rate.Every(every), reloadBurst), streaks: map[string]streak{}, waiting: map[string]bool{}}
}

// recent is a streak's count, less what time has taken off.
func (p *pace) recent(s streak, now time.Time) float64 {
	return max(0, s.count-float64(now.Sub(s.last))/float64(p.every<<maxDoublings))
}

// restless reports whether a service must wait because of its own changes.
func (p *pace) restless(name string, now time.Time) bool {
	s := p.streaks[name]
	excess := int(s.count+0.5) - serviceBurst
	return excess >= 0 && now.Sub(s.last) < p.every<<min(excess, maxDoublings)
}

// allow reports whether a service may start a reload now, and counts it if so.
func (p *pace) allow(name string, now time.Time) bool {
	if p.restless(name, now) || !p.all.AllowN(now, 1) {
		p.waiting[name] = true
		return false
	}
	delete(p.waiting, name)
	maps.DeleteFunc(p.streaks, func(_ string, s streak) bool { return p.recent(s, now) == 0 })
	p.streaks[name] = streak{count: p.recent(p.streaks[name], now) + 1, last: now}
	return true
}

// released returns the services that were waiting, once a reload has taken them along.
func (p *pace) released() []string {
	names := slices.Sorted(maps.Keys(p.waiting))
	clear(p.waiting)
	return names
}
