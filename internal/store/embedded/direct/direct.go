// Package direct is how pacer's own controllers reach the services in the embedded store.
//
// The API server treats every object as untyped JSON, which it decodes, prunes, validates and encodes whole, several
// times for each write. Here a service stays typed, and only what changed is validated and given a field manager.
// The keys, the schema and the sync to disk are the same, so kubectl sees no difference. Whatever is unusual or
// invalid is passed to the API server, which thus words every refusal.
package direct

import (
	"context"
	"errors"
	"path"
	"sync"

	clientv3 "go.etcd.io/etcd/client/v3"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

type service = v1alpha1.LoadBalancerService

var (
	kind     = v1alpha1.GroupVersion.WithKind("LoadBalancerService")
	resource = v1alpha1.GroupVersion.WithResource("loadbalancerservices").GroupResource()
)

// CRDName names the CRD that Options needs.
var CRDName = resource.String()

// errUnusual leaves a request to the API server. Nothing has been written.
var errUnusual = errors.New("left to the API server")

// Options say where the services are.
type Options struct {
	Etcd      *clientv3.Client
	KeyPrefix string
	CRD       *apiextensionsv1.CustomResourceDefinition
	// Served is false while the CRD is missing or being deleted.
	Served func() bool
}

// Services is a store.Direct.
type Services struct {
	opts  Options
	rules func() (*rules, error)
}

// New compiles the schema only when the first write needs it.
func New(opts Options) *Services {
	return &Services{opts: opts, rules: sync.OnceValues(func() (*rules, error) { return newRules(opts.CRD) })}
}

// resourcePrefix follows the store's own prefix in every key.
var resourcePrefix = path.Join("/", resource.Group, resource.Resource)

func (s *Services) key(name client.ObjectKey) string {
	return s.opts.KeyPrefix + resourcePrefix + "/" + name.String()
}

// Client returns api with the writes of services taken over.
func (s *Services) Client(api client.Client) client.Client { return writer{api, s} }

// Reader returns api with the reads of single services taken over.
func (s *Services) Reader(api client.Reader) client.Reader { return reader{api, s} }

type reader struct {
	client.Reader
	services *Services
}

func (r reader) Get(ctx context.Context, name client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	svc, ok := obj.(*service)
	if !ok || len(opts) > 0 {
		return r.Reader.Get(ctx, name, obj, opts...)
	}
	data, revision, err := r.services.read(ctx, name)
	if err != nil {
		return err
	}
	return decode(data, revision, svc)
}

type writer struct {
	client.Client
	services *Services
}

func (w writer) Create(ctx context.Context, obj client.Object, opts ...client.CreateOption) error {
	o := new(client.CreateOptions).ApplyOptions(opts)
	if svc, ok := w.services.takes(obj, o.FieldManager, o.DryRun); ok {
		if err := w.services.create(ctx, svc, o.FieldManager); !errors.Is(err, errUnusual) {
			return err
		}
	}
	return w.Client.Create(ctx, obj, opts...)
}

func (w writer) Update(ctx context.Context, obj client.Object, opts ...client.UpdateOption) error {
	o := new(client.UpdateOptions).ApplyOptions(opts)
	if svc, ok := w.services.takes(obj, o.FieldManager, o.DryRun); ok {
		if err := w.services.update(ctx, svc, o.FieldManager); !errors.Is(err, errUnusual) {
			return err
		}
	}
	return w.Client.Update(ctx, obj, opts...)
}

func (w writer) Status() client.SubResourceWriter { return statusWriter{w.Client.Status(), w.services} }

type statusWriter struct {
	client.SubResourceWriter
	services *Services
}

func (w statusWriter) Update(ctx context.Context, obj client.Object, opts ...client.SubResourceUpdateOption) error {
	o := new(client.SubResourceUpdateOptions).ApplyOptions(opts)
	if svc, ok := w.services.takes(obj, o.FieldManager, o.DryRun); ok && o.SubResourceBody == nil {
		if err := w.services.updateStatus(ctx, svc, o.FieldManager); !errors.Is(err, errUnusual) {
			return err
		}
	}
	return w.SubResourceWriter.Update(ctx, obj, opts...)
}

func (s *Services) takes(obj client.Object, manager string, dryRun []string) (*service, bool) {
	svc, ok := obj.(*service)
	return svc, ok && manager != "" && len(dryRun) == 0 && s.opts.Served()
}
