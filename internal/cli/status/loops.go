package status

import (
	"context"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/progress"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/terminal"
)

const loopsFix = "read pacer's log; if it gives no cause, restart pacer, which costs no traffic"

// loops reports what pacer says is stuck. A pacer that cannot say so shows by the changes that it has left unanswered.
func loops(estate *find.Estate, now time.Time) []finding.Finding {
	var messages, unanswered []string
	for i := range estate.Balancers {
		lb := &estate.Balancers[i]
		for _, c := range lb.Status.Conditions {
			switch c.Type {
			case v1alpha1.ConditionStuck:
				messages = append(messages, c.Message)
			case v1alpha1.ConditionMemberStuck:
				messages = append(messages, "on "+lb.Name+", "+c.Message)
			}
		}
		if isUnanswered(lb, lb.Status.ObservedGeneration, now) {
			unanswered = append(unanswered, lb.Name)
		}
	}
	for i := range estate.Services {
		if svc := &estate.Services[i]; isUnanswered(svc, svc.Status.ObservedGeneration, now) {
			unanswered = append(unanswered, svc.Name)
		}
	}

	var found []finding.Finding
	slices.Sort(messages)
	for _, message := range slices.Compact(messages) {
		what, cause, _ := strings.Cut(message, ": ") // One line of a screen would cut the cause off.
		found = append(found, finding.Fail("loops", "%s", what).WithNotes(cause).WithFix(loopsFix))
	}
	if len(found) == 0 && len(unanswered) > 0 {
		late := finding.Fail("loops", "pacer has not reported on %s that changed over a minute ago",
			terminal.Count(len(unanswered), "object"))
		found = append(found, late.WithNotes(unanswered...).WithFix(loopsFix))
	}
	return found
}

// isUnanswered goes by the store's own record of when each writer last changed the object.
func isUnanswered(obj metav1.Object, observed int64, now time.Time) bool {
	var changed time.Time
	for _, entry := range obj.GetManagedFields() {
		if entry.Subresource == "" && entry.Time != nil && entry.Time.After(changed) {
			changed = entry.Time.Time
		}
	}
	return observed < obj.GetGeneration() && !changed.IsZero() && now.Sub(changed) >= progress.Limit
}

// leaseSilence is far above the time between renewals, as two clocks are compared.
const leaseSilence = 2 * time.Minute

// Leader reports a cluster in which no pacer leads, where every status stays as it was last written.
// The embedded store has no lease and needs none, so one that cannot be read counts for nothing.
func Leader(ctx context.Context, store *objects.Client, now time.Time) []finding.Finding {
	lease := &unstructured.Unstructured{}
	lease.SetAPIVersion("coordination.k8s.io/v1")
	lease.SetKind("Lease")
	if store.Live().Get(ctx, client.ObjectKey{Namespace: store.Namespace, Name: "pacer"}, lease) != nil {
		return nil
	}
	holder, _, _ := unstructured.NestedString(lease.Object, "spec", "holderIdentity")
	text, _, _ := unstructured.NestedString(lease.Object, "spec", "renewTime")
	renewed, err := time.Parse(time.RFC3339, text)
	if err != nil || (holder != "" && now.Sub(renewed) < leaseSilence) {
		return nil
	}
	return []finding.Finding{finding.Fail("operator", "no pacer has led since %s, so all else here is that old",
		renewed.UTC().Format(time.RFC3339)).WithFix("look at pacer's pods; the devices keep serving")}
}
