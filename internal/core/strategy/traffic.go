package strategy

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

const requesterPrefix, relocationPrefix = "rollout/", "relocation/"

// Requester is the requestedBy of a Rollout's drains.
func Requester(name string) string { return requesterPrefix + name }

// RelocationRequester is the requestedBy of a Relocation's drains.
func RelocationRequester(name string) string { return relocationPrefix + name }

// RolloutOf returns the name of the Rollout that asked for a drain, if one did.
func RolloutOf(drain v1alpha1.Drain) (name string, ok bool) {
	return strings.CutPrefix(drain.RequestedBy, requesterPrefix)
}

// RelocationOf returns the name of the Relocation that asked for a drain, if one did.
func RelocationOf(drain v1alpha1.Drain) (name string, ok bool) {
	return strings.CutPrefix(drain.RequestedBy, relocationPrefix)
}

// PrecedesKill tells the drain of a Rollout or Relocation from one that people asked for.
func PrecedesKill(drain v1alpha1.Drain) bool {
	return strings.HasPrefix(drain.RequestedBy, requesterPrefix) || strings.HasPrefix(drain.RequestedBy, relocationPrefix)
}

// Traffic is a rollout's part of each service: its drains, and the weights of the apps.
type Traffic struct {
	requester, reason string
	since             metav1.Time
	// tokens are the wanted drains, and serving the tasks that must have none, both by task id.
	tokens  map[string]string
	serving map[string]bool

	// upcoming holds what the devices should judge, by service.
	upcoming map[string]*v1alpha1.Upcoming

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
	missing := maps.Clone(t.tokens)
	owner := RolloutOf
	if strings.HasPrefix(t.requester, relocationPrefix) {
		owner = RelocationOf
	}
	spec.Drain = slices.DeleteFunc(spec.Drain, func(drain v1alpha1.Drain) bool {
		if _, ours := owner(drain); !ours {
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
			RequestedBy: t.requester, Reason: t.reason, Since: t.since.DeepCopy(),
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
