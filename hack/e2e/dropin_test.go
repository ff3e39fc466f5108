package e2e

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	certutil "k8s.io/client-go/util/cert"

	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

// dropIn is a site whose pacer has marathon-lb's command line. Every default address of that is replaced by one on loopback.
type dropIn struct {
	site
	http, https, stats, appID netip.AddrPort
	haproxy                   *harness.HAProxy
}

func newDropIn(t *testing.T, marathon marathonsim.Options) dropIn {
	t.Helper()
	d := dropIn{site: newSite(t, harness.StackOptions{NoBigIP: true, Marathon: marathon})}
	for _, address := range []*netip.AddrPort{&d.http, &d.https, &d.stats, &d.appID} {
		*address = harness.Address(t)
	}
	d.haproxy = &harness.HAProxy{Socket: d.Pacer.DataDir() + "/haproxy/master.sock"}
	d.Pacer.Env = []string{
		"PACER_HAPROXY_BINARY=" + harness.Need(t, "haproxy"), "PACER_HAPROXY_BIND_ADDRESS=127.0.0.1",
		"PACER_HAPROXY_HTTP_ADDRESS=" + d.http.String(), "PACER_HAPROXY_HTTPS_ADDRESS=" + d.https.String(),
		"PACER_HAPROXY_STATS_ADDRESS=" + d.stats.String(), "PACER_HAPROXY_APP_ID_ADDRESS=" + d.appID.String(),
	}
	return d
}

func (d dropIn) args(line string) []string {
	return slices.Concat(strings.Fields(line), []string{"-m"}, d.Marathon.URLs())
}

func (d dropIn) start(t *testing.T, line string) {
	t.Helper()
	d.startUntil(t, line, "its ports are open")
}

func (d dropIn) startUntil(t *testing.T, line, logged string) {
	t.Helper()
	d.Pacer.Args = d.args(line)
	t.Cleanup(func() {
		if d.Pacer.Running() { // The harness would kill pacer, which leaves HAProxy running.
			harness.Must(t, d.Pacer.Stop())
		}
	})
	harness.Must(t, d.Pacer.Start())
	harness.Eventually(t, "the first sync to end", func() error { return contains(d.Pacer.Output(), logged) })
}

// exec runs pacer to its end.
func (d dropIn) exec(t *testing.T, code int, line string) harness.Result {
	t.Helper()
	result, err := harness.Exec(append(slices.Clone(d.Pacer.Env), "PACER_DATA_DIR="+d.Pacer.DataDir()), d.args(line)...)
	harness.Must(t, err)
	if result.Code != code {
		t.Fatalf("%s: want exit code %d: %s", line, code, result)
	}
	return result
}

func certificateName(address string) (string, error) {
	conn, err := tls.Dial("tcp", address, &tls.Config{InsecureSkipVerify: true})
	if err != nil {
		return "", err
	}
	return conn.ConnectionState().PeerCertificates[0].DNSNames[0], conn.Close()
}

func TestMarathonLBsContainerIsSwappedUnderLoad(t *testing.T) {
	d := newDropIn(t, marathonsim.Options{BasicAuth: "lb:hunter2"})
	shop := lbApp(t, "/shop", 2, "HAPROXY_0_VHOST", "shop.test")
	secure := lbApp(t, "/secure", 1, "HAPROXY_0_SSL_CERT", "/etc/ssl/cert.pem")
	harness.Must(t, d.Marathon.Deploy(shop, secure, lbApp(t, "/bad", 1, "HAPROXY_0_MODE", "quic")))
	for i := range 20 { // So that /shop is among the last of a first sync.
		harness.Must(t, d.Marathon.Deploy(lbApp(t, fmt.Sprint("/a", i), 1, "HAPROXY_0_VHOST", fmt.Sprintf("a%d.test", i))))
	}
	certificate, key, err := certutil.GenerateSelfSignedCertKey("shop.test", nil, nil)
	harness.Must(t, err)
	d.Pacer.Env = append(d.Pacer.Env, "PORTS=80,443", "MARATHON_USER=lb", "MARATHON_PASSWORD=hunter2", "HAPROXY_SYSLOGD=true",
		`HAPROXY_BACKEND_HTTP_OPTIONS=  option forwardfor\n  rspadd X-Site:\ blue`,
		"HAPROXY_SSL_CERT="+strings.ReplaceAll(string(certificate)+string(key), "\n", `\n`))
	tasks := d.Marathon.Tasks("/shop")
	old := harness.StartPlainHAProxy(t, netip.MustParseAddrPort(tasks[0].Addrs[0]), d.http, d.stats, netip.MustParseAddrPort(servicePortOf(shop)))
	load := harness.Traffic(t, harness.LoadOptions{Address: d.http, Host: "shop.test", Fresh: 2, KeepAlive: 1, Slow: 1, Interval: 5 * time.Millisecond})
	line := "sse --health-check --haproxy-map --max-reload-retries 10 --reload-interval 10 --group external --haproxy-inherit-from " + old.Socket

	d.start(t, line)
	old.StopSoftly(t)
	answers(t, servicePortOf(shop), tasks)
	_, err = harness.Get("http://" + d.stats.String() + "/_haproxy_health_check")
	harness.Must(t, err)
	awaitEndpoints(t, d.stats.String())
	for _, address := range []string{d.https.String(), servicePortOf(secure)} {
		name, err := certificateName(address)
		harness.Must(t, errors.Join(err, same("the certificate at "+address, name, "shop.test")))
	}

	reply, err := getRouted(d.http.String(), "shop.test", "/", "")
	harness.Must(t, errors.Join(err, same("the header of the site's template", reply.header.Get("X-Site"), "blue")))

	worker, err := d.haproxy.Worker()
	harness.Must(t, errors.Join(err, syscall.Kill(d.Pacer.Process().PID(), syscall.SIGUSR1)))
	harness.Eventually(t, "a reload, and HAProxy's log", func() error {
		now, err := d.haproxy.Worker()
		return errors.Join(err, same("a new worker", now != worker, true), contains(d.Pacer.Output(), "Connect from 127."))
	})
	report := load.Stop()
	t.Logf("%d requests, %d failed", report.Sent, report.Failed)
	harness.Must(t, errors.Join(report.Err(), same("the password is logged", strings.Contains(d.Pacer.Output(), "hunter2"), false)))
	harness.Must(t, d.Pacer.Stop())
	if _, err := harness.Get("http://" + servicePortOf(shop)); err == nil {
		t.Error("HAProxy outlived the container's pacer")
	}
}

