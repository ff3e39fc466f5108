// Package haproxy is the driver for HAProxy. Members change through the runtime API, and all
// else by a validated reload. The configuration file doubles as the record of what was applied.
package haproxy

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/haproxy/socket"
	"github.com/pacer-lb/pacer/internal/audit"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// driver drives one HAProxy.
type driver struct {
	config  Config
	limits  limits
	path    string
	client  socket.Client
	process process
	// reserved are the addresses that the template binds.
	reserved []netip.AddrPort

	alarms chan error
	// loading says that pacer is starting or reloading HAProxy.
	loading atomic.Bool

	// writer is the lock of HAProxy's one writer. It is held during I/O, and guards the fields below it.
	writer chan struct{}
	// held are the addresses that the running HAProxy listens on.
	held []netip.AddrPort
	// fileLost says that HAProxy runs a file of pacer's which is gone, so any port in use may be its own.
	fileLost bool
	// worker is the pid of the worker whose servers were last put in order, and master that of its master.
	worker, master int
	// leaving names the backends with servers that wait to be deleted.
	leaving                      map[string]bool
	oldWorkers                   map[int]oldWorker
	startAt, repairAt, watchedAt time.Time
	stopSupervisor, stopWatchdog func()
	closed                       bool

	// saving is held while the file is read or written, and guards the fields below it. It comes after writer.
	saving sync.Mutex
	// saved is the text that the file should hold. It is nil until the file is pacer's.
	saved    []byte
	renderer conf.Renderer

	// mu guards the rest. It is never held during I/O.
	mu       sync.Mutex
	facts    balancer.Facts
	frame    conf.Frame
	wants    map[string]*want
	applied  map[string]*conf.Service
	withheld map[string]string
	// live holds the current worker's servers by backend.
	live         map[string]socket.Backend
	certificates map[string]certificate
	// settled is nil when it must be worked out again.
	settled *settlement
	// waiters are the services whose last Apply found a name, port or route taken.
	waiters  map[string]bool
	problems map[string]error
	// verified says that the record has been read, and unsaved that the file is behind it.
	verified, unsaved bool
	// outdated says that HAProxy runs something other than the record, so a reload is due.
	running, outdated bool
	// trouble is why the watchdog finds HAProxy unusable.
	trouble      error
	predecessors predecessors
	pace         *pace
	// foreign says that the worker runs a configuration which pacer did not write.
	foreign bool
}

// want is one service's request, with what the driver remembers of trying it.
type want struct {
	*balancer.Service
	desired
	// leaving says that the service is absent, or has moved to another balancer.
	leaving bool
	// misplaced is set when the settings name other groups, and no HAProxy of those serves them yet.
	misplaced *balancer.Refusal

	// refused is why the settings were left out. They wait for the service's own next Apply.
	refused *balancer.Refusal
	// failure is the latest reload that failed on these settings alone.
	failure failure
	// alone says that a reload with these settings failed, so they share none until the fault is found.
	alone       bool
	connections map[netip.AddrPort]int64
	// trial is the latest trial of these settings' check.
	trial trial
	// made holds what a reload changed, which another service's Apply may have run.
	made []balancer.Change
}

// The subjects of problems.
const (
	problemStart  = "start"
	problemReload = "reload"
	problemSave   = "save"
)

func (d *driver) managed() bool { return d.config.MasterSocket == "" }

func (d *driver) isRunning() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.running
}

func (d *driver) Facts() balancer.Facts {
	d.mu.Lock()
	defer d.mu.Unlock()
	facts := d.facts
	for _, subject := range slices.Sorted(maps.Keys(d.problems)) {
		facts.Problems = append(facts.Problems, d.problems[subject].Error())
	}
	if reason := d.withheld[conf.Stats]; reason != "" {
		facts.Problems = append(facts.Problems, "--haproxy-stats-address: "+reason)
	}
	return facts
}

// note records or, with nil, clears a problem. It returns err.
func (d *driver) note(subject string, err error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.problems[subject] = err; err == nil {
		delete(d.problems, subject)
	}
	return err
}

func (d *driver) Want(svc *balancer.Service) {
	d.mu.Lock()
	defer d.mu.Unlock()
	old := d.wants[svc.Name]
	if old != nil && svc.Repeats(old.Service) && (old.misplaced == nil || !svc.OnOtherHAProxy || old.Generation > svc.Generation) {
		return
	}
	w := d.newWant(svc)
	d.wants[svc.Name] = w
	if old != nil && old.leaving == w.leaving && old.Paused == w.Paused && old.Deleted == w.Deleted && sameProxy(old.proxy, w.proxy) {
		w.refused, w.failure, w.alone, w.trial = old.refused, old.failure, old.alone, old.trial
	} else {
		d.settled = nil
	}
}

