package operator

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pacer-lb/pacer/controllers/rollout"
)

func (o *Operator) watchDefaults(context.Context, manager.Manager) ([]rollout.Watcher, error) {
	return nil, nil
}
