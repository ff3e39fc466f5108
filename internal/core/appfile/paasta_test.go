package appfile

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/strategy"
)

const namespaces = "shop/smartstack.yaml"

// at returns the value at a dotted path, where a list stands for its first item unless it is the last step.
func at(value any, path string) any {
	for key := range strings.SplitSeq(path, ".") {
		if list, ok := value.([]any); ok && len(list) > 0 {
			value = list[0]
		}
		fields, _ := value.(object)
		value = fields[key]
	}
	return value
}

func TestPaaSTAsKeysBecomeMarathonsFields(t *testing.T) {
	const web = "web: {proxy_port: 20001, healthcheck_uri: /ready}\nraw: {proxy_port: 20002, mode: tcp}\n" +
		"tls: {mode: tcp, healthcheck_mode: https}\n"
	for _, c := range []struct{ keys, smartstack, want, warning string }{
		{keys: "cap_add: [IPC_LOCK], extra_docker_args: {w: 1.10, dns: a}, ulimit: {nofile: {soft: 8, hard: 9}, core: {soft: -1}}, docker_init: yes",
			want: `container.docker.parameters: [{key: dns, value: a}, {key: w, value: "1.10"}, {key: ulimit, value: core=-1},
  {key: ulimit, value: "nofile=8:9"}, {key: cap-add, value: IPC_LOCK}, {key: init, value: "true"}]`},
		{keys: "deploy_blacklist: [[zone, a], [rack, 7]], deploy_whitelist: [region, [east, west]], pool: p",
			want: `constraints: [[zone, UNLIKE, a], [rack, UNLIKE, "7"], [region, LIKE, east|west], [pool, LIKE, p]]`},
		{keys: "deploy_blacklist: [], deploy_whitelist: [], cap_add: [], docker_init: false",
			want: "{constraints: null, container.docker.parameters: null}"},
		{keys: "gpus: 1, cap_add: [A]", want: "{container.type: MESOS, container.docker.network: null, portDefinitions.port: 0}",
			warning: "cap_add is ignored"},
		{keys: "containerizer_type: MESOS", want: "container.type: MESOS"},
		{keys: `deploy_group: "{cluster}.{instance}", cmd: [run, -n, 2]`, want: "{cmd: run -n 2}"},
		{keys: "security: {outbound_firewall: monitor}", warning: "runs no firewall"},
		{keys: "drain_method: test", warning: "drain_method test is ignored"},
		{keys: "drain_method: noop, drain_method_params: {delay: 5}", warning: "drain_method_params is ignored"},

		{keys: "cpus: 1", smartstack: web,
			want: "{healthChecks.protocol: MESOS_HTTP, healthChecks.path: /ready, healthChecks.maxConsecutiveFailures: 30}"},
		{keys: "healthcheck_mode: https", smartstack: web, want: "{healthChecks.protocol: MESOS_HTTPS, healthChecks.path: /ready}"},
		{keys: "healthcheck_uri: /own", smartstack: web, want: "healthChecks.path: /own"},
		{keys: "registrations: [shop.raw, shop.web]", smartstack: web, want: "healthChecks.protocol: TCP", warning: "registrations"},
		{keys: "nerve_ns: tls", smartstack: web, want: "{healthChecks.protocol: MESOS_HTTPS, healthChecks.path: /status}", warning: "nerve_ns"},
		{keys: "healthChecks: null", smartstack: web, want: "healthChecks: null"},
		{keys: "cpus: 1", smartstack: "web: {proxy_port: null}\n", want: "healthChecks: null"},
		{keys: "cpus: 1", smartstack: "# none yet\n", want: "healthChecks: null"},
		{keys: "healthcheck_mode: tcp, healthcheck_cmd: x", want: "healthChecks.protocol: TCP", warning: "healthcheck_cmd is ignored"},
	} {
		tree := read(files{deployed: v2, prod: "web: {" + c.keys + "}\n", namespaces: c.smartstack}.reader())
		warnings := shown(tree, Warning)
		if len(tree.Apps) != 1 || !strings.Contains(warnings, c.warning) || (warnings == "") != (c.warning == "") {
			t.Errorf("%s: %d apps, and: %s %s", c.keys, len(tree.Apps), shown(tree, Error), warnings)
			continue
		}
		var app, want object
		must(t, json.Unmarshal(tree.Apps[0].Rollout.Spec.App.Raw, &app))
		must(t, yaml.Unmarshal([]byte(c.want), &want))
		for path, value := range want {
			if diff := cmp.Diff(value, at(app, path)); diff != "" {
				t.Errorf("%s: %s: %s", c.keys, path, diff)
			}
		}
	}
}

