package cluster_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/hack/cluster"
	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
)

const chart = "config/chart"

// patiently is for a command that waits.
var patiently = "--timeout=" + (3 * harness.Patience / 2).String()

func TestMain(m *testing.M) {
	// These tests mostly wait, so more of them than there are cores can run at once.
	err := flag.Set("test.parallel", "6")
	// Only kubectl and Helm read config; opening it makes go test's cached result depend on it.
	err = errors.Join(err, fs.WalkDir(os.DirFS("../../config"), ".", func(_ string, _ fs.DirEntry, err error) error { return err }))
	code := m.Run()
	if err = errors.Join(err, cluster.StopShared()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// site is a Marathon and a BIG-IP, with a cluster to install pacer in.
type site struct {
	*harness.Stack
	*cluster.Cluster
}

func newSite(t *testing.T, c *cluster.Cluster, partitions ...string) *site {
	t.Helper()
	// On a busy machine, monitors that run faster than life time out and take healthy members down.
	device := bigipsim.Options{Partitions: partitions, MonitorSecond: time.Second}
	s := &site{Stack: harness.New(t, harness.StackOptions{BigIP: device}), Cluster: c}
	s.Marathon.SetBasicAuth("pacer:marathon-secret")
	return s
}

// release is one installation of the chart.
type release struct {
	*site
	name, namespace string
	// sets are given to helm --set.
	sets []string
	// failsOver keeps the lease's default times. Otherwise they are long, so that a stalled machine ends no leader.
	failsOver bool
}

// release prepares a namespace with the Secrets, and installs nothing yet.
func (s *site) release(t *testing.T, sets ...string) *release {
	t.Helper()
	r := &release{site: s, name: "pacer", namespace: s.Namespace(t), sets: sets}
	for name, data := range map[string]map[string]string{
		"bigip":    {"password": "admin", "ca.crt": string(s.BigIP.CertPEM())},
		"marathon": {"credentials": "pacer:marathon-secret"},
	} {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: r.namespace, Name: name}, StringData: data}
		harness.Must(t, s.Client.Create(t.Context(), secret))
	}
	return r
}

func (r *release) tryHelm(verb, chart string, args ...string) (string, error) {
	urls, err := json.Marshal(r.Marathon.URLs())
	if err != nil {
		return "", err
	}
	values := fmt.Sprintf(`
image: {repository: registry.example.com/pacer}
marathon: {urls: %s, basicAuth: {existingSecret: marathon}}
bigip: {hosts: [%q], username: admin, password: {existingSecret: bigip}, ca: {existingSecret: bigip}}
partitions: [%s]
verifyInterval: 1s
`, urls, r.BigIP.URL(), harness.Partition)
	args = append([]string{verb, r.name, chart, "-n", r.namespace, "-f", "-"}, args...)
	for _, set := range r.sets {
		args = append(args, "--set", set)
	}
	return r.Try("helm", values, args...)
}

func (r *release) helm(t *testing.T, verb, chart string, args ...string) string {
	t.Helper()
	out, err := r.tryHelm(verb, chart, args...)
	harness.Must(t, err)
	return out
}

func (r *release) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	return r.Kubectl(t, append(args, "-n", r.namespace)...)
}

// ready is kubectl wait, repeated because that fails at once when it finds no object.
func (r *release) ready(t *testing.T, objects ...string) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint(objects, " to be Ready"), func() error {
		_, err := r.Try("kubectl", "", append([]string{"wait", "--for=condition=Ready", "-n", r.namespace}, objects...)...)
		return err
	})
}

// start runs one more replica, and fails the test if RBAC refuses it anything.
func (r *release) start(t *testing.T) *cluster.Pod {
	t.Helper()
	pod := r.Pod(t, r.namespace, "")
	if !r.failsOver {
		pod.Env = append(pod.Env, "PACER_LEADER_ELECT_LEASE_DURATION=90s", "PACER_LEADER_ELECT_RENEW_DEADLINE=80s")
	}
	t.Cleanup(func() {
		for line := range strings.Lines(pod.Output()) {
			if strings.Contains(line, "is forbidden: User") {
				t.Errorf("the chart lacks a right: %s", line)
				return
			}
		}
	})
	harness.Must(t, pod.Start())
	return pod
}

