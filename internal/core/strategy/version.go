package strategy

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

const (
	revisionLabel = labels.RevisionLabel
	// specLabel is what the revision would be without its shared defaults, if it has any.
	specLabel = "PACER_SPEC"

	appIDLabel      = "HAPROXY_APP_ID"
	altPortLabel    = "HAPROXY_DEPLOYMENT_ALT_PORT"
	publicPortLabel = "HAPROXY_0_PORT"

	blue  = "blue"
	green = "green"
)

// revisionOf is empty for an app that pacer did not make, even if it has a version's labels.
func revisionOf(app *workload.App) string {
	if labels.CopyOfVersion(app) {
		return ""
	}
	return app.Labels[revisionLabel]
}

// isVersionOf tells an app that pacer or zdd.py named after an id from a neighbour with a similar name.
func isVersionOf(app *workload.App, id string) bool {
	suffix, ok := strings.CutPrefix(string(app.ID), id+"-")
	if suffix == blue || suffix == green {
		return ok && workload.ParseAppID(app.Labels[appIDLabel]) == workload.AppID(id)
	}
	return ok && suffix != "" && suffix == revisionOf(app)
}

// hashOf strips the suffix that a restart adds to a revision's name.
func hashOf(revision string) string {
	hash, _, _ := strings.Cut(revision, "-")
	return hash
}

// pin adds the pins that are still missing: from what runs, the stable app first, and then from the spec.
func (in *intent) pin() {
	if in.status.Stable == nil && len(in.Apps) == 0 {
		in.status.Pins = nil // Nothing has served yet.
	}
	pins := map[string]string{}
	if in.spec != nil {
		pins = labels.Pins(in.spec.app)
	}
	for _, app := range append(slices.Clone(in.Apps), in.appOf(in.status.Stable)) {
		if app == nil {
			continue
		}
		carried := labels.Pins(app)
		if first := labels.PortLabel(0); carried[first] != "" && carried[first] == app.Labels[altPortLabel] {
			// This colour holds the alternate port, at which nothing listens.
			carried[first] = cmp.Or(app.Labels[publicPortLabel], carried[first])
		}
		maps.Copy(pins, carried)
	}
	maps.Copy(pins, in.status.Pins)
	if own := in.ownApp(); own != nil {
		maps.Copy(pins, labels.Pins(own)) // It has no pins, so its copies follow it.
	}
	pins[labels.GroupLabel] = in.Group
	in.status.Pins = pins
}

// movedPort describes a service port in the spec that a pin overrides, if there is one.
func (in *intent) movedPort() string {
	if in.spec == nil || in.keepsID() {
		return ""
	}
	for i, port := range in.spec.app.ServicePorts() {
		pinned, asked := in.status.Pins[labels.PortLabel(i)], in.spec.app.Labels
		if port.Service != 0 && pinned != "" && pinned != strconv.Itoa(port.Service) &&
			asked[fmt.Sprintf("F5_%d_PORT", i)] == "" && asked[fmt.Sprintf("HAPROXY_%d_PORT", i)] == "" {
			return fmt.Sprintf("service port %d does not move the listener from port %s; to move it, set F5_%d_PORT or HAPROXY_%[3]d_PORT",
				port.Service, pinned, i)
		}
	}
	return ""
}

// freeID names the target's app. It is empty while other versions hold both colours.
func (in *intent) freeID() string {
	status := &in.status
	if in.keepsID() && len(in.Apps) == 0 {
		return status.App
	}
	if !in.usesColours() {
		return status.App + "-" + status.Target.Name
	}
	colours := []string{blue, green}
	if status.Stable != nil && strings.HasSuffix(status.Stable.App, "-"+blue) {
		slices.Reverse(colours)
	}
	for _, colour := range colours {
		if id := status.App + "-" + colour; in.app(id) == nil {
			return id
		}
	}
	return ""
}

