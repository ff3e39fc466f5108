package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
	"github.com/pacer-lb/pacer/haproxy/socket"
)

// proxySite is a site whose pacer starts an HAProxy, which is stopped when the test ends.
type proxySite struct {
	site
	master socket.Client
}

func newProxySite(t *testing.T, opts harness.StackOptions) proxySite {
	t.Helper()
	opts.Args = append(opts.Args, "--haproxy-group", "external", "--haproxy-binary", harness.Need(t, "haproxy"), "--haproxy-bind-address", "127.0.0.1")
	s := proxySite{site: newSite(t, opts)}
	s.master.Path = filepath.Join(s.Pacer.DataDir(), "haproxy", "master.sock")
	t.Cleanup(func() {
		s.Pacer.Kill()
		// The socket is away for a moment in a reload.
		for range 10 {
			if procs, _ := s.master.Processes(context.Background()); procs.Master != 0 {
				harness.Must(t, syscall.Kill(procs.Master, syscall.SIGTERM))
				return
			}
			time.Sleep(100 * time.Millisecond)
		}
	})
	return s
}

func (s proxySite) processes(t *testing.T) (procs socket.Processes) {
	t.Helper()
	harness.Eventually(t, "HAProxy to answer", func() (err error) {
		procs, err = s.master.Processes(t.Context())
		return err
	})
	return procs
}

func (s proxySite) readyAs(t *testing.T, svc *v1alpha1.LoadBalancerService, reason string, words ...string) {
	t.Helper()
	harness.Eventually(t, svc.Name+" to be "+reason, func() error {
		return errors.Join(s.Pacer.Client().Get(t.Context(), client.ObjectKeyFromObject(svc), svc), readyReason(svc, reason, words...))
	})
}

func (s proxySite) editSpec(t *testing.T, svc *v1alpha1.LoadBalancerService, edit func(*v1alpha1.LoadBalancerServiceSpec)) {
	t.Helper()
	patch := client.MergeFrom(svc.DeepCopy())
	edit(&svc.Spec)
	harness.Must(t, s.Pacer.Client().Patch(t.Context(), svc, patch))
}

func staticSet(tasks []marathonsim.Task) []v1alpha1.MemberSet {
	set := v1alpha1.MemberSet{Name: "static"}
	for _, task := range tasks {
		at := netip.MustParseAddrPort(task.Addrs[0])
		set.Members = append(set.Members, v1alpha1.Member{Address: at.Addr().String(), Port: int32(at.Port())})
	}
	return []v1alpha1.MemberSet{set}
}

func staticOnHAProxy(name string, at netip.AddrPort, tasks []marathonsim.Task) *v1alpha1.LoadBalancerService {
	return &v1alpha1.LoadBalancerService{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.LoadBalancerServiceSpec{
		MemberSets: staticSet(tasks),
		Declared: &v1alpha1.Settings{
			Name: name, Mode: v1alpha1.ModeHTTP, HAProxy: &v1alpha1.HAProxySettings{Groups: []string{"external"}},
			Listener: &v1alpha1.Listener{Address: at.Addr().String(), Port: int32(at.Port())},
			Monitors: []v1alpha1.Monitor{{Type: v1alpha1.MonitorHTTP, IntervalSeconds: 5, TimeoutSeconds: 5}},
		},
	}}
}

