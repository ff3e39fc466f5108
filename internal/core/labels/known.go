package labels

import "github.com/pacer-lb/pacer/internal/core/templates"

// passiveLabels are written by deployment tools, pacer's own included, and change no service.
var passiveLabels = []label{
	"HAPROXY_APP_ID", "HAPROXY_DEPLOYMENT_ALT_PORT", "HAPROXY_DEPLOYMENT_COLOUR",
	"HAPROXY_DEPLOYMENT_NEW_INSTANCES", "HAPROXY_DEPLOYMENT_TARGET_INSTANCES",
	"PACER_REVISION", "PACER_SPEC", AppLabel, CopyLabel,
}

// marathonLBLabels are marathon-lb's template labels. Some are a slip away from a plain label.
func marathonLBLabels() (labels []label) {
	for _, name := range templates.Names() {
		labels = append(labels, label("HAPROXY_n_"+name))
	}
	return labels
}
