package rollout

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/controllers/internal/steps"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/progress"
	"github.com/pacer-lb/pacer/internal/store/envs"
	"github.com/pacer-lb/pacer/internal/store/objects"
)

// DefaultsOptions say how fast a change of the shared defaults spreads.
type DefaultsOptions struct {
	Namespace string
	// Spacing is the least time between two turns, and MaxRolling how many may be under way.
	Spacing    time.Duration
	MaxRolling int
}

// Defaults is the Watcher that offers the shared defaults to each Rollout, and gives out the turns to take them.
type Defaults struct {
	DefaultsOptions
	steps.Waker
	store *objects.Client
	// schedule wakes the controller that gives out turns.
	schedule steps.Waker

	mu sync.Mutex
	// good are the last good defaults, and failure is why there are none.
	good    strategy.Defaults
	failure error
	// offered says that the directory has been tried, and announced that the Rollouts have been woken since good changed.
	offered, announced bool
	// recovered says that the Rollouts have been searched for the last good defaults.
	recovered bool
	turn      turn
	// lastTurn outlives the Rollout that had it.
	lastTurn time.Time
}

// SetupDefaults adds the schedule to mgr. Nothing is merged until Offer is called.
func SetupDefaults(mgr manager.Manager, opts DefaultsOptions) (*Defaults, error) {
	store := objects.New(mgr.GetClient(), mgr.GetAPIReader(), opts.Namespace, "pacer-defaults")
	d := &Defaults{DefaultsOptions: opts, store: store, failure: errors.New("they have not been read yet")}
	toSchedule := handler.TypedEnqueueRequestsFromMapFunc(func(context.Context, client.Object) []string { return []string{scheduleKey} })
	return d, builder.TypedControllerManagedBy[string](mgr).Named("defaults").
		Watches(&v1alpha1.Rollout{}, toSchedule, builder.WithPredicates(predicate.Funcs{UpdateFunc: bearsOnTurns})).
		WatchesRawSource(d.schedule.Keys()).
		Complete(progress.Tracked("defaults", scheduler{d}))
}

// Offer takes the outcome of each read of the defaults, which are a JSON object. An error changes no app.
func (d *Defaults) Offer(values []byte, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.offered = true
	d.failure = err
	if err == nil && !bytes.Equal(values, d.good.Values) {
		d.good = strategy.Defaults{Values: values, ReadAt: time.Now()}
		d.announced = false
	}
	d.schedule.Wake(urgent, scheduleKey)
}

// Observe implements Watcher.
func (d *Defaults) Observe(ctx context.Context, ro *v1alpha1.Rollout, facts *strategy.Facts) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.good.Values == nil && !d.recovered {
		all, err := d.rollouts(ctx)
		if err != nil {
			return err
		}
		if all, err = envs.DefaultsOf(ctx, d.store, all); err != nil {
			return err
		}
		d.good = strategy.NewestDefaults(all)
		d.recovered = true
	}
	if d.good.Values == nil && ro.Status.Target == nil {
		return fmt.Errorf("it cannot start without the shared defaults: %w", d.failure)
	}
	facts.Inputs.Defaults = strategy.Defaults{Watched: true, Values: d.good.Values, ReadAt: d.good.ReadAt, Turn: d.turn == turnOf(ro)}
	return nil
}

// Forget implements Watcher. Turns are read from the Rollouts, so nothing is kept.
func (*Defaults) Forget(string) {}

// rollouts share their contents with the cache, and must not be changed.
func (d *Defaults) rollouts(ctx context.Context) ([]v1alpha1.Rollout, error) {
	var all v1alpha1.RolloutList
	if err := d.store.ListShared(ctx, &all); err != nil {
		return nil, fmt.Errorf("cannot list the Rollouts: %w", err)
	}
	return all.Items, nil
}

func namesOf(rollouts []v1alpha1.Rollout) []string {
	names := make([]string, len(rollouts))
	for i := range rollouts {
		names[i] = rollouts[i].Name
	}
	slices.Sort(names)
	return names
}
