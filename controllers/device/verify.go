package device

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/core/summary"
	"github.com/pacer-lb/pacer/internal/progress"
	"github.com/pacer-lb/pacer/internal/transport/backoff"
)

const (
	cleanUpPeriod = 250 * time.Millisecond
	// urgentRepairs of each verify rank as changes, so that churn cannot starve repair, nor a wiped device delay changes.
	// One that has waited a whole interval, behind a stream of dead members, ranks with those.
	urgentRepairs = 20
)

var verifyRetries = backoff.Doubling{First: 2 * firstRetry, Max: maxTransientRetry}

// health is what is known of the device as a whole.
type health struct {
	// verified says that the driver has a model of the device, as of lastVerify.
	verified   bool
	lastVerify time.Time
	// down is why the device cannot be used. unread is why the last verify failed although it answers.
	down, unread error
	pending      int32
}

// state is a snapshot for one reconcile.
type state struct {
	health
	paused, dryRun bool
}

func (s state) writable() bool { return s.verified && s.down == nil && !s.paused && !s.dryRun }

func (l *loop) state() state {
	l.mu.Lock()
	defer l.mu.Unlock()
	return state{l.health, l.paused, l.DryRun}
}

func reasonOf(err error) string {
	if fault, ok := errors.AsType[*balancer.Fault](err); ok {
		return fault.Reason
	}
	return v1alpha1.ReasonUnreachable
}

// watchDevice verifies on a timer, and probes whenever a write suggests that the device has gone.
func (l *loop) watchDevice(ctx context.Context) {
	var due time.Time
	failures := 0
	for ctx.Err() == nil {
		if !l.alarmed.Swap(false) && time.Now().Before(due) {
			if err := l.driver.Probe(ctx); err != nil {
				l.setDown(ctx, err)
				due = time.Time{}
			}
			pause(ctx, time.Until(due), l.probe)
			continue
		}
		started := time.Now()
		ok, load := l.verify(ctx)
		// A device that is slow to read gets as long again for its other work.
		due = time.Now().Add(load)
		if ok {
			failures = 0
			due = started.Add(max(backoff.Jitter(l.VerifyInterval, 0.1), due.Sub(started)))
		} else {
			failures++
			pause(ctx, backoff.Jitter(verifyRetries.After(failures), 0.5), nil)
		}
		pause(ctx, time.Until(due), l.probe)
	}
}

// verify also returns how long it kept the device busy, which is not at all if the device is away.
func (l *loop) verify(ctx context.Context) (ok bool, load time.Duration) {
	ctx, end := progress.Begin(ctx, l.name+"/verify")
	defer end()
	before := l.state()
	if before.down != nil {
		if err := l.driver.Probe(ctx); err != nil {
			l.setDown(ctx, err)
			return false, 0
		}
	}
	started := time.Now()
	err := l.driver.Verify(ctx)
	load = time.Since(started)
	if err != nil {
		if !l.verifyFailed(ctx, err) {
			load = 0
		}
		return false, load
	}
	l.mu.Lock()
	l.health = health{verified: true, lastVerify: time.Now(), pending: l.health.pending}
	l.surveyed = false
	l.mu.Unlock()
	if !before.verified || before.down != nil || before.unread != nil {
		l.log.Info("The device is verified", "version", l.driver.Facts().Version)
	}
	l.followDevice(ctx)
	l.compare(ctx, !before.verified || before.down != nil)
	up.WithLabelValues(l.name).Set(1)
	lastVerify.WithLabelValues(l.name).SetToCurrentTime()
	verifies.WithLabelValues(l.name).Inc()
	wake(l.changed)
	return true, load
}

// verifyFailed lets changes go on from the last model if the device still answers: a large read can fail where small writes work.
func (l *loop) verifyFailed(ctx context.Context, err error) (answers bool) {
	if ctx.Err() != nil {
		return false
	}
	countError(l.name, "verify")
	if probeErr := l.driver.Probe(ctx); probeErr != nil {
		l.setDown(ctx, probeErr)
		return false
	}
	before := l.state()
	if !before.verified {
		l.setDown(ctx, err)
		return true
	}
	if before.unread == nil {
		l.log.Error(err, "Cannot verify the device; changes go on")
	}
	l.mu.Lock()
	l.health.down, l.health.unread = nil, err
	l.mu.Unlock()
	up.WithLabelValues(l.name).Set(1)
	if before.down != nil {
		l.compare(ctx, true)
	}
	wake(l.changed)
	return true
}

