package strategy

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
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

// resizeAsAsked sets the number of tasks that the Rollout asks for.
func (in *intent) resizeAsAsked() {
	status, given := &in.status, in.rollout.Spec.Instances
	if given == nil && in.spec != nil {
		given = in.spec.Instances
	}
	scaling := in.rollout.Spec.Autoscaling
	if scaling == nil {
		status.Autoscaled = nil
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionAutoscaled)
	}
	switch stop := in.askedMethod() == v1alpha1.MethodDown || (given != nil && *given == 0); {
	case stop:
		status.Wanted = 0
		if scaling != nil {
			in.reportSize(v1alpha1.ReasonScaledToZero, "the app is stopped, whatever "+scaling.Node()+" says")
		}
	case scaling != nil && (in.spec != nil || status.Wanted > 0): // A spec that cannot be read may be one that stops the app.
		in.autoscale(scaling, given)
	case given != nil:
		status.Wanted = *given
	case status.Wanted == 0 && in.spec != nil:
		status.Wanted = max(in.runningSize(), 1)
	}
}

func (in *input) runningSize() (size int32) {
	for _, app := range in.Apps {
		size = max(size, int32(min(app.Instances, maxInstances)))
	}
	return size
}

func (in *intent) autoscale(scaling *v1alpha1.Autoscaling, given *int32) {
	status, size, one := &in.status, in.Inputs.Size, new(int32(1))
	switch size.Reason {
	case v1alpha1.ReasonNodeRead:
		status.Autoscaled = new(size.Count)
	case v1alpha1.ReasonNodeMissing:
		status.Autoscaled = new(scaling.MaxInstances)
	}
	asked := *cmp.Or(status.Autoscaled, new(cmp.Or(status.Wanted, in.runningSize(), *cmp.Or(given, one))))
	least := *cmp.Or(scaling.MinInstances, one)
	status.Wanted = min(max(asked, least), scaling.MaxInstances)

	node, stays := scaling.Node(), fmt.Sprintf(", so the size stays at %d", status.Wanted)
	switch {
	case !size.Watched:
		in.reportSize(v1alpha1.ReasonNoZooKeeper, "pacer runs without --zookeeper"+stays)
	case size.Reason == "": // Or every start of pacer would rewrite the status twice.
	case size.Reason == v1alpha1.ReasonNodeMissing:
		in.reportSize(size.Reason, fmt.Sprintf("%s does not exist, so the size is maxInstances, %d", node, status.Wanted))
	case size.Reason != v1alpha1.ReasonNodeRead:
		in.reportSize(size.Reason, node+" "+size.Problem+stays)
	case asked != status.Wanted:
		in.reportSize(size.Reason, fmt.Sprintf("%s says %d, which is outside %d to %d", node, asked, least, scaling.MaxInstances))
	default:
		in.reportSize(size.Reason, fmt.Sprintf("%s says %d", node, asked))
	}
}

func (in *intent) reportSize(reason, message string) {
	follows := reason == v1alpha1.ReasonNodeRead || reason == v1alpha1.ReasonNodeMissing
	in.conditions().set(v1alpha1.ConditionAutoscaled, follows, finding{reason, message})
}

// NotAutoscaled returns the condition of a Rollout that should follow ZooKeeper and cannot, or nil.
func NotAutoscaled(rollout *v1alpha1.Rollout) *metav1.Condition {
	c := meta.FindStatusCondition(rollout.Status.Conditions, v1alpha1.ConditionAutoscaled)
	if c == nil || c.Status == metav1.ConditionTrue || c.Reason == v1alpha1.ReasonScaledToZero {
		return nil
	}
	return c
}
