package haproxy_test

import (
	"fmt"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/haproxy"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/internal/balancer"
)

func TestMemberChangesAndReloadsLoseNoRequest(t *testing.T) {
	r := newRig(t)
	var tasks []*task
	for i := range 12 {
		tasks = append(tasks, newTask(t, fmt.Sprint("task-", i)))
	}
	svc, other := checked(web(t, "shop", tasks[0], tasks[1])), web(t, "other", tasks[0])
	r.apply(svc, other)
	load := harness.Traffic(t, harness.LoadOptions{Address: addressOf(svc), Fresh: 2, KeepAlive: 2, Slow: 2, SlowFor: 100 * time.Millisecond, Interval: 5 * time.Millisecond})

	first := r.procs()
	for i := 1; i <= 200; i++ {
		svc.Members = members(tasks[i%len(tasks)], tasks[(i+1)%len(tasks)])
		r.apply(svc)
		harness.Must(t, r.CleanUp(t.Context()))
		expect(t, "reloads during member changes", r.procs().Reloads-first.Reloads, (i-1)/10)
		if i%10 == 0 {
			other.Settings.Listener.ConnectionLimit = int32(100 + i)
			r.apply(other)
		}
	}
	expect(t, "reloads", r.procs().Reloads-first.Reloads, 20)
	report := load.Stop()
	harness.Must(t, report.Err())
	expect(t, "requests that had to be repeated", report.Retried, 0)
	expect(t, "tasks that served", len(report.ByTask), len(tasks))
	t.Logf("%d requests", report.Sent)
}

func TestChecksOverTLSAndOnAnotherPort(t *testing.T) {
	r := newRig(t)
	plain, admin := newTask(t, "plain"), &task{}
	server := httptest.NewTLSServer(admin)
	t.Cleanup(server.Close)
	svc := checked(web(t, "shop"))
	monitor := &svc.Settings.Monitors[0]
	monitor.Type, monitor.ExpectStatus, monitor.Port = v1alpha1.MonitorHTTPS, 200, int32(netip.MustParseAddrPort(server.Listener.Addr().String()).Port())
	r.apply(svc)
	svc.Members = members(plain)
	expect(t, "up", r.apply(svc).Up, 1)
	expect(t, "the probe", admin.probed.Load(), new("/health"))

	monitor.ExpectStatus = 204
	expect(t, "up with another status expected", r.apply(svc).Up, 0)
}

func TestUnknownMembersStayAndAreNeverAdded(t *testing.T) {
	r := newRig(t)
	a, b, c := newTask(t, "a"), newTask(t, "b"), newTask(t, "c")
	svc := web(t, "shop", a, b)
	r.apply(svc)

	svc.Members = members(a, b, c)
	member(svc, b).Unconfirmed, member(svc, c).Unconfirmed = true, true
	expect(t, "changes", r.apply(svc).Made, nil)

	svc.Members, svc.KeepMembers = members(c), true
	r.apply(svc)
	r.apply(web(t, "other"))
	expect(t, "answers", spread(t, 6, urlOf(svc)), map[string]int{"a": 2, "b": 2, "c": 2})

	// With no settings, the members are still followed.
	url := urlOf(svc)
	svc.Settings, svc.KeepMembers = nil, false
	r.apply(svc)
	expect(t, "answers", spread(t, 3, url), map[string]int{"c": 3})
}

func TestWeights(t *testing.T) {
	r := newRig(t)
	a, b := newTask(t, "a"), newTask(t, "b")
	svc := web(t, "shop", a, b)
	r.apply(svc)
	before := r.procs().Reloads
	svc.Weighted, member(svc, a).Weight, member(svc, b).Weight = true, balancer.MaxWeight, 25
	r.apply(svc)
	if got := spread(t, 250, urlOf(svc)); got["b"] < 40 || got["b"] > 60 || got["a"]+got["b"] != 250 {
		t.Fatalf("answers at 100 to 25: %v", got)
	}
	member(svc, a).Weight = 0
	expect(t, "up", r.apply(svc).Up, 1)
	expect(t, "answers", spread(t, 10, urlOf(svc)), map[string]int{"b": 10})
	expect(t, "reloads", r.procs().Reloads, before)
}

func TestARemovedMemberFinishesItsRequests(t *testing.T) {
	r := newRig(t)
	a, b := newTask(t, "a"), newTask(t, "b")
	svc := web(t, "shop", a)
	r.apply(svc)
	finish := a.hold(t, urlOf(svc))
	svc.Members = members(b)
	expect(t, "total", r.apply(svc).Total, 1)
	harness.Must(t, r.CleanUp(t.Context()))
	expect(t, "answers", spread(t, 4, urlOf(svc)), map[string]int{"b": 4})
	expect(t, "servers", len(r.servers()), 2)

	r.restart()
	finish()
	r.cleanUpUntil("the server to go", func() error { return same(len(r.servers()), 1) })
}

