package haproxy

import (
	"cmp"
	"context"
	"net/netip"
	"time"

	"github.com/pacer-lb/pacer/internal/balancer"
)

// StopStarted stops the HAProxy in a driver's directory, if there is one, whichever driver started it.
func StopStarted(d balancer.Driver) error {
	return d.(*driver).process.stop(context.Background())
}

// Hurry shortens the driver's waits.
func Hurry(d balancer.Driver, with Limits) {
	own := d.(*driver)
	own.limits.trialRetry = 0
	own.state.with(func(st *state) { st.limiter = newReloadLimiter(cmp.Or(with.ReloadEvery, time.Nanosecond)) })
	own.limits.checkEvery = cmp.Or(with.LookEvery, own.limits.checkEvery)
	own.limits.answerTime = cmp.Or(with.AnswerTime, time.Minute) // A busy machine is no hang.
	own.limits.oldWorkers = cmp.Or(with.OldWorkers, own.limits.oldWorkers)
	own.limits.handover = cmp.Or(with.Handover, own.limits.handover)
}

// Limits are those that a test sets.
type Limits struct {
	ReloadEvery, LookEvery, AnswerTime, Handover time.Duration
	OldWorkers                                   int
}

// Family returns the pids of the HAProxies on a driver's file.
func Family(d balancer.Driver) (pids []int) {
	for _, r := range d.(*driver).process.list() {
		pids = append(pids, r.pid)
	}
	return pids
}

// TryPort is the test that precedes a reload.
func TryPort(address netip.AddrPort) error { return ports{}.testBind(address) }
