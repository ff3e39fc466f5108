package strategy

import (
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

func TestANeighbourOfThePrefixIsNotTakenForAVersion(t *testing.T) {
	for _, id := range []workload.AppID{"/web-admin", "/web-prod/payments", "/web-green", "/web-20240101"} {
		w := newWorld(t, v1alpha1.MethodCrossover, 1)
		w.opts.Prefixes = []string{"/web"}
		w.ro.Spec.App.Raw = []byte(`{"id":"web","cmd":"serve","labels":{"PACER_GROUP":"` + id + `"}}`)
		facts := Facts{
			Now: w.now, Group: string(id), Apps: []*workload.App{{ID: id, Instances: 1}},
			Definitions: map[workload.AppID][]byte{id: []byte(`{"id":"` + id + `","env":{"KEY":"secret"}}`)},
		}
		if plan := Next(&w.ro, facts, w.opts); plan.Status.Stable != nil || len(plan.Writes) > 0 || plan.Status.Phase != stalled {
			t.Errorf("%s was taken over: planned %v", id, plan.Writes)
		}
	}
}

func TestADeviceThatStillSendsTrafficHoldsTheKillWhateverTheQuorum(t *testing.T) {
	for _, method := range []v1alpha1.DrainMethod{v1alpha1.DrainByLoadBalancer, v1alpha1.DrainByDelay} {
		t.Run(string(method), func(t *testing.T) {
			w := shrinking(t)
			w.ro.Spec.MinUpPercent, w.ro.Spec.Drain.Method = new(int32(50)), method
			w.addBalancer("b", "")
			w.balancers[1].Spec.Paused = true
			w.rounds(400)
			w.expectCounts(2, 0)
			w.expect(progress, v1alpha1.ReasonProgressing, "b is paused")
			w.balancers[1].Spec.Paused = false
			w.rounds(2)
			w.now = w.now.Add(time.Minute)
			w.finish()
		})
	}
}
