package app

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

func TestATaskChangeCostsOneVisitAndOneWrite(t *testing.T) {
	scenario(t, fleet(5), func(w *world) {
		visits, at := w.src.visits, time.Now()
		w.equal("writes", w.writesOf(func() { w.src.event("/app0", web("/app0", 1000, 7), "t1001") }), 1)
		svc := w.service("/app0")
		w.equal("members", members(&svc.Spec), "t7 t1000")
		w.equal("event time", svc.Annotations[v1alpha1.EventTimeAnnotation], at.UTC().Format(time.RFC3339Nano))

		svc.Status.Devices = []v1alpha1.DeviceStatus{{Name: "unit-1", Reason: v1alpha1.ReasonApplied}}
		w.must(w.store.Status().Update(w.Context(), svc))
		w.wait()
		w.equal("visits", w.src.visits-visits, 1)

		w.src.become(append(fleet(5)[1:], web("/app0", 1000, 7, 8))...)
		w.wait()
		w.equal("event time after a listing's change", w.service("/app0").Annotations[v1alpha1.EventTimeAnnotation], "")
	})
}

func TestFirstSyncCreatesInTieBreakOrder(t *testing.T) {
	twoPorts := with(web("/a", 1), func(a *workload.App) { a.Ports = []int{10000, 10001} })
	scenario(t, apps{web("/b", 2), twoPorts}, func(w *world) {
		second := &service{}
		w.must(w.store.Get(w.Context(), client.ObjectKey{Namespace: "default", Name: labels.ObjectName("/a", 1)}, second))
		w.equal("in order", second.UID < w.service("/a").UID && w.service("/a").UID < w.service("/b").UID, true)
	})
}

func TestADeletedOrEditedObjectComesBack(t *testing.T) {
	scenario(t, fleet(2), func(w *world) {
		want := w.service("/app0").Spec
		w.must(w.store.Delete(w.Context(), w.service("/app0")))
		w.wait()
		w.equal("after a delete", w.service("/app0").Spec, want)

		svc := w.service("/app0")
		svc.Spec.Generated.Listener.Port, svc.Spec.MemberSets, svc.Spec.Source.Group, svc.Spec.State = 81, nil, "/app1", v1alpha1.StateAbsent
		w.must(w.store.Update(w.Context(), svc))
		w.wait()
		w.equal("after an edit", w.service("/app0").Spec, want)
	})
}

func TestHandWrittenObjects(t *testing.T) {
	scenario(t, apps{with(web("/plain", 1), func(a *workload.App) { a.Labels = nil })}, func(w *world) {
		for key, from := range map[string]*v1alpha1.MembersFrom{"fed": {App: "/plain"}, "static": nil} {
			svc := &service{ObjectMeta: metav1.ObjectMeta{Name: labels.ObjectName(key, 0)}}
			svc.Namespace = "default"
			svc.Spec.Declared = &v1alpha1.Settings{Name: key, BigIP: &v1alpha1.BigIPSettings{Partition: "elsewhere"}, MembersFrom: from}
			w.must(w.store.Create(w.Context(), svc))
		}
		w.wait()
		w.equal("members", w.members("fed"), "t1")
		w.equal("reason with no device", w.service("static").Status.Reason, v1alpha1.ReasonNoDevice)

		w.src.become()
		w.expect("the app is gone", estate{Present: 2})
		w.equal("members", w.members("fed"), "")
		w.equal("observed generation", w.service("fed").Status.ObservedGeneration, w.service("fed").Generation)
	})
}

func TestSettingsThatTheStoreRefuses(t *testing.T) {
	scenario(t, apps{web("/a", 1)}, func(w *world) {
		w.src.event("/a", labelled(web("/a", 1, 2), "F5_0_PORT", strconv.Itoa(refusedPort)))
		w.src.event("/b", labelled(web("/b", 3), "F5_0_PORT", strconv.Itoa(refusedPort)))
		w.wait()
		a, b := w.service("/a"), w.service("/b")
		w.equal("port", a.Spec.Generated.Listener.Port, int32(80))
		w.equal("members", members(&a.Spec)+", "+members(&b.Spec), "t1 t2, t3")
		w.equal("reasons", []string{a.Status.Reason, b.Status.Reason}, []string{v1alpha1.ReasonInvalidSpec, v1alpha1.ReasonInvalidSpec})
	})
}

