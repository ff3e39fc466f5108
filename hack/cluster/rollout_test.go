package cluster_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/pacer-lb/pacer/hack/cluster"
	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

func TestTheStandbyFinishesARollout(t *testing.T) {
	t.Parallel()
	s := newSite(t, cluster.Shared(t))
	r := s.release(t, "rollouts.enabled=true", "rollouts.prefixes={/web}")
	r.failsOver = true
	leader := r.run(t)
	standby := r.start(t)
	at := s.deploy(t, "/web", harness.Partition)
	var old []string
	for _, task := range s.Marathon.Tasks("/web") {
		old = append(old, task.ID)
	}
	checkTraffic := steady(t, at)

	// The leader dies with its first kill sent and not answered.
	var (
		mu     sync.Mutex
		killed []string
	)
	s.Marathon.SetFault(func(request marathonsim.Request) marathonsim.Fault {
		var body struct{ IDs []string }
		if request.Path == "/v2/tasks/delete" && json.Unmarshal([]byte(request.Body), &body) == nil {
			mu.Lock()
			defer mu.Unlock()
			killed = append(killed, body.IDs...)
			leader.Kill()
		}
		return marathonsim.Fault{}
	})
	app, file := harness.WebApp("/web", 2, at), filepath.Join(t.TempDir(), "web.json")
	app.Fields = map[string]any{"env": map[string]string{"VERSION": "2"}}
	harness.Must(t, os.WriteFile(file, s.Marathon.JSON(app), 0o600))
	result, err := harness.Exec(nil, "deploy", file, "--id-policy", "versioned", "--wait", patiently, "--kubeconfig", s.Kubeconfig, "--namespace", r.namespace)
	if err != nil || result.Code != 0 || leader.Running() {
		t.Fatalf("%v, the first leader runs: %t, %s", err, leader.Running(), result)
	}
	harness.Must(t, leads(standby))
	checkTraffic()

	if ids := s.Marathon.AppIDs(); len(ids) != 1 || ids[0] == "/web" || len(s.Marathon.Tasks(ids[0])) != 2 {
		t.Errorf("Marathon has %v, want only the new version with 2 tasks", ids)
	}
	mu.Lock()
	defer mu.Unlock()
	slices.Sort(old)
	if slices.Sort(killed); !slices.Equal(killed, old) {
		t.Errorf("the kills were for %v, want each of %v once", killed, old)
	}
}
