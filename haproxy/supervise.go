package haproxy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/haproxy/socket"
)

const (
	// superviseEvery bounds how long HAProxy stays dead, and how far the file is behind.
	superviseEvery = 100 * time.Millisecond
	watchEvery     = time.Second
	startRetry     = 2 * time.Second
	repairRetry    = 30 * time.Second
)

func (d *driver) CleanUp(ctx context.Context) error {
	return d.write(ctx, func(ctx context.Context) error {
		if !d.state.phase().verified {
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
		return errors.Join(d.repair(ctx), d.servers.deleteLeavers(ctx))
	})
}

// supervise begins with the first write, so never in a dry run. From then on neither a pause
// nor the loss of the store leaves HAProxy dead or the file behind. Failures show among the problems.
func (d *driver) supervise(ctx context.Context) {
	_ = d.file.save()
	d.serveEndpoints()
	if d.process.dead() {
		_ = d.write(ctx, d.ensureRunning)
	}
}

// ensureRunning starts HAProxy on the record. For one that something else runs, it can only write a first file.
func (d *driver) ensureRunning(ctx context.Context) error {
	if !d.supervised {
		d.supervised = true
		d.serveEndpoints()
		d.closeUntilSynced(ctx)
		if d.config.LogOutput && d.process.managed {
			go d.process.copyLog(d.background, d.process.logSize())
		}
		go wait.NonSlidingUntilWithContext(d.background, d.supervise, superviseEvery)
		d.startWatchdog()
	}
	wasRunning := d.state.phase().running
	if wasRunning && !d.process.dead() {
		return nil
	}
	if _, running, err := d.processes(ctx); running {
		d.state.setProblem(problemStart, nil)
		return d.adoptWorker(ctx)
	} else if err != nil && !d.process.dead() {
		return err
	}
	if err := d.state.problem(problemStart); err != nil && time.Now().Before(d.startAt) {
		return err
	}
	if wasRunning {
		ctrllog.Log.Info("HAProxy has stopped or is out of reach; starting it again",
			"device", d.audit.device, "log", d.process.file("haproxy.log"))
	}
	d.state.setProblem(problemStart, nil)
	err := d.start(ctx)
	if err != nil && d.process.managed {
		d.startAt = time.Now().Add(startRetry)
		err = misconfigured(fmt.Errorf("start HAProxy: %w", err))
		d.state.setProblem(problemStart, err)
	}
	return err
}

func (d *driver) start(ctx context.Context) error {
	replaces := d.process.managed && len(d.process.list()) > 0
	if !replaces {
		d.ports.held = nil
	}
	d.ports.fileLost = replaces && len(d.ports.held) == 0
	d.state.with(func(st *state) {
		st.running = false
		st.setLive(map[string]socket.Backend{})
	})
	if d.ports.fileLost && len(d.state.file().Services) == 0 {
		return nil // What serves is replaced with the first service, and not by nothing.
	}
	d.readCertificates()
	d.renewLostCopies()
	return d.loadRecordAgain(ctx, "HAProxy was not running")
}

// loadRecordAgain has HAProxy run the record as it stands.
func (d *driver) loadRecordAgain(ctx context.Context, why string) error {
	b, err := d.prepare(ctx, nil)
	if rejected(err) && !d.state.phase().running && b.file.HTTPS.IsValid() {
		// A shared certificate that has gone bad must not keep every other port closed.
		b.file.Withheld[conf.SharedHTTPS] = "the shared HTTPS port is closed: " + err.Error()
		err = d.process.validate(ctx, b.file)
	}
	if err != nil {
		return err
	}
	return d.load(ctx, b, "", why)
}

// repair reloads when pacer's own settings, a shared certificate, the file or the worker have changed.
// A failure is a problem for a person, and stops no member change.
func (d *driver) repair(ctx context.Context) error {
	if now := d.state.phase(); !now.outdated || !now.running || time.Now().Before(d.repairAt) {
		return nil
	}
	err := d.loadRecordAgain(ctx, "HAProxy was not running what pacer's record and settings call for")
	if err == nil {
		return nil
	}
	// Each try that gets as far as binding may close every port for a while.
	d.repairAt = time.Now().Add(repairRetry)
	if rejected(d.noteReloadProblem(err)) {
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
	if procs.Worker != d.servers.worker {
		if err := d.adoptWorker(ctx); err != nil {
			return err
		}
	}
	if file := d.state.file(); len(file.Withheld) > 0 && !maps.Equal(d.ports.unbindable(file), file.Withheld) {
		d.state.markOutdated()
	}
	if d.config.LogOutput { // Whoever copies it trims it.
		return nil
	}
	return d.process.trimLog()
}

// adoptWorker reads a new worker and puts its servers in order.
func (d *driver) adoptWorker(ctx context.Context) error {
	procs, _, err := d.processes(ctx)
	if err != nil {
		return err
	}
	d.file.noteMaster(procs.Master)
	if err := d.observe(ctx, false); err != nil {
		return err
	}
	return d.servers.restoreDrains(ctx, procs.Worker)
}

// restoreSocket reloads by a signal, which has the master make its socket anew.
func (d *driver) restoreSocket(ctx context.Context) error {
	running := d.process.list()
	masters := running.masters()
	// The signal would kill a master that is only starting. It has its socket before it has a worker.
	if _, err := os.Stat(d.process.client.Path); err == nil || len(masters) != 1 || !running.hasChildOf(masters[0].pid) {
		return nil
	}
	if err := d.file.save(); err != nil {
		return err
	}
	forget, err := d.saveHealth(d.state.file())
	if err != nil {
		return err
	}
	defer forget()
	d.watchdog.intervene(causeLostSocket, "HAProxy's master socket is gone; reloading to restore it", masters[0].pid)
	err = syscall.Kill(masters[0].pid, syscall.SIGUSR2)
	d.audit.record(ctx, "", "its master socket was gone", configChange(d.file.path), err)
	if err != nil {
		return err
	}
	serves := func(ctx context.Context) (bool, error) {
		_, err := d.process.client.Serving(ctx)
		return err == nil, nil
	}
	if err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, 5*d.limits.answerTime, false, serves); err != nil {
		return err
	}
	return d.adoptWorker(ctx)
}
