package deploy

import (
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/strategy"
)

// warnInPlace says what capacity the order would cost, before it is stored. It returns the cost that it has stated.
func (c *Client) warnInPlace(ro *v1alpha1.Rollout, order Order) (stated string) {
	ro = ro.DeepCopy()
	if order.applyTo(ro) != nil {
		return "" // Storing it fails in the same way.
	}
	ro.Status.Defaults = order.defaults
	preview, err := strategy.PreviewOf(ro, strategy.Options{}, time.Now())
	if err != nil {
		return "" // pacer judges it, and knows more.
	}
	return c.stateCost(ro, order, preview.InPlace)
}

// stateCost allows for an app with no Rollout yet, of which only the file is known.
func (c *Client) stateCost(ro *v1alpha1.Rollout, order Order, update *v1alpha1.InPlaceUpdate) (stated string) {
	const unseen = "warning: if it runs with another definition, "
	switch {
	case update == nil:
		return ""
	case ro.Status.Target != nil:
		c.Notes.Line("warning: %s", update.Message)
	case ro.Spec.Instances != nil || order.App.Instances != nil:
		c.Notes.Line(unseen+"%s", update.Message)
	default:
		c.Notes.Line(unseen+"%s is updated in place, as %s: capacity may fall as far as its upgradeStrategy allows",
			order.App.ID, update.Cause)
		return ""
	}
	return update.Message
}

// previewStart says how a version that needs no copy would come to run.
func (c *Client) previewStart(preview *strategy.Preview, size string) {
	if preview.InPlace != nil {
		c.Out.Line("would deploy %s in place, with %s", preview.App, size)
		return
	}
	c.Out.Line("would start %s with %s", preview.App, size)
}
