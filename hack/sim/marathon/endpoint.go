package marathonsim

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

// endpoint is one Marathon instance or one Mesos master.
type endpoint struct {
	cluster  *Cluster
	index    int
	mesos    bool
	address  string
	listener net.Listener
	server   *http.Server                  // nil while down; guarded by Cluster.mu
	hung     atomic.Pointer[chan struct{}] // closed when the hang ends
	frozen   map[string][]byte             // the apps that it answers from, if it is frozen; guarded by Cluster.mu
}

func (c *Cluster) listen() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range c.opts.Endpoints {
		c.endpoints = append(c.endpoints, &endpoint{cluster: c, index: i, address: fmt.Sprintf("127.0.0.%d:0", i+1)})
	}
	for i := range c.opts.MesosMasters {
		c.masters = append(c.masters, &endpoint{cluster: c, index: i, mesos: true, address: fmt.Sprintf("127.0.0.%d:0", i+1)})
	}
	if c.opts.Listen != "" {
		c.endpoints[c.leadership.leader].address = c.opts.Listen
	}
	for _, group := range [][]*endpoint{c.endpoints, c.masters} {
		for _, e := range group {
			if err := e.start(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *endpoint) start() error {
	if e.server != nil {
		return nil
	}
	l, err := listenLoopback(e.address)
	if err != nil {
		return err
	}
	if bound := l.Addr().String(); bound != e.address {
		e.address = bound // Only the first time, before anyone can read it.
	}
	if e.cluster.tls != nil {
		l = tls.NewListener(l, e.cluster.tls)
	}
	server := &http.Server{Handler: e, ErrorLog: quietLog, ReadHeaderTimeout: time.Minute}
	// Serve may not have begun when the server is closed, so stop closes l too.
	e.server, e.listener = server, l
	go func() { _ = server.Serve(l) }()
	return nil
}

func (e *endpoint) stop() {
	if e.server != nil {
		_ = e.listener.Close()
		_ = e.server.Close()
		e.server = nil
	}
}

func (e *endpoint) origin() string {
	if e.cluster.opts.TLS {
		return "https://" + e.address
	}
	return "http://" + e.address
}

// await waits out a hang, and reports whether it ended before cancel.
func (e *endpoint) await(cancel <-chan struct{}) bool {
	hung := e.hung.Load()
	if hung == nil {
		return true
	}
	select {
	case <-*hung:
		return true
	case <-cancel:
	case <-e.cluster.done:
	}
	return false
}

// URL returns the base URL of the current leader, path prefix included.
func (c *Cluster) URL() string { return c.leaderEndpoint().origin() + c.opts.PathPrefix }

// URLs returns the base URL of every endpoint. SetDown and Hang take an index
// into it. Until a failover, the leader is the last.
func (c *Cluster) URLs() []string {
	var urls []string
	for _, e := range c.endpoints {
		urls = append(urls, e.origin()+c.opts.PathPrefix)
	}
	return urls
}

// SetDown makes an endpoint refuse connections and drop those it has, or brings
// it back on the same port. A leader that is down stays leader until Failover.
func (c *Cluster) SetDown(index int, down bool) error {
	return c.turn(true, func() error {
		e := c.endpoints[index]
		if !down {
			return e.start()
		}
		e.stop()
		for s := range c.hub.streams {
			if s.endpoint == e || index == c.leadership.leader {
				s.close()
				delete(c.hub.streams, s)
			}
		}
		return nil
	})
}

// Hang makes an endpoint accept connections and send nothing, not even
// heartbeats, or lets it carry on.
func (c *Cluster) Hang(index int, hang bool) {
	hung := &c.endpoints[index].hung
	if hang {
		hung.CompareAndSwap(nil, new(make(chan struct{})))
	} else if old := hung.Swap(nil); old != nil {
		close(*old)
	}
}
