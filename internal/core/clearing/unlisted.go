package clearing

import (
	"maps"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/summary"
)

const unlistedMessage = "Marathon no longer lists these tasks, but a load balancer still has them; if they are gone, run pacer release"

// AddUnlisted finds the members that a balancer still has, although Marathon neither lists their tasks nor announced their end.
func (inv *Inventory) AddUnlisted(services []v1alpha1.LoadBalancerService, balancers []v1alpha1.LoadBalancer, ended func(string) bool) {
	for i := range balancers {
		status := &balancers[i].Status
		hold := status.Hold(v1alpha1.HoldMarathon)
		// The members of a service that only the device has are not known.
		if hold.TakesAll() || (hold != nil && slices.ContainsFunc(status.Orphans, func(o v1alpha1.Orphan) bool { return o.Up })) {
			inv.incomplete = "Marathon lists nothing there, but removals are held, so its listing may be incomplete; see pacer status"
		}
	}

	listed := map[string]bool{}
	for _, tenants := range inv.Tenants {
		for _, on := range tenants {
			for _, task := range on.Tasks {
				listed[task.ID] = true
			}
		}
	}
	for i := range services {
		svc := &services[i]
		for _, set := range svc.Spec.MemberSets {
			for _, member := range set.Members {
				if set.FromApp() && !listed[member.TaskID] && !ended(member.TaskID) && mayBeUsed(svc, member) {
					inv.unlisted = append(inv.unlisted, unlistedMember{app: set.Name, Member: member})
				}
			}
		}
	}
}

type unlistedMember struct {
	app string
	v1alpha1.Member
}

func mayBeUsed(svc *v1alpha1.LoadBalancerService, member v1alpha1.Member) bool {
	return slices.ContainsFunc(svc.Status.Devices, func(report v1alpha1.DeviceStatus) bool {
		return summary.UseOf(&report, member) != summary.Unused
	})
}

// unlistedOn returns the apps that have unlisted members at one of a host's names.
func (inv *Inventory) unlistedOn(names []string) (found []v1alpha1.AppAtRisk) {
	tasks := map[string][]string{}
	for _, member := range inv.unlisted {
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

// hiddenTasksReason says why a host on which nothing is seen may have tasks all the same, or is empty.
func (inv *Inventory) hiddenTasksReason() string {
	agents := slices.Collect(maps.Values(inv.addresses))
	for _, member := range inv.unlisted {
		// A container's own address does not tell its host.
		if inv.incomplete == "" && !slices.Contains(agents, member.Address) {
			return "a load balancer still has members of " + member.app +
				" that Marathon does not list, and they may be there; see pacer status"
		}
	}
	return inv.incomplete
}
