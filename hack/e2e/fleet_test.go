package e2e

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/bluegreen"
	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
	"github.com/pacer-lb/pacer/haproxy/socket"
)

// fleetMember is a `pacer haproxy` whose HAProxy has a loopback address to itself.
type fleetMember struct {
	*harness.Pacer
	ip     netip.Addr
	stats  netip.AddrPort
	master socket.Client
}

func newFleetMember(t *testing.T, central *harness.Pacer, name string) fleetMember {
	t.Helper()
	m := fleetMember{stats: harness.Address(t)}
	m.ip = m.stats.Addr()
	m.Pacer = harness.Prepare(t, "haproxy", "--haproxy-group", "external", "--haproxy-binary", harness.Need(t, "haproxy"),
		"--haproxy-bind-address", m.ip.String(), "--haproxy-stats-address", m.stats.String(), "--haproxy-stop-on-exit")
	m.Kubeconfig = filepath.Join(central.Dir, name+".kubeconfig")
	if _, err := os.Stat(m.Kubeconfig); err != nil { // A twin uses its namesake's.
		issued := central.Run(t, "token", "create", name, "--role", "member")
		harness.Must(t, os.WriteFile(m.Kubeconfig, []byte(issued.Stdout), 0o600))
	}
	m.master.Path = filepath.Join(m.Dir, "pacer-data", "haproxy", "master.sock")
	t.Cleanup(func() {
		m.Kill()
		if procs, _ := m.master.Processes(context.Background()); procs.Master != 0 {
			harness.Must(t, syscall.Kill(procs.Master, syscall.SIGTERM))
		}
	})
	return m
}

