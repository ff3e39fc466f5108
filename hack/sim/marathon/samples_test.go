package marathonsim

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func sample(t *testing.T, name string) answer {
	t.Helper()
	data, err := os.ReadFile("../../../../shared/contracts/" + name)
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the recorded samples are not here")
	}
	must(t, err)
	return answer{t: t, body: string(data)}
}

func parse(t *testing.T, text string) (v any) {
	t.Helper()
	must(t, json.Unmarshal([]byte(text), &v))
	return v
}

// covers checks that got has every field of want, with the same JSON type.
func covers(t *testing.T, path string, got, want any, except ...string) {
	t.Helper()
	if got != nil && want != nil && reflect.TypeOf(got) != reflect.TypeOf(want) {
		t.Errorf("%s is a %T, want a %T", path, got, want)
		return
	}
	switch want := want.(type) {
	case object:
		fields, _ := got.(object)
		for key, value := range want {
			field, ok := fields[key]
			switch {
			case slices.Contains(except, key):
			case !ok:
				t.Errorf("%s.%s is missing", path, key)
			default:
				covers(t, path+"."+key, field, value, except...)
			}
		}
	case []any:
		if items, _ := got.([]any); len(want) > 0 && len(items) == 0 {
			t.Errorf("%s is empty", path)
		} else if len(want) > 0 {
			covers(t, path+".0", items[0], want[0], except...)
		}
	}
}

func TestSavedApps(t *testing.T) {
	for name, version := range map[string]string{
		"marathon-samples/apps-1.5-bridge-f5-labels.json": "1.5", "marathon-samples/apps-1.5-mesos-http.json": "1.5",
		"marathon-samples/apps-legacy-docker-bridge.json": "1.1", "legacy-apps.json": "1.5",
	} {
		t.Run(name, func(t *testing.T) {
			saved := sample(t, name)
			loaded := start(t, Options{Version: version, NoTraffic: true})
			deployed := start(t, Options{Version: version, NoTraffic: true})
			must(t, loaded.Load([]byte(saved.body)))
			if !strings.HasPrefix(saved.body, "[") {
				saved.body = saved.at("apps")
			}
			for _, app := range parse(t, saved.body).([]any) {
				want := app.(object)
				url := fmt.Sprint("/v2/apps", want["id"])
				got := parse(t, loaded.get(url).at("app")).(object)
				for _, count := range []string{"tasksHealthy", "tasksUnhealthy", "tasksRunning", "tasksStaged"} {
					got[count] = want[count] // Some samples were edited by hand.
				}
				equal(t, "loaded app", string(encode(got)), string(encode(want)))

				if checks, ok := want["healthChecks"].([]any); ok && len(checks) == 0 {
					delete(want, "healthChecks")
				}
				must(t, deployed.DeployJSON(encode(want)))
				covers(t, url, parse(t, deployed.get(url).at("app")), want)
			}
		})
	}
}

func TestLoadedAppsCanChange(t *testing.T) {
	s := start(t, Options{NoTraffic: true})
	equal(t, "a reply with no apps is refused", s.Load([]byte(`{}`)) != nil, true)
	must(t, s.Load([]byte(`{"apps":[{"id":"/a","cmd":"x","instances":5,"ports":[80],
		"tasks":[{"id":"a.1","host":"h","ports":[1],"state":"TASK_RUNNING"},{"id":"a.2","host":"h","state":"TASK_FAILED"}]}]}`)))
	s.get("/v2/apps/a").has("app.tasks.#", "2", "app.tasks.1.ports", absent, "app.ports", "[80]")
	must(t, s.Scale("a", 2))
	s.get("/v2/apps/a").has("app.tasks.0.id", "a.1", "app.tasksRunning", "2", "app.deployments", "[]")
	must(t, s.Delete("a"))
	s.get("/v2/deployments").has("#", "0")
}

func TestReplyShapes(t *testing.T) {
	s := start(t, Options{NoTraffic: true, MesosMasters: 1}, web(1))
	like := func(name string, got answer, except ...string) {
		t.Helper()
		covers(t, name, parse(t, got.body), parse(t, sample(t, "marathon-samples/"+name).body), except...)
	}
	like("info.json", s.get("/v2/info"), "marathon_config", "zookeeper_config")
	like("tasks.json", s.get("/v2/tasks"), "region", "zone")
	s.Hold("/", Hold{Unready: true})
	like("deployment-result.json", s.call(200, "PUT", webURL, `{"readinessChecks":[{"portName":"port0","preserveLastResponse":true}]}`))
	eventually(t, "a task is probed", func() bool { return strings.Contains(s.get("/v2/deployments").body, "lastResponse") })
	like("deployments.json", s.get("/v2/deployments"), "affectedPods")

	schedule, url := sample(t, "marathon-samples/mesos-maintenance-schedule.json").body, s.MesosURLs()[0]+"/maintenance/schedule"
	s.call(200, "POST", url, schedule)
	equal(t, "schedule", s.get(url).body, strings.Join(strings.Fields(schedule), ""))
}

func TestEventShapes(t *testing.T) {
	documented := parse(t, sample(t, "marathon-samples/events-documented.json").body).([]any)
	for line := range strings.Lines(sample(t, "marathon-samples/events-stream.txt").body) {
		if data, ok := strings.CutPrefix(line, "data: "); ok {
			documented = append(documented, parse(t, data))
		}
	}
	s := start(t, Options{NoTraffic: true})
	r := s.subscribe("")
	must(t, s.Deploy(App{ID: "a", Instances: 1, HealthPath: "/", HealthProtocol: "MESOS_HTTP"}))
	must(t, s.SetHealth(s.Tasks("a")[0].ID, Unhealthy))
	s.Hold("/", Hold{Staging: true})
	must(t, s.Scale("a", 2))
	s.call(409, "POST", "/v2/apps/a/restart", "")
	must(t, s.Delete("a"))
	seen := map[any]any{}
	for seen["app_terminated_event"] == nil {
		event := parse(t, r.next("").body).(object)
		seen[event["eventType"]] = event
	}
	for _, want := range documented {
		// There are no pods, and the documented detach event is really a callback's.
		if kind := want.(object)["eventType"]; kind != "pod_created_event" && kind != "event_stream_detached" {
			covers(t, fmt.Sprint(kind), seen[kind], want, "appDefinition")
		}
	}
}
