package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/controllers/internal/steps"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/store/envs"
	"github.com/pacer-lb/pacer/internal/store/revisions"
)

var (
	errNotListed    = errors.New("waiting for the first listing of Marathon's apps")
	errNoDeviceRead = errors.New("waiting for the first reading of the app's load balancer")
)

// Reconcile takes one step of one Rollout.
func (r *reconciler) Reconcile(ctx context.Context, name string) (reconcile.Result, error) {
	after, err := r.reconcile(ctx, name)
	result, failure := steps.Result(ctx, after, err)
	if err == nil {
		result.Priority = r.priorityOf(ctx, name)
	}
	return result, failure
}

func (r *reconciler) reconcile(ctx context.Context, name string) (after time.Duration, err error) {
	ro := &v1alpha1.Rollout{}
	if err := r.store.Fetch(ctx, name, ro); client.IgnoreNotFound(err) != nil {
		return 0, err
	}
	if r.Enabled && strategy.AtRest(strategy.PhaseOf(ro, ro.Generation)) {
		if after, done, err := r.passFromCaches(ctx, ro); done || err != nil {
			return after, err
		}
	}

	ro = &v1alpha1.Rollout{}
	if err := r.store.Live().Get(ctx, client.ObjectKey{Namespace: r.Namespace, Name: name}, ro); apierrors.IsNotFound(err) {
		return r.release(ctx, name)
	} else if err != nil {
		return 0, fmt.Errorf("read the Rollout: %w", err)
	}
	if !r.Enabled {
		const message = "pacer acts on Rollouts only when it runs with --enable-rollouts"
		plan := strategy.Stall(ro, r.now(), v1alpha1.ReasonRolloutsDisabled, message)
		return 0, r.storeStatus(ctx, ro, plan.Status, false)
	}
	if ro.Status.Group == "" {
		r.claiming.Lock()
		defer r.claiming.Unlock()
	}
	plan, facts := r.decide(ctx, ro)
	if after, err = r.carryOut(ctx, ro, plan, facts.Services); err != nil {
		return 0, err
	}
	// It may have been deleted and made anew, for another app, before any pass saw it gone.
	again, err := r.runner.CallOff(ctx, strategy.Rollouts.Requester(name), ro.Status.Group)
	return cmp.Or(after, again), err
}

// passFromCaches answers from the caches, which is enough for a finished rollout that has nothing to do.
func (r *reconciler) passFromCaches(ctx context.Context, ro *v1alpha1.Rollout) (after time.Duration, done bool, err error) {
	r.claimants.Store(ro.Status.Group, ro.Name)
	facts, err := r.cachedFacts(ctx, ro.Status.Group)
	if errors.Is(err, errNotListed) {
		return time.Second, true, nil
	} else if err != nil {
		return 0, false, err
	}
	opened, err := envs.Open(ctx, r.store, ro)
	if err != nil || r.askWatchers(ctx, opened, &facts) != nil {
		return 0, false, nil //nolint:nilerr // The full pass asks again, and puts the error in the status.
	}
	plan := strategy.Next(opened, facts, r.optionsFor(facts))
	if plan.Status.Phase != ro.Status.Phase || len(plan.Writes)+len(plan.Calls) > 0 || changesTraffic(plan, facts.Services) {
		return 0, false, nil
	}
	if !equality.Semantic.DeepEqual(plan.Status.Own, ro.Status.Own) {
		return 0, false, nil // Only a fresh read can tell someone else's change from a cache that is behind.
	}
	return plan.After, true, r.storeStatus(ctx, ro, plan.Status, false)
}

func changesTraffic(plan *strategy.Plan, services []v1alpha1.LoadBalancerService) bool {
	return plan.Traffic != nil && slices.ContainsFunc(services, func(svc v1alpha1.LoadBalancerService) bool {
		spec := svc.Spec.DeepCopy()
		plan.Traffic.Apply(svc.Name, spec)
		return !equality.Semantic.DeepEqual(spec, &svc.Spec)
	})
}

