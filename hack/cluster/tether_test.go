package cluster

import (
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/hack/harness"
)

func TestAServerEndsWithItsCaller(t *testing.T) {
	t.Parallel()
	server, err := tether(t.TempDir(), "/bin/sh")
	harness.Must(t, err)
	// The pipe ends only when the server, which holds it, has.
	out, in, err := os.Pipe()
	harness.Must(t, err)
	t.Cleanup(func() { harness.Must(t, out.Close()) })
	harness.Must(t, out.SetReadDeadline(time.Now().Add(harness.Patience)))
	caller := exec.Command("/bin/sh", "-c", `"$0" -c 'echo; exec sleep 600' & wait`, server)
	caller.Stdout = in
	child, err := harness.StartChild(caller)
	harness.Must(t, err)
	harness.Must(t, in.Close())
	_, err = out.Read(make([]byte, 1))
	child.Kill()
	harness.Must(t, err)
	if _, err := io.ReadAll(out); err != nil {
		t.Errorf("the server outlived its caller: %v", err)
	}
}
