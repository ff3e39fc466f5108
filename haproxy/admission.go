package haproxy

import (
	"cmp"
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
func (d *driver) holdBack(have, next *conf.Service) {
	if have == nil || next == nil || have.Proxy.Check != next.Proxy.Check || !hasProven(next, d.live[have.Proxy.Name]) {
		return
	}
	for i, m := range next.Members {
		if server, ok := d.live[have.Proxy.Name][conf.ServerName(m.Address)]; m.State == conf.Ready && (!ok || server.Maint) {
			next.Members[i].State = conf.Maint
		}
	}
}

// dropDoubtful deletes the doubtful servers, since only adding one gets it a check at once.
// One that still has connections was serving a moment ago, and returns as it is.
func (j *job) dropDoubtful(ctx context.Context, s *conf.Service) error {
	var live socket.Backend
	j.locked(func() { live = j.live[s.Proxy.Name] })
	var steps []step
	names := map[string]bool{}
	for _, m := range s.Members {
		if name := conf.ServerName(m.Address); doubtful(live[name], m) {
			if names[name], m.State = true, conf.Maint; !live[name].Maint {
				steps = append(steps, adjustServer(s.Proxy, m, live[name]))
			}
		}
	}
	if len(names) == 0 {
		return nil
	}
	if err := j.runSteps(ctx, steps); err != nil {
		return err
	}
	err := j.deleteIdle(ctx, s, "it needs a new check before it serves", func(name string) bool { return names[name] })
	return cmp.Or(err, j.readBackend(ctx, s.Proxy.Name))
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