func TestADrainIsCountedOverAllWorkers(t *testing.T) {
	r := newRig(t)
	a, b := newTask(t, "a"), newTask(t, "b")
	svc := checked(web(t, "shop", a))
	svc.Settings.Stickiness = &v1alpha1.Stickiness{Type: v1alpha1.StickyCookie}
	r.apply(svc)
	cookie, _, _ := strings.Cut(fetch(t, urlOf(svc)).header.Get("Set-Cookie"), ";")
	finishOld := a.hold(t, urlOf(svc))
	r.apply(web(t, "other"))
	finishNew := a.hold(t, urlOf(svc))
	status := func(state v1alpha1.MemberState, token string, connections *int64) []v1alpha1.MemberStatus {
		return []v1alpha1.MemberStatus{{Member: a.at.String(), TaskID: "a", State: state, DrainTokens: []string{token}, Connections: connections}}
	}

	svc.Members = members(a, b)
	member(svc, a).Drain, member(svc, a).DrainTokens = v1alpha1.DrainDisable, []string{"one"}
	expect(t, "members", r.apply(svc).Members, status(v1alpha1.MemberDisabled, "one", nil))
	r.apply(web(t, "another"))
	expect(t, "members after a reload", r.Check("shop").Members, status(v1alpha1.MemberDisabled, "one", nil))
	expect(t, "new clients", spread(t, 4, urlOf(svc)), map[string]int{"b": 4})
	expect(t, "a sticky client", get(t, urlOf(svc), "Cookie", cookie), "a")

	member(svc, a).Drain, member(svc, a).DrainTokens = v1alpha1.DrainOffline, []string{"two"}
	svc.Settings.Name = "renamed"
	count := func(want int64) {
		t.Helper()
		harness.Eventually(t, fmt.Sprint(want, " connections"), func() error {
			report := r.Apply(t.Context(), "shop", "test")
			if got := report.Members[0].Connections; got == nil { // As when a worker exits while it is asked.
				return fmt.Errorf("the count is unknown: %v", report.Warnings)
			} else if *got < want {
				return harness.Final(fmt.Errorf("%+v counts too few", report))
			}
			return same(fmt.Sprint(*report.Members[0].Connections, report.Draining), fmt.Sprint(want, want > 0))
		})
		expect(t, "members", r.Check("shop").Members, status(v1alpha1.MemberOffline, "two", &want))
	}
	r.apply(svc)
	count(2)
	expect(t, "a sticky client", get(t, urlOf(svc), "Cookie", cookie), "b")

	r.restart()
	r.want(svc)
	expect(t, "members before any count", r.Check("shop").Members, status(v1alpha1.MemberOffline, "two", nil))
	finishNew()
	count(1)
	finishOld()
	count(0)

	svc.Members = members(a, b)
	r.want(svc)
	harness.Must(t, r.Apply(t.Context(), "shop", "test").Err)
	expect(t, "answers after the drain is called off", spread(t, 4, urlOf(svc)), map[string]int{"a": 2, "b": 2})
}

func TestAnIdleClientOfAnOldWorkerCounts(t *testing.T) {
	template := writeFile(t, t.TempDir()+"/template", strings.Replace(conf.DefaultTemplate, "keep-alive 10s", "keep-alive 10m", 1))
	r := newRig(t, func(c *haproxy.Config) { c.Template = template })
	a := newTask(t, "a")
	svc := web(t, "shop", a)
	r.apply(svc)
	load := harness.Traffic(t, harness.LoadOptions{Address: addressOf(svc), KeepAlive: 1, Interval: time.Hour})
	harness.Eventually(t, "a request", func() error { return load.Report().Err() })
	r.apply(web(t, "other"))

	member(svc, a).Drain, member(svc, a).DrainTokens = v1alpha1.DrainOffline, []string{"one"}
	expect(t, "connections", r.apply(svc).Members[0].Connections, new(int64(1)))
	load.Stop()
	harness.Eventually(t, "the count to fall", func() error { return same(r.Apply(t.Context(), "shop", "test").Draining, false) })
}

func TestDriftIsRepairedUnlessPaused(t *testing.T) {
	r := newRig(t)
	a, b := newTask(t, "a"), newTask(t, "b")
	svc := web(t, "shop", a, b)
	r.apply(svc)
	r.byHand(a, "state maint")
	harness.Must(t, r.client.Run(t.Context(), "del server shop/"+conf.ServerName(a.at)))
	harness.Must(t, r.Verify(t.Context()))
	expect(t, "pending", fmt.Sprint(r.Check("shop").Pending), "[create server shop/"+conf.ServerName(a.at)+"]")

	svc.Paused, svc.Settings.Balance, svc.Members = true, "least-connections-member", members(a)
	r.want(svc)
	expect(t, "changes", r.Apply(t.Context(), "shop", "test").Made, nil)
	r.apply(web(t, "other"))
	harness.Must(t, r.CleanUp(t.Context()))
	expect(t, "answers after another service's reload", spread(t, 4, urlOf(svc)), map[string]int{"b": 4})
	expect(t, "leastconn in the file", strings.Contains(readText(t, r.path), "leastconn"), false)

	svc.Paused = false
	r.apply(svc)
	expect(t, "answers", spread(t, 4, urlOf(svc)), map[string]int{"a": 4})
}