// run installs the chart and returns its leader.
func (r *release) run(t *testing.T) *cluster.Pod {
	t.Helper()
	r.helm(t, "install", chart)
	return leading(t, r.start(t))
}

// roll replaces a replica as the Deployment would: the new one is ready before the old one stops.
func (r *release) roll(t *testing.T, old *cluster.Pod) *cluster.Pod {
	t.Helper()
	pod := r.start(t)
	harness.Must(t, old.Stop())
	return leading(t, pod)
}

func leads(pod *cluster.Pod) error {
	value, err := pod.Metric("pacer_leader")
	if err == nil && value != 1 {
		err = errors.New("it is a standby")
	}
	return err
}

func leading(t *testing.T, pod *cluster.Pod) *cluster.Pod {
	t.Helper()
	harness.Eventually(t, "the replica to lead", func() error { return leads(pod) })
	return pod
}

// deploy starts an app with two tasks and waits until its virtual server answers.
func (s *site) deploy(t *testing.T, id, partition string) netip.AddrPort {
	t.Helper()
	at := harness.Address(t)
	app := harness.WebApp(id, 2, at)
	app.Labels["F5_PARTITION"] = partition
	harness.Must(t, s.Marathon.Deploy(app))
	s.follows(t, id)
	answers(t, at)
	return at
}

func answers(t *testing.T, at netip.AddrPort) {
	t.Helper()
	harness.Eventually(t, "the virtual server to answer", func() error {
		_, err := harness.Get("http://" + at.String())
		return err
	})
}

func (s *site) follows(t *testing.T, ids ...string) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint("the pools to follow ", ids), func() error { return s.InStep(ids...) })
}

// steady sends traffic until the returned function is called, which fails the test if a request failed.
func steady(t *testing.T, at netip.AddrPort) (check func()) {
	t.Helper()
	load := harness.Traffic(t, harness.LoadOptions{Address: at, Interval: 100 * time.Millisecond})
	return func() {
		t.Helper()
		harness.Must(t, load.Stop().Err())
	}
}

// unwritten lets each leader verify twice, and fails if an object on the device was written since ResetRequests.
func (s *site) unwritten(t *testing.T, leaders ...*cluster.Pod) {
	t.Helper()
	for _, pod := range leaders {
		harness.Must(t, pod.WaitVerifies(2))
	}
	if writes := s.BigIP.Requests(bigipsim.ClassWrite); len(writes) > 0 {
		t.Fatalf("the device was written: %v", writes)
	}
}

// handWritten applies a service whose static member is a task of /web, and waits until it answers.
func (r *release) handWritten(t *testing.T) netip.AddrPort {
	t.Helper()
	at, member := harness.Address(t), netip.MustParseAddrPort(r.Marathon.Tasks("/web")[0].Addrs[0])
	r.Apply(t, r.namespace, fmt.Sprintf(`
apiVersion: pacer.dev/v1alpha1
kind: LoadBalancerService
metadata: {name: by-hand}
spec:
  declared: {name: by-hand, mode: http, bigip: {partition: %s}, listener: {address: %s, port: %d}}
  memberSets: [{name: static, members: [{address: %s, port: %d}]}]
`, harness.Partition, at.Addr(), at.Port(), member.Addr(), member.Port()))
	r.ready(t, "lbs/by-hand")
	answers(t, at)
	return at
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

func refused(t *testing.T, err error, wants ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want one with %q", wants)
	}
	// The first line repeats the command.
	_, message, _ := strings.Cut(err.Error(), "\n")
	contains(t, message, wants...)
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", "..", path))
	harness.Must(t, err)
	return string(text)
}
