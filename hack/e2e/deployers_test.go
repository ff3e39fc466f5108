package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/bluegreen"
	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
	"github.com/pacer-lb/pacer/internal/core/labels"
)

// deployment is one group that zdd.py or depcon deploys.
type deployment struct {
	*bluegreen.Client
	site       site
	definition bluegreen.Definition
	at         netip.AddrPort
}

// firstDeploy returns once the first colour serves at the address ip.
func firstDeploy(t *testing.T, s site, ip netip.Addr, stats []string, group string, style bluegreen.Style, instances int) deployment {
	t.Helper()
	d := deployment{site: s, at: netip.AddrPortFrom(ip, harness.Address(t).Port())}
	d.Client = &bluegreen.Client{Style: style, Marathon: s.Marathon.URL(), Balancers: stats, StepDelay: 50 * time.Millisecond}
	d.definition = bluegreen.Definition{
		ID: "/" + group, Group: group, Instances: instances, Port: int(d.at.Port()), AltPort: int(harness.Address(t).Port()),
		Labels: lbApp(t, "", 0).Labels,
		Encode: func(id string, instances, port int, labels map[string]string) []byte {
			return s.Marathon.JSON(marathonsim.App{ID: id, Instances: instances, ServicePorts: []int{port}, Labels: labels, HealthPath: "/"})
		},
	}
	harness.Must(t, d.Deploy(t.Context(), d.definition, 0))
	d.endsWith(t, map[string]int{"blue": instances})
	return d
}

// endsWith waits until Marathon has these colours and sizes, and their tasks are the ones that answer.
func (d deployment) endsWith(t *testing.T, sizes map[string]int) {
	t.Helper()
	var tasks []marathonsim.Task
	harness.Eventually(t, fmt.Sprint(d.definition.ID, " to be ", sizes), func() (err error) {
		tasks = nil
		for _, colour := range []string{"blue", "green"} {
			own := d.site.Marathon.Tasks(d.definition.ID + "-" + colour)
			err = errors.Join(err, same(colour, len(own), sizes[colour]))
			tasks = append(tasks, own...)
		}
		return err
	})
	answers(t, d.at.String(), tasks)
}

// awaitEndpoints waits until pacer answers on a stats port.
func awaitEndpoints(t *testing.T, address string) {
	t.Helper()
	harness.Eventually(t, "the pids at "+address, func() error {
		pids, err := harness.Get("http://" + address + "/_haproxy_getpids")
		return errors.Join(err, same("the number of pids", len(strings.Fields(pids)), 2))
	})
}

func TestZDDAndDepconDeployWithNoFailedRequest(t *testing.T) {
	if !harness.WideLoopback() {
		t.Skip("it needs two agents")
	}
	address := harness.Address(t).String()
	stats := "http://" + address
	s := newProxySite(t, harness.StackOptions{
		Args: []string{"--haproxy-stats-address", address, "--health-check"},
		Marathon: marathonsim.Options{
			AgentList: []marathonsim.Agent{{Host: "localhost", IP: "127.0.0.1"}, {IP: "127.1.0.2"}},
			// A killed task is listed as running for a while, and a new one is slow to pass.
			Delays: marathonsim.Delays{Kill: 150 * time.Millisecond, Health: 100 * time.Millisecond},
		},
	})
	harness.Must(t, errors.Join(s.Marathon.Pin("/depcon", "127.1.0.2"), s.Marathon.Pin("/zdd", "localhost"), s.Pacer.Start()))
	awaitEndpoints(t, address)

	run := func(name string, style bluegreen.Style, instances int, deploy func(context.Context, *testing.T, deployment)) func() {
		return func() {
			t.Run(name, func(t *testing.T) {
				d := firstDeploy(t, s.site, netip.MustParseAddr("127.0.0.1"), []string{stats}, name, style, instances)
				load := harness.Traffic(t, harness.LoadOptions{Address: d.at, Fresh: 1, KeepAlive: 1, Slow: 2, SlowFor: 250 * time.Millisecond})
				ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
				defer cancel()
				deploy(ctx, t, d)
				report := load.Stop()
				harness.Must(t, report.Err())
				t.Logf("%d requests, and the rounds %v", report.Sent, d.Rounds)
			})
		}
	}
	split := func(ctx context.Context, t *testing.T, d deployment) {
		d.MaxWait = 200 * time.Millisecond
		harness.Must(t, d.Deploy(ctx, d.definition, 1))
		d.endsWith(t, map[string]int{"blue": 2, "green": 1})
	}
	var scenarios sync.WaitGroup
	scenarios.Go(run("zdd", bluegreen.ZDD, 4, func(ctx context.Context, t *testing.T, d deployment) {
		harness.Must(t, d.Deploy(ctx, d.definition, 0))
		d.endsWith(t, map[string]int{"green": 4})
	}))
	scenarios.Go(run("depcon", bluegreen.Depcon, 5, func(ctx context.Context, t *testing.T, d deployment) {
		// These reloads leave requests in old workers, which depcon does not wait for.
		var reloads sync.WaitGroup
		reloads.Go(func() {
			for i := 0; i < 4 && ctx.Err() == nil; i++ {
				time.Sleep(300 * time.Millisecond)
				_, _ = getRouted(address, "", "/_mlb_signal/usr1", "")
			}
		})
		err := d.Deploy(ctx, d.definition, 0)
		reloads.Wait()
		harness.Must(t, errors.Join(err, same("rounds", fmt.Sprint(d.Rounds), "[{1 5 1} {2 4 1} {3 3 1} {5 2 2}]")))
		d.endsWith(t, map[string]int{"green": 5})
	}))
	scenarios.Go(run("forward", bluegreen.ZDD, 3, func(ctx context.Context, t *testing.T, d deployment) {
		split(ctx, t, d)
		harness.Must(t, d.CompleteCurrent(ctx, "forward"))
		d.endsWith(t, map[string]int{"green": 3})
	}))
	scenarios.Go(run("back", bluegreen.ZDD, 3, func(ctx context.Context, t *testing.T, d deployment) {
		split(ctx, t, d)
		harness.Must(t, d.CompletePrevious(ctx, "back"))
		d.endsWith(t, map[string]int{"blue": 3})
	}))
	scenarios.Go(func() { t.Run("a BIG-IP drains the same tasks", s.drainsOnBothBalancers) })
	scenarios.Wait()
}

