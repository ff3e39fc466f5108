package cli

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/explain"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/cli/status"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/summary"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/terminal"
	"github.com/pacer-lb/pacer/internal/transport/httpapi"
	"github.com/pacer-lb/pacer/sources/marathon"
)

var update = flag.Bool("update", false, "rewrite the files in testdata")

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name+".txt")
	if *update {
		must(t, os.WriteFile(path, []byte(got), 0o644))
	}
	want, err := os.ReadFile(path)
	must(t, err)
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s (-want +got; -update rewrites it):\n%s", path, diff)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type (
	service = v1alpha1.LoadBalancerService
	entry   = v1alpha1.DeviceStatus
)

// fixture builds an estate as the operator would have stored it.
type fixture struct{ find.Estate }

func (f *fixture) device(name string, role v1alpha1.Role, reason, message string) *v1alpha1.LoadBalancer {
	ready := metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, Reason: reason, Message: message}
	if reason == v1alpha1.ReasonVerified {
		ready.Status = metav1.ConditionTrue
	}
	fresh := metav1.Condition{Type: v1alpha1.ConditionMarathonFresh, Status: metav1.ConditionTrue, Reason: marathon.ReasonFresh, Message: "Following Marathon's events"}
	f.Balancers = append(f.Balancers, v1alpha1.LoadBalancer{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: v1alpha1.LoadBalancerStatus{
		Driver: v1alpha1.DriverBigIP, Version: "15.1.0", Partitions: []string{"mesos"}, Role: role, Reachable: reason != v1alpha1.ReasonUnreachable,
		Conditions: []metav1.Condition{ready, fresh},
	}})
	return &f.Balancers[len(f.Balancers)-1]
}

// service adds a healthy service with two members on the first device, and lets change spoil it.
func (f *fixture) service(name string, change func(*service, *entry)) {
	address := fmt.Sprint("192.0.2.", 1+len(f.Services)%250)
	svc := service{ObjectMeta: metav1.ObjectMeta{Name: name + "-0", Generation: 1}, Spec: v1alpha1.LoadBalancerServiceSpec{
		Source: &v1alpha1.Source{Group: "/" + name},
		Generated: &v1alpha1.Settings{
			Name: name + "_80", BigIP: &v1alpha1.BigIPSettings{Partition: "mesos"}, Mode: v1alpha1.ModeHTTP, Listener: &v1alpha1.Listener{Address: address, Port: 80},
			Monitors: []v1alpha1.Monitor{{Type: v1alpha1.MonitorHTTP, Path: "/health", IntervalSeconds: 5}},
		},
		MemberSets: []v1alpha1.MemberSet{{Name: "/" + name, Members: []v1alpha1.Member{
			{Address: "10.0.0.1", Port: 31000, TaskID: name + ".1"}, {Address: "10.0.0.2", Port: 31000, TaskID: name + ".2"},
		}}},
	}}
	svc.Status.Devices = []entry{{
		Name: f.Balancers[0].Name, ObservedGeneration: 1, AppliedGeneration: 1, Reason: v1alpha1.ReasonApplied, Total: 2, Up: 2,
		Placement: &v1alpha1.Placement{Partition: "mesos", Name: name + "_80"}, Addresses: []string{address + ":80"},
	}}
	if change != nil {
		change(&svc, &svc.Status.Devices[0])
	}
	summary.Service(&svc, f.Balancers)
	f.Services = append(f.Services, svc)
}

func down(n int32) func(*service, *entry) {
	return func(_ *service, e *entry) {
		for e.Up > e.Total-n {
			e.Members = append(e.Members, v1alpha1.MemberStatus{Member: fmt.Sprintf("10.0.0.%d:31000", e.Up), State: v1alpha1.MemberDown})
			e.Up--
		}
	}
}

