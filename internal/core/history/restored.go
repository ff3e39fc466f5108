package history

import (
	"encoding/json"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// Listed returns a Rollout's history. Until its status has one, that is the one which it was restored with.
func Listed(ro *v1alpha1.Rollout) []v1alpha1.HistoryEntry {
	if len(ro.Status.History) > 0 {
		return ro.Status.History
	}
	var restored []v1alpha1.HistoryEntry
	if json.Unmarshal([]byte(ro.Annotations[v1alpha1.RestoredHistoryAnnotation]), &restored) != nil {
		return nil
	}
	return restored
}