func TestF01ARestartWritesNothing(t *testing.T) {
	scenario(t, fleet(12), func(w *world) {
		w.equal("writes", w.writesOf(func() {
			w.stop()
			w.start()
			time.Sleep(15 * time.Second)
			w.src.become(fleet(12)...)
		}), 0)
	})
}

func TestF02AFailoverWritesNothing(t *testing.T) {
	scenario(t, apps{web("/a", 1, 2, 3)}, func(w *world) {
		w.equal("writes", w.writesOf(func() { w.src.become(with(web("/a", 1, 2, 3), forgetHealth)) }), 0)
		w.restart(with(web("/a", 1, 2, 3, 4), forgetHealth))
		w.equal("members", w.members("/a"), "t1 t2 t3 t4?")
		w.src.event("/a", with(web("/a", 1, 2, 3, 4), func(a *workload.App) { a.Tasks[0].HealthCheckResults[0].Alive = new(false) }))
		w.wait()
		w.equal("members", w.members("/a"), "t2 t3 t4")
	})
}

func TestF03StaleDataShowsItsCauseAndAge(t *testing.T) {
	scenario(t, nil, func(w *world) {
		fresh := func() *metav1.Condition {
			w.wait()
			return meta.FindStatusCondition(w.balancer("unit-1").Status.Conditions, v1alpha1.ConditionMarathonFresh)
		}
		w.equal("while starting", fresh().Status, metav1.ConditionUnknown)
		listed := time.Now()
		w.src.become(fleet(2)...)
		w.equal("once listed", fresh().Status, metav1.ConditionTrue)

		w.src.locked(func() { w.src.health.Fresh, w.src.health.Reason, w.src.health.Message = false, "Unauthorized", "401" })
		signal(w.src.change)
		if c := fresh(); c.Status != metav1.ConditionFalse || c.Reason != "Unauthorized" || !strings.Contains(c.Message, listed.UTC().Format(time.RFC3339)) {
			w.Errorf("while refused: %+v", c)
		}
		w.src.become(fleet(2)...)
		w.equal("once renewed", fresh().Status, metav1.ConditionTrue)

		w.stop()
		w.start()
		time.Sleep(startGrace)
		w.equal("after a slow start", fresh().Status, metav1.ConditionUnknown)
	})
}

func TestF06ABadLabelHurtsOnlyItself(t *testing.T) {
	scenario(t, apps{web("/a", 1), web("/b", 2, 3)}, func(w *world) {
		w.src.event("/a", labelled(web("/a", 5), "F5_0_PORT", "eighty"), "t1")
		w.src.event("/b", web("/b", 2, 3, 4))
		w.wait()
		a := w.service("/a")
		w.equal("members", members(&a.Spec)+", "+w.members("/b"), "t5, t2 t3 t4")
		w.equal("port", a.Spec.Generated.Listener.Port, int32(80))
		if c := meta.FindStatusCondition(a.Status.Conditions, v1alpha1.ConditionReady); c.Reason != v1alpha1.ReasonInvalidLabel ||
			!strings.Contains(c.Message, "F5_0_PORT") || !strings.Contains(c.Message, "eighty") {
			w.Errorf("Ready = %+v", c)
		}
		w.src.event("/a", web("/a", 5))
		w.wait()
		w.equal("status once fixed", w.service("/a").Status.Source == nil, true)
	})
}

func TestF12ANewTaskWaitsForReadiness(t *testing.T) {
	deploying := func(ready bool) *workload.App {
		return with(web("/a", 1, 2), func(a *workload.App) {
			a.Deployments = []workload.DeploymentRef{{ID: "d"}}
			a.ReadinessCheckResults = []workload.ReadinessResult{{TaskID: "t2", Ready: ready}}
		})
	}
	scenario(t, apps{web("/a", 1)}, func(w *world) {
		w.src.event("/a", deploying(false))
		w.wait()
		w.equal("not ready", w.members("/a"), "t1 t2?")
		w.src.event("/a", deploying(true))
		w.wait()
		w.equal("ready", w.members("/a"), "t1 t2")
		w.equal("writes when the results go", w.writesOf(func() { w.src.event("/a", web("/a", 1, 2)) }), 0)
	})
}