func troubled() *fixture {
	f := &fixture{}
	lb := f.device("bigip-a", "", v1alpha1.ReasonVerified, "")
	lb.Status.Holds = []v1alpha1.Hold{{Source: v1alpha1.HoldMarathon, Since: metav1.Unix(1700000000, 0), Services: 1, Members: 2, Examples: []string{"held-0"}}}
	lb.Status.Orphans = []v1alpha1.Orphan{{Service: "old-0", Origin: v1alpha1.OriginDeclared, Object: "pool /mesos/old_80"}}
	f.service("web", nil)
	f.service("dead", down(2))
	f.service("limping", down(1))
	f.service("held", func(s *service, _ *entry) { s.Status.Source = &v1alpha1.SourceStatus{Held: true} })
	f.service("typo", func(s *service, _ *entry) {
		s.Status.Source = &v1alpha1.SourceStatus{Problems: []v1alpha1.Problem{
			{Reason: v1alpha1.ReasonInvalidLabel, Label: "F5_0_PORT", Message: `F5_0_PORT="abc" is not a whole number`, Blocking: true},
		}}
	})
	f.service("sick", func(s *service, e *entry) {
		s.Spec.MemberSets[0].Members, e.Total, e.Up = nil, 0, 0
		s.Status.Source = &v1alpha1.SourceStatus{LeftOutCount: 1, LeftOut: []v1alpha1.LeftOutTask{{TaskID: "sick.1", Reason: labels.ReasonUnhealthy, Message: "it fails a health check"}}}
	})
	f.service("refused", func(_ *service, e *entry) {
		e.Reason, e.Message, e.Pending = v1alpha1.ReasonRefused, "the profile /Common/\x1b[2Jshop was not found", []string{"update virtual /mesos/refused_80"}
	})
	f.service("drained", func(s *service, e *entry) {
		s.Spec.Paused, s.Spec.Drain = true, []v1alpha1.Drain{{Token: "t", Member: "10.0.0.1:31000", RequestedBy: "operator", Reason: "heap\ndump"}}
		e.Up, e.Members = 1, []v1alpha1.MemberStatus{{Member: "10.0.0.1:31000", State: v1alpha1.MemberOffline, Connections: new(int64(3)), DrainTokens: []string{"t"}}}
	})
	f.service("unapproved", func(s *service, e *entry) {
		s.Spec.Source.RequireApproval, e.Placement, e.Addresses, e.Total, e.Up = true, nil, nil, 0, 0
	})
	f.service("unbound", func(s *service, e *entry) { s.Spec.Generated.Listener, e.Addresses = nil, nil })
	f.service("elsewhere", func(s *service, _ *entry) {
		s.Spec.Declared, s.Spec.Generated, s.Spec.Source, s.Status.Devices = s.Spec.Generated, nil, nil, nil
		s.Spec.Declared.BigIP.Partition = "other"
	})
	f.service("changing", func(s *service, _ *entry) { s.Generation++ })
	return f
}

func standbyAway() *fixture {
	f := &fixture{}
	f.device("bigip-a", v1alpha1.RoleActive, v1alpha1.ReasonVerified, "")
	f.device("bigip-b", v1alpha1.RoleStandby, v1alpha1.ReasonUnreachable, "connection refused")
	f.service("web", nil)
	return f
}

func onHAProxy(followsMarathon bool) *fixture {
	f := &fixture{}
	lb := &f.device("haproxy", "", v1alpha1.ReasonVerified, "").Status
	lb.Driver, lb.Version, lb.Partitions, lb.Groups = v1alpha1.DriverHAProxy, "2.6.12", nil, []string{"external"}
	if !followsMarathon {
		lb.Conditions = lb.Conditions[:1]
	}
	f.service("web", func(s *service, _ *entry) {
		s.Spec.Generated.BigIP, s.Spec.Generated.HAProxy = nil, &v1alpha1.HAProxySettings{Groups: lb.Groups}
	})
	return f
}

func outage() *fixture {
	f := &fixture{}
	stale := &f.device("bigip-a", "", v1alpha1.ReasonUnreachable, "connection refused").Status.Conditions[1]
	stale.Status, stale.Reason, stale.Message = metav1.ConditionFalse, httpapi.Unauthorized, "Cannot list apps: Marathon answered 401"
	for i := range 5000 {
		f.service(fmt.Sprintf("app%04d", i), func(s *service, e *entry) {
			s.Spec.Paused, e.Reason, e.Message = i%2 == 0, v1alpha1.ReasonUnreachable, strings.Repeat("connection refused ", 20)
		})
	}
	f.service("dead", down(2))
	return f
}

