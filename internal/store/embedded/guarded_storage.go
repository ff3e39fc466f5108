package embedded

import (
	"context"
	"fmt"

	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/storage"

	"github.com/pacer-lb/pacer/internal/core/rights"
)

// guardedStorage holds a named token to its own objects. It sits below the API's handlers, so that
// every way to an object passes it: a list, a table, a watch, a scale, and a patch whose error would quote the object.
// A deletion begins with a Get.
type guardedStorage struct {
	storage.Interface
	guard    *guard
	resource string
}

func (s guardedStorage) Get(ctx context.Context, key string, opts storage.GetOptions, into runtime.Object) error {
	if err := s.Interface.Get(ctx, key, opts, into); err != nil {
		return err
	}
	if s.resource == archives {
		return hideRecords(ctx, into)
	}
	if s.hides(ctx) {
		hideCredentials(into)
	}
	return s.checkReach(ctx, into)
}

func (s guardedStorage) GetList(ctx context.Context, key string, opts storage.ListOptions, into runtime.Object) error {
	switch err := s.Interface.GetList(ctx, key, s.narrow(ctx, opts), into); {
	case err != nil:
		return err
	case s.resource == archives:
		return hideRecords(ctx, into)
	case !s.hides(ctx):
		return nil
	}
	return apimeta.EachListItem(into, func(item runtime.Object) error {
		hideCredentials(item)
		return nil
	})
}

func (s guardedStorage) Watch(ctx context.Context, key string, opts storage.ListOptions) (watch.Interface, error) {
	w, err := s.Interface.Watch(ctx, key, s.narrow(ctx, opts))
	if err != nil || !s.hides(ctx) {
		return w, err
	}
	return watchHidden(ctx, w), nil
}

// hides is true only for a role that cannot write, so that a stand-in is never stored. The fleet's old token feeds HAProxies.
func (s guardedStorage) hides(ctx context.Context) bool {
	grant, named := grantOf(ctx)
	return named && grant.Role == rights.Viewer && grant.Name != sharedTokenName && s.resource == services
}

func (s guardedStorage) Create(ctx context.Context, key string, obj, out runtime.Object, ttl uint64) error {
	defer s.lock(ctx)()
	if err := s.admit(ctx, nil, obj); err != nil {
		return err
	}
	return s.Interface.Create(ctx, key, obj, out, ttl)
}

func (s guardedStorage) GuaranteedUpdate(ctx context.Context, key string, out runtime.Object, ignoreNotFound bool,
	preconditions *storage.Preconditions, update storage.UpdateFunc, cached runtime.Object,
) error {
	defer s.lock(ctx)()
	guarded := func(old runtime.Object, meta storage.ResponseMeta) (runtime.Object, *uint64, error) {
		if err := s.checkReach(ctx, old); err != nil {
			return nil, nil, err
		}
		next, ttl, err := update(old, meta)
		if err != nil {
			return nil, nil, err
		}
		if !isStored(old) {
			old = nil
		}
		return next, ttl, s.admit(ctx, old, next)
	}
	return s.Interface.GuaranteedUpdate(ctx, key, out, ignoreNotFound, preconditions, guarded, cached)
}

// isStored is false of the empty object that stands for a missing one.
func isStored(obj runtime.Object) bool { return obj.(*unstructured.Unstructured).GetName() != "" }

func (s guardedStorage) checkReach(ctx context.Context, obj runtime.Object) error {
	grant, _ := grantOf(ctx)
	if !grant.Limited() || !isStored(obj) || s.guard.covers(ctx, grant, s.resource, obj) {
		return nil
	}
	return forbidden(s.resource, obj.(*unstructured.Unstructured).GetName(), fmt.Errorf("%s does not reach it", grant))
}

// narrow adds the grant's reach to a selector, so pages stay full and a watch sees an object leave.
func (s guardedStorage) narrow(ctx context.Context, opts storage.ListOptions) storage.ListOptions {
	grant, _ := grantOf(ctx)
	if !grant.Limited() {
		return opts
	}
	asked, inReach := opts.Predicate, labels.Set{"reach": "in"}
	opts.Predicate.Label, opts.Predicate.Field = inReach.AsSelector(), fields.Everything()
	opts.Predicate.GetAttrs = func(obj runtime.Object) (labels.Set, fields.Set, error) {
		matches, err := asked.Matches(obj)
		if err != nil || !matches || !s.guard.covers(ctx, grant, s.resource, obj) {
			return nil, nil, err
		}
		return inReach, nil, nil
	}
	return opts
}

// lock makes the writes that are checked take turns. pacer's own and the fleet's claim nothing, and never wait for it.
func (s guardedStorage) lock(ctx context.Context) (unlock func()) {
	if grant, named := grantOf(ctx); !named || grant.Unrestricted() || grant.Role == rights.Member {
		return func() {}
	}
	s.guard.writing.Lock()
	return s.guard.writing.Unlock
}

// admit checks a write, and notes who made it. old is nil for a new object.
func (s guardedStorage) admit(ctx context.Context, old, next runtime.Object) error {
	if grant, named := grantOf(ctx); named && !grant.Unrestricted() {
		if err := s.guard.checkWrite(ctx, grant, s.resource, old, next); err != nil {
			return err
		}
	}
	if s.resource == rollouts {
		before, _ := old.(*unstructured.Unstructured)
		stampRequester(ctx, before, next.(*unstructured.Unstructured))
		signFields(ctx, before, next.(*unstructured.Unstructured))
	}
	return noteWrite(ctx, s.resource, old, next.(*unstructured.Unstructured))
}
