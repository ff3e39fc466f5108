package tree

import (
	"cmp"
	"slices"
	"strings"
)

const defaultContainerPort = 8888

// task writes the image, and PaaSTA's keys for how a task runs, as Marathon's fields.
func (in *instance) task(image string) {
	if image != "" {
		container := child(in.app, "container")
		container["type"] = cmp.Or(in.get("container", "type").str(), "DOCKER")
		child(container, "docker")["image"] = image
	}
	for _, names := range [][2]string{
		{"backoff_factor", "backoffFactor"}, {"max_launch_delay_seconds", "maxLaunchDelaySeconds"}, {"accepted_resource_roles", "acceptedResourceRoles"},
	} {
		if v := in.get(names[0]); v != nil && in.alone(v, in.get(names[1])) {
			in.app[names[1]] = v.plain(false)
		}
	}
	if v := in.get("extra_constraints"); v != nil {
		extend(in.app, "constraints", v.plain(true).([]any)...)
	}
	if v := in.get("pool"); v != nil {
		extend(in.app, "constraints", []any{"pool", "LIKE", v.str()})
	}
	if v := in.get("extra_volumes"); v != nil && len(v.items) > 0 {
		extend(child(in.app, "container"), "volumes", v.plain(true).([]any)...)
	}
	in.network(image != "")
	in.healthCheck()
}

func extend(parent object, key string, items ...any) {
	before, _ := parent[key].([]any)
	parent[key] = append(before, items...)
}

// alone refuses a PaaSTA key beside the Marathon field that says the same thing.
func (in *instance) alone(key, field *value) bool {
	if key != nil && field != nil {
		in.fail(key, "%s cannot be used with Marathon's %s", key.key, field.key)
	}
	return field == nil
}

// network gives an image from deployments.json PaaSTA's one bridged port, unless Marathon's fields say otherwise.
func (in *instance) network(deployed bool) {
	key := cmp.Or(in.get("net"), in.get("container_port"), in.get("host_port"))
	field := cmp.Or(in.get("networks"), in.get("portDefinitions"), in.get("ports"), in.get("ipAddress"),
		in.get("container", "portMappings"), in.get("container", "docker", "portMappings"), in.get("container", "docker", "network"))
	if !in.alone(key, field) || key == nil && !deployed {
		return
	}
	hostPort := *cmp.Or(in.count("host_port", 65535), new(int32(0)))
	docker := deployed || in.get("container", "docker", "image") != nil
	switch net := in.choice(in.get("net"), "bridge", "host"); {
	case net == "host":
		in.app["portDefinitions"], in.app["requirePorts"] = []any{object{"port": hostPort, "protocol": "tcp"}}, hostPort != 0
		if shutOut(in.app, "networks", "ipAddress"); docker {
			shutOut(child(in.app, "container"), "portMappings")
			shutOut(child(child(in.app, "container"), "docker"), "network", "portMappings")
		}
	case !docker:
		in.fail(key, "%s needs an image, or net: host", key.key)
	default:
		port := *cmp.Or(in.count("container_port", 65535), new(int32(defaultContainerPort)))
		// The older layout, which every Marathon accepts.
		settings := child(child(in.app, "container"), "docker")
		settings["network"], settings["portMappings"] = "BRIDGE", []any{object{"containerPort": port, "hostPort": hostPort, "protocol": "tcp"}}
		shutOut(in.app, "networks", "ipAddress", "portDefinitions", "ports")
		shutOut(child(in.app, "container"), "portMappings")
	}
}

// shutOut keeps shared defaults from adding fields that Marathon would refuse beside the instance's own.
func shutOut(parent object, fields ...string) {
	for _, field := range fields {
		parent[field] = nil
	}
}

func (in *instance) healthCheck() {
	i := slices.IndexFunc(in.items, func(v *value) bool { return strings.HasPrefix(v.key, "healthcheck_") && v.kind != null })
	if i < 0 || !in.alone(in.items[i], in.get("healthChecks")) {
		return
	}
	count := func(key string, usual int32) int32 { return *cmp.Or(in.count("healthcheck_"+key, 86400), &usual) }
	check := object{
		"gracePeriodSeconds": count("grace_period_seconds", 60), "intervalSeconds": count("interval_seconds", 10),
		"timeoutSeconds": count("timeout_seconds", 10), "maxConsecutiveFailures": count("max_consecutive_failures", 6),
	}
	command := in.get("healthcheck_cmd")
	switch mode := in.choice(in.get("healthcheck_mode"), "http", "https", "tcp", "cmd"); {
	case (mode == "cmd") != (command != nil):
		in.fail(in.items[i], "healthcheck_cmd and healthcheck_mode: cmd go together")
	case mode == "cmd":
		check["protocol"], check["command"] = "COMMAND", object{"value": command.str()}
	case mode == "tcp":
		check["protocol"], check["portIndex"] = "TCP", 0
	default:
		check["protocol"], check["portIndex"] = "MESOS_"+strings.ToUpper(mode), 0
		check["path"] = cmp.Or(in.get("healthcheck_uri").str(), "/status")
	}
	in.app["healthChecks"] = []any{check}
}
