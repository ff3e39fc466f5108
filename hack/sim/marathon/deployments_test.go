package marathonsim

import (
	"fmt"
	"reflect"
	"testing"
	"time"
)

func TestDeploymentHoldsItsLockUntilReady(t *testing.T) {
	s := start(t, Options{NoTraffic: true})
	app := web(1)
	app.ReadinessPath = "/ready"
	s.Hold("/shop", Hold{Unready: true})
	id := s.call(201, "POST", "/v2/apps", string(s.JSON(app))).header.Get("Marathon-Deployment-Id")
	read := func() answer { return s.get(webURL + "?embed=app.readiness") }
	eventually(t, "the task is probed", func() bool {
		a := read()
		return a.at("app.readinessCheckResults.0.ready") == "false" && a.at("app.tasksHealthy") == "1"
	})
	s.get(webURL).has("app.readinessCheckResults", absent)
	s.get("/v2/deployments").has("0.id", id, "0.currentActions.0.action", "ScaleApplication", "0.currentActions.0.readinessCheckResults.0.ready", "false")
	s.call(409, "PUT", webURL, `{"instances":3}`).has("deployments.0.id", id)
	s.call(409, "POST", "/v2/tasks/delete?scale=true", ids(s.Tasks(app.ID)...))
	equal(t, "group_change_failed", s.published("group_change_failed"), 2)

	must(t, s.SetReady(s.Tasks(app.ID)[0].ID, true))
	read().has("app.readinessCheckResults", "[]", "app.deployments", "[]")
	s.call(404, "DELETE", "/v2/deployments/"+id, "")
}

func TestRollingRestartKeepsCapacity(t *testing.T) {
	app := web(4)
	app.Fields = object{"upgradeStrategy": object{"minimumHealthCapacity": 0.75, "maximumOverCapacity": 0.25}}
	s := start(t, Options{NoTraffic: true}, app)
	old := s.Tasks(app.ID)[0].Version
	count := func() (stale, fresh int) {
		for _, task := range s.Tasks(app.ID) {
			if task.Version == old {
				stale++
			} else {
				fresh++
			}
		}
		return stale, fresh
	}
	s.Hold("/", Hold{Unhealthy: true})
	must(t, s.SetLabels(app.ID, map[string]string{"k": "v"}))
	equal(t, "old and new while held", fmt.Sprint(count()), "3 2")
	must(t, s.Release("/"))
	equal(t, "old and new at the end", fmt.Sprint(count()), "0 4")
	s.get("/v2/deployments").has("#", "0")
}

func TestRollbackAndCancel(t *testing.T) {
	s := start(t, Options{NoTraffic: true}, web(2))
	before := ids(s.Tasks("/shop/web")...)
	s.Hold("/", Hold{Staging: true})
	id := s.call(200, "PATCH", webURL, `{"labels":{"k":"v"}}`).at("deploymentId")
	s.get(webURL).has("app.tasksStaged", "2", "app.tasks.3.ports.#", "1", "app.tasks.3.ipAddresses", "[]")
	givenUp := s.get(webURL).at("app.version")
	s.Hold("/", Hold{})
	s.call(200, "DELETE", "/v2/deployments/"+id, "")
	s.settle()
	s.get(webURL).has("app.labels", "{}", "app.tasksRunning", "2")
	equal(t, "the rollback has a later version", s.get(webURL).at("app.version") > givenUp, true)
	equal(t, "the rollback kept the tasks", reflect.DeepEqual(ids(s.Tasks("/shop/web")...), before), false)

	s.Hold("/", Hold{Staging: true})
	id = s.call(200, "POST", webURL+"/restart", "").at("deploymentId")
	equal(t, "body", s.call(202, "DELETE", "/v2/deployments/"+id+"?force=true", "").body, "")
	equal(t, "deployment_failed", s.published("deployment_failed"), 2)
}

func TestBulkUpdate(t *testing.T) {
	s := start(t, Options{NoTraffic: true})
	s.Hold("/", Hold{Staging: true})
	s.call(422, "PUT", "/v2/apps", `[{"id":"a","cmd":"x"},{"id":"B","cmd":"x"}]`)
	equal(t, "apps after a refusal", len(s.AppIDs()), 0)
	s.call(200, "PUT", "/v2/apps", `[{"id":"a","cmd":"x"},{"id":"b","cmd":"x"}]`)
	equal(t, "api_post_event", s.published("api_post_event"), 0)
	equal(t, "group_change_success", s.published("group_change_success"), 1)
	s.get("/v2/apps/b").has("app.portDefinitions.0.port", "10001", "app.deployments.#", "1")
	s.call(409, "DELETE", "/v2/apps/a?force=false", "")
	s.call(200, "DELETE", "/v2/apps/a", "")
	s.get("/v2/apps/b").has("app.deployments", "[]")
}

func TestDeploymentLimit(t *testing.T) {
	s := start(t, Options{NoTraffic: true})
	s.Hold("/", Hold{Staging: true})
	for i := range maxDeployments {
		must(t, s.Deploy(App{ID: fmt.Sprint("a", i), Instances: 1}))
	}
	s.call(403, "PUT", "/v2/apps/a0?force=true", `{"instances":0}`)
}

