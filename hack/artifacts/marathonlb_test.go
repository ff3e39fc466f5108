//go:build artifacts

package artifacts

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	certutil "k8s.io/client-go/util/cert"

	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

const lbArgs = "sse --marathon http://master.mesos:8080 --health-check --group external"

var port80 = netip.MustParseAddrPort("127.0.0.1:80")

// masterMesos is a Marathon at marathon-lb's default address, which the containers' /etc/hosts puts on loopback.
func masterMesos(t *testing.T) *marathonsim.Cluster {
	t.Helper()
	marathon, err := marathonsim.Start(marathonsim.Options{Listen: "127.0.0.1:8080"})
	harness.Must(t, err)
	t.Cleanup(marathon.Close)
	harness.Must(t, marathon.Deploy(shop()))
	return marathon
}

// newLB is the container of `docker run --read-only --tmpfs /tmp`, with `--user 0` for root.
func newLB(t *testing.T, root bool) *container {
	t.Helper()
	c := newContainer(t, "pacer-marathon-lb")
	if c.Process.User.UID == 0 {
		t.Error("the image's user is root")
	}
	if root {
		c.Process.User.UID, c.Process.User.GID = 0, 0
	}
	c.asDocker()
	c.scratch(t, "/tmp")
	return c
}

func (c *container) open(t *testing.T) {
	t.Helper()
	c.start(t)
	c.await(t, "the ports to open", func() error { return contains(c.output(), "its ports are open") })
}

func (c *container) mountCertificate(t *testing.T, mode os.FileMode) {
	t.Helper()
	certificate, key, err := certutil.GenerateSelfSignedCertKey("mounted.test", nil, nil)
	path := filepath.Join(t.TempDir(), "cert.pem")
	harness.Must(t, errors.Join(err, os.WriteFile(path, append(certificate, key...), mode)))
	c.bind(path, "/etc/ssl/cert.pem", "ro")
}

func certificateIsFor(t *testing.T, name string) {
	t.Helper()
	conn, err := tls.Dial("tcp", "127.0.0.1:443", &tls.Config{InsecureSkipVerify: true})
	harness.Must(t, err)
	harness.Must(t, errors.Join(conn.ConnectionState().PeerCertificates[0].VerifyHostname(name), conn.Close()))
}

func TestImageAsMarathonLBWithNoArguments(t *testing.T) {
	marathon := masterMesos(t)
	c := newLB(t, false)
	c.Root.Readonly = false
	c.open(t)
	serves(t, marathon, "/shop", "http://localhost")
	serves(t, marathon, "/shop", "http://localhost:10000")
	certificateIsFor(t, "localhost")
	c.healthy(t)

	// The master is the first of HAProxy's processes. Its workers then fall to process 1.
	haproxies := regexp.MustCompile(`(?m)^(\d+) \(haproxy\) \S \d+`)
	pacer := regexp.MustCompile(`(?m)^(\d+) \(pacer\)`).FindStringSubmatch(c.processes(t))[1]
	var old []string
	for _, match := range haproxies.FindAllStringSubmatch(c.processes(t), -1) {
		old = append(old, match[1])
		if strings.HasSuffix(match[0], " "+pacer) || strings.HasSuffix(match[0], " 1") {
			_, err := c.exec("sh", "-c", "kill -KILL "+match[1])
			harness.Must(t, err)
		}
	}
	if len(old) < 2 {
		t.Fatalf("found no master and worker in:\n%s", c.processes(t))
	}
	c.await(t, "the old processes to be reaped", func() error {
		for _, pid := range old {
			if now := c.processes(t); strings.Contains("\n"+now, "\n"+pid+" (") {
				return fmt.Errorf("%s is left:\n%s", pid, now)
			}
		}
		return nil
	})
	serves(t, marathon, "/shop", "http://localhost")
	c.stop(t)
}

