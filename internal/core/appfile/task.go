package appfile

import (
	"cmp"

	"github.com/pacer-lb/pacer/internal/document"
)

const defaultContainerPort = 8888

// task writes the image, and PaaSTA's keys for how a task runs, as Marathon's fields.
func (in *instance) task(image string) {
	containerType := in.containerType()
	hasImage := image != "" || in.Get("container", "docker", "image") != nil
	if image != "" || (hasImage && in.Get("containerizer_type") != nil) {
		child(in.app, "container")["type"] = containerType
	}
	if image != "" {
		child(child(in.app, "container"), "docker")["image"] = image
	}
	for _, names := range [][2]string{
		{"backoff_factor", "backoffFactor"}, {"max_launch_delay_seconds", "maxLaunchDelaySeconds"},
		{"accepted_resource_roles", "acceptedResourceRoles"},
	} {
		if v := in.Get(names[0]); v != nil && in.exclusive(v, in.Get(names[1])) {
			in.app[names[1]] = plain(v)
		}
	}
	in.constraints()
	if v := in.Get("extra_volumes"); v != nil && len(v.Items) > 0 {
		extend(child(in.app, "container"), "volumes", v.Plain(true).([]any)...)
	}
	in.network(image != "", containerType == "MESOS" && in.Get("container", "type") == nil)
	in.dockerParameters(hasImage && containerType != "MESOS")
	in.checkFirewall()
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
// Under Mesos's containerizer PaaSTA mapped no port, which onHost says.
func (in *instance) network(deployed, onHost bool) {
	key := cmp.Or(in.Get("net"), in.Get("container_port"), in.Get("host_port"))
	field := cmp.Or(in.Get("networks"), in.Get("portDefinitions"), in.Get("ports"), in.Get("ipAddress"),
		in.Get("container", "portMappings"), in.Get("container", "docker", "portMappings"), in.Get("container", "docker", "network"))
	if !in.exclusive(key, field) || key == nil && !deployed {
		return
	}
	hostPort := *cmp.Or(in.count("host_port", 65535), new(int32(0)))
	docker := deployed || in.Get("container", "docker", "image") != nil
	net := in.choice(in.Get("net"), "bridge", "host")
	if mapped := cmp.Or(in.Get("container_port"), in.Get("net")); onHost && net == "bridge" && mapped != nil {
		in.warn(mapped.Line, "%s is ignored: under Mesos's containerizer the task is on the host's network", mapped.Key)
	}
	switch {
	case net == "host", onHost:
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
