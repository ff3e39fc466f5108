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
	"github.com/pacer-lb/pacer/internal/core/services"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

const keyIndex = "app.key"

type keyQueue = workqueue.TypedRateLimitingInterface[string]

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

// storedServices returns the cache's own objects, which must not be changed.
func (r *reconciler) storedServices(ctx context.Context, filters ...client.ListOption) ([]v1alpha1.LoadBalancerService, error) {
	var stored v1alpha1.LoadBalancerServiceList
	if err := r.store.ListShared(ctx, &stored, filters...); err != nil {
		return nil, fmt.Errorf("list services: %w", err)
	}
	return stored.Items, nil
}

func (r *reconciler) storedKeys(ctx context.Context) (keys []string, err error) {
	stored, err := r.storedServices(ctx)
	for i := range stored {
		keys = append(keys, keysOf(&stored[i])...)
	}
	return keys, err
}

// onService queues the spec changes of other writers.
func (r *reconciler) onService() handler.TypedEventHandler[client.Object, string] {
	add := func(q keyQueue, obj client.Object) {
		for _, key := range keysOf(obj) {
			q.Add(key)
		}
	}
	return handler.TypedFuncs[client.Object, string]{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q keyQueue) {
			if !r.ownWrites.isCreation(e.Object) {
				add(q, e.Object)
			}
		},
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q keyQueue) {
			old, now := e.ObjectOld, e.ObjectNew
			if services.AwaitsMonitors(now.(*v1alpha1.LoadBalancerService)) {
				add(q, now)
			}
			if old.GetUID() == now.GetUID() &&
				(old.GetGeneration() == now.GetGeneration() || r.ownWrites.isUpdate(now) && slices.Equal(keysOf(old), keysOf(now))) {
				return
			}
			add(q, old)
			add(q, now)
		},
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, q keyQueue) {
			name := e.Object.GetName()
			r.store.Forget(e.Object)
			r.ownWrites.forget(keysOf(e.Object)[0], name)
			r.verdicts.replace(name, nil)
			r.problems.set(name, 0)
			add(q, e.Object)
		},
	}
}

// onBalancer follows releases, orphans, and what each device serves.
func (r *reconciler) onBalancer() handler.TypedEventHandler[client.Object, string] {
	changed := func(ctx context.Context, oldObj, nowObj client.Object) {
		old, now := oldObj.(*v1alpha1.LoadBalancer), nowObj.(*v1alpha1.LoadBalancer)
		signal(r.conditions.changed)
		if !slices.Equal(old.Spec.Release, now.Spec.Release) {
			signal(r.verdicts.changed)
		}
		if !r.source.Health().Synced {
			return // Everything is queued after the first listing.
		}
		var keys []string
		if !slices.Equal(old.Status.Orphans, now.Status.Orphans) || len(old.Status.Inherited) != len(now.Status.Inherited) {
			f := r.facts()
			for _, orphan := range f.Orphans([]v1alpha1.LoadBalancer{*now}, "") {
				keys = append(keys, orphan.Group)
			}
			if balancers, err := r.store.Balancers(ctx); err == nil {
				listed := f.Orphans(balancers, "")
				for name := range r.retiredOrphans.Range {
					if _, ok := listed[name.(string)]; !ok {
						r.retiredOrphans.Delete(name)
					}
				}
			}
			signal(r.verdicts.changed)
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
		CreateFunc: func(ctx context.Context, e event.CreateEvent, _ keyQueue) {
			if !e.IsInInitialList {
				changed(ctx, &v1alpha1.LoadBalancer{}, e.Object)
			}
		},
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, _ keyQueue) { changed(ctx, e.ObjectOld, e.ObjectNew) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, _ keyQueue) {
			r.store.Forget(e.Object)
			changed(ctx, e.Object, &v1alpha1.LoadBalancer{})
		},
	}
}

// leadApps mirrors, by group, the app that a Rollout's status takes the settings from.
type leadApps struct{ apps sync.Map }

func (l *leadApps) of(group string) workload.AppID {
	app, _ := l.apps.Load(group)
	id, _ := app.(string)
	return workload.AppID(id)
}

func (l *leadApps) handler() handler.TypedEventHandler[client.Object, string] {
	note := func(obj client.Object, q keyQueue) {
		status := &obj.(*v1alpha1.Rollout).Status
		if status.Group == "" {
			return
		}
		if before, _ := l.apps.Swap(status.Group, status.SettingsFrom); before != status.SettingsFrom {
			q.Add(status.Group)
		}
	}
	return handler.TypedFuncs[client.Object, string]{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q keyQueue) { note(e.Object, q) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q keyQueue) { note(e.ObjectNew, q) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, q keyQueue) {
			if status := &e.Object.(*v1alpha1.Rollout).Status; l.apps.CompareAndDelete(status.Group, status.SettingsFrom) {
				q.Add(status.Group)
			}
		},
	}
}