func TestEveryKeyOfPaaSTAsSchemaIsKnown(t *testing.T) {
	const keys = `args autoscaling backoff_factor bounce_health_params bounce_margin_factor bounce_method bounce_method_params
		bounce_priority bounce_start_deadline cap_add cfs_period_us cmd constraints container_port containerizer_type cpu_burst_add
		cpu_burst_pct cpus dependencies_reference deploy_blacklist deploy_group deploy_whitelist disk docker_init drain_method
		drain_method_params env extra_constraints extra_docker_args extra_volumes gpus healthcheck_cmd healthcheck_grace_period_seconds
		healthcheck_interval_seconds healthcheck_max_consecutive_failures healthcheck_mode healthcheck_timeout_seconds healthcheck_uri
		host_port instances marathon_shard max_instances max_launch_delay_seconds mem min_instances monitoring monitoring_blacklist net
		pool previous_marathon_shards registrations replication_threshold security sfn_autoscaling ulimit`
	for key := range strings.FieldsSeq(keys) {
		if Fields[key] == "" && settings[key] == "" && ignoredKeys[key] == "" {
			t.Errorf("%s is neither translated nor warned of", key)
		}
	}
}

func TestAnInstanceIsHeldBackRatherThanRunWithLess(t *testing.T) {
	for want, tree := range map[string]files{
		"deploy_blacklist must be a list of pairs":  {prod: "web: {deploy_blacklist: [region, west]}\n"},
		"deploy_whitelist must be an attribute":     {prod: "web: {deploy_whitelist: [region, west]}\n"},
		"cap_add must be a list of capabilities":    {prod: "web: {cap_add: [[A]]}\n"},
		`the ulimit "core" needs soft`:              {prod: "web: {ulimit: {core: 5}}\n"},
		"docker_init must be":                       {prod: "web: {docker_init: ture}\n"},
		"security.outbound_firewall cannot be kept": {prod: "web: {security: {outbound_firewall: block}}\n"},
		namespaces + ":1: bad YAML":                 {prod: "web: {cpus: 1}\n", namespaces: "web: {\n"},
		namespaces + ":2: mode must be":             {prod: "web: {cpus: 1}\n", namespaces: "web:\n  mode: udp\n"},
	} {
		tree[deployed] = v2
		if got := read(tree.reader()); len(got.Apps) > 0 || !strings.Contains(shown(got, Error), want) {
			t.Errorf("%s: %d apps, and: %s", want, len(got.Apps), shown(got, Error))
		}
	}
}

func TestPaaSTAsDefaultsGiveWayToSharedOnesAndToTheInstance(t *testing.T) {
	for _, c := range []struct{ keys, shared, want string }{
		{"cpus: 1", "", `"cpus": 1, "mem": 4096, "disk": 1024, "backoffFactor": 2, "maxLaunchDelaySeconds": 300`},
		{"backoff_factor: 3, disk: null", `{"mem": 64, "disk": 5}`, `"mem": 64, "backoffFactor": 3, "maxLaunchDelaySeconds": 300`},
	} {
		ro := read(files{prod: "web: {cmd: run, " + c.keys + "}\n"}.reader()).Apps[0].Rollout
		got, err := strategy.SpecOf(ro, &v1alpha1.DefaultsStatus{Taken: &runtime.RawExtension{Raw: []byte(c.shared)}})
		must(t, err)
		want, err := strategy.Parse([]byte(`{"id": "/shop.web", "cmd": "run", ` + c.want + "}"))
		must(t, err)
		if got.Hash != want.Hash {
			t.Errorf("%s over %s does not run as %s", c.keys, c.shared, c.want)
		}
	}
}