func TestAChangeoverThatGetsNoPortDoesNotSayThatTheyAreOpen(t *testing.T) {
	d := newDropIn(t, marathonsim.Options{})
	shop := lbApp(t, "/shop", 1, "HAPROXY_0_VHOST", "shop.test")
	harness.Must(t, d.Marathon.Deploy(shop))
	// A listener that shares no port stands for another user's HAProxy.
	for _, address := range []string{d.stats.String(), servicePortOf(shop)} {
		other, err := net.Listen("tcp", address)
		harness.Must(t, err)
		t.Cleanup(func() { _ = other.Close() })
	}
	d.startUntil(t, "sse --group external --haproxy-inherit-from "+d.Pacer.DataDir()+"/mistyped", "could not open every port")
	output := d.Pacer.Output()
	_, warning, _ := strings.Cut(output, "could not open every port")
	warning, _, _ = strings.Cut(warning, "\n")
	harness.Must(t, errors.Join(contains(warning, d.stats.String()), contains(warning, servicePortOf(shop)),
		contains(output, "No HAProxy offers its listeners"), same("the all-clear", strings.Contains(output, "its ports are open"), false)))
}

func TestPollingLeavesTheEventStreamAlone(t *testing.T) {
	d := newDropIn(t, marathonsim.Options{})
	shop := lbApp(t, "/shop", 4) // Enough for a hold, if the restart's losses counted.
	harness.Must(t, d.Marathon.Deploy(shop))
	d.Pacer.Env = append(d.Pacer.Env, "POLL_INTERVAL=3600")
	verdict := d.exec(t, 0, "doctor poll -H --group external").Stdout
	harness.Must(t, errors.Join(contains(verdict, "what would differ"), contains(verdict, "3 ports: 3 free")))
	d.start(t, "poll -H --group external")
	answers(t, servicePortOf(shop), d.Marathon.Tasks("/shop"))

	harness.Must(t, errors.Join(d.Marathon.Restart("/shop"), d.Marathon.Scale("/shop", 3)))
	_, err := harness.Get("http://" + d.stats.String() + "/_mlb_signal/hup")
	harness.Must(t, err)
	answers(t, servicePortOf(shop), d.Marathon.Tasks("/shop"))
	harness.Eventually(t, "the old tasks to leave", func() error {
		svc, err := d.Pacer.Service("/shop")
		if err != nil {
			return err
		}
		return same("members", len(svc.Spec.MemberSets[0].Members), 3)
	})
	for _, request := range d.Marathon.Requests() {
		harness.Must(t, same("a request for events", request.Path == "/v2/events", false))
	}
}

func TestSinglePassesLeaveHAProxyServing(t *testing.T) {
	d := newDropIn(t, marathonsim.Options{})
	shop, cart := lbApp(t, "/shop", 1), lbApp(t, "/cart", 1)
	harness.Must(t, d.Marathon.Deploy(shop, cart))
	config := d.exec(t, 0, "--group external --dry").Stdout
	harness.Must(t, errors.Join(contains(config, "timeout server 30s"), contains(config, "bind "+servicePortOf(shop))))

	t.Cleanup(func() { _ = d.haproxy.Stop() }) // A test that failed early has none.
	// Each pass has done its work by the time that it ends, so nothing here waits.
	serves := func(app marathonsim.App) error {
		task, err := harness.Get("http://" + servicePortOf(app))
		if err != nil {
			return err
		}
		return same("the task", task, d.Marathon.Tasks(app.ID)[0].ID)
	}
	d.exec(t, 0, "--group external")
	harness.Must(t, errors.Join(serves(shop), serves(cart)))

	harness.Must(t, errors.Join(d.Marathon.Restart("/shop"), d.Marathon.Delete("/cart")))
	d.exec(t, 0, "--group external")
	harness.Must(t, serves(shop))

	d.Marathon.Close()
	harness.Must(t, contains(d.exec(t, 1, "--group external").Stderr, "Cannot list apps"))
}
