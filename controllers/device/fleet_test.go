package device

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// join stores the LoadBalancer of a member whose reports the test writes.
func (w *world) join(name string) {
	lb := &v1alpha1.LoadBalancer{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, Labels: map[string]string{v1alpha1.FleetLabel: "true"}}}
	w.must(w.store.Create(w.Context(), lb))
	lb.Status.Driver, lb.Status.Groups = v1alpha1.DriverHAProxy, []string{"external"}
	w.must(w.store.Status().Update(w.Context(), lb))
	w.wait(time.Second)
}

func (w *world) confirm(service, member string) {
	svc := w.service(service)
	svc.Status.Devices = append(svc.Status.Devices,
		v1alpha1.DeviceStatus{Name: member, ObservedGeneration: svc.Generation, AppliedGeneration: svc.Generation, Reason: v1alpha1.ReasonApplied})
	w.must(w.store.Status().Update(w.Context(), svc))
	w.wait(time.Second)
}

func TestARetiredObjectWaitsForTheFleet(t *testing.T) {
	lastWords := map[string]func(*world){
		"confirms":     func(w *world) { w.confirm("web", "two") },
		"is forgotten": func(w *world) { w.must(w.store.Delete(w.Context(), w.balancer("two"))) },
	}
	for central, count := range map[string]int{"alone": 0, "beside a device": 1} {
		for last, act := range lastWords {
			t.Run(central+", the last member "+last, func(t *testing.T) {
				scenario(t, func(w *world) {
					w.start([]*unit{newUnit("bigip", "")}[:count]...)
					w.join("one")
					w.join("two")
					w.set("web", 1, func(spec *v1alpha1.LoadBalancerServiceSpec) {
						spec.Declared.HAProxy, spec.State = &v1alpha1.HAProxySettings{Groups: []string{"external"}}, v1alpha1.StateAbsent
					})
					const advice = " of the fleet; if one is gone for good, run pacer forget"
					w.is("the message", "waiting for one, two"+advice, w.service("web").Status.Conditions[0].Message)
					w.confirm("web", "one")
					if w.service("web").UID == "" {
						t.Fatal("the object went before every member had confirmed")
					}
					act(w)
					w.wait(time.Second)
					w.is("the object's uid", "", string(w.service("web").UID))
				})
			})
		}
	}
}
