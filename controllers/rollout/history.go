package rollout

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/controllers/internal/steps"
	"github.com/pacer-lb/pacer/internal/core/history"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/store/envs"
	"github.com/pacer-lb/pacer/internal/store/revisions"
)

// recordHistory gives the next status its history, and stores the definitions that this newly lists.
func (r *reconciler) recordHistory(ctx context.Context, ro *v1alpha1.Rollout, next *v1alpha1.RolloutStatus) error {
	if !r.Enabled {
		return nil
	}
	if history.Turns(&ro.Status, next) {
		opened, err := envs.Open(ctx, r.store, ro)
		if errors.Is(err, envs.ErrLost) {
			return nil // The status that says so must still be stored.
		} else if err != nil {
			return err
		}
		ro = opened
	}
	entries, added := history.Record(ro, next, r.now())
	for _, revision := range added {
		err := revisions.Save(ctx, r.store, ro, next.App, revision)
		if isRefusal(err) {
			log.FromContext(ctx).Error(err, "The history lacks a definition, so undo --to cannot go to it")
		} else if err != nil {
			return err
		}
	}
	next.History = entries
	return nil
}

// isRefusal reports whether a quota, a Role or a missing CRD is in the way. That must not hold up a deploy, or a rollback.
func isRefusal(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || meta.IsNoMatchError(err)
}

// announce follows the write of a status. Only one write can make a given change, so nothing is told twice.
func (r *reconciler) announce(ctx context.Context, before, stored *v1alpha1.Rollout) error {
	if r.Notify != nil && !r.DryRun {
		for _, line := range history.News(before, &stored.Status) {
			r.Notify(line)
		}
	}
	if !r.Enabled || !history.Turns(&before.Status, &stored.Status) {
		return nil
	}
	if err := revisions.DropUnlisted(ctx, r.store, stored); !isRefusal(err) {
		return err
	}
	return nil // The next turn tries again.
}

// recall reads the version that a waiting undo asks for. The core refuses the request if there is none.
func (r *reconciler) recall(ctx context.Context, ro *v1alpha1.Rollout, facts *strategy.Facts) (err error) {
	request := ro.Spec.Request
	if request == nil || request.Token != ro.Status.RequestToken {
		return nil
	}
	if entry := history.Find(ro.Status.History, request.To); entry != nil {
		facts.Recalled, err = revisions.Load(ctx, r.store, ro, entry)
	}
	if errors.Is(err, revisions.ErrLost) || isRefusal(err) {
		return nil
	}
	return err
}

// queueOwners finds the Rollouts that were deleted while pacer was away, so that their definitions go too.
func (r *reconciler) queueOwners(ctx context.Context, q steps.Queue) error {
	if !r.Enabled {
		return nil
	}
	go func() {
		names, err := revisions.Owners(ctx, r.store)
		if err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot look for the history of deleted Rollouts")
		}
		for _, name := range names {
			q.Add(name)
		}
	}()
	return nil
}
