package tree

// marathonFields are the fields of a Marathon app. One that takes several kinds of value has null.
var marathonFields = map[string]kind{
	"id": text, "cmd": text, "args": list, "user": text, "env": mapping, "labels": mapping, "secrets": mapping, "role": text,
	"instances": number, "cpus": number, "mem": number, "disk": number, "gpus": number, "resourceLimits": mapping,
	"executor": text, "executorResources": mapping, "container": mapping, "tty": boolean,
	"constraints": list, "acceptedResourceRoles": list, "dependencies": list, "uris": list, "fetch": list, "storeUrls": list,
	"ports": list, "portDefinitions": list, "requirePorts": boolean, "networks": list, "ipAddress": mapping,
	"healthChecks": list, "readinessChecks": list, "check": mapping,
	"backoffSeconds": number, "backoffFactor": number, "maxLaunchDelaySeconds": number, "taskKillGracePeriodSeconds": number,
	"upgradeStrategy": mapping, "unreachableStrategy": null, "killSelection": text, "residency": mapping,
}

// settings are the keys of an instance that pacer translates.
var settings = map[string]kind{
	"deploy_group": text, "min_instances": number, "max_instances": number,
	"bounce_method": text, "bounce_margin_factor": number, "bounce_health_params": mapping,
	"drain_method": text, "drain_method_params": mapping,
	"net": text, "container_port": number, "host_port": number, "extra_volumes": list, "extra_constraints": list, "pool": text,
	"backoff_factor": number, "max_launch_delay_seconds": number, "accepted_resource_roles": list,
	"healthcheck_mode": text, "healthcheck_uri": text, "healthcheck_cmd": text,
	"healthcheck_grace_period_seconds": number, "healthcheck_interval_seconds": number,
	"healthcheck_timeout_seconds": number, "healthcheck_max_consecutive_failures": number,
}

// ignoredKeys do not change how a task runs, so an instance may go ahead without them.
var ignoredKeys = map[string]string{
	"bounce_priority":       "a changed file is always rolled out at once",
	"bounce_start_deadline": "a changed file is always rolled out at once",
	"registrations":         "labels choose the load balancer",
	"nerve_ns":              "labels choose the load balancer",
	"autoscaling":           "it is for the autoscaler that writes to ZooKeeper",
	"monitoring":            "pacer sends no alerts",
	"replication_threshold": "pacer sends no alerts",
	"description":           "it is for people",
}

// checkFields checks the kinds of the keys that it knows.
func checkFields(app *value) (errs []error) {
	for _, item := range app.items {
		want := marathonFields[item.key] + settings[item.key]
		switch {
		case item.blank():
			errs = append(errs, faultAt(item.line, "%.80s has no value", item.key))
		case item.kind == null, want == "", want == null:
		case item.is(want) != nil:
			errs = append(errs, item.is(want))
		case want == number && item.float() < 0:
			errs = append(errs, faultAt(item.line, "%s must not be negative", item.key))
		case item.key == "env" || item.key == "labels":
			for _, entry := range item.items {
				if entry.blank() {
					errs = append(errs, faultAt(entry.line, `%.80s has no value; write "" for an empty one`, entry.key))
				}
			}
		}
	}
	return errs
}
