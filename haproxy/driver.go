// Package haproxy is the driver for HAProxy. Members change through the runtime API, and all
// else by a validated reload. The configuration file doubles as the record of what was applied.
//
// The driver decides with its state, and acts through three parts: the process, the configFile and the liveServers.
// Locks are taken in the order writer, configFile, and then process or state.
package haproxy

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/haproxy/socket"
	"github.com/pacer-lb/pacer/internal/audit"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// driver drives one HAProxy.
type driver struct {
	config         Config
	limits         *limits
	audit          auditor
	state          *sharedState
	process        *process
	file           *configFile
	watchdog       *watchdog
	endpointServer *endpointServer
	// background lasts until Close, for the supervisor and the watchdog.
	background     context.Context
	stopBackground func()

	// writer is the lock of HAProxy's one writer. It is held during I/O, and guards the fields below it.
	writer                       *semaphore.Weighted
	servers                      *liveServers
	ports                        ports
	startAt, repairAt, watchedAt time.Time
	supervised, watched, closed  bool
	// keepsForeign leaves an adopted configuration running until every service can replace it in one reload.
	keepsForeign bool
	// settingsLoadedAt is when the first sync came to wait for members alone.
	settingsLoadedAt time.Time
}

// limits are the times and counts that tests shorten.
type limits struct {
	// trialRetry is how long a check that members failed waits for its next trial on the same ones.
	trialRetry time.Duration
	// checkEvery is the watchdog's beat, and answerTime how long it waits for each answer.
	checkEvery, answerTime time.Duration
	// oldWorkers is how many workers of earlier configurations may live.
	oldWorkers int
	// handover is how long an HAProxy that has been replaced may keep its connections.
	handover time.Duration
}

var defaultLimits = limits{
	trialRetry: 30 * time.Second, checkEvery: time.Second, answerTime: 2 * time.Second, oldWorkers: 20, handover: time.Minute,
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
	if reason := st.withheld[conf.Stats]; reason != "" && reason != awaitingSync {
		facts.Problems = append(facts.Problems, "--haproxy-stats-address: "+reason)
	}
	if reason := st.withheld[conf.AppID]; reason != "" {
		facts.Problems = append(facts.Problems, "--haproxy-app-id-address: "+reason)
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
	st.plan = nil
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
		d.stopBackground()
		d.endpointServer.close()
		if !d.supervised { // Nothing was written, as in a dry run.
			return nil
		}
		err := d.file.save()
		if d.config.StopOnExit {
			err = errors.Join(err, d.process.stop(ctx))
		}
		return err
	})
}

// StopEarlier may follow Close.
func (d *driver) StopEarlier(ctx context.Context) error {
	if err := d.writer.Acquire(ctx, 1); err != nil {
		return err
	}
	defer d.writer.Release(1)
	if !d.process.managed || !d.process.alive() {
		return nil
	}
	if _, err := d.file.load(&d.ports); err != nil { // Another installation's is refused here.
		return err
	}
	return d.process.stop(ctx)
}

// write runs f as the one writer.
func (d *driver) write(ctx context.Context, f func(context.Context) error) error {
	if err := d.writer.Acquire(ctx, 1); err != nil {
		return err
	}
	defer d.writer.Release(1)
	if d.closed {
		return errors.New("the HAProxy driver is closed")
	}
	return f(ctx)
}

// auditor records the writes to one HAProxy.
type auditor struct {
	device string
	log    *audit.Log
}

func (a auditor) record(ctx context.Context, service, why string, change balancer.Change, outcome error) {
	entry := audit.Entry{Target: a.device, Service: service, Change: change, Why: why}
	a.log.Outcome(ctx, entry, outcome, socket.Refused(outcome) || rejected(outcome))
}

// Holdings goes by the record, where a server that only waits for its first check is ready.
func (d *driver) Holdings() (holdings []balancer.Holding, complete bool) {
	st := d.state.lock()
	defer d.state.unlock()
	for name, have := range st.applied {
		holding := balancer.Holding{Service: name}
		for _, m := range have.Members {
			member := balancer.HeldMember{Address: m.Address, Weight: m.Weight, Pod: m.Pod}
			if server, ok := st.live[have.Proxy.Name][conf.ServerName(m.Address)]; ok {
				member.Down = healthOf(server, m) == balancer.Unhealthy
			}
			switch {
			case m.ByHand != "" && !m.ByOperator: // It stays off in any case.
			case m.State == conf.Maint:
				member.Drain = v1alpha1.DrainOffline
			case m.State == conf.Drain, m.Weight == 0:
				member.Drain = v1alpha1.DrainDisable
			}
			holding.Members = append(holding.Members, member)
		}
		holdings = append(holdings, holding)
	}
	return holdings, true
}

func (d *driver) Survey() (survey balancer.Survey) {
	st := d.state.lock()
	defer d.state.unlock()
	ours := make(map[string]bool, len(st.applied))
	for name, s := range st.applied {
		ours[s.Proxy.Name] = true
		if st.wants[name] == nil {
			orphan := v1alpha1.Orphan{Service: name, Origin: s.Origin, Group: s.Group, Object: "backend " + s.Proxy.Name}
			for _, server := range st.live[s.Proxy.Name] {
				orphan.Up = orphan.Up || (server.Checked && !server.Down && !server.Maint && !server.Drain)
			}
			if hasPods(s) {
				orphan.Group = "" // It may have outlived its app, so only a person may retire it.
			}
			survey.Orphans = append(survey.Orphans, orphan)
		}
	}
	for backend := range st.live {
		if !ours[backend] && backend != conf.Endpoints {
			survey.Unclaimed = append(survey.Unclaimed, "backend "+backend)
		}
	}
	slices.SortFunc(survey.Orphans, func(a, b v1alpha1.Orphan) int {
		return cmp.Or(cmp.Compare(a.Origin, b.Origin), cmp.Compare(a.Service, b.Service))
	})
	slices.Sort(survey.Unclaimed)
	return survey
}
