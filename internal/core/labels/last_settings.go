package labels

import (
	"cmp"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// After returns the service as it may follow a stored one. It is invalid if it drops the address or a guard
// as it gains a label that pacer cannot read, since that label may be the one that was to give it.
func (s *Service) After(stored *v1alpha1.LoadBalancerService) *Service {
	last := stored.Spec.Generated
	if s == nil || s.Settings == nil || last == nil {
		return s
	}
	// A warning that stood beside the last settings is not the cause, and must not block a rollback.
	earlier := cmp.Or(stored.Status.Source, &v1alpha1.SourceStatus{}).Problems
	i := slices.IndexFunc(s.Problems, func(p v1alpha1.Problem) bool { return s.notUnderstood(p) && !slices.Contains(earlier, p) })
	if i < 0 {
		return s
	}
	lost := dropped(last, s.Settings)
	if lost == "" {
		return s
	}
	invalid := *s
	invalid.Settings, invalid.Problems = nil, slices.Clone(s.Problems)
	problem := &invalid.Problems[i]
	problem.Reason = v1alpha1.ReasonInvalidLabel
	problem.Blocking = true
	problem.Message += "; the service would lose its " + lost + ", so it keeps its settings until that label is corrected or removed"
	return &invalid
}

func (s *Service) notUnderstood(p v1alpha1.Problem) bool {
	prefix := prefixHAProxy
	if s.Settings.BigIP != nil {
		prefix = prefixF5
	}
	return (p.Reason == reasonUnread && spell(p.Label).prefix == prefix) || p.Label == labelHARedirect.at(s.PortIndex)
}

// dropped names the listener, or a kind of guard, that last has and next lacks.
func dropped(last, next *v1alpha1.Settings) string {
	switch {
	case last.Listener == nil:
		return ""
	case next.Listener == nil, last.Listener.Address != "" && next.Listener.Address == "" && next.AddressPool() == "":
		return "address"
	case len(last.Routes) > 0 && len(next.Routes) == 0:
		return "routes"
	}
	kept := next.Guards()
	for _, guard := range last.Guards() {
		// With no routes, the guards of routes hold only because there is nothing to guard.
		idle := len(last.Routes) == 0 && (guard.Kind == v1alpha1.GuardPaths || guard.Kind == v1alpha1.GuardRedirect)
		if !idle && !slices.ContainsFunc(kept, func(g v1alpha1.Guard) bool { return g.Kind == guard.Kind }) {
			return "guard " + string(guard.Kind)
		}
	}
	return ""
}
