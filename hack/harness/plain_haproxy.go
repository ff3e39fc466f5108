package harness

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// PlainHAProxy is an HAProxy that pacer has nothing to do with, as marathon-lb's is before a changeover.
type PlainHAProxy struct {
	// Socket offers its listeners, and PlainSocket is a stats socket that does not.
	Socket, PlainSocket string

	child *Child
}

// StartPlainHAProxy sends HTTP requests at loopback addresses to one server, until the test ends.
func StartPlainHAProxy(t testing.TB, server netip.AddrPort, addresses ...netip.AddrPort) *PlainHAProxy {
	t.Helper()
	dir, err := os.MkdirTemp("", "plain-") // A test's own directory may be too long for a socket address.
	Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	h := &PlainHAProxy{Socket: filepath.Join(dir, "socket"), PlainSocket: filepath.Join(dir, "plain")}
	text := "defaults\n  mode http\n  timeout connect 3s\n  timeout client 30s\n  timeout server 30s\n  option idle-close-on-response\n"
	text += fmt.Sprintf("global\n  maxconn 1000\n  stats socket %s expose-fd listeners\n  stats socket %s\n", h.Socket, h.PlainSocket)
	text += fmt.Sprintf("listen old\n  server task %s\n", server)
	for _, address := range append(addresses, server) {
		if !address.Addr().IsLoopback() {
			t.Fatalf("%s is not a loopback address", address)
		}
	}
	for _, address := range addresses {
		text += fmt.Sprintf("  bind %s\n", address)
	}
	config := filepath.Join(dir, "haproxy.cfg")
	Must(t, os.WriteFile(config, []byte(text), 0o600))
	h.child, err = StartChild(exec.Command(Need(t, "haproxy"), "-W", "-db", "-f", config))
	Must(t, err)
	t.Cleanup(h.child.Kill)
	Eventually(t, "the plain HAProxy to serve", func() error {
		if _, err := os.Stat(h.PlainSocket); err != nil {
			return err
		}
		_, err := Get("http://" + addresses[0].String() + "/")
		return err
	})
	return h
}

// StopSoftly has it stop listening, and waits until its requests have ended.
func (h *PlainHAProxy) StopSoftly(t testing.TB) {
	t.Helper()
	Must(t, syscall.Kill(h.child.PID(), syscall.SIGUSR1))
	Eventually(t, "the plain HAProxy to end", func() error {
		if !h.child.Exited() {
			return fmt.Errorf("%d still runs", h.child.PID())
		}
		return nil
	})
}
