package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pacer-lb/pacer/controllers/endpoints"
	"github.com/pacer-lb/pacer/internal/store"
	"github.com/pacer-lb/pacer/sources/kubernetes"
)

// followKubernetes adds the reconciler even if no namespace is allowed, so that a reference gets its refusal.
func (o *Operator) followKubernetes(ctx context.Context, mgr manager.Manager) error {
	s, config := o.settings.Kubernetes, o.cluster
	if s.Kubeconfig != "" {
		var err error
		if config, err = store.Cluster(s.Kubeconfig, s.Context); err != nil {
			return fmt.Errorf("--endpoints-kubeconfig: %w", cmp.Or(errors.Unwrap(err), err)) // The outer error names the store's flag.
		}
	}
	opts := kubernetes.Options{Namespaces: s.Namespaces}
	if len(s.Namespaces) > 0 {
		opts.Report = o.health.Watch("kubernetes")
	}
	source, err := kubernetes.New(config, opts)
	if err == nil {
		err = endpoints.Setup(ctx, mgr, source, o.settings.Store.Namespace)
	}
	if err != nil {
		return fmt.Errorf("set up the members from Kubernetes: %w", err)
	}
	return nil
}
