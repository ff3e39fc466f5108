package deploy

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/strategy"
)

// previewTakeOver says what a new Rollout would do with an app that already runs, of which the store knows nothing.
func (c *Client) previewTakeOver(preview *strategy.Preview, order Order) {
	if preview.KeepsID {
		c.Out.Line("would take over %s if it is running, and update it unless its definition is the same", order.App.ID)
		return
	}
	c.Out.Line("would take over, drain and delete %s, if it is running", order.App.ID)
}

// addOutsideChange warns of someone else's change to the app, and says what became of it.
func (r *Report) addOutsideChange(status *v1alpha1.RolloutStatus) {
	if c := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionChangedInMarathon); c != nil {
		r.Warning = strings.TrimPrefix(r.Warning+"; "+c.Message, "; ")
	}
}
