package device

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// writeTime passes on the fake clock, so that writes can be counted by it.
const writeTime = 50 * time.Millisecond

// serial is a device that takes one write at a time, each for one member.
type serial struct {
	*unit
	writer  chan struct{}
	members map[string][]uint16
	// log has "-name" for each removal and "+name" for each addition.
	log []string
}

func (w *world) startSerial() *serial {
	s := &serial{unit: newUnit("u", ""), writer: make(chan struct{}, 1), members: map[string][]uint16{}}
	s.wants, s.facts.Workers = map[string]*balancer.Service{}, 3
	w.startDrivers(s)
	return s
}

func (s *serial) Check(name string) (report balancer.Report) {
	s.with(func() { report.Service = s.wants[name] })
	return report
}

// nextWrite returns the port of a member to remove, or else to add, or 0.
func (s *serial) nextWrite(svc *balancer.Service) (port uint16, removing bool) {
	var wanted, has []uint16
	for _, m := range svc.Members {
		wanted = append(wanted, m.Address.Port())
	}
	s.with(func() { has = s.members[svc.Name] })
	if i := slices.IndexFunc(has, func(port uint16) bool { return !slices.Contains(wanted, port) }); i >= 0 {
		return has[i], true
	}
	if i := slices.IndexFunc(wanted, func(port uint16) bool { return !slices.Contains(has, port) }); i >= 0 {
		return wanted[i], false
	}
	return 0, false
}

func (s *serial) ApplyTurn(ctx context.Context, name, _ string, turn balancer.Turn) balancer.Report {
	s.writer <- struct{}{}
	defer func() { <-s.writer }()
	report := s.Check(name)
	for port, removing := s.nextWrite(report.Service); port != 0 && ctx.Err() == nil; port, removing = s.nextWrite(report.Service) {
		if turn.Yield(removing) {
			report.Yielded, report.Err = true, balancer.Refuse(v1alpha1.ReasonProgressing, "yielded")
			break
		}
		time.Sleep(writeTime)
		s.with(func() {
			if removing {
				s.members[name] = slices.DeleteFunc(s.members[name], func(other uint16) bool { return other == port })
				s.log = append(s.log, "-"+name)
			} else {
				s.members[name] = append(s.members[name], port)
				s.log = append(s.log, "+"+name)
			}
		})
		report.Made = append(report.Made, balancer.Change{Action: balancer.Create, Member: true})
	}
	return report
}

// takeLog returns the writes since the last call.
func (s *serial) takeLog() (log []string) {
	s.with(func() { log, s.log = s.log, nil })
	return log
}

// generate writes an app's service, with count members from the port first on.
func (w *world) generate(name, app string, first, count int, edits ...func(*v1alpha1.LoadBalancerServiceSpec)) {
	svc := w.service(name)
	svc.Annotations = map[string]string{v1alpha1.EventTimeAnnotation: time.Now().Format(time.RFC3339Nano)}
	svc.Spec.Source = &v1alpha1.Source{Group: app}
	svc.Spec.Generated = &v1alpha1.Settings{Name: name, BigIP: &v1alpha1.BigIPSettings{Partition: "mesos"}}
	set := v1alpha1.MemberSet{Name: app}
	for i := range count {
		set.Members = append(set.Members, v1alpha1.Member{Address: "10.0.0.1", Port: int32(first + i)})
	}
	svc.Spec.MemberSets = []v1alpha1.MemberSet{set}
	for _, edit := range edits {
		edit(&svc.Spec)
	}
	if svc.UID == "" {
		w.must(w.store.Create(w.Context(), svc))
	} else {
		w.must(w.store.Update(w.Context(), svc))
	}
}

// generateMany writes the services s0, s1 and so on, each with two members. With no app, each is its own.
func (w *world) generateMany(n int, app string, first int) {
	for i := range n {
		name := fmt.Sprint("s", i)
		w.generate(name, "/"+cmp.Or(app, name), first, 2)
	}
}

func (w *world) applied(name string) bool {
	svc := w.service(name)
	return len(svc.Status.Devices) == 1 && svc.Status.Devices[0].AppliedGeneration == svc.Generation
}

func TestDeadMembersLeaveFirstAcrossServices(t *testing.T) {
	const services = 50
	scenario(t, func(w *world) {
		s := w.startSerial()
		w.generateMany(services, "", 1)
		w.wait(10 * time.Second)
		s.takeLog()
		stored := w.store.Writes.Load()
		w.generateMany(services, "", 2)
		w.wait(10 * time.Second)
		log := s.takeLog()
		w.is("writes", fmt.Sprint(2*services), fmt.Sprint(len(log)))
		if late := log[services*11/10:]; slices.ContainsFunc(late, func(write string) bool { return strings.HasPrefix(write, "-") }) {
			w.Errorf("dead members left late: %v", log)
		}
		for i := range services {
			w.is("applied", "true", fmt.Sprint(w.applied(fmt.Sprint("s", i))))
		}
		if writes := w.store.Writes.Load() - stored; writes > 3*services {
			w.Errorf("%d writes to the store, want at most a spec and two statuses for each service", writes)
		}
	})
}

