package device

import (
	"context"
	"slices"
	"time"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/store/objects"
)

// watch calls changed for every event of one kind, with nil for the side that is missing, and returns once it has seen all that exist.
func watch[T any, P interface {
	*T
	client.Object
}](ctx context.Context, informers cache.Informers, changed func(before, after P, initial bool)) error {
	informer, err := informers.GetInformer(ctx, P(new(T)))
	if err != nil {
		return err
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    func(obj any, initial bool) { changed(nil, obj.(P), initial) },
		UpdateFunc: func(before, after any) { changed(before.(P), after.(P), false) },
		DeleteFunc: func(obj any) {
			if missed, ok := obj.(toolscache.DeletedFinalStateUnknown); ok {
				obj = missed.Obj
			}
			changed(obj.(P), nil, false)
		},
	})
	if err != nil {
		return err
	}
	select {
	case <-registration.HasSyncedChecker().Done():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// watchStore returns once the driver knows every stored service, which it must before it judges what is an orphan or a clash.
func (l *loop) watchStore(ctx context.Context, informers cache.Informers) error {
	crd, _ := readCRD(ctx, l.store) // Unread, its id stays empty.
	l.deletions.crd = crd.UID
	if err := watch(ctx, informers, l.serviceChanged); err != nil {
		return err
	}
	return watch(ctx, informers, func(before, after *v1alpha1.LoadBalancer, initial bool) {
		l.balancerChanged(ctx, before, after, initial)
	})
}

func (l *loop) serviceChanged(before, after *v1alpha1.LoadBalancerService, initial bool) {
	if after == nil {
		l.store.Forget(before)
		l.deletions.noteDeleted(before, l.name)
		l.driver.Forget(before.Name)
		l.backlog.setGroup(before.Name, "")
		if before.Spec.State == v1alpha1.StateAbsent {
			l.storeCheck.forget(before.Name)
		}
		l.invalidateSurvey()
		l.enqueue(priorityChange, before.Name)
		return
	}
	if before != nil && before.UID == after.UID && before.Generation == after.Generation && sameOrigin(before, after) {
		return
	}
	l.want(after)
	l.backlog.setGroup(after.Name, objects.GroupOf(after))
	l.retries.Forget(after.Name)
	announced := !initial && l.noteEvent(before, after)
	switch {
	case before == nil:
		l.deletions.cancel(after.Name)
		l.invalidateSurvey()
		// A service found by a listing is part of a first sync, which no change should wait behind.
		if initial || (after.Spec.Source != nil && !announced) {
			l.enqueue(prioritySweep, after.Name)
		} else {
			l.enqueue(priorityChange, after.Name)
		}
	case losesMember(before.Spec.MemberSets, after.Spec.MemberSets):
		l.enqueue(priorityRemoval, after.Name)
	default:
		l.enqueue(priorityChange, after.Name)
	}
}

// sameOrigin compares the marks by which a new store decides what to withhold.
func sameOrigin(before, after *v1alpha1.LoadBalancerService) bool {
	same := func(mark string) bool { return before.Annotations[mark] == after.Annotations[mark] }
	return same(v1alpha1.AskedAnnotation) && same(v1alpha1.RestoredAnnotation) && same(v1alpha1.RestoredWeightsAnnotation)
}

// noteEvent reports whether a Marathon event is behind a change. The annotation outlives its change, so only a new value counts.
func (l *loop) noteEvent(before, after *v1alpha1.LoadBalancerService) bool {
	stamp := after.Annotations[v1alpha1.EventTimeAnnotation]
	at, err := time.Parse(time.RFC3339Nano, stamp)
	if err != nil || (before != nil && before.Annotations[v1alpha1.EventTimeAnnotation] == stamp) {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, older := l.eventTimes[after.Name]; !older {
		l.eventTimes[after.Name] = at
	}
	return true
}

func losesMember(before, after []v1alpha1.MemberSet) bool {
	endpoint := func(m v1alpha1.Member) v1alpha1.Member { return v1alpha1.Member{Address: m.Address, Port: m.Port} }
	kept := map[v1alpha1.Member]bool{}
	for _, set := range after {
		for _, m := range set.Members {
			kept[endpoint(m)] = true
		}
	}
	return slices.ContainsFunc(before, func(set v1alpha1.MemberSet) bool {
		return slices.ContainsFunc(set.Members, func(m v1alpha1.Member) bool { return !kept[endpoint(m)] })
	})
}

func (l *loop) balancerChanged(ctx context.Context, before, after *v1alpha1.LoadBalancer, initial bool) {
	// Every service's conditions depend on which devices there are, and on which of them serve.
	all := changesSummaries(before, after)
	if after != nil && after.Name == l.name {
		if initial && after.Status.Unsaved {
			l.driver.MarkUnsaved()
		}
		l.mu.Lock()
		if initial {
			l.drift = slices.Clone(after.Status.Drift)
		}
		if l.paused != after.Spec.Paused {
			l.log.Info("The pause was changed", "paused", after.Spec.Paused)
			l.paused = after.Spec.Paused
			all = true
		}
		l.mu.Unlock()
	}
	wake(l.changed)
	if all && !initial {
		for _, svc := range cachedServices(ctx, l.store) {
			l.enqueue(prioritySweep, svc.Name)
		}
	}
}

// cachedServices returns the stored services. They are shared with the cache and must not be changed.
func cachedServices(ctx context.Context, store *objects.Client) []v1alpha1.LoadBalancerService {
	var list v1alpha1.LoadBalancerServiceList
	if err := store.ListShared(ctx, &list); err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Cannot list the services")
	}
	return list.Items
}

func (l *loop) invalidateSurvey() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.surveyed = false
}
