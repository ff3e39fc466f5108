package cluster_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/cluster"
	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
	"github.com/pacer-lb/pacer/haproxy/socket"
	"github.com/pacer-lb/pacer/internal/cli/shift"
)

// migration is the app /shop/web and the Service web, behind one address.
type migration struct {
	*harness.Stack
	*workload
	pacer *harness.Pacer
	app   marathonsim.App
	at    netip.AddrPort
	load  *harness.Load
}

func newMigration(t *testing.T, stack *harness.Stack, w *workload) *migration {
	t.Helper()
	m := &migration{Stack: stack, workload: w, pacer: stack.Pacer, at: harness.Address(t)}
	m.app = harness.WebApp("/shop/web", 2, m.at)
	// A stalled machine must not pass for sick members. Only HAProxy has to count the failures when they are sick.
	failures := 4
	if stack.BigIP != nil {
		failures = 30
	}
	m.app.Fields = map[string]any{"healthChecks": []map[string]any{
		{"protocol": "HTTP", "path": "/health", "portIndex": 0, "intervalSeconds": 2, "timeoutSeconds": 1, "maxConsecutiveFailures": failures},
	}}
	return m
}

// start deploys the app and puts it under load.
func (m *migration) start(t *testing.T) {
	t.Helper()
	harness.Must(t, m.Marathon.Deploy(m.app))
	m.columns(t, "2/2")
	m.beginLoad(t)
}

// beginLoad begins once the address answers. A BIG-IP balances connections, so each request has its own.
func (m *migration) beginLoad(t *testing.T) {
	t.Helper()
	answers(t, m.at)
	m.load = harness.Traffic(t, harness.LoadOptions{Address: m.at, Fresh: 3, Slow: 1, SlowFor: 100 * time.Millisecond, Interval: 10 * time.Millisecond})
}

// await waits until the service passes check.
func (m *migration) await(t *testing.T, what string, check func(*v1alpha1.LoadBalancerService) bool) {
	t.Helper()
	harness.Eventually(t, what, func() error {
		svc, err := m.pacer.Service(m.app.ID)
		if err == nil && !check(svc) {
			status, _ := json.Marshal(svc.Status)
			err = errors.New(string(status))
		}
		return err
	})
}

func (m *migration) columns(t *testing.T, members string) {
	t.Helper()
	m.await(t, members+" members", func(svc *v1alpha1.LoadBalancerService) bool {
		return svc.Status.Members == members && svc.Status.Ready == "True" && svc.Status.ObservedGeneration == svc.Generation
	})
}

// degraded waits for the reason of the condition, or with "" for its end.
func (m *migration) degraded(t *testing.T, reason string) {
	t.Helper()
	m.await(t, "Degraded to be "+strconv.Quote(reason), func(svc *v1alpha1.LoadBalancerService) bool {
		c := meta.FindStatusCondition(svc.Status.Conditions, v1alpha1.ConditionDegraded)
		return (c == nil && reason == "") || (c != nil && c.Reason == reason)
	})
}

// shift moves the traffic, and measures where it goes.
func (m *migration) shift(t *testing.T, percent int, args ...string) {
	t.Helper()
	m.move(t, percent, args...)
	m.gets(t, percent)
}

func (m *migration) move(t *testing.T, percent int, args ...string) {
	t.Helper()
	var report shift.Report
	result := m.pacer.Run(t, append([]string{"shift", m.app.ID, "--kubernetes", strconv.Itoa(percent), "--wait", patiently, "-o", "json"}, args...)...)
	harness.Must(t, json.Unmarshal([]byte(result.Stdout), &report))
	if s := report.Services[0]; !s.Settled || int(s.Wanted) != percent || int(s.Devices[0].Actual.Percent) != percent {
		t.Fatalf("shift to %d: %s", percent, result)
	}
}

func (m *migration) gets(t *testing.T, percent int) {
	t.Helper()
	// Four requests may be under way from before, and a split also has to be seen over many rounds of its weights.
	replies := 400
	if percent == 0 || percent == 100 {
		replies = 140
	}
	got := podShare(t, m.load, replies)
	if t.Logf("the pods got %.1f%% for %d%%", got, percent); math.Abs(got-float64(percent)) > 3 {
		t.Fatalf("that is more than three points off: %+v", m.load.Report())
	}
}

func (m *migration) refuses(t *testing.T, want string, args ...string) {
	t.Helper()
	result, err := m.pacer.Exec(append([]string{"shift", m.app.ID}, args...)...)
	if harness.Must(t, err); result.Code != 1 || !strings.Contains(result.Stderr, want) {
		t.Fatalf("shift %v should be refused with %q: %s", args, want, result)
	}
}

// sicken makes the device's monitor fail every pod, or pass them again. They go on answering requests.
func (m *migration) sicken(sick bool) {
	for _, pod := range m.pods {
		if pod.sick.Store(sick); m.BigIP != nil { // Its monitor passes any answer.
			m.BigIP.SetHealth(pod.at, map[bool]bigipsim.Health{true: bigipsim.Down, false: bigipsim.Probed}[sick])
		}
	}
}

