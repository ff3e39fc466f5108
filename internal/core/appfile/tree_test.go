package appfile

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/document"
)

type files map[string]string

const (
	prod     = "shop/marathon-prod.yaml"
	deployed = "shop/deployments.json"
	v2       = `{"v2": {"deployments": {"prod.web": {"docker_image": "shop:1"}, "all": {"docker_image": "shop:2"}}}}`
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folder is a Reader with the files that it is given.
type folder struct {
	Reader
	files files
}

func (f files) reader() *folder {
	return &folder{Reader{Options: Options{Cluster: "prod", Registry: "registry.example.com", CheckLabels: true}}, maps.Clone(f)}
}

func read(r *folder) *Tree {
	var found []File
	for _, name := range slices.Sorted(maps.Keys(r.files)) {
		if document.IsJSONOrYAML(name) && !r.ForOtherCluster(name) {
			found = append(found, File{Name: name, Text: r.files[name]})
		}
	}
	return r.Read(found, time.Time{})
}

func shown(tree *Tree, level Level) string {
	var lines []string
	for _, p := range tree.Problems {
		if p.Level == level {
			lines = append(lines, p.String())
		}
	}
	return strings.Join(lines, "\n")
}

func TestSpecs(t *testing.T) {
	const bridged = `networks: null, ipAddress: null, portDefinitions: null, ports: null,
  container: {type: DOCKER, portMappings: null, docker: {image: "registry.example.com/shop:%d", network: BRIDGE, portMappings: [{containerPort: %d, hostPort: 0, protocol: tcp}]}}`
	for name, test := range map[string]struct {
		files files
		want  string
	}{
		"templates, merges and text as written": {
			files{prod: "_a: &a {cpus: 1, mem: 64, env: {V: 1.10, D: 2024-01-02, Z: 010}}\n_b: &b {cpus: 9, disk: 5, user: x}\nweb_2:\n  mem: 128\n  <<: [*a, *b]\n  user: null\n  cmd: run\n  instances: 2\n"},
			`{method: crossover, instances: 2, app: {id: /shop.web--2, cmd: run, cpus: 1, mem: 128, disk: 5, user: null, env: {V: "1.10", D: "2024-01-02", Z: "010"}}}`,
		},
		"a deploy group, bounce settings and autoscaling": {
			files{deployed: v2, prod: `web: {deploy_group: all, container_port: 80, bounce_method: upthendown, bounce_margin_factor: 0.55, min_instances: 2, max_instances: 9,
  bounce_health_params: {min_task_uptime: 1.5, haproxy_min_fraction_up: 0.501}, drain_method: hacheck, drain_method_params: {delay: 600}}`},
			`{method: upthendown, marginPercent: 55, minUpPercent: 51, minUptime: 1.5s, drain: {method: Delay, delay: 10m0s, timeout: 11m0s},
  autoscaling: {service: shop, instance: web, minInstances: 2, maxInstances: 9}, app: {id: /shop.web, ` + fmt.Sprintf(bridged, 2, 80) + `}}`,
		},
		"version 1, stopped": {
			files{deployed: `{"v1": {"shop:paasta-prod.web": {"docker_image": "shop:1", "desired_state": "stop", "force_bounce": null}}}`, prod: "web: {instances: 3, drain_method: noop}\n"},
			`{method: crossover, instances: 0, drain: {method: None}, app: {id: /shop.web, ` + fmt.Sprintf(bridged, 1, 8888) + `}}`,
		},
		"HTTP drain, host network and a health check": {
			files{prod: `web: {cmd: run, net: host, pool: blue, healthcheck_uri: /up, healthcheck_interval_seconds: 3, drain_method: http, drain_method_params: {
  drain: {url_format: "http://{host}:{port}/{service}/{nerve_ns}", method: post, success_codes: 200}, is_safe_to_kill: {url_format: "http://{host}/idle"}}}`},
			`{method: crossover, drain: {method: HTTP, http: {drain: {url: "http://{host}:{port}/shop/web", method: POST, successCodes: "200"}, safeToKill: {url: "http://{host}/idle", method: GET}}},
  app: {id: /shop.web, cmd: run, constraints: [[pool, LIKE, blue]], portDefinitions: [{port: 0, protocol: tcp}], requirePorts: false, networks: null, ipAddress: null,
  healthChecks: [{protocol: MESOS_HTTP, path: /up, portIndex: 0, gracePeriodSeconds: 60, intervalSeconds: 3, timeoutSeconds: 10, maxConsecutiveFailures: 30}]}}`,
		},
		"a Marathon app, beside files that are not ours": {
			files{"a.json": "{\r\n\t\"id\": \"a\\/b\", \"cmd\": \"\\ud83d\\ude00\", \"instances\": 2}", "shop/marathon-dev.yaml": "{", "shop/smartstack.yaml": "main: {}\n", "README.md": "hi"},
			`{method: crossover, app: {id: a/b, cmd: 😀, instances: 2}}`,
		},
		"a manifest": {
			files{"deploy.yaml": "apiVersion: pacer.dev/v1alpha1\nkind: Rollout\nmetadata: {name: x, creationTimestamp: null}\nspec: {method: canary, instances: null, app: {id: /a, cmd: run, user: null}}\n"},
			`{method: canary, app: {id: /a, cmd: run, user: null}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			tree := read(test.files.reader())
			if problems := shown(tree, Error) + shown(tree, Warning); problems != "" || len(tree.Apps) != 1 {
				t.Fatalf("%d apps, and: %s", len(tree.Apps), problems)
			}
			var got, want object
			data, err := json.Marshal(tree.Apps[0].Rollout.Spec)
			must(t, err)
			must(t, json.Unmarshal(data, &got))
			delete(got, "fallback") // Every instance has the same.
			must(t, yaml.Unmarshal([]byte(test.want), &want))
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestErrorsNameTheirLineAndStopNothingElse(t *testing.T) {
	bomb := "_0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 9 {
		bomb += fmt.Sprintf("_%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	const manifest = "apiVersion: pacer.dev/v1alpha1\nkind: Rollout\nmetadata: {name: x}\nspec:\n  app: {id: /a, cmd: run}\n"
	const secret = "web:\n  cmd: run\n  env: {A: SECRET(db)}\n"
	for want, tree := range map[string]files{
		prod + ":4: bad YAML":                          {prod: "web:\n  cmd: run\n  mem: 1\n cpus: 1\n  disk: 1\n"},
		prod + ":3: bad YAML: unknown anchor":          {prod: "web:\n  cmd: run\n  <<: *nope\n  mem: 1\n"},
		prod + ":1: the file is empty":                 {prod: "# soon\n"},
		prod + ":2: the instance b must be a mapping":  {prod: "_a: {}\nb:\n"},
		prod + ":3: labels has no value":               {prod: "web:\n  cmd: run\n  labels:\n"},
		prod + `:3: "cmd" is there twice`:              {prod: "web:\n  cmd: a\n  cmd: b\n"},
		prod + `:3: "deploy_blocklist" is neither`:     {prod: "web:\n  cmd: a\n  deploy_blocklist: []\n"},
		prod + ":2: mem must be a number, not text":    {prod: "web:\n  mem: 1G\n"},
		prod + ":2: instances must be a whole number":  {prod: "web:\n  instances: 1.5\n"},
		prod + ":2: bounce_margin_factor must be":      {prod: "web:\n  bounce_margin_factor: 0\n"},
		prod + ":2: bounce_method must be crossover,":  {prod: "web:\n  bounce_method: gentle\n"},
		prod + ":2: min_instances is above":            {prod: "web:\n  min_instances: 3\n  max_instances: 2\n"},
		prod + ":2: net cannot be used with":           {prod: "web:\n  net: host\n  ports: [0]\n"},
		prod + ":3: F5_0_PORT":                         {prod: "web:\n  cmd: a\n  labels: {F5_PARTITION: p, F5_0_BIND_ADDR: 192.0.2.1, F5_0_PORT: http}\n"},
		prod + ":2: the text is not UTF-8":             {prod: "web:\n  cmd: caf\xe9\n"},
		prod + ":1: with its aliases expanded":         {prod: bomb},
		prod + ":1: values are nested deeper":          {prod: "web: &a {env: *a}\n"},
		prod + ":3: SECRET(db) needs the file":         {prod: secret},
		"shop/secrets/db.json:1: the secret's file is": {prod: secret, "shop/secrets/db.json": "hunter2"},
		deployed + ":2: bad JSON":                      {prod: "web: {mem: 1}\n", deployed: "{\n\"v2\": {\n"},
		"a.json:3: instances in the app definition":    {"a.json": "{\"id\": \"/a\",\n\"cmd\": \"x\",\n\"instances\": 1e6}"},
		"a.json:1: the app definition has no id":       {"a.json": `{"cmd": "x"}`},
		"a.json:1: the app /a is also defined at b.ya": {"a.json": `{"id": "a", "cmd": "x"}`, "b.yaml": manifest},
		"a.yaml:6: spec.method: Unsupported value":     {"a.yaml": manifest + "  method: gentle\n"},
		"a.yaml:6: spec.drain: Invalid value":          {"a.yaml": manifest + "  drain: {delay: 1m}\n"},
		`a.yaml:6: unknown field "spec.replicas"`:      {"a.yaml": manifest + "  replicas: 1\n"},
		"a.yaml:2: kind must be Rollout":               {"a.yaml": strings.Replace(manifest, "Rollout", "rollout", 1)},
		"a.yaml:6: spec.paused is set by":              {"a.yaml": manifest + "  paused: true\n"},
	} {
		tree["good.json"] = `{"id": "/good", "cmd": "run"}`
		got := read(tree.reader())
		if !strings.HasPrefix(shown(got, Error), want) || len(got.Apps) != 1 || got.Apps[0].ID != "/good" {
			t.Errorf("want %s, got %d apps and %s", want, len(got.Apps), shown(got, Error))
		}
	}
}

func TestWarnings(t *testing.T) {
	tree := read(files{
		deployed: v2, prod: "web:\n  bounce_priority: 1\nnew:\n  cmd: run\n", "notes.yaml": "a: b\n", "shop/service.yaml": "git_url: x\nmem: 1\n",
		"a.json": `{"id": "/a", "cmd": "run", "healthchecks": []}`, "x/deploy.yaml": "id: [\n", "x/smartstack.yaml": "# None.\n",
	}.reader())
	want := `a.json:1: "healthchecks" is not a known field of a Marathon app, and may have no effect
notes.yaml:1: this is neither a Marathon app nor a Rollout, and is skipped
shop/marathon-prod.yaml:2: bounce_priority is ignored: a changed file is always rolled out at once
shop/marathon-prod.yaml:3: new is not deployed: shop/deployments.json has no image for the deploy group "prod.new"
shop/service.yaml:2: mem is ignored in service.yaml, as instances inherit nothing from it
x/deploy.yaml:1: bad YAML: did not find expected node content`
	if diff := cmp.Diff(want, shown(tree, Warning)); diff != "" || len(tree.Apps) != 2 {
		t.Errorf("%d apps\n%s", len(tree.Apps), diff)
	}
	if tree.WhyMissing("/shop.new", prod) == nil || tree.WhyMissing("/shop.gone", prod) != nil {
		t.Error("an instance with no image is not gone, and hides no other")
	}
}

func TestWhatRestartsAnInstance(t *testing.T) {
	secret := func(prod, dev, cipher string) string {
		return fmt.Sprintf(`{"environments": {"prod": {"signature": %q, "ciphertext": %q}, "dev": {"signature": %q}}}`, prod, cipher, dev)
	}
	base := files{
		prod: "web:\n  env: {A: SECRET(db), B: SHARED_SECRET(tls)}\n", deployed: v2,
		"shop/secrets/db.json": secret("1", "1", "x"), "_shared/secrets/tls.json": secret("1", "1", "x"),
	}
	for name, test := range map[string]struct {
		change   files
		restarts bool
	}{
		"a signature":       {files{"shop/secrets/db.json": secret("2", "1", "x")}, true},
		"a shared secret":   {files{"_shared/secrets/tls.json": secret("2", "1", "x")}, true},
		"force_bounce":      {files{deployed: strings.Replace(v2, `"deployments"`, `"controls": {"shop:prod.web": {"force_bounce": "20260101T000000"}}, "deployments"`, 1)}, true},
		"a new encryption":  {files{"shop/secrets/db.json": secret("1", "1", "y")}, false},
		"another's secret":  {files{"shop/secrets/db.json": secret("1", "2", "x")}, false},
		"an unused secret":  {files{"shop/secrets/other.json": "{"}, false},
		"the order of keys": {files{prod: "web:\n  env: {B: SHARED_SECRET(tls), A: SECRET(db)}\n"}, false},
	} {
		r := base.reader()
		r.SecretEnvironment = "prod"
		before := read(r).Apps[0].Rollout.Spec.RestartToken
		maps.Copy(r.files, test.change)
		if after := read(r).Apps[0].Rollout.Spec.RestartToken; (after != before) != test.restarts {
			t.Errorf("%s: the token went from %q to %q", name, before, after)
		}
	}
}

func TestUnderSharedDefaults(t *testing.T) {
	const shared = `{"env": {"A": "1", "B": "2"}, "user": "nobody", "networks": [{"mode": "container", "name": "n"}], "container": {"portMappings": [{"containerPort": 1}]}}`
	hash := func(instance, defaults string) string {
		tree := read(files{deployed: v2, prod: instance}.reader())
		spec, err := strategy.SpecOf(tree.Apps[0].Rollout, &v1alpha1.DefaultsStatus{Taken: &runtime.RawExtension{Raw: []byte(defaults)}})
		must(t, err)
		return spec.Hash
	}
	for _, net := range []string{"bridge", "host"} {
		if hash("web: {env: {A: null}, user: null, net: "+net+"}\n", shared) != hash("web: {env: {B: 2}, net: "+net+"}\n", "{}") {
			t.Errorf("net: %s took a default that it had shut out", net)
		}
	}
}
