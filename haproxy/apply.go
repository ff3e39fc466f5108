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

// joinPatience is how long an Apply waits for first checks. A later Apply admits the servers that are slower.
const joinPatience = 400 * time.Millisecond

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
	if report := d.Check(name); report.Service == nil || report.Service.Paused || (report.Placement == nil && report.Err == nil && len(report.Pending) == 0) {
		return j.conclude()
	}
	d.locked(func() {
		if w := d.wants[name]; w != nil { // Someone may have undone a drain since its count of zero.
			w.connections = nil
		}
	})
	err := j.proveCheck(ctx)
	if err == nil {
		err = d.write(ctx, func() error { return j.run(ctx) })
	}
	// The lock is free between looks, so that one slow task holds up no other service.
	for deadline := time.Now().Add(joinPatience); err == nil && j.joining && len(j.added) > 0 && time.Now().Before(deadline); {
		time.Sleep(4 * time.Millisecond)
		err = d.write(ctx, func() error { return j.followMembers(ctx) })
	}
	var countErr error
	if err == nil && d.Check(name).Draining {
		countErr = d.write(ctx, func() error { return d.countConnections(ctx, name) })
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
func (j *job) conclude() (report balancer.Report) {
	j.collect()
	j.locked(func() {
		report = j.check(j.name)
		report.Made, report.Wake = j.made, append(j.freed(j.name), j.released...)
	})
	return report
}

// collect takes credit for what reloads have changed in the service.
func (j *job) collect() {
	j.locked(func() {
		if w := j.wants[j.name]; w != nil {
			j.made, w.made = append(j.made, w.made...), nil
		}
	})
}

// run has members go first, so that they follow their tasks whatever becomes of the settings.
func (j *job) run(ctx context.Context) error {
	if err := j.ensureRunning(ctx); err != nil {
		return err
	}
	if err := j.followMembers(ctx); err != nil {
		return err
	}
	if err := j.followSwitch(ctx); err != nil {
		return err
	}
	moves := false
	j.locked(func() {
		w := j.wants[j.name]
		if w == nil || w.Paused {
			return
		}
		if w.refused != nil && time.Since(w.failure.at) >= w.failure.wait { // The port may be free by now, or the certificate there.
			w.refused, j.settled = nil, nil
		}
		moves = j.needsReload(w) && j.refusal(w) == nil && j.pace.allow(j.name, time.Now())
	})
	if !moves {
		return nil
	}
	if err := j.reload(ctx, j.name, j.why); err != nil {
		return err
	}
	j.collect()
	j.locked(func() { j.released = j.pace.released() })
	j.refused = nil
	return j.followMembers(ctx)
}

// followMembers reads the backend before it writes, so a lost reply or someone's edit misleads nothing.
func (j *job) followMembers(ctx context.Context) error {
	j.joining = false
	var have *conf.Service
	j.locked(func() { have = j.applied[j.name] })
	if have == nil {
		return nil
	}
	err := j.readBackend(ctx, have)
	if socket.Refused(err) { // Something has loaded another configuration.
		j.locked(func() { j.outdated = true })
		err = cmp.Or(j.repair(ctx), j.readBackend(ctx, have))
	}
	if err != nil {
		return err
	}
	var next *conf.Service
	var live socket.Backend
	j.locked(func() {
		have = j.applied[j.name]
		if w := j.wants[j.name]; w != nil && !w.Paused && !w.leaving {
			next, live = j.record(w, have.Proxy), j.live[have.Proxy.Name]
		}
	})
	if next == nil {
		return nil
	}
	doubted := markDoubtful(next, live)
	changes := recordChanges(have, next)
	if len(changes) > 0 || !slices.Equal(have.Members, next.Members) {
		j.remember(have, next)
	}
	if err := j.dropDoubtful(ctx, next, live, doubted); err != nil {
		return err
	}
	plan := planMembers(next, live)
	if len(changes) > 0 && len(plan.changes()) == 0 {
		j.made = append(j.made, changes...)
		j.audit(ctx, j.name, j.why, changes[0], nil)
	}
	if err := j.addAgain(ctx, next, live); err != nil {
		return err
	}
	if j.joining = plan.joining; len(plan.steps) == 0 {
		return nil
	}
	if err := j.runSteps(ctx, plan.steps); err != nil {
		return err
	}
	return j.readBackend(ctx, have)
}

// remember leaves the file to the supervisor, as writing it costs the size of the estate. Only a
// new drain cannot wait: a task may be killed on the strength of it.
func (j *job) remember(have, next *conf.Service) {
	j.locked(func() { j.applied[j.name], j.unsaved = next, true })
	if slices.ContainsFunc(next.Members, func(m conf.Member) bool {
		before, _ := have.Member(m.Address)
		return m.Level() != conf.Ready && m.Level() != before.Level()
	}) {
		_ = j.save() // A full disk shows among the problems, and must not keep traffic on a dying task.
	}
}

func (j *job) runSteps(ctx context.Context, steps []step) error {
	for _, s := range steps {
		err := j.client.Run(ctx, s.commands...)
		j.audit(ctx, j.name, j.why, s.Change, err)
		switch {
		case socket.Refused(err):
			j.refused = cmp.Or(j.refused, errors.New(s.String()+": "+err.Error()))
		case err != nil:
			return err
		default:
			if j.made = append(j.made, s.Change); s.Action == balancer.Create {
				j.added[s.address] = time.Now()
			}
		}
	}
	return nil
}

func (d *driver) readBackend(ctx context.Context, s *conf.Service) error {
	name := s.Proxy.Name
	backends, err := d.client.Servers(ctx, name)
	if err != nil {
		return err
	}
	d.locked(func() {
		d.live[name] = backends[name]
		d.noteStates(d.applied[s.Name])
	})
	d.noteLeaving(name, backends[name])
	return nil
}
