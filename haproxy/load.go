package haproxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/haproxy/socket"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// load has HAProxy run a validated batch. A rejection says that it runs what it did before.
func (d *driver) load(ctx context.Context, b *batch, name, why string) error {
	// Once begun, it is seen through, so that the record says what runs.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), loadTimeout)
	defer cancel()
	change, err := d.swap(ctx, b)
	for _, service := range slices.Sorted(maps.Keys(b.changes)) {
		reason := why
		if service != name {
			reason = "joined the reload for " + name
		}
		for _, c := range b.changes[service] {
			d.audit(ctx, service, reason, c, err)
		}
	}
	if d.audit(ctx, name, why, change, err); err != nil {
		return err
	}
	pruneCertificates(b.file)
	_ = d.note(problemReload, nil)
	if !d.managed() && !d.isRunning() { // It has only now got a file to start on.
		return nil
	}
	return d.adoptWorker(ctx)
}

// swap replaces the file and loads it, and puts the last good file back if that fails.
func (d *driver) swap(ctx context.Context, b *batch) (balancer.Change, error) {
	d.saving.Lock()
	defer d.saving.Unlock()
	text, revision := b.file.Render()
	change := balancer.Change{Action: balancer.Update, Kind: "config", Name: d.path, Fields: []balancer.Field{{Name: "revision", After: revision}}}
	forget, err := d.saveHealth(b)
	if err != nil {
		return change, misconfigured(err)
	}
	defer forget()
	before, err := d.replaceFile(text)
	if err != nil {
		return change, misconfigured(err)
	}
	d.loading.Store(true)
	defer d.loading.Store(false)
	switch {
	case d.isRunning():
		err = d.reloadWorker(ctx, revision)
	case d.managed():
		change.Action = balancer.Create
		err = d.process.start(ctx, d.path, d.client, d.family())
	}
	if err != nil {
		if restoreErr := renameio.WriteFile(d.path, before, 0o644); restoreErr != nil {
			return change, misconfigured(restoreErr)
		}
		return change, err
	}
	d.saved, d.held, d.fileLost = text, conf.Listeners(string(text)), false
	d.keepSpare()
	_ = d.note(problemSave, nil)
	d.locked(func() {
		d.applied, d.withheld, d.settled, d.unsaved, d.outdated = b.services, b.file.Withheld, nil, false, false
		for _, w := range b.wants {
			latest := cmp.Or(d.wants[w.Name], w)
			latest.alone, latest.failure, latest.made = false, failure{}, append(latest.made, b.changes[w.Name]...)
		}
	})
	return change, nil
}

func (d *driver) reloadWorker(ctx context.Context, revision string) error {
	logged := d.process.logSize()
	if d.managed() {
		// Waiting out the time limit for an HAProxy that has died would keep it dead that long.
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		go wait.UntilWithContext(ctx, func(context.Context) {
			if !d.process.alive() {
				cancel()
			}
		}, superviseEvery)
	}
	switch err := d.client.Reload(ctx); {
	case errors.Is(err, socket.ErrReloadFailed) && d.managed():
		return &rejection{fmt.Sprintf("%v: %s", err, d.process.alertsSince(logged))}
	case errors.Is(err, socket.ErrReloadFailed):
		return &rejection{fmt.Sprintf("%v; its log says why", err)}
	case err != nil:
		return err
	}
	description, err := d.client.Description(ctx)
	if err == nil && description != revision {
		err = misconfigured(fmt.Errorf("the HAProxy at %s does not load %s; check --haproxy-config", d.client.Path, d.path))
	}
	return err
}

// saveHealth writes the state file. forget empties it, as whoever loads the file next must not be given this moment's health.
func (d *driver) saveHealth(b *batch) (forget func(), err error) {
	var health string
	d.locked(func() { health = d.health(b) })
	forget = func() { _ = os.Truncate(b.file.StateFile(), int64(len(socket.StateHeader))) }
	return forget, renameio.WriteFile(b.file.StateFile(), []byte(health), 0o644)
}

// health is the state file that keeps a server which is down, or still joining, from serving after the reload. It needs mu.
func (d *driver) health(b *batch) string {
	holders := make(map[string]*conf.Service, len(d.applied))
	for _, have := range d.applied {
		holders[have.Proxy.Name] = have
	}
	var text strings.Builder
	text.WriteString(socket.StateHeader)
	for name, next := range b.services {
		// The saved state would override a check's new port.
		have := cmp.Or(d.applied[name], holders[next.Proxy.Name])
		if have == nil || !keepsHealth(have, next, d.live[have.Proxy.Name]) {
			continue
		}
		live := d.live[have.Proxy.Name]
		// With nobody else to serve, an unchecked server is better than none.
		served := hasProven(next, live)
		for _, m := range next.Members {
			s := live[conf.ServerName(m.Address)]
			waits := joining(s, m) || doubtful(s, m)
			held := waits && (served || next.Proxy.Cookie.Name != "" && failing(s, m))
			if (held || !waits && s.Probed) && s.Checked && !s.Maint && m.State != conf.Maint && s.Address == m.Address {
				text.WriteString(s.HealthLine(next.Proxy.Name, m.FileWeight(), waits))
			}
		}
	}
	return text.String()
}
