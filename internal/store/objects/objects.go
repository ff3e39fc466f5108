// Package objects reads and writes pacer's objects on behalf of several writers.
package objects

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/transport/grace"
)

var conflictRetry = wait.Backoff{Steps: 12, Duration: time.Millisecond, Factor: 1.7, Jitter: 0.5}

// Client is one writer's view of the store. It reads its own writes, writes only what
// changed, and never overwrites another writer's part.
type Client struct {
	client.Client
	Namespace string

	live    client.Reader
	manager string
	journal Journal  // nil if no history is kept
	written sync.Map // types.UID to the resource version that this writer last stored
}

// New returns a Client that writes as manager. cached may lag; live must not.
func New(cached client.Client, live client.Reader, namespace, manager string) *Client {
	journal, _ := cached.(Journal)
	return &Client{Client: client.WithFieldOwner(cached, manager), live: live, Namespace: namespace, manager: manager, journal: journal}
}

// Live returns the reader that bypasses the cache.
func (c *Client) Live() client.Reader { return c.live }

// Fetch reads the named object from the cache, or from the store if the cache lacks this writer's last write.
func (c *Client) Fetch(ctx context.Context, name string, obj client.Object) error {
	key := types.NamespacedName{Namespace: c.Namespace, Name: name}
	if err := c.Get(ctx, key, obj); err != nil {
		return err
	}
	if version, ok := c.written.Load(obj.GetUID()); ok {
		if predates(obj, version.(string)) {
			return c.reread(ctx, obj)
		}
		c.written.CompareAndDelete(obj.GetUID(), version)
	}
	return nil
}

func (c *Client) predatesOwnWrite(obj client.Object) bool {
	version, ok := c.written.Load(obj.GetUID())
	return ok && predates(obj, version.(string))
}

func predates(obj client.Object, version string) bool {
	order, _ := resourceversion.CompareResourceVersion(obj.GetResourceVersion(), version)
	return order < 0
}

// Forget drops what is remembered of a deleted object.
func (c *Client) Forget(obj client.Object) { c.written.Delete(obj.GetUID()) }

// Edit applies change, which edits obj in place, and stores the result if it differs.
// After a conflict it rereads obj and calls change again.
func (c *Client) Edit(ctx context.Context, obj client.Object, change func() error) error {
	checked := func() error {
		before := CheckText(obj)
		if err := change(); err != nil || before != nil { // An object that is stored already must stay editable.
			return err
		}
		return refuseText(obj)
	}
	return c.edit(ctx, obj, whole, checked, func(ctx context.Context, before client.Object) error {
		c.noteSpec(before, obj)
		return c.Update(ctx, obj)
	})
}

// Create refuses text that kubectl could not print.
func (c *Client) Create(ctx context.Context, obj client.Object, opts ...client.CreateOption) error {
	if err := refuseText(obj); err != nil {
		return err
	}
	c.noteSpec(nil, obj)
	return c.Client.Create(ctx, obj, opts...)
}

func refuseText(obj client.Object) error {
	if err := CheckText(obj); err != nil {
		return apierrors.NewBadRequest(fmt.Sprintf("write %s: %v", obj.GetName(), err))
	}
	return nil
}

// EditStatus is Edit for the status.
func (c *Client) EditStatus(ctx context.Context, obj client.Object, change func() error) error {
	cleaned := func() error {
		defer cleanStatus(obj)
		defer keepChanges(obj)()
		return change()
	}
	return c.edit(ctx, obj, statusOf, cleaned, func(ctx context.Context, before client.Object) error {
		c.noteStatus(ctx, before, obj)
		return c.Status().Update(ctx, obj)
	})
}

// part picks what a write stores of an object.
type part func(client.Object) reflect.Value

func whole(obj client.Object) reflect.Value    { return reflect.ValueOf(obj).Elem() }
func statusOf(obj client.Object) reflect.Value { return whole(obj).FieldByName("Status") }

func (p part) same(a, b client.Object) bool {
	x, y := p(a).Addr().Interface(), p(b).Addr().Interface()
	return reflect.DeepEqual(x, y) || equality.Semantic.DeepEqual(x, y)
}

func (c *Client) edit(
	ctx context.Context, obj client.Object, written part, change func() error, store func(context.Context, client.Object) error,
) error {
	stale := c.predatesOwnWrite(obj) // Otherwise a change back to what obj says would pass for no change.
	return retry.RetryOnConflict(conflictRetry, func() error {
		if stale {
			if err := c.reread(ctx, obj); err != nil {
				return err
			}
		}
		stale = true
		before := obj.DeepCopyObject().(client.Object)
		if err := change(); err != nil {
			return err
		}
		if written.same(before, obj) {
			return nil
		}
		if err := grace.Run(ctx, func(ctx context.Context) error { return store(ctx, before) }); err != nil {
			return fmt.Errorf("write %s: %w", obj.GetName(), err)
		}
		c.written.Store(obj.GetUID(), obj.GetResourceVersion())
		return nil
	})
}

func (c *Client) reread(ctx context.Context, obj client.Object) error {
	key := client.ObjectKeyFromObject(obj)
	// Decoding into a used object would keep fields that the store no longer has.
	whole(obj).SetZero()
	return c.live.Get(ctx, key, obj)
}

// Balancers lists the LoadBalancer objects. They are shared with the cache and must not be changed.
func (c *Client) Balancers(ctx context.Context) ([]v1alpha1.LoadBalancer, error) {
	var list v1alpha1.LoadBalancerList
	if err := c.ListShared(ctx, &list); err != nil {
		return nil, fmt.Errorf("list LoadBalancers: %w", err)
	}
	return list.Items, nil
}

// ListShared lists the objects of the namespace. They are shared with the cache and must not be changed.
func (c *Client) ListShared(ctx context.Context, list client.ObjectList, among ...client.ListOption) error {
	return c.List(ctx, list, append(among, client.InNamespace(c.Namespace), client.UnsafeDisableDeepCopy)...)
}

// EditBalancers is EditStatus for every LoadBalancer. It goes on past a failure.
func (c *Client) EditBalancers(ctx context.Context, change func(*v1alpha1.LoadBalancer)) error {
	balancers, failures := c.Balancers(ctx)
	for i := range balancers {
		lb := &v1alpha1.LoadBalancer{}
		err := c.Fetch(ctx, balancers[i].Name, lb)
		if err == nil {
			err = c.EditStatus(ctx, lb, func() error { change(lb); return nil })
		}
		failures = errors.Join(failures, client.IgnoreNotFound(err))
	}
	return failures
}