func (l *loop) setDown(ctx context.Context, err error) {
	if ctx.Err() != nil {
		return
	}
	l.mu.Lock()
	was := l.health.down
	// One outage keeps its first wording, or each retry would rewrite the status.
	changed := was == nil || reasonOf(was) != reasonOf(err)
	if changed {
		l.health.down = err
	}
	l.mu.Unlock()
	up.WithLabelValues(l.name).Set(0)
	if !changed {
		return
	}
	l.log.Error(err, "Cannot use the device; what it has keeps serving", "reason", reasonOf(err))
	for _, svc := range cachedServices(ctx, l.store) {
		l.enqueue(prioritySweep, svc.Name)
	}
	wake(l.changed)
}

// compare queues the services that differ from the device or from their status, or all of them.
func (l *loop) compare(ctx context.Context, all bool) {
	state := l.state()
	var urgent int
	var blocked int32
	services := cachedServices(ctx, l.store)
	for i := range services {
		obj := &services[i]
		if l.inheritanceMayEnd(obj) {
			l.enqueue(prioritySweep, obj.Name)
		}
		report := l.driver.Check(obj.Name)
		priority := prioritySweep
		if len(report.Pending) > 0 {
			acting := state.writable() && !obj.Spec.Paused
			if !acting && len(report.Differences()) > 0 {
				blocked++
			}
			if report.Err == nil && report.Service.Generation == obj.Generation && summary.Accepted(obj, l.name) {
				rank := priorityChange
				if acting && l.repairOverdue(obj.Name) {
					rank = priorityRemoval
				} else if !report.Reweighs() && !onlyAddsCheckedMembers(obj.Status.Device(l.name), report.Pending) {
					l.noteDrift(obj.Name, report.Differences())
				}
				urgent++
				if urgent <= urgentRepairs {
					priority = rank
				}
				if priority == priorityRemoval {
					l.enqueueOwed(obj.Name)
				}
			} else if removesMember(report) { // It died during an outage, or while pacer was down.
				priority = priorityRemoval
			}
			if acting {
				l.enqueue(priority, obj.Name)
				continue
			}
		}
		if all || obj.Status.ObservedGeneration != obj.Generation || obj.Spec.State == v1alpha1.StateAbsent ||
			!equality.Semantic.DeepEqual(obj.Status.Device(l.name), l.entry(obj, report, state)) {
			l.enqueue(priority, obj.Name)
		}
	}
	l.mu.Lock()
	l.health.pending = blocked
	l.mu.Unlock()
	pending.WithLabelValues(l.name).Set(float64(blocked))
}

func removesMember(report balancer.Report) bool {
	return slices.ContainsFunc(report.Pending, balancer.Change.RemovesMember)
}

// repairOverdue reports whether an earlier verify queued a repair that has not had its turn, and notes this one.
func (l *loop) repairOverdue(name string) bool {
	_, waiting := l.repairs.LoadOrStore(name, nil)
	return waiting
}

// followAlarms shows a failure at once, although the other loops may be waiting for the device or be paused.
func (l *loop) followAlarms(ctx context.Context) {
	driver, ok := l.driver.(balancer.Alarmer)
	if !ok {
		return
	}
	for {
		select {
		case <-ctx.Done():
			return
		case err := <-driver.Alarms():
			l.setDown(ctx, err)
			l.alarmed.Store(true)
			wake(l.probe)
		}
	}
}

// keepCleaningUp gives the driver its turns for deferred work.
func (l *loop) keepCleaningUp(ctx context.Context) {
	failing := false
	for pause(ctx, cleanUpPeriod, nil) {
		err := progress.Do(ctx, l.name+"/tidy", "", func(ctx context.Context) error {
			if !l.state().writable() {
				return nil
			}
			return l.driver.CleanUp(ctx)
		})
		if err != nil && ctx.Err() == nil {
			countError(l.name, "tidy")
			wake(l.probe)
			if !failing {
				l.log.Error(err, "Deferred work on the device failed; will retry")
			}
		}
		failing = err != nil
	}
}
