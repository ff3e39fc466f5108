package main

import (
	"os"
	"testing"

	"github.com/pacer-lb/pacer/hack/harness"
)

func TestTourLeavesNothingBehind(t *testing.T) {
	_, err := harness.Binary()
	harness.Must(t, err)
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	harness.Must(t, run(true))
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("the temporary directory holds %v: %v", left, err)
	}
}
