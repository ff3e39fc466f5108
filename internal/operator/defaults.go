package operator

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pacer-lb/pacer/controllers/rollout"
	"github.com/pacer-lb/pacer/sources/defaults"
)

func (o *Operator) watchDefaults(_ context.Context, mgr manager.Manager) ([]rollout.Watcher, error) {
	s := o.settings.Defaults
	if s.Dir == "" {
		return nil, nil
	}
	watcher, err := rollout.SetupDefaults(mgr, rollout.DefaultsOptions{Namespace: o.settings.Store.Namespace, Spacing: s.Spacing(), MaxRolling: s.MaxRolling})
	if err != nil {
		return nil, err
	}
	report := o.health.Watch("defaults")
	return []rollout.Watcher{watcher}, mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		defaults.Watch(ctx, s.Dir, mgr.GetLogger().WithName("defaults"), func(values []byte, err error) {
			watcher.Offer(values, err)
			report(err)
		})
		return nil
	}))
}
