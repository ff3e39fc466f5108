// Package fakestore runs the real manager, cache and queues on an in-memory store, with no
// network, so that controller tests can use the fake clock of testing/synctest.
package fakestore

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	clienttesting "k8s.io/client-go/testing"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func init() {
	log.SetLogger(logr.Discard())
	watch.DefaultChanSize = 4096
}

// Store adds what an API server does and the fake client does not: ids, generations and validation.
type Store struct {
	client.WithWatch
	// Writes counts creations and updates.
	Writes atomic.Int32
	// CRD, if set, answers reads of a CRD's metadata.
	CRD atomic.Pointer[metav1.ObjectMeta]
}

// New returns an empty store. validate, if not nil, may refuse a creation or an update.
func New(t testing.TB, validate func(client.Object) error) *Store {
	t.Helper()
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	s := &Store{}
	admit := func(obj client.Object) error {
		if validate != nil {
			if err := validate(obj); err != nil {
				return err
			}
		}
		s.Writes.Add(1)
		obj.SetGeneration(obj.GetGeneration() + 1)
		return nil
	}
	var uids atomic.Int32
	s.WithWatch = fake.NewClientBuilder().WithScheme(scheme).
		WithStatusSubresource(&v1alpha1.LoadBalancerService{}, &v1alpha1.LoadBalancer{}, &v1alpha1.Rollout{}, &v1alpha1.Evacuation{}, &v1alpha1.Relocation{}).
		WithObjectTracker(clienttesting.NewObjectTracker(scheme, serializer.NewCodecFactory(scheme).UniversalDecoder())).
		WithInterceptorFuncs(interceptor.Funcs{
			Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
				if partial, ok := obj.(*metav1.PartialObjectMetadata); ok && s.CRD.Load() != nil {
					partial.ObjectMeta = *s.CRD.Load()
					return nil
				}
				return c.Get(ctx, key, obj, opts...)
			},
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
				s.Writes.Add(1)
				return c.Status().Update(ctx, obj, opts...)
			},
		}).Build()
	return s
}

// Run starts a manager with the controllers that setup adds, and returns the function that stops it.
func (s *Store) Run(t testing.TB, setup func(manager.Manager) error) (stop func()) {
	t.Helper()
	mapper := meta.NewDefaultRESTMapper(nil)
	for kind := range s.Scheme().KnownTypes(v1alpha1.GroupVersion) {
		if !strings.HasSuffix(kind, "List") {
			mapper.Add(v1alpha1.GroupVersion.WithKind(kind), meta.RESTScopeNamespace)
		}
	}
	// No transport knows this scheme, so nothing can be dialled.
	mgr, err := manager.New(&rest.Config{Host: "unused://127.0.0.1"}, manager.Options{
		Scheme: s.Scheme(), Logger: logr.Discard(), Metrics: metricsserver.Options{BindAddress: "0"},
		MapperProvider: func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return mapper, nil },
		Cache:          cache.Options{NewInformer: s.newInformer},
		Controller:     config.Controller{SkipNameValidation: new(true), RecoverPanic: new(false)},
	})
	if err == nil {
		err = setup(fakeManager{mgr, s})
	}
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := mgr.Start(ctx); err != nil {
			t.Error(err)
		}
	})
	return func() { cancel(); running.Wait() }
}

type plainListWatch struct{ *toolscache.ListWatch }

func (plainListWatch) IsWatchListSemanticsUnSupported() bool { return true }

func (s *Store) newInformer(_ toolscache.ListerWatcher, obj runtime.Object, _ time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	var events watch.Interface
	return toolscache.NewSharedIndexInformer(plainListWatch{&toolscache.ListWatch{
		// The fake cannot resume a watch from a version, so it is opened before the list is read.
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			kind, err := apiutil.GVKForObject(obj, s.Scheme())
			if err != nil {
				return nil, err
			}
			list, err := s.Scheme().New(kind.GroupVersion().WithKind(kind.Kind + "List"))
			if err != nil {
				return nil, err
			}
			if events, err = s.Watch(ctx, list.(client.ObjectList)); err != nil {
				return nil, err
			}
			return list, s.List(ctx, list.(client.ObjectList))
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
