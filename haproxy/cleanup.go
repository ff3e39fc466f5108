package haproxy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"time"

	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/haproxy/socket"
	"github.com/pacer-lb/pacer/internal/balancer"
)

const (
	// superviseEvery bounds how long HAProxy stays dead, and how far the file is behind.
	superviseEvery = 100 * time.Millisecond
	watchEvery     = time.Second
	startRetry     = 2 * time.Second
	repairRetry    = 30 * time.Second
)

func (d *driver) CleanUp(ctx context.Context) error {
	return d.write(ctx, func() error {
		verified := false
		if d.locked(func() { verified = d.verified }); !verified {
			return nil
		}
		if err := d.ensureRunning(ctx); err != nil {
			return err
		}
		if time.Since(d.watchedAt) >= watchEvery {
			d.watchedAt = time.Now()
			if err := d.watch(ctx); err != nil {
				return err
			}
		}
		return errors.Join(d.repair(ctx), d.deleteLeavers(ctx))
	})
}

// supervise begins with the first write, so never in a dry run. From then on neither a pause
// nor the loss of the store leaves HAProxy dead or the file behind.
func (d *driver) supervise(ctx context.Context) {
	ticker := time.NewTicker(superviseEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		// Failures of both show among the problems.
		_ = d.save()
		if d.managed() && !d.process.alive() {
			_ = d.write(ctx, func() error { return d.ensureRunning(ctx) })
		}
	}
}

// ensureRunning starts HAProxy on the record. For one that something else runs, it can only write a first file.
func (d *driver) ensureRunning(ctx context.Context) (err error) {
	if d.stopSupervisor == nil {
		supervising, stop := context.WithCancel(context.Background())
		d.stopSupervisor = stop
		go d.supervise(supervising)
		d.startWatchdog()
	}
	running := false
	d.locked(func() { running, err = d.running, d.problems[problemStart] })
	if running && (!d.managed() || d.process.alive()) {
		return nil
	}
	if _, running, probeErr := d.processes(ctx); running {
		_ = d.note(problemStart, nil)
		return d.adoptWorker(ctx)
	} else if probeErr != nil && (!d.managed() || d.process.alive()) {
		return probeErr
	}
	if err != nil && time.Now().Before(d.startAt) {
		return err
	}
	replaces := d.managed() && len(d.family()) > 0
	if !replaces {
		d.held = nil
	}
	d.fileLost = replaces && len(d.held) == 0
	if running {
		ctrllog.Log.Info("HAProxy has stopped or is out of reach; starting it again", "device", d.facts.Name, "log", d.process.file("haproxy.log"))
	}
	empty := false
	d.locked(func() { d.running, d.live, empty = false, map[string]socket.Backend{}, len(d.applied) == 0 })
	_ = d.note(problemStart, nil)
	if d.fileLost && empty { // What serves is replaced with the first service, and not by nothing.
		return nil
	}
	if err = d.start(ctx); err != nil && d.managed() {
		d.startAt = time.Now().Add(startRetry)
		return d.note(problemStart, misconfigured(fmt.Errorf("start HAProxy: %w", err)))
	}
	return err
}

func (d *driver) start(ctx context.Context) error {
	if d.managed() {
		if err := os.MkdirAll(d.process.dir, 0o700); err != nil {
			return err
		}
	}
	d.readCertificates()
	d.renewLostCopies()
	return d.loadRecordAgain(ctx, "HAProxy was not running")
}

// loadRecordAgain has HAProxy run the record as it stands.
func (d *driver) loadRecordAgain(ctx context.Context, why string) error {
	b, err := d.prepare(ctx, nil)
	if rejected(err) && !d.isRunning() && d.frame.HTTPS.IsValid() {
		// A shared certificate that has gone bad must not keep every other port closed.
		b.file.Withheld[conf.SharedHTTPS] = "the shared HTTPS port is closed: " + err.Error()
		text, _ := b.file.Render()
		err = d.process.validate(ctx, text)
	}
	if err != nil {
		return err
	}
	return d.load(ctx, b, "", why)
}

// repair reloads when pacer's own settings, a shared certificate, the file or the worker have changed.
// A failure is a problem for a person, and stops no member change.
func (d *driver) repair(ctx context.Context) error {
	due := false
	if d.locked(func() { due = d.outdated && d.running }); !due || time.Now().Before(d.repairAt) {
		return nil
	}
	err := d.loadRecordAgain(ctx, "HAProxy was not running what pacer's record and settings call for")
	if err == nil {
		return nil
	}
	// Each try that gets as far as binding may close every port for a while.
	d.repairAt = time.Now().Add(repairRetry)
	if _ = d.note(problemReload, fmt.Errorf("HAProxy cannot be reloaded: %w", err)); rejected(err) {
		return nil
	}
	return err
}

