// Package haproxy is the driver for HAProxy. Members change through the runtime API, and all
// else by a validated reload. The configuration file doubles as the record of what was applied.
//
// The driver decides with its state, and acts through three parts: the process, the configFile and the liveServers.
// Locks are taken in the order writer, configFile, and then process or state.
package haproxy

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/haproxy/socket"
	"github.com/pacer-lb/pacer/internal/audit"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// driver drives one HAProxy.
type driver struct {
	config   Config
	limits   *limits
	audit    auditor
	state    *sharedState
	process  *process
	file     *configFile
	watchdog *watchdog

	// writer is the lock of HAProxy's one writer. It is held during I/O, and guards the fields below it.
	writer                       chan struct{}
	servers                      *liveServers
	ports                        ports
	startAt, repairAt, watchedAt time.Time
	stopSupervisor               func()
	closed                       bool
}

// limits are the times and counts that tests shorten.
type limits struct {
	// trialRetry is how long a check that members failed waits for its next trial on the same ones.
	trialRetry time.Duration
	// lookEvery is the watchdog's beat, and answerTime how long it waits for each answer.
	lookEvery, answerTime time.Duration
	// reloadEvery spaces out the reloads that come after a burst.
	reloadEvery time.Duration
	// oldWorkers is how many workers of earlier configurations may live.
	oldWorkers int
	// handover is how long an HAProxy that has been replaced may keep its connections.
	handover time.Duration
}

var defaultLimits = limits{
	trialRetry: 30 * time.Second, lookEvery: time.Second, answerTime: 2 * time.Second,
	reloadEvery: time.Second, oldWorkers: 20, handover: time.Minute,
}

func (d *driver) Facts() balancer.Facts {
	st := d.state.lock()
	defer d.state.unlock()
	facts := st.facts
	for _, subject := range slices.Sorted(maps.Keys(st.problems)) {
		if err := st.problems[subject]; err != nil {
			facts.Problems = append(facts.Problems, err.Error())
		}
	}
	if reason := st.withheld[conf.Stats]; reason != "" {
		facts.Problems = append(facts.Problems, "--haproxy-stats-address: "+reason)
	}
	return facts
}

func (d *driver) Want(svc *balancer.Service) {
	d.state.with(func(st *state) { st.want(svc) })
}

func (d *driver) Forget(name string) {
	st := d.state.lock()
	defer d.state.unlock()
	delete(st.wants, name)
	st.settled = nil
}

func (d *driver) Check(name string) balancer.Report {
	defer d.state.unlock()
	return d.state.lock().check(name)
}

// MarkUnsaved has nothing to do: where the file is behind, Check finds it.
func (d *driver) MarkUnsaved() {}

// Close writes what the file lacks even without save, as only an Apply can have left it behind.
func (d *driver) Close(ctx context.Context, _ bool) error {
	// Stopping must not be skipped because shutdown has used up its time.
	ctx = context.WithoutCancel(ctx)
	return d.write(ctx, func(ctx context.Context) error {
		d.closed = true
		if d.watchdog.stop != nil {
			d.watchdog.stop()
		}
		if d.stopSupervisor == nil { // Nothing was written, as in a dry run.
			return nil
		}
		d.stopSupervisor()
		err := d.file.save()
		if d.config.StopOnExit {
			err = errors.Join(err, d.process.stop(ctx))
		}
		return err
	})
}

var errClosed = errors.New("the HAProxy driver is closed")

// write runs f as the one writer.
func (d *driver) write(ctx context.Context, f func(context.Context) error) error {
	select {
	case d.writer <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { <-d.writer }()
	if d.closed {
		return errClosed
	}
	return f(ctx)
}

// auditor records the writes to one HAProxy.
type auditor struct {
	device string
	log    *audit.Log
}

func (a auditor) record(ctx context.Context, service, why string, change balancer.Change, outcome error) {
	entry := audit.Entry{Target: a.device, Service: service, Change: change, Why: why, Result: audit.Done}
	if outcome != nil {
		entry.Result, entry.Error = audit.Unknown, outcome.Error()
		if socket.Refused(outcome) || rejected(outcome) {
			entry.Result = audit.Refused
		}
	}
	if err := a.log.Record(entry); err != nil {
		ctrllog.FromContext(ctx).Error(err, "A write was not recorded", "change", change.String())
	}
}
