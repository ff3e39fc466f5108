package history

import (
	"maps"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/appdiff"
)

// Difference lists what a revision with this cause changed. A definition that was read from Marathon names the service
// ports that Marathon assigned, which is no change while the Rollout holds those ports. In a deploy, a person named them.
func Difference(ro *v1alpha1.Rollout, cause v1alpha1.HistoryCause, before, after []byte) ([]appdiff.Change, error) {
	changes, err := appdiff.Between(before, after)
	pinned := slices.Collect(maps.Values(ro.Status.Pins))
	return slices.DeleteFunc(changes, func(change appdiff.Change) bool {
		return cause != v1alpha1.CauseDeploy && change.NamesPort() && slices.Contains(pinned, change.To)
	}), err
}