// newWant needs mu.
func (d *driver) newWant(svc *balancer.Service) *want {
	w := &want{Service: svc, leaving: svc.Absent}
	if !svc.Absent && svc.Settings != nil {
		status := v1alpha1.LoadBalancerStatus{Driver: v1alpha1.DriverHAProxy, Groups: d.facts.Groups}
		switch {
		case status.Serves(svc.Settings):
			w.desired = desire(svc.Settings, svc.Weighted, d.frame)
			w.refuseWildcard(svc, d.frame)
		case svc.Settings.HAProxy == nil || svc.OnOtherHAProxy:
			w.leaving = true
		default: // A slip in a group's name must not remove what is serving.
			w.misplaced = balancer.Refuse(v1alpha1.ReasonMisconfigured, "this HAProxy has the groups %q, but goes on serving until one of %q has taken over",
				d.facts.Groups, svc.Settings.HAProxy.Groups)
		}
	}
	return w
}

func (d *driver) Forget(name string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.wants, name)
	d.settled = nil
}

func (d *driver) Check(name string) balancer.Report {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.check(name)
}

// check needs mu.
func (d *driver) check(name string) balancer.Report {
	if w := d.wants[name]; w != nil && d.verified {
		return d.report(w)
	}
	return balancer.Report{}
}

func (d *driver) Survey() (survey balancer.Survey) {
	d.mu.Lock()
	defer d.mu.Unlock()
	ours := make(map[string]bool, len(d.applied))
	for name, s := range d.applied {
		ours[s.Proxy.Name] = true
		if d.wants[name] == nil {
			orphan := v1alpha1.Orphan{Service: name, Origin: s.Origin, Group: s.Group, Object: "backend " + s.Proxy.Name}
			for _, server := range d.live[s.Proxy.Name] {
				orphan.Up = orphan.Up || (server.Checked && !server.Down && !server.Maint && !server.Drain)
			}
			if hasPods(s) {
				orphan.Group = "" // It may have outlived its app, so only a person may retire it.
			}
			survey.Orphans = append(survey.Orphans, orphan)
		}
	}
	for backend := range d.live {
		if !ours[backend] {
			survey.Unclaimed = append(survey.Unclaimed, "backend "+backend)
		}
	}
	slices.SortFunc(survey.Orphans, func(a, b v1alpha1.Orphan) int {
		return cmp.Or(cmp.Compare(a.Origin, b.Origin), cmp.Compare(a.Service, b.Service))
	})
	slices.Sort(survey.Unclaimed)
	return survey
}

// MarkUnsaved has nothing to do: where the file is behind, Check finds it.
func (d *driver) MarkUnsaved() {}

// Close writes what the file lacks even without save, as only an Apply can have left it behind.
func (d *driver) Close(ctx context.Context, _ bool) error {
	// Stopping must not be skipped because shutdown has used up its time.
	ctx = context.WithoutCancel(ctx)
	return d.write(ctx, func() error {
		d.closed = true
		if d.stopWatchdog != nil {
			d.stopWatchdog()
		}
		if d.stopSupervisor == nil { // Nothing was written, as in a dry run.
			return nil
		}
		d.stopSupervisor()
		err := d.save()
		if d.managed() && d.config.StopOnExit {
			err = errors.Join(err, d.stop(ctx))
		}
		return err
	})
}

var errClosed = errors.New("the HAProxy driver is closed")

// write runs f as the one writer.
func (d *driver) write(ctx context.Context, f func() error) error {
	select {
	case d.writer <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { <-d.writer }()
	if d.closed {
		return errClosed
	}
	return f()
}

// locked runs f under mu.
func (d *driver) locked(f func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	f()
}

func (d *driver) audit(ctx context.Context, service, why string, change balancer.Change, outcome error) {
	entry := audit.Entry{Target: d.facts.Name, Service: service, Change: change, Why: why, Result: audit.Done}
	if outcome != nil {
		entry.Result, entry.Error = audit.Unknown, outcome.Error()
		if socket.Refused(outcome) || rejected(outcome) {
			entry.Result = audit.Refused
		}
	}
	if err := d.config.Audit.Record(entry); err != nil {
		ctrllog.FromContext(ctx).Error(err, "A write was not recorded", "change", change.String())
	}
}
