package app

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

const keyIndex = "app.key"

type queue = workqueue.TypedRateLimitingInterface[string]

// keysOf returns the groups that an object depends on. One that depends on none has a key
// of its own, as it still needs a status when no device takes it.
func keysOf(obj client.Object) []string {
	spec := &obj.(*v1alpha1.LoadBalancerService).Spec
	from := spec.MembersFrom()
	switch {
	case from == nil:
		return []string{"object:" + obj.GetName()}
	case spec.Source != nil && spec.Source.Group != from.App:
		return []string{spec.Source.Group, from.App}
	}
	return []string{from.App}
}

func (r *reconciler) storedKeys(ctx context.Context) ([]string, error) {
	var stored v1alpha1.LoadBalancerServiceList
	if err := r.store.List(ctx, &stored, client.InNamespace(r.opts.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list services: %w", err)
	}
	var keys []string
	for i := range stored.Items {
		keys = append(keys, keysOf(&stored.Items[i])...)
	}
	return keys, nil
}

// onService queues the spec changes of other writers.
func (r *reconciler) onService() handler.TypedEventHandler[client.Object, string] {
	add := func(q queue, obj client.Object) {
		for _, key := range keysOf(obj) {
			q.Add(key)
		}
	}
	return handler.TypedFuncs[client.Object, string]{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) {
			if !r.echoes.ownCreation(e.Object) {
				add(q, e.Object)
			}
		},
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
			old, now := e.ObjectOld, e.ObjectNew
			if awaitsMonitors(now.(*v1alpha1.LoadBalancerService)) {
				add(q, now)
			}
			if old.GetUID() == now.GetUID() &&
				(old.GetGeneration() == now.GetGeneration() || r.echoes.ownUpdate(now) && slices.Equal(keysOf(old), keysOf(now))) {
				return
			}
			add(q, old)
			add(q, now)
		},
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) {
			name := e.Object.GetName()
			r.store.Forget(e.Object)
			r.echoes.forget(keysOf(e.Object)[0], name)
			r.ledger.settle(name, nil)
			r.problems.set(name, 0)
			add(q, e.Object)
		},
	}
}

// onBalancer follows releases, orphans, and what each device serves.
func (r *reconciler) onBalancer() handler.TypedEventHandler[client.Object, string] {
	changed := func(ctx context.Context, oldObj, nowObj client.Object) {
		old, now := oldObj.(*v1alpha1.LoadBalancer), nowObj.(*v1alpha1.LoadBalancer)
		signal(r.board.changed)
		if !slices.Equal(old.Spec.Release, now.Spec.Release) {
			signal(r.ledger.changed)
		}
		if !r.source.Health().Synced {
			return // Everything is queued after the first listing.
		}
		var keys []string
		if !slices.Equal(old.Status.Orphans, now.Status.Orphans) || len(old.Status.Inherited) != len(now.Status.Inherited) {
			f := r.facts()
			for _, key := range f.orphans([]v1alpha1.LoadBalancer{*now}, "") {
				keys = append(keys, key)
			}
			if balancers, err := r.store.Balancers(ctx); err == nil {
				r.ledger.keepBuried(f.orphans(balancers, ""))
			}
			signal(r.ledger.changed)
		}
		if old.Status.Driver != now.Status.Driver ||
			!slices.Equal(old.Status.Partitions, now.Status.Partitions) || !slices.Equal(old.Status.Groups, now.Status.Groups) {
			stored, err := r.storedKeys(ctx)
			if err != nil && ctx.Err() == nil {
				r.log.Error(err, "Cannot tell which services have lost their device")
			}
			keys = append(keys, stored...)
		}
		r.enqueue(handler.LowPriority, keys)
	}
	return handler.TypedFuncs[client.Object, string]{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, _ queue) {
			if !e.IsInInitialList {
				changed(ctx, &v1alpha1.LoadBalancer{}, e.Object)
			}
		},
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, _ queue) { changed(ctx, e.ObjectOld, e.ObjectNew) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, _ queue) {
			r.store.Forget(e.Object)
			changed(ctx, e.Object, &v1alpha1.LoadBalancer{})
		},
	}
}

// echoes tells the reconciler's own writes from others' when the watch reports them. A write
// is noted before it is made, as its event can beat its reply. If another writer takes that
// generation first, ours conflicts and is decided again with theirs in view.
type echoes struct {
	mu          sync.Mutex
	generations map[string]int64
	// creations holds names by key.
	creations map[string][]string
}

func (e *echoes) writing(key string, svc *v1alpha1.LoadBalancerService) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if svc.ResourceVersion == "" {
		e.creations[key] = append(e.creations[key], svc.Name)
	} else {
		e.generations[svc.Name] = svc.Generation + 1
	}
}

// expectCreations has the group visited again for each new object that the cache has yet to see.
func (e *echoes) expectCreations(key string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.creations, key)
}

func (e *echoes) forget(key, name string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.generations, name)
	delete(e.creations, key)
}

func (e *echoes) ownCreation(obj client.Object) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	key := keysOf(obj)[0]
	i := slices.Index(e.creations[key], obj.GetName())
	if i < 0 {
		return false
	}
	if e.creations[key] = slices.Delete(e.creations[key], i, i+1); len(e.creations[key]) == 0 {
		delete(e.creations, key)
	}
	return obj.GetGeneration() == 1
}

func (e *echoes) ownUpdate(obj client.Object) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	generation, ok := e.generations[obj.GetName()]
	if ok && generation <= obj.GetGeneration() {
		delete(e.generations, obj.GetName())
	}
	return ok && generation == obj.GetGeneration()
}
