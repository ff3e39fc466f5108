package embedded

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	clientv3 "go.etcd.io/etcd/client/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apiserver/pkg/admission"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/rights"
)

// The resources whose objects belong to an app, or to a member of the fleet.
const (
	rollouts    = "rollouts"
	rolloutEnvs = "rolloutenvs"
	revisions   = "rolloutrevisions"
	services    = "loadbalancerservices"
	balancers   = "loadbalancers"
)

// guard puts stored objects before the rules in package rights.
type guard struct {
	client      *clientv3.Client
	namespace   string
	sharedPorts []int32
	templates   map[string]string

	// writing is held from a check to its write, so that two teams cannot both be given one free address.
	writing sync.Mutex
}

func forbidden(resource, name string, cause error) error {
	return apierrors.NewForbidden(v1alpha1.GroupVersion.WithResource(resource).GroupResource(), name, cause)
}

// typed converts an object of the API server's. Nil stays nil.
func typed[T any](obj runtime.Object) (*T, error) {
	if obj == nil {
		return nil, nil
	}
	text, err := json.Marshal(obj)
	if err != nil {
		return nil, err
	}
	result := new(T)
	return result, json.Unmarshal(text, result)
}

func typedPair[T any](old, next runtime.Object) (before, after *T, err error) {
	if before, err = typed[T](old); err != nil {
		return nil, nil, err
	}
	after, err = typed[T](next)
	return before, after, err
}

// covers reports whether an object is in a grant's reach. One that cannot be read is not.
func (g *guard) covers(ctx context.Context, grant rights.Grant, resource string, obj runtime.Object) bool {
	switch resource {
	case rollouts:
		ro, err := typed[v1alpha1.Rollout](obj)
		return err == nil && grant.CoversRollout(ro)
	case services:
		service, err := typed[v1alpha1.LoadBalancerService](obj)
		return err == nil && grant.CoversService(service)
	case revisions:
		app, _ := obj.(*unstructured.Unstructured).Object["app"].(string)
		return grant.CoversApp(app)
	case rolloutEnvs:
		return g.coversEnv(ctx, grant, obj.(*unstructured.Unstructured))
	}
	return true
}

func (g *guard) coversEnv(ctx context.Context, grant rights.Grant, env *unstructured.Unstructured) bool {
	owners, err := readStored[v1alpha1.Rollout](ctx, g.client, g.keyOf(rollouts)+env.GetName())
	return err == nil && len(owners) == 1 && grant.CoversRollout(&owners[0])
}

// checkWrite says why a grant may not store next in place of old, which is nil for a new object.
func (g *guard) checkWrite(ctx context.Context, grant rights.Grant, resource string, old, next runtime.Object) error {
	check := g.checkRollout
	switch {
	case resource == balancers:
		check = checkBalancer
	case grant.Role == rights.Member:
		check = g.takeReport
	case resource == services:
		check = checkService
	}
	if err := check(ctx, grant, old, next); err != nil {
		return forbidden(resource, next.(*unstructured.Unstructured).GetName(), err)
	}
	return nil
}

func (g *guard) checkRollout(ctx context.Context, grant rights.Grant, old, next runtime.Object) error {
	before, after, err := typedPair[v1alpha1.Rollout](old, next)
	if err != nil {
		return err
	}
	site, err := g.readSite(ctx)
	if err != nil {
		return err
	}
	if request := after.Spec.Request; request != nil && request.To > 0 {
		// Their names begin with the Rollout's, which is cut if it is long.
		stem := strings.TrimRight(after.Name[:min(len(after.Name), validation.DNS1123LabelMaxLength)], ".-")
		site.Revisions, err = readStored[v1alpha1.RolloutRevision](ctx, g.client, g.keyOf(revisions)+stem, clientv3.WithPrefix())
		if err != nil {
			return err
		}
	}
	if err := grant.CheckRollout(before, after, site); err != nil || before != nil {
		return err
	}
	return g.checkNoEnvLeft(ctx, after.Name, site)
}

// checkNoEnvLeft keeps a new Rollout from inheriting the RolloutEnv of a deleted one, which pacer has yet to remove.
func (g *guard) checkNoEnvLeft(ctx context.Context, name string, site *rights.Site) error {
	if slices.ContainsFunc(site.Rollouts, func(ro v1alpha1.Rollout) bool { return ro.Name == name }) {
		return nil // The write fails, as the name is taken.
	}
	left, err := g.client.Get(ctx, g.keyOf(rolloutEnvs)+name, clientv3.WithCountOnly())
	if err == nil && left.Count > 0 {
		return errors.New("the RolloutEnv of a deleted Rollout with this name is still there; try again, or have it deleted")
	}
	return err
}

func checkService(_ context.Context, grant rights.Grant, old, next runtime.Object) error {
	before, after, err := typedPair[v1alpha1.LoadBalancerService](old, next)
	if err != nil {
		return err
	}
	return grant.CheckService(cmp.Or(before, &v1alpha1.LoadBalancerService{}), after)
}

func (g *guard) readSite(ctx context.Context) (*rights.Site, error) {
	site := &rights.Site{SharedPorts: g.sharedPorts, Templates: g.templates}
	var errs [3]error
	all := clientv3.WithPrefix()
	site.Services, errs[0] = readStored[v1alpha1.LoadBalancerService](ctx, g.client, g.keyOf(services), all)
	site.Rollouts, errs[1] = readStored[v1alpha1.Rollout](ctx, g.client, g.keyOf(rollouts), all)
	site.Balancers, errs[2] = readStored[v1alpha1.LoadBalancer](ctx, g.client, g.keyOf(balancers), all)
	return site, errors.Join(errs[:]...)
}

// keyOf returns what the keys of a resource's objects begin with.
func (g *guard) keyOf(resource string) string {
	return path.Join(keyPrefix, v1alpha1.GroupVersion.Group, resource, g.namespace) + "/"
}

func readStored[T any](ctx context.Context, client *clientv3.Client, key string, opts ...clientv3.OpOption) ([]T, error) {
	found, err := client.Get(ctx, key, opts...)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", key, err)
	}
	objects := make([]T, len(found.Kvs))
	for i, stored := range found.Kvs {
		if err := json.Unmarshal(stored.Value, &objects[i]); err != nil {
			return nil, fmt.Errorf("read %s: %w", stored.Key, err)
		}
	}
	return objects, nil
}

var _ admission.ValidationInterface = (*guard)(nil)

func (*guard) Handles(admission.Operation) bool { return true }

// Validate judges deletions, and dry runs, which never reach the storage.
func (g *guard) Validate(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	grant, named := grantOf(ctx)
	resource := a.GetResource().Resource
	switch {
	case !named || grant.Unrestricted() || a.GetSubresource() != "":
		return nil
	case a.GetOperation() == admission.Delete:
		if err := checkRemoval(grant, resource, a.GetOldObject()); err != nil {
			return forbidden(resource, a.GetName(), err)
		}
	case a.IsDryRun():
		return g.checkWrite(ctx, grant, resource, a.GetOldObject(), a.GetObject())
	}
	return nil
}

func checkRemoval(grant rights.Grant, resource string, obj runtime.Object) error {
	if resource == balancers {
		lb, err := typed[v1alpha1.LoadBalancer](obj)
		if err != nil {
			return err
		}
		return grant.CheckLeaving(lb)
	}
	ro, err := typed[v1alpha1.Rollout](obj)
	if err != nil {
		return err
	}
	return grant.CheckRemoval(ro)
}