func TestHAProxyWithNoMarathon(t *testing.T) {
	s := newProxySite(t, harness.StackOptions{NoBigIP: true})
	// The simulator only supplies backends.
	s.setFlag("--marathon")
	harness.Must(t, s.Marathon.Deploy(marathonsim.App{ID: "/backends", Instances: 3}))
	harness.Must(t, s.Pacer.Start())
	tasks, at := s.Marathon.Tasks("/backends"), harness.Address(t)
	shop := staticOnHAProxy("shop", at, tasks[:1])

	step(t, "a hand-written service serves, and a clash is left out alone", func(t *testing.T) {
		harness.Must(t, s.Pacer.Client().Create(t.Context(), shop))
		s.readyAs(t, shop, v1alpha1.ReasonApplied)
		harness.Must(t, same("the address", shop.Status.Address, at.String()))
		rival := staticOnHAProxy("rival", at, tasks[1:])
		harness.Must(t, s.Pacer.Client().Create(t.Context(), rival))
		s.readyAs(t, rival, v1alpha1.ReasonConflict, "service shop holds")
		harness.Must(t, s.Pacer.Client().Delete(t.Context(), rival))
		answers(t, at.String(), tasks[:1])
	})
	first := s.processes(t)
	step(t, "members, a drain and a kill of pacer need no reload and lose no request", func(t *testing.T) {
		load := harness.Traffic(t, harness.LoadOptions{Address: at})
		s.editSpec(t, shop, func(spec *v1alpha1.LoadBalancerServiceSpec) {
			spec.MemberSets = staticSet(tasks)
			spec.Drain = []v1alpha1.Drain{{Token: "one", Member: tasks[0].Addrs[0]}}
		})
		harness.Eventually(t, "the drain to end", func() error {
			s.readyAs(t, shop, v1alpha1.ReasonApplied)
			return same("members", shop.Status.Device("haproxy").Members, []v1alpha1.MemberStatus{
				{Member: shop.Spec.Drain[0].Member, State: v1alpha1.MemberOffline, Connections: new(int64), DrainTokens: []string{"one"}},
			})
		})
		s.Pacer.Kill()
		harness.Must(t, errors.Join(s.Pacer.Start(), s.Pacer.WaitVerifies(2)))
		harness.Must(t, errors.Join(load.Stop().Err(), same("the worker", s.processes(t).Worker, first.Worker)))
		s.exits(t, 0, s.planLine())
	})
	step(t, "at rest nothing is written", func(t *testing.T) {
		before := s.stored(t, revision)
		harness.Must(t, s.Pacer.WaitVerifies(2))
		harness.Must(t, same("the objects", s.stored(t, revision), before))
	})
	step(t, "a killed HAProxy comes back with the drain", func(t *testing.T) {
		harness.Must(t, syscall.Kill(first.Master, syscall.SIGKILL))
		harness.Eventually(t, "a new HAProxy", func() error { return same("is new", s.processes(t).Master != first.Master, true) })
		answers(t, at.String(), tasks[1:])
	})
	step(t, "a paused HAProxy serves again after a reboot", func(t *testing.T) {
		result, err := s.Pacer.Exec("pause")
		harness.Must(t, errors.Join(err, same("the exit code", result.Code, 0)))
		procs := s.processes(t)
		s.Pacer.Kill()
		harness.Must(t, syscall.Kill(procs.Master, syscall.SIGKILL))
		_ = syscall.Kill(procs.Worker, syscall.SIGKILL) // It may have gone with its master.
		harness.Must(t, s.Pacer.Start())
		answers(t, at.String(), tasks[1:])
		result, err = s.Pacer.Exec("resume")
		harness.Must(t, errors.Join(err, same("the exit code", result.Code, 0)))
	})
	step(t, "deleting the object removes the service", func(t *testing.T) {
		harness.Must(t, s.Pacer.Client().Delete(t.Context(), shop))
		harness.Eventually(t, "the port to close", func() error {
			_, err := harness.Get("http://" + at.String())
			return same("refused", errors.Is(err, syscall.ECONNREFUSED), true)
		})
	})
}

func TestHAProxyBesideABigIP(t *testing.T) {
	s := newProxySite(t, harness.StackOptions{Args: []string{"--haproxy-stop-on-exit"}})
	at := harness.Address(t)
	app := webApp(t, "/shop", 2)
	app.Labels["HAPROXY_GROUP"] = "external"
	app.Labels["F5_0_PORT"], app.Labels["HAPROXY_0_PORT"] = strconv.Itoa(int(at.Port())), strconv.Itoa(int(at.Port()))
	app.Labels["HAPROXY_0_BIND_ADDR"] = at.Addr().String()
	if app.Labels["F5_0_BIND_ADDR"] == at.Addr().String() {
		t.Skip("needs a second loopback address")
	}
	harness.Must(t, s.Marathon.Deploy(app))

	step(t, "plan covers both and writes nothing", func(t *testing.T) {
		s.exits(t, 2, s.planLine(), "backend shop_", "pool /mesos/shop_")
		_, err := os.Stat(filepath.Dir(s.master.Path))
		harness.Must(t, same("has no directory", errors.Is(err, os.ErrNotExist), true))
	})
	step(t, "both follow the app", func(t *testing.T) {
		harness.Must(t, s.Pacer.Start())
		answers(t, at.String(), s.Marathon.Tasks("/shop"))
		s.scale(t, "/shop", 3)
		answers(t, at.String(), s.Marathon.Tasks("/shop"))
		s.serves(t, "/shop")
	})
	step(t, "odd labels change nothing else", func(t *testing.T) {
		const odd = "'\";#%[src]${HOME}\r\nlisten injected"
		before := s.processes(t)
		for i, label := range []string{"VHOST", "BALANCE", "BIND_ADDR", "SSL_CERT", "BACKEND_HEAD"} {
			id := fmt.Sprint("/odd-", i)
			harness.Must(t, s.Marathon.Deploy(marathonsim.App{ID: id, Instances: 1, Labels: map[string]string{
				"HAPROXY_GROUP": "external", "HAPROXY_0_PORT": strconv.Itoa(int(harness.Address(t).Port())), "HAPROXY_0_" + label: odd,
			}}))
			harness.Eventually(t, label+" to be reported", func() error {
				service, err := s.Pacer.Service(id)
				if err != nil {
					return err
				}
				return same("reported", service.Status.Source != nil && len(service.Status.Source.Problems) > 0, true)
			})
		}
		harness.Must(t, s.Pacer.WaitVerifies(1))
		harness.Must(t, same("the worker", s.processes(t).Worker, before.Worker))
		answers(t, at.String(), s.Marathon.Tasks("/shop"))
	})
	step(t, "HAProxy stops with pacer if asked", func(t *testing.T) {
		harness.Must(t, s.Pacer.Stop())
		_, err := s.master.Processes(t.Context())
		harness.Must(t, same("HAProxy is gone", socket.Absent(err), true))
	})
}
