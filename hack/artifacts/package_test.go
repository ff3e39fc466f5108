//go:build artifacts

package artifacts

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/hack/harness"
)

// host is a Debian that has booted under systemd-nspawn, so that the packages change nothing on this machine.
type host struct{ root, init string }

func boot(t *testing.T) host {
	t.Helper()
	h := host{root: folder(t, nil)}
	run(t, "tar", "-xf", "../../bin/debian/host.tar", "-C", h.root, "--exclude=./dev/*")
	run(t, "systemctl", "--root", h.root, "disable", "haproxy")
	child, _ := logged(t, "systemd-nspawn", "--boot", "--register=no", "--keep-unit", "--console=pipe", "--resolv-conf=off",
		"--link-journal=no", "--machine", "pacer-check", "--directory", h.root)
	t.Cleanup(func() {
		if t.Failed() {
			journal, _ := h.try("journalctl -u pacer -n 60")
			t.Log(journal)
		}
		harness.Must(t, child.Stop())
	})
	harness.Eventually(t, "the host to boot", func() error {
		if child.Exited() {
			return harness.Final(errors.New("systemd-nspawn has ended"))
		}
		children, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", child.PID()))
		h.init = strings.TrimSpace(string(children))
		if program, _ := os.ReadFile("/proc/" + h.init + "/comm"); string(program) != "systemd\n" {
			return errors.Join(err, errors.New("systemd has not started"))
		}
		_, err = h.try("systemctl is-active multi-user.target")
		return err
	})
	return h
}

func (h host) try(script string) (string, error) {
	return try("nsenter", "--target", h.init, "--mount", "--pid", "--uts", "--ipc", "--root", "--wd",
		"/usr/bin/env", "-i", "PATH=/usr/sbin:/usr/bin", "sh", "-ec", script)
}

func (h host) run(t *testing.T, script string) string {
	t.Helper()
	out, err := h.try(script)
	harness.Must(t, err)
	return out
}

func (h host) write(t *testing.T, path, text string) {
	t.Helper()
	path = filepath.Join(h.root, path)
	harness.Must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)))
}

func (h host) await(t *testing.T, script string, wants ...string) {
	t.Helper()
	harness.Eventually(t, script, func() error {
		out, err := h.try(script)
		return errors.Join(err, contains(out, wants...))
	})
}

func TestPackages(t *testing.T) {
	built := filepath.Join(*dist, "pacer_"+*version+"_linux_"+runtime.GOARCH)
	newer := filepath.Join(t.TempDir(), "newer")
	run(t, "cp", built, newer)
	run(t, "../package.sh", newer, runtime.GOARCH, "9999.0.0")

	// On Debian, rpm knows of no installed package that could meet a dependency.
	for _, format := range []struct{ name, install, remove string }{
		{"deb", "dpkg --install", "dpkg --purge pacer"},
		{"rpm", "rpm --upgrade --nodeps", "rpm --erase pacer"},
	} {
		t.Run(format.name, func(t *testing.T) {
			s := harness.New(t, harness.StackOptions{})
			at := harness.Address(t)
			harness.Must(t, s.Marathon.Deploy(harness.WebApp("/web", 2, at), shop()))
			h := boot(t)
			run(t, "cp", built+"."+format.name, h.root+"/first."+format.name)
			run(t, "cp", newer+"."+format.name, h.root+"/newer."+format.name)
			const status = "pacer status --data-dir /var/lib/pacer"

			h.run(t, format.install+" /first."+format.name)
			harness.Must(t, contains(h.run(t, "pacer --version; kubectl-pacer --help; stat -c '%U:%G %a' /etc/pacer/pacer.yaml"),
				*version, "kubectl pacer", "root:pacer 640"))
			harness.Must(t, contains(h.run(t, "systemctl show pacer"), "ActiveState=inactive", "UnitFileState=disabled"))

			// The sample, filled in as it says.
			sample := h.run(t, "cat /etc/pacer/pacer.yaml")
			settings := strings.NewReplacer(
				"# marathon: [http://marathon-1.example.com:8080, http://marathon-2.example.com:8080]", "marathon: ["+s.Marathon.URL()+"]",
				"# hostname: bigip.example.com", "hostname: "+s.BigIP.URL(), "# username: pacer", "username: admin",
				"# partition:", "partition:", "# password-file:", "password-file:", "# bigip-ca-cert:", "bigip-ca-cert:",
				"# haproxy-group:", "haproxy-group:",
			).Replace(sample)
			h.write(t, "/etc/pacer/pacer.yaml", settings)
			h.write(t, "/etc/pacer/bigip-password", "admin\n")
			h.write(t, "/etc/pacer/bigip-ca.pem", string(s.BigIP.CertPEM()))
			h.write(t, "/etc/systemd/system/pacer.service.d/override.conf",
				"[Service]\nCapabilityBoundingSet=CAP_NET_BIND_SERVICE\nAmbientCapabilities=CAP_NET_BIND_SERVICE\n")
			_, doctor, _ := strings.Cut(sample, "sudo -u pacer ")
			doctor, _, _ = strings.Cut(doctor, "\n")
			harness.Must(t, contains(h.run(t, "cd /; setpriv --reuid pacer --regid pacer --init-groups "+doctor), "OK"))
			h.run(t, "systemctl daemon-reload; systemctl enable --now pacer")
			serves(t, s.Marathon, "/web", "http://"+at.String())
			serves(t, s.Marathon, "/shop", "http://localhost")
			h.await(t, status)
			const identity = "systemctl show pacer -p MainPID --value"
			first := h.run(t, identity)
			harness.Must(t, contains(h.run(t, "stat -c %U /proc/"+first), "pacer"))

			load := harness.Traffic(t, harness.LoadOptions{Address: port80, Host: "localhost"})
			h.run(t, format.install+" /newer."+format.name)
			if h.run(t, identity) == first || h.run(t, "cat /etc/pacer/pacer.yaml") != settings {
				t.Error("the upgrade must restart pacer, and keep its settings")
			}
			h.await(t, status)
			h.run(t, "systemctl is-enabled pacer")

			// This one needs a reload, of an HAProxy that the last pacer started.
			late := shop()
			late.ID, late.ServicePorts, late.Labels = "/late", []int{10001}, map[string]string{"HAPROXY_GROUP": "external"}
			harness.Must(t, s.Marathon.Deploy(late))
			serves(t, s.Marathon, "/late", "http://localhost:10001")
			report := load.Stop()
			t.Logf("%d requests, %d failed", report.Sent, report.Failed)
			harness.Must(t, report.Err())

			last := h.run(t, identity)
			h.run(t, format.remove)
			h.run(t, "test ! -e /proc/"+last+"; test ! -e /usr/bin/pacer; test ! -L /etc/systemd/system/multi-user.target.wants/pacer.service")
			h.run(t, "test -d /var/lib/pacer/etcd; id pacer")
			serves(t, s.Marathon, "/shop", "http://localhost")

			h.run(t, format.install+" /first."+format.name)
			h.write(t, "/etc/pacer/pacer.yaml", settings+"\nhaproxy-stop-on-exit: true\n")
			h.run(t, "systemctl start pacer")
			harness.Must(t, s.Marathon.Restart("/shop"))
			serves(t, s.Marathon, "/shop", "http://localhost")
			h.run(t, format.remove)
			if _, err := harness.Get("http://localhost"); err == nil {
				t.Error("HAProxy outlived a removal, with haproxy-stop-on-exit")
			}
		})
	}
}
