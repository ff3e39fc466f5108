package evacuation

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

const unlistedMessage = "Marathon no longer lists these tasks, but a load balancer still has them; if they are gone, run pacer release"

// addUnlisted finds the members that a balancer still has, although Marathon neither lists their tasks nor announced their end.
func (s *surveyor) addUnlisted(ctx context.Context, c *census) error {
	var services v1alpha1.LoadBalancerServiceList
	if err := s.list(ctx, &services); err != nil {
		return err
	}
	balancers, err := s.store.Balancers(ctx)
	if err != nil {
		return err
	}
	for i := range balancers {
		status := &balancers[i].Status
		hold := status.Hold(v1alpha1.HoldMarathon)
		// The members of a service that only the device has are not known.
		if hold.TakesAll() || (hold != nil && slices.ContainsFunc(status.Orphans, func(o v1alpha1.Orphan) bool { return o.Up })) {
			c.incomplete = "Marathon lists nothing there, but removals are held, so its listing may be incomplete; see pacer status"
		}
	}

	listed := map[string]bool{}
	for _, tenants := range c.tenants {
		for _, on := range tenants {
			for _, task := range on.tasks {
				listed[task.ID] = true
			}
		}
	}
	for i := range services.Items {
		svc := &services.Items[i]
		for _, set := range svc.Spec.MemberSets {
			for _, member := range set.Members {
				if set.FromApp() && !listed[member.TaskID] && !s.source.TaskEnded(member.TaskID) && mayServe(svc, member) {
					c.unlisted = append(c.unlisted, unlistedMember{app: set.Name, Member: member})
				}
			}
		}
	}
	return nil
}

type unlistedMember struct {
	app string
	v1alpha1.Member
}

// mayServe reports whether some device has the member, and has not found it down.
func mayServe(svc *v1alpha1.LoadBalancerService, member v1alpha1.Member) bool {
	address := net.JoinHostPort(member.Address, strconv.Itoa(int(member.Port)))
	return slices.ContainsFunc(svc.Status.Devices, func(device v1alpha1.DeviceStatus) bool {
		return device.Total > 0 && !slices.ContainsFunc(device.Members, func(m v1alpha1.MemberStatus) bool {
			return m.Member == address && (m.State == v1alpha1.MemberDown || m.State == v1alpha1.MemberMissing)
		})
	})
}

// unlistedOn returns the apps that have unlisted members at one of a host's names.
func (c *census) unlistedOn(names []string) (found []v1alpha1.AppAtRisk) {
	tasks := map[string][]string{}
	for _, member := range c.unlisted {
		if slices.Contains(names, member.Address) {
			tasks[member.app] = append(tasks[member.app], member.TaskID)
		}
	}
	for app, ids := range tasks {
		slices.Sort(ids)
		found = append(found, v1alpha1.AppAtRisk{App: app, Tasks: slices.Compact(ids), Blocked: true, Message: unlistedMessage})
	}
	return found
}

// mayHide says why a host on which nothing is seen may have tasks all the same, or is empty.
func (c *census) mayHide() string {
	agents := slices.Collect(maps.Values(c.addresses))
	for _, member := range c.unlisted {
		// A container's own address does not tell its host.
		if c.incomplete == "" && !slices.Contains(agents, member.Address) {
			return fmt.Sprintf("a load balancer still has members of %s that Marathon does not list, and they may be there; see pacer status", member.app)
		}
	}
	return c.incomplete
}
