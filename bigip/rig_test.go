package bigip

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	"github.com/pacer-lb/pacer/internal/audit"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
	Context() context.Context
}

// rig is a driver on a simulated device, with the objects that a store would hold.
type rig struct {
	t       tester
	device  *bigipsim.Device
	config  Config
	driver  *driver
	audit   bytes.Buffer
	objects map[string]*v1alpha1.LoadBalancerService
	// clock is the driver's for bursts. It moves by tick at each reading, and by default so far that nobody waits for a quiet moment.
	clock time.Time
	tick  time.Duration
}

func (r *rig) now() time.Time {
	r.clock = r.clock.Add(r.tick)
	return r.clock
}

func newRig(t tester, quirks bigipsim.Quirks, change ...func(*Config)) *rig {
	t.Helper()
	return newRigOn(t, bigipsim.Options{NoTraffic: true, Quirks: quirks}, change...)
}

func newRigOn(t tester, opts bigipsim.Options, change ...func(*Config)) *rig {
	t.Helper()
	opts.Partitions, opts.RouteDomains = []string{"mesos", "other", "routed%4"}, []int{2}
	device, err := bigipsim.Start(opts)
	if err != nil {
		t.Fatalf("start the simulator: %v", err)
	}
	t.Cleanup(device.Close)
	r := &rig{t: t, device: device, objects: map[string]*v1alpha1.LoadBalancerService{}, clock: time.Unix(1, 0), tick: 6 * time.Second}
	r.config = Config{
		Hosts: []string{device.URL()}, Username: "admin", Password: "admin", Fingerprint: device.Fingerprint(), Timeout: 20 * time.Second,
		Partitions: []string{"mesos", "other", "routed"}, Owner: "pacer", Audit: audit.New(&r.audit),
	}
	r.restart(change...)
	return r
}

// restart replaces the driver, which keeps nothing but what the objects say.
func (r *rig) restart(change ...func(*Config)) {
	r.t.Helper()
	for _, edit := range change {
		edit(&r.config)
	}
	drivers, err := New(r.config)
	r.must(err)
	r.driver = drivers[0].(*driver)
	r.driver.now = r.now
	for _, obj := range r.objects {
		r.driver.Want(balancer.ServiceOf(obj, "unit"))
	}
	r.must(r.driver.Verify(r.t.Context()))
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("%v", err)
	}
}

func (r *rig) admin(method, path, body string) {
	r.t.Helper()
	_, err := r.device.Admin(method, path, body)
	r.must(err)
}

// service returns an HTTP service on address:port with one monitor. Members are given as the last part of 10.1.0.N.
func service(name, address string, port int32, hosts ...int) *v1alpha1.LoadBalancerService {
	obj := &v1alpha1.LoadBalancerService{Spec: v1alpha1.LoadBalancerServiceSpec{
		Source: &v1alpha1.Source{Marathon: "fw-1", Group: "/" + name},
		Generated: &v1alpha1.Settings{
			Name: fmt.Sprintf("%s_%d", name, port), BigIP: &v1alpha1.BigIPSettings{Partition: "mesos"}, Mode: v1alpha1.ModeHTTP,
			Listener: &v1alpha1.Listener{Address: address, Port: port},
			Monitors: []v1alpha1.Monitor{{Type: v1alpha1.MonitorHTTP, Path: "/up?deep=1", IntervalSeconds: 5, TimeoutSeconds: 2}},
		},
		MemberSets: []v1alpha1.MemberSet{{Name: "/" + name}},
	}}
	obj.Name = name
	for _, host := range hosts {
		set := &obj.Spec.MemberSets[0]
		set.Members = append(set.Members, v1alpha1.Member{Address: fmt.Sprintf("10.1.0.%d", host), Port: 31000, TaskID: fmt.Sprintf("%s.%d", name, host)})
	}
	return obj
}

func asIApp(obj *v1alpha1.LoadBalancerService) *v1alpha1.LoadBalancerService {
	s := obj.Spec.Generated
	s.BigIP.IApp = &v1alpha1.IApp{
		Template:  "/Common/f5.http",
		Variables: map[string]string{"pool__addr": s.Listener.Address, "pool__port": fmt.Sprint(s.Listener.Port)},
		Options:   map[string]string{"description": "the shop"},
		MemberTable: &v1alpha1.IAppMemberTable{Name: "pool__members", Columns: []v1alpha1.IAppColumn{
			{Name: "addr", Kind: v1alpha1.ColumnIPAddress}, {Name: "port", Kind: v1alpha1.ColumnPort}, {Name: "connection_limit", Value: "0"},
		}},
	}
	s.Listener, s.Monitors = nil, nil
	return obj
}

