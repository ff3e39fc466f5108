package marathonsim

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"
)

func TestLayouts(t *testing.T) {
	const bridged = `"container":{"docker":{"image":"i","network":"BRIDGE","portMappings":[{"containerPort":80}]}}`
	const mixed = `"networks":[{"name":"n"}],"cmd":"x","container":{"portMappings":[{"containerPort":80},{"containerPort":81,"hostPort":0}]}`
	for _, tc := range []struct {
		name, version, fields string
		want                  []string
	}{
		{"old host", "1.1", `"cmd":"x","ports":[0,81]`, []string{"ports", "[10000,81]", "portDefinitions.0.port", "10000", "container", "null", "env", "{}", "tasks.0.ports.#", "2"}},
		{"old bridge mirrors ports", "1.1", bridged, []string{"ports", "[10000]", "container.docker.portMappings.0.servicePort", "10000", "container.docker.portMappings.0.hostPort", "0"}},
		{"old IP per task", "1.4", `"cmd":"x","ipAddress":{"discovery":{"ports":[{"number":80,"name":"a"}]}}`, []string{"ports", absent, "portDefinitions", absent, "tasks.0.ports", "[]"}},
		{"old server ignores networks", "1.4", mixed, []string{"networks", absent, "container.portMappings", absent, "ports", "[10000]"}},
		{"new default", "1.11", `"cmd":"x","env":{}`, []string{"networks.0.mode", "host", "portDefinitions.0.name", "default", "ports", absent, "env", absent, "container", absent}},
		{"explicit empty stays", "1.11", `"cmd":"x","portDefinitions":[]`, []string{"portDefinitions", "[]"}},
		{"old bridge is converted", "1.5", bridged, []string{"networks.0.mode", modeBridge, "container.docker.network", absent, "container.docker.portMappings", absent, "portDefinitions", absent, "container.portMappings.0.hostPort", "0"}},
		{"container mode", "1.11", mixed, []string{"networks.0.mode", "container", "container.portMappings.0.hostPort", absent, "container.portMappings.1.servicePort", "10001", "tasks.0.ports.#", "1"}},
		{"unmodelled fields", "1.11", `"cmd":"a && b","env":{"P":{"secret":"s"}},"role":"r"`, []string{"env.P.secret", "s", "role", "r", "cmd", "a && b"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := start(t, Options{Version: tc.version, NoTraffic: true})
			must(t, s.DeployJSON([]byte(`{"id":"a",`+tc.fields+`}`)))
			got := answer{t: t, body: s.get("/v2/apps/a").at("app")}
			got.has(tc.want...)

			// What was read can be written back, and changes nothing.
			doc, r := decodeApp([]byte(got.body))
			equal(t, "refusal", r, nil)
			delete(doc, "version")
			s.call(200, "PUT", "/v2/apps/a", string(encode(doc)))
			s.get("/v2/apps/a").has("app.version", got.at("version"))
		})
	}
}

func TestTasksByVersion(t *testing.T) {
	for minor := 1; minor <= 11; minor++ {
		s := start(t, Options{Version: fmt.Sprintf("1.%d", minor), NoTraffic: true},
			web(1), App{ID: "host", Instances: 1, Network: HostNetwork}, App{ID: "overlay", Instances: 1, Network: ContainerNetwork})
		task := s.Tasks("/shop/web")[0]
		pattern, key, subject, none := `^shop_web\.[0-9a-f-]{36}$`, "taskId", task.ID, absent
		if minor >= 4 {
			key, subject = "instanceId", strings.Replace(task.ID, ".", ".marathon-", 1)
		}
		if minor >= 6 {
			none = "[]"
		}
		if minor >= 8 {
			pattern, subject = `^shop_web\.instance-[0-9a-f-]{36}\._app\.1$`, strings.TrimSuffix(task.ID, "._app.1")
		}
		equal(t, task.ID+" matches "+pattern, regexp.MustCompile(pattern).MatchString(task.ID), true)
		s.get(webURL).has("app.tasks.0.healthCheckResults.0."+key, subject, "app.tasksHealthy", "1", "app.deployments", "[]")
		s.get("/v2/apps/host").has("app.tasks.0.healthCheckResults", none)
		s.get("/v2/apps/overlay").has("app.tasks.0.ports", "[]", "app.tasks.0.ipAddresses.#", "1")

		successor, err := s.ReplaceTask(task.ID)
		must(t, err)
		equal(t, "same instance", successor.InstanceID == task.InstanceID, minor >= 8)
		equal(t, "successor's health", successor.Health, Healthy)
		s.get(webURL).has("app.tasks.#", "1", "app.tasks.0.id", successor.ID, "app.lastTaskFailure.taskId", task.ID)
	}
}

