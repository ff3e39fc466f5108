package embedded

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/history"
	"github.com/pacer-lb/pacer/internal/store/journals"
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

// signedFields are the fields of a Rollout's spec that each annotation answers for.
var signedFields = map[string][]string{
	v1alpha1.DefinitionByAnnotation: {"app", "restartToken", "fallback"},
	v1alpha1.RequestByAnnotation:    {"request"},
}

// signFields names who changed a Rollout's definition or request. Field managers cannot, as any writer may edit those.
func signFields(ctx context.Context, old, next *unstructured.Unstructured) {
	old = cmp.Or(old, &unstructured.Unstructured{})
	who := clientOf(ctx)
	if _, named := grantOf(ctx); named || who == history.CLIManager {
		who = cmp.Or(next.GetAnnotations()[v1alpha1.RequestedByAnnotation], who)
	}
	differs := func(field string) bool {
		was, _, _ := unstructured.NestedFieldNoCopy(old.Object, "spec", field)
		is, _, _ := unstructured.NestedFieldNoCopy(next.Object, "spec", field)
		return !reflect.DeepEqual(was, is)
	}
	for annotation, fields := range signedFields {
		signer := old.GetAnnotations()[annotation]
		if slices.ContainsFunc(fields, differs) {
			signer = cmp.Or(who, "unknown")
		}
		journals.SetAnnotation(next, annotation, signer)
	}
}