// watch notices a worker that someone else started, and ports that have come free.
func (d *driver) watch(ctx context.Context) error {
	procs, running, err := d.processes(ctx)
	if err != nil || !running {
		return err
	}
	if procs.Worker != d.worker {
		if err := d.adoptWorker(ctx); err != nil {
			return err
		}
	}
	var file conf.File
	d.locked(func() {
		if len(d.withheld) > 0 {
			file = d.file()
		}
	})
	if len(file.Withheld) > 0 && !maps.Equal(d.unbindable(file), file.Withheld) {
		d.locked(func() { d.outdated = true })
	}
	if d.managed() {
		return d.process.trimLog()
	}
	return nil
}

// adoptWorker reads a new worker and gives it the drains, which the file can only approach with a weight of 0.
func (d *driver) adoptWorker(ctx context.Context) error {
	procs, _, err := d.processes(ctx)
	if err != nil {
		return err
	}
	d.noteMaster(procs.Master)
	if err := d.observe(ctx, false); err != nil {
		return err
	}
	steps := map[*conf.Service][]step{}
	d.locked(func() {
		for _, s := range d.applied {
			for _, m := range s.Members {
				if server, ok := d.live[s.Proxy.Name][conf.ServerName(m.Address)]; ok && m.State == conf.Drain && stateOf(server) == conf.Ready && server.Weight == 0 {
					steps[s] = append(steps[s], adjustServer(s.Proxy, m, server))
				}
			}
		}
	})
	for s := range steps {
		j := &job{driver: d, name: s.Name, why: "the drain goes on in a new worker"}
		if err := errors.Join(j.runSteps(ctx, steps[s]), d.readBackend(ctx, s)); err != nil {
			return err
		}
	}
	d.worker = procs.Worker
	return nil
}

// noteLeaving marks a backend whose servers in maintenance may include some that are no longer members.
func (d *driver) noteLeaving(name string, backend socket.Backend) {
	for _, s := range backend {
		if s.Maint {
			d.leaving[name] = true
			return
		}
	}
}

// deleteLeavers deletes the servers that were taken out, once their connections have ended by themselves.
func (d *driver) deleteLeavers(ctx context.Context) error {
	if len(d.leaving) == 0 {
		return nil
	}
	var services []*conf.Service
	d.locked(func() {
		for name, s := range d.applied {
			if w := d.wants[name]; d.leaving[s.Proxy.Name] && (w == nil || !w.Paused) {
				services = append(services, s)
			}
		}
	})
	clear(d.leaving)
	for _, s := range services {
		if err := d.deleteLeaversOf(ctx, s); err != nil && !socket.Refused(err) {
			return err
		}
	}
	return nil
}

func (d *driver) deleteLeaversOf(ctx context.Context, s *conf.Service) error {
	members := make(map[string]bool, len(s.Members))
	for _, m := range s.Members {
		members[conf.ServerName(m.Address)] = true
	}
	return d.deleteIdle(ctx, s, "its last connection has ended", func(name string) bool { return !members[name] })
}

// deleteIdle deletes those of the chosen servers that are in maintenance and have no connection.
func (d *driver) deleteIdle(ctx context.Context, s *conf.Service, why string, chosen func(server string) bool) error {
	rows, err := d.client.Stats(ctx, socket.CurrentWorker, s.Proxy.Name)
	if err != nil {
		return err
	}
	for _, row := range rows {
		if !row.Maint || !chosen(row.Name) || row.Proxy != s.Proxy.Name {
			continue
		}
		path := row.Proxy + "/" + row.Name
		// HAProxy's own test misses a request that is between two tries.
		if row.Connections == 0 {
			err = d.client.Run(ctx, "del server "+path)
		}
		if row.Connections > 0 || socket.Refused(err) {
			d.leaving[row.Proxy] = true
			continue
		}
		d.audit(ctx, s.Name, why, balancer.Change{Action: balancer.Delete, Kind: "idle server", Name: path}, err)
		if err != nil {
			return err
		}
		d.locked(func() { delete(d.live[row.Proxy], row.Name) })
	}
	return nil
}
