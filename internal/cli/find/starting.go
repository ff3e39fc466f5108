package find

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/store/objects"
)

// firstReports is how long after its first start on a store pacer is given to report on its devices and on Marathon.
const firstReports = 15 * time.Second

// AwaitFirstStart waits while pacer has only just begun to fill the store. It cannot fail, as the command that follows will.
func AwaitFirstStart(ctx context.Context, store *objects.Client) {
	_ = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, firstReports, true, func(ctx context.Context) (bool, error) {
		balancers, err := store.Balancers(ctx)
		if err != nil {
			return true, err
		}
		if len(balancers) == 0 {
			return !justMade(ctx, store), nil
		}
		return !slices.ContainsFunc(balancers, unreported), nil
	})
}

func recent(obj metav1.Object) bool {
	return time.Since(obj.GetCreationTimestamp().Time) < firstReports
}

// unreported is true of a new LoadBalancer whose device, or Marathon, has neither answered nor failed to.
func unreported(lb v1alpha1.LoadBalancer) bool {
	conditions := lb.Status.Conditions
	unknown := func(kind string) bool {
		return meta.IsStatusConditionPresentAndEqual(conditions, kind, metav1.ConditionUnknown)
	}
	// Marathon may answer first, so other conditions can be there before the device's.
	deviceSilent := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady) == nil || unknown(v1alpha1.ConditionReady)
	return recent(&lb) && (deviceSilent || unknown(v1alpha1.ConditionMarathonFresh))
}

// justMade goes by what a first start makes before any LoadBalancer: the lease in a cluster, and the CRD in the embedded store.
func justMade(ctx context.Context, store *objects.Client) bool {
	lease := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "coordination.k8s.io/v1", Kind: "Lease"}}
	if store.Live().Get(ctx, client.ObjectKey{Namespace: store.Namespace, Name: "pacer"}, lease) == nil {
		return recent(lease)
	}
	crd := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}}
	err := store.Live().Get(ctx, client.ObjectKey{Name: "loadbalancerservices." + v1alpha1.GroupVersion.Group}, crd)
	return err == nil && recent(crd)
}
