package evacuation

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// tenant is an app with its tasks on one host.
type tenant struct {
	app   *workload.App
	tasks []*workload.Task
}

// census is where the tasks run.
type census struct {
	apps []*workload.App
	// tenants and addresses are by canonical host, as Marathon names it. An address is empty if DNS gives none.
	tenants   map[string][]*tenant
	addresses map[string]string
	// doubt says why it may be out of date.
	doubt string
	// unlisted are members with no task in Marathon. incomplete says why more than those may be missing.
	unlisted   []unlistedMember
	incomplete string
}

func (s *surveyor) count(ctx context.Context, afresh bool) *census {
	c := &census{tenants: map[string][]*tenant{}, addresses: map[string]string{}}
	if health := s.source.Health(); !health.Fresh {
		c.doubt = health.Message
	} else if afresh {
		if err := s.source.Relist(ctx); err != nil {
			c.doubt = "Cannot list apps: " + err.Error()
		}
	}
	if age := time.Since(s.podsRead); c.doubt == "" && (afresh || age >= podsInterval || s.podsErr != nil && age >= podsInterval/10) {
		var pods []marathon.Pod
		if pods, s.podsErr = s.marathon.Pods(ctx); s.podsErr == nil {
			s.pods = pods
		}
		s.podsRead = time.Now()
	}
	if s.podsErr != nil {
		c.doubt = cmp.Or(c.doubt, "Cannot list pods: "+s.podsErr.Error())
	}

	c.apps, _ = s.source.Apps()
	slices.SortFunc(c.apps, func(a, b *workload.App) int { return cmp.Compare(a.ID, b.ID) })
	for _, app := range c.apps {
		if app.Err != nil {
			c.doubt = cmp.Or(c.doubt, fmt.Sprintf("%s cannot be read, and may have tasks there", app.ID))
		}
		for i := range app.Tasks {
			task := &app.Tasks[i]
			if !strategy.Occupies(task) {
				continue
			}
			host := v1alpha1.CanonicalHost(task.Host)
			on := c.tenants[host]
			if len(on) == 0 || on[len(on)-1].app != app {
				on = append(on, &tenant{app: app})
				c.tenants[host] = on
			}
			on[len(on)-1].tasks = append(on[len(on)-1].tasks, task)
			c.note(host, task.HostAddr)
		}
	}
	s.addPodHosts(ctx, c)
	if err := s.addUnlisted(ctx, c); err != nil {
		c.doubt = cmp.Or(c.doubt, "Cannot tell what the load balancers have: "+err.Error())
	}
	return c
}

// addPodHosts lets an agent that runs only pods be found by its address.
func (s *surveyor) addPodHosts(ctx context.Context, c *census) {
	probe := &workload.App{}
	for _, pod := range s.pods {
		for _, instance := range pod.Instances {
			if host := v1alpha1.CanonicalHost(instance.Host); c.tenants[host] == nil && !instance.Ended() {
				probe.Tasks = append(probe.Tasks, workload.Task{Host: host})
			}
		}
	}
	s.Resolver.Resolve(ctx, probe)
	for i := range probe.Tasks {
		c.note(probe.Tasks[i].Host, probe.Tasks[i].HostAddr)
	}
}

func (c *census) note(host string, address netip.Addr) {
	if host == "" || c.addresses[host] != "" {
		return
	}
	if c.addresses[host] = ""; address.IsValid() {
		c.addresses[host] = address.String()
	}
}

// aliases joins names to addresses, since people, Mesos and Marathon may each use either.
func (s *surveyor) aliases(ctx context.Context, e *v1alpha1.Evacuation, c *census) []string {
	names, aliases := e.Names(), slices.Clone(e.Status.Aliases)
	learn := func(name string) {
		if name != "" && !slices.Contains(names, name) {
			names, aliases = append(names, name), append(aliases, name)
		}
	}
	if !slices.ContainsFunc(names, isAddress) {
		if learn(c.addresses[names[0]]); c.tenants[names[0]] == nil {
			probe := &workload.App{Tasks: []workload.Task{{Host: names[0]}}}
			if s.Resolver.Resolve(ctx, probe); probe.Tasks[0].HostAddr.IsValid() {
				learn(probe.Tasks[0].HostAddr.String())
			}
		}
	}
	for host, address := range c.addresses {
		if slices.Contains(names, address) {
			learn(host)
		}
	}
	slices.Sort(aliases)
	return aliases
}

func isAddress(name string) bool {
	_, err := netip.ParseAddr(name)
	return err == nil
}

// unused judges a host on which nothing was seen. That says nothing unless its tasks would have been recognised.
func (c *census) unused(names []string) metav1.Condition {
	const unseen = "no task has been seen there"
	var unresolved []string
	for host, address := range c.addresses {
		if address == "" {
			unresolved = append(unresolved, host)
		}
	}
	unknown := metav1.Condition{Status: metav1.ConditionUnknown, Reason: v1alpha1.ReasonUnknownHost}
	switch {
	case !slices.ContainsFunc(names, isAddress):
		unknown.Message = unseen + ", and DNS has no address for the name" + c.hint(names[0])
	case isAddress(names[0]) && len(unresolved) > 0:
		unknown.Message = unseen + ", but it may be " + slices.Min(unresolved) + ", for which DNS has no address"
	default:
		return metav1.Condition{Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonNeverUsed, Message: unseen + c.hint(names[0])}
	}
	return unknown
}

// hint points out a host that differs only in its domain.
func (c *census) hint(name string) string {
	var near []string
	short, _, _ := strings.Cut(name, ".")
	for host := range c.addresses {
		if other, _, _ := strings.Cut(host, "."); other == short && !isAddress(host) {
			near = append(near, host)
		}
	}
	if len(near) == 0 {
		return ""
	}
	return "; Marathon has tasks on " + slices.Min(near)
}
