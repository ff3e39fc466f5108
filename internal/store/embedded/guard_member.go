package embedded

import (
	"context"
	"errors"

	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/rights"
)

func checkBalancer(_ context.Context, grant rights.Grant, old, next runtime.Object) error {
	before, after, err := typedPair[v1alpha1.LoadBalancer](old, next)
	if err != nil {
		return err
	}
	return grant.CheckBalancer(before, after)
}

// takeReport checks a member's write to a service's status, and leaves in next what is to be stored.
func (g *guard) takeReport(ctx context.Context, grant rights.Grant, old, next runtime.Object) error {
	before, after, err := typedPair[v1alpha1.LoadBalancerService](old, next)
	if err != nil {
		return err
	}
	if before == nil {
		return errors.New("a member of the fleet creates no service")
	}
	devices, err := readStored[v1alpha1.LoadBalancer](ctx, g.client, g.keyOf(balancers), clientv3.WithPrefix())
	if err != nil {
		return err
	}
	status, err := grant.Report(before, after, devices)
	if err != nil {
		return err
	}
	next.(*unstructured.Unstructured).Object["status"], err = runtime.DefaultUnstructuredConverter.ToUnstructured(status)
	return err
}
