package embedded

import (
	"slices"

	clientv3 "go.etcd.io/etcd/client/v3"
	etcdkubernetes "go.etcd.io/etcd/client/v3/kubernetes"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/etcd3"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/storagebackend/factory"
	"k8s.io/apiserver/pkg/storage/value/encrypt/identity"
	"k8s.io/client-go/tools/cache"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// keyPrefix starts every key. It is part of the data directory's format.
const keyPrefix = "/registry"

// directStorage gives the API server Kubernetes' own etcd storage over the in-process client.
// There is no watch cache: with one reader and no network between, it would only be a second
// copy of every object and of its recent history.
type directStorage struct {
	client *clientv3.Client
	codec  runtime.Codec
	guard  *guard
}

func (d directStorage) GetRESTOptions(resource schema.GroupResource, _ runtime.Object) (generic.RESTOptions, error) {
	return generic.RESTOptions{
		StorageConfig:           storagebackend.NewDefaultConfig(keyPrefix, d.codec).ForResource(resource),
		Decorator:               d.open,
		DeleteCollectionWorkers: 4,
		ResourcePrefix:          "/" + resource.Group + "/" + resource.Resource,
		// With no garbage collector, the finalizer of a foreground deletion would never be removed.
		EnableGarbageCollection: false,
	}, nil
}

func (d directStorage) open(config *storagebackend.ConfigForResource, resourcePrefix string, _ func(runtime.Object) (string, error),
	newObject, newList func() runtime.Object, _ storage.AttrFunc, _ storage.IndexerFuncs, _ *cache.Indexers,
) (storage.Interface, factory.DestroyFunc, error) {
	client := &etcdkubernetes.Client{Client: d.client}
	client.Kubernetes = client
	versioner, codec := storage.APIObjectVersioner{}, config.Codec
	if _, custom := newObject().(*unstructured.Unstructured); custom {
		codec = &sharedDecodes{Codec: codec}
	}
	s, err := etcd3.New(client, nil, codec, newObject, newList, config.Prefix, resourcePrefix, config.GroupResource,
		identity.NewEncryptCheckTransformer(), config.LeaseManagerConfig, etcd3.NewDefaultDecoder(codec, versioner), versioner)
	if err != nil {
		return nil, nil, err
	}
	resource := config.GroupResource
	guarded := []string{rollouts, rolloutEnvs, revisions, services, balancers, evacuations, archives}
	if resource.Group == v1alpha1.GroupVersion.Group && slices.Contains(guarded, resource.Resource) {
		return guardedStorage{s, d.guard, resource.Resource}, s.Close, nil
	}
	return s, s.Close, nil
}
