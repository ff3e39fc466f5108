package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/store/envs"
)

// decide makes a plan from fresh reads. What cannot be read gives a plan that does nothing.
func (r *reconciler) decide(ctx context.Context, stored *v1alpha1.Rollout) (*strategy.Plan, strategy.Facts) {
	ro, err := envs.Open(ctx, r.store, stored)
	if errors.Is(err, envs.ErrLost) {
		return strategy.Stall(stored, r.now(), v1alpha1.ReasonEnvLost, err.Error()), strategy.Facts{}
	} else if err != nil {
		return strategy.Wait(stored, r.now(), err), strategy.Facts{}
	}
	group, id := ro.Status.Group, workload.AppID(ro.Status.App)
	if group == "" {
		spec, invalid := strategy.Parse(ro.Spec.App.Raw)
		if invalid != nil {
			return strategy.Stall(ro, r.now(), v1alpha1.ReasonInvalidSpec, invalid.Error()), strategy.Facts{}
		}
		id = spec.ID
		if named, _ := r.source.Group(string(id)); len(named) == 1 && named[0].IsPod() {
			return strategy.Stall(ro, r.now(), v1alpha1.ReasonUnsafe, strategy.PodRefusal(string(id))), strategy.Facts{}
		}
		group, err = r.findGroup(ctx, spec)
	}
	var rival string
	if err == nil {
		rival, err = r.rival(ctx, ro, group, id)
	}
	if rival != "" {
		message := fmt.Sprintf("the Rollout %s has claimed %q; change that one, or delete it", rival, group)
		return strategy.Stall(ro, r.now(), v1alpha1.ReasonConflict, message), strategy.Facts{}
	}

	var facts strategy.Facts
	if err == nil {
		r.claimants.Store(group, ro.Name)
		facts, err = r.freshFacts(ctx, ro, group, id)
	}
	if err == nil {
		err = r.askWatchers(ctx, ro, &facts)
	}
	if err == nil {
		err = r.recall(ctx, ro, &facts)
	}
	if err == nil && strategy.AwaitsDevice(ro, facts, r.optionsFor(facts)) {
		err = errNoDeviceRead
	}
	var plan *strategy.Plan
	if err == nil {
		plan = strategy.Next(ro, facts, r.optionsFor(facts))
		var changed bool
		changed, err = r.addWriteFacts(ctx, plan, &facts)
		if changed {
			plan = strategy.Next(ro, facts, r.optionsFor(facts))
		}
	}
	if err != nil {
		return strategy.Wait(ro, r.now(), err), strategy.Facts{}
	}
	return plan, facts
}

func (r *reconciler) askWatchers(ctx context.Context, ro *v1alpha1.Rollout, facts *strategy.Facts) error {
	for _, watcher := range r.Watchers {
		if err := watcher.Observe(ctx, ro, facts); err != nil {
			return err
		}
	}
	return nil
}

func (r *reconciler) findGroup(ctx context.Context, spec *strategy.Definition) (string, error) {
	versions, synced := r.source.Group(string(spec.ID))
	if !synced {
		return "", errNotListed
	}
	running, err := r.marathon.App(ctx, spec.ID)
	if err != nil && !errors.Is(err, workload.ErrAppGone) {
		return "", fmt.Errorf("cannot read %s from Marathon: %w", spec.ID, err)
	}
	return strategy.Claim(spec, running, len(versions) > 0), nil
}

// rival returns the Rollout that has the better claim to a group, if there is one.
func (r *reconciler) rival(ctx context.Context, ro *v1alpha1.Rollout, group string, id workload.AppID) (string, error) {
	var all v1alpha1.RolloutList
	var among []client.ListOption
	claimed := ro.Status.Group != ""
	if claimed {
		among = append(among, client.MatchingFields{claimIndex: group})
	}
	if err := r.store.ListShared(ctx, &all, among...); err != nil {
		return "", fmt.Errorf("cannot list the Rollouts: %w", err)
	}
	for i := range all.Items {
		other := &all.Items[i]
		if other.Status.Group == "" {
			// The cache may lack a claim that was just stored. Listing the store instead would make a tree of new apps take minutes.
			other = &v1alpha1.Rollout{}
			if err := r.store.Fetch(ctx, all.Items[i].Name, other); client.IgnoreNotFound(err) != nil {
				return "", fmt.Errorf("cannot read the Rollout %s: %w", all.Items[i].Name, err)
			}
		}
		// Two claims can only come from a status that someone restored.
		senior := cmp.Or(other.CreationTimestamp.Compare(ro.CreationTimestamp.Time), strings.Compare(other.Name, ro.Name)) < 0
		if other.Name != ro.Name && (other.Status.Group == group || other.Status.App == string(id)) && (senior || !claimed) {
			return other.Name, nil
		}
	}
	return "", nil
}

