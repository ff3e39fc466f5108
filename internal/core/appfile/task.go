package appfile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/internal/document"
)

const defaultContainerPort = 8888

// task writes the image, and PaaSTA's keys for how a task runs, as Marathon's fields.
func (in *instance) task(image string) {
	if image != "" {
		container := child(in.app, "container")
		container["type"] = cmp.Or(in.Get("container", "type").Str(), "DOCKER")
		child(container, "docker")["image"] = image
	}
	for _, names := range [][2]string{
		{"backoff_factor", "backoffFactor"}, {"max_launch_delay_seconds", "maxLaunchDelaySeconds"},
		{"accepted_resource_roles", "acceptedResourceRoles"},
	} {
		if v := in.Get(names[0]); v != nil && in.exclusive(v, in.Get(names[1])) {
			in.app[names[1]] = plain(v)
		}
	}
	if v := in.Get("extra_constraints"); v != nil {
		extend(in.app, "constraints", v.Plain(true).([]any)...)
	}
	if v := in.Get("pool"); v != nil {
		extend(in.app, "constraints", []any{"pool", "LIKE", v.Str()})
	}
	if v := in.Get("extra_volumes"); v != nil && len(v.Items) > 0 {
		extend(child(in.app, "container"), "volumes", v.Plain(true).([]any)...)
	}
	in.network(image != "")
	in.healthCheck()
}

// child returns the object at a key, which it adds if need be.
func child(parent object, key string) object {
	inner, ok := parent[key].(object)
	if !ok {
		inner = object{}
		parent[key] = inner
	}
	return inner
}

func extend(parent object, key string, items ...any) {
	before, _ := parent[key].([]any)
	parent[key] = append(before, items...)
}

// exclusive refuses a PaaSTA key beside the Marathon field that says the same thing.
func (in *instance) exclusive(key, field *document.Value) bool {
	if key != nil && field != nil {
		in.fail(key, "%s cannot be used with Marathon's %s", key.Key, field.Key)
	}
	return field == nil
}

// network gives an image from deployments.json PaaSTA's one bridged port, unless Marathon's fields say otherwise.
func (in *instance) network(deployed bool) {
	key := cmp.Or(in.Get("net"), in.Get("container_port"), in.Get("host_port"))
	field := cmp.Or(in.Get("networks"), in.Get("portDefinitions"), in.Get("ports"), in.Get("ipAddress"),
		in.Get("container", "portMappings"), in.Get("container", "docker", "portMappings"), in.Get("container", "docker", "network"))
	if !in.exclusive(key, field) || key == nil && !deployed {
		return
	}
	hostPort := *cmp.Or(in.count("host_port", 65535), new(int32(0)))
	docker := deployed || in.Get("container", "docker", "image") != nil
	switch net := in.choice(in.Get("net"), "bridge", "host"); {
	case net == "host":
		in.app["portDefinitions"], in.app["requirePorts"] = []any{object{"port": hostPort, "protocol": "tcp"}}, hostPort != 0
		if excludeDefaults(in.app, "networks", "ipAddress"); docker {
			excludeDefaults(child(in.app, "container"), "portMappings")
			excludeDefaults(child(child(in.app, "container"), "docker"), "network", "portMappings")
		}
	case !docker:
		in.fail(key, "%s needs an image, or net: host", key.Key)
	default:
		port := *cmp.Or(in.count("container_port", 65535), new(int32(defaultContainerPort)))
		// The older layout, which every Marathon accepts.
		settings := child(child(in.app, "container"), "docker")
		settings["network"] = "BRIDGE"
		settings["portMappings"] = []any{object{"containerPort": port, "hostPort": hostPort, "protocol": "tcp"}}
		excludeDefaults(in.app, "networks", "ipAddress", "portDefinitions", "ports")
		excludeDefaults(child(in.app, "container"), "portMappings")
	}
}

// excludeDefaults keeps shared defaults from adding fields that Marathon would refuse beside the instance's own.
func excludeDefaults(parent object, fields ...string) {
	for _, field := range fields {
		parent[field] = nil
	}
}

func (in *instance) healthCheck() {
	i := slices.IndexFunc(in.Items, func(v *document.Value) bool {
		return strings.HasPrefix(v.Key, "healthcheck_") && v.Kind != document.Null
	})
	if i < 0 || !in.exclusive(in.Items[i], in.Get("healthChecks")) {
		return
	}
	count := func(key string, usual int32) int32 { return *cmp.Or(in.count("healthcheck_"+key, 86400), &usual) }
	check := object{
		"gracePeriodSeconds": count("grace_period_seconds", 60), "intervalSeconds": count("interval_seconds", 10),
		"timeoutSeconds": count("timeout_seconds", 10), "maxConsecutiveFailures": count("max_consecutive_failures", 6),
	}
	command := in.Get("healthcheck_cmd")
	switch mode := in.choice(in.Get("healthcheck_mode"), "http", "https", "tcp", "cmd"); {
	case (mode == "cmd") != (command != nil):
		in.fail(in.Items[i], "healthcheck_cmd and healthcheck_mode: cmd go together")
	case mode == "cmd":
		check["protocol"], check["command"] = "COMMAND", object{"value": command.Str()}
	case mode == "tcp":
		check["protocol"], check["portIndex"] = "TCP", 0
	default:
		check["protocol"], check["portIndex"] = "MESOS_"+strings.ToUpper(mode), 0
		check["path"] = cmp.Or(in.Get("healthcheck_uri").Str(), "/status")
	}
	in.app["healthChecks"] = []any{check}
}
