package harness

import (
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually ends the test unless check returns nil within Patience. what completes "waited for".
func Eventually(t testing.TB, what string, check func() error) {
	t.Helper()
	Must(t, Poll(t.Context(), what, check))
}

// Consistently ends the test if check fails within the period. what completes "expected".
func Consistently(t testing.TB, what string, period time.Duration, check func() error) {
	t.Helper()
	Must(t, Keep(what, period, check))
}

// New is NewStack for a test: the simulators run, and Pacer is not started yet.
func New(t testing.TB, opts StackOptions) *Stack {
	t.Helper()
	s, err := NewStack(opts)
	Must(t, err)
	t.Cleanup(func() { Must(t, s.Close()) })
	watch(t, s.Pacer)
	return s
}

// Start is New with Pacer started.
func Start(t testing.TB, opts StackOptions) *Stack {
	t.Helper()
	s := New(t, opts)
	Must(t, s.Pacer.Start())
	return s
}

// Prepare is NewPacer for a test.
func Prepare(t testing.TB, args ...string) *Pacer {
	t.Helper()
	p, err := NewPacer(args...)
	Must(t, err)
	t.Cleanup(func() { Must(t, p.Close()) })
	watch(t, p)
	return p
}

// watch shows pacer's output if the test fails, and fails it if pacer panicked.
func watch(t testing.TB, p *Pacer) {
	t.Cleanup(func() {
		output := p.Output()
		if strings.Contains(output, "\npanic: ") || strings.Contains(output, "Observed a panic") {
			t.Error("pacer panicked")
		}
		if t.Failed() {
			t.Logf("the end of the output of pacer %s:\n%s", strings.Join(p.Args, " "), tail(output, 120))
		}
	})
}

// Run runs a command against p's store, and ends the test unless it exits with code 0.
func (p *Pacer) Run(t testing.TB, args ...string) Result {
	t.Helper()
	result, err := p.Exec(args...)
	Must(t, err)
	if result.Code != 0 {
		t.Fatalf("pacer %s: %s", strings.Join(args, " "), result)
	}
	return result
}

// Address is FreeAddress for a test.
func Address(t testing.TB) netip.AddrPort {
	t.Helper()
	at, err := FreeAddress()
	Must(t, err)
	return at
}

// Traffic is StartLoad for a test, at whose end the load stops.
func Traffic(t testing.TB, opts LoadOptions) *Load {
	t.Helper()
	load, err := StartLoad(opts)
	Must(t, err)
	t.Cleanup(func() { load.Stop() })
	return load
}

// FindTool returns the path of a program in bin/tools, or else in PATH.
func FindTool(name string) (string, error) {
	// TEST_HAPROXY, for one, names another build to test with.
	if path := os.Getenv("TEST_" + strings.ToUpper(name)); path != "" {
		return exec.LookPath(path)
	}
	root, err := Root()
	if err != nil {
		return "", err
	}
	if path, err := exec.LookPath(filepath.Join(root, "bin", "tools", name)); err == nil {
		return path, nil
	}
	return exec.LookPath(name)
}

// Need is FindTool for a test. Without the program the test is skipped, or fails if CI is set.
func Need(t testing.TB, name string) string {
	t.Helper()
	path, err := FindTool(name)
	if err != nil {
		end := t.Skipf
		if os.Getenv("CI") != "" {
			end = t.Fatalf
		}
		end("needs %s: run `make tools`", name)
	}
	return path
}

// Shared returns a path in the shared folder beside the repository, or skips the test.
func Shared(t testing.TB, elem ...string) string {
	t.Helper()
	root, err := Root()
	Must(t, err)
	path := filepath.Join(root, "..", "shared", filepath.Join(elem...))
	if _, err := os.Stat(path); err != nil {
		t.Skipf("needs %s", path)
	}
	return path
}
