package haproxy

import (
	"context"
	"strings"
	"time"

	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/haproxy/socket"
)

// reloadGap is how long the master socket may be away because someone else reloads.
const reloadGap = 2 * time.Second

// Probe passes when pacer has yet to start HAProxy, or to write the file that it needs to start.
func (d *driver) Probe(ctx context.Context) error {
	if trouble := d.watchdog.trouble.Load(); trouble != nil && *trouble != nil {
		return *trouble
	}
	if !d.writer.TryAcquire(1) { // A write is under way, and will tell if HAProxy is gone.
		return nil
	}
	defer d.writer.Release(1)
	_, _, err := d.processes(ctx)
	return err
}

// processes is not running, with no error, for an HAProxy that is waiting for pacer.
func (d *driver) processes(ctx context.Context) (procs socket.Processes, running bool, err error) {
	for deadline := time.Now().Add(reloadGap); ; time.Sleep(20 * time.Millisecond) {
		if d.process.dead() {
			return procs, false, d.state.problem(problemStart)
		}
		if procs, err = d.process.client.Serving(ctx); err == nil {
			return procs, true, nil
		}
		if !d.process.managed && socket.Absent(err) {
			if text, err := d.file.read(); err == nil && len(text) == 0 {
				return procs, false, nil
			}
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			return procs, false, err
		}
	}
}

func (d *driver) Verify(ctx context.Context) error {
	return d.write(ctx, func(ctx context.Context) error {
		edited, err := d.file.load(&d.ports)
		if err != nil {
			return err
		}
		d.readCertificates()
		d.retestBusyPorts()
		return d.observe(ctx, edited)
	})
}

// observe reads all servers, and finds out whether the worker runs what the record says.
func (d *driver) observe(ctx context.Context, edited bool) error {
	procs, running, err := d.processes(ctx)
	if err != nil {
		return err
	}
	live := map[string]socket.Backend{}
	var description string
	if running {
		if description, err = d.process.client.Description(ctx); err != nil {
			return err
		}
		if live, err = d.process.client.Servers(ctx, ""); err != nil {
			return err
		}
	}
	ours := strings.HasPrefix(description, conf.RevisionPrefix)
	d.ports.fileLost = ours && !d.file.written() && len(d.ports.held) == 0
	outdated := d.file.callsForReload(description, edited)
	for name, backend := range live {
		d.servers.noteLeaving(name, backend)
	}
	st := d.state.lock()
	defer d.state.unlock()
	st.setLive(live)
	st.facts.Version = procs.Version
	foreign := running && !ours
	if foreign != st.foreign {
		st.plan = nil
	}
	st.phase = phase{verified: true, unsaved: st.unsaved, running: running, outdated: st.outdated || outdated, foreign: foreign}
	return nil
}

func (d *driver) Resume(ctx context.Context) (resumed bool, err error) {
	// Verify needs HAProxy to answer, which the watchdog may first have to see to.
	err = d.write(ctx, func(context.Context) error {
		_, err := d.file.load(&d.ports)
		resumed = err == nil && d.file.written()
		if resumed {
			d.startWatchdog()
		}
		return err
	})
	if err == nil {
		err = d.Verify(ctx)
	}
	if err != nil || (!resumed && !d.state.phase().running) {
		return false, err
	}
	return resumed, d.write(ctx, d.ensureRunning)
}
