package haproxy

import (
	"bytes"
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
	var trouble error
	d.locked(func() { trouble = d.trouble })
	if trouble != nil {
		return trouble
	}
	select {
	case d.writer <- struct{}{}:
		defer func() { <-d.writer }()
	default: // A write is under way, and will tell if HAProxy is gone.
		return nil
	}
	_, _, err := d.processes(ctx)
	return err
}

// processes is not running, with no error, for an HAProxy that is waiting for pacer.
func (d *driver) processes(ctx context.Context) (procs socket.Processes, running bool, err error) {
	for deadline := time.Now().Add(reloadGap); ; time.Sleep(20 * time.Millisecond) {
		if d.managed() && !d.process.alive() {
			d.locked(func() { err = d.problems[problemStart] })
			return procs, false, err
		}
		if procs, err = d.client.Serving(ctx); err == nil {
			return procs, true, nil
		}
		if !d.managed() && socket.Absent(err) {
			if text, err := d.readFile(); err == nil && len(text) == 0 {
				return procs, false, nil
			}
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			return procs, false, err
		}
	}
}

func (d *driver) Verify(ctx context.Context) error {
	return d.write(ctx, func() error {
		edited, err := d.loadRecord()
		if err != nil {
			return err
		}
		d.readCertificates()
		return d.observe(ctx, edited)
	})
}

// observe reads all servers, and finds out whether the worker runs what the record says.
func (d *driver) observe(ctx context.Context, edited bool) error {
	procs, running, err := d.processes(ctx)
	if err != nil {
		return err
	}
	live, description := map[string]socket.Backend{}, ""
	if running {
		if description, err = d.client.Description(ctx); err != nil {
			return err
		}
		if live, err = d.client.Servers(ctx, ""); err != nil {
			return err
		}
	}
	d.saving.Lock()
	defer d.saving.Unlock()
	var file conf.File
	unsaved := false
	d.locked(func() { file, unsaved = d.file(), d.unsaved })
	text, revision := file.Render()
	d.fileLost = d.saved == nil && len(d.held) == 0 && strings.HasPrefix(description, conf.RevisionPrefix)
	outdated := edited || description != revision || (!unsaved && !bytes.Equal(text, d.saved))
	d.locked(func() {
		d.live, d.running, d.facts.Version = live, running, procs.Version
		d.noteAllStates()
		if foreign := running && !strings.HasPrefix(description, conf.RevisionPrefix); foreign != d.foreign {
			d.foreign, d.settled = foreign, nil
		}
		d.verified = true
		d.outdated = d.outdated || (outdated && (d.saved != nil || len(file.Services) > 0))
	})
	for name, backend := range live {
		d.noteLeaving(name, backend)
	}
	return nil
}
