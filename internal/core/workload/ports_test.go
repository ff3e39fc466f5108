package workload

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestPortLayouts(t *testing.T) {
	const (
		task      = `"tasks":[{"host":"192.0.2.1","ports":[31000,31001],"ipAddresses":[{"ipAddress":"198.51.100.9"}]}]`
		bothHost  = `[{"containerPort":80,"hostPort":0,"servicePort":1},{"containerPort":81,"hostPort":0,"servicePort":2}]`
		firstNone = `[{"containerPort":80,"servicePort":1},{"containerPort":81,"hostPort":0,"servicePort":2}]`
		overlay   = `"networks":[{"mode":"container","name":"n"}],`
		bridge    = `"networks":[{"mode":"container/bridge"}],`
	)
	onHost := []string{"1 192.0.2.1:31000", "2 192.0.2.1:31001"}
	mixed := []string{"1 198.51.100.9:80", "2 192.0.2.1:31000"}
	for _, tc := range []struct {
		name, fields string
		prefer       bool
		want         []string
	}{
		{"old host", `"ports":[1,2],"portDefinitions":[{"port":1},{"port":2}]`, true, onHost},
		{"old host with stale mappings", `"portDefinitions":[{"port":1},{"port":2}],"container":{"docker":{"network":"HOST","portMappings":[{"servicePort":9}]}}`, false, onHost},
		{"old bridge", `"ports":[1,2],"container":{"docker":{"network":"BRIDGE","portMappings":` + bothHost + `}}`, true, onHost},
		{"old user network", `"ipAddress":{"networkName":"n"},"container":{"docker":{"network":"USER","portMappings":` + firstNone + `}}`, false, mixed},
		{"old user network with ports", `"ports":[1,2],"container":{"docker":{"network":"USER","portMappings":` + firstNone + `}}`, false, mixed},
		{"old IP per task", `"ipAddress":{"discovery":{"ports":[{"number":8080}]}}`, false, []string{"8080 198.51.100.9:8080"}},
		{"new host", `"networks":[{"mode":"host"}],"portDefinitions":[{"port":1},{"port":2}]`, true, onHost},
		{"a bridge address is never used", bridge + `"container":{"portMappings":` + firstNone + `}`, true, onHost},
		{"a mapping with no host port shifts the rest", overlay + `"container":{"portMappings":` + firstNone + `}`, false, mixed},
		{"the host route is the default", overlay + `"container":{"portMappings":` + bothHost + `}`, false, onHost},
		{"the container route on request", overlay + `"container":{"portMappings":` + bothHost + `}`, true, []string{"1 198.51.100.9:80", "2 198.51.100.9:81"}},
		{"container port 0 is the host port", overlay + `"container":{"portMappings":[{"hostPort":0,"servicePort":1}]}`, true, []string{"1 198.51.100.9:31000"}},
		{"more ports than the task has", `"ports":[1,2,3]`, false, append(onHost[:2:2], "3 "+ErrNoPort.Error())},
		{"no ports", `"ports":[]`, false, nil},
	} {
		t.Run(tc.name, func(t *testing.T) {
			app := appFromJSON(t, `{"id":"/a",`+tc.fields+`,`+task+`}`)
			var got []string
			for _, port := range app.ServicePorts() {
				if endpoint, err := port.Endpoint(&app.Tasks[0], tc.prefer); err != nil {
					got = append(got, fmt.Sprint(port.Service, " ", err))
				} else {
					got = append(got, fmt.Sprint(port.Service, " ", endpoint))
				}
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestOldTasksAreReadByTheirOwnLayout(t *testing.T) {
	for _, tc := range []struct {
		name, now, then string
		want            []int // the old task's host port for each of today's ports; 0 is none
	}{
		{"by name", `{"name":"b","port":1},{"name":"a","port":2}`, `{"name":"a","port":1},{"name":"b","port":2}`, []int{31001, 31000}},
		{"by service port", `{"port":2},{"port":1}`, `{"port":1},{"port":2}`, []int{31001, 31000}},
		{"by position", `{"port":3},{"port":4}`, `{"port":1},{"port":2}`, []int{31000, 31001}},
		{"a new port in front", `{"port":9},{"port":1}`, `{"port":1}`, []int{0, 31000}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			app := appFromJSON(t, `{"id":"/a","portDefinitions":[`+tc.now+`]}`)
			app.OldVersions = map[string]*App{"v1": appFromJSON(t, `{"id":"/a","portDefinitions":[`+tc.then+`]}`)}
			got := make([]int, len(tc.want))
			for i := range got {
				if port, ok := app.PortIn("v1", i); ok {
					endpoint, err := port.Endpoint(&Task{Host: "192.0.2.1", Ports: []int{31000, 31001}}, false)
					if err != nil {
						t.Fatal(err)
					}
					got[i] = int(endpoint.Port())
				}
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestNeededVersions(t *testing.T) {
	const rest = `"versionInfo":{"lastConfigChangeAt":"v3"},"tasks":[{"version":"v2"},{"version":"v1"},{"version":"v2"},
		{"version":"v3"},{"version":"v4"},{},{"version":"v0","state":"TASK_KILLING"}]}`
	for fields, want := range map[string][]string{
		`"ports":[]`:    nil,
		`"ports":[1]`:   {"v1", "v2"},
		`"ports":[1,2]`: {"v1", "v2"},
		`"ipAddress":{"discovery":{"ports":[{"number":80}]}}`: {"v1", "v2"},
	} {
		if diff := cmp.Diff(want, appFromJSON(t, `{"id":"/a",`+fields+`,`+rest).NeededVersions()); diff != "" {
			t.Errorf("%s: %s", fields, diff)
		}
	}
}
