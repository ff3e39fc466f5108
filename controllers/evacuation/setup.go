// Package evacuation clears hosts of their tasks.
//
// The schedule turns Mesos's maintenance into Evacuations. The survey says on each Evacuation what
// still runs on its host, and makes a Relocation for each app that has no Rollout and may be moved.
// Rollouts move their own tasks, and learn of the hosts through the Watcher.
package evacuation

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/controllers/internal/steps"
	"github.com/pacer-lb/pacer/internal/audit"
	"github.com/pacer-lb/pacer/internal/core/clearing"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/progress"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// +kubebuilder:rbac:groups=pacer.dev,namespace=system,resources=evacuations,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups=pacer.dev,namespace=system,resources=relocations,verbs=get;list;watch;create;delete
// +kubebuilder:rbac:groups=pacer.dev,namespace=system,resources=evacuations/status;relocations/status,verbs=update

// Marathon reads afresh, and makes each write at most once.
type Marathon interface {
	steps.Marathon
	Pods(ctx context.Context) ([]marathon.Pod, error)
}

// Options configure the clearing of hosts.
type Options struct {
	// Namespace holds the objects.
	Namespace string
	// Required makes it an error if the store does not know the kinds.
	Required bool
	// Schedule is nil if no Mesos is followed.
	Schedule *Schedule
	// Prefixes name the apps without a Rollout that may be moved. None means none.
	Prefixes     []string
	DrainTimeout time.Duration
	// Self is the app that pacer runs as, if it does.
	Self     workload.AppID
	Labels   labels.Options
	DryRun   bool
	Resolver *marathon.Resolver
	Audit    *audit.Log
}

type shared struct {
	Options
	store    *objects.Client
	source   *marathon.Source
	marathon Marathon
	runner   steps.Runner
	policy   clearing.Policy
	// hasRollouts says that the store knows that kind.
	hasRollouts bool
}

// Setup adds the reconcilers to mgr, which must have objects.IndexServices. src must group apps by labels.Group.
// The Watcher is nil in a cluster that does not know the kinds.
func Setup(ctx context.Context, mgr manager.Manager, src *marathon.Source, api Marathon, opts Options) (*Watcher, error) {
	store := objects.New(mgr.GetClient(), mgr.GetAPIReader(), opts.Namespace, "pacer-evacuation")
	switch missing, err := steps.Probe(ctx, store, &v1alpha1.EvacuationList{}, &v1alpha1.RelocationList{}); {
	case missing && !opts.Required:
		return nil, nil
	case missing:
		return nil, fmt.Errorf("%w; pacer needs the kinds that `pacer crds` prints, and the rights to them", err)
	case err != nil:
		return nil, err
	}
	noRollouts, err := steps.Probe(ctx, store, &v1alpha1.RolloutList{})
	if err != nil && !noRollouts {
		return nil, err
	}
	s := &shared{
		Options: opts, store: store, source: src, marathon: api, hasRollouts: !noRollouts,
		runner: steps.Runner{Store: store, Cache: src, Marathon: api, Audit: opts.Audit},
		policy: clearing.Policy{Prefixes: opts.Prefixes, Self: opts.Self, Labels: opts.Labels},
	}
	watcher, mover := &Watcher{shared: s}, &mover{shared: s}

	specChanged := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	everything := handler.TypedEnqueueRequestsFromMapFunc(func(context.Context, client.Object) []string { return []string{"hosts"} })
	return watcher, errors.Join(
		mgr.Add(manager.RunnableFunc(s.followSchedule)),
		steps.NewController(mgr, "evacuation", 1, 100*time.Millisecond).
			Watches(&v1alpha1.Evacuation{}, everything).
			Complete(progress.Tracked("evacuation", &surveyor{shared: s, watcher: watcher})),
		steps.NewController(mgr, "relocation", 8, 100*time.Millisecond).
			Watches(&v1alpha1.Relocation{}, steps.ByName, specChanged).
			Watches(&v1alpha1.Evacuation{}, handler.TypedEnqueueRequestsFromMapFunc(mover.all), specChanged).
			Watches(&v1alpha1.LoadBalancerService{}, handler.TypedEnqueueRequestsFromMapFunc(mover.concerned)).
			Complete(progress.Tracked("relocation", mover)))
}

// claims returns the Rollouts by the group that each has claimed.
func (s *shared) claims(ctx context.Context) (map[string]*v1alpha1.Rollout, error) {
	var all v1alpha1.RolloutList
	if s.hasRollouts {
		if err := s.store.ListShared(ctx, &all); err != nil {
			return nil, fmt.Errorf("list Rollouts: %w", err)
		}
	}
	claims := map[string]*v1alpha1.Rollout{}
	for i := range all.Items {
		claims[all.Items[i].Status.Group] = &all.Items[i]
	}
	return claims, nil
}

func (s *shared) hosts(ctx context.Context, now time.Time) (strategy.Hosts, error) {
	var all v1alpha1.EvacuationList
	if err := s.store.ListShared(ctx, &all); err != nil {
		return nil, fmt.Errorf("list Evacuations: %w", err)
	}
	return strategy.HostsOf(all.Items, now), nil
}