func TestKillAndScaleIsNotIdempotent(t *testing.T) {
	for killing, want := range map[bool][2]string{false: {"TASK_RUNNING", "2"}, true: {"TASK_KILLING", "3"}} {
		s := start(t, Options{NoTraffic: true, TaskKilling: killing, Delays: Delays{Kill: time.Hour}}, web(4))
		victim := ids(s.Tasks("/shop/web")[0])
		s.call(200, "POST", "/v2/tasks/delete?scale=true", victim)
		s.get(webURL).has("app.instances", "3", "app.tasks.0.state", want[0])
		s.call(409, "POST", "/v2/tasks/delete?scale=true", victim)
		s.call(200, "POST", "/v2/tasks/delete?scale=true&force=true", victim)
		s.get(webURL).has("app.instances", want[1])
	}
}

func TestKills(t *testing.T) {
	s := start(t, Options{NoTraffic: true}, web(2))
	tasks := s.Tasks("/shop/web")
	unknown := webURL + "/tasks/shop_web." + newUUID()
	s.call(404, "DELETE", unknown, "")
	s.call(200, "DELETE", unknown+"?scale=true", "")
	s.call(200, "DELETE", webURL+"/tasks/"+tasks[0].ID, "").has("task.id", tasks[0].ID)
	eventually(t, "the task is relaunched", func() bool {
		return s.get(webURL).at("app.tasks.1.id") == tasks[0].InstanceID+"._app.2"
	})
	// The stale id now names the successor.
	s.call(200, "POST", "/v2/tasks/delete?scale=true", ids(tasks[0]))
	s.settle()
	s.get(webURL).has("app.instances", "1", "app.tasks.#", "1", "app.tasks.0.id", tasks[1].ID)
}

func TestScaleDownIgnoresHealth(t *testing.T) {
	s := start(t, Options{NoTraffic: true}, web(3))
	oldest := s.Tasks("/shop/web")[0]
	must(t, s.SetHealth(oldest.ID, Unhealthy))
	must(t, s.Scale("/shop/web", 1))
	s.get(webURL).has("app.tasks.#", "1", "app.tasks.0.id", oldest.ID, "app.tasksUnhealthy", "1", "app.deployments", "[]")
}

func TestDeletedAppLeavesBeforeItsTasks(t *testing.T) {
	for version, terminated := range map[string]int{"1.4": 1, "1.11": 0} {
		s := start(t, Options{Version: version, NoTraffic: true, Delays: Delays{Kill: time.Hour}}, web(1))
		s.call(200, "DELETE", webURL, "")
		s.call(404, "GET", webURL, "")
		s.get("/v2/tasks").has("tasks", "[]")
		equal(t, "early app_terminated_event", s.published("app_terminated_event"), terminated)
		s.call(409, "POST", "/v2/apps", string(s.JSON(web(1)))).has("deployments.#", "1")
		must(t, s.SetTaskState(s.Tasks("/shop/web")[0].ID, Killed))
		equal(t, "app_terminated_event", s.published("app_terminated_event"), 1)
	}
}

func TestStaleDefinitions(t *testing.T) {
	s := start(t, Options{NoTraffic: true, Quirks: Quirks{StaleDefinitions: time.Hour}})
	go func() { _ = s.Deploy(web(1)) }() // It is cut short by Close.
	eventually(t, "the deployment ends", func() bool { return s.published("deployment_success") == 1 })
	s.call(404, "GET", webURL, "")
	equal(t, "group_change_success", s.published("group_change_success"), 0)

	s = start(t, Options{NoTraffic: true, Quirks: Quirks{StaleDefinitions: time.Millisecond}}, web(1))
	s.get(webURL)
	must(t, s.Delete("/shop/web"))
	s.call(404, "GET", webURL, "")
}

func TestLostAgent(t *testing.T) {
	patient := App{ID: "patient", Instances: 1, Fields: object{"unreachableStrategy": object{"inactiveAfterSeconds": 0, "expungeAfterSeconds": 600}}}
	s := start(t, Options{NoTraffic: true, HostNames: true})
	host := s.Agents()[1].Host
	must(t, s.PlaceNext("/", host, host))
	must(t, s.Deploy(web(1), patient))
	must(t, s.LoseAgent(host))
	tasks := s.Tasks("/shop/web")
	equal(t, "replaced elsewhere", len(tasks) == 1 && tasks[0].Host != host, true)
	s.get("/v2/apps/patient").has("app.tasks.0.state", "TASK_UNREACHABLE", "app.tasks.1.state", "TASK_RUNNING")
	must(t, s.RestoreAgent(host))
	s.get("/v2/apps/patient").has("app.tasks.#", "1", "app.tasks.0.host", host)
	addresses, err := s.LookupHost(t.Context(), host)
	must(t, err)
	equal(t, "address", addresses[0], "127.1.0.2")
}
