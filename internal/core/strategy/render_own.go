package strategy

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
)

// Before Marathon 1.4 an update keeps the fields that it leaves out.
var (
	// unsetValues say the same as leaving a field out of a new app.
	unsetValues = object{
		"env": object{}, "labels": object{}, "constraints": []any{}, "dependencies": []any{}, "fetch": []any{},
		"healthChecks": []any{}, "readinessChecks": []any{}, "cpus": 1, "mem": 128, "disk": 0, "executor": "", "requirePorts": false,
		"backoffSeconds": 1, "backoffFactor": 1.15, "maxLaunchDelaySeconds": 3600,
	}
	// rareUnsetValues are sent only to an app that has the field, as not every Marathon or app takes them.
	rareUnsetValues = object{
		"gpus": 0, "secrets": object{}, "storeUrls": []any{},
		"upgradeStrategy": object{"minimumHealthCapacity": 1, "maximumOverCapacity": 1},
	}
	// lastingFields have no such value.
	lastingFields = []string{"acceptedResourceRoles", "args", "cmd", "container", "ipAddress", "taskKillGracePeriodSeconds", "user"}
)

// renderOwn makes the app of a revision under the Rollout's own id: the user's definition, with nothing of pacer's.
func (in *intent) renderOwn(revision *v1alpha1.Revision, instances int) ([]byte, error) {
	var doc object
	if err := kjson.Unmarshal(revision.Definition.Raw, &doc); err != nil {
		return nil, fmt.Errorf("the definition of revision %s cannot be read: %w", revision.Name, err)
	}
	doc["id"], doc["instances"] = in.status.App, instances
	if tags, _ := doc["labels"].(object); tags[revisionLabel] != nil {
		// The definition was read from a version.
		stamps := []string{revisionLabel, specLabel, labels.AppLabel, labels.CopyLabel}
		maps.DeleteFunc(tags, func(name string, _ any) bool { return labels.IsPin(name) || slices.Contains(stamps, name) })
	}

	// An update keeps the app's service ports, but one that is created must be given those of the listeners.
	ports := servicePortsOf(doc)
	fixed := doc["requirePorts"] == true && ports.key != "servicePort"
	if len(ports.items) == 0 && in.ownApp() == nil && in.status.Pins[labels.PortLabel(0)] != "" {
		doc["portDefinitions"] = []any{object{"port": int64(0)}}
		ports = servicePortsOf(doc)
	}
	for i := range ports.items {
		pinned, _ := strconv.Atoi(in.status.Pins[labels.PortLabel(i)])
		if ports.get(i) == 0 && !fixed && (!in.UniquePorts || in.ownApp() == nil) {
			ports.set(i, pinned)
		}
	}
	if in.PartialUpdates && in.ownApp() != nil {
		if err := in.checkPartialUpdate(doc); err != nil {
			return nil, err
		}
		in.spellOutUnset(doc)
	}
	return json.Marshal(doc)
}

func (in *intent) spellOutUnset(doc object) {
	for field, value := range unsetValues {
		if doc[field] == nil && (field != "fetch" || doc["uris"] == nil) {
			doc[field] = value
		}
	}
	stable := in.stableFields()
	for field, value := range rareUnsetValues {
		if field == "upgradeStrategy" && LocalData(in.ownApp()) != "" {
			value = residentDefaults[field]
		}
		if doc[field] == nil && stable[field] != nil {
			doc[field] = value
		}
	}
}

func (in *intent) stableFields() (doc object) {
	if stable := in.status.Stable; stable != nil {
		_ = kjson.Unmarshal(stable.Definition.Raw, &doc) // Parse wrote it.
	}
	return doc
}

// checkPartialUpdate refuses a definition that drops a field which this Marathon would keep.
func (in *intent) checkPartialUpdate(doc object) error {
	if !in.PartialUpdates || in.ownApp() == nil {
		return nil
	}
	stable := in.stableFields()
	for _, field := range lastingFields {
		if doc[field] == nil && !sameField(field, nil, stable[field]) {
			return fmt.Errorf("before Marathon 1.4 an update cannot remove %s from an app; keep it, or %s", field, useVersioned)
		}
	}
	return nil
}