func TestRefusals(t *testing.T) {
	s := start(t, Options{NoTraffic: true}, web(1))
	for _, body := range []string{
		`{"id":"Up","cmd":"x"}`, `{"id":"a_b","cmd":"x"}`, `{"id":"a/tasks","cmd":"x"}`, `{"id":"a"}`, `{"cmd":"x"}`, `[]`, `null`,
		`{"id":"a","cmd":"x","labels":{"k":1}}`, `{"id":"a","cmd":"x","instances":-1}`, `{"id":"a","cmd":"x","instances":1000000000}`,
		`{"id":"a","cmd":"x","ports":[1,1]}`, `{"id":"a","cmd":"x","ports":[1],"portDefinitions":[{"port":2}]}`,
		`{"id":"a","cmd":"x","uris":["u"],"fetch":[{"uri":"u"}]}`, `{"id":"a","cmd":"x","networks":[{"mode":"host"}],"ipAddress":{}}`,
		`{"id":"a","cmd":"x","networks":[{"mode":"container/bridge"}],"portDefinitions":[{"port":0}]}`,
		`{"id":"a","cmd":"x","healthChecks":[{"protocol":"GRPC"}]}`, `{"id":"a","cmd":"x","healthChecks":[{"portIndex":1}]}`,
		`{"id":"a","cmd":"x","readinessChecks":[{}]}`,
	} {
		s.call(422, "POST", "/v2/apps", body).has("details.#", "1")
	}
	s.call(400, "POST", "/v2/apps", `{"id":`).has("message", "Invalid JSON")
	s.call(415, "POST", "/v2/apps", `{}`, "Content-Type", "text/plain")
	s.call(409, "POST", "/v2/apps?force=true", string(s.JSON(web(1)))).has("deployments", absent)
	s.call(422, "PUT", "/v2/apps/missing", `{"instances":2}`)
	s.call(404, "PATCH", "/v2/apps/missing", `{"instances":2}`)
	s.call(422, "PUT", webURL, `{"instances":2,"version":"2020-01-01T00:00:00.000Z"}`)
	s.call(404, "GET", "/v2/apps/missing", "").has("message", "App '/missing' does not exist")
	s.call(500, "GET", "/v2/nonsense", "").has("message", "URI not found")
	s.call(400, "POST", "/v2/tasks/delete", `{"ids":["junk"]}`)
	s.call(400, "POST", "/v2/tasks/delete?scale=true&wipe=true", `{"ids":[]}`)
	equal(t, "apps", len(s.AppIDs()), 1)
}

func TestServicePorts(t *testing.T) {
	for version, status := range map[string]int{"1.1": 422, "1.3": 201} {
		s := start(t, Options{Version: version, NoTraffic: true}, App{ID: "first", ServicePorts: []int{10000}})
		s.call(201, "POST", "/v2/apps", `{"id":"a","cmd":"x","instances":0}`).has("ports", "[0]", "deployments.#", "1")
		s.get("/v2/apps/a").has("app.ports", "[10001]")
		s.call(200, "PUT", "/v2/apps/a", `{"ports":[0,0]}`)
		s.get("/v2/apps/a").has("app.ports", "[10001,10002]")
		s.call(status, "POST", "/v2/apps", `{"id":"b","cmd":"x","ports":[10000]}`)
	}
}

func TestListing(t *testing.T) {
	s := start(t, Options{NoTraffic: true},
		App{ID: "/g/one", Instances: 1, Labels: map[string]string{"P": "a/b", "X": "1"}},
		App{ID: "/g/one-more", Labels: map[string]string{"P": "prod"}}, App{ID: "/bare"})
	for sel, want := range map[string]string{
		`P`: "2", `P==prod`: "1", `P!=prod`: "1", `X!=1`: "0", ` P in ( prod , a\/b ) `: "2", `P notin (prod),X`: "1",
	} {
		s.get("/v2/apps?label="+url.QueryEscape(sel)).has("apps.#", want)
	}
	for _, sel := range []string{"P=prod", "!P", "P==", "P==a/b", "P,", "P in ()", ""} {
		s.call(422, "GET", "/v2/apps?label="+url.QueryEscape(sel), "")
	}
	s.get("/v2/apps?id=G/ONE").has("apps.#", "2")
	s.get("/v2/apps/g/*").has("*.#", "2")
	s.get("/v2/apps?label=X&embed=apps.tasks,apps.readiness").has("apps.0.tasks", absent, "apps.0.tasksRunning", "1")
	s.get("/v2/apps?label=X&embed=tasks&embed=app.readiness").has("apps.0.tasks.#", "1", "apps.0.readinessCheckResults", "[]")
	s.get("/v2/tasks").has("tasks.0.servicePorts", "[10000]")
	s.get("/v2/tasks?status=staging").has("tasks", "[]")

	s.Hide("/bare")
	s.EmptyListings(1)
	equal(t, "empty listing", s.get("/v2/apps").body, `{"apps":[]}`)
	s.get("/v2/apps").has("apps.#", "2")
	s.get("/v2/apps/bare")
}

func TestShadowedRoutes(t *testing.T) {
	s := start(t, Options{Version: "1.4", NoTraffic: true}, App{ID: "a", Instances: 2}, App{ID: "a/tasks"}, App{ID: "a/restart"}, App{ID: "a/versions/b"})
	s.get("/v2/apps/a/tasks").has("app", absent, "tasks.#", "2")
	s.call(404, "GET", "/v2/apps/a/versions/b", "")
	s.call(200, "DELETE", "/v2/apps/a/restart", "")
	equal(t, "apps", fmt.Sprint(s.AppIDs()), "[/a /a/tasks /a/versions/b]")
	equal(t, "plain tasks", s.call(200, "GET", "/v2/tasks", "", "Accept", "*/*").header.Get("Content-Type"), "text/plain")
}

func TestVersions(t *testing.T) {
	s := start(t, Options{NoTraffic: true}, web(1))
	first := s.get(webURL).at("app.version")
	must(t, s.Scale("/shop/web", 2))
	scaled := s.get(webURL).has("app.versionInfo.lastConfigChangeAt", first, "app.tasks.0.version", first)
	s.get(webURL+"/versions").has("versions.0", scaled.at("app.version"), "versions.1", first)
	s.get(webURL+"/versions/"+first).has("instances", "1", "tasks", absent)
	s.call(200, "PUT", webURL, `{"version":"`+first+`"}`)
	s.get(webURL).has("app.instances", "1")
	for i := range maxVersions {
		must(t, s.Scale("/shop/web", 2+i%2))
	}
	s.call(404, "GET", webURL+"/versions/"+first, "")
}
