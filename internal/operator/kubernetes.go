package operator

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pacer-lb/pacer/controllers/endpoints"
	"github.com/pacer-lb/pacer/sources/kubernetes"
)

func (o *Operator) newKubernetesSource() (*kubernetes.Source, error) {
	s := o.settings
	if len(s.Kubernetes.Namespaces) == 0 {
		return kubernetes.New(nil, kubernetes.Options{})
	}
	config, err := s.EndpointsCluster()
	if err != nil {
		return nil, err
	}
	return kubernetes.New(config, kubernetes.Options{Namespaces: s.Kubernetes.Namespaces, Report: o.health.Watch("kubernetes")})
}

// followKubernetes adds the reconciler even if no namespace is allowed, so that a reference gets its refusal.
func (o *Operator) followKubernetes(ctx context.Context, mgr manager.Manager) error {
	if err := endpoints.Setup(ctx, mgr, o.pods, o.settings.Store.Namespace); err != nil {
		return fmt.Errorf("set up the members from Kubernetes: %w", err)
	}
	return nil
}