// thereAndBack is what must hold on every device and store.
func (m *migration) thereAndBack(t *testing.T) {
	t.Helper()
	m.refuses(t, "--endpoints-namespace", "--service", "kube-system/web", "--kubernetes", "25")
	m.refuses(t, "which has: http 80/TCP", "--service", m.namespace+"/web:8080", "--kubernetes", "25")
	m.refuses(t, "no Kubernetes side yet", "--kubernetes", "25")
	m.shift(t, 0, "--service", m.namespace+"/web:http", "--node-ports")
	m.columns(t, "5/5")
	m.shift(t, 25)

	t.Log("A terminating pod ends its requests, and the share holds")
	pod := m.pods[0]
	pod.terminating = true
	m.publish(t)
	m.columns(t, "4/5")
	m.gets(t, 25)
	harness.Eventually(t, "the pod to be idle", func() error {
		if n := pod.open.Load(); n > 0 {
			return fmt.Errorf("it has %d requests", n)
		}
		return pod.server.Close()
	})
	pod.gone = true
	m.publish(t)
	m.columns(t, "4/4")
	m.shift(t, 100)
	m.shift(t, 0)
	m.move(t, 100)

	t.Log("The monitor fails the pods")
	// The device refuses requests from its verdict until pacer has handed over, so the load pauses for that.
	harness.Must(t, m.load.Stop().Err())
	m.sicken(true)
	m.degraded(t, v1alpha1.ReasonHandedOver)
	m.beginLoad(t)
	m.gets(t, 0)
	m.move(t, 0)
	m.refuses(t, "must answer http /health", "--kubernetes", "5")
	m.sicken(false)
	m.columns(t, "4/4")
}

func TestShiftOnABigIPWithTheClusterStore(t *testing.T) {
	t.Parallel()
	s := newSite(t, cluster.Shared(t))
	m := newMigration(t, s.Stack, newWorkload(t, s.Cluster, s.Namespace(t)))
	r := s.release(t, "endpoints.namespaces={"+m.namespace+"}", "endpoints.nodePorts=true", "rollouts.enabled=true", "verifyInterval=30s")
	m.pacer = r.run(t).Pacer
	m.start(t)
	m.thereAndBack(t)

	t.Log("A deploy ends while the tasks get no traffic, and puts the service behind a route")
	m.app.Labels["F5_0_VHOST"] = m.at.Addr().String() // the host that the load names
	m.move(t, 100)
	m.app.Fields["env"] = map[string]string{"VERSION": "2"}
	file := filepath.Join(t.TempDir(), "web.json")
	harness.Must(t, os.WriteFile(file, m.Marathon.JSON(m.app), 0o600))
	m.pacer.Run(t, "deploy", file, "--id-policy", "versioned", "--wait", patiently)
	harness.Eventually(t, "the route", func() error {
		if len(m.BigIP.Policies()) == 0 {
			return errors.New("the device has no policy")
		}
		return nil
	})
	m.shift(t, 25)
	contains(t, r.kubectl(t, "get", "lbs"), "KUBERNETES", m.namespace+"/web:http 25%")

	t.Log("The Service is deleted")
	m.Kubectl(t, "-n", m.namespace, "delete", "service", "web")
	m.degraded(t, v1alpha1.ReasonHandedOver)
	m.gets(t, 0)
	harness.Must(t, m.load.Stop().Err())
}

