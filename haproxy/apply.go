package haproxy

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/haproxy/socket"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// firstCheckWait is how long an Apply waits for first checks. A later Apply admits the servers that are slower.
const firstCheckWait = 400 * time.Millisecond

// job is one Apply of one service.
type job struct {
	*driver
	name, why string
	made      []balancer.Change
	// added holds when this job added each server, or found it waiting for a check.
	added   map[netip.AddrPort]time.Time
	joining bool
	// released are the services that waited for a reload, until this job's.
	released []string
	// refused is HAProxy's first refusal of a member change.
	refused error
}

func (d *driver) Apply(ctx context.Context, name, why string) balancer.Report {
	j := &job{driver: d, name: name, why: why, added: map[netip.AddrPort]time.Time{}}
	before := d.Check(name)
	absent := before.Placement == nil && before.Err == nil && len(before.Pending) == 0
	if before.Service == nil || before.Service.Paused || absent {
		return j.conclude()
	}
	d.state.with(func(st *state) {
		if w := st.wants[name]; w != nil { // Someone may have undone a drain since its count of zero.
			w.connections = nil
		}
	})
	err := j.proveCheck(ctx)
	if err == nil {
		err = d.write(ctx, j.run)
	}
	// The lock is free between looks, so that one slow task holds up no other service.
	for deadline := time.Now().Add(firstCheckWait); err == nil && j.joining && len(j.added) > 0 && time.Now().Before(deadline); {
		time.Sleep(4 * time.Millisecond)
		err = d.write(ctx, j.followMembers)
	}
	var countErr error
	if err == nil && d.Check(name).Draining {
		countErr = d.write(ctx, func(ctx context.Context) error { return d.countConnections(ctx, name) })
	}
	if err == nil {
		d.takeSample(ctx, name)
	}

	report := j.conclude()
	switch {
	case err != nil:
		report.Err = err
	case report.Err != nil:
	case j.refused != nil:
		report.Err = balancer.Refuse(v1alpha1.ReasonRefused, "%v", j.refused)
	case len(report.Pending) > 0:
		report.Err = balancer.Refuse(v1alpha1.ReasonProgressing, "waiting to %s", report.Pending[0])
	case countErr != nil:
		report.Warnings = append(report.Warnings, "connections are unknown: "+countErr.Error())
	}
	return report
}

// conclude reports and joins the waiters in one step, so that no handover can slip between the two.
func (j *job) conclude() balancer.Report {
	st := j.state.lock()
	defer j.state.unlock()
	j.collect(st)
	report := st.check(j.name)
	report.Made = j.made
	report.Wake = slices.Concat(st.wakeWaiters(j.name), st.wakeLocked(j.name), j.released)
	return report
}

// collect takes credit for what reloads have changed in the service.
func (j *job) collect(st *state) {
	if w := st.wants[j.name]; w != nil {
		j.made = append(j.made, w.made...)
		w.made = nil
	}
}

// run has members go first, so that they follow their tasks whatever becomes of the settings.
func (j *job) run(ctx context.Context) error {
	if err := j.startAndFollow(ctx); err != nil {
		return err
	}
	if err := j.followSwitch(ctx); err != nil {
		return err
	}
	if j.keepsForeign || !j.mayReload() {
		return nil
	}
	if err := j.reload(ctx, j.name, j.why); err != nil {
		return err
	}
	j.state.with(func(st *state) {
		j.collect(st)
		j.released = st.limiter.released()
	})
	if err := j.followSwitch(ctx); err != nil { // The reload may have refused a guard.
		return err
	}
	j.refused = nil
	return j.followMembers(ctx)
}

func (j *job) startAndFollow(ctx context.Context) error {
	if err := j.ensureRunning(ctx); err != nil {
		return err
	}
	return j.followMembers(ctx)
}

