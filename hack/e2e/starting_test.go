package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/pacer-lb/pacer/hack/harness"
)

func TestStarting(t *testing.T) {
	s := newSite(t, harness.StackOptions{Args: []string{"--enable-rollouts"}})
	job := s.running(t, "/job", 1, "http")

	step(t, "a command waits for a first start", func(t *testing.T) {
		harness.Must(t, s.Pacer.Launch())
		s.exits(t, 0, job.deployLine(t, "2", "--method", "brutal"))
	})
	step(t, "and for a restart", func(t *testing.T) {
		s.Pacer.Kill()
		harness.Must(t, s.Pacer.Launch())
		s.exits(t, 0, []string{"pause"}, "paused")
	})
	step(t, "but not for a pacer that has stopped", func(t *testing.T) {
		harness.Must(t, s.Pacer.Stop())
		s.exits(t, 1, []string{"pause"}, "pacer is not running")
	})
	step(t, "a damaged store ends the start", func(t *testing.T) {
		harness.Must(t, os.RemoveAll(filepath.Join(s.Pacer.DataDir(), "etcd", "member", "wal")))
		s.exits(t, 1, append([]string{"run"}, s.Pacer.Args...), "write-ahead log", "move it away")
	})
}
