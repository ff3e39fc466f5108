package harness

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
)

// ZooKeeper is a real server on loopback, whose sessions expire after two seconds of silence.
type ZooKeeper struct {
	// Address stays the same across restarts, and so do the nodes.
	Address netip.AddrPort

	program, dir string
	child        *Child
}

// StartZooKeeper starts a server for the length of a test, or skips the test.
func StartZooKeeper(t testing.TB) *ZooKeeper {
	t.Helper()
	z := &ZooKeeper{program: Need(t, "zookeeper"), dir: t.TempDir()}
	var err error
	z.Address, err = LocalAddress()
	Must(t, err)
	Must(t, os.WriteFile(filepath.Join(z.dir, "zoo.cfg"), fmt.Appendf(nil, `dataDir=%s
clientPortAddress=%s
clientPort=%d
tickTime=200
maxSessionTimeout=2000
admin.enableServer=false
4lw.commands.whitelist=srvr,wchp,dump
preAllocSize=64
forceSync=no
`, z.dir, z.Address.Addr(), z.Address.Port()), 0o600))
	t.Cleanup(z.Kill)
	z.Start(t)
	return z
}

// Start runs the server, and waits until it serves.
func (z *ZooKeeper) Start(t testing.TB) {
	t.Helper()
	var output strings.Builder
	cmd := exec.Command(z.program, filepath.Join(z.dir, "zoo.cfg"))
	cmd.Stdout, cmd.Stderr = &output, &output
	var err error
	z.child, err = StartChild(cmd)
	Must(t, err)
	Eventually(t, "ZooKeeper to serve", func() error {
		if z.child.Exited() {
			return Final(fmt.Errorf("it ended: %s", &output))
		}
		if answer, err := z.Ask("srvr"); !strings.Contains(answer, "Mode: standalone") {
			return errors.Join(err, fmt.Errorf("it says %q", answer))
		}
		return nil
	})
}

// Kill ends the server at once.
func (z *ZooKeeper) Kill() {
	if z.child != nil {
		z.child.Kill()
	}
}

// Ask sends one of the four-letter commands srvr, wchp and dump.
func (z *ZooKeeper) Ask(word string) (string, error) {
	conn, err := net.DialTimeout("tcp", z.Address.String(), time.Second)
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close() }()
	_, err = io.WriteString(conn, word)
	if err = errors.Join(err, conn.SetDeadline(time.Now().Add(2*time.Second))); err != nil {
		return "", err
	}
	answer, err := io.ReadAll(conn)
	return string(answer), err
}

// Do calls act with a session of its own, until it succeeds.
func (z *ZooKeeper) Do(t testing.TB, act func(*zk.Conn) error) {
	t.Helper()
	Eventually(t, "a write to ZooKeeper", func() error {
		conn, _, err := zk.Connect([]string{z.Address.String()}, 2*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
		if err != nil {
			return err
		}
		defer conn.Close()
		return act(conn)
	})
}

// Set writes a node as an autoscaler does: it is made empty, with its parents, and then given its value.
func (z *ZooKeeper) Set(t testing.TB, node, value string) {
	t.Helper()
	z.Do(t, func(conn *zk.Conn) error {
		at := "/"
		for name := range strings.SplitSeq(node[1:], "/") {
			at = path.Join(at, name)
			if _, err := conn.Create(at, nil, 0, zk.WorldACL(zk.PermAll)); err != nil && !errors.Is(err, zk.ErrNodeExists) {
				return err
			}
		}
		_, err := conn.Set(node, []byte(value), -1)
		return err
	})
}
