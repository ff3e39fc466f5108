package appfile

import "github.com/pacer-lb/pacer/internal/document"

const (
	maxWarnings  = 20
	unknownField = "%.80q is not a known field of a Marathon app, and may have no effect"
	cpuLimit     = "the agents' settings limit the CPU; for a limit of its own, put cpu-period and cpu-quota in extra_docker_args"
	oneMarathon  = "pacer deploys to the Marathon that it follows"
)

// Fields are the fields of a Marathon app. One that takes several kinds of value has Null.
var Fields = map[string]document.Kind{
	"id": document.Text, "cmd": document.Text, "args": document.List, "user": document.Text, "env": document.Mapping,
	"labels": document.Mapping, "secrets": document.Mapping, "role": document.Text, "instances": document.Number,
	"cpus": document.Number, "mem": document.Number, "disk": document.Number, "gpus": document.Number,
	"resourceLimits": document.Mapping, "executor": document.Text, "executorResources": document.Mapping,
	"container": document.Mapping, "tty": document.Boolean, "constraints": document.List,
	"acceptedResourceRoles": document.List, "dependencies": document.List, "uris": document.List,
	"fetch": document.List, "storeUrls": document.List, "ports": document.List, "portDefinitions": document.List,
	"requirePorts": document.Boolean, "networks": document.List, "ipAddress": document.Mapping,
	"healthChecks": document.List, "readinessChecks": document.List, "check": document.Mapping,
	"backoffSeconds": document.Number, "backoffFactor": document.Number, "maxLaunchDelaySeconds": document.Number,
	"taskKillGracePeriodSeconds": document.Number, "upgradeStrategy": document.Mapping,
	"unreachableStrategy": document.Null, "killSelection": document.Text, "residency": document.Mapping,
}

// settings are the keys of an instance that pacer translates.
var settings = map[string]document.Kind{
	"deploy_group": document.Text, "min_instances": document.Number, "max_instances": document.Number,
	"bounce_method": document.Text, "bounce_margin_factor": document.Number, "bounce_health_params": document.Mapping,
	"drain_method": document.Text, "drain_method_params": document.Mapping,
	"net": document.Text, "container_port": document.Number, "host_port": document.Number,
	"extra_volumes": document.List, "extra_constraints": document.List, "pool": document.Text,
	"backoff_factor": document.Number, "max_launch_delay_seconds": document.Number, "accepted_resource_roles": document.List,
	"healthcheck_mode": document.Text, "healthcheck_uri": document.Text, "healthcheck_cmd": document.Text,
	"healthcheck_grace_period_seconds": document.Number, "healthcheck_interval_seconds": document.Number,
	"healthcheck_timeout_seconds": document.Number, "healthcheck_max_consecutive_failures": document.Number,
	"deploy_blacklist": document.List, "deploy_whitelist": document.List, "security": document.Mapping,
	"cap_add": document.List, "extra_docker_args": document.Mapping, "ulimit": document.Mapping,
	"docker_init": document.Text, "containerizer_type": document.Text,
}

// ignoredKeys only inform or tune, so an instance may go ahead without them.
var ignoredKeys = map[string]string{
	"bounce_priority":          "a changed file is always rolled out at once",
	"bounce_start_deadline":    "a changed file is always rolled out at once",
	"registrations":            "labels choose the load balancer, and this only picks the check in smartstack.yaml",
	"nerve_ns":                 "labels choose the load balancer, and this only picks the check in smartstack.yaml",
	"autoscaling":              "it is for the autoscaler that writes to ZooKeeper",
	"monitoring":               "pacer sends no alerts",
	"replication_threshold":    "pacer sends no alerts",
	"monitoring_blacklist":     "pacer sends no alerts",
	"sfn_autoscaling":          "it is for the autoscaler that writes to ZooKeeper",
	"bounce_method_params":     "its settings belong in bounce_health_params",
	"cpu_burst_add":            cpuLimit,
	"cpu_burst_pct":            cpuLimit,
	"cfs_period_us":            cpuLimit,
	"marathon_shard":           oneMarathon,
	"previous_marathon_shards": oneMarathon,
	"dependencies_reference":   "pacer runs no firewall",
	"description":              "it is for people",
}

// isReply tells what Marathon answered from what is yet to be sent to it.
func isReply(app *document.Value) bool { return app.Get("version") != nil || app.Get("tasks") != nil }

// unknownFields returns the fields that Marathon would drop without a word.
func unknownFields(app *document.Value) (unknown []*document.Value) {
	if isReply(app) { // It has many fields besides.
		return nil
	}
	for _, item := range app.Items {
		if Fields[item.Key] == "" && len(unknown) < maxWarnings {
			unknown = append(unknown, item)
		}
	}
	return unknown
}

// checkFields checks the kinds of the keys that it knows.
func checkFields(app *document.Value) (errs []error) {
	for _, item := range app.Items {
		want := Fields[item.Key] + settings[item.Key]
		switch {
		case item.Blank():
			errs = append(errs, document.FaultAt(item.Line, "%.80s has no value", item.Key))
		case item.Kind == document.Null, want == "", want == document.Null:
		case item.Is(want) != nil:
			errs = append(errs, item.Is(want))
		case want == document.Number && item.Float() < 0:
			errs = append(errs, document.FaultAt(item.Line, "%s must not be negative", item.Key))
		case item.Key == "env" || item.Key == "labels":
			for _, entry := range item.Items {
				if entry.Blank() {
					errs = append(errs, document.FaultAt(entry.Line, `%.80s has no value; write "" for an empty one`, entry.Key))
				}
			}
		}
	}
	return errs
}
