//go:build artifacts

// Package artifacts runs what `make image` and `make dist` built, as users would: the images under runc, and
// the packages under systemd. `make check-images` and `make check-packages` run it, as root.
//
// pacer keeps its default addresses here, such as *:80 and master.mesos. So the simulators and the
// containers share a new network namespace, as the containers of a pod do, and it has only loopback.
package artifacts

import (
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

var (
	dist    = flag.String("dist", "../../dist", "the directory that make wrote to")
	version = flag.String("version", "dev", "the version that it built")
)

func TestMain(m *testing.M) {
	if err := raiseLoopback(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// raiseLoopback refuses a network that is in use: in a new namespace, every interface is down.
func raiseLoopback() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 {
			return errors.New("these tests need a network namespace of their own: run make check-images or make check-packages")
		}
	}
	_, err = try("ip", "link", "set", "lo", "up")
	return err
}

func try(command ...string) (string, error) {
	out, err := exec.Command(command[0], command[1:]...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", strings.Join(command, " "), err, out)
	}
	return strings.TrimSpace(string(out)), err
}

func run(t *testing.T, command ...string) string {
	t.Helper()
	out, err := try(command...)
	harness.Must(t, err)
	return out
}

// logged starts a command, and shows its output if the test fails.
func logged(t *testing.T, command ...string) (child *harness.Child, output func() string) {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	harness.Must(t, err)
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = log, log
	child, err = harness.StartChild(cmd)
	harness.Must(t, errors.Join(err, log.Close()))
	output = func() string {
		text, _ := os.ReadFile(log.Name())
		return string(text)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the output of %s:\n%s", strings.Join(command, " "), output())
		}
	})
	return child, output
}

// folder returns a directory with these files, which every user can read.
func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	harness.Must(t, os.Chmod(dir, 0o755))
	for name, text := range files {
		harness.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return dir
}

func contains(text string, wants ...string) error {
	for _, want := range wants {
		if !strings.Contains(text, want) {
			return fmt.Errorf("%q is missing from:\n%s", want, text)
		}
	}
	return nil
}

// shop is an app for HAProxy, on the service port 10000 and by the host localhost.
func shop() marathonsim.App {
	return marathonsim.App{
		ID: "/shop", Instances: 2, HealthPath: "/", ServicePorts: []int{10000},
		Labels: map[string]string{"HAPROXY_GROUP": "external", "HAPROXY_0_VHOST": "localhost"},
	}
}

// serves waits until each task of the app, and no other, answers at the URL.
func serves(t *testing.T, marathon *marathonsim.Cluster, app, url string) {
	t.Helper()
	harness.Eventually(t, "the tasks of "+app+" to answer at "+url, func() error {
		tasks, answered := marathon.Tasks(app), map[string]bool{}
		for range 2 * len(tasks) {
			task, err := harness.Get(url)
			if err != nil {
				return err
			}
			answered[task] = true
		}
		for _, task := range tasks {
			if !answered[task.ID] || len(answered) != len(tasks) {
				return fmt.Errorf("%v answered, want the %d with %s", answered, len(tasks), task.ID)
			}
		}
		return nil
	})
}
