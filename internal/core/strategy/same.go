package strategy

import (
	"encoding/json"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

var residentUpgrade = object{"minimumHealthCapacity": 0.5, "maximumOverCapacity": 0.0}

// residentDefaults are what Marathon gives an app with a persistent volume instead.
var residentDefaults = object{
	"upgradeStrategy":     residentUpgrade,
	"unreachableStrategy": "disabled",
	"residency":           object{"relaunchEscalationTimeoutSeconds": 3600.0, "taskLostBehavior": "WAIT_FOREVER"},
}

// assignedFields are those for which Marathon picks a value of its own, if they are absent or 0.
var assignedFields = []string{"role", "networks.name", "portDefinitions.port", "container.portMappings.servicePort"}

// RunsAs reports whether Marathon, given d, would show the definition that it shows as running.
// What it cannot tell counts as a difference, which costs no more than a deploy.
func (d *Definition) RunsAs(running *Definition) bool {
	want, got := d.inOneLayout(), running.inOneLayout()
	if LocalData(d.app) != "" {
		for key, value := range residentDefaults {
			if want[key] == nil && reflect.DeepEqual(got[key], value) {
				want[key] = value
			}
		}
		if given, _ := want["upgradeStrategy"].(object); given != nil {
			for key, value := range residentUpgrade {
				if shown, _ := got["upgradeStrategy"].(object); given[key] == nil && shown[key] == value {
					given[key] = value
				}
			}
		}
	}
	if ports := list(got, "portDefinitions"); want["portDefinitions"] == nil && len(ports) == 1 {
		// An app that lists no ports gets one.
		port := object{}
		if only, _ := ports[0].(object); only["name"] == "default" {
			port["name"] = "default"
		}
		want["portDefinitions"] = []any{port}
	}
	if mappings := list(got, "container.portMappings"); len(mappings) == 1 && list(want, "container.portMappings") == nil {
		// So does a container on a network that maps none.
		only, _ := mappings[0].(object)
		if container, _ := want["container"].(object); container != nil && only["name"] == "default" {
			container["portMappings"] = []any{object{"name": "default"}}
		}
	}
	return sameField("", want, got)
}

// inOneLayout respells the fields that Marathon takes in two ways.
func (d *Definition) inOneLayout() (doc object) {
	_ = json.Unmarshal(d.canonical, &doc) // Parse wrote it.
	respell := func(from, to, key string) {
		if _, given := doc[from]; given && len(list(doc, to)) == 0 {
			items := []any{}
			for _, value := range list(doc, from) {
				items = append(items, object{key: value})
			}
			doc[to] = items
		}
		delete(doc, from)
	}
	respell("uris", "fetch", "uri")
	respell("ports", "portDefinitions", "port")

	container, _ := doc["container"].(object)
	docker, _ := container["docker"].(object)
	if len(list(docker, "portMappings")) > 0 {
		container["portMappings"] = docker["portMappings"]
	}
	if docker["network"] == "BRIDGE" {
		doc["networks"] = []any{object{"mode": "container/bridge"}}
	}
	if address, given := doc["ipAddress"].(object); doc["networks"] == nil && (given || docker["network"] == "USER") {
		doc["networks"] = []any{object{"name": address["networkName"], "labels": address["labels"]}}
		delete(address, "networkName")
		delete(address, "labels")
	}
	delete(docker, "network")
	delete(docker, "portMappings")
	if reflect.DeepEqual(doc["networks"], []any{object{"mode": "host"}}) {
		delete(doc, "networks")
	}
	if doc["networks"] != nil && len(list(container, "portMappings")) > 0 {
		delete(doc, "portDefinitions") // Up to Marathon 1.4 they mirror the mappings.
	}
	respellSets(doc, d.ID)
	return doc
}

// respellSets gives one spelling and order to the lists that Marathon keeps as sets.
func respellSets(doc object, id workload.AppID) {
	constraints := list(doc, "constraints")
	for i, constraint := range constraints {
		words, _ := constraint.([]any)
		if len(words) == 3 && words[2] == "" {
			constraints[i] = words[:2]
		} else if len(words) == 3 {
			words[2] = fmt.Sprint(words[2]) // It may be written as a number.
		}
	}
	dependencies := list(doc, "dependencies")
	for i, dependency := range dependencies {
		if other, ok := dependency.(string); ok && !path.IsAbs(other) {
			dependencies[i] = path.Join(path.Dir(string(id)), other)
		}
	}
	for _, set := range [][]any{constraints, dependencies, list(doc, "acceptedResourceRoles")} {
		slices.SortFunc(set, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	}
}

// sameField takes nil for a field that is absent.
func sameField(field string, want, got any) bool {
	if slices.Contains(assignedFields, field) && (want == nil || want == 0.0) {
		return true
	}
	wantFields, wantsObject := want.(object)
	gotFields, gotObject := got.(object)
	if (wantsObject || want == nil) && (gotObject || got == nil) {
		for _, fields := range []object{wantFields, gotFields} {
			for key := range fields {
				if !sameField(strings.TrimPrefix(field+"."+key, "."), wantFields[key], gotFields[key]) {
					return false
				}
			}
		}
		return true
	}
	if want == nil && workload.IsDefault(field, got) || got == nil && workload.IsDefault(field, want) {
		return true
	}
	wantItems, wantsList := want.([]any)
	gotItems, gotList := got.([]any)
	if (wantsList || want == nil) && (gotList || got == nil) {
		return slices.EqualFunc(wantItems, gotItems, func(a, b any) bool { return sameField(field, a, b) })
	}
	return reflect.DeepEqual(want, got)
}

// fingerprint hashes the fields that deploys usually change and that no Marathon rewrites. Unlike RunsAs,
// it finds pacer's own write again in a Marathon that fills in more than pacer knows of.
func fingerprint(definition []byte) string {
	fields := struct {
		Cmd       string            `json:"cmd"`
		Args      []string          `json:"args,omitempty"`
		Env       object            `json:"env,omitempty"`
		Labels    map[string]string `json:"labels,omitempty"`
		CPUs      float64           `json:"cpus"`
		Mem       float64           `json:"mem"`
		Container struct{ Docker struct{ Image string } }
	}{CPUs: 1, Mem: 128}
	_ = json.Unmarshal(definition, &fields) // Marathon refuses a field of the wrong kind.
	text, _ := json.Marshal(fields)
	return digest(string(text))[:hashLength]
}
