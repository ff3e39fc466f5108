package rights

import (
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// CheckService says why an operator with a prefix may not make a change to one of its services.
// Settings and members could point at anything, so only what on-call work needs may change.
func (g Grant) CheckService(old, next *v1alpha1.LoadBalancerService) error {
	rest := next.Spec
	rest.Paused, rest.Drain, rest.Switch = old.Spec.Paused, old.Spec.Drain, old.Spec.Switch
	if !equality.Semantic.DeepEqual(rest, old.Spec) {
		return g.refusal("change more of a service than its pause, its drains and its switch")
	}
	return g.checkMetadata(&old.ObjectMeta, &next.ObjectMeta)
}