// mayReload reports whether the service needs a reload and may start one now, and counts it if so.
func (j *job) mayReload() bool {
	st := j.state.lock()
	defer j.state.unlock()
	w := st.active(j.name)
	if w == nil {
		return false
	}
	if w.refused != nil && time.Now().After(w.retryAt) { // The port may be free by now, or the certificate there.
		w.refused = nil
		st.plan = nil
	}
	return st.needsReload(w) && st.refusal(w) == nil && st.limiter.allow(j.name, time.Now())
}

// followMembers reads the backend before it writes, so a lost reply or someone's edit misleads nothing.
func (j *job) followMembers(ctx context.Context) error {
	j.joining = false
	var have *conf.Service
	j.state.with(func(st *state) { have = st.applied[j.name] })
	if have == nil {
		return nil
	}
	err := j.servers.read(ctx, have)
	if socket.Refused(err) { // Something has loaded another configuration.
		j.state.markOutdated()
		err = cmp.Or(j.repair(ctx), j.servers.read(ctx, have))
	}
	if err != nil {
		return err
	}
	var next *conf.Service
	var live socket.Backend
	j.state.with(func(st *state) {
		have = st.applied[j.name]
		if w := st.active(j.name); w != nil && !w.leaving {
			next = st.record(w, have.Proxy)
			live = st.live[have.Proxy.Name]
		}
	})
	if next == nil {
		return nil
	}
	stale := markStale(next, live)
	changes := recordChanges(have, next)
	if len(changes) > 0 || !slices.Equal(have.Members, next.Members) {
		j.remember(have, next)
	}
	if err := j.dropStale(ctx, next, live, stale); err != nil {
		return err
	}
	if err := j.servers.followCookies(ctx, next, live); err != nil {
		return err
	}
	plan := planMembers(next, live)
	if len(changes) > 0 && len(plan.changes()) == 0 {
		j.made = append(j.made, changes...)
		j.audit.record(ctx, j.name, j.why, changes[0], nil)
	}
	if err := j.addAgain(ctx, next, live); err != nil {
		return err
	}
	j.joining = plan.joining
	if len(plan.steps) == 0 {
		return nil
	}
	if err := j.runSteps(ctx, plan.steps); err != nil {
		return err
	}
	return j.servers.read(ctx, have)
}

// remember leaves the file to the supervisor, as writing it costs the size of the estate. Only a
// new drain cannot wait: a task may be killed on the strength of it.
func (j *job) remember(have, next *conf.Service) {
	j.state.with(func(st *state) { st.update(next) })
	if slices.ContainsFunc(next.Members, func(m conf.Member) bool {
		before, _ := have.Member(m.Address)
		return m.Level() != conf.Ready && m.Level() != before.Level()
	}) {
		_ = j.file.save() // A full disk shows among the problems, and must not keep traffic on a dying task.
	}
}

func (j *job) runSteps(ctx context.Context, steps []step) error {
	for _, s := range steps {
		switch err := j.servers.run(ctx, j.name, j.why, s); {
		case socket.Refused(err):
			j.refused = cmp.Or(j.refused, errors.New(s.String()+": "+err.Error()))
		case err != nil:
			return err
		default:
			j.made = append(j.made, s.Change)
			if s.Action == balancer.Create {
				j.added[s.address] = time.Now()
			}
		}
	}
	return nil
}

// followSwitch turns the service off or on, for a person or a guard.
// It reloads the settings that the service has, so that it works even while new ones are refused.
func (j *job) followSwitch(ctx context.Context) error {
	st := j.state.lock()
	have := st.applied[j.name]
	w := st.active(j.name)
	switched := switchChanges(w, have)
	changes := append(st.closureChanges(w, have), switched...)
	if len(changes) == 0 {
		j.state.unlock()
		return nil
	}
	next := st.withClosure(w, have)
	next.Disabled = have.Disabled != (len(switched) > 0)
	st.applied[j.name] = next
	st.outdated = true
	j.state.unlock()
	err := j.repair(ctx)
	if j.state.phase().outdated { // It was not loaded.
		j.state.with(func(st *state) { st.applied[j.name] = have })
		return err
	}
	j.made = append(j.made, changes...)
	j.audit.record(ctx, j.name, j.why, changes[0], nil)
	return err
}
