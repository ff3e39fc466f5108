package labels

import (
	"maps"
	"net"
	"slices"
	"strconv"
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

// Asks is all that an app's labels could come to ask of a balancer.
type Asks struct {
	Settings []*v1alpha1.Settings
	// Logins are the routes within which other services' paths close while the labels are invalid.
	Logins []v1alpha1.Route
	// Targets are the addresses that get traffic in place of the tasks. One with no host is on each task's agent.
	Targets []string
}

// Asked reads an app's labels over the site's templates. Unlike Services, it keeps what is invalid and what is
// for a port that Marathon has yet to add. unlabelled says that HAProxy serves apps with no label.
func Asked(app *workload.App, unlabelled bool, siteTemplates map[string]string) (asked Asks) {
	opts := Options{Templates: siteTemplates}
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
	for _, i := range slices.Sorted(maps.Keys(indexes)) {
		for len(ports) <= i {
			ports = append(ports, workload.Port{})
		}
		read := func(f family) {
			settings := &v1alpha1.Settings{}
			f.read(&reader{app: app, ports: ports, index: i, opts: opts}, settings)
			asked.Settings = append(asked.Settings, settings)
		}
		read(f5Family)
		enabled, labelled := app.Labels[labelHAEnabled.at(i)]
		if !onHAProxy || (labelled && !isTrue(withoutPasted(enabled))) {
			continue
		}
		read(haproxyFamily)
		if p := protection(app, i, opts); p != nil {
			asked.Logins = append(asked.Logins, p.Logins...)
		}
		if target := fixedTarget(app, i, Options{onHAProxy: true}); target != nil {
			asked.Targets = append(asked.Targets, net.JoinHostPort(target.Host, strconv.Itoa(int(target.Port))))
		}
	}
	return asked
}
