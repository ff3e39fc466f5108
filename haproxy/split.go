package haproxy

import (
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/haproxy/socket"
	"github.com/pacer-lb/pacer/internal/balancer"
)

const maxWeight = 256

func hasPods(s *conf.Service) bool {
	return slices.ContainsFunc(s.Members, func(m conf.Member) bool { return m.Pod })
}

// weighed returns the members that a service should have under proxy, and those that it has if they mattered.
func (st *state) weighed(w *want, have *conf.Service, proxy *conf.Proxy) ([]balancer.Member, balancer.Pool) {
	svc := w.Service
	if svc.Guarded() {
		svc = svc.Behind(guardsOf(proxy))
	}
	if w.Split == nil && !hasPods(have) {
		return svc.Members, nil
	}
	pool := balancer.Pool{}
	for address, m := range st.present(have) {
		seen := balancer.Seen{Pod: m.Pod}
		if server, ok := st.live[have.Proxy.Name][conf.ServerName(address)]; ok {
			if seen.Health = healthOf(server, m); stateOf(server) == conf.Ready || joining(server, m) {
				seen.Weight = server.Weight
			}
		} else if m.State == conf.Ready {
			seen.Weight = m.Weight
		}
		pool[address] = seen
	}
	limits := balancer.WeightRange{Least: 1, Most: maxWeight}
	if proxy.Hashed() || strings.HasPrefix(proxy.Algorithm, "random") {
		limits.Least = maxWeight / 2 // A server's places on the hash ring grow with its weight, and a few spread unevenly.
	}
	return svc.Weigh(pool, limits), pool
}

func healthOf(s socket.Server, m conf.Member) balancer.Health {
	switch {
	case m.ByHand != "":
		return balancer.Unhealthy
	case s.Maint, s.Checked && !s.Probed, doubtful(s, m):
		return balancer.Unchecked
	case s.Down:
		return balancer.Unhealthy
	}
	return balancer.Healthy
}
