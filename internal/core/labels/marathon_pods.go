package labels

import (
	"strings"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

const reasonPodOutranked = "PodOutranked"

// wants is asks, but of a pod's endpoints only those count that have a label of their own: the rest are often a sidecar's.
// If none has, the first stands for the pod, and reports the port that it lacks.
func (f family) wants(app *workload.App, portIndex int, opts Options) bool {
	if !app.IsPod() {
		return f.asks(app, portIndex, opts)
	}
	own, others, labelled := false, false, false
	for name := range app.Labels {
		s := spell(name)
		labelled = labelled || s.prefix == f.prefix
		if s.port != noPort && (s.prefix == f.prefix || s.meant == labelPinnedPort) {
			own = own || s.port == portIndex
			others = others || (s.port != portIndex && s.port < len(app.Pod.Endpoints))
		}
	}
	// The HAProxy group * also meets pods with no label, which could have no port.
	chosen := own || (labelled && portIndex == 0 && (!others || app.Err != nil))
	return chosen && f.asks(app, portIndex, opts)
}

// reportPodGroups warns of the labels by which an app would join another's services.
func (r *reader) reportPodGroups() {
	for _, l := range []label{labelPinnedGroup, labelDeploymentGroup} {
		if strings.TrimSpace(r.app.Labels[string(l)]) != "" {
			r.ignore(l, "a pod joins no group, and has services of its own")
		}
	}
}

// reportOutranked warns the apps of a group of the pod that has the group's id.
func reportOutranked(services []Service, group []*workload.App) {
	for _, app := range group {
		for i := range services {
			if app.IsPod() && !services[i].Pod {
				r := reader{problems: services[i].Problems}
				r.warn(reasonPodOutranked, "the pod %s has this group's id, so it gets no service; give it another id",
					quote(string(app.ID)))
				services[i].Problems = r.problems
			}
		}
	}
}
