package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/controllers/rollout/strategy"
	"github.com/pacer-lb/pacer/sources/marathon"
)

var (
	errOvertaken = errors.New("the Rollout changed during the pass")
	errNotListed = errors.New("waiting for the first listing of Marathon's apps")
)

// Reconcile takes one step of one Rollout.
func (r *reconciler) Reconcile(ctx context.Context, name string) (reconcile.Result, error) {
	after, err := r.reconcile(ctx, name)
	switch {
	case errors.Is(err, errOvertaken):
		return reconcile.Result{RequeueAfter: time.Millisecond}, nil
	case err != nil && errors.Is(ctx.Err(), context.Canceled):
		return reconcile.Result{}, nil
	case err != nil:
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: after, Priority: r.priorityOf(ctx, name)}, nil
}

func (r *reconciler) reconcile(ctx context.Context, name string) (after time.Duration, err error) {
	ro := &v1alpha1.Rollout{}
	if err := r.store.Fetch(ctx, name, ro); client.IgnoreNotFound(err) != nil {
		return 0, err
	}
	if r.Enabled && atRest(ro) {
		if after, done, err := r.glance(ctx, ro); done || err != nil {
			return after, err
		}
	}

	ro = &v1alpha1.Rollout{}
	if err := r.store.Live().Get(ctx, types.NamespacedName{Namespace: r.Namespace, Name: name}, ro); apierrors.IsNotFound(err) {
		return r.release(ctx, name)
	} else if err != nil {
		return 0, fmt.Errorf("read the Rollout: %w", err)
	}
	if !r.Enabled {
		plan := strategy.Stall(ro, v1alpha1.ReasonRolloutsDisabled, "pacer acts on Rollouts only when it runs with --enable-rollouts")
		return 0, r.storeStatus(ctx, ro, plan.Status, false)
	}
	if ro.Status.Group == "" {
		r.claiming.Lock()
		defer r.claiming.Unlock()
	}
	plan, facts := r.decide(ctx, ro)
	return r.carryOut(ctx, ro, plan, facts.Services)
}

func atRest(ro *v1alpha1.Rollout) bool {
	phase := strategy.PhaseOf(ro, ro.Generation)
	return phase == v1alpha1.PhaseComplete || phase == v1alpha1.PhaseRolledBack
}

// glance answers from the caches, which is enough for a finished rollout that has nothing to do.
func (r *reconciler) glance(ctx context.Context, ro *v1alpha1.Rollout) (after time.Duration, done bool, err error) {
	r.claimants.Store(ro.Status.Group, ro.Name)
	facts, err := r.cachedFacts(ctx, ro.Status.Group)
	if errors.Is(err, errNotListed) {
		return time.Second, true, nil
	} else if err != nil {
		return 0, false, err
	}
	if r.askWatchers(ctx, ro, &facts) != nil {
		return 0, false, nil //nolint:nilerr // The full pass asks again, and puts the error in the status.
	}
	plan := strategy.Next(ro, facts, r.Options.Options)
	if plan.Status.Phase != ro.Status.Phase || len(plan.Writes)+len(plan.Calls) > 0 || changesTraffic(plan, facts.Services) {
		return 0, false, nil
	}
	return plan.After, true, r.storeStatus(ctx, ro, plan.Status, false)
}

func changesTraffic(plan *strategy.Plan, services []v1alpha1.LoadBalancerService) bool {
	return plan.Traffic != nil && slices.ContainsFunc(services, func(svc v1alpha1.LoadBalancerService) bool {
		spec := svc.Spec.DeepCopy()
		plan.Traffic.Apply(spec)
		return !equality.Semantic.DeepEqual(spec, &svc.Spec)
	})
}

func (r *reconciler) carryOut(ctx context.Context, ro *v1alpha1.Rollout, plan *strategy.Plan, services []v1alpha1.LoadBalancerService) (time.Duration, error) {
	acting := len(plan.Writes)+len(plan.Calls) > 0
	intent := *plan.Status.DeepCopy()
	if acting && !atRest(ro) {
		// The summary waits for the outcome, or a write that keeps failing would change it twice a pass.
		intent.ObservedGeneration, intent.Phase, intent.Conditions = ro.Status.ObservedGeneration, ro.Status.Phase, ro.Status.Conditions
	}
	if err := r.storeStatus(ctx, ro, intent, false); err != nil {
		return 0, err
	}

	var failure error
	for i := range services {
		if svc := &services[i]; plan.Traffic != nil {
			failure = errors.Join(failure, client.IgnoreNotFound(r.store.Edit(ctx, svc, func() error {
				plan.Traffic.Apply(&svc.Spec)
				return nil
			})))
		}
	}
	switch {
	case !acting:
		return plan.After, failure
	case failure != nil && len(plan.Writes) > 0:
		plan.Failed(0, strategy.NotMade, failure)
	case r.write(ctx, ro, plan):
		r.retries.Forget(ro.Name)
	default:
		plan.After = r.retries.When(ro.Name)
	}
	r.makeCalls(ctx, plan)
	return plan.After, errors.Join(failure, r.storeStatus(ctx, ro, plan.Status, true))
}

