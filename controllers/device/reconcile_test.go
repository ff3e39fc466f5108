package device

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/balancer"
)

func retired(spec *v1alpha1.LoadBalancerServiceSpec) { spec.State = v1alpha1.StateAbsent }

func TestNothingIsStoredAtRestOrOnARestart(t *testing.T) {
	scenario(t, func(w *world) {
		u := newUnit("u", "")
		w.start(u)
		w.set("a", 2)
		w.is("conditions", "Ready=Applied", w.conditions("a"))
		before := w.store.Writes.Load()
		w.wait(5 * testInterval)
		w.start(u)
		w.wait(testInterval)
		w.is("writes", "0", fmt.Sprint(w.store.Writes.Load()-before))
	})
}

func TestARefusedServiceHurtsOnlyItselfAndHeals(t *testing.T) {
	scenario(t, func(w *world) {
		u := newUnit("u", "")
		u.refuses = "a"
		w.start(u)
		w.set("a", 1)
		w.set("b", 1)
		w.is("served", "b=1", u.served())
		w.is("conditions", "Ready=Refused Stalled=Refused", w.conditions("a"))
		w.is("the other's conditions", "Ready=Applied", w.conditions("b"))
		w.wait(time.Hour)
		u.with(func() { u.refuses = "" })
		w.wait(maxRetry)
		w.is("conditions", "Ready=Applied", w.conditions("a"))
	})
}

func TestAMistypedMemberIsNamed(t *testing.T) {
	scenario(t, func(w *world) {
		u := newUnit("u", "")
		w.start(u)
		w.set("a", 2, func(s *v1alpha1.LoadBalancerServiceSpec) { s.MemberSets[0].Members[1].Address = "2001:::1" })
		w.is("served", "a=1", u.served())
		w.is("conditions", "Ready=Applied Degraded=DeviceWarning", w.conditions("a"))
		w.is("warnings", `[members with no valid IP address are left out: ["2001:::1"]]`, fmt.Sprint(w.service("a").Status.Devices[0].Warnings))
	})
}

func TestAStandbyThatIsAwayBlocksNothingAndCatchesUp(t *testing.T) {
	scenario(t, func(w *world) {
		active, standby := newUnit("active", v1alpha1.RoleActive), newUnit("standby", v1alpha1.RoleStandby)
		w.start(active, standby)
		w.set("a", 1)
		w.set("b", 1)
		standby.with(func() { standby.away = true })
		w.set("a", 2)
		w.set("b", 1, retired)
		w.is("active", "a=2", active.served())
		w.is("conditions", "Ready=Applied Degraded=StandbyBehind", w.conditions("a"))
		w.is("the retired object waits", "Absent", string(w.service("b").Spec.State))

		standby.with(func() { standby.away = false })
		w.wait(2 * maxTransientRetry)
		w.is("standby", "a=2", standby.served())
		w.is("conditions", "Ready=Applied", w.conditions("a"))
		w.is("the retired object", "", string(w.service("b").UID))

		w.start(active)
		w.is("a unit that left the settings", "", w.balancer("standby").Name)
		w.is("reports", "1", fmt.Sprint(len(w.service("a").Status.Devices)))
	})
}

func TestAPauseOutlivesARestartAndItsObject(t *testing.T) {
	scenario(t, func(w *world) {
		u := newUnit("u", "")
		w.start(u)
		w.set("a", 1)
		w.editBalancer("u", func(lb *v1alpha1.LoadBalancer) { lb.Spec.Paused = true })
		w.set("a", 2)
		w.start(u)
		w.must(w.store.Delete(w.Context(), w.balancer("u")))
		w.wait(2 * testInterval)
		w.is("served", "a=1", u.served())
		w.is("conditions", "Ready=Paused Stalled=Paused", w.conditions("a"))
		w.editBalancer("u", func(lb *v1alpha1.LoadBalancer) { lb.Spec.Paused = false })
		w.is("served", "a=2", u.served())
	})
}

func TestADryRunOnlyReports(t *testing.T) {
	scenario(t, func(w *world) {
		u := newUnit("u", "")
		w.opts.DryRun = true
		w.start(u)
		w.set("a", 1)
		w.wait(testInterval + time.Second)
		w.is("served", "", u.served())
		w.is("pending", "[update pool a ()] 1", fmt.Sprint(w.service("a").Status.Devices[0].Pending, w.balancer("u").Status.Pending))
	})
}

