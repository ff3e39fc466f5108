package bigipsim

import (
	"bufio"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/netip"
)

// relayRequests balances each request of a connection anew, as OneConnect does.
func (d *Device) relayRequests(l *listener, virtual *object, front *net.TCPConn, from netip.Addr) {
	defer shut(front)
	defer context.AfterFunc(d.ctx, func() { shut(front) })()
	client := net.Conn(front)
	if virtual.hasProfile("client-ssl") {
		client = tls.Server(front, d.tlsConfig())
	}
	requests := bufio.NewReader(client)
	for {
		req, err := http.ReadRequest(requests)
		if err != nil {
			return
		}
		if f := d.admit(l, from); f == nil || d.exchange(f, req, client) != nil {
			reset(front)
			return
		}
		if req.Close {
			return
		}
	}
}

func (d *Device) exchange(f *flow, req *http.Request, client net.Conn) error {
	defer d.finish(f)
	back, err := d.connect(f)
	if err != nil {
		return err
	}
	context.AfterFunc(f.ctx, func() { shut(back) })
	server := back
	if f.virtual.hasProfile("server-ssl") {
		server = backendTLS(back)
	}
	if err := req.Write(server); err != nil {
		return err
	}
	resp, err := http.ReadResponse(bufio.NewReader(server), req)
	if err != nil {
		return err
	}
	defer shut(resp.Body)
	return resp.Write(client)
}