func TestStatusText(t *testing.T) {
	well := &fixture{}
	well.device("bigip-a", "", v1alpha1.ReasonVerified, "")
	well.service("web", nil)
	var text strings.Builder
	for _, tc := range []struct {
		name   string
		estate *fixture
		later  time.Duration
		all    bool
	}{
		{name: "all is well", estate: well},
		{name: "the wrong namespace", estate: &fixture{}},
		{name: "the standby is away", estate: standbyAway()},
		{name: "an app's service, and no Marathon", estate: onHAProxy(false)},
		{name: "many troubles", estate: troubled()},
		{name: "the same with --all, when the change is overdue", estate: troubled(), later: time.Hour, all: true},
		{name: "a large estate in an outage", estate: outage()},
	} {
		fmt.Fprintf(&text, "### %s\n", tc.name)
		status.Of(&tc.estate.Estate, time.Now().Add(tc.later)).Print(terminal.New(&text), tc.all)
	}
	golden(t, "status", text.String())
}

func TestExplainText(t *testing.T) {
	app := func(id string, pairs ...string) *workload.App {
		a := &workload.App{ID: workload.AppID(id), Ports: []int{10000}, Labels: map[string]string{}, Tasks: []workload.Task{{ID: id[1:] + ".3"}}}
		for i := 0; i < len(pairs); i += 2 {
			a.Labels[pairs[i]] = pairs[i+1]
		}
		return a
	}
	listing := &explain.Listing{Apps: []*workload.App{
		app("/bare"), app("/slip", "F5_PARTITON", "mesos"), app("/shop/new", "F5_PARTITION", "mesos"),
		app("/other", "F5_PARTITION", "Mesos", "F5_0_BIND_ADDR", "198.51.100.1"),
		app("/unbound", "F5_PARTITION", "mesos", "F5_0_BIND_ADDRESS", "192.0.2.10"),
		app("/inner", "HAPROXY_GROUP", "internal"), app("/outer", "HAPROXY_GROUP", "external"), app("/off", "HAPROXY_GROUP", "external", "HAPROXY_0_ENABLED", "no"),
	}}
	var text strings.Builder
	ask := func(title string, facts explain.Facts, queries ...string) {
		for _, query := range queries {
			fmt.Fprintf(&text, "### %s%s\n", query, title)
			explain.Explain(query, facts).Print(terminal.New(&text))
		}
	}
	estate := troubled().Estate
	ask("", explain.Facts{Estate: estate},
		"192.0.2.1:80", "dead_80", "limping-0", "/held", "/typo", "/sick", "/refused", "/drained", "/unapproved", "elsewhere-0", "/changing", "old_80", "/wbe")
	ask(", with Marathon", explain.Facts{Estate: estate, Marathon: listing}, "/bare", "/slip", "198.51.100.1", "/shop/new", "new", "/unbound")
	ask(", with a prefix", explain.Facts{Estate: estate, Marathon: listing, Options: labels.Options{Prefixes: []string{"/team"}}}, "/shop/new")
	ask(", when Marathon does not answer", explain.Facts{Estate: estate, Marathon: &explain.Listing{Err: errors.New("timed out")}}, "/web", "/bare")
	ask(", with the standby away", explain.Facts{Estate: standbyAway().Estate}, "/web")
	ask(", in an outage", explain.Facts{Estate: outage().Estate}, "/dead")
	proxy := labels.Options{HAProxyGroups: []string{"external"}}
	ask(", on a BIG-IP alone", explain.Facts{Estate: estate, Marathon: listing}, "/inner")
	ask(", beside HAProxy", explain.Facts{Estate: estate, Marathon: listing, Options: proxy}, "/inner")
	ask(", on HAProxy alone", explain.Facts{Estate: onHAProxy(true).Estate, Marathon: listing}, "/bare", "/inner", "/off", "/outer")
	ask(", when pacer follows no Marathon", explain.Facts{Estate: onHAProxy(false).Estate}, "/web", "/bare")
	golden(t, "explain", text.String())
}
