package strategy

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// Size is what is known of the node that spec.autoscaling names.
type Size struct {
	// Watched is false if pacer has no ZooKeeper.
	Watched bool
	// Reason is ReasonNodeRead with a Count, ReasonNodeMissing, or ReasonNodeInvalid or ReasonNodeUnknown
	// with a Problem. It is empty until the first attempt to read has ended.
	Reason  string
	Count   int32
	Problem string
}

// resize settles the wanted number of tasks.
func (p *pass) resize() {
	status, given := &p.status, p.rollout.Spec.Instances
	if given == nil && p.spec != nil {
		given = p.spec.Instances
	}
	scaling := p.rollout.Spec.Autoscaling
	if scaling == nil {
		status.Autoscaled = nil
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionAutoscaled)
	}
	switch stop := p.askedMethod() == v1alpha1.MethodDown || (given != nil && *given == 0); {
	case stop:
		if status.Wanted = 0; scaling != nil {
			p.reportSize(v1alpha1.ReasonScaledToZero, "the app is stopped, whatever "+scaling.Node()+" says")
		}
	case scaling != nil && (p.spec != nil || status.Wanted > 0): // A spec that cannot be read may be one that stops the app.
		p.autoscale(scaling, given)
	case given != nil:
		status.Wanted = *given
	case status.Wanted == 0 && p.spec != nil:
		status.Wanted = max(p.runningSize(), 1)
	}
}

func (p *pass) runningSize() (size int32) {
	for _, app := range p.Apps {
		size = max(size, int32(min(app.Instances, maxInstances)))
	}
	return size
}

func (p *pass) autoscale(scaling *v1alpha1.Autoscaling, given *int32) {
	status, size, one := &p.status, p.Inputs.Size, new(int32(1))
	switch size.Reason {
	case v1alpha1.ReasonNodeRead:
		status.Autoscaled = new(size.Count)
	case v1alpha1.ReasonNodeMissing:
		status.Autoscaled = new(scaling.MaxInstances)
	}
	asked := *cmp.Or(status.Autoscaled, new(cmp.Or(status.Wanted, p.runningSize(), *cmp.Or(given, one))))
	least := *cmp.Or(scaling.MinInstances, one)
	status.Wanted = min(max(asked, least), scaling.MaxInstances)

	node, stays := scaling.Node(), fmt.Sprintf(", so the size stays at %d", status.Wanted)
	switch {
	case !size.Watched:
		p.reportSize(v1alpha1.ReasonNoZooKeeper, "pacer runs without --zookeeper"+stays)
	case size.Reason == "": // Or every start of pacer would rewrite the status twice.
	case size.Reason == v1alpha1.ReasonNodeMissing:
		p.reportSize(size.Reason, fmt.Sprintf("%s does not exist, so the size is maxInstances, %d", node, status.Wanted))
	case size.Reason != v1alpha1.ReasonNodeRead:
		p.reportSize(size.Reason, node+" "+size.Problem+stays)
	case asked != status.Wanted:
		p.reportSize(size.Reason, fmt.Sprintf("%s says %d, which is outside %d to %d", node, asked, least, scaling.MaxInstances))
	default:
		p.reportSize(size.Reason, fmt.Sprintf("%s says %d", node, asked))
	}
}

func (p *pass) reportSize(reason, message string) {
	c := metav1.Condition{
		Type: v1alpha1.ConditionAutoscaled, Status: metav1.ConditionFalse, ObservedGeneration: p.rollout.Generation,
		Reason: reason, Message: terminal.Clip(message, maxMessage),
	}
	if reason == v1alpha1.ReasonNodeRead || reason == v1alpha1.ReasonNodeMissing {
		c.Status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&p.status.Conditions, c)
}

// NotAutoscaled returns the condition of a Rollout that should follow ZooKeeper and cannot, or nil.
func NotAutoscaled(rollout *v1alpha1.Rollout) *metav1.Condition {
	c := meta.FindStatusCondition(rollout.Status.Conditions, v1alpha1.ConditionAutoscaled)
	if c == nil || c.Status == metav1.ConditionTrue || c.Reason == v1alpha1.ReasonScaledToZero {
		return nil
	}
	return c
}
