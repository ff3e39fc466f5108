package main

import (
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	"github.com/pacer-lb/pacer/hack/harness"
)

func TestTourLeavesNothingBehind(t *testing.T) {
	_, err := harness.Binary()
	harness.Must(t, err)
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	harness.Must(t, run(true, netip.AddrPort{}))
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("the temporary directory holds %v: %v", left, err)
	}
}

// Marathon fills in what a file leaves out, so a sample can deploy and yet not render.
func TestTheSampleAppsRenderBeforeTheyAreDeployed(t *testing.T) {
	root, err := harness.Root()
	harness.Must(t, err)
	result, err := harness.Exec(nil, "render", "--from", filepath.Join(root, "config", "samples", "apps"), "--partition", "mesos", "--strict")
	harness.Must(t, err)
	if result.Code != 0 {
		t.Errorf("exit code %d: %s", result.Code, result.Stderr)
	}
}
