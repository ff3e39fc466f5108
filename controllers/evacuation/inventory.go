package evacuation

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/clearing"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// takeInventory reads the caches or, if afresh, a new listing.
func (s *surveyor) takeInventory(ctx context.Context, afresh bool) *clearing.Inventory {
	doubt := ""
	if health := s.source.Health(); !health.Fresh {
		doubt = health.Message
	} else if afresh {
		if err := s.source.Relist(ctx); err != nil {
			doubt = "Cannot list apps: " + err.Error()
		}
	}
	if age := time.Since(s.podsRead); doubt == "" && (afresh || age >= podsInterval || s.podsErr != nil && age >= podsInterval/10) {
		var pods []marathon.Pod
		if pods, s.podsErr = s.marathon.Pods(ctx); s.podsErr == nil {
			s.pods = podsByHost(pods)
		}
		s.podsRead = time.Now()
	}
	if s.podsErr != nil {
		doubt = cmp.Or(doubt, "Cannot list pods: "+s.podsErr.Error())
	}

	apps, _ := s.source.Apps()
	inv := clearing.NewInventory(apps, doubt)
	inv.Pods = s.pods
	// An agent that runs only pods must be found by its address too.
	podHosts := slices.DeleteFunc(slices.Collect(maps.Keys(s.pods)), func(host string) bool { return inv.Tenants[host] != nil })
	for _, found := range s.resolve(ctx, podHosts...) {
		inv.AddHost(found.Host, found.HostAddr)
	}

	var services v1alpha1.LoadBalancerServiceList
	balancers, err := s.store.Balancers(ctx)
	if err = cmp.Or(s.store.ListShared(ctx, &services), err); err != nil {
		inv.Doubt = cmp.Or(inv.Doubt, "Cannot tell what the load balancers have: "+err.Error())
		return inv
	}
	inv.AddUnlisted(services.Items, balancers, s.source.TaskEnded)
	return inv
}

// resolve returns a stand-in task on each host, as the resolver takes only apps.
func (s *surveyor) resolve(ctx context.Context, hosts ...string) []workload.Task {
	probe := &workload.App{}
	for _, host := range hosts {
		probe.Tasks = append(probe.Tasks, workload.Task{Host: host})
	}
	s.Resolver.Resolve(ctx, probe)
	return probe.Tasks
}

func podsByHost(pods []marathon.Pod) map[string][]v1alpha1.AppAtRisk {
	const message = "it is a pod, which pacer does not move, as Marathon cannot scale one down by killing chosen instances"
	found := map[string][]v1alpha1.AppAtRisk{}
	for _, pod := range pods {
		instances := map[string][]string{}
		for _, instance := range pod.Instances {
			if !instance.Ended() {
				host := v1alpha1.CanonicalHost(instance.Host)
				instances[host] = append(instances[host], instance.ID)
			}
		}
		for host, ids := range instances {
			slices.Sort(ids)
			found[host] = append(found[host], v1alpha1.AppAtRisk{App: pod.ID, Tasks: ids, Blocked: true, Message: message})
		}
	}
	return found
}