func TestShiftOnHAProxyWithTheEmbeddedStore(t *testing.T) {
	t.Parallel()
	c := cluster.Shared(t)
	w, proxy := newWorkload(t, c, c.Namespace(t)), c.Proxy(t)
	admin, err := os.ReadFile(c.Kubeconfig)
	harness.Must(t, err)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	harness.Must(t, os.WriteFile(kubeconfig, []byte(strings.ReplaceAll(string(admin), strings.TrimSuffix(c.Config.Host, "/"), proxy.URL)), 0o600))
	m := newMigration(t, harness.New(t, harness.StackOptions{NoBigIP: true, VerifyInterval: 30 * time.Second, Args: []string{
		"--haproxy-group", "external", "--haproxy-binary", harness.Need(t, "haproxy"), "--haproxy-bind-address", "127.0.0.1",
		"--haproxy-http-address", "0", "--endpoints-kubeconfig", kubeconfig, "--endpoints-namespace", w.namespace,
	}}), w)
	m.app.Labels = map[string]string{
		"HAPROXY_GROUP": "external", "HAPROXY_0_MODE": "http", "HAPROXY_0_BIND_ADDR": m.at.Addr().String(), "HAPROXY_0_PORT": fmt.Sprint(m.at.Port()),
	}
	t.Cleanup(func() {
		m.pacer.Kill()
		master := socket.Client{Path: filepath.Join(m.pacer.DataDir(), "haproxy", "master.sock")}
		if procs, _ := master.Processes(context.Background()); procs.Master != 0 {
			harness.Must(t, syscall.Kill(procs.Master, syscall.SIGTERM))
		}
	})
	harness.Must(t, m.pacer.Start())
	m.start(t)
	m.thereAndBack(t)

	t.Log("pacer starts while the API server is away, and goes on following Marathon")
	m.move(t, 25)
	proxy.Cut()
	m.degraded(t, v1alpha1.ReasonEndpointsUnknown)
	harness.Must(t, m.pacer.Restart())
	harness.Must(t, m.Marathon.Scale(m.app.ID, 3))
	m.columns(t, "5/5")
	m.gets(t, 25)
	if m.pacer.Probe("/readyz/kubernetes") == nil {
		t.Error("the probe passes with the API server away")
	}
	proxy.Restore(t)
	m.degraded(t, "")
	harness.Eventually(t, "the probe to pass", func() error { return m.pacer.Probe("/readyz/kubernetes") })

	t.Log("The app is deleted while pacer is down")
	m.move(t, 100)
	harness.Must(t, m.pacer.Stop())
	harness.Must(t, m.Marathon.Delete(m.app.ID))
	harness.Must(t, m.pacer.Start())
	m.degraded(t, v1alpha1.ReasonRemovalHeld) // Its three tasks were all that Marathon had.
	harness.Eventually(t, "the hold to be released", func() error {
		if result := m.pacer.Run(t, "release"); !strings.Contains(result.Stdout, "3 members") {
			return errors.New(result.String())
		}
		return nil
	})
	m.columns(t, "2/2")
	m.await(t, "the app to be gone", func(svc *v1alpha1.LoadBalancerService) bool {
		return svc.Status.App == "" && svc.Status.Address == m.at.String()
	})
	m.refuses(t, "Marathon no longer has /shop/web", "--kubernetes", "0")
	m.gets(t, 100)
	harness.Must(t, m.load.Stop().Err())
}

// Nothing can listen at a pod's address, so this BIG-IP carries no traffic and runs no monitors.
func TestPodAddresses(t *testing.T) {
	t.Parallel()
	c := cluster.Shared(t)
	namespace := c.Namespace(t)
	slice := func(name, family, endpoints string) string {
		return fmt.Sprintf("\n---\n{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: %s, labels: {kubernetes.io/service-name: web}}, "+
			"addressType: %s, ports: [{name: http, port: 8080}], endpoints: [%s]}", name, family, endpoints)
	}
	c.Apply(t, namespace, "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {clusterIP: None, ports: [{name: http, port: 80}]}"+
		slice("a", "IPv4", "{addresses: [192.0.2.1]}, {addresses: [192.0.2.2]}")+
		slice("b", "IPv4", "{addresses: [192.0.2.2]}, {addresses: [192.0.2.3], conditions: {ready: false}}")+
		slice("c", "IPv6", `{addresses: ["2001:db8::1"]}`))
	m := newMigration(t, harness.Start(t, harness.StackOptions{
		BigIP: bigipsim.Options{NoTraffic: true}, Args: []string{"--endpoints-kubeconfig", c.Kubeconfig, "--endpoints-namespace", namespace},
	}), nil)
	harness.Must(t, m.Marathon.Deploy(m.app))
	m.columns(t, "2/2")
	holds := func(want ...string) {
		t.Helper()
		var got []string
		pool := m.BigIP.Pools()[0]
		for _, member := range pool.Members {
			if got = append(got, fmt.Sprint(member.Addr, "=", member.Ratio)); member.Addr.Addr().IsLoopback() {
				got[len(got)-1] = fmt.Sprint("task=", member.Ratio)
			}
		}
		if slices.Sort(got); !slices.Equal(got, want) || pool.Mode != "ratio-member" {
			t.Fatalf("got %v in the mode %s, want %v", got, pool.Mode, want)
		}
	}
	m.pacer.Run(t, "shift", m.app.ID, "--service", namespace+"/web:80", "--ip-family", "IPv6", "--kubernetes", "20", "--wait")
	holds("[2001:db8::1]:8080=1", "task=2", "task=2")
	m.refuses(t, "shift to 0 first", "--service", namespace+"/web")

	t.Log("The store is lost, and the device does not notice")
	harness.Must(t, m.pacer.Stop())
	harness.Must(t, m.pacer.Wipe())
	m.BigIP.ResetRequests()
	harness.Must(t, m.pacer.Start())
	m.degraded(t, v1alpha1.ReasonDeviceWarning)
	contains(t, m.pacer.Run(t, "shift", m.app.ID, "--service", namespace+"/web:80", "--ip-family", "IPv6", "--wait").Stdout, "20% goes to")
	if writes := m.BigIP.Requests(bigipsim.ClassWrite); len(writes) > 0 {
		t.Fatalf("the device was written: %v", writes)
	}
	m.pacer.Run(t, "shift", m.app.ID, "--service", namespace+"/web", "--kubernetes", "25", "--force", "--wait")
	// The old Service's pod drains for a while.
	holds("192.0.2.1:8080=1", "192.0.2.2:8080=1", "[2001:db8::1]:8080=1", "task=3", "task=3")
}
