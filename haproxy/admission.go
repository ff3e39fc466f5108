package haproxy

import (
	"context"
	"slices"
	"time"

	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/haproxy/socket"
)

// checkMissed is when a new server whose check has not begun must have missed its turn.
const checkMissed = 80 * time.Millisecond

// joining reports whether a server is kept from traffic until its first check ends. Made ready sooner, it would serve unchecked.
func joining(s socket.Server, m conf.Member) bool {
	return m.State == conf.Ready && stateOf(s) == conf.Drain && s.Checked && !s.Probed
}

// failing reports whether a server that is to get traffic failed its latest check, but is not down. It gets
// no new client until a check passes. Leaving maintenance forgets that a server was down.
func failing(s socket.Server, m conf.Member) bool {
	return m.State == conf.Ready && s.Checked && s.Probed && !s.Passed && (s.Maint || (s.Drain && !s.Down))
}

// staleHealth reports whether a server that is to get traffic has a health that cannot be trusted. Checks stop in
// maintenance. And a reload gives full health to a joining server, which then stays up when its first check fails.
func staleHealth(s socket.Server, m conf.Member) bool {
	return m.State == conf.Ready && s.Checked && (s.Maint || failing(s, m))
}

// hasHealthyMember reports whether any member of a service has been checked, and would serve.
func hasHealthyMember(s *conf.Service, live socket.Backend) bool {
	return slices.ContainsFunc(s.Members, func(m conf.Member) bool {
		server := live[conf.ServerName(m.Address)]
		return m.State == conf.Ready && m.Weight > 0 && server.Probed && !server.Down && !staleHealth(server, m)
	})
}

// keepUncheckedOffline keeps members offline that a reload would start unchecked. The service's own Apply admits them.
func (st *state) keepUncheckedOffline(w *want, next *conf.Service) {
	have := st.applied[w.Name]
	if have == nil || next == nil {
		return
	}
	live := st.live[have.Proxy.Name]
	if !keepsHealth(have, next, live) || !hasHealthyMember(next, live) {
		return
	}
	for i, m := range next.Members {
		server, ok := live[conf.ServerName(m.Address)]
		// One that is only kept, and not listed, would never be admitted.
		if m.State == conf.Ready && (!ok || server.Maint) && w.Lists(m.Address) {
			next.Members[i].State = conf.Maint
		}
	}
}

// markStale returns the servers to delete, since only adding one gets it a check at once, and notes that in next.
// One that is drained and has sticky clients waits for its next check instead, as they would be sent elsewhere.
func markStale(next *conf.Service, live socket.Backend) (names []string) {
	for i, m := range next.Members {
		name := conf.ServerName(m.Address)
		if staleHealth(live[name], m) && (live[name].Maint || next.Proxy.Cookie.Name == "") {
			next.Members[i].Was = conf.Maint
			names = append(names, name)
		}
	}
	return names
}

// dropStale deletes servers from HAProxy and from live. One that still has connections stays, in maintenance.
func (j *job) dropStale(ctx context.Context, s *conf.Service, live socket.Backend, names []string) error {
	if len(names) == 0 {
		return nil
	}
	chosen := map[string]bool{}
	for _, name := range names {
		chosen[name] = true
		server := live[name]
		if server.Maint {
			continue
		}
		change := adjustServer(s.Proxy, conf.Member{Address: server.Address, State: conf.Maint}, server)
		change.commands = takeOut(change.Name)
		if err := j.runSteps(ctx, []step{change}); err != nil {
			return err
		}
		server.Maint, server.Weight = true, 0
		j.state.with(func(*state) { live[name] = server })
	}
	// The backend is not read again, as a check that had failed since would go unnoticed.
	return j.servers.deleteIdle(ctx, s, "it needs a new check before it serves", func(name string) bool { return chosen[name] })
}

// addAgain is for a server that a busy machine enabled too late for its first check. The next is a whole interval away.
func (j *job) addAgain(ctx context.Context, s *conf.Service, live socket.Backend) error {
	for _, m := range s.Members {
		server := live[conf.ServerName(m.Address)]
		if !joining(server, m) || server.Probing {
			continue
		}
		if j.added[m.Address].IsZero() { // An earlier Apply ran out of patience.
			j.added[m.Address] = time.Now()
		}
		if time.Since(j.added[m.Address]) < checkMissed {
			continue
		}
		add := addServer(s, m)
		path := serverPath(s.Proxy, server.Name)
		add.commands = append([]string{setState(path, conf.Maint), "del server " + path}, add.commands...)
		if err := j.servers.run(ctx, j.name, "its first check did not begin", add); err != nil && !socket.Refused(err) {
			return err
		}
		j.added[m.Address] = time.Now()
	}
	return nil
}
