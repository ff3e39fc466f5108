package marathonsim

import (
	"cmp"
	"maps"
)

// normalize turns a requested app, in place, into the one this version stores.
func (p profile) normalize(doc object) *refusal {
	p.dropUnknownFields(doc)
	given := specOf(doc)
	if r := p.checkRequest(given); r != nil {
		return r
	}
	delete(doc, "version")
	doc["id"] = canonicalID(given.ID)
	if len(given.Fetch) == 0 {
		fetch := []any{}
		for _, uri := range given.URIs {
			fetch = append(fetch, object{"uri": uri})
		}
		doc["fetch"] = fetch
	}
	if given.PortDefinitions == nil && given.Ports != nil {
		doc["portDefinitions"] = portDefinitions(given.Ports)
	}
	drop(doc, "uris", "ports")

	if p.networks() {
		newLayout(doc, given)
	} else {
		p.oldLayout(doc, given)
	}
	p.fillDefaults(doc)
	p.fillChecks(doc, len(specOf(doc).ports()) > 0)
	if p.networks() {
		omitEmpty(doc)
	} else {
		spellOutUnset(doc)
	}
	return p.checkApp(specOf(doc))
}

// dropUnknownFields matters for a new-style app sent to an old server, which
// takes it and runs it in host mode.
func (p profile) dropUnknownFields(doc object) {
	if !p.networks() {
		delete(doc, "networks")
		delete(child(doc, "container"), "portMappings")
	}
	if !p.instances() {
		drop(doc, "unreachableStrategy", "killSelection")
	}
}

func portDefinitions(numbers []int) []any {
	out := []any{}
	for _, number := range numbers {
		out = append(out, object{"port": number, "protocol": "tcp", "labels": object{}})
	}
	return out
}

func fillMappings(mappings []object, hostPort bool) {
	for _, m := range mappings {
		fill(m, object{"containerPort": 0, "servicePort": 0, "protocol": "tcp", "labels": object{}})
		if hostPort {
			fill(m, object{"hostPort": 0})
		}
	}
}

func newLayout(doc object, given *spec) {
	mode := given.mode()
	if len(given.Networks) == 0 {
		network := object{"mode": mode}
		if name, ok := child(doc, "ipAddress")["networkName"]; ok {
			network["name"] = name
		}
		doc["networks"] = []any{network}
	}
	for _, network := range children(doc, "networks") {
		fill(network, object{"mode": modeContainer})
		if network["mode"] == modeContainer {
			fill(network, object{"name": defaultNetwork})
		}
	}
	docker := child(doc, "container", "docker")
	mappings, moved := docker["portMappings"]
	discovered := children(child(doc, "ipAddress", "discovery"), "ports")
	drop(docker, "network", "portMappings")
	delete(doc, "ipAddress")

	if mode == modeHost {
		delete(child(doc, "container"), "portMappings")
		fill(doc, object{"portDefinitions": []any{object{"name": "default"}}})
		return
	}
	delete(doc, "portDefinitions")
	if !moved {
		mappings = []any{object{"name": "default"}}
		if len(discovered) > 0 {
			var converted []any
			for _, port := range discovered {
				port["containerPort"] = port["number"]
				delete(port, "number")
				converted = append(converted, port)
			}
			mappings = converted
		}
	}
	fill(doc, object{"container": object{}})
	container := child(doc, "container")
	fill(container, object{"portMappings": mappings})
	fillMappings(children(container, "portMappings"), mode == modeBridge)
}

func (p profile) oldLayout(doc object, given *spec) {
	fillMappings(children(child(doc, "container", "docker"), "portMappings"), !p.userNetworks())
	switch {
	case given.IPAddress != nil:
		fill(child(doc, "ipAddress"), object{"groups": []any{}, "labels": object{}, "discovery": object{"ports": []any{}}})
		doc["portDefinitions"] = []any{}
		if p.userNetworks() {
			delete(doc, "portDefinitions")
		}
	case given.mode() != modeHost && given.mappings() != nil:
		doc["portDefinitions"] = portDefinitions(given.servicePorts())
	default:
		fill(doc, object{"portDefinitions": portDefinitions([]int{0})})
	}
	if _, ok := doc["portDefinitions"]; ok {
		doc["ports"] = specOf(doc).servicePorts()
	}
}

