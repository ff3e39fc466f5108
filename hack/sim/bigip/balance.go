package bigipsim

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"
)

// flow is one client's connection through a virtual to a member.
type flow struct {
	ctx             context.Context // ends when the flow is cut or done
	cut             context.CancelFunc
	virtual, member *object
	count           *int // the virtual's, unless a conversation keeps it
	client          netip.Addr
	sticky          bool
}

func (l *liveMember) cut() {
	for f := range l.flows {
		f.cut()
	}
}

// accept finds the virtual that takes a client, and its count of connections. It gives nil for a refusal.
func (d *Device) accept(l *listener, client netip.Addr) (*object, *int) {
	var exact []*object
	for k := range l.virtuals {
		exact = append(exact, d.get(k))
	}
	v := d.virtualFor(l.endpoint, exact, client)
	if v == nil {
		return nil, nil
	}
	count := cmp.Or(l.virtuals[v.key], new(int)) // a wildcard virtual has no listener to count on
	if limit := v.number("connectionLimit"); limit > 0 && *count >= limit {
		return nil, nil
	}
	return v, count
}

// admit starts the flow of a connection whose content is not read. It gives nil for a refusal.
func (d *Device) admit(l *listener, client netip.Addr) *flow {
	d.mu.Lock()
	defer d.mu.Unlock()
	v, count := d.accept(l, client)
	if v == nil {
		return nil
	}
	f := d.balance(v, v.text("pool"), client)
	if f != nil {
		f.count = count
		*count++
	}
	return f
}

// balance chooses a member and counts the connection in one step, so statistics
// read after forcing a member offline miss nothing. It gives nil for a refusal.
func (d *Device) balance(v *object, poolPath string, client netip.Addr) *flow {
	pool := d.get(poolKind.key(poolPath))
	if pool == nil {
		return nil
	}
	sticky := slices.ContainsFunc(v.uses, func(k key) bool { return k.kind.typ == "source-addr" })
	m := d.choose(pool, client, sticky, nil)
	if m == nil {
		return nil
	}
	f := &flow{virtual: v, client: client, sticky: sticky}
	f.ctx, f.cut = context.WithCancel(d.ctx)
	f.attach(m)
	return f
}

func (f *flow) attach(m *object) {
	f.member = m
	if m.live.flows == nil {
		m.live.flows, m.live.clients = map[*flow]struct{}{}, map[netip.Addr]bool{}
	}
	m.live.flows[f] = struct{}{}
	if f.sticky {
		m.live.clients[f.client] = true
	}
	m.live.total.Add(1)
	m.live.peak.Store(max(m.live.peak.Load(), m.live.open.Add(1)))
}

func (f *flow) detach() {
	delete(f.member.live.flows, f)
	f.member.live.open.Add(-1)
}

func (d *Device) finish(f *flow) {
	f.cut()
	d.mu.Lock()
	defer d.mu.Unlock()
	f.detach()
	if f.count != nil {
		*f.count--
	}
}

// choose picks a member other than the one that has just failed, if any has.
func (d *Device) choose(pool *object, client netip.Addr, sticky bool, failed *liveMember) *object {
	var ready []*object
	for _, m := range d.members(pool.path) {
		session, state := d.view(m, false).status()
		node, limit := d.get(m.anchor), int64(m.number("connectionLimit"))
		alive := state == "up" || state == "unchecked" || state == "checking" && d.quirks.CheckingTakesTraffic
		switch {
		case m.live == failed:
			delete(m.live.clients, client)
		case !alive || node.props.has("state") || d.downNodes[node.addr.ip] || limit > 0 && m.live.connections() >= limit:
			delete(m.live.clients, client)
		case sticky && m.live.clients[client]: // even when disabled
			return m
		case session != "user-disabled" && !node.props.has("session"):
			ready = append(ready, m)
		}
	}
	mode := pool.text("loadBalancingMode")
	weight := func(m *object) int {
		switch {
		case !strings.HasPrefix(mode, "ratio-"):
			return 1
		case strings.HasSuffix(mode, "-node"):
			return d.get(m.anchor).number("ratio")
		}
		return m.number("ratio")
	}
	ready = slices.DeleteFunc(ready, func(m *object) bool { return weight(m) == 0 })
	if len(ready) == 0 {
		return nil
	}
	if strings.Contains(mode, "least-") {
		heavier := func(a, b *object) int {
			return int(a.live.connections())*weight(b) - int(b.live.connections())*weight(a)
		}
		least := slices.MinFunc(ready, heavier)
		ready = slices.DeleteFunc(ready, func(m *object) bool { return heavier(m, least) > 0 })
	}
	best, sum := ready[0], 0
	for _, m := range ready {
		m.live.credit += weight(m)
		if sum += weight(m); m.live.credit > best.live.credit {
			best = m
		}
	}
	best.live.credit -= sum
	return best
}
