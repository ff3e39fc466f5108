package defaults

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/sources/marathon"
)

// appFields are those that an app definition may have, by the kind of their value. Marathon ignores
// any other, so a misspelt one would restart every app and change nothing.
var appFields = map[string][]string{
	"text":          {"cmd", "executor", "killSelection", "role", "user"},
	"a number":      {"backoffFactor", "backoffSeconds", "cpus", "disk", "gpus", "maxLaunchDelaySeconds", "mem", "taskKillGracePeriodSeconds"},
	"true or false": {"requirePorts", "tty"},
	"a list": {
		"acceptedResourceRoles", "args", "constraints", "dependencies", "fetch", "healthChecks", "networks",
		"portDefinitions", "ports", "readinessChecks", "storeUrls", "uris",
	},
	"an object": {"check", "container", "env", "executorResources", "ipAddress", "labels", "residency", "resourceLimits", "secrets", "upgradeStrategy"},
	"":          {"unreachableStrategy"},
}

// ownLabels say which app or version something is.
var ownLabels = []string{"HAPROXY_DEPLOYMENT_GROUP", "HAPROXY_APP_ID", "PACER_REVISION", "PACER_SPEC"}

func (v *value) kind() string {
	switch v.scalar.(type) {
	case string:
		return "text"
	case json.Number:
		return "a number"
	case bool:
		return "true or false"
	}
	if v.fields != nil {
		return "an object"
	}
	return "a list"
}

// check refuses what would be wrong for every app, before any is restarted for it.
func check(document *value) error {
	if document.fields == nil {
		return document.errorf("expected an object of Marathon app fields, such as env or labels")
	}
	for _, name := range document.keys() {
		if err := checkField(name, document.fields[name]); err != nil {
			return err
		}
	}
	return nil
}

func checkField(name string, field *value) error {
	if name == "id" || name == "instances" {
		return field.errorf("%q belongs to each app, and cannot be a default", name)
	}
	for kind, names := range appFields {
		switch i := slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, name) }); {
		case i < 0:
			continue
		case names[i] != name:
			return field.errorf("%q must be spelt %q", name, names[i])
		case kind != "" && kind != field.kind():
			return field.errorf("%q must be %s", name, kind)
		}
		return checkContents(name, field)
	}
	return field.errorf("%.60q is not a field of a Marathon app", name)
}

func checkContents(name string, field *value) error {
	for _, key := range field.keys() {
		switch entry := field.fields[key]; {
		case name == "labels" && slices.Contains(ownLabels, key):
			return entry.errorf("the label %s belongs to each app, and cannot be a default", key)
		case name == "env" && entry.fields["secret"] != nil:
		case (name == "labels" || name == "env") && entry.kind() != "text":
			return entry.errorf("%q in %s must be text; put its value in quotes", key, name)
		}
	}
	alone, err := json.Marshal(map[string]*value{"id": {scalar: "/app"}, name: field})
	if err != nil {
		return err
	}
	app, err := marathon.DecodeApp(alone)
	if err == nil {
		err = app.Err
	}
	if err != nil {
		return field.errorf("%w", err)
	}
	return nil
}

// checkRivals refuses two fields that set the same thing.
func checkRivals(merged *value) error {
	for _, pair := range [][2]string{{"cmd", "args"}, {"fetch", "uris"}, {"portDefinitions", "ports"}} {
		if first, second := merged.fields[pair[0]], merged.fields[pair[1]]; first != nil && second != nil {
			return second.errorf("%q cannot go with %q, which is set at %s", pair[1], pair[0], first.place)
		}
	}
	return nil
}
