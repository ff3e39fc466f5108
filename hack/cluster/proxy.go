package cluster

import (
	"context"
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pacer-lb/pacer/hack/harness"
)

// Proxy is a way to the API server that can be cut, so that others go on using the server.
type Proxy struct {
	// URL stands in for the server's.
	URL string

	listen, target string
	cut            context.CancelFunc
	running        sync.WaitGroup
	hung           atomic.Bool
}

// Proxy starts a proxy that lasts for the test.
func (c *Cluster) Proxy(t testing.TB) *Proxy {
	t.Helper()
	server, err := url.Parse(c.Config.Host)
	harness.Must(t, err)
	at, err := harness.LocalAddress()
	harness.Must(t, err)
	p := &Proxy{URL: "https://" + at.String(), listen: at.String(), target: server.Host}
	p.Restore(t)
	t.Cleanup(p.Cut)
	return p
}

// Cut ends every connection and refuses new ones.
func (p *Proxy) Cut() {
	p.cut()
	p.running.Wait()
}

// Hang drops all that is sent either way from now on, and closes nothing.
func (p *Proxy) Hang() { p.hung.Store(true) }

// lossy is a connection that loses what is written while its proxy hangs.
type lossy struct {
	to   io.Writer
	hung *atomic.Bool
}

func (l lossy) Write(data []byte) (int, error) {
	if l.hung.Load() {
		return len(data), nil
	}
	return l.to.Write(data)
}

// Restore undoes Cut.
func (p *Proxy) Restore(t testing.TB) {
	t.Helper()
	listener, err := net.Listen("tcp", p.listen)
	harness.Must(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	p.cut = cancel
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	p.running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			p.running.Go(func() { p.relay(ctx, conn) })
		}
	})
}

func (p *Proxy) relay(ctx context.Context, front net.Conn) {
	defer func() { _ = front.Close() }()
	back, err := net.Dial("tcp", p.target)
	if err != nil {
		return
	}
	defer func() { _ = back.Close() }()
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	for to, from := range map[net.Conn]net.Conn{front: back, back: front} {
		p.running.Go(func() {
			_, _ = io.Copy(lossy{to, &p.hung}, from)
			hangUp()
		})
	}
	<-ctx.Done()
}
