package device

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/balancer"
)

func (u *unit) Holdings() (holdings []balancer.Holding, complete bool) {
	u.with(func() {
		for name := range u.holds {
			holdings = append(holdings, balancer.Holding{Service: name})
		}
	})
	return holdings, true
}

// Compare finds that the labels would take something away.
func (u *unit) Compare(svc *balancer.Service) ([]balancer.Change, *balancer.Refusal) {
	return []balancer.Change{{Action: balancer.Update, Kind: "virtual", Name: svc.Name, Fields: []balancer.Field{{Name: "profiles", Before: "clientssl"}}}}, nil
}

func fromLabels(spec *v1alpha1.LoadBalancerServiceSpec) {
	spec.Source, spec.Generated, spec.Declared = &v1alpha1.Source{Group: "/web"}, spec.Declared, nil
	spec.MemberSets[0].Name = "/web"
}

func (w *world) labelsApply(u *unit, want bool) {
	w.Helper()
	u.with(func() { w.is("the labels apply", fmt.Sprint(want), fmt.Sprint(u.wants["web"].Settings != nil)) })
}

func (w *world) acceptAll(device string) {
	w.editBalancer(device, func(lb *v1alpha1.LoadBalancer) {
		lb.Spec.Accept = &v1alpha1.Acceptance{Store: lb.Status.Store, All: true}
	})
}

func TestAStoreThatIsLostUnderARunningPacer(t *testing.T) {
	scenario(t, func(w *world) {
		u := newUnit("a", "")
		w.start(u)
		w.set("web", 1, fromLabels)
		w.labelsApply(u, true)

		w.must(w.store.Delete(w.Context(), w.balancer("a")))
		w.wait(2 * time.Second)
		w.labelsApply(u, true)

		w.must(w.store.Delete(w.Context(), w.service("web")))
		w.must(w.store.Delete(w.Context(), w.balancer("a")))
		w.set("web", 2, fromLabels)
		w.labelsApply(u, false)
		w.is("the device", "web=2", u.served())
		w.is("the conditions", "Ready=NewStore Stalled=NewStore", w.conditions("web"))

		w.acceptAll("a")
		w.labelsApply(u, true)

		// Only the services' CRD goes, so the LoadBalancer still has the word that was given for the last loss.
		w.must(w.store.Delete(w.Context(), w.service("web")))
		w.store.CRD.Store(&metav1.ObjectMeta{UID: "second"})
		w.set("web", 2, fromLabels)
		w.labelsApply(u, false)
	})
}

func TestADeviceThatJoinsANewStoreServesNoLessThanItsPeer(t *testing.T) {
	scenario(t, func(w *world) {
		old, joining := newUnit("a", ""), newUnit("b", "")
		old.holds["web"] = 1
		w.start(old)
		w.set("web", 1, fromLabels)

		w.start(old, joining)
		w.labelsApply(joining, false)
		w.acceptAll("a")
		w.wait(2 * testInterval)
		w.labelsApply(joining, true)
	})
}
