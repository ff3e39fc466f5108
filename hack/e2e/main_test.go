// Package e2e tests the built binary against the simulators. A test named after a field case,
// such as F06, shortens the case's waits and counts where that proves the same.
package e2e

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"testing"

	"github.com/pacer-lb/pacer/hack/harness"
)

func TestMain(m *testing.M) {
	// The tests mostly wait, so more can run than there are processors. -parallel still wins.
	err := flag.Set("test.parallel", strconv.Itoa(min(3*runtime.GOMAXPROCS(0), 12)))
	if err == nil {
		_, err = harness.Binary()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}
