package appfile

import "github.com/pacer-lb/pacer/internal/document/appdoc"

// settings are the keys of an instance that pacer translates.
var settings = map[string]appdoc.Kind{
	"deploy_group": appdoc.Text, "min_instances": appdoc.Number, "max_instances": appdoc.Number,
	"bounce_method": appdoc.Text, "bounce_margin_factor": appdoc.Number, "bounce_health_params": appdoc.Mapping,
	"drain_method": appdoc.Text, "drain_method_params": appdoc.Mapping,
	"net": appdoc.Text, "container_port": appdoc.Number, "host_port": appdoc.Number,
	"extra_volumes": appdoc.List, "extra_constraints": appdoc.List, "pool": appdoc.Text,
	"backoff_factor": appdoc.Number, "max_launch_delay_seconds": appdoc.Number, "accepted_resource_roles": appdoc.List,
	"healthcheck_mode": appdoc.Text, "healthcheck_uri": appdoc.Text, "healthcheck_cmd": appdoc.Text,
	"healthcheck_grace_period_seconds": appdoc.Number, "healthcheck_interval_seconds": appdoc.Number,
	"healthcheck_timeout_seconds": appdoc.Number, "healthcheck_max_consecutive_failures": appdoc.Number,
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
func checkFields(app *appdoc.Value) (errs []error) {
	for _, item := range app.Items {
		want := appdoc.Fields[item.Key] + settings[item.Key]
		switch {
		case item.Blank():
			errs = append(errs, appdoc.FaultAt(item.Line, "%.80s has no value", item.Key))
		case item.Kind == appdoc.Null, want == "", want == appdoc.Null:
		case item.Is(want) != nil:
			errs = append(errs, item.Is(want))
		case want == appdoc.Number && item.Float() < 0:
			errs = append(errs, appdoc.FaultAt(item.Line, "%s must not be negative", item.Key))
		case item.Key == "env" || item.Key == "labels":
			for _, entry := range item.Items {
				if entry.Blank() {
					errs = append(errs, appdoc.FaultAt(entry.Line, `%.80s has no value; write "" for an empty one`, entry.Key))
				}
			}
		}
	}
	return errs
}