func TestImageAsMarathonLBWithAReadOnlyRoot(t *testing.T) {
	marathon := masterMesos(t)
	c := newLB(t, false)
	c.mountCertificate(t, 0o644)
	c.give(strings.Fields(lbArgs)...)
	c.open(t)
	certificateIsFor(t, "mounted.test")
	harness.Must(t, marathon.Restart("/shop"))
	serves(t, marathon, "/shop", "http://localhost")

	// A reload executes HAProxy again, which must keep its right to low ports.
	low := shop()
	low.ID, low.Labels = "/low", map[string]string{"HAPROXY_GROUP": "external", "HAPROXY_0_PORT": "81"}
	low.ServicePorts = []int{10001}
	harness.Must(t, marathon.Deploy(low))
	serves(t, marathon, "/low", "http://localhost:81")

	pids, err := harness.Get("http://localhost:9090/_haproxy_getpids")
	harness.Must(t, err)
	run(t, c.runc("kill", c.id, "USR1")...)
	c.await(t, "SIGUSR1 to reload HAProxy", func() error {
		now, err := harness.Get("http://localhost:9090/_haproxy_getpids")
		if err == nil && now == pids {
			err = errors.New("it has the same processes")
		}
		return err
	})
	c.stop(t)
}

func TestImageAsMarathonLBSaysWhatNeedsRoot(t *testing.T) {
	masterMesos(t)
	for want, prepare := range map[string]func(*container){
		"/etc/ssl/cert.pem": func(c *container) { c.mountCertificate(t, 0o600) },
		// This setting belongs to the network namespace.
		"HAPROXY_SYSCTL_PARAMS": func(c *container) {
			c.Process.Env = append(c.Process.Env, "HAPROXY_SYSCTL_PARAMS=net.ipv4.tcp_fin_timeout=29")
		},
	} {
		c := newLB(t, false)
		prepare(c)
		harness.Must(t, contains(c.toEnd(t), want, "permission denied", "as root"))

		c = newLB(t, true)
		prepare(c)
		c.open(t)
		c.stop(t)
	}
}

func TestImageAsMarathonLBWithoutItsCapability(t *testing.T) {
	masterMesos(t)
	c := newLB(t, false)
	c.Process.Capabilities = map[string][]string{}
	harness.Must(t, contains(c.toEnd(t), "Operation not permitted"))

	c = newLB(t, false)
	c.Process.NoNewPrivileges = true
	c.start(t)
	c.await(t, "the port to be named", func() error { return contains(c.output(), ":80: permission denied") })
}

func TestImageTakesOverFromAnHAProxyOfRoots(t *testing.T) {
	for name, root := range map[string]bool{"inheriting its ports as the image's user": false, "sharing its ports as root": true} {
		t.Run(name, func(t *testing.T) {
			marathon := masterMesos(t)
			task := netip.MustParseAddrPort(marathon.Tasks("/shop")[0].Addrs[0])
			old := harness.StartPlainHAProxy(t, task, port80)
			c := newLB(t, root)
			args := append(strings.Fields(lbArgs), "--haproxy-http-address", port80.String())
			if root {
				harness.Must(t, os.WriteFile("/proc/sys/net/ipv4/tcp_migrate_req", []byte("1"), 0o644))
				c.give(append(args, "--haproxy-share-ports")...)
			} else {
				harness.Must(t, os.Chown(old.Socket, int(c.Process.User.UID), -1))
				c.bind(old.Socket, "/old.sock", "rw")
				c.give(append(args, "--haproxy-inherit-from", "/old.sock")...)
			}
			load := harness.Traffic(t, harness.LoadOptions{Address: port80, Host: "localhost", Interval: 5 * time.Millisecond})
			c.open(t)
			old.StopSoftly(t)
			serves(t, marathon, "/shop", "http://localhost")
			report := load.Stop()
			t.Logf("%d requests, %d failed", report.Sent, report.Failed)
			harness.Must(t, report.Err())

			// The way back: root's HAProxy listens beside pacer's. It would exit if it could not.
			back := harness.StartPlainHAProxy(t, task, port80)
			c.stop(t)
			_, err := harness.Get("http://localhost")
			harness.Must(t, err)
			back.StopSoftly(t)
		})
	}
}
