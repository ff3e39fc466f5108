package marathonsim

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestAScaleDownTakesRunningTasksBeforeWaitingOnes(t *testing.T) {
	for version, left := range map[string]int{"1.4": 3, "1.7": 3, "1.8": 1, "1.11": 1} {
		s := start(t, Options{Version: version, NoTraffic: true}, web(3))
		s.Hold("/shop", Hold{Unplaced: true})
		must(t, s.Scale("/shop/web", 5))
		must(t, s.Scale("/shop/web", 3))
		equal(t, version+": tasks after 5 to 3", len(s.Tasks("/shop/web")), left)
	}
}

func TestKillAndScaleIsExactBesideWaitingInstances(t *testing.T) {
	s := start(t, Options{NoTraffic: true}, web(3))
	s.Hold("/shop", Hold{Unplaced: true})
	must(t, s.Scale("/shop/web", 5))
	must(t, s.KillAndScale(s.Tasks("/shop/web")[0].ID))
	equal(t, "tasks", len(s.Tasks("/shop/web")), 2)
	must(t, s.Release("/shop"))
	eventually(t, "the waiting instances launch", func() bool { return len(s.Tasks("/shop/web")) == 4 })
}

func TestVolumesSurviveScalingButNotDeletion(t *testing.T) {
	s := start(t, Options{NoTraffic: true})
	must(t, s.DeployJSON([]byte(`{"id":"/db","cmd":"x","instances":2,"container":{"type":"MESOS","volumes":[{"persistent":{"size":1}}]}}`)))
	volumes := s.Volumes("/db")
	must(t, s.Scale("/db", 0))
	must(t, s.Scale("/db", 2))
	equal(t, "the same two volumes", len(volumes) == 2 && slices.Equal(s.Volumes("/db"), volumes), true)
	equal(t, "destroyed by scaling", len(s.DestroyedVolumes()), 0)
	must(t, s.Delete("/db"))
	equal(t, "destroyed with the app", slices.Equal(s.DestroyedVolumes(), volumes), true)
}

func TestAnAppsOwnRules(t *testing.T) {
	const (
		single   = `"labels":{"MARATHON_SINGLE_INSTANCE_APP":"true"}`
		noSurge  = `"upgradeStrategy":{"minimumHealthCapacity":0,"maximumOverCapacity":0}`
		external = `"instances":0,"container":{"type":"MESOS","volumes":[{"external":{"name":"data","shared":%t}}]}`
	)
	s := start(t, Options{NoTraffic: true, Quirks: Quirks{SecretFolders: true}})
	for _, c := range []struct {
		status     int
		id, fields string
	}{
		{422, "/single", single},
		{422, "/single", single + "," + noSurge + `,"instances":2`},
		{201, "/single", single + "," + noSurge},
		{422, "/resident", `"residency":{},"upgradeStrategy":{"maximumOverCapacity":0.5}`},
		{201, "/disk", fmt.Sprintf(external, false)},
		{422, "/disk-copy", fmt.Sprintf(external, false)},
		{201, "/disk-shared", fmt.Sprintf(external, true)},
		{201, "/shop/web", `"secrets":{"a":{"source":"shop/web/key"}}`},
		{422, "/shop/web-1", `"secrets":{"a":{"source":"shop/web/key"}}`},
		{201, "/shop/web-1", `"secrets":{"a":{"source":"shop/key"}}`},
	} {
		s.call(c.status, "POST", "/v2/apps", fmt.Sprintf(`{"id":%q,"cmd":"x",%s}`, c.id, c.fields))
	}
	s.call(422, "PUT", "/v2/apps/single?force=true", `{"instances":2}`)
}

func TestUniqueHostsHoldWithinOneApp(t *testing.T) {
	s := start(t, Options{NoTraffic: true})
	for _, id := range []string{"/a", "/b"} {
		must(t, s.DeployJSON(fmt.Appendf(nil, `{"id":%q,"cmd":"x","instances":4,"constraints":[["hostname","UNIQUE"]]}`, id)))
		equal(t, "tasks of "+id+" on three agents", len(s.Tasks(id)), 3)
	}
}

func TestMesosRefusesALongTaskID(t *testing.T) {
	s := start(t, Options{NoTraffic: true})
	for length, tasks := range map[int]int{203: 1, 204: 0} {
		id := "/" + strings.Repeat("a", length-1)
		must(t, s.Deploy(App{ID: id, Instances: 1}))
		equal(t, fmt.Sprint("tasks with an id of ", length), len(s.Tasks(id)), tasks)
	}
}

func TestKillAndScaleMayNeedTheRightToEveryApp(t *testing.T) {
	for version, status := range map[string]int{"1.4": 403, "1.8.232": 403, "1.8.244": 200, "1.9.109": 403, "1.9": 200, "1.10.5": 200} {
		s := start(t, Options{Version: version, NoTraffic: true, UpdatePrefix: "/shop/"}, web(1), App{ID: "/other"})
		s.call(status, "POST", "/v2/tasks/delete?scale=true", ids(s.Tasks("/shop/web")...))
	}
}
