package operator

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"
)

func (o *Operator) followKubernetes(context.Context, manager.Manager) error { return nil }
