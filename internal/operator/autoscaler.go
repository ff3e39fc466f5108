package operator

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pacer-lb/pacer/controllers/rollout"
	"github.com/pacer-lb/pacer/sources/zookeeper"
)

func (o *Operator) watchAutoscaler(_ context.Context, mgr manager.Manager) ([]rollout.Watcher, error) {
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
