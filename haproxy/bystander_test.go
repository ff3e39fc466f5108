package haproxy_test

import (
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/haproxy"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/haproxy/socket"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// A worker takes ten commands at once, from its master and its stats sockets together.
func TestAWorkerThatServesIsNotKilledForItsSilence(t *testing.T) {
	stats := harness.Address(t).String()
	text := strings.Replace(conf.DefaultTemplate, "global\n", "global\n  stats socket ipv4@"+stats+"\n  stats timeout 5m\n", 1)
	template := writeFile(t, filepath.Join(t.TempDir(), "template"), text)
	r := watchedRig(t, haproxy.Limits{AnswerTime: 700 * time.Millisecond}, func(c *haproxy.Config) { c.Template = template })
	a := newTask(t, "a")
	svc := web(t, "shop", a)
	r.apply(svc)
	finish, worker := a.hold(t, urlOf(svc)), r.procs().Worker

	var watchers []net.Conn
	for range 10 {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", stats)
		harness.Must(t, err)
		watchers = append(watchers, conn)
	}
	for looks := 0; looks < 4; {
		select {
		case <-r.Driver.(balancer.Alarmer).Alarms():
			looks++
		case <-time.After(100 * time.Millisecond):
			expect(t, "the answer meanwhile", get(t, urlOf(svc)), "a")
			expect(t, "the worker meanwhile", r.procs().Worker, worker)
		}
		if t.Failed() {
			return
		}
	}
	for _, conn := range watchers {
		harness.Must(t, conn.Close())
	}
	r.awaitService(svc, "a")
	expect(t, "the worker", r.procs().Worker, worker)
	finish()
}

// Debian's unit has /run/haproxy-master.sock, and /etc/haproxy/haproxy.cfg may well be given to pacer too.
func TestAnHAProxyThatPacerDidNotStartIsNotItsOwn(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "haproxy.cfg")
	writeFile(t, file, conf.DefaultTemplate+"listen theirs\n  bind "+harness.Address(t).String()+"\n")
	theirs := socket.Client{Path: filepath.Join(dir, "haproxy-master.sock")}
	config := baseConfig(t)
	config.ConfigFile, config.Adopt, config.StopOnExit = file, true, true
	cmd := exec.Command(config.Binary, "-W", "-db", "-S", "unix@haproxy-master.sock", "-f", file)
	cmd.Dir = dir
	child, err := harness.StartChild(cmd)
	harness.Must(t, err)
	t.Cleanup(child.Kill)
	serves := func() error {
		_, err := theirs.Serving(t.Context())
		return err
	}
	harness.Eventually(t, "the other HAProxy to start", serves)

	r := startRig(t, func(c *haproxy.Config) { *c = config })
	r.awaitService(web(t, "shop", newTask(t, "a")), "a")
	harness.Must(t, r.Close(t.Context(), true))
	harness.Must(t, serves())
}