func (s proxySite) drainsOnBothBalancers(t *testing.T) {
	virtual, port := harness.Address(t), fmt.Sprint(harness.Address(t).Port())
	for i, id := range []string{"/both-blue", "/both-green"} {
		app := lbApp(t, id, 2-i, "HAPROXY_DEPLOYMENT_GROUP", "both", "HAPROXY_0_PORT", port,
			"HAPROXY_DEPLOYMENT_TARGET_INSTANCES", "2", "HAPROXY_DEPLOYMENT_STARTED_AT", fmt.Sprintf("2026-01-0%dT00:00:00Z", i+1))
		for name, value := range harness.WebApp(id, 0, virtual).Labels {
			app.Labels[name] = value
		}
		harness.Must(t, s.Marathon.Deploy(app))
		if i == 0 {
			answers(t, virtual.String(), s.Marathon.Tasks(id))
		}
	}
	old := s.Marathon.Tasks("/both-blue")
	slices.SortFunc(old, func(a, b marathonsim.Task) int { return strings.Compare(a.ID, b.ID) })
	harness.Eventually(t, "the first old task to be offline on both", func() error {
		services, err := s.Pacer.Services()
		var offline []string
		for _, svc := range services {
			if svc.Name != labels.ObjectName("both", 0) && svc.Name != labels.HAProxyObjectName("both", 0) {
				continue
			}
			for _, device := range svc.Status.Devices {
				for _, m := range device.Members {
					if m.State == v1alpha1.MemberOffline {
						offline = append(offline, m.TaskID)
					}
				}
			}
		}
		return errors.Join(err, same("offline", offline, []string{old[0].ID, old[0].ID}))
	})
	answers(t, virtual.String(), append(s.Marathon.Tasks("/both-green"), old[1]))

	harness.Must(t, s.Marathon.Scale("/both-green", 2))
	harness.Eventually(t, "a second new task", func() error { return same("tasks", len(s.Marathon.Tasks("/both-green")), 2) })
	answers(t, virtual.String(), s.Marathon.Tasks("/both-green"))
	load := harness.Traffic(t, harness.LoadOptions{Address: virtual, Fresh: 1, KeepAlive: 1, Slow: 1, SlowFor: 250 * time.Millisecond})
	harness.Must(t, s.Marathon.Delete("/both-blue"))
	harness.Eventually(t, "the pool to lose the old colour and keep its name", func() error {
		return harness.HasMembers(s.BigIP, fmt.Sprint("/mesos/both-blue_", virtual.Port()), s.Marathon.Tasks("/both-green"))
	})
	harness.Must(t, load.Stop().Err())
}
