package appfile

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/internal/document"
)

const (
	smartstackFile = "smartstack.yaml"
	// usualFailures is what PaaSTA's code used, though its schema says 6.
	usualFailures = 30
)

// namespace is the name under which PaaSTA registered the instance first.
func (in *instance) namespace() string {
	if all := in.Get("registrations"); all != nil && len(all.Items) > 0 {
		_, name, _ := strings.Cut(all.Items[0].Str(), ".")
		return name
	}
	return cmp.Or(in.Get("nerve_ns").Str(), in.Key)
}

// smartstack returns the namespace's entry in smartstack.yaml, or nil if there is none or the instance has no use for it.
func (in *instance) smartstack() *document.Value {
	mode := strings.ToLower(in.Get("healthcheck_mode").Str())
	_, ownChecks := in.app["healthChecks"]
	if ownChecks || mode == "cmd" || mode == "tcp" || (mode != "" && in.Get("healthcheck_uri") != nil) {
		return nil
	}
	name := path.Join(path.Dir(in.name), smartstackFile)
	doc, err := in.open(name)
	if !in.ok(err) {
		return nil
	}
	if doc != nil && doc.Kind != document.Mapping {
		in.fail(doc, "expected namespaces, each with its settings")
	}
	entry := doc.Get(in.namespace())
	if entry != nil && entry.Kind != document.Mapping {
		in.fail(entry, "the namespace %.80q must be a mapping", entry.Key)
	}
	return entry
}

// healthCheck writes the check that the instance's keys and its namespace, which may be nil, ask for.
func (in *instance) healthCheck(namespace *document.Value, failures int32) {
	var first *document.Value
	ownKey := func(v *document.Value) bool {
		return strings.HasPrefix(v.Key, "healthcheck_") && v.Kind != document.Null
	}
	if i := slices.IndexFunc(in.Items, ownKey); i >= 0 {
		first = in.Items[i]
	}
	named := cmp.Or(in.Get("healthcheck_mode"), namespace.Get("healthcheck_mode"), namespace.Get("mode"))
	if cmp.Or(first, named, namespace.Get("proxy_port")) == nil || !in.exclusive(first, in.Get("healthChecks")) {
		return
	}
	count := func(key string, usual int32) int32 { return *cmp.Or(in.count("healthcheck_"+key, 86400), &usual) }
	check := object{
		"gracePeriodSeconds": count("grace_period_seconds", 60), "intervalSeconds": count("interval_seconds", 10),
		"timeoutSeconds": count("timeout_seconds", 10), "maxConsecutiveFailures": count("max_consecutive_failures", failures),
	}
	command := in.Get("healthcheck_cmd")
	mode := in.choice(named, "http", "https", "tcp", "cmd")
	switch {
	case mode == "cmd" && command == nil, named == nil && command != nil && namespace.Get("proxy_port") == nil:
		in.fail(cmp.Or(first, named), "healthcheck_cmd and healthcheck_mode: cmd go together")
		return
	case mode == "cmd":
		check["protocol"], check["command"] = "COMMAND", object{"value": command.Str()}
	case mode == "tcp":
		check["protocol"], check["portIndex"] = "TCP", 0
	default:
		check["protocol"], check["portIndex"] = "MESOS_"+strings.ToUpper(mode), 0
		check["path"] = cmp.Or(in.Get("healthcheck_uri").Str(), namespace.Get("healthcheck_uri").Str(), "/status")
	}
	if command != nil && mode != "cmd" {
		in.warn(command.Line, "healthcheck_cmd is ignored without healthcheck_mode: cmd")
	}
	in.app["healthChecks"] = []any{check}
}
