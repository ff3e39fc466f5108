package operator

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pacer-lb/pacer/controllers/rollout"
	"github.com/pacer-lb/pacer/sources/marathon"
)

func (o *Operator) watchMaintenance(context.Context, manager.Manager, *marathon.Source) ([]rollout.Watcher, error) {
	return nil, nil
}
