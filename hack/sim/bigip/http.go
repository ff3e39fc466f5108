package bigipsim

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
)

var errReset = errors.New("the connection is reset")

// conversation is a client's connection to a virtual that reads its requests.
type conversation struct {
	*Device
	virtual  *object
	policies []*object
	from     netip.Addr
	front    *net.TCPConn
	client   net.Conn // front, or TLS over it
	requests *bufio.Reader
	pool     string // of the last request
	member   *memberConn
}

// memberConn stays open between requests for one pool, and counts as the member's connection meanwhile.
type memberConn struct {
	net.Conn
	flow    *flow
	replies *bufio.Reader
	spoke   chan error  // the member has sent something, or hung up
	untie   func() bool // stops the end of the flow from ending the client's connection
}

// readsRequests reports whether anything on a virtual depends on what a request says.
func (d *Device) readsRequests(v *object) bool {
	acts := len(v.policies) > 0 || v.hasProfile("one-connect") || slices.Contains(v.uses, ruleKind.key(httpsRedirectRule))
	return v.hasProfile("http") && (acts || d.insertsForwardedFor(v))
}

func (d *Device) insertsForwardedFor(v *object) bool {
	return slices.ContainsFunc(d.profilesOf(v, "http"), func(p *object) bool { return p.text("insertXforwardedFor") == "enabled" })
}

// converse takes over a connection if its virtual reads requests.
func (d *Device) converse(l *listener, front *net.TCPConn, from netip.Addr) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	v, count := d.accept(l, from)
	if v == nil || !d.readsRequests(v) {
		return false
	}
	*count++
	c := &conversation{Device: d, virtual: v, policies: d.policiesOf(v), from: from, front: front}
	d.jobs.Go(func() {
		c.serve()
		d.mu.Lock()
		defer d.mu.Unlock()
		*count--
	})
	return true
}

func (c *conversation) serve() {
	defer context.AfterFunc(c.ctx, func() { shut(c.front) })()
	defer c.leaveMember()
	if c.client = c.front; c.virtual.hasProfile("client-ssl") {
		c.client = tls.Server(c.front, c.clientTLS(c.virtual))
	}
	defer shut(c.client)
	c.requests = bufio.NewReader(c.client)
	for again := true; again; {
		req, err := http.ReadRequest(c.requests)
		if err != nil {
			return
		}
		if again, err = c.respond(req); err != nil {
			reset(c.front)
			return
		}
	}
}

func (c *conversation) respond(req *http.Request) (again bool, err error) {
	v := c.decide(req)
	switch {
	case v.reset:
		return false, errReset
	case v.location != "":
		if _, err := io.Copy(io.Discard, req.Body); err != nil {
			return false, err
		}
		_, err := fmt.Fprintf(c.client, "HTTP/1.1 %d %s\r\nLocation: %s\r\nServer: BigIP\r\nContent-Length: 0\r\n\r\n",
			v.code, http.StatusText(v.code), v.location)
		return !req.Close, err
	}
	if v.pool != c.pool {
		c.leaveMember()
	}
	if c.pool = v.pool; c.member == nil {
		if err := c.joinMember(v); err != nil {
			return false, err
		}
	}
	return c.exchange(req)
}

// decide also fills in the pool of a request that no rule forwards.
func (c *conversation) decide(req *http.Request) verdict {
	c.mu.Lock()
	defer c.mu.Unlock()
	if now := c.get(c.virtual.key); now != nil && !c.quirks.ConnectionsKeepPolicy {
		c.virtual, c.policies = now, c.policiesOf(now)
	}
	v := c.runPolicies(c.virtual, c.policies, req, c.from)
	if !c.virtual.hasProfile("one-connect") && !c.quirks.UnmatchedLeavesPool {
		v.pool = cmp.Or(v.pool, c.pool)
	}
	v.pool = cmp.Or(v.pool, c.virtual.text("pool"))
	if c.insertsForwardedFor(c.virtual) {
		req.Header.Add("X-Forwarded-For", c.from.String())
	}
	return v
}

func (c *conversation) joinMember(v verdict) error {
	c.mu.Lock()
	f := c.balance(c.virtual, v.pool, c.from)
	c.mu.Unlock()
	if f == nil {
		return errReset
	}
	back, err := c.connect(f)
	if err != nil {
		c.finish(f)
		return err
	}
	context.AfterFunc(f.ctx, func() { shut(back) })
	m := &memberConn{Conn: back, flow: f, untie: context.AfterFunc(f.ctx, func() { reset(c.front) })}
	if c.virtual.hasProfile("server-ssl") && !v.plain {
		m.Conn = backendTLS(back)
	}
	m.replies = bufio.NewReader(m.Conn)
	c.member = m
	c.awaitReply(m)
	return nil
}

// awaitReply passes on a member's hanging up at once, even between requests.
func (c *conversation) awaitReply(m *memberConn) {
	spoke := make(chan error, 1)
	m.spoke = spoke
	c.jobs.Go(func() {
		_, err := m.replies.Peek(1)
		switch {
		case err == nil || !m.untie():
		case errors.Is(err, io.EOF):
			shut(c.front)
		default:
			reset(c.front)
		}
		spoke <- err
	})
}

func (c *conversation) leaveMember() {
	if m := c.member; m != nil {
		m.untie()
		c.finish(m.flow)
		c.member = nil
	}
}

func (c *conversation) exchange(req *http.Request) (again bool, err error) {
	m := c.member
	if _, sent := req.Header["User-Agent"]; !sent {
		req.Header.Set("User-Agent", "") // or Go adds its own
	}
	if err := req.Write(m); err != nil {
		return false, err
	}
	if err := <-m.spoke; err != nil {
		return false, err
	}
	resp, err := http.ReadResponse(m.replies, req)
	for err == nil && resp.StatusCode < http.StatusOK && resp.StatusCode != http.StatusSwitchingProtocols {
		resp, err = http.ReadResponse(m.replies, req)
	}
	if err != nil {
		return false, err
	}
	defer shut(resp.Body)
	if !req.ProtoAtLeast(1, 1) && resp.ContentLength < 0 {
		resp.TransferEncoding, resp.Close = nil, true
	}
	if err := resp.Write(c.client); err != nil {
		return false, err
	}
	switch {
	case resp.StatusCode == http.StatusSwitchingProtocols:
		return false, c.tunnel(m)
	case req.Close || resp.Close:
		return false, nil
	case c.virtual.hasProfile("one-connect"):
		c.leaveMember() // so that the next request is balanced anew
	default:
		c.awaitReply(m)
	}
	return true, nil
}

func (c *conversation) tunnel(m *memberConn) error {
	c.jobs.Go(func() {
		_, _ = io.Copy(m, c.requests) // however it ends, the other direction must end too
		shut(m)
	})
	_, err := io.Copy(c.client, m.replies)
	return err
}
