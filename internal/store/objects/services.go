package objects

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

const groupIndex, requesterIndex = "group", "requester"

// IndexServices lets the Clients of one manager find services by group and by who drains them. Call it once.
func IndexServices(ctx context.Context, indexer client.FieldIndexer) error {
	return errors.Join(
		indexer.IndexField(ctx, &v1alpha1.LoadBalancerService{}, groupIndex, func(svc client.Object) []string {
			return []string{GroupOf(svc.(*v1alpha1.LoadBalancerService))}
		}),
		indexer.IndexField(ctx, &v1alpha1.LoadBalancerService{}, requesterIndex, func(svc client.Object) []string {
			requesters := svc.(*v1alpha1.LoadBalancerService).Spec.Requesters()
			slices.Sort(requesters)
			return slices.Compact(requesters)
		}))
}

// GroupOf returns the group of apps that a service takes its members from, if any.
func GroupOf(svc *v1alpha1.LoadBalancerService) string {
	if from := svc.Spec.MembersFrom(); from != nil {
		return from.App
	}
	return ""
}

// ServicesOf lists a group's services by name. They are shared with the cache and must not be changed.
func (c *Client) ServicesOf(ctx context.Context, group string) ([]v1alpha1.LoadBalancerService, error) {
	return c.services(ctx, client.MatchingFields{groupIndex: group}, client.UnsafeDisableDeepCopy)
}

// LiveServicesOf takes only the names from the cache, as a kill must not rest on an old status.
func (c *Client) LiveServicesOf(ctx context.Context, group string) (services []v1alpha1.LoadBalancerService, err error) {
	cached, err := c.ServicesOf(ctx, group)
	for i := range cached {
		var svc v1alpha1.LoadBalancerService
		if err := c.live.Get(ctx, client.ObjectKeyFromObject(&cached[i]), &svc); client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("cannot read the service %s: %w", cached[i].Name, err)
		}
		if GroupOf(&svc) == group {
			services = append(services, svc)
		}
	}
	return services, err
}

// DrainedBy lists copies of the services in which requester has a drain or a sample.
func (c *Client) DrainedBy(ctx context.Context, requester string) ([]v1alpha1.LoadBalancerService, error) {
	return c.services(ctx, client.MatchingFields{requesterIndex: requester})
}

func (c *Client) services(ctx context.Context, among ...client.ListOption) ([]v1alpha1.LoadBalancerService, error) {
	var list v1alpha1.LoadBalancerServiceList
	if err := c.List(ctx, &list, append(among, client.InNamespace(c.Namespace))...); err != nil {
		return nil, fmt.Errorf("cannot list the services: %w", err)
	}
	slices.SortFunc(list.Items, func(a, b v1alpha1.LoadBalancerService) int { return strings.Compare(a.Name, b.Name) })
	return list.Items, nil
}
