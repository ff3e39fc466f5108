package bigipsim

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"
)

const udpIdle = 60 * time.Second

func (d *Device) serveTCP(l *listener, socket *net.TCPListener) {
	for {
		client, err := socket.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			sleep(d.ctx, 10*time.Millisecond) // out of descriptors, most likely
			continue
		}
		from := client.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap()
		if d.converse(l, client, from) {
			continue
		}
		f := d.admit(l, from)
		if f == nil {
			reset(client)
			continue
		}
		d.jobs.Go(func() {
			defer d.finish(f)
			d.relay(f, client)
		})
	}
}

func reset(conn *net.TCPConn) {
	_ = conn.SetLinger(0) // fails only when already closed
	shut(conn)
}

// relay passes on a member's failure as a reset. Once connected, it never tries another member.
func (d *Device) relay(f *flow, front *net.TCPConn) {
	back, err := d.connect(f)
	if err != nil {
		reset(front)
		return
	}
	defer shut(back)
	defer context.AfterFunc(f.ctx, func() {
		reset(front)
		shut(back)
	})()
	client, server := net.Conn(front), back
	if f.virtual.hasProfile("client-ssl") {
		client = tls.Server(front, d.clientTLS(f.virtual))
	}
	if f.virtual.hasProfile("server-ssl") {
		server = backendTLS(back)
	}
	d.jobs.Go(func() {
		_, err := io.Copy(server, client)
		if err != nil || server.(interface{ CloseWrite() error }).CloseWrite() != nil {
			shut(back)
		}
	})
	if _, err := io.Copy(client, server); err != nil {
		reset(front)
	}
	shut(client)
}

func (d *Device) serveUDP(l *listener, socket *net.UDPConn) {
	var mu sync.Mutex
	backs := map[netip.AddrPort]net.Conn{}
	buf := make([]byte, 64<<10)
	for {
		n, client, err := socket.ReadFromUDPAddrPort(buf)
		if err != nil {
			return
		}
		mu.Lock()
		if backs[client] == nil {
			backs[client] = d.openUDP(l, socket, client, func() {
				mu.Lock()
				defer mu.Unlock()
				delete(backs, client)
			})
		}
		if back := backs[client]; back == nil {
			delete(backs, client)
		} else if back.SetReadDeadline(time.Now().Add(udpIdle)) == nil {
			_, _ = back.Write(buf[:n]) // datagrams may be lost
		}
		mu.Unlock()
	}
}

// openUDP starts a client's flow, which lasts until it is idle or cut.
func (d *Device) openUDP(l *listener, socket *net.UDPConn, client netip.AddrPort, done func()) net.Conn {
	f := d.admit(l, client.Addr().Unmap())
	if f == nil {
		return nil
	}
	back, err := dial(f.ctx, "udp", f.member.endpoint())
	if err != nil {
		d.finish(f)
		return nil
	}
	context.AfterFunc(f.ctx, func() { shut(back) })
	d.jobs.Go(func() {
		defer d.finish(f)
		defer done()
		buf := make([]byte, 64<<10)
		for {
			n, err := back.Read(buf)
			if err != nil {
				return
			}
			if _, err := socket.WriteToUDPAddrPort(buf[:n], client); err != nil {
				return
			}
		}
	})
	return back
}
