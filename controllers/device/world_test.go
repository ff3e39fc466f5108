package device

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/fakestore"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/core/holds"
)

const testInterval = 30 * time.Second

// unit is a device that holds a member count for each service.
type unit struct {
	balancer.Driver // The methods that no test needs.

	mu      sync.Mutex
	facts   balancer.Facts
	wants   map[string]*balancer.Service
	holds   map[string]int
	away    bool
	refuses string
	// checking has every service wait for a member's first check, and checked for an Apply to admit that member.
	checking, checked bool
	// disabled has a second member wait to be enabled again.
	disabled bool
}

func newUnit(name string, role v1alpha1.Role) *unit {
	return &unit{holds: map[string]int{}, facts: balancer.Facts{Name: name, Driver: v1alpha1.DriverBigIP, Partitions: []string{"mesos"}, Role: role}}
}

func (u *unit) with(change func()) {
	u.mu.Lock()
	defer u.mu.Unlock()
	change()
}

func (u *unit) Facts() balancer.Facts             { return u.facts }
func (u *unit) Want(svc *balancer.Service)        { u.with(func() { u.wants[svc.Name] = svc }) }
func (u *unit) Forget(name string)                { u.with(func() { delete(u.wants, name) }) }
func (u *unit) Verify(ctx context.Context) error  { return u.Probe(ctx) }
func (u *unit) Survey() balancer.Survey           { return balancer.Survey{} }
func (u *unit) CleanUp(context.Context) error     { return nil }
func (u *unit) Close(context.Context, bool) error { return nil }

func (u *unit) Probe(context.Context) (err error) {
	u.with(func() {
		if u.away {
			err = errors.New("connection refused")
		}
	})
	return err
}

func (u *unit) Check(name string) (report balancer.Report) {
	u.with(func() {
		count, placed := u.holds[name]
		if report.Service = u.wants[name]; placed {
			report.Placement = &v1alpha1.Placement{Name: name}
		}
		if svc := report.Service; svc != nil && svc.Inheritance != nil && svc.Settings == nil && !placed {
			return // There is nothing to make it from.
		}
		if svc := report.Service; svc != nil && (svc.Absent == placed || (placed && count != len(svc.Members))) {
			report.Pending = []balancer.Change{{Action: balancer.Update, Kind: "pool", Name: name}}
		} else if u.checked {
			report.Pending = []balancer.Change{{Action: balancer.Update, Kind: "server", Member: true, Name: name, Admits: "10.0.0.1:1"}}
		} else if u.disabled {
			report.Pending = []balancer.Change{{Action: balancer.Update, Kind: "server", Member: true, Name: "second", Admits: "10.0.0.1:2"}}
		}
		if u.checking {
			report.Members = []v1alpha1.MemberStatus{{Member: "10.0.0.1:1", State: v1alpha1.MemberChecking}}
		}
	})
	return report
}

func (u *unit) Apply(ctx context.Context, name, _ string) balancer.Report {
	report := u.Check(name)
	if len(report.Pending) == 0 {
		return report
	}
	report.Err = u.Probe(ctx)
	u.with(func() {
		switch {
		case report.Err != nil:
		case u.refuses == name:
			report.Err = balancer.Refuse(v1alpha1.ReasonRefused, "no such profile")
		case report.Service.Absent:
			delete(u.holds, name)
		default:
			u.holds[name] = len(report.Service.Members)
			u.checking, u.checked, u.disabled = u.checking && !u.checked, false, false
		}
	})
	if report.Err != nil {
		return report
	}
	return u.Check(name)
}

// served returns the device's content as "a=1 b=2".
func (u *unit) served() string {
	u.mu.Lock()
	defer u.mu.Unlock()
	var words []string
	for _, name := range slices.Sorted(maps.Keys(u.holds)) {
		words = append(words, fmt.Sprintf("%s=%d", name, u.holds[name]))
	}
	return strings.Join(words, " ")
}

type world struct {
	*testing.T
	store *fakestore.Store
	opts  Options
	stop  func()
}

func scenario(t *testing.T, run func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, store: fakestore.New(t, nil), stop: func() {}}
		w.opts = Options{Namespace: "default", VerifyInterval: testInterval, Threshold: holds.Default}
		w.store.CRD.Store(&metav1.ObjectMeta{UID: "first"})
		defer func() { w.stop() }()
		run(w)
	})
}

func (w *world) start(units ...*unit) {
	w.stop()
	var drivers []balancer.Driver
	for _, u := range units {
		u.wants, drivers = map[string]*balancer.Service{}, append(drivers, u)
	}
	w.startDrivers(drivers...)
}

func (w *world) startDrivers(drivers ...balancer.Driver) {
	w.stop = w.store.Run(w, func(mgr manager.Manager) error { return Setup(mgr, drivers, w.opts) })
	w.wait(time.Second)
}

func (w *world) wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) is(what, want, got string) {
	w.Helper()
	if want != got {
		w.Fatalf("%s = %q, want %q", what, got, want)
	}
}

func (w *world) service(name string) *v1alpha1.LoadBalancerService {
	svc := &v1alpha1.LoadBalancerService{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}}
	w.must(client.IgnoreNotFound(w.store.Get(w.Context(), client.ObjectKeyFromObject(svc), svc)))
	return svc
}

func (w *world) balancer(name string) *v1alpha1.LoadBalancer {
	lb := &v1alpha1.LoadBalancer{}
	w.must(client.IgnoreNotFound(w.store.Get(w.Context(), client.ObjectKey{Namespace: "default", Name: name}, lb)))
	return lb
}

// set writes a hand-written service with that many members.
func (w *world) set(name string, members int, edits ...func(*v1alpha1.LoadBalancerServiceSpec)) {
	svc := w.service(name)
	svc.Spec.Declared = &v1alpha1.Settings{Name: name, BigIP: &v1alpha1.BigIPSettings{Partition: "mesos"}}
	svc.Spec.MemberSets = []v1alpha1.MemberSet{{Name: "static"}}
	for port := range members {
		svc.Spec.MemberSets[0].Members = append(svc.Spec.MemberSets[0].Members, v1alpha1.Member{Address: "10.0.0.1", Port: int32(port + 1)})
	}
	for _, edit := range edits {
		edit(&svc.Spec)
	}
	if svc.UID == "" {
		w.must(w.store.Create(w.Context(), svc))
	} else {
		w.must(w.store.Update(w.Context(), svc))
	}
	w.wait(time.Second)
}

func (w *world) editBalancer(name string, edit func(*v1alpha1.LoadBalancer)) {
	lb := w.balancer(name)
	edit(lb)
	w.must(w.store.Update(w.Context(), lb))
	w.wait(2 * time.Second)
}

func reasons(conditions []metav1.Condition) string {
	var words []string
	for _, c := range conditions {
		words = append(words, c.Type+"="+c.Reason)
	}
	return strings.Join(words, " ")
}

func (w *world) conditions(service string) string {
	return reasons(w.service(service).Status.Conditions)
}
