package status

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/store/objects"
)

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
	return []finding.Finding{finding.New("operator", finding.Failed, "no pacer has led since %s, so all else here is that old",
		renewed.UTC().Format(time.RFC3339)).Fixed("look at pacer's pods; the devices keep serving")}
}
