package labels

import (
	"maps"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// portIndexLimit is more ports than any app that can be read has.
const portIndexLimit = 1000

// Regroups reports whether a label, however it is spelt, can give an app another's group, name or port.
func Regroups(name string) bool {
	s := spell(name)
	return s.prefix == prefixPacer || s.meant == "HAPROXY_APP_ID" ||
		strings.HasPrefix(string(s.meant), "HAPROXY_DEPLOYMENT_") || strings.HasPrefix(name, "HAPROXY_DEPLOYMENT_")
}

// Asked returns all that an app's labels could come to ask of a balancer. Unlike Services, it keeps what is
// invalid and what is for a port that Marathon has yet to add. unlabelled says that HAProxy serves apps with no label.
func Asked(app *workload.App, unlabelled bool) []*v1alpha1.Settings {
	ports := pinnedPorts(app)
	indexes := map[int]bool{}
	for i := range ports {
		indexes[i] = true
	}
	onHAProxy := unlabelled
	for name := range app.Labels {
		s := spell(name)
		onHAProxy = onHAProxy || s.prefix == prefixHAProxy
		if s.prefix != "" && s.port != noPort && s.port < portIndexLimit {
			indexes[s.port] = true
		}
	}
	var asked []*v1alpha1.Settings
	for _, i := range slices.Sorted(maps.Keys(indexes)) {
		for len(ports) <= i {
			ports = append(ports, workload.Port{})
		}
		read := func(f family) {
			settings := &v1alpha1.Settings{}
			f.read(&reader{app: app, ports: ports, index: i}, settings)
			asked = append(asked, settings)
		}
		read(f5Family)
		enabled, labelled := app.Labels[labelHAEnabled.at(i)]
		if onHAProxy && (!labelled || isTrue(withoutPasted(enabled))) {
			read(haproxyFamily)
		}
	}
	return asked
}