// render makes the Marathon app of a revision.
func (in *intent) render(revision *v1alpha1.Revision, instances int) ([]byte, error) {
	if in.keepsID() && revision.App == in.status.App {
		return in.renderOwn(revision, instances)
	}
	var doc object
	if err := kjson.Unmarshal(revision.Definition.Raw, &doc); err != nil {
		return nil, fmt.Errorf("the definition of revision %s cannot be read: %w", revision.Name, err)
	}
	tags, _ := doc["labels"].(object)
	if tags == nil {
		tags = object{}
	}
	doc["id"], doc["instances"], doc["labels"] = revision.App, instances, tags
	if tags[revisionLabel] != nil {
		// They were copied from some version, and the status has those that count.
		maps.DeleteFunc(tags, func(name string, _ any) bool { return labels.IsPin(name) })
	}
	for name, value := range in.status.Pins {
		tags[name] = value
	}
	tags[revisionLabel], tags[labels.AppLabel] = revision.Name, revision.App
	if in.spec != nil && in.spec.Hash == hashOf(revision.Name) {
		delete(tags, specLabel)
		if own, err := specOver(in.rollout, nil); err == nil && own.Hash != in.spec.Hash {
			tags[specLabel] = own.Hash
		}
	}

	ports := servicePortsOf(doc)
	delete(tags, labels.CopyLabel)
	if in.keepsID() {
		if err := in.checkPartialUpdate(doc); err != nil {
			return nil, err
		}
		tags[labels.CopyLabel] = in.status.App
		for i := range ports.items {
			if port := ports.get(i); port != 0 {
				tags[labels.PortLabel(i)] = strconv.Itoa(port) // The listener will follow the original there.
			}
		}
	}
	// With requirePorts the numbers are host ports.
	fixed := doc["requirePorts"] == true && ports.key != "servicePort"
	for i := range ports.items {
		if pinned, _ := strconv.Atoi(in.status.Pins[labels.PortLabel(i)]); ports.get(i) == 0 && !fixed {
			ports.set(i, pinned) // Or Marathon would give the listener's port to another app.
		}
	}
	if in.usesColours() {
		if err := in.addColour(revision, tags, ports); err != nil {
			return nil, err
		}
	}
	for i := range ports.items {
		if in.UniquePorts && !fixed && (in.keepsID() || in.portTaken(ports.get(i))) {
			ports.set(i, 0)
		}
	}
	return json.Marshal(doc)
}

// addColour adds marathon-lb's deployment labels, and takes the alternate port if the other colour has the first.
func (in *intent) addColour(revision *v1alpha1.Revision, tags object, ports servicePorts) error {
	tags[appIDLabel] = in.status.App
	tags["HAPROXY_DEPLOYMENT_COLOUR"] = strings.TrimPrefix(revision.App, in.status.App+"-")
	tags["HAPROXY_DEPLOYMENT_STARTED_AT"] = in.Now.UTC().Format("2006-01-02T15:04:05.000000Z")
	tags["HAPROXY_DEPLOYMENT_TARGET_INSTANCES"] = strconv.Itoa(int(in.status.Wanted))
	tags["HAPROXY_DEPLOYMENT_NEW_INSTANCES"] = "0"

	text, ok := tags[altPortLabel].(string)
	if !ok {
		return nil
	}
	alternate, err := strconv.ParseUint(strings.TrimSpace(text), 10, 16)
	if err != nil || alternate == 0 {
		return fmt.Errorf("%s is %.40q, which is not a port from 1 to 65535", altPortLabel, text)
	}
	if len(ports.items) == 0 || ports.get(0) == 0 {
		return errors.New(altPortLabel + " needs a first service port to alternate with")
	}
	if _, ok := tags[publicPortLabel]; !ok {
		tags[publicPortLabel] = cmp.Or(in.status.Pins[labels.PortLabel(0)], strconv.Itoa(ports.get(0)))
	}
	if in.portTaken(ports.get(0)) {
		ports.set(0, int(alternate))
	}
	return nil
}

// portTaken reports whether an app of the group has the service port.
func (in *intent) portTaken(port int) bool {
	return slices.ContainsFunc(slices.Concat(in.Apps, in.foreign), func(app *workload.App) bool {
		return slices.ContainsFunc(app.ServicePorts(), func(other workload.Port) bool { return other.Service == port })
	})
}

// servicesOf returns what a revision would ask of the load balancers once it runs.
func (in *intent) servicesOf(revision v1alpha1.Revision) ([]labels.Service, error) {
	revision.App = in.status.App + "-" + revision.Name
	data, err := in.render(&revision, 0)
	if err != nil {
		return nil, err
	}
	app, err := workload.DecodeApp(data)
	if err != nil {
		return nil, err
	}
	var doc object
	if err := kjson.Unmarshal(data, &doc); err != nil {
		return nil, err
	}
	// Marathon will assign the ports that are 0, and gives an app that lists none a first one.
	if ports := servicePortsOf(doc); app.IPAddress == nil || len(ports.items) > 0 {
		const standIn = 10000
		app.Ports = make([]int, max(len(ports.items), 1))
		for i := range app.Ports {
			app.Ports[i] = standIn + i
			if i < len(ports.items) {
				app.Ports[i] = cmp.Or(ports.get(i), app.Ports[i])
			}
		}
	}
	return labels.Services([]*workload.App{app}, in.Labels), nil
}
