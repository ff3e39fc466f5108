package app

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// Cluster keeps an installation to one Marathon, until a person confirms a move.
// It only reads the store, so that a standby can use it. The leader's board records the choice.
type Cluster struct {
	Store     client.Reader
	Namespace string
	// Guess is what the Marathon at the present URLs goes by if it gives no framework id.
	Guess string

	mu sync.Mutex
	// followed is ahead of recorded, which the LoadBalancers show, until the board has caught up.
	followed, recorded string
}

// Admit is a marathon.Admit.
func (c *Cluster) Admit(ctx context.Context, id string) error {
	var balancers v1alpha1.LoadBalancerList
	if err := c.list(ctx, &balancers); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if recorded := recordedCluster(balancers.Items); recorded != "" && recorded != c.recorded {
		c.followed, c.recorded = recorded, recorded
	}
	known := []string{c.followed}
	if c.followed == "" {
		var services v1alpha1.LoadBalancerServiceList
		if err := c.list(ctx, &services); err != nil {
			return err
		}
		known = originsOf(services.Items)
	}
	confirmed := slices.ContainsFunc(balancers.Items, func(lb v1alpha1.LoadBalancer) bool { return lb.Spec.Follow == id })
	// A Marathon that was known only by these URLs may come to give its id.
	if len(known) > 0 && !confirmed && !slices.Contains(known, id) && !slices.Contains(known, c.Guess) {
		return &marathon.OtherClusterError{Followed: known[0], Found: id}
	}
	c.followed = id
	return nil
}

func (c *Cluster) list(ctx context.Context, list client.ObjectList) error {
	if err := c.Store.List(ctx, list, client.InNamespace(c.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("find out which Marathon to follow: %w", err)
	}
	return nil
}

// recordedCluster is empty while the LoadBalancers disagree, as they do for a moment after a move.
func recordedCluster(balancers []v1alpha1.LoadBalancer) (id string) {
	for i := range balancers {
		switch shown := balancers[i].Status.FrameworkID; {
		case id == "":
			id = shown
		case shown != "" && shown != id:
			return ""
		}
	}
	return id
}

// originsOf stands in where the LoadBalancers have no record, as after a restore or a change of devices.
func originsOf(services []v1alpha1.LoadBalancerService) (ids []string) {
	for i := range services {
		if source := services[i].Spec.Source; source != nil && source.Marathon != "" && services[i].Spec.State != v1alpha1.StateAbsent {
			ids = append(ids, source.Marathon)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}
