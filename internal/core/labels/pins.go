package labels

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

// GroupLabel names the group of a version: an app id with its leading slash, or a deployment group.
const GroupLabel = "PACER_GROUP"

var (
	labelPinnedGroup = define(GroupLabel)
	// labelPinnedName stands in for the app id in a name on a device. The port still follows, as it may differ between balancers.
	labelPinnedName = define("PACER_n_NAME")
	labelPinnedPort = define("PACER_n_PORT")

	pinLabel   = regexp.MustCompile(`^PACER_(GROUP|[0-9]+_(NAME|PORT))$`)
	deviceName = regexp.MustCompile(`^[A-Za-z0-9_.-]+$`)
)

// PortLabel is the label that stands in for a service port. F5_n_PORT and HAPROXY_n_PORT win over it.
func PortLabel(portIndex int) string { return labelPinnedPort.at(portIndex) }

// NameLabel is the label that stands in for the app id in a name on a device.
func NameLabel(portIndex int) string { return labelPinnedName.at(portIndex) }

// IsPin reports whether a label is one of those that Pins returns.
func IsPin(name string) bool { return pinLabel.MatchString(name) }

// PinnedGroup returns the group that an app is a version of, or "" if it is no version.
func PinnedGroup(app *workload.App) string {
	group := printableGroup(pinOf(app, string(labelPinnedGroup)))
	switch {
	case len(group) > maxGroupLength, app.IsPod():
		return ""
	case strings.HasPrefix(group, "/"):
		return string(workload.ParseAppID(group))
	}
	return group
}

// Pins returns the labels that make a copy of the app, under another id and with other service
// ports, give the same services. The pins of a version are those that it carries. A service port
// that Marathon has yet to assign gets none. They depend on no options, so a balancer that is
// added later finds the same names and ports.
func Pins(app *workload.App) map[string]string {
	pins := map[string]string{GroupLabel: Group(app)}
	for i, port := range pinnedPorts(app) {
		pins[labelPinnedName.at(i)] = (&reader{app: app, index: i}).stem()
		if port.Service != 0 {
			pins[PortLabel(i)] = strconv.Itoa(port.Service)
		}
	}
	return pins
}

func pinnedPorts(app *workload.App) []workload.Port {
	ports := app.ServicePorts()
	for i := range ports {
		if port, ok := parsePort(pinOf(app, PortLabel(i))); ok {
			ports[i].Service = port
		}
	}
	return ports
}

func parsePort(text string) (int, bool) {
	port, err := strconv.ParseUint(strings.TrimSpace(text), 10, 16)
	return int(port), err == nil && port > 0
}

func (r *reader) checkPins() {
	if r.app.IsPod() {
		r.reportPodGroups()
	}
	if CopyOfVersion(r.app) {
		r.warn(reasonCopiedVersion, "%s is a copy of a version in the group %s, so its PACER_ labels and deployment group are ignored; "+
			"remove the PACER_ labels", quote(string(r.app.ID)), quote(r.app.Labels[GroupLabel]))
		return
	}
	if group := strings.TrimSpace(r.app.Labels[GroupLabel]); len(group) > maxGroupLength {
		r.refuse(labelPinnedGroup, "is longer than %d characters", maxGroupLength)
	}
	if value, ok := r.word(labelPinnedPort); ok {
		if _, ok := parsePort(value); !ok {
			r.refuse(labelPinnedPort, "is not a port from 1 to 65535")
		}
	}
	if value, ok := r.word(labelPinnedName); ok && !deviceName.MatchString(value) {
		r.refuse(labelPinnedName, "may have only letters, digits, dots, dashes and underscores")
	}
}

// stem is the part of a name on a device that comes before the port.
func (r *reader) stem() string {
	if pinned := pinOf(r.app, labelPinnedName.at(r.index)); deviceName.MatchString(pinned) {
		return pinned
	}
	return flatten(cmp.Or(PinnedGroup(r.app), string(r.app.ID)))
}

func (r *reader) namedAfterColour() bool {
	chosen := PinnedGroup(r.app) == "" && pinOf(r.app, labelPinnedName.at(r.index)) != ""
	return deploymentGroup(r.app) != "" && !chosen
}

func flatten(id string) string { return strings.ReplaceAll(strings.TrimPrefix(id, "/"), "/", "_") }

func (r *reader) deviceName(stem, port string) string {
	name := stem + "_" + port
	if len(name) > maxNameLength || !deviceName.MatchString(name) {
		r.fail(ReasonInvalidApp, "the app id or group and the port give the name %s, "+
			"but a name on the device has at most %d letters, digits, dots, dashes and underscores", quote(name), maxNameLength)
	}
	return name
}