func (p profile) fillDefaults(doc object) {
	fill(doc, object{
		"instances": 1, "cpus": 1, "mem": 128, "disk": 0, "executor": "", "labels": object{}, "requirePorts": false,
		"backoffSeconds": 1, "backoffFactor": 1.15, "maxLaunchDelaySeconds": 3600, "upgradeStrategy": object{},
	})
	if specOf(doc).resident() {
		fill(child(doc, "upgradeStrategy"), object{"minimumHealthCapacity": 0.5, "maximumOverCapacity": 0})
	}
	fill(child(doc, "upgradeStrategy"), object{"minimumHealthCapacity": 1, "maximumOverCapacity": 1})
	if p.instances() {
		inactive := 0
		if !p.since(5, 1) && p != (profile{4, latePatch[4]}) {
			inactive = 300
		}
		fill(doc, object{
			"gpus": 0, "killSelection": "YOUNGEST_FIRST",
			"unreachableStrategy": object{"inactiveAfterSeconds": inactive, "expungeAfterSeconds": 2 * inactive},
		})
	}
	for _, port := range children(doc, "portDefinitions") {
		fill(port, object{"port": 0, "protocol": "tcp", "labels": object{}})
	}
	for _, fetch := range children(doc, "fetch") {
		fill(fetch, object{"extract": true, "executable": false, "cache": false})
	}
	if container := child(doc, "container"); container != nil {
		if docker := child(container, "docker"); docker != nil {
			fill(container, object{"type": "DOCKER"})
			fill(docker, object{"forcePullImage": false, "parameters": []any{}, "privileged": false})
		}
		fill(container, object{"type": "MESOS", "volumes": []any{}})
	}
}

func (p profile) fillChecks(doc object, hasPorts bool) {
	for _, check := range children(doc, "healthChecks") {
		fill(check, object{
			"protocol": "HTTP", "gracePeriodSeconds": 300, "intervalSeconds": 60,
			"timeoutSeconds": 20, "maxConsecutiveFailures": 3,
		})
		if p.instances() {
			fill(check, object{"delaySeconds": 15})
		}
		if check["protocol"] == "HTTP" || check["protocol"] == "HTTPS" {
			fill(check, object{"ignoreHttp1xx": false})
		}
		if check["protocol"] != "COMMAND" && check["port"] == nil && hasPorts {
			fill(check, object{"portIndex": 0})
		}
	}
	for _, check := range children(doc, "readinessChecks") {
		fill(check, object{
			"name": "readinessCheck", "protocol": "HTTP", "path": "/", "portName": "http-api", "intervalSeconds": 30,
			"timeoutSeconds": 10, "httpStatusCodesForReady": []int{200}, "preserveLastResponse": false,
		})
	}
}

func omitEmpty(doc object) {
	for _, key := range []string{"args", "constraints", "dependencies", "env", "fetch", "healthChecks", "readinessChecks", "secrets", "storeUrls"} {
		list, _ := doc[key].([]any)
		if len(list) == 0 && len(child(doc, key)) == 0 {
			delete(doc, key)
		}
	}
}

func spellOutUnset(doc object) {
	uris := []any{}
	for _, fetch := range children(doc, "fetch") {
		uris = append(uris, fetch["uri"])
	}
	fill(doc, object{
		"cmd": nil, "args": nil, "user": nil, "container": nil, "acceptedResourceRoles": nil, "ipAddress": nil,
		"env": object{}, "uris": uris, "constraints": []any{}, "storeUrls": []any{},
		"healthChecks": []any{}, "readinessChecks": []any{}, "dependencies": []any{},
	})
}

// merge applies a partial update. Whole top-level fields are replaced, and a
// field given in one spelling displaces the stored one in the other.
func (p profile) merge(stored *definition, update object) object {
	doc, given := stored.editable(), specOf(update)
	if given.Ports != nil || given.IPAddress != nil || p.networks() && given.mode() != modeHost {
		drop(doc, "ports", "portDefinitions")
	}
	if given.URIs != nil || given.Fetch != nil {
		drop(doc, "uris", "fetch")
	}
	if given.IPAddress != nil || given.Container.Docker.Network != "" {
		delete(doc, "networks")
	}
	maps.Copy(doc, update)
	doc["id"] = cmp.Or(given.ID, stored.id)
	return doc
}
