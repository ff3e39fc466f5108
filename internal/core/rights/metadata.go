package rights

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// freeKeys are the keys of pacer's own that pacer deploy writes, and those that the store overwrites anyway.
var freeKeys = append([]string{v1alpha1.AskedAnnotation, v1alpha1.RequestedByAnnotation}, v1alpha1.RecordAnnotations...)

// checkMetadata guards what tells pacer who owns an object, and what would keep it from being deleted.
func (g Grant) checkMetadata(old, next *metav1.ObjectMeta) error {
	if !slices.Equal(old.Finalizers, next.Finalizers) || !equality.Semantic.DeepEqual(old.OwnerReferences, next.OwnerReferences) {
		return g.refusal("change finalizers or owners")
	}
	for _, key := range slices.Concat(changedKeys(old.Labels, next.Labels), changedKeys(old.Annotations, next.Annotations)) {
		if strings.HasPrefix(key, v1alpha1.GroupVersion.Group+"/") && !slices.Contains(freeKeys, key) {
			return g.refusal("change %s in the metadata", key)
		}
	}
	return nil
}

// changedKeys returns the keys that were added, removed or given another value.
func changedKeys(old, next map[string]string) []string {
	keys := slices.Concat(slices.Collect(maps.Keys(old)), slices.Collect(maps.Keys(next)))
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool {
		before, had := old[key]
		after, has := next[key]
		return had == has && before == after
	})
}
