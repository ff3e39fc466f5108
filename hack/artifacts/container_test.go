//go:build artifacts

package artifacts

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/pacer-lb/pacer/hack/harness"
)

// spec is the part of runc's config.json that the tests set.
type spec struct {
	Version string  `json:"ociVersion"`
	Process process `json:"process"`
	Root    struct {
		Path     string `json:"path"`
		Readonly bool   `json:"readonly"`
	} `json:"root"`
	Mounts []mount `json:"mounts"`
	Linux  struct {
		Namespaces []namespace `json:"namespaces"`
	} `json:"linux"`
}

type process struct {
	Args []string `json:"args"`
	Env  []string `json:"env"`
	Cwd  string   `json:"cwd"`
	User struct {
		UID int64 `json:"uid"`
		GID int64 `json:"gid"`
	} `json:"user"`
	Capabilities    map[string][]string `json:"capabilities"`
	NoNewPrivileges bool                `json:"noNewPrivileges"`
}

type mount struct {
	Destination string   `json:"destination"`
	Type        string   `json:"type"`
	Source      string   `json:"source"`
	Options     []string `json:"options"`
}

type namespace struct {
	Type string `json:"type"`
}

// container is an image, unpacked. It starts with the image's user, a read-only root and no capability.
type container struct {
	spec
	bundle, id string
	child      *harness.Child
	output     func() string
}

func newContainer(t *testing.T, image string) *container { return unpack(t, image, runtime.GOARCH) }

// unpack leaves the reading of the image to programs that share no code with its builder.
func unpack(t *testing.T, image, architecture string) *container {
	t.Helper()
	dir := t.TempDir()
	c := &container{bundle: filepath.Join(dir, "bundle"), id: "pacer-check-" + rand.Text()}
	built, picked := filepath.Join(*dist, "images", image)+":"+*version, filepath.Join(dir, "image")+":picked"
	run(t, "skopeo", "--insecure-policy", "--override-arch", architecture, "copy", "oci:"+built, "oci:"+picked)
	run(t, "umoci", "unpack", "--image", picked, c.bundle)
	text, err := os.ReadFile(filepath.Join(c.bundle, "config.json"))
	harness.Must(t, errors.Join(err, json.Unmarshal(text, &c.spec)))

	c.Root.Readonly = true
	c.Process.Capabilities = map[string][]string{}
	c.Linux.Namespaces = []namespace{{"pid"}, {"ipc"}, {"uts"}, {"mount"}}
	c.Mounts = []mount{{"/proc", "proc", "proc", nil}, {"/dev", "tmpfs", "tmpfs", []string{"mode=755"}}}
	c.bind(filepath.Join(folder(t, map[string]string{"hosts": "127.0.0.1 localhost master.mesos\n"}), "hosts"), "/etc/hosts", "ro")
	return c
}

func (c *container) bind(source, destination, access string) {
	c.Mounts = append(c.Mounts, mount{destination, "bind", source, []string{"bind", access}})
}

// scratch mounts an empty directory that every user can write.
func (c *container) scratch(t *testing.T, destination string) {
	t.Helper()
	dir := t.TempDir()
	harness.Must(t, os.Chmod(dir, 0o777))
	c.bind(dir, destination, "rw")
}

// give replaces the image's default arguments.
func (c *container) give(args ...string) {
	entrypoint := c.Process.Args[:slices.Index(c.Process.Args, "/usr/local/bin/pacer")+1]
	c.Process.Args = slices.Concat(entrypoint, args)
}

// asDocker gives those of Docker's default capabilities that matter here. A user other than root holds none at the start.
func (c *container) asDocker() {
	capabilities := []string{"CAP_NET_BIND_SERVICE", "CAP_DAC_OVERRIDE"}
	c.Process.NoNewPrivileges = false
	c.Process.Capabilities = map[string][]string{"bounding": capabilities}
	if c.Process.User.UID == 0 {
		c.Process.Capabilities["permitted"], c.Process.Capabilities["effective"] = capabilities, capabilities
	}
}

func (c *container) runc(args ...string) []string {
	return append([]string{"runc", "--root", filepath.Join(c.bundle, "state")}, args...)
}

func (c *container) start(t *testing.T) {
	t.Helper()
	text, err := json.Marshal(c.spec)
	harness.Must(t, errors.Join(err, os.WriteFile(filepath.Join(c.bundle, "config.json"), text, 0o600)))
	c.child, c.output = logged(t, c.runc("run", "--bundle", c.bundle, c.id)...)
	t.Cleanup(func() {
		_, _ = try(c.runc("delete", "--force", c.id)...) // One that has ended is gone already.
		c.child.Kill()
	})
}

// toEnd runs the container until it ends by itself, and returns its output.
func (c *container) toEnd(t *testing.T) string {
	t.Helper()
	c.start(t)
	harness.Eventually(t, "the container to end", func() error {
		if !c.child.Exited() {
			return errors.New("it runs")
		}
		return nil
	})
	return c.output()
}

// await fails as soon as the container ends.
func (c *container) await(t *testing.T, what string, check func() error) {
	t.Helper()
	harness.Eventually(t, what, func() error {
		if c.child.Exited() {
			return harness.Final(errors.New("the container has ended"))
		}
		return check()
	})
}

func (c *container) exec(command ...string) (string, error) {
	return try(c.runc(append([]string{"exec", c.id}, command...)...)...)
}

// healthy waits until `pacer status` passes in the container.
func (c *container) healthy(t *testing.T) {
	t.Helper()
	c.await(t, "pacer status to pass", func() error {
		_, err := c.exec("pacer", "status")
		return err
	})
}

// processes returns the lines of /proc/PID/stat, as the container sees them.
func (c *container) processes(t *testing.T) string {
	t.Helper()
	out, err := c.exec("sh", "-c", `for stat in /proc/[0-9]*/stat; do read -r line <$stat && echo "$line"; done 2>/dev/null; true`)
	harness.Must(t, err)
	return out
}

func (c *container) stop(t *testing.T) {
	t.Helper()
	if err := c.child.Stop(); err != nil { // runc passes the signal on.
		t.Fatalf("stop the container: %v", err)
	}
}
