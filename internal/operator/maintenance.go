package operator

import (
	"context"
	"fmt"
	"os"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pacer-lb/pacer/controllers/evacuation"
	"github.com/pacer-lb/pacer/controllers/rollout"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/sources/marathon"
)

func (o *Operator) watchMaintenance(ctx context.Context, mgr manager.Manager, source *marathon.Source) ([]rollout.Watcher, error) {
	s, m := o.settings, &o.settings.Maintenance
	opts := evacuation.Options{
		Namespace: s.Store.Namespace, Required: m.Asked(), Labels: s.Labels.Options(), DryRun: s.Changes.DryRun, Audit: o.audit,
		Prefixes: m.Prefixes, DrainTimeout: m.DrainTimeout, Resolver: marathon.NewResolver(marathon.ResolverOptions{}),
		Self: workload.AppID(os.Getenv("MARATHON_APP_ID")),
	}
	if len(m.MesosURLs) > 0 {
		client, err := s.Mesos(o.marathon)
		if err != nil {
			return nil, err
		}
		opts.Schedule = &evacuation.Schedule{Machines: client.Machines, Interval: m.PollInterval, Lead: m.Lead, Report: o.health.Watch("mesos")}
	}
	watcher, err := evacuation.Setup(ctx, mgr, source, marathon.Writer{Client: o.marathon}, opts)
	if err != nil {
		return nil, fmt.Errorf("set up the evacuation reconciler: %w", err)
	}
	if watcher == nil {
		return nil, nil
	}
	return []rollout.Watcher{watcher}, nil
}
