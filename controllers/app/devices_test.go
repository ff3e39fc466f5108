package app

import (
	"testing"
	"testing/synctest"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/fakestore"
)

// beforeTheDevice has pacer list an app while its one device is not in the store.
func beforeTheDevice(t *testing.T, run func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		app := web("/shop", 1)
		w := &world{T: t, store: fakestore.New(t, refusePort), src: newSource(app)}
		opts := testOptions
		opts.Devices = []string{"unit-1"}
		defer w.store.Run(w, func(mgr manager.Manager) error { return Setup(mgr, w.src, opts) })()
		w.wait()
		w.src.become(app)
		w.expectStored(0)
		run(w)
	})
}

func TestNoServiceLacksADeviceThatIsStillRegistering(t *testing.T) {
	beforeTheDevice(t, func(w *world) {
		w.addBalancer("unit-1")
		w.expectStored(1)
		w.equal("reason", w.service("/shop").Status.Reason, "")
	})
}

func TestADeviceThatNeverRegistersHoldsNoServiceUpForGood(t *testing.T) {
	beforeTheDevice(t, func(w *world) {
		time.Sleep(registerPatience)
		w.expectStored(1)
	})
}

func (w *world) expectStored(want int) {
	w.Helper()
	w.wait()
	var list v1alpha1.LoadBalancerServiceList
	w.must(w.store.List(w.Context(), &list))
	w.equal("stored services", len(list.Items), want)
}
