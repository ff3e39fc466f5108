package haproxy

import (
	"context"
	"slices"
	"time"

	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/haproxy/socket"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// checkMissed is when a new server whose check has not begun must have missed its turn.
const checkMissed = 80 * time.Millisecond

// joining reports whether a server is kept from traffic until its first check ends. Made ready sooner, it would serve unchecked.
func joining(s socket.Server, m conf.Member) bool {
	return m.State == conf.Ready && stateOf(s) == conf.Drain && s.Checked && !s.Probed
}

// doubtful reports whether a server that is to get traffic has a health that cannot be trusted. Checks stop in
// maintenance. And a reload gives full health to a joining server, which then stays up when its first check fails.
func doubtful(s socket.Server, m conf.Member) bool {
	return m.State == conf.Ready && s.Checked && (s.Maint || (s.Drain && s.Probed && !s.Passed && !s.Down))
}

// hasProven reports whether any member of a service has been checked, and would serve.
func hasProven(s *conf.Service, live socket.Backend) bool {
	return slices.ContainsFunc(s.Members, func(m conf.Member) bool {
		server := live[conf.ServerName(m.Address)]
		return m.State == conf.Ready && m.Weight > 0 && server.Probed && !server.Down && !doubtful(server, m)
	})
}

// holdBack keeps members offline that a reload would start unchecked. The service's own Apply admits them. It needs mu.
func (d *driver) holdBack(w *want, next *conf.Service) {
	have := d.applied[w.Name]
	if have == nil || next == nil || have.Proxy.Check != next.Proxy.Check || !hasProven(next, d.live[have.Proxy.Name]) {
		return
	}
	for i, m := range next.Members {
		server, ok := d.live[have.Proxy.Name][conf.ServerName(m.Address)]
		// One that is only kept, and not listed, would never be admitted.
		if m.State == conf.Ready && (!ok || server.Maint) && slices.ContainsFunc(w.Members, func(listed balancer.Member) bool { return listed.Address == m.Address }) {
			next.Members[i].State = conf.Maint
		}
	}
}

// dropDoubtful deletes the doubtful servers from HAProxy and from live, since only adding one gets it a check at once.
// One that still has connections was serving a moment ago, and returns as it is.
func (j *job) dropDoubtful(ctx context.Context, have, next *conf.Service, live socket.Backend) error {
	var steps []step
	names := map[string]bool{}
	for _, m := range next.Members {
		name := conf.ServerName(m.Address)
		if !doubtful(live[name], m) {
			continue
		}
		if !live[name].Maint {
			if before, _ := have.Member(m.Address); before.State == conf.Drain && next.Proxy.Cookie.Name != "" {
				continue // It was only disabled and still serves its sticky clients, whom a new check would send elsewhere.
			}
			m.State = conf.Maint
			steps = append(steps, adjustServer(next.Proxy, m, live[name]))
		}
		names[name] = true
	}
	if len(names) == 0 {
		return nil
	}
	if err := j.runSteps(ctx, steps); err != nil {
		return err
	}
	// The backend is not read again, as a check that had failed since would go unnoticed.
	return j.deleteIdle(ctx, next, "it needs a new check before it serves", func(name string) bool { return names[name] })
}

// addAgain is for a server that a busy machine enabled too late for its first check. The next is a whole interval away.
func (j *job) addAgain(ctx context.Context, s *conf.Service, live socket.Backend) error {
	for _, m := range s.Members {
		if server := live[conf.ServerName(m.Address)]; !joining(server, m) || server.Probing {
			continue
		}
		if j.added[m.Address].IsZero() { // An earlier Apply ran out of patience.
			j.added[m.Address] = time.Now()
		}
		if time.Since(j.added[m.Address]) < checkMissed {
			continue
		}
		path, add := serverPath(s.Proxy, m.Address), addServer(s, m)
		err := j.client.Run(ctx, append([]string{setState(path, conf.Maint), "del server " + path}, add.commands...)...)
		if j.audit(ctx, j.name, "its first check did not begin", add.Change, err); err != nil && !socket.Refused(err) {
			return err
		}
		j.added[m.Address] = time.Now()
	}
	return nil
}