// carryOut stores the intent, acts, and stores the outcome.
func (r *reconciler) carryOut(
	ctx context.Context, ro *v1alpha1.Rollout, plan *strategy.Plan, services []v1alpha1.LoadBalancerService,
) (time.Duration, error) {
	acting := len(plan.Writes)+len(plan.Calls) > 0
	intent := *plan.Status.DeepCopy()
	if acting && !strategy.AtRest(strategy.PhaseOf(ro, ro.Generation)) {
		// The summary waits for the outcome, or a write that keeps failing would change it twice a pass.
		intent.ObservedGeneration, intent.Phase, intent.Conditions = ro.Status.ObservedGeneration, ro.Status.Phase, ro.Status.Conditions
	}
	if err := r.storeStatus(ctx, ro, intent, false); err != nil {
		return 0, err
	}

	failure, err := r.runner.Run(ctx, "rollout "+ro.Name, plan.Effects, services)
	switch {
	case !acting:
		return plan.After, err
	case failure == nil:
		plan.Succeeded()
		r.retries.Forget(ro.Name)
	default:
		plan.Failed(*failure, r.now())
		plan.After = r.retries.When(ro.Name)
	}
	countCuts(plan)
	r.makeCalls(ctx, plan)
	return plan.After, errors.Join(err, r.storeStatus(ctx, ro, plan.Status, true))
}

// storeStatus never lets a step rest on an old spec. Only an outcome may outlive a change of the spec.
func (r *reconciler) storeStatus(ctx context.Context, ro *v1alpha1.Rollout, status v1alpha1.RolloutStatus, outcome bool) error {
	if err := r.recordHistory(ctx, ro, &status); err != nil {
		return err
	}
	sealed, err := envs.Seal(&status)
	if err == nil {
		err = sealed.Store(ctx, r.store, ro)
	}
	if err != nil {
		return fmt.Errorf("store the env of the versions: %w", err)
	}
	before := ro.DeepCopy()
	onlySpecChanged := func() bool {
		return outcome && ro.UID == before.UID && equality.Semantic.DeepEqual(ro.Status, before.Status)
	}
	if err := r.runner.StoreStatus(ctx, ro, func() { ro.Status = *sealed.Status.DeepCopy() }, onlySpecChanged); err != nil {
		return err
	}
	was := meta.FindStatusCondition(before.Status.Conditions, v1alpha1.ConditionReady)
	is := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	if is != nil && (was == nil || was.Reason != is.Reason) {
		log.FromContext(ctx).Info("The rollout changed state", "phase", status.Phase, "reason", is.Reason, "message", is.Message)
	}
	if was, is := before.Status.Defaults, status.Defaults; is != nil && is.TurnAt != nil && (was == nil || !is.TurnAt.Equal(was.TurnAt)) {
		log.FromContext(ctx).Info("Starting its turn with the changed shared defaults", "revision", is.TurnRevision)
	}
	if ro.ResourceVersion == before.ResourceVersion {
		return nil // Only a write proves that this is the latest status.
	}
	return errors.Join(r.announce(ctx, before, ro), sealed.DropUnused(ctx, r.store, ro.Name))
}

// release gives the tasks that a deleted Rollout had drained their traffic back. Its apps stay as they are.
func (r *reconciler) release(ctx context.Context, name string) (after time.Duration, err error) {
	r.retries.Forget(name)
	for _, watcher := range r.Watchers {
		watcher.Forget(name)
	}
	for group := range r.claimants.Range {
		r.claimants.CompareAndDelete(group, name)
	}
	after, err = r.runner.CallOff(ctx, strategy.Rollouts.Requester(name))
	if r.Enabled {
		err = errors.Join(err, revisions.Delete(ctx, r.store, name))
	}
	return after, errors.Join(err, envs.Delete(ctx, r.store, name))
}
