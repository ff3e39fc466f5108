package appfiles

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/appfile"
)

// wanted is what a stored Rollout, which may be nil, should say. An instance that runs without PaaSTA's defaults
// takes them with its next deploy, as they would otherwise replace every task of the tree at once.
func wanted(ro *v1alpha1.Rollout, app appfile.App) *v1alpha1.Rollout {
	if ro == nil || ro.Spec.Fallback != nil || ro.Spec.RestartToken != app.Rollout.Spec.RestartToken {
		return app.Rollout
	}
	if bare := app.Bare(); bare != nil && sameJSON(ro.Spec.App.Raw, bare.Spec.App.Raw) {
		return bare
	}
	return app.Rollout
}

// follow makes a stored Rollout say what its file does, apart from what people set on call.
func follow(ro, want *v1alpha1.Rollout) (specChanged bool) {
	specChanged = !sameSpec(ro, want)
	if specChanged {
		paused, request := ro.Spec.Paused, ro.Spec.Request
		ro.Spec = *want.Spec.DeepCopy()
		ro.Spec.Paused, ro.Spec.Request = paused, request
	}
	// What the file gave last time goes, and what others added stays.
	for key := range strings.SplitSeq(ro.Annotations[v1alpha1.FileLabelsAnnotation], ",") {
		delete(ro.Labels, key)
	}
	for _, key := range append(strings.Split(ro.Annotations[v1alpha1.FileAnnotationsAnnotation], ","), appfile.TransientAnnotations...) {
		delete(ro.Annotations, key)
	}
	ro.Labels, ro.Annotations = labels.Merge(ro.Labels, want.Labels), labels.Merge(ro.Annotations, want.Annotations)
	return specChanged
}

func follows(ro, want *v1alpha1.Rollout) bool {
	return sameSpec(ro, want) && includes(ro.Labels, want.Labels) && includes(ro.Annotations, want.Annotations) &&
		!slices.ContainsFunc(appfile.TransientAnnotations, func(key string) bool { return ro.Annotations[key] != want.Annotations[key] })
}

func includes(all, some map[string]string) bool {
	return labels.ValidatedSetSelector(some).Matches(labels.Set(all))
}

func sameSpec(ro, want *v1alpha1.Rollout) bool {
	spec := want.Spec
	spec.Paused, spec.Request, spec.App = ro.Spec.Paused, ro.Spec.Request, ro.Spec.App
	return equality.Semantic.DeepEqual(&spec, &ro.Spec) && sameJSON(ro.Spec.App.Raw, want.Spec.App.Raw)
}

// shrinks reports whether a file says less than its Rollout does, as one that was cut short would.
func shrinks(ro, want *v1alpha1.Rollout) bool {
	spec := want.Spec
	spec.Paused, spec.Request = ro.Spec.Paused, ro.Spec.Request
	was, _ := json.Marshal(ro.Spec) // Both have been JSON before.
	is, _ := json.Marshal(spec)
	return len(is) < len(was) && !sameSpec(ro, want)
}

func sameJSON(a, b []byte) bool {
	var x, y any
	return bytes.Equal(a, b) || json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}
