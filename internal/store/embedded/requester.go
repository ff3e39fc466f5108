package embedded

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// stampRequester keeps a Rollout's RequestedByAnnotation true. A named token cannot choose its
// value, and is never left to answer for someone else's change. old is nil for a new Rollout.
func stampRequester(ctx context.Context, old, next *unstructured.Unstructured) {
	var before string
	if old != nil {
		before = old.GetAnnotations()[v1alpha1.RequestedByAnnotation]
	}
	specChanged := old == nil || old.GetGeneration() != next.GetGeneration()
	kept := next.GetAnnotations()[v1alpha1.RequestedByAnnotation] == before
	grant, named := grantOf(ctx)
	switch {
	case named && specChanged:
		setRequester(next, v1alpha1.TokenRequester+grant.Name)
	case named:
		setRequester(next, before)
	case specChanged && kept && strings.HasPrefix(before, v1alpha1.TokenRequester):
		setRequester(next, "")
	}
}

func setRequester(ro *unstructured.Unstructured, who string) {
	field := []string{"metadata", "annotations", v1alpha1.RequestedByAnnotation}
	if who == "" {
		unstructured.RemoveNestedField(ro.Object, field...)
		return
	}
	_ = unstructured.SetNestedField(ro.Object, who, field...) // The API server has checked that annotations is a map.
}
