package device

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// maxNote is the API server's limit on an Event's text.
const maxNote = 1024

// emitEvents turns changes of conditions into Events, whichever loop made them.
func emitEvents(ctx context.Context, informers cache.Informers, recorder events.EventRecorder) error {
	err := watch(ctx, informers, func(before, after *v1alpha1.LoadBalancerService, _ bool) {
		if before != nil && after != nil {
			emit(recorder, after, before.Status.Conditions, after.Status.Conditions)
		}
	})
	if err != nil {
		return err
	}
	return watch(ctx, informers, func(before, after *v1alpha1.LoadBalancer, _ bool) {
		if before != nil && after != nil {
			emit(recorder, after, before.Status.Conditions, after.Status.Conditions)
		}
	})
}

func emit(recorder events.EventRecorder, obj runtime.Object, before, after []metav1.Condition) {
	for _, now := range after {
		if was := meta.FindStatusCondition(before, now.Type); was != nil && was.Reason == now.Reason {
			continue
		}
		kind := corev1.EventTypeWarning
		switch {
		case now.Type == v1alpha1.ConditionReady && now.Status == metav1.ConditionTrue, now.Type == v1alpha1.ConditionOverridden:
			kind = corev1.EventTypeNormal
		case now.Type == v1alpha1.ConditionReady && now.Reason == v1alpha1.ReasonUnreachable:
		case now.Type != v1alpha1.ConditionStalled && now.Type != v1alpha1.ConditionDegraded:
			continue
		}
		note := strings.ToValidUTF8(now.Message[:min(len(now.Message), maxNote)], "")
		recorder.Eventf(obj, nil, kind, now.Reason, "Reconcile", "%s", note)
	}
}
