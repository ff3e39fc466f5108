package haproxy

import (
	"context"

	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/haproxy/socket"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// liveServers reads and changes the servers of running workers, and keeps the state's view of them fresh.
// Only the writer uses it, so it has no lock.
type liveServers struct {
	client socket.Client
	state  *sharedState
	audit  auditor
	// worker is the pid of the worker whose servers were last put in order.
	worker int
	// leaving names the backends with servers that wait to be deleted.
	leaving    map[string]bool
	oldWorkers map[int]oldWorker
}

// readAll does nothing if there is no worker to ask.
func (l *liveServers) readAll(ctx context.Context) error {
	if !l.state.phase().running {
		return nil
	}
	live, err := l.client.Servers(ctx, "")
	if err == nil {
		l.state.with(func(st *state) { st.setLive(live) })
	}
	return err
}

func (l *liveServers) read(ctx context.Context, s *conf.Service) error {
	name := s.Proxy.Name
	backends, err := l.client.Servers(ctx, name)
	if err != nil {
		return err
	}
	l.state.with(func(st *state) {
		st.live[name] = backends[name]
		st.noteStates(st.applied[s.Name])
	})
	l.noteLeaving(name, backends[name])
	return nil
}

func (l *liveServers) run(ctx context.Context, service, why string, s step) error {
	err := l.client.Run(ctx, s.commands...)
	l.audit.record(ctx, service, why, s.Change, err)
	return err
}

// restoreDrains gives a new worker the drains, which the file can only approach with a weight of 0.
func (l *liveServers) restoreDrains(ctx context.Context, worker int) error {
	var drains map[*conf.Service][]step
	l.state.with(func(st *state) { drains = st.lostDrains() })
	for s, steps := range drains {
		for _, drain := range steps {
			if err := l.run(ctx, s.Name, "the drain goes on in a new worker", drain); err != nil && !socket.Refused(err) {
				return err
			}
		}
		if err := l.read(ctx, s); err != nil {
			return err
		}
	}
	l.worker = worker
	return nil
}

func (st *state) lostDrains() map[*conf.Service][]step {
	steps := map[*conf.Service][]step{}
	for _, s := range st.applied {
		for _, m := range s.Members {
			server, ok := st.live[s.Proxy.Name][conf.ServerName(m.Address)]
			if ok && m.State == conf.Drain && levelOf(server) == conf.Weightless {
				steps[s] = append(steps[s], adjustServer(s.Proxy, m, server))
			}
		}
	}
	return steps
}

// noteLeaving marks a backend whose servers in maintenance may include some that are no longer members.
func (l *liveServers) noteLeaving(name string, backend socket.Backend) {
	for _, s := range backend {
		if s.Maint {
			l.leaving[name] = true
		}
	}
}

// deleteLeavers deletes the servers that were taken out, once their connections have ended by themselves.
func (l *liveServers) deleteLeavers(ctx context.Context) error {
	if len(l.leaving) == 0 {
		return nil
	}
	var services []*conf.Service
	l.state.with(func(st *state) {
		for name, s := range st.applied {
			if w := st.wants[name]; l.leaving[s.Proxy.Name] && (w == nil || !w.Paused) {
				services = append(services, s)
			}
		}
	})
	clear(l.leaving)
	for _, s := range services {
		members := make(map[string]bool, len(s.Members))
		for _, m := range s.Members {
			members[conf.ServerName(m.Address)] = true
		}
		err := l.deleteIdle(ctx, s, "its last connection has ended", func(name string) bool { return !members[name] })
		if err != nil && !socket.Refused(err) {
			return err
		}
	}
	return nil
}

// deleteIdle deletes those of the chosen servers that are in maintenance and have no connection.
func (l *liveServers) deleteIdle(ctx context.Context, s *conf.Service, why string, chosen func(server string) bool) error {
	rows, err := l.client.Stats(ctx, socket.CurrentWorker, s.Proxy.Name)
	if err != nil {
		return err
	}
	for _, row := range rows {
		if !row.Maint || !chosen(row.Name) || row.Proxy != s.Proxy.Name {
			continue
		}
		path := row.Proxy + "/" + row.WholeName
		// HAProxy's own test misses a request that is between two tries.
		if row.Connections == 0 {
			err = l.client.Run(ctx, "del server "+path)
		}
		if row.Connections > 0 || socket.Refused(err) {
			l.leaving[row.Proxy] = true
			continue
		}
		l.audit.record(ctx, s.Name, why, balancer.Change{Action: balancer.Delete, Kind: "idle server", Name: path}, err)
		if err != nil {
			return err
		}
		l.state.with(func(st *state) { delete(st.live[row.Proxy], row.Name) })
	}
	return nil
}
