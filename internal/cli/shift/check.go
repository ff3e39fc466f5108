package shift

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// objection says why traffic must not move to one side, or is empty. mayPass says that it may end by itself, and soon.
func objection(svc *v1alpha1.LoadBalancerService, balancers []v1alpha1.LoadBalancer, toKubernetes bool) (why string, mayPass bool) {
	s := describe(svc, balancers)
	name := "Marathon"
	if toKubernetes {
		name = s.Kubernetes
		if svc.KubernetesStatus() == nil {
			return "pacer has not read the Service " + name + " yet", true
		}
		if s.Problem != nil {
			return s.Problem.Message, false
		}
	}
	members := membersOf(svc, toKubernetes)
	switch {
	case len(members) > 0:
	case toKubernetes:
		return name + " has no ready endpoint", false
	case s.AppGone:
		return "Marathon no longer has " + s.App + "; deploy it again first", false
	default:
		return "Marathon has no task that can take traffic", false
	}
	asked := 0
	for _, d := range s.Devices {
		if !d.reachable {
			continue // One that is away must not stand in the way of a retreat.
		}
		actual := cmp.Or(d.Actual, &v1alpha1.SplitStatus{})
		up := actual.MarathonUp
		asked++
		if toKubernetes {
			up = actual.KubernetesUp
		}
		if up > 0 && toKubernetes && !d.current && !d.stuck { // Its count may be of the Service that was named before.
			return d.Name + " " + d.Note, true
		}
		if up > 0 {
			continue
		}
		why = fmt.Sprintf("%s has nothing up on %s", name, d.Name)
		if !d.current {
			return why + " (" + d.Note + ")", !d.stuck
		}
		down := 0
		for _, m := range svc.Status.Device(d.Name).Members {
			if members[m.Member] && m.State == v1alpha1.MemberChecking {
				return why + ", whose monitor has yet to pass a member", true
			} else if members[m.Member] && m.State == v1alpha1.MemberDown {
				down++
			}
		}
		if down > 0 {
			why += fmt.Sprintf(": its monitor fails %s, which must answer %s", terminal.Count(down, "member"), probes(svc.Spec.Settings()))
		}
		return why, false
	}
	if asked == 0 {
		return "no device that serves it can be reached, so nothing is known to be up", false
	}
	return "", false
}

// membersOf returns the ADDRESS:PORT of each member of one side that its source offers.
func membersOf(svc *v1alpha1.LoadBalancerService, kubernetes bool) map[string]bool {
	members := map[string]bool{}
	for _, m := range balancer.ServiceOf(svc, "").Members {
		if m.Pod == kubernetes && m.Drain == "" {
			members[m.Address.String()] = true
		}
	}
	return members
}

// probes names what the monitors ask for, since a path or port that suits the tasks may not suit the pods.
func probes(settings *v1alpha1.Settings) string {
	var texts []string
	for _, m := range cmp.Or(settings, &v1alpha1.Settings{}).Monitors {
		text := strings.TrimSpace(string(m.Type) + " " + m.Path)
		if m.Port != 0 {
			text += fmt.Sprint(" on port ", m.Port)
		}
		texts = append(texts, text)
	}
	return cmp.Or(strings.Join(slices.Compact(texts), " and "), "the pool's monitors")
}
