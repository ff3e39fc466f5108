package bigip

import (
	"slices"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/routing"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// A device compiles a policy anew for each write. So while many services are joining a listener, as in a first sync,
// they wait for each other. A service that comes alone does not wait, nor does any change but a first route.
const (
	// burstFreeWrites are made at once, before a burst is known to be one.
	burstFreeWrites = 2
	// burstQuiet without a newcomer ends the wait, and burstGap the burst.
	burstQuiet = time.Second
	burstGap   = 5 * time.Second
	// burstMaxWait bounds the wait, however many more are coming.
	burstMaxWait = 10 * time.Second
)

var errBatched = balancer.Refuse(v1alpha1.ReasonProgressing, "waiting to write its routes together with those of other services")

// burst is the latest run of services that joined a listener.
type burst struct {
	writes                    int
	lastArrival, waitingSince time.Time
}

// awaitOthers returns errBatched if the service should wait.
func (j *job) awaitOthers(l shared) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	table := j.model.table(l)
	if j.joined || routing.AnyOpen(table.Of(j.Name)) || !routing.AnyOpen(j.planLocked().edits[l]) {
		return nil
	}
	now := j.now()
	b := j.bursts[l]
	if !j.arrived {
		if now.Sub(b.lastArrival) > burstGap && b.waitingSince.IsZero() {
			b = burst{}
		}
		j.arrived, b.lastArrival = true, now
	}
	if b.waitingSince.IsZero() {
		b.waitingSince = now
	}
	moreToCome := slices.ContainsFunc(j.claims.rivals(j.claims.byAddress[l.addrPort()], j.want), func(w *want) bool {
		return !w.tried && w.desired.shares() && !routing.AnyOpen(table.Of(w.Name))
	})
	over := !moreToCome && (b.writes < burstFreeWrites || now.Sub(b.lastArrival) >= burstQuiet)
	if j.joined = over || now.Sub(b.waitingSince) >= burstMaxWait; j.joined {
		b.writes, b.waitingSince = b.writes+1, time.Time{}
	}
	j.bursts[l] = b
	if !j.joined {
		return errBatched
	}
	return nil
}

// sharedReadIsDue spares a unit that waits for a sync a read of the whole policy for each of its services. It needs mu.
func (j *job) sharedReadIsDue() bool {
	due := j.now().Sub(j.sharedRead) >= burstQuiet
	if due {
		j.sharedRead = j.now()
	}
	return due
}