// storeStatus fails if the Rollout is no longer as it was read, so that a step never rests on an
// old spec and two replicas never take the same one. An outcome may outlive a change of the spec.
func (r *reconciler) storeStatus(ctx context.Context, ro *v1alpha1.Rollout, status v1alpha1.RolloutStatus, outcome bool) error {
	before := ro.DeepCopy()
	err := r.store.EditStatus(ctx, ro, func() error {
		if ro.ResourceVersion != before.ResourceVersion &&
			(!outcome || ro.UID != before.UID || !equality.Semantic.DeepEqual(ro.Status, before.Status)) {
			return errOvertaken
		}
		ro.Status = *status.DeepCopy()
		return nil
	})
	if apierrors.IsNotFound(err) {
		return errOvertaken
	} else if err != nil {
		return err
	}
	was, is := meta.FindStatusCondition(before.Status.Conditions, v1alpha1.ConditionReady), meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	if is != nil && (was == nil || was.Reason != is.Reason) {
		log.FromContext(ctx).Info("The rollout changed state", "phase", status.Phase, "reason", is.Reason, "message", is.Message)
	}
	if was, is := before.Status.Defaults, status.Defaults; is != nil && is.TurnAt != nil && (was == nil || !is.TurnAt.Equal(was.TurnAt)) {
		log.FromContext(ctx).Info("Starting its turn with the changed shared defaults", "revision", is.TurnRevision)
	}
	return nil
}

// release gives the tasks that a deleted Rollout had drained their traffic back. Its apps stay as they are.
func (r *reconciler) release(ctx context.Context, name string) (after time.Duration, err error) {
	r.retries.Forget(name)
	for _, watcher := range r.Watchers {
		if watcher, ok := watcher.(interface{ forget(name string) }); ok {
			watcher.forget(name)
		}
	}
	r.claimants.Range(func(group, _ any) bool {
		r.claimants.CompareAndDelete(group, name)
		return true
	})
	var services v1alpha1.LoadBalancerServiceList
	if err := r.store.List(ctx, &services, client.InNamespace(r.Namespace), client.MatchingFields{requesterIndex: name}); err != nil {
		return 0, fmt.Errorf("list the services with drains: %w", err)
	}
	var errs []error
	for i := range services.Items {
		svc := &services.Items[i]
		if r.mayBeKilling(svc) {
			after = time.Second
			continue
		}
		dead, err := r.deadMembers(ctx, svc)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		errs = append(errs, client.IgnoreNotFound(r.store.Edit(ctx, svc, func() error {
			svc.Spec.Drain = slices.DeleteFunc(svc.Spec.Drain, func(d v1alpha1.Drain) bool {
				ours := d.RequestedBy == strategy.Requester(name)
				if ours && dead[d.TaskID] {
					after = time.Second // Without its drain, the member would get traffic until it is removed.
					return false
				} else if ours {
					log.FromContext(ctx).Info("Calling off a drain of a deleted Rollout", "service", svc.Name, "task", d.TaskID)
				}
				return ours
			})
			return nil
		})))
	}
	return after, errors.Join(errs...)
}

// deadMembers asks Marathon which of a service's tasks no longer serve.
func (r *reconciler) deadMembers(ctx context.Context, svc *v1alpha1.LoadBalancerService) (map[string]bool, error) {
	dead := map[string]bool{}
	for _, set := range svc.Spec.MemberSets {
		for _, member := range set.Members {
			dead[member.TaskID] = true
		}
	}
	for _, group := range groupOf(svc) {
		apps, _ := r.source.Group(group)
		for _, cached := range apps {
			app, err := r.marathon.App(ctx, cached.ID)
			if errors.Is(err, marathon.ErrAppGone) {
				continue
			} else if err != nil {
				return nil, fmt.Errorf("read %s from Marathon: %w", cached.ID, err)
			}
			for i := range app.Tasks {
				if app.Tasks[i].Serving() {
					delete(dead, app.Tasks[i].ID)
				}
			}
		}
	}
	return dead, nil
}

// mayBeKilling reports whether a service's drained tasks may be dying, though they read as running.
func (r *reconciler) mayBeKilling(svc *v1alpha1.LoadBalancerService) bool {
	return slices.ContainsFunc(groupOf(svc), func(group string) bool {
		apps, synced := r.source.Group(group)
		return !synced || slices.ContainsFunc(apps, func(app *marathon.App) bool { return len(app.Deployments) > 0 && len(app.Tasks) > app.Instances })
	})
}
