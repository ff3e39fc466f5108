package socket_test

import (
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/haproxy/socket"
)

// replay is a master that gives recorded replies in order.
func replay(t *testing.T, files ...string) socket.Client {
	client := socket.Client{Path: filepath.Join(t.TempDir(), "m")}
	listener, err := net.Listen("unix", client.Path)
	harness.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	var replies [][]byte
	for _, file := range files {
		reply, err := os.ReadFile(filepath.Join("testdata", file+".txt"))
		harness.Must(t, err)
		replies = append(replies, reply)
	}
	go func() {
		for _, reply := range replies {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			_, _ = io.Copy(io.Discard, conn)
			_, _ = conn.Write(reply)
			_ = conn.Close()
		}
	}()
	return client
}

func TestTheServingWorkerIsFoundAfterAFailedReload(t *testing.T) {
	for version, want := range map[string]socket.Processes{
		"2.6": {Master: 29020, Worker: 29058, Old: []int{29022}, Reloads: 2, Version: "2.6.12-1+deb12u4"},
		"3.2": {Master: 29166, Worker: 29259, Old: []int{29175}, Reloads: 2, Version: "3.2.26-1"},
	} {
		t.Run(version, func(t *testing.T) {
			failed := version + "-proc-failed"
			client := replay(t, version+"-proc-reloaded", version+"-reload-bad", failed, failed)
			if err := client.Reload(t.Context()); !errors.Is(err, socket.ErrReloadFailed) {
				t.Fatalf("Reload: %v", err)
			}
			got, err := client.Processes(t.Context())
			harness.Must(t, err)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("processes (-want +got):\n%s", diff)
			}
		})
	}
}