func TestABusyNeighbourDelaysAChangeByAFewWrites(t *testing.T) {
	type step func(w *world)
	nothing := func(*world) {}
	large := func(name string, first, count int) step {
		return func(w *world) { w.generate(name, "/"+name, first, count) }
	}
	ports := func(first int) step { return func(w *world) { w.generateMany(80, "ports", first) } }
	for name, c := range map[string]struct {
		before, disturb step
		within          int
	}{
		"many dead members":      {large("n", 1, 100), large("n", 100, 100), 6},
		"many new members":       {nothing, large("n", 1, 100), 6},
		"many new ports":         {nothing, ports(1), 6},
		"a task with many ports": {ports(1), ports(2), 6},
		"two noisy apps": {
			func(w *world) { large("m", 1, 60)(w); large("n", 1, 60)(w) }, func(w *world) { large("m", 60, 60)(w); large("n", 60, 60)(w) }, 8,
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				s := w.startSerial()
				w.generate("quiet", "/quiet", 1, 2)
				c.before(w)
				w.wait(15 * time.Second)
				c.disturb(w)
				w.wait(time.Second + writeTime/2)
				s.takeLog()
				w.generate("quiet", "/quiet", 2, 2)
				w.wait(time.Second)
				log := s.takeLog()
				if at := slices.Index(log, "+quiet"); at < 0 || at >= c.within || len(log) < 15 {
					w.Errorf("want the change within %d writes of a device that stays busy: %v", c.within, log)
				}
			})
		})
	}
}

func TestStatusWaitsInABurstButNotForADrainOrForLong(t *testing.T) {
	scenario(t, func(w *world) {
		w.startSerial()
		w.generate("plain", "/plain", 1, 2)
		w.generate("drained", "/drained", 1, 2)
		w.wait(time.Second)
		w.generateMany(100, "ports", 1)
		w.wait(time.Second)
		w.generate("plain", "/plain", 2, 2)
		w.generate("drained", "/drained", 2, 2, func(s *v1alpha1.LoadBalancerServiceSpec) {
			s.Drain = []v1alpha1.Drain{{Member: "10.0.0.1:2", Token: "t"}}
		})
		w.wait(time.Second)
		w.is("plain, drained", "false true", fmt.Sprint(w.applied("plain"), w.applied("drained")))
		w.wait(maxLate)
		w.is("plain, the last of the burst", "true false", fmt.Sprint(w.applied("plain"), w.applied("s99")))
	})
}

func TestTheOnlyRecordOfAPlacementIsNeverLate(t *testing.T) {
	placed := &v1alpha1.DeviceStatus{Placement: &v1alpha1.Placement{Name: "a"}}
	for action, mayWait := range map[balancer.Action]bool{balancer.Create: true, balancer.Update: false} {
		var late lateStatus
		late.init()
		if got := late.put("a", nil, placed, outcome{report: balancer.Report{Made: []balancer.Change{{Action: action}}}}); got != mayWait {
			t.Errorf("after %s, the first status waits: %t", action, got)
		}
	}
}

func TestAStreamOfChangesStarvesNoFirstSync(t *testing.T) {
	scenario(t, func(w *world) {
		s := w.startSerial()
		w.generate("noisy", "/noisy", 1, 100)
		w.wait(writeTime)
		found := w.service("found")
		found.Spec = w.service("noisy").Spec // With no event behind it, as in a listing.
		found.Spec.Source.Group = "/found"
		w.must(w.store.Create(w.Context(), found))
		w.wait(2 * longRun * writeTime)
		if log := s.takeLog(); !slices.Contains(log, "+found") || slices.Index(log, "+found") < longRun/2 {
			w.Errorf("want the first sync to get a small share: %v", log)
		}
	})
}

func TestAnObjectMayGoWhileItsStatusIsWritten(t *testing.T) {
	scenario(t, func(w *world) {
		w.store.WithWatch = interceptor.NewClient(w.store.WithWatch, interceptor.Funcs{
			SubResourceUpdate: func(ctx context.Context, c client.Client, _ string, obj client.Object, _ ...client.SubResourceUpdateOption) error {
				if obj.GetName() != "a" {
					return c.Status().Update(ctx, obj)
				}
				return apierrors.NewConflict(schema.GroupResource{}, "a", c.Delete(ctx, obj))
			},
		})
		w.start(newUnit("u", ""))
		w.set("a", 1)
		w.set("b", 1)
		w.is("the deleted object", "", string(w.service("a").UID))
		w.is("the other's conditions", "Ready=Applied", w.conditions("b"))
	})
}

// repairing is a device whose next repair takes a short turn and then a long one.
type repairing struct {
	*unit
	turnsLeft atomic.Int32
}

func (r *repairing) Apply(ctx context.Context, name, why string) balancer.Report {
	report := r.unit.Apply(ctx, name, why)
	switch r.turnsLeft.Add(-1) {
	case 1:
		report.Made = []balancer.Change{{Action: balancer.Create, Member: true}}
		report.Yielded, report.Err = true, balancer.Refuse(v1alpha1.ReasonProgressing, "yielded")
	case 0:
		time.Sleep(2 * maxLate)
	}
	return report
}

func TestALateStatusDoesNotOutliveTheNext(t *testing.T) {
	scenario(t, func(w *world) {
		r := &repairing{unit: newUnit("u", "")}
		r.wants = map[string]*balancer.Service{}
		w.startDrivers(r)
		w.generate("a", "/a", 1, 2)
		w.wait(time.Second)
		r.turnsLeft.Store(2)
		r.with(func() { r.holds["a"] = 0 })
		for end := time.Now().Add(2 * testInterval); r.turnsLeft.Load() > 0 && time.Now().Before(end); {
			w.wait(time.Second)
		}
		w.wait(time.Second)
		w.is("during the repair", v1alpha1.ReasonProgressing, w.service("a").Status.Devices[0].Reason)
		w.wait(2 * maxLate)
		w.is("after it", v1alpha1.ReasonApplied, w.service("a").Status.Devices[0].Reason)
	})
}
