package zookeeper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"
)

const (
	sessionTimeout = 10 * time.Second
	// connectTimeout covers the handshake, for which the library would wait a minute.
	connectTimeout = 5 * time.Second
	// rereadInterval catches what fires no watch, such as a changed ACL.
	rereadInterval = 30 * time.Second
	// maxReply is above ZooKeeper's own limit on a node.
	maxReply = 2 << 20
)

var errNoChroot = errors.New("the chroot does not exist")

type quiet struct{}

func (quiet) Printf(string, ...any) {}

// session is one connection to one server.
type session struct {
	*Source
	conn *zk.Conn
	// watched holds the nodes whose watch has not fired. The source's lock guards it.
	watched map[string]bool
}

// follow serves from one server until the connection ends, and reports whether it ever did.
func (s *Source) follow(ctx context.Context, server string) (served bool, err error) {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	handshake := time.AfterFunc(connectTimeout, func() { end(fmt.Errorf("no answer within %s", connectTimeout)) })
	defer handshake.Stop()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", server)
	if err != nil {
		return false, cmp.Or(context.Cause(ctx), err)
	}
	c := &session{Source: s, watched: map[string]bool{}}
	dial := func(string, string, time.Duration) (net.Conn, error) { return socket, ctx.Err() }
	c.conn, _, err = zk.Connect([]string{socket.RemoteAddr().String()}, sessionTimeout,
		zk.WithDialer(dial), zk.WithLogger(quiet{}), zk.WithMaxBufferSize(maxReply),
		zk.WithEventCallback(func(event zk.Event) {
			if event.Type != zk.EventSession {
				c.fired(strings.TrimPrefix(event.Path, s.Chroot))
			} else if event.State == zk.StateDisconnected || event.State == zk.StateExpired {
				end(errors.New("the connection was lost"))
			}
		}))
	if err != nil {
		return false, errors.Join(err, socket.Close())
	}
	// Closing also ends a request that waits.
	context.AfterFunc(ctx, func() {
		c.conn.Close()
		_ = socket.Close()
	})

	// A server that lags could call a node missing that exists.
	_, err = c.conn.Sync("/")
	handshake.Stop()
	reread := time.NewTicker(rereadInterval)
	defer reread.Stop()
	for all := true; err == nil; {
		if err = c.refresh(s.take(all)); err != nil {
			break
		}
		served = true
		s.Report(nil)
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-s.wake:
			all = false
		case <-reread.C:
			all = true
		}
	}
	return served, cmp.Or(context.Cause(ctx), err)
}

func (c *session) fired(node string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.watched, node)
	c.markStale(node)
}

func (c *session) refresh(nodes []string) error {
	for _, node := range nodes {
		reading, err := c.read(node)
		if err != nil {
			return err
		}
		c.record(node, reading)
	}
	return c.checkChroot()
}

// checkChroot keeps a mistyped chroot from making every node missing, and so every app its largest.
func (c *session) checkChroot() error {
	if c.Chroot == "" {
		return nil
	}
	exists, _, err := c.conn.Exists(c.Chroot)
	switch {
	case errors.Is(err, zk.ErrNoAuth):
		return nil
	case err == nil && !exists:
		return fmt.Errorf("%w: %s", errNoChroot, c.Chroot)
	}
	return err
}

func (c *session) read(node string) (Reading, error) {
	var data []byte
	err := c.watch(node)
	if err == nil {
		data, _, err = c.conn.Get(c.Chroot + node)
	}
	switch {
	case errors.Is(err, zk.ErrNoNode):
		return Reading{State: Missing}, c.checkChroot()
	case errors.Is(err, zk.ErrNoAuth):
		return Reading{State: Unknown, Problem: "has an ACL that does not let pacer read it"}, nil
	}
	return parseCount(data), err
}

// watch asks for the one kind of watch that fires on creation, change and deletion alike.
func (c *session) watch(node string) error {
	c.mu.Lock()
	watched := c.watched[node]
	c.watched[node] = true // Before the request, as the watch may fire before it returns.
	c.mu.Unlock()
	if watched {
		return nil
	}
	_, _, _, err := c.conn.ExistsW(c.Chroot + node)
	if err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.watched, node)
	}
	return err
}
