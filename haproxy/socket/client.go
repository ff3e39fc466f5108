// Package socket speaks to HAProxy through its master socket.
package socket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	// commandTimeout bounds one exchange.
	commandTimeout = 15 * time.Second
	// maxPath is what fits in a Unix socket address everywhere.
	maxPath = 100
)

// Client reaches one master process. It keeps no connection open.
type Client struct {
	Path string
}

// ErrCutShort says that a worker hung up before the end of a listing.
var ErrCutShort = errors.New("was cut short")

// Refusal is HAProxy's answer to a command that it did not carry out.
type Refusal struct {
	Reply string
}

func (r *Refusal) Error() string { return "HAProxy answered: " + r.Reply }

// Refused reports whether HAProxy answered, and said no.
func Refused(err error) bool {
	_, ok := errors.AsType[*Refusal](err)
	return ok
}

// Absent reports whether nothing listens on the socket, which is also so for a moment in each reload.
func Absent(err error) bool {
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ENOENT)
}

// Send writes one line and returns the whole reply.
func (c Client) Send(ctx context.Context, line string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	conn, err := c.dial(ctx)
	if err != nil {
		return "", fmt.Errorf("reach HAProxy's master socket %s: %w", c.Path, err)
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	var reply []byte
	if _, err = io.WriteString(conn, line+"\n"); err == nil {
		err = conn.CloseWrite() // The master answers until its client hangs up.
	}
	if err == nil {
		reply, err = io.ReadAll(conn)
	}
	if err != nil {
		return "", fmt.Errorf("talk to HAProxy's master socket %s: %w", c.Path, err)
	}
	return string(reply), nil
}

// dial reaches a path that is too long for a socket address through its open directory.
func (c Client) dial(ctx context.Context) (*net.UnixConn, error) {
	path := c.Path
	if len(path) > maxPath {
		dir, err := os.Open(filepath.Dir(path))
		if err != nil {
			return nil, err
		}
		defer func() { _ = dir.Close() }()
		path = fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path))
	}
	conn, err := new(net.Dialer).DialUnix(ctx, "unix", nil, &net.UnixAddr{Net: "unix", Name: path})
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return nil, op.Err
	}
	return conn, err
}

// Run gives commands to the current worker. They must hold only generated names and parsed values.
// One that fails does not stop those after it.
func (c Client) Run(ctx context.Context, commands ...string) error {
	reply, err := c.Send(ctx, "@1 "+strings.Join(commands, "; @1 "))
	if err != nil {
		return err
	}
	for line := range strings.Lines(reply) {
		switch line := strings.TrimSpace(line); {
		case line == "", line == "New server registered.", line == "Server deleted.":
		case strings.Contains(line, "changed from"): // The answer to a new address or port.
		default:
			return &Refusal{Reply: line}
		}
	}
	return nil
}

// read asks a worker for a listing. An empty line ends one that is whole.
func (c Client) read(ctx context.Context, command, start string) (string, error) {
	reply, err := c.Send(ctx, command)
	switch {
	case err != nil:
		return "", err
	case strings.HasPrefix(reply, start) && strings.HasSuffix(reply, "\n\n"):
		return reply, nil
	case strings.HasPrefix(reply, start) || strings.TrimSpace(reply) == "":
		return "", fmt.Errorf("HAProxy's answer to %q %w", command, ErrCutShort)
	}
	first, _, _ := strings.Cut(strings.TrimSpace(reply), "\n")
	return "", &Refusal{Reply: first}
}
