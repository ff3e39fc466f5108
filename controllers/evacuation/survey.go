package evacuation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/clearing"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/strategy"
)

const (
	// surveyInterval paces a scan of the caches, which runs only while there is an Evacuation.
	surveyInterval = time.Second
	// farInterval takes its place while no host's time has come, as a window may be weeks off.
	farInterval  = 10 * time.Second
	podsInterval = 30 * time.Second
)

// surveyor writes the status of every Evacuation in one pass, as they share one scan of the tasks.
type surveyor struct {
	*shared
	watcher *Watcher

	// Pods are in no cache, and no event tells of them.
	pods     map[string][]v1alpha1.AppAtRisk
	podsErr  error
	podsRead time.Time
}

func (s *surveyor) Reconcile(ctx context.Context, _ string) (reconcile.Result, error) {
	var all v1alpha1.EvacuationList
	if err := s.store.ListShared(ctx, &all); err != nil {
		return reconcile.Result{}, fmt.Errorf("list Evacuations: %w", err)
	}
	claims, err := s.claims(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	if len(all.Items) == 0 {
		apps, _ := s.source.Apps()
		s.watcher.announce(nil, apps, claims)
		publish(nil)
		return reconcile.Result{}, nil
	}

	var errs []error
	var surveyed []*v1alpha1.Evacuation
	for i := range all.Items {
		e := &v1alpha1.Evacuation{}
		if err := s.store.Fetch(ctx, all.Items[i].Name, e); err != nil {
			errs = append(errs, client.IgnoreNotFound(err))
			continue
		}
		surveyed = append(surveyed, e)
	}
	now := time.Now()
	inv, afresh := s.takeInventory(ctx, false), false
	s.watcher.announce(strategy.HostsOf(all.Items, now), inv.Apps, claims)
	for _, e := range surveyed {
		status := s.describe(ctx, e, inv, claims, now)
		if isClear(status) && (!isClear(e.Status) || e.Status.ObservedGeneration != e.Generation) && !afresh {
			// Someone may switch the host off on this word, so it rests on a listing newer than the request.
			afresh = true
			inv = s.takeInventory(ctx, afresh)
			status = s.describe(ctx, e, inv, claims, now)
		}
		errs = append(errs, s.storeStatus(ctx, e, status))
	}
	publish(surveyed)
	if err := errors.Join(errs...); err != nil && ctx.Err() == nil {
		return reconcile.Result{}, err
	}
	if inv.Doubt != "" {
		return reconcile.Result{RequeueAfter: surveyInterval}, nil
	}
	return reconcile.Result{RequeueAfter: nextSurvey(surveyed, now)}, nil
}

func nextSurvey(all []*v1alpha1.Evacuation, now time.Time) time.Duration {
	after := farInterval
	for _, e := range all {
		since, _ := e.Due(now)
		after = min(after, max(since.Sub(now), surveyInterval))
	}
	return after
}

func isClear(status v1alpha1.EvacuationStatus) bool {
	return meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionClear)
}

func (s *surveyor) storeStatus(ctx context.Context, e *v1alpha1.Evacuation, status v1alpha1.EvacuationStatus) error {
	was := meta.FindStatusCondition(e.Status.Conditions, v1alpha1.ConditionClear)
	is := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionClear)
	if was == nil || was.Reason != is.Reason {
		log.FromContext(ctx).Info("The host changed state", "host", e.Spec.Host, "reason", is.Reason, "message", is.Message)
	}
	uid := e.UID
	return client.IgnoreNotFound(s.store.EditStatus(ctx, e, func() error {
		if e.UID == uid {
			e.Status = *status.DeepCopy()
		}
		return nil
	}))
}

// describe returns an Evacuation's next status, and starts the Relocations that are due.
func (s *surveyor) describe(
	ctx context.Context, stored *v1alpha1.Evacuation, inv *clearing.Inventory, claims map[string]*v1alpha1.Rollout, now time.Time,
) v1alpha1.EvacuationStatus {
	e := stored.DeepCopy()
	var resolved netip.Addr
	if names := e.Names(); inv.NeedsAddress(names) {
		resolved = s.resolve(ctx, names[0])[0].HostAddr
	}
	e.Status.Aliases = inv.Aliases(e, resolved)
	_, due := e.Due(now)
	var apps []v1alpha1.AppAtRisk
	for _, host := range clearing.Hosts(e) {
		for _, on := range inv.Tenants[host] {
			entry, relocate := s.policy.Outlook(on, claims[labels.Group(on.App)], due)
			if relocate {
				s.ensureRelocation(ctx, &entry)
			}
			apps = append(apps, entry)
		}
	}
	inv.Describe(e, apps, now, s.source.Health().Synced)
	return e.Status
}

// ensureRelocation also puts the Relocation's progress in the entry.
func (s *surveyor) ensureRelocation(ctx context.Context, entry *v1alpha1.AppAtRisk) {
	relocation := &v1alpha1.Relocation{Spec: v1alpha1.RelocationSpec{App: entry.App}}
	relocation.Namespace, relocation.Name = s.Namespace, clearing.ObjectName(entry.App)
	err := s.store.Get(ctx, client.ObjectKeyFromObject(relocation), relocation)
	if apierrors.IsNotFound(err) {
		err = client.IgnoreAlreadyExists(s.store.Create(ctx, relocation))
	}
	if err != nil {
		entry.Message = "cannot record its move: " + err.Error()
		return
	}
	entry.Message, entry.Blocked = cmp.Or(relocation.Status.Message, entry.Message), relocation.Status.Blocked
}
