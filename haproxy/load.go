package haproxy

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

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
			d.audit.record(ctx, service, reason, c, err)
		}
	}
	d.audit.record(ctx, name, why, change, err)
	if err != nil {
		return err
	}
	pruneCertificates(b.file)
	d.state.setProblem(problemReload, nil)
	if !d.process.managed && !d.state.phase().running { // It has only now got a file to start on.
		return nil
	}
	return d.adoptWorker(ctx)
}

// swap replaces the file, and has HAProxy reload or start on it.
func (d *driver) swap(ctx context.Context, b *batch) (balancer.Change, error) {
	text, revision := b.file.Render()
	change := configChange(d.file.path, balancer.Field{Name: "revision", After: revision})
	forget, err := d.saveHealth(b.file)
	if err != nil {
		return change, misconfigured(err)
	}
	defer forget()
	err = d.file.install(b, text, func() error {
		d.process.loading.Store(true)
		defer d.process.loading.Store(false)
		switch {
		case d.state.phase().running:
			return d.process.reload(ctx, revision)
		case d.process.managed:
			change.Action = balancer.Create
			return d.process.start(ctx)
		}
		return nil
	})
	if err == nil {
		d.ports.held = conf.Listeners(string(text))
		d.ports.fileLost = false
	}
	return change, err
}

func configChange(path string, fields ...balancer.Field) balancer.Change {
	return balancer.Change{Action: balancer.Update, Kind: "config", Name: path, Fields: fields}
}

// commit makes a batch that HAProxy has loaded the record.
func (st *state) commit(b *batch) {
	st.setRecord(b.services, b.file.Withheld)
	st.unsaved, st.outdated = false, false
	for _, w := range b.wants {
		latest := cmp.Or(st.wants[w.Name], w)
		latest.attempts = attempts{refused: latest.refused, trial: latest.trial, portBusy: latest.portBusy, portRefusal: latest.portRefusal}
		latest.made = append(latest.made, b.changes[w.Name]...)
	}
}

// saveHealth writes the state file. forget empties it, as whoever loads the file next must not be given this moment's health.
func (d *driver) saveHealth(file conf.File) (forget func(), err error) {
	var health string
	d.state.with(func(st *state) { health = st.health(file.Services) })
	forget = func() { _ = os.Truncate(file.StateFile(), int64(len(socket.StateHeader))) }
	return forget, renameio.WriteFile(file.StateFile(), []byte(health), 0o644)
}

// health is the state file that keeps a server which is down, or still joining, from serving after the reload.
func (st *state) health(services []*conf.Service) string {
	holders := make(map[string]*conf.Service, len(st.applied))
	for _, have := range st.applied {
		holders[have.Proxy.Name] = have
	}
	var text strings.Builder
	text.WriteString(socket.StateHeader)
	for _, next := range services {
		// The saved state would override a check's new port.
		have := cmp.Or(st.applied[next.Name], holders[next.Proxy.Name])
		if have == nil || !keepsHealth(have, next, st.live[have.Proxy.Name]) {
			continue
		}
		live := st.live[have.Proxy.Name]
		// With nobody else to serve, an unchecked server is better than none.
		served := hasHealthyMember(next, live)
		for _, m := range next.Members {
			s := live[conf.ServerName(m.Address)]
			waits := joining(s, m) || staleHealth(s, m)
			held := waits && (served || next.Proxy.Cookie.Name != "" && failing(s, m))
			if (held || !waits && s.Probed) && s.Checked && !s.Maint && m.State != conf.Maint && s.Address == m.Address {
				text.WriteString(s.HealthLine(next.Proxy.Name, m.Name(), m.FileWeight(), waits))
			}
		}
	}
	return text.String()
}