func TestRepeatedDriftIsRepairedAndNamed(t *testing.T) {
	scenario(t, func(w *world) {
		u := newUnit("u", "")
		w.start(u)
		w.set("a", 1)
		for range 3 {
			w.is("conditions", "Ready=Verified", reasons(w.balancer("u").Status.Conditions))
			u.with(func() { clear(u.holds) })
			w.wait(testInterval + time.Second)
			w.is("served", "a=1", u.served())
		}
		w.is("conditions", "Ready=Verified Degraded=RepeatedDrift", reasons(w.balancer("u").Status.Conditions))
		w.wait(driftMemory + 2*testInterval)
		w.is("an hour later", "Ready=Verified Ready=Applied", reasons(w.balancer("u").Status.Conditions)+" "+w.conditions("a"))
	})
}

// startChecking starts a unit with one service, whose first member waits for its first check.
func (w *world) startChecking(members int) *unit {
	u := newUnit("u", "")
	u.checking = true
	w.start(u)
	w.set("a", members)
	return u
}

func TestAdmittingACheckedMemberIsNoDrift(t *testing.T) {
	scenario(t, func(w *world) {
		u := w.startChecking(1)
		// The second time, no member was waiting.
		for _, want := range []string{"0", "1"} {
			u.with(func() { u.checked = true })
			w.wait(testInterval + time.Second)
			w.is("drifted objects", want, fmt.Sprint(len(w.balancer("u").Status.Drift)))
		}
	})
}

func TestAMemberThatIsBeingCheckedHidesNoOthersDrift(t *testing.T) {
	scenario(t, func(w *world) {
		u := w.startChecking(2)
		u.with(func() { u.disabled = true })
		w.wait(testInterval + time.Second)
		w.is("drifted objects", "1", fmt.Sprint(len(w.balancer("u").Status.Drift)))
	})
}

func TestAdmittingMoreMembersThanAStatusListsIsNoDrift(t *testing.T) {
	var members []v1alpha1.MemberStatus
	var pending []balancer.Change
	for port := range v1alpha1.MaxListedMembers + 1 {
		name := fmt.Sprint("10.0.0.1:", port+1)
		members = append(members, v1alpha1.MemberStatus{Member: name, State: v1alpha1.MemberChecking})
		pending = append(pending, balancer.Change{Admits: name})
	}
	status := &v1alpha1.DeviceStatus{Members: shorten(members)}
	if !onlyAddsCheckedMembers(status, pending) {
		t.Error("the admissions count as drift")
	}
	if onlyAddsCheckedMembers(status, append(pending, balancer.Change{Action: balancer.Update, Member: true})) {
		t.Error("another change passes for an admission")
	}
	for i := range status.Members {
		status.Members[i].DrainTokens = []string{"token"}
	}
	if onlyAddsCheckedMembers(status, pending[v1alpha1.MaxListedMembers:]) {
		t.Error("a list of draining members, which is never shortened, excuses one that it lacks")
	}
}

func TestDeletedObjects(t *testing.T) {
	remove := func(w *world, names ...string) {
		for _, name := range names {
			w.must(w.store.Delete(w.Context(), w.service(name)))
			w.wait(deletionQuiet / 2)
		}
		w.wait(2 * deletionQuiet)
	}
	scenario(t, func(w *world) {
		u := newUnit("u", "")
		w.start(u)
		for _, name := range []string{"a", "b", "c", "d", "e"} {
			w.set(name, 1)
		}
		w.set("generated", 1, func(s *v1alpha1.LoadBalancerServiceSpec) { s.Source = &v1alpha1.Source{Group: "/g"} })

		remove(w, "a", "generated")
		w.is("after one", "b=1 c=1 d=1 e=1 generated=1", u.served())

		remove(w, "b", "c", "d")
		w.is("after many", "b=1 c=1 d=1 e=1 generated=1", u.served())
		w.editBalancer("u", func(lb *v1alpha1.LoadBalancer) { lb.Spec.Release = []string{lb.Status.Hold(v1alpha1.HoldDeleted).ID} })
		w.is("after the release", "e=1 generated=1", u.served())
		w.is("conditions", "Ready=Verified", reasons(w.balancer("u").Status.Conditions))

		w.store.CRD.Store(&metav1.ObjectMeta{UID: "second", CreationTimestamp: metav1.Now()})
		remove(w, "e")
		w.is("after the CRD", "e=1 generated=1", u.served())
	})
}
