package haproxy

import (
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/haproxy/socket"
	"github.com/pacer-lb/pacer/internal/balancer"
)

const maxWeight = 256

func hasPods(s *conf.Service) bool {
	return slices.ContainsFunc(s.Members, func(m conf.Member) bool { return m.Pod })
}

// weightedMembers returns the members that a service should have under proxy, and those that it has if they mattered.
func (st *state) weightedMembers(w *want, have *conf.Service, proxy *conf.Proxy) ([]balancer.Member, balancer.Pool) {
	svc := w.Service
	if svc.Guarded() {
		svc = svc.Behind(guardsOf(proxy))
	}
	if w.Split == nil && !hasPods(have) && !svc.Superseding() {
		return svc.Members, nil
	}
	pool := balancer.Pool{}
	for address, m := range st.present(have) {
		seen := balancer.Seen{Pod: m.Pod}
		if server, ok := st.live[have.Proxy.Name][conf.ServerName(address)]; ok {
			seen.Health = healthOf(server, m)
			if stateOf(server) == conf.Ready || joining(server, m) {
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
	case s.Maint, s.Checked && !s.Probed, staleHealth(s, m):
		return balancer.Unchecked
	case s.Down:
		return balancer.Unhealthy
	}
	return balancer.Healthy
}

func guardsOf(p *conf.Proxy) []v1alpha1.Guard {
	routes := make([]v1alpha1.Route, len(p.Routes))
	for i, r := range p.Routes {
		routes[i] = r.Spec()
	}
	own := v1alpha1.HAProxySettings{Bind: &p.Options, HAProxyOptions: p.Tuning, HSTS: p.Rewrites.HSTS}
	if p.AsksLogin() {
		own.Auth = &p.Auth
	}
	guards := append(v1alpha1.RouteGuards(routes), own.Guards()...)
	if p.TLS != "" || p.Port == 0 {
		guards = append(guards, v1alpha1.Guard{Kind: v1alpha1.GuardTLS})
	}
	if p.Port == 0 {
		guards = append(guards, v1alpha1.Guard{Kind: v1alpha1.GuardNoListener})
	}
	if len(p.Sources) > 0 {
		sources := v1alpha1.Guard{Kind: v1alpha1.GuardAllowedSources}
		for _, network := range p.Sources {
			sources.Values = append(sources.Values, network.String())
		}
		guards = append(guards, sources)
	}
	return guards
}
