package strategy

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// Kind begins the requestedBy of the drains that objects of that kind ask for.
type Kind string

// The kinds that drain tasks in order to kill them.
const (
	Rollouts    Kind = "rollout/"
	Relocations Kind = "relocation/"
)

// Requester is the requestedBy of one object's drains.
func (k Kind) Requester(name string) string { return string(k) + name }

func (k Kind) asked(drain v1alpha1.Drain) bool {
	return strings.HasPrefix(drain.RequestedBy, string(k))
}

// Draining names the objects of this kind that drain a service or have it count requests, once for each request.
func (k Kind) Draining(svc *v1alpha1.LoadBalancerService) (names []string) {
	for _, requester := range svc.Spec.Requesters() {
		if name, ok := strings.CutPrefix(requester, string(k)); ok {
			names = append(names, name)
		}
	}
	return names
}

// PrecedesKill tells the drain of a Rollout or Relocation from one that people asked for.
func PrecedesKill(drain v1alpha1.Drain) bool {
	return Rollouts.asked(drain) || Relocations.asked(drain)
}

// Traffic is a rollout's part of each service: its drains, and the weights of the apps.
type Traffic struct {
	kind         Kind
	name, reason string
	since        metav1.Time
	// tokens are the wanted drains, and serving the tasks that must have none, both by task id.
	tokens  map[string]string
	serving map[string]bool

	// upcoming holds what the devices should judge, by service.
	upcoming map[string]*v1alpha1.Upcoming
	// samples holds what they should count, by service.
	samples map[string]*v1alpha1.Sample

	weights
	// keepWeights leaves the weights that are set, since they may only go together with a drain.
	keepWeights bool
}

// weights are a canary's share of the traffic. No other app has a weight.
type weights struct {
	canary               string
	weight, wantedWeight *int32
}

// Apply edits a service's spec. The drain of a task that is gone is left to the app reconciler,
// which removes it together with the member.
func (t *Traffic) Apply(service string, spec *v1alpha1.LoadBalancerServiceSpec) {
	spec.Upcoming = t.upcoming[service].DeepCopy()
	spec.Sample = t.samples[service].DeepCopy()
	missing := maps.Clone(t.tokens)
	spec.Drain = slices.DeleteFunc(spec.Drain, func(drain v1alpha1.Drain) bool {
		if !t.kind.asked(drain) {
			return false
		}
		token, wanted := t.tokens[drain.TaskID]
		if token == drain.Token {
			delete(missing, drain.TaskID)
			return false
		}
		return wanted || t.serving[drain.TaskID]
	})
	for _, id := range slices.Sorted(maps.Keys(missing)) {
		spec.Drain = append(spec.Drain, v1alpha1.Drain{
			Token: missing[id], TaskID: id, Mode: v1alpha1.DrainOffline,
			RequestedBy: t.kind.Requester(t.name), Reason: t.reason, Since: t.since.DeepCopy(),
		})
	}

	for i := range spec.MemberSets {
		switch set := &spec.MemberSets[i]; {
		case set.Name == t.canary && (set.Weight == nil || !t.keepWeights):
			set.Weight = new(*t.weight)
		case set.FromApp() && !t.keepWeights:
			set.Weight = nil
		}
	}
}
