package workload

import (
	"fmt"
	"strings"
	"testing"
)

const (
	podInstanceID = "p.instance-0a1b2c3d-0000-4000-8000-0123456789ab"
	passing       = `{"name":"healthy","value":"true","reason":"health-reported-by-mesos"}`
	failingCheck  = `{"name":"healthy","value":"false","reason":"health-reported-by-mesos"}`
	unreported    = `{"name":"healthy","value":"false","reason":"health-unreported-by-mesos"}`
)

// podStatus has one instance. Its sidecar comes first, and its endpoints in another order than the definition's.
func podStatus(t *testing.T, mode, status, sidecarState, sidecarHealth string) *App {
	t.Helper()
	pod, err := DecodePod(fmt.Appendf(nil, `{"id":"/p","spec":{"version":"2024-05-01T11:00:00Z","networks":[{"mode":%q}],"containers":[
		{"name":"web","healthCheck":{"http":{"endpoint":"admin","path":"/up","scheme":"HTTPS"}},"endpoints":[
			{"name":"http","containerPort":80,"hostPort":0},{"name":"admin","containerPort":81,"protocol":["udp"]}]},
		{"name":"log","healthCheck":{"exec":{}}}]},
		"instances":[{"status":"PENDING","agentHostname":"192.0.2.9","containers":[{"status":"TASK_FAILED"}]},
		{"status":%q,"agentHostname":"192.0.2.1","specReference":"/v2/pods/p::versions/2024-05-01T10:00Z",
		"networks":[{"addresses":["198.51.100.7"]}],"containers":[
			{"status":%q,"containerId":"%[5]s.log.1","conditions":[%[4]s]},
			{"status":"TASK_RUNNING","containerId":"%[5]s.web.1",
			"endpoints":[{"name":"admin","allocatedHostPort":31001},{"name":"http","allocatedHostPort":31002}]}]}]}`,
		mode, status, sidecarState, sidecarHealth, podInstanceID))
	if err != nil || pod.Err != nil || len(pod.Tasks) != 1 {
		t.Fatalf("got %+v, %v", pod, err)
	}
	return pod
}

func TestPodInstanceVerdicts(t *testing.T) {
	for _, c := range []struct {
		status, state, condition string
		serving                  bool
		health                   Health
	}{
		{"STABLE", "TASK_RUNNING", passing, true, Healthy},
		{"STABLE", "TASK_RUNNING", "", true, Healthy},
		{"STABLE", "TASK_FINISHED", "", true, Healthy},
		{"DEGRADED", "TASK_RUNNING", failingCheck, true, Unhealthy},
		{"DEGRADED", "TASK_RUNNING", unreported, true, HealthUnknown},
		{"DEGRADED", "TASK_UNREACHABLE", passing, true, HealthUnknown},
		{"STAGING", "TASK_STARTING", "", false, HealthUnknown},
		{"TERMINAL", "TASK_FAILED", "", false, HealthUnknown},
		{"TERMINAL", "TASK_RUNNING", "", false, HealthUnknown},
	} {
		task := podStatus(t, "container/bridge", c.status, c.state, c.condition).Tasks[0]
		if task.Serving() != c.serving || task.Health() != c.health || task.ID != podInstanceID+".web.1" {
			t.Errorf("%+v: %s has serving %v and health %v", c, task.ID, task.Serving(), task.Health())
		}
	}
}

func TestPodEndpoints(t *testing.T) {
	for mode, want := range map[string]string{
		"host":             "[192.0.2.1:31002 192.0.2.1:31001]",
		"container/bridge": "[192.0.2.1:31002 192.0.2.1:31001]",
		"container":        "[192.0.2.1:31002 198.51.100.7:81]",
	} {
		pod := podStatus(t, mode, "STABLE", "TASK_RUNNING", "")
		var got []string
		for _, port := range pod.ServicePorts() {
			at, _ := port.Endpoint(&pod.Tasks[0], false)
			got = append(got, at.String())
		}
		if fmt.Sprint(got) != want || !pod.ServicePorts()[1].UDP {
			t.Errorf("%s: got %v of %+v, want %s", mode, got, pod.ServicePorts(), want)
		}
		if check := pod.HealthChecks[0]; check.Protocol != "MESOS_HTTPS" || *check.PortIndex != 1 || *check.Path != "/up" {
			t.Errorf("the check is %+v", check)
		}
		if got := fmt.Sprint(pod.NeededVersions()); got != "[2024-05-01T10:00:00.000Z]" {
			t.Errorf("it needs the versions %s", got)
		}
	}
}

func TestBadPodsAreNeverAnEmptyCluster(t *testing.T) {
	for _, reply := range []string{"", "null", `{"apps":[]}`, `[{"id":"/p"}`, "<html>"} {
		if pods, err := DecodePods(strings.NewReader(reply)); err == nil {
			t.Errorf("%q gave %v", reply, pods)
		}
	}
	for pod, want := range map[string]string{
		`"instances":[]`:           "no containers",
		`"spec":{"containers":{}}`: "spec.containers: found a JSON object",
		`"containers":[{"endpoints":[{"name":"a"},{"name":"a"}]}]`:  "a name of its own",
		`"containers":[{"healthCheck":{"tcp":{"endpoint":"web"}}}]`: `the endpoint "web"`,
	} {
		pods, err := DecodePods(strings.NewReader(`[{"id":"/p",` + pod + `}]`))
		if err != nil || !strings.Contains(fmt.Sprint(pods[0].Err), want) {
			t.Errorf("%s gave %+v, %v", pod, pods[0], err)
		}
	}
}

func TestPodInstanceOf(t *testing.T) {
	for task, want := range map[string]string{".web": podInstanceID, ".web.2": podInstanceID, "._app.2": "", "": ""} {
		if got := PodInstanceOf(podInstanceID + task); got != want {
			t.Errorf("%q gave %q", task, got)
		}
	}
}
