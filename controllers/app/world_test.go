package app

import (
	"fmt"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/fakestore"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// refusedPort is a listener port that the fake store finds invalid.
const refusedPort = 666

// world runs the real manager, cache and queue on a fake store, with a fake clock and no network.
type world struct {
	*testing.T
	store *fakestore.Store
	src   *fakeSource
	stop  func()
}

// scenario starts pacer on an empty store with one device, and has it list the apps.
func scenario(t *testing.T, initial apps, run func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t}
		w.store = fakestore.New(t, refusePort)
		w.addBalancer("unit-1")
		w.start(initial...)
		defer func() { w.stop() }()
		if initial != nil {
			w.src.become(initial...)
			w.wait()
		}
		run(w)
	})
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) wait() {
	time.Sleep(5 * time.Second)
	synctest.Wait()
}

func refusePort(obj client.Object) error {
	if svc, ok := obj.(*service); ok && svc.Spec.Generated != nil && svc.Spec.Generated.Listener != nil &&
		svc.Spec.Generated.Listener.Port == refusedPort {
		return apierrors.NewInvalid(v1alpha1.GroupVersion.WithKind("LoadBalancerService").GroupKind(), svc.Name,
			field.ErrorList{field.Invalid(field.NewPath("port"), refusedPort, "not this one")})
	}
	return nil
}

// start runs a new pacer, whose source has yet to list.
func (w *world) start(truth ...*workload.App) {
	w.src = newSource(truth...)
	w.stop = w.store.Run(w, func(mgr manager.Manager) error { return Setup(mgr, w.src, testOptions) })
	w.wait()
}

func (w *world) restart(truth ...*workload.App) {
	w.stop()
	w.start(truth...)
	w.src.become(truth...)
	w.wait()
}

func (w *world) addBalancer(name string) {
	lb := &v1alpha1.LoadBalancer{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}}
	w.must(w.store.Create(w.Context(), lb))
	created := lb.DeepCopy()
	lb.Status.Driver, lb.Status.Partitions = v1alpha1.DriverBigIP, []string{"mesos"}
	w.must(w.store.Status().Patch(w.Context(), lb, client.MergeFrom(created)))
}

func (w *world) balancer(name string) *v1alpha1.LoadBalancer {
	lb := &v1alpha1.LoadBalancer{}
	w.must(w.store.Get(w.Context(), client.ObjectKey{Namespace: "default", Name: name}, lb))
	return lb
}

func (w *world) hold() *v1alpha1.Hold { return w.balancer("unit-1").Status.Hold(v1alpha1.HoldMarathon) }

func (w *world) release(id string) {
	lb := w.balancer("unit-1")
	lb.Spec.Release = append(lb.Spec.Release, id)
	w.must(w.store.Update(w.Context(), lb))
}

func (w *world) service(group string) *service {
	w.Helper()
	svc := &service{}
	w.must(w.store.Get(w.Context(), client.ObjectKey{Namespace: "default", Name: labels.ObjectName(group, 0)}, svc))
	return svc
}

func (w *world) members(group string) string {
	w.Helper()
	return members(&w.service(group).Spec)
}

// estate is the store in brief: objects present, retired and shown as held, and the size of the hold.
type estate struct{ Present, Absent, Held, HoldServices, HoldMembers int }

func (w *world) expect(when string, want estate) {
	w.Helper()
	w.wait()
	var list v1alpha1.LoadBalancerServiceList
	w.must(w.store.List(w.Context(), &list))
	var got estate
	for _, svc := range list.Items {
		if svc.Spec.State == v1alpha1.StateAbsent {
			got.Absent++
		} else {
			got.Present++
		}
		if svc.Status.Source != nil && svc.Status.Source.Held {
			got.Held++
		}
	}
	if hold := w.hold(); hold != nil {
		got.HoldServices, got.HoldMembers = int(hold.Services), int(hold.Members)
		w.equal(when+": an empty hold", hold.Services+hold.Members == 0, false)
	}
	w.equal(when, got, want)
}

func (w *world) equal(what string, got, want any) {
	w.Helper()
	if !reflect.DeepEqual(got, want) {
		w.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

// writesOf counts the store's writes from the start of do until all is quiet.
func (w *world) writesOf(do func()) int {
	before := w.store.Writes.Load()
	do()
	w.wait()
	return int(w.store.Writes.Load() - before)
}

// fleet is /app0, /app1 and so on; /app3 has the tasks t1030 and t1031.
func fleet(count int) apps {
	var all apps
	for i := range count {
		all = append(all, web(fmt.Sprint("/app", i), 1000+10*i, 1001+10*i))
	}
	return all
}
