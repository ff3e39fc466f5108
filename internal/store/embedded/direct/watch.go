package direct

import (
	"context"

	etcdkubernetes "go.etcd.io/etcd/client/v3/kubernetes"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/storage"
	storageerrors "k8s.io/apiserver/pkg/storage/errors"
	"k8s.io/apiserver/pkg/storage/etcd3"
	"k8s.io/apiserver/pkg/storage/value/encrypt/identity"
	"k8s.io/client-go/tools/cache"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// Feed lists and watches the services of one namespace for an informer.
type Feed struct {
	cache.ListWatch
	// Close ends the feed.
	Close func()
}

// IsWatchListSemanticsUnSupported has an informer begin with a list.
func (*Feed) IsWatchListSemanticsUnSupported() bool { return true }

// NewFeed uses the API server's own storage, with the Go type in place of untyped JSON.
func (s *Services) NewFeed(namespace string) (*Feed, error) {
	etcd := &etcdkubernetes.Client{Client: s.opts.Etcd}
	etcd.Kubernetes = etcd
	versioner := storage.APIObjectVersioner{}
	codec := runtime.NoopEncoder{Decoder: feedDecoder{}}
	stored, err := etcd3.New(etcd, nil, codec,
		func() runtime.Object { return &service{} }, func() runtime.Object { return &v1alpha1.LoadBalancerServiceList{} },
		s.opts.KeyPrefix, resourcePrefix, resource, identity.NewEncryptCheckTransformer(),
		etcd3.NewDefaultLeaseManagerConfig(), etcd3.NewDefaultDecoder(codec, versioner), versioner)
	if err != nil {
		return nil, err
	}
	key := resourcePrefix + "/" + namespace
	feed := &Feed{Close: stored.Close}
	feed.ListWithContextFunc = func(ctx context.Context, asked metav1.ListOptions) (runtime.Object, error) {
		// The latest state is as new as any that an informer asks for.
		opts := storage.ListOptions{Recursive: true, Predicate: storage.Everything}
		opts.Predicate.Limit, opts.Predicate.Continue = asked.Limit, asked.Continue
		list := &v1alpha1.LoadBalancerServiceList{}
		return list, storageerrors.InterpretListError(stored.GetList(ctx, key, opts, list), resource)
	}
	feed.WatchFuncWithContext = func(ctx context.Context, asked metav1.ListOptions) (watch.Interface, error) {
		all := storage.ListOptions{Recursive: true, Predicate: storage.Everything, ResourceVersion: asked.ResourceVersion}
		return stored.Watch(ctx, key, all)
	}
	return feed, nil
}

// feedDecoder leaves the resource version to the storage.
type feedDecoder struct{}

func (feedDecoder) Decode(data []byte, _ *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	svc, ok := into.(*service)
	if !ok {
		svc = &service{}
	}
	var decoded service
	err := decode(data, 0, &decoded)
	decoded.ManagedFields = nil // No controller reads them.
	decoded.DeepCopyInto(svc)   // A copy has no spare room in its lists, and this one is kept.
	return svc, &kind, err
}
