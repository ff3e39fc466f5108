package operator

import (
	"context"
	"fmt"
	"os"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pacer-lb/pacer/controllers/evacuation"
	"github.com/pacer-lb/pacer/controllers/rollout"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/marathonwriter"
	"github.com/pacer-lb/pacer/sources/defaults"
	"github.com/pacer-lb/pacer/sources/marathon"
	"github.com/pacer-lb/pacer/sources/zookeeper"
)

// The watchers tell the rollout reconciler of hosts to clear, shared defaults, sizes and canaries' readings.

func (o *Operator) watchMaintenance(ctx context.Context, mgr manager.Manager, source *marathon.Source) ([]rollout.Watcher, error) {
	s, m := o.settings, &o.settings.Maintenance
	opts := evacuation.Options{
		Namespace: s.Store.Namespace, Required: m.Asked(), Labels: s.Labels.Options(), DryRun: s.Changes.DryRun, Audit: o.audit,
		Prefixes: m.Prefixes, DrainTimeout: m.DrainTimeout, Resolver: marathon.NewResolver(marathon.ResolverOptions{}),
		Self: workload.AppID(os.Getenv("MARATHON_APP_ID")),
	}
	if len(m.Mesos.URLs) > 0 {
		client, err := s.Mesos(o.marathon)
		if err != nil {
			return nil, err
		}
		report := o.health.Watch("mesos")
		opts.Schedule = &evacuation.Schedule{Machines: client.Machines, Interval: m.PollInterval, Lead: m.Lead, Report: report}
	}
	watcher, err := evacuation.Setup(ctx, mgr, source, marathonwriter.Writer{Client: o.marathon}, opts)
	if err != nil {
		return nil, fmt.Errorf("set up the evacuation reconciler: %w", err)
	}
	if watcher == nil {
		return nil, nil
	}
	return []rollout.Watcher{watcher}, nil
}

func (o *Operator) watchDefaults(mgr manager.Manager) ([]rollout.Watcher, error) {
	s := o.settings.Defaults
	if s.Dir == "" {
		return nil, nil
	}
	options := rollout.DefaultsOptions{Namespace: o.settings.Store.Namespace, Spacing: s.Spacing(), MaxRolling: s.MaxRolling}
	watcher, err := rollout.SetupDefaults(mgr, options)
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

func (o *Operator) watchAutoscaler(mgr manager.Manager) ([]rollout.Watcher, error) {
	servers := o.settings.Autoscaler.ZooKeeper
	if servers == "" {
		return nil, nil
	}
	ensemble, err := zookeeper.ParseEnsemble(servers)
	if err != nil {
		return nil, err
	}
	autoscaler := rollout.NewAutoscaler(ensemble, o.health.Watch("zookeeper"))
	return []rollout.Watcher{autoscaler}, mgr.Add(autoscaler)
}

func (o *Operator) watchPrometheus(ctx context.Context) ([]rollout.Watcher, error) {
	if !o.settings.Prometheus.Given() {
		return nil, nil
	}
	client, err := o.settings.Prometheus.Client()
	if err != nil {
		return nil, err
	}
	return []rollout.Watcher{rollout.NewPrometheus(ctx, client)}, nil
}
