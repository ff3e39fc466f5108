package haproxy

import (
	"net/netip"
	"slices"

	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/haproxy/socket"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// HAProxy does not say who turned a server off. The record says how far off pacer may have left each one, so
// anything further is a person's doing, and is kept until a person undoes it.

// maxAway bounds how many members that were off when they left a service remembers.
const maxAway = 32

// levelOf is how far off a server is.
func levelOf(s socket.Server) conf.State {
	return conf.Member{State: stateOf(s), Weight: s.Weight}.Level()
}

// noteStates brings a service's record up to a fresh reading of its servers.
func (st *state) noteStates(have *conf.Service) {
	live := st.live[have.Proxy.Name]
	var members []conf.Member
	for i, m := range have.Members {
		server, ok := live[conf.ServerName(m.Address)]
		if !ok {
			continue
		}
		// An earlier run may have ended between taking a server out and writing the file.
		if !st.verified && server.Maint && server.Weight == 0 && m.Weight > 0 && m.State != conf.Maint {
			m.Was = conf.Maint
		}
		m = asSeen(m, server)
		if m == have.Members[i] {
			continue
		}
		if members == nil {
			members = slices.Clone(have.Members)
		}
		members[i] = m
	}
	if members != nil {
		next := *have
		next.Members = members
		st.update(&next)
	}
}

// setLive takes in a fresh reading of all servers.
func (st *state) setLive(live map[string]socket.Backend) {
	st.live = live
	for _, have := range st.applied {
		st.noteStates(have)
	}
}

// asSeen returns a member with what its server shows of people's changes, and of the progress of pacer's.
func asSeen(m conf.Member, server socket.Server) conf.Member {
	level := levelOf(server)
	switch {
	case joining(server, m):
		m.Was = conf.Drain
	case level.Beyond(m.Level()) && level.Beyond(m.Was):
		m = m.TurnedOff(level)
	case m.ByHand == conf.Drain && level == conf.Weightless: // That is how a new worker starts with a drain.
	case m.ByHand.Beyond(level):
		m.State, m.Weight = stateOf(server), server.Weight
		m.ByHand, m.ByOperator = "", false
		m = m.TurnedOff(level)
	}
	if m.Was.Beyond(level) {
		m.Was = level
	}
	if !m.Was.Beyond(m.Level()) {
		m.Was = ""
	}
	return m
}

// offByHand returns the members that people have turned off in the backend that a service has or takes over.
func (st *state) offByHand(have *conf.Service, backend string) map[netip.AddrPort]conf.Member {
	off := map[netip.AddrPort]conf.Member{}
	if have == nil && st.live[backend] != nil {
		for _, other := range st.applied {
			if other.Proxy.Name == backend {
				have = other
			}
		}
	}
	if have != nil {
		for _, m := range slices.Concat(have.Away, have.Members) {
			if m.ByHand != "" {
				off[m.Address] = m
			}
		}
	} else if st.foreign {
		for _, server := range st.live[backend] {
			off[server.Address] = conf.Member{Address: server.Address}.TurnedOff(levelOf(server))
		}
	}
	return off
}

// keepOff applies a person's decision to a member. pacer member disable takes that over, so the end of its drain ends it.
func keepOff(m conf.Member, wanted balancer.Member, before conf.Member) conf.Member {
	if before.ByHand == "" || (before.ByOperator && !wanted.ByOperator) {
		return m
	}
	m.ByOperator = wanted.ByOperator
	return m.TurnedOff(before.ByHand)
}

// leftWhileOff lists the members that were off by hand and are not in next, so that one that returns stays off.
func leftWhileOff(have, next *conf.Service) (members []conf.Member) {
	for _, m := range slices.Concat(have.Away, have.Members) {
		if _, stays := next.Member(m.Address); m.ByHand != "" && !stays {
			members = append(members, m)
		}
	}
	return members[max(0, len(members)-maxAway):]
}

// markNotYetOn marks the members whose servers pacer has yet to add or turn on.
func markNotYetOn(next *conf.Service, live socket.Backend) {
	for i := range next.Members {
		m := &next.Members[i]
		m.Was = conf.Maint // A new server starts so.
		if server, ok := live[conf.ServerName(m.Address)]; ok {
			m.Was = levelOf(server)
		}
		if !m.Was.Beyond(m.Level()) {
			m.Was = ""
		}
	}
}

// takeOut puts a server in maintenance. The weight tells it from a person's doing if the file never hears of it.
func takeOut(path string) []string {
	return []string{setState(path, conf.Maint), setWeight(path, 0)}
}
