// Package clearing decides what still runs on a host, what will become of it, and whether the host is clear.
// The steps that move a task are strategy's.
package clearing

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/core/summary"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// Tenant is an app with its tasks on one host.
type Tenant struct {
	App   *workload.App
	Tasks []*workload.Task
}

// Inventory is where the tasks run. Its hosts are in canonical form, as Marathon names them.
type Inventory struct {
	Apps    []*workload.App
	Tenants map[string][]*Tenant
	Pods    map[string][]v1alpha1.AppAtRisk
	// Doubt says why it may be out of date.
	Doubt string

	// addresses has an empty one where DNS gives none.
	addresses map[string]string
	// unlisted are members with no task in Marathon. incomplete says why more than those may be missing.
	unlisted   []unlistedMember
	incomplete string
}

// NewInventory sorts the apps, and finds their tasks' hosts.
func NewInventory(apps []*workload.App, doubt string) *Inventory {
	slices.SortFunc(apps, func(a, b *workload.App) int { return cmp.Compare(a.ID, b.ID) })
	inv := &Inventory{Apps: apps, Doubt: doubt, Tenants: map[string][]*Tenant{}, addresses: map[string]string{}}
	for _, app := range apps {
		if app.Err != nil {
			inv.Doubt = cmp.Or(inv.Doubt, fmt.Sprintf("%s cannot be read, and may have tasks there", app.ID))
		}
		for i := range app.Tasks {
			task := &app.Tasks[i]
			if strategy.Ended(task) {
				continue
			}
			host := v1alpha1.CanonicalHost(task.Host)
			on := inv.Tenants[host]
			if len(on) == 0 || on[len(on)-1].App != app {
				on = append(on, &Tenant{App: app})
				inv.Tenants[host] = on
			}
			on[len(on)-1].Tasks = append(on[len(on)-1].Tasks, task)
			inv.AddHost(host, task.HostAddr)
		}
	}
	return inv
}

// AddHost notes a host that is in use. Its address is not valid if DNS gives none.
func (inv *Inventory) AddHost(host string, address netip.Addr) {
	if host != "" && inv.addresses[host] == "" {
		inv.addresses[host] = textOf(address)
	}
}

func textOf(address netip.Addr) string {
	if !address.IsValid() {
		return ""
	}
	return address.String()
}

// NeedsAddress reports whether only DNS can give an address for the first of a host's names.
func (inv *Inventory) NeedsAddress(names []string) bool {
	return !slices.ContainsFunc(names, isAddress) && inv.Tenants[names[0]] == nil
}

// Aliases joins names to addresses, since people, Mesos and Marathon may each use either. resolved answers NeedsAddress.
func (inv *Inventory) Aliases(e *v1alpha1.Evacuation, resolved netip.Addr) []string {
	names, aliases := e.Names(), slices.Clone(e.Status.Aliases)
	learn := func(name string) {
		if name != "" && !slices.Contains(names, name) {
			names, aliases = append(names, name), append(aliases, name)
		}
	}
	if !slices.ContainsFunc(names, isAddress) {
		learn(inv.addresses[names[0]])
		learn(textOf(resolved))
	}
	for host, address := range inv.addresses {
		if slices.Contains(names, address) {
			learn(host)
		}
	}
	slices.Sort(aliases)
	return aliases
}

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
	for _, pods := range inv.Pods {
		for _, pod := range pods {
			for _, instance := range pod.Tasks {
				listed[instance] = true
			}
		}
	}
	for i := range services {
		svc := &services[i]
		for _, set := range svc.Spec.MemberSets {
			for _, member := range set.Members {
				id := cmp.Or(workload.PodInstanceOf(member.TaskID), member.TaskID)
				if set.FromApp() && !listed[id] && !ended(member.TaskID) && mayBeUsed(svc, member) {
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
