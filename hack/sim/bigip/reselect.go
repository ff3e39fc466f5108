package bigipsim

import "net"

// connect opens a flow's connection to its member, or to others as the pool's reselectTries allows.
func (d *Device) connect(f *flow) (net.Conn, error) {
	for tries := 0; ; tries++ {
		back, err := dial(f.ctx, "tcp", f.member.endpoint())
		if err == nil || f.ctx.Err() != nil || !d.reselect(f, tries) {
			return back, err
		}
	}
}

// reselect moves a flow to another member. It avoids only the last one, as no more is documented.
func (d *Device) reselect(f *flow, tries int) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	pool := d.get(poolKind.key(f.member.pool))
	if pool == nil || tries >= pool.number("reselectTries") || d.quirks.RefusalIsNotReselected {
		return false
	}
	next := d.choose(pool, f.client, f.sticky, f.member.live)
	if next == nil {
		return false
	}
	f.detach()
	f.attach(next)
	return true
}
