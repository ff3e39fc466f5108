//go:build artifacts

package artifacts

import (
	"crypto/x509"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/hack/harness"
)

func TestImageWithTheEmbeddedStore(t *testing.T) {
	s := harness.New(t, harness.StackOptions{})
	at := harness.Address(t)
	harness.Must(t, s.Marathon.Deploy(harness.WebApp("/web", 2, at)))
	c := newContainer(t, "pacer")
	if c.Process.User.UID != 65532 {
		t.Errorf("the image's user is %d", c.Process.User.UID)
	}
	bundle, err := os.ReadFile(filepath.Join(c.bundle, "rootfs/etc/ssl/certs/ca-certificates.crt"))
	harness.Must(t, err)
	if !x509.NewCertPool().AppendCertsFromPEM(bundle) || strings.Count(string(bundle), "\n-----END CERTIFICATE-----\n") < 100 {
		t.Error("the image lacks the usual authorities")
	}

	// Docker fills a new volume from the image, with its owner.
	volume := filepath.Join(t.TempDir(), "volume")
	run(t, "cp", "-a", filepath.Join(c.bundle, "rootfs/var/lib/pacer"), volume)
	c.bind(volume, "/var/lib/pacer", "rw")
	c.give(s.Pacer.Args...)
	for range 2 {
		c.start(t)
		serves(t, s.Marathon, "/web", "http://"+at.String())
		c.healthy(t)
		c.stop(t)
		harness.Must(t, s.Marathon.Restart("/web"))
	}
}

// The other architecture's programs are only started, which shows that no library is missing.
func TestImageOfTheOtherArchitecture(t *testing.T) {
	other, emulator := "arm64", "qemu-aarch64-static"
	if runtime.GOARCH == other {
		other, emulator = "amd64", "qemu-x86_64-static"
	}
	if _, err := os.Stat(filepath.Join(*dist, "pacer_"+*version+"_linux_"+other)); err != nil {
		t.Skipf("%s was not built", other)
	}
	path, err := exec.LookPath(emulator)
	if err != nil {
		t.Skip("needs qemu-user-static")
	}
	c := unpack(t, "pacer-haproxy", other)
	c.bind(path, "/emulator", "ro")
	for command, want := range map[string]string{
		"/usr/local/bin/pacer --version": *version,
		"/usr/sbin/haproxy -vv":          "Running on OpenSSL",
		"/usr/bin/tini --version":        "tini version",
		"/bin/sleep --version":           "coreutils",
		"/bin/sh -c pwd":                 "/var/lib/pacer",
	} {
		c.Process.Args = strings.Fields("/emulator " + command)
		harness.Must(t, contains(c.toEnd(t), want))
	}
}
