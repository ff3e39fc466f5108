package app

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/holds"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// census is all that is missing, whether or not the reconciler has come to it yet.
type census struct {
	losses []loss
	// displaced are lost members whose address and port another task has. They are not among the losses.
	displaced []loss
	// services and members are the size of the estate: what Marathon asks for, and what is missing.
	services, members int
	// lostOrphans is how many of the losses are orphans.
	lostOrphans int
	// seen has the name of every object and orphan.
	seen      map[string]bool
	balancers []v1alpha1.LoadBalancer
}

func (r *reconciler) takeCensus(ctx context.Context) (*census, error) {
	var stored v1alpha1.LoadBalancerServiceList
	if err := r.store.List(ctx, &stored, client.InNamespace(r.opts.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list services: %w", err)
	}
	balancers, err := r.store.Balancers(ctx)
	if err != nil {
		return nil, err
	}
	return count(stored.Items, balancers, r.source.Groups(), r.ledger.isBuried, r.facts()), nil
}

func count(stored []v1alpha1.LoadBalancerService, balancers []v1alpha1.LoadBalancer, keys []string, buried func(string) bool, f *facts) *census {
	c := &census{balancers: balancers, seen: map[string]bool{}}
	asked := map[string]*labels.Service{}
	groupOf := map[workload.AppID]string{}
	for _, key := range keys {
		g := f.group(key)
		for _, app := range g.apps {
			groupOf[app.ID] = key
		}
		for i := range g.services {
			asked[g.services[i].Name] = &g.services[i]
		}
	}
	orphans := f.orphans(balancers, "")
	for i := range stored {
		svc := &stored[i]
		d := decide(svc, asked[svc.Name], f)
		c.losses = append(c.losses, d.losses...)
		if !d.disown && d.spec.State != v1alpha1.StateAbsent && d.spec.MembersFrom() != nil {
			c.add(d.spec.MemberSets, doomedTasks(d.spec.Drain))
		}
		c.seen[svc.Name] = true
		delete(asked, svc.Name)
		delete(orphans, svc.Name)
	}
	for name, want := range asked {
		c.add(want.MemberSets, nil)
		delete(orphans, name)
	}
	for i := range c.losses {
		if l := &c.losses[i]; l.stillUp {
			key, listed := groupOf[l.apps[0]]
			l.stillUp = !listed || key == l.key // An app that has joined another group has not vanished.
		}
	}
	up := orphansUp(balancers)
	for name, key := range orphans {
		c.seen[name] = true
		if _, losses := decideOrphan(name, key, f); len(losses) > 0 && !buried(name) {
			losses[0].stillUp = up[name] && len(f.group(key).apps) == 0 && groupOf[workload.AppID(key)] == ""
			c.losses = append(c.losses, losses...)
			c.services++
			c.lostOrphans++
		}
	}
	c.findDisplaced(keys, f)
	return c
}

// add leaves doomed tasks out of the estate, or they would make the loss of those that serve look small.
func (c *census) add(sets []v1alpha1.MemberSet, doomed map[string]bool) {
	c.services++
	for _, set := range sets {
		for _, member := range set.Members {
			if set.FromApp() && !doomed[member.TaskID] {
				c.members++
			}
		}
	}
}

// countDoomed makes the chosen losses of doomed members count like any other, so that a hold covers them.
func (c *census) countDoomed(chosen func(item) bool) {
	for i := range c.losses {
		if l := &c.losses[i]; doomedMember(*l) && chosen(l.item) {
			l.kind = lostMember
		}
	}
}

func (c *census) findDisplaced(keys []string, f *facts) {
	at := map[netip.AddrPort][]loss{}
	for _, l := range c.losses {
		if l.endpoint.IsValid() {
			at[l.endpoint] = append(at[l.endpoint], l)
		}
	}
	if len(at) == 0 {
		return
	}
	displaced := map[item]bool{}
	for _, key := range keys {
		for endpoint, task := range f.group(key).endpoints(f.opts.Labels.PreferContainerAddress) {
			for _, l := range at[endpoint] {
				if l.task != task && !displaced[l.item] {
					displaced[l.item] = true
					c.displaced = append(c.displaced, l)
				}
			}
		}
	}
	c.losses = slices.DeleteFunc(c.losses, func(l loss) bool { return displaced[l.item] })
}

func (c *census) exceeds(t holds.Threshold) bool {
	services, members := tally(c.losses)
	// A list of orphans that was cut short is a sample of the estate. Judged against the
	// whole, a large loss would slip through one list at a time.
	sampled := slices.ContainsFunc(c.balancers, func(lb v1alpha1.LoadBalancer) bool { return len(lb.Status.Orphans) >= v1alpha1.MaxListedOrphans })
	return t.Exceeded(services, c.services) || t.Exceeded(members, c.members) || (sampled && t.Exceeded(c.lostOrphans, v1alpha1.MaxListedOrphans))
}

// stillServing returns all the losses of each app of which a monitor has a part up, so that an app is held whole.
func (c *census) stillServing() []loss {
	up := map[workload.AppID]bool{}
	for _, l := range c.losses {
		for _, id := range l.apps {
			up[id] = up[id] || l.stillUp
		}
	}
	return slices.DeleteFunc(slices.Clone(c.losses), func(l loss) bool {
		ofAppUp := slices.ContainsFunc(l.apps, func(id workload.AppID) bool { return up[id] })
		return !carriesTraffic(l) || (!l.stillUp && !ofAppUp)
	})
}

func tally(losses []loss) (services, members int) {
	for _, l := range losses {
		switch l.kind {
		case lostService:
			services++
		case lostMember:
			members++
		}
	}
	return services, members
}
