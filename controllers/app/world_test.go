package app

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	clienttesting "k8s.io/client-go/testing"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/controllers/app/labels"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// refusedPort is a listener port that the fake store finds invalid.
const refusedPort = 666

func init() {
	log.SetLogger(logr.Discard())
	watch.DefaultChanSize = 4096
}

// world runs the real manager, cache and queue on a fake store, with a fake clock and no network.
type world struct {
	*testing.T
	store  client.WithWatch
	src    *fakeSource
	stop   func()
	writes atomic.Int32
}

// scenario starts pacer on an empty store with one device, and has it list the apps.
func scenario(t *testing.T, initial apps, run func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t}
		w.store = w.newStore()
		w.addBalancer("unit-1")
		w.start(initial...)
		defer func() { w.stop() }()
		if initial != nil {
			w.src.become(initial...)
			w.settle()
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

func (w *world) settle() {
	time.Sleep(5 * time.Second)
	synctest.Wait()
}

// newStore adds what an API server does and the fake client does not: ids, generations and validation.
func (w *world) newStore() client.WithWatch {
	scheme := runtime.NewScheme()
	w.must(v1alpha1.AddToScheme(scheme))
	admit := func(obj client.Object) error {
		if svc, ok := obj.(*service); ok && svc.Spec.Generated != nil && svc.Spec.Generated.Listener != nil &&
			svc.Spec.Generated.Listener.Port == refusedPort {
			return apierrors.NewInvalid(v1alpha1.GroupVersion.WithKind("LoadBalancerService").GroupKind(), svc.Name,
				field.ErrorList{field.Invalid(field.NewPath("port"), refusedPort, "not this one")})
		}
		w.writes.Add(1)
		obj.SetGeneration(obj.GetGeneration() + 1)
		return nil
	}
	var uids atomic.Int32
	return fake.NewClientBuilder().WithScheme(scheme).WithStatusSubresource(&service{}, &v1alpha1.LoadBalancer{}).
		WithObjectTracker(clienttesting.NewObjectTracker(scheme, serializer.NewCodecFactory(scheme).UniversalDecoder())).
		WithInterceptorFuncs(interceptor.Funcs{
			Create: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.CreateOption) error {
				if err := admit(obj); err != nil {
					return err
				}
				obj.SetUID(types.UID(fmt.Sprintf("%04d", uids.Add(1))))
				return c.Create(ctx, obj, opts...)
			},
			Update: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.UpdateOption) error {
				if err := admit(obj); err != nil {
					return err
				}
				return c.Update(ctx, obj, opts...)
			},
			SubResourceUpdate: func(ctx context.Context, c client.Client, _ string, obj client.Object, opts ...client.SubResourceUpdateOption) error {
				w.writes.Add(1)
				return c.Status().Update(ctx, obj, opts...)
			},
		}).Build()
}

type plainListWatch struct{ *toolscache.ListWatch }

func (plainListWatch) IsWatchListSemanticsUnSupported() bool { return true }

func (w *world) newInformer(_ toolscache.ListerWatcher, obj runtime.Object, _ time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	newList := func() client.ObjectList {
		if _, ok := obj.(*service); ok {
			return &v1alpha1.LoadBalancerServiceList{}
		}
		return &v1alpha1.LoadBalancerList{}
	}
	var events watch.Interface
	return toolscache.NewSharedIndexInformer(plainListWatch{&toolscache.ListWatch{
		// The fake cannot resume a watch from a version, so it is opened before the list is read.
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (_ runtime.Object, err error) {
			list := newList()
			if events, err = w.store.Watch(ctx, list); err != nil {
				return nil, err
			}
			return list, w.store.List(ctx, list)
		},
		WatchFuncWithContext: func(context.Context, metav1.ListOptions) (watch.Interface, error) { return events, nil },
	}}, obj, 0, indexers)
}

// fakeManager reads from the cache and writes to the fake store.
type fakeManager struct {
	manager.Manager
	store client.WithWatch
}

func (m fakeManager) GetAPIReader() client.Reader { return m.store }

func (m fakeManager) GetClient() client.Client {
	return interceptor.NewClient(m.store, interceptor.Funcs{
		Get: func(ctx context.Context, _ client.WithWatch, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
			return m.GetCache().Get(ctx, key, obj, opts...)
		},
		List: func(ctx context.Context, _ client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
			return m.GetCache().List(ctx, list, opts...)
		},
	})
}

// start runs a new pacer, whose source has yet to list.
func (w *world) start(truth ...*marathon.App) {
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(v1alpha1.GroupVersion.WithKind("LoadBalancerService"), meta.RESTScopeNamespace)
	mapper.Add(v1alpha1.GroupVersion.WithKind("LoadBalancer"), meta.RESTScopeNamespace)
	// No transport knows this scheme, so nothing can be dialled.
	mgr, err := manager.New(&rest.Config{Host: "unused://127.0.0.1"}, manager.Options{
		Scheme: w.store.Scheme(), Logger: logr.Discard(), Metrics: metricsserver.Options{BindAddress: "0"},
		MapperProvider: func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return mapper, nil },
		Cache:          cache.Options{NewInformer: w.newInformer},
		Controller:     config.Controller{SkipNameValidation: new(true), RecoverPanic: new(false)},
	})
	w.must(err)
	w.src = newSource(truth...)
	w.must(Setup(fakeManager{mgr, w.store}, w.src, testOptions))
	ctx, cancel := context.WithCancel(w.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := mgr.Start(ctx); err != nil {
			w.Error(err)
		}
	})
	w.stop = func() { cancel(); running.Wait(); w.settle() }
	w.settle()
}

func (w *world) restart(truth ...*marathon.App) {
	w.stop()
	w.start(truth...)
	w.src.become(truth...)
	w.settle()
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
	w.settle()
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
	before := w.writes.Load()
	do()
	w.settle()
	return int(w.writes.Load() - before)
}

// fleet is /app0, /app1 and so on; /app3 has the tasks t1030 and t1031.
func fleet(count int) apps {
	var all apps
	for i := range count {
		all = append(all, web(fmt.Sprint("/app", i), 1000+10*i, 1001+10*i))
	}
	return all
}
