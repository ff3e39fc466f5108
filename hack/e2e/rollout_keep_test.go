package e2e

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
	"github.com/pacer-lb/pacer/internal/cli/deploy"
)

// runsAsItself checks that Marathon has only the user's app, under its own id.
func (r *rolled) runsAsItself(t *testing.T, version string, size int) []marathonsim.Task {
	t.Helper()
	harness.Must(t, same("the apps", r.apps(), []string{r.app.ID}))
	if app, _ := r.Marathon.App(r.app.ID); strings.Contains(string(app.JSON), "PACER_") {
		t.Fatalf("the app has a label of pacer's: %s", app.JSON)
	}
	return r.runs(t, version, size)
}

func TestAnAppKeepsItsIDThroughTwoDeploysAndAnUndo(t *testing.T) {
	s, balancers := newRolloutSite(t, harness.StackOptions{Args: []string{"--enable-rollouts"}})
	harness.Must(t, s.Pacer.Start())
	r := s.running(t, "/shop/web", 2, "http", balancers...).underLoad(t)
	r.defaultIDs = true
	var deleted atomic.Bool
	s.Marathon.SetFault(func(request marathonsim.Request) marathonsim.Fault {
		if request.Method == http.MethodDelete && request.Path == "/v2/apps/shop/web" {
			deleted.Store(true)
		}
		return marathonsim.Fault{}
	})

	s.exits(t, 1, r.deployLine(t, "2", "--id-policy", "own"), "keep", "versioned")
	for _, version := range []string{"2", "3"} {
		s.exits(t, 0, r.deployLine(t, version, "--wait"), "/shop/web runs 2 tasks")
		r.runsAsItself(t, version, 2)
	}
	s.exits(t, 0, r.deployLine(t, "4", "--dry-run"), "would update /shop/web", "temporary copy")
	s.exits(t, 0, r.steer("undo", "--wait"))
	r.runsAsItself(t, "2", 2)
	r.lostNothing(t)
	harness.Must(t, same("the id was deleted", deleted.Load(), false))
}

func TestAPlainAppIsAdoptedAndOthersChangesAreRespected(t *testing.T) {
	s := startSite(t, harness.StackOptions{Args: []string{"--enable-rollouts"}})
	r := s.running(t, "/web", 2, "http", onBigIP)
	r.defaultIDs = true
	s.writeFile(t, "web.json", string(s.Marathon.JSON(r.app)))
	unchanged := []string{"deploy", s.Pacer.Dir + "/web.json", "--wait", "--timeout", rolloutTimeout}
	s.exits(t, 0, unchanged)
	harness.Must(t, same("the tasks", taskIDs(r.runsAsItself(t, "", 2)), taskIDs(r.first)))

	r.app.Instances, r.app.Fields["env"] = 3, map[string]string{"VERSION": "by hand"}
	harness.Must(t, s.Marathon.Deploy(r.app))
	r.reaches(t, "the change to be reported", func(report *deploy.Report) error {
		return contains(string(report.Phase)+" "+report.Warning, "RolledBack someone else changed /web")
	})
	r.runsAsItself(t, "by hand", 3)
	status, err := s.Pacer.Exec("status")
	harness.Must(t, err)
	harness.Must(t, contains(status.Stdout, "1 changed or scaled in Marathon"))

	s.exits(t, 0, unchanged)
	r.runsAsItself(t, "", 2)
}

func TestAKeptIDOutlivesAKillAtEachStep(t *testing.T) {
	s, balancers := newRolloutSite(t, harness.StackOptions{Args: []string{"--enable-rollouts"}})
	harness.Must(t, s.Pacer.Start())
	r := s.running(t, "/web", 2, "http", balancers[:1]...).underLoad(t)
	r.defaultIDs = true
	c := &crashes{site: s.site, ahead: map[string]bool{}, kills: map[string]int{}}
	s.Marathon.SetFault(func(request marathonsim.Request) marathonsim.Fault {
		if request.Method == http.MethodPut && request.Path == "/v2/apps/web" {
			c.reach(map[bool]string{true: "update", false: "scale"}[strings.Contains(request.Body, "VERSION")])
		}
		return c.atMarathon(request)
	})
	c.through(t, r.deployLine(t, "2", "--wait"), "create", "kill", "update", "scale", "delete")
	if slices.ContainsFunc(r.runsAsItself(t, "2", 2), func(task marathonsim.Task) bool { return slices.Contains(taskIDs(r.first), task.ID) }) {
		t.Error("a task of the first version runs")
	}
	r.lostNothing(t)
}