func TestHAProxyFleet(t *testing.T) {
	if !harness.WideLoopback() {
		t.Skip("needs a loopback address for each member")
	}
	s := newSite(t, harness.StackOptions{NoBigIP: true, Args: []string{"--haproxy-fleet-group", "external", "--store-listen", harness.Address(t).String()}})
	port := harness.Address(t).Port()
	harness.Must(t, s.Marathon.Deploy(marathonsim.App{ID: "/web", Instances: 1,
		Labels: map[string]string{"HAPROXY_GROUP": "external", "HAPROXY_0_PORT": strconv.Itoa(int(port))}}))
	harness.Must(t, s.Pacer.Start())
	one, two := newFleetMember(t, s.Pacer, "one"), newFleetMember(t, s.Pacer, "two")
	serves := func(t *testing.T, m fleetMember) {
		t.Helper()
		answers(t, netip.AddrPortFrom(m.ip, port).String(), s.Marathon.Tasks("/web"))
	}
	shows := func(t *testing.T, reporters []string, reason string, words ...string) {
		t.Helper()
		harness.Eventually(t, "/web to be "+reason, func() error {
			svc, err := s.Pacer.Service("/web")
			if err != nil {
				return err
			}
			var names []string
			for _, report := range svc.Status.Devices {
				names = append(names, report.Name)
			}
			return errors.Join(same("the reports", names, reporters), readyReason(svc, reason, words...))
		})
	}

	step(t, "both serve and report", func(t *testing.T) {
		shows(t, nil, v1alpha1.ReasonNoDevice)
		harness.Must(t, errors.Join(one.Launch(), two.Launch()))
		shows(t, []string{"one", "two"}, v1alpha1.ReasonApplied)
		serves(t, one)
		serves(t, two)
		harness.Must(t, errors.Join(one.WaitReady(t.Context()), two.WaitReady(t.Context())))
		s.metricIs(t, 1, "pacer_services", "ready", "true")
		s.metricIs(t, 0, "pacer_fleet_member_silent", "device", "one")
		metrics, err := harness.Get("http://" + one.stats.String() + "/metrics")
		// The series of the alert PacerBackendSlow.
		harness.Must(t, errors.Join(err, contains(metrics, "\nhaproxy_backend_response_time_average_seconds{proxy=", "\nhaproxy_backend_sessions_total{proxy=")))
		awaitEndpoints(t, one.stats.String())
	})
	step(t, "a second member of one name is refused, and takes nothing with it", func(t *testing.T) {
		twin := newFleetMember(t, s.Pacer, "one")
		harness.Must(t, twin.Launch())
		harness.Eventually(t, "the twin to exit", func() error { return same("running", twin.Running(), false) })
		harness.Must(t, contains(twin.Output(), "another member of the fleet is named one"))
		shows(t, []string{"one", "two"}, v1alpha1.ReasonApplied)
	})
	step(t, "a hand-written service comes and goes", func(t *testing.T) {
		shop := staticOnHAProxy("shop", harness.Address(t), s.Marathon.Tasks("/web"))
		shop.Spec.Declared.Listener.Address = ""
		at := netip.AddrPortFrom(two.ip, uint16(shop.Spec.Declared.Listener.Port)).String()
		harness.Must(t, s.Pacer.Client().Create(t.Context(), shop))
		answers(t, at, s.Marathon.Tasks("/web"))
		proxySite{site: s}.readyAs(t, shop, v1alpha1.ReasonApplied)
		harness.Must(t, s.Pacer.Client().Delete(t.Context(), shop))
		harness.Eventually(t, "its port to close", func() error {
			_, err := harness.Get("http://" + at + "/")
			return same("refused", errors.Is(err, syscall.ECONNREFUSED), true)
		})
	})
	step(t, "zdd.py deploys across both with no failed request", func(t *testing.T) {
		awaitEndpoints(t, two.stats.String())
		d := firstDeploy(t, s, one.ip, []string{"http://" + one.stats.String(), "http://" + two.stats.String()}, "shop", bluegreen.ZDD, 3)
		var loads []*harness.Load
		for _, ip := range []netip.Addr{one.ip, two.ip} {
			at := netip.AddrPortFrom(ip, d.at.Port())
			answers(t, at.String(), s.Marathon.Tasks("/shop-blue"))
			loads = append(loads, harness.Traffic(t, harness.LoadOptions{Address: at, Fresh: 1, Slow: 1, SlowFor: 250 * time.Millisecond}))
		}
		ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
		defer cancel()
		harness.Must(t, d.Deploy(ctx, d.definition, 0))
		d.endsWith(t, map[string]int{"green": 3})
		for _, load := range loads {
			harness.Must(t, load.Stop().Err())
		}
		harness.Must(t, s.Marathon.Delete("/shop-green"))
		s.servicesLeft(t, 1)
	})
	step(t, "a killed member blocks Ready until it is forgotten", func(t *testing.T) {
		two.Kill()
		serves(t, two)
		harness.Must(t, s.Marathon.Scale("/web", 2))
		harness.Eventually(t, "a second task", func() error { return same("tasks", len(s.Marathon.Tasks("/web")), 2) })
		serves(t, one)
		shows(t, []string{"one", "two"}, v1alpha1.ReasonProgressing, "waiting for two of the fleet", "pacer forget")
		s.Pacer.Run(t, "forget", "two")
		shows(t, []string{"one"}, v1alpha1.ReasonApplied)
	})
	step(t, "a clean leave stops HAProxy and removes the member", func(t *testing.T) {
		harness.Must(t, one.Stop())
		if _, err := harness.Get("http://" + one.stats.String() + "/metrics"); err == nil {
			t.Error("HAProxy still answers")
		}
		if err := s.Pacer.Client().Get(t.Context(), client.ObjectKey{Name: "one"}, &v1alpha1.LoadBalancer{}); !apierrors.IsNotFound(err) {
			t.Errorf("reading its LoadBalancer gave %v", err)
		}
		shows(t, nil, v1alpha1.ReasonNoDevice)
	})
	step(t, "with the store away a member starts HAProxy, restarts it, and stops when told", func(t *testing.T) {
		harness.Must(t, errors.Join(s.Pacer.Stop(), one.Launch(), two.Launch()))
		serves(t, one)
		harness.Eventually(t, "the member that never left to be ready", func() error { return two.Probe("/readyz") })
		two.Kill()
		if one.Probe("/readyz") == nil {
			t.Error("a member that left is ready before it has joined again")
		}
		procs := proxySite{master: one.master}.processes(t) // The worker may serve before its master answers.
		harness.Must(t, syscall.Kill(procs.Master, syscall.SIGTERM))
		harness.Eventually(t, "a new HAProxy", func() error {
			now, err := one.master.Processes(t.Context())
			return errors.Join(err, same("the master is the old one", now.Master == procs.Master, false))
		})
		serves(t, one)
		harness.Must(t, one.Stop())
	})
	step(t, "retirement waits for every member, or for pacer forget", func(t *testing.T) {
		harness.Must(t, s.Pacer.Start())
		harness.Must(t, errors.Join(one.Launch(), two.Launch()))
		shows(t, []string{"one", "two"}, v1alpha1.ReasonApplied)
		serves(t, two)
		two.Kill()
		harness.Must(t, s.Marathon.Delete("/web"))
		shows(t, []string{"one", "two"}, v1alpha1.ReasonProgressing, "waiting for two of the fleet")
		s.Pacer.Run(t, "forget", "two")
		s.servicesLeft(t, 0)
	})
}
