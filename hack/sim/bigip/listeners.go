package bigipsim

import (
	"io"
	"net"
	"net/netip"
	"syscall"
	"time"
)

type endpoint struct {
	network string
	netip.AddrPort
}

// listener is one socket. Virtuals with different sources can share it.
type listener struct {
	endpoint
	virtuals map[key]*int // open connections of each
	socket   io.Closer
	retrying bool
}

// followChanges brings listeners and probes in line with a commit.
func (d *Device) followChanges(changes []change) {
	if d.opts.NoTraffic || d.ctx == nil || d.ctx.Err() != nil {
		return
	}
	touched := map[*listener]bool{}
	for _, c := range changes {
		o := d.get(c.key)
		switch {
		case c.kind == virtualKind:
			d.moveVirtual(c.old, o, touched)
		case c.kind == memberKind && c.old != nil && (o == nil || o.live != c.old.live):
			if c.old.live.stopProbes(); o == nil && !d.quirks.DeleteKeepsConnections {
				c.old.live.cut()
			}
		}
	}
	for l := range touched {
		d.bind(l)
	}
	for _, c := range changes {
		d.rewatch(c.key)
	}
}

// rewatch visits the members whose probes depend on k.
func (d *Device) rewatch(k key) {
	switch o := d.get(k); {
	case o == nil:
	case k.kind == memberKind:
		d.watch(o)
	case k.kind == poolKind:
		for _, m := range d.members(k.path) {
			d.watch(m)
		}
	case k.kind.family == monitors:
		for by := range d.users[k] {
			if by.kind.family != monitors {
				d.rewatch(by)
			}
		}
	}
}

func endpointOf(v *object) (endpoint, bool) {
	if v == nil || !v.addr.ip.IsLoopback() || v.port == 0 {
		return endpoint{}, false
	}
	if v.text("ipProtocol") == "udp" {
		return endpoint{"udp", v.endpoint()}, true
	}
	return endpoint{"tcp", v.endpoint()}, true
}

func (d *Device) moveVirtual(old, now *object, touched map[*listener]bool) {
	from, _ := endpointOf(old)
	to, listens := endpointOf(now)
	if l := d.listeners[from]; l != nil && from != to {
		delete(l.virtuals, old.key)
		touched[l] = true
	}
	if !listens {
		return
	}
	l := d.listeners[to]
	if l == nil {
		l = &listener{endpoint: to, virtuals: map[key]*int{}}
		d.listeners[to] = l
	}
	if l.virtuals[now.key] == nil {
		l.virtuals[now.key] = new(int)
	}
	touched[l] = true
}

// openListeners opens or closes every socket to suit the unit's role.
func (d *Device) openListeners() {
	for _, l := range d.listeners {
		d.bind(l)
	}
}

func (d *Device) bind(l *listener) {
	if len(l.virtuals) == 0 && d.listeners[l.endpoint] == l {
		delete(d.listeners, l.endpoint)
	}
	if len(l.virtuals) == 0 || d.standby.Load() || d.ctx.Err() != nil {
		if l.socket != nil {
			stopListening(l.socket)
		}
		l.socket = nil
		return
	}
	if l.socket != nil {
		return
	}
	// A real device owns its ports, so a taken one is no reason to refuse the virtual.
	if err := d.open(l); err != nil && !l.retrying {
		d.opts.Log.Printf("a virtual server carries no traffic until it can listen: %v", err)
		l.retrying = true
		d.jobs.Go(func() { d.retry(l) })
	}
}

// stopListening frees the port at once. A child process that has yet to exec holds a copy of the socket, which Close would leave listening.
func stopListening(socket io.Closer) {
	if tcp, ok := socket.(*net.TCPListener); ok {
		if raw, err := tcp.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { _ = syscall.Shutdown(int(fd), syscall.SHUT_RDWR) }) // Close follows either way.
		}
	}
	shut(socket)
}

func (d *Device) retry(l *listener) {
	for again := true; again && sleep(d.ctx, 250*time.Millisecond); {
		d.mu.Lock()
		d.bind(l)
		again = l.socket == nil && len(l.virtuals) > 0
		l.retrying = again
		d.mu.Unlock()
	}
}

func (d *Device) open(l *listener) error {
	if l.network == "udp" {
		socket, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(l.AddrPort))
		if err == nil {
			l.socket = socket
			d.jobs.Go(func() { d.serveUDP(l, socket) })
		}
		return err
	}
	socket, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(l.AddrPort))
	if err == nil {
		l.socket = socket
		d.jobs.Go(func() { d.serveTCP(l, socket) })
	}
	return err
}