// cachedFacts are shared with the caches and must not be changed.
func (r *reconciler) cachedFacts(ctx context.Context, group string) (strategy.Facts, error) {
	apps, synced := r.source.Group(group)
	facts := strategy.Facts{Now: r.now(), Group: group, Apps: workload.WithoutPods(apps)}
	if !synced {
		return facts, errNotListed
	}
	var err error
	if facts.Services, err = r.store.ServicesOf(ctx, group); err != nil {
		return facts, err
	}
	facts.Balancers, err = r.store.Balancers(ctx)
	return facts, err
}

// freshFacts takes only names from the caches. Marathon is read last, as a kill needs.
func (r *reconciler) freshFacts(ctx context.Context, ro *v1alpha1.Rollout, group string, id workload.AppID) (strategy.Facts, error) {
	cached, err := r.cachedFacts(ctx, group)
	if err != nil {
		return cached, err
	}
	facts := strategy.Facts{Group: group, Balancers: cached.Balancers}
	if facts.Services, err = r.store.LiveServicesOf(ctx, group); err != nil {
		return facts, err
	}

	for _, id := range idsToRead(ro, id, cached.Apps) {
		app, err := r.marathon.App(ctx, id)
		switch {
		case errors.Is(err, workload.ErrAppGone):
		case err != nil:
			return facts, fmt.Errorf("cannot read %s from Marathon: %w", id, err)
		case app.Err != nil || labels.Group(app) == group:
			facts.Apps = append(facts.Apps, app)
		default:
			facts.Others = append(facts.Others, id)
		}
	}
	facts.Definitions = map[workload.AppID][]byte{}
	for _, app := range facts.Apps {
		if strategy.NeedsDefinition(ro, app) {
			if facts.Definitions[app.ID], err = r.marathon.Definition(ctx, app.ID); err != nil {
				return facts, fmt.Errorf("cannot read %s from Marathon: %w", app.ID, err)
			}
		}
	}
	facts.Cached, _ = r.source.Group(group)
	facts.Now = r.now()
	return facts, nil
}

// idsToRead adds what the status knows of, since the cache may not have seen an app that was just made.
func idsToRead(ro *v1alpha1.Rollout, id workload.AppID, cached []*workload.App) []workload.AppID {
	var ids []workload.AppID
	if target := ro.Status.Target; target != nil && target.App != "" {
		ids = append(ids, workload.AppID(target.App))
	}
	if ro.Status.Target == nil || ro.Status.IDPolicy == v1alpha1.IDKeep || ro.Spec.IDPolicy == v1alpha1.IDKeep {
		ids = append(ids, id)
	}
	for _, app := range cached {
		ids = append(ids, app.ID)
	}
	for _, version := range ro.Status.Versions {
		ids = append(ids, workload.AppID(version.App))
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// addWriteFacts reads what only some writes depend on, and reports whether that changes the facts.
func (r *reconciler) addWriteFacts(ctx context.Context, plan *strategy.Plan, facts *strategy.Facts) (changed bool, err error) {
	defines := func(w strategy.Write) bool { return w.Definition != nil }
	if len(facts.Apps) > 0 && slices.ContainsFunc(plan.Writes, defines) {
		info, err := r.marathon.Info(ctx)
		if err != nil {
			return false, fmt.Errorf("cannot read Marathon's version: %w", err)
		}
		facts.UniquePorts = strings.HasPrefix(info.Version, "1.1.") || strings.HasPrefix(info.Version, "1.2.")
		facts.PartialUpdates = facts.UniquePorts || strings.HasPrefix(info.Version, "1.3.")
	}
	facts.SharedDeployments, err = r.runner.SharedDeployments(ctx, plan.Writes, facts.Apps)
	return facts.PartialUpdates || len(facts.SharedDeployments) > 0, err
}

// optionsFor has a new version ask the devices about the hashed port that its service really gets.
func (r *reconciler) optionsFor(facts strategy.Facts) strategy.Options {
	opts := r.Options.Options
	if slices.ContainsFunc(facts.Apps, (*workload.App).DiscoveryOnly) {
		opts.Labels.AssignedPorts = opts.Labels.HashedPorts.AssignAmong(r.source)
	}
	return opts
}