func with(obj *v1alpha1.LoadBalancerService, change func(*v1alpha1.LoadBalancerServiceSpec)) *v1alpha1.LoadBalancerService {
	change(&obj.Spec)
	return obj
}

func (r *rig) want(objects ...*v1alpha1.LoadBalancerService) {
	for _, obj := range objects {
		if old := r.objects[obj.Name]; old != nil {
			obj.Generation, obj.Status = old.Generation, old.Status
		}
		obj.Generation++
		r.objects[obj.Name] = obj
		r.driver.Want(balancer.ServiceOf(obj, "unit"))
	}
}

func (r *rig) retire(name string) {
	r.want(with(r.objects[name].DeepCopy(), func(s *v1alpha1.LoadBalancerServiceSpec) { s.State = v1alpha1.StateAbsent }))
}

// try applies a service once, and records the outcome as the reconciler would.
func (r *rig) try(name string) balancer.Report {
	report := r.driver.Apply(r.t.Context(), name, "test")
	obj := r.objects[name]
	obj.Status.Devices = []v1alpha1.DeviceStatus{{Name: "unit", Placement: report.Placement, Members: report.Members}}
	if obj.Spec.State == v1alpha1.StateAbsent && report.Err == nil {
		delete(r.objects, name)
		r.driver.Forget(name)
	}
	return report
}

func (r *rig) apply(obj *v1alpha1.LoadBalancerService) balancer.Report {
	r.t.Helper()
	r.want(obj)
	report := r.try(obj.Name)
	r.must(report.Err)
	return report
}

func (r *rig) refused(obj *v1alpha1.LoadBalancerService, reason, text string) balancer.Report {
	r.t.Helper()
	r.want(obj)
	report := r.try(obj.Name)
	if refusal, ok := errors.AsType[*balancer.Refusal](report.Err); !ok || refusal.Reason != reason || !strings.Contains(refusal.Message, text) {
		r.t.Fatalf("want a refusal %s with %q, got %#v", reason, text, report.Err)
	}
	return report
}

// settle applies every service until none has anything left to do.
func (r *rig) applyAll() {
	r.t.Helper()
	var errs []error
	for range 8 {
		errs = nil
		for _, name := range r.names() {
			errs = append(errs, r.try(name).Err)
		}
		if r.cleanUp(); errors.Join(errs...) == nil {
			return
		}
	}
	r.must(errors.Join(errs...))
}

func (r *rig) names() (names []string) {
	for name := range r.objects {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

// tidy runs the deferred work as if it had fallen due.
func (r *rig) cleanUp() {
	r.t.Helper()
	for k := range r.driver.unusedSince {
		r.driver.unusedSince[k] = time.Unix(1, 0)
	}
	r.must(r.driver.CleanUp(r.t.Context()))
}

// atRest checks that neither this driver nor a new one finds anything to write.
func (r *rig) atRest() {
	r.t.Helper()
	r.cleanUp()
	r.device.ResetRequests()
	for range 2 {
		for _, name := range r.names() {
			if report := r.try(name); report.Err != nil {
				r.t.Fatalf("%s is not at rest: %v", name, report.Err)
			}
		}
		r.cleanUp()
		r.restart()
	}
	r.equal("writes at rest", []string(nil), r.writes())
}

func (r *rig) writes() (lines []string) {
	for _, req := range r.device.Writes() {
		lines = append(lines, req.Method+" "+strings.TrimPrefix(req.Path, "/mgmt/tm/"))
	}
	return lines
}

func (r *rig) equal(what string, want, got any) {
	r.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		r.t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// served maps each listener to the last parts of its enabled members' addresses.
func (r *rig) served() map[string][]int {
	served := map[string][]int{}
	for _, v := range r.device.Virtuals() {
		pool, _ := r.device.Pool(v.Pool)
		hosts := []int{}
		for _, m := range pool.Members {
			if m.Session != "user-disabled" {
				hosts = append(hosts, lastPart(m.Addr.Addr()))
			}
		}
		slices.Sort(hosts)
		served[v.Addr.String()] = hosts
	}
	return served
}

func lastPart(addr netip.Addr) int { return int(addr.As16()[15]) }

// quirkSets are the two ends of what is not confirmed about real devices.
func quirkSets() map[string]bigipsim.Quirks {
	var all bigipsim.Quirks
	for _, name := range bigipsim.QuirkNames() {
		_ = all.Enable(name)
	}
	return map[string]bigipsim.Quirks{"default": {}, "flipped": all}
}
