package haproxy

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// Many apps that are reached by host never chose their own port, and apps with an address for each task often have the same one.
// So a service whose port is taken is served by its routes, and gets the port when that is free.

// mayDoWithoutPort is false of a service that listens somewhere now. It keeps its settings, and so the clients of that port.
func (st *state) mayDoWithoutPort(service string, p *conf.Proxy) bool {
	have := st.applied[service]
	return p != nil && p.Port != 0 && len(st.frame.Binds(p)) > 1 && (have == nil || have.Proxy.Port == 0)
}

// portLoss says why a service is to be served without its own port, if it is.
func (st *state) portLoss(w *want) string {
	if !st.mayDoWithoutPort(w.Name, w.proxy) {
		return ""
	}
	return cmp.Or(w.portBusy, st.reloadPlan().portless[w.Name])
}

// lose notes that a service cannot have what a rival claims. That costs it only its own port, if it can do without.
func (st *state) lose(s *reloadPlan, w *want, rival claim, why *balancer.Refusal) {
	if st.mayDoWithoutPort(w.Name, w.proxy) && st.portLoss(w) == "" && rival.address.Port() == w.proxy.Port {
		s.portless[w.Name] = why.Error()
	} else {
		s.conflicts[w.Name] = why
	}
}

// essential leaves out the own port of a service that could do without it.
func (st *state) essential(service string, p *conf.Proxy) *conf.Proxy {
	if st.mayDoWithoutPort(service, p) {
		return withoutPort(p)
	}
	return p
}

// testOwnPort notes whether another program has the port of a service that could do without it, and reports whether that is news.
func (d *driver) testOwnPort(w *want) (changed bool) {
	st := d.state.lock()
	if !st.mayDoWithoutPort(w.Name, w.proxy) {
		d.state.unlock()
		return false
	}
	own := st.frame.Binds(w.proxy)[0].Address
	d.state.unlock()
	busy := ""
	if err := d.ports.testBind(own); err != nil {
		busy = err.Error()
	}
	st = d.state.lock()
	defer d.state.unlock()
	latest := st.latest(w)
	if latest.portBusy == busy {
		return false
	}
	latest.portBusy, st.plan = busy, nil
	return true
}

// retestBusyPorts finds the ports that other programs have given up.
func (d *driver) retestBusyPorts() {
	var waiting []*want
	d.state.with(func(st *state) {
		waiting = slices.DeleteFunc(slices.Collect(maps.Values(st.wants)), func(w *want) bool { return w.portBusy == "" })
	})
	for _, w := range waiting {
		d.testOwnPort(w)
	}
}
