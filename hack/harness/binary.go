// Package harness runs the built pacer binary against the simulators, for end-to-end tests, the
// demo and benchmarks. Functions that take a testing.TB fail the test; the rest return errors.
//
//	s := harness.Start(t, harness.StackOptions{})
//	at := harness.Address(t)
//	harness.Must(t, s.Marathon.Deploy(harness.WebApp("/web", 2, at)))
//	harness.Eventually(t, "the pool to follow /web", func() error { return s.InStep("/web") })
package harness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"
)

// Root returns the repository's directory, found from the working directory.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("the working directory is not inside pacer's repository")
}

// Binary returns $PACER_BINARY, or else builds pacer once into bin/test.
func Binary() (string, error) { return binary() }

var binary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("PACER_BINARY"); path != "" {
		// This also makes go test's cached result depend on the binary.
		if _, err := os.Stat(path); err != nil {
			return "", fmt.Errorf("PACER_BINARY: %w", err)
		}
		return filepath.Abs(path)
	}
	return build()
})

func build() (path string, err error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	path = filepath.Join(root, "bin", "test", "pacer")
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), visitSources(root)); err != nil {
		return "", err
	}
	// Test packages run side by side; all but the first find the binary up to date.
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags", "-s -w", "-o", path, ".")
	cmd.Dir, cmd.Env = root, append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build pacer: %w\n%s", err, output)
	}
	return path, nil
}

// visitSources makes go test's cached result depend on the sources, which only a child reads.
func visitSources(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == ".git" || path == filepath.Join(root, "bin")) {
			return filepath.SkipDir
		}
		return err
	})
}

// Result is the outcome of a command that ran to its end.
type Result struct {
	Stdout, Stderr string
	Code           int
}

func (r Result) String() string {
	return fmt.Sprintf("exit code %d\nstdout: %s\nstderr: %s", r.Code, r.Stdout, r.Stderr)
}

// Exec runs pacer with only the given variables. An exit code other than 0 is not an error.
func Exec(env []string, args ...string) (Result, error) {
	path, err := Binary()
	if err != nil {
		return Result{}, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 4*Patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = cleanEnv(env), &stdout, &stderr
	child, err := StartChild(cmd)
	if err != nil {
		return Result{}, err
	}
	<-child.Done()
	result := Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
	if ctx.Err() != nil {
		return result, fmt.Errorf("pacer %v did not end within %s: %s", args, 4*Patience, result)
	}
	return result, nil
}

// cleanEnv keeps the caller's PACER_, F5_CC_, proxy and kubeconfig variables away from pacer.
func cleanEnv(extra []string) []string {
	return append([]string{"PATH=" + os.Getenv("PATH"), "HOME=/nonexistent"}, extra...)
}
