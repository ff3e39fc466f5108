package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
	"github.com/pacer-lb/pacer/internal/cli/deploy"
)

type rolloutScenario func(t *testing.T, s site, id, balancer string)

func TestRollouts(t *testing.T) {
	s, balancers := newRolloutSite(t, harness.StackOptions{Args: []string{"--enable-rollouts", "--rollout-prefix", "/" + onBigIP, "--rollout-prefix", "/" + onHAProxy}})
	harness.Must(t, s.Pacer.Start())
	onEach := func(scenarios map[string]rolloutScenario) func(*testing.T) {
		tests := map[string]func(*testing.T){}
		for name, scenario := range scenarios {
			for _, balancer := range balancers {
				tests[name+" on "+balancer] = func(t *testing.T) { scenario(t, s.site, "/"+balancer+"/"+strings.ToLower(name), balancer) }
			}
		}
		return func(t *testing.T) { sideBySide(t, tests) }
	}
	t.Run("side by side", onEach(map[string]rolloutScenario{
		"crossover": crossoverAndUndo, "upthendown": upThenDown, "bluegreen": blueGreen, "canary": canary, "control": killedByMarathon,
		"F09": scaleDown, "F10.unhealthy": neverHealthy, "F10.refusing": downOnTheBalancer, "F13": longConnections,
		"settings": refusedSettings, "copied": stagingCopy,
	}))
	// These need the devices to themselves.
	t.Run("F11", func(t *testing.T) { countFails(t, s.site) })
	if slices.Contains(balancers, onHAProxy) {
		t.Run("to the other balancer", onEach(map[string]rolloutScenario{"moved": refusedMove}))
		t.Run("F13 no reload", func(t *testing.T) { noProcessIsLeft(t, s) })
	}
	t.Run("refusals", func(t *testing.T) { deployRefusals(t, s.site) })
}

func crossoverAndUndo(t *testing.T, s site, id, balancer string) {
	r := s.running(t, id, 2, "http", balancer).underLoad(t)
	result := s.exits(t, 0, r.deployLine(t, "2", "--wait"), "by crossover", "Complete: new 2/2 happy")
	lines := strings.Split(result.Stdout, "\n")
	if len(slices.Compact(slices.Clone(lines))) != len(lines) || strings.Contains(result.Stdout, "\x1b") {
		t.Errorf("a pipe should get plain lines, and only changes:\n%s", result.Stdout)
	}
	r.runs(t, "2", 2)
	s.exits(t, 0, r.steer("undo", "--wait"), "going back", "RolledBack")
	r.runs(t, "", 2)
	r.lostNothing(t)
}

func upThenDown(t *testing.T, s site, id, balancer string) {
	r := s.running(t, id, 3, "tcp", balancer).underLoad(t)
	s.exits(t, 0, r.deployLine(t, "2", "--method", "upthendown", "--wait"))
	before := taskIDs(r.runs(t, "2", 3))
	s.exits(t, 0, r.steer("restart", "--wait"), "restarting")
	if after := taskIDs(r.runs(t, "2", 3)); slices.ContainsFunc(after, func(task string) bool { return slices.Contains(before, task) }) {
		t.Errorf("the restart left some of %v in %v", before, after)
	}
	r.lostNothing(t)
}

func blueGreen(t *testing.T, s site, id, balancer string) {
	r := s.running(t, id, 2, "http", balancer).underLoad(t)
	for _, colour := range []string{"blue", "green"} {
		s.exits(t, 0, r.deployLine(t, colour, "--method", "bluegreen", "--step-delay", "200ms", "--wait"))
		harness.Must(t, same("the app", r.runs(t, colour, 2)[0].AppID, id+"-"+colour))
	}
	r.lostNothing(t)
}

func canary(t *testing.T, s site, id, balancer string) {
	r := s.running(t, id, 2, "http", balancer).underLoad(t)
	s.exits(t, 0, r.deployLine(t, "2", "--method", "canary", "--steps", "10,50:200ms"))
	report := r.reaches(t, "the first step", func(report *deploy.Report) error {
		return same("the reason", report.Reason, v1alpha1.ReasonAwaitingPromotion)
	})
	trial := s.Marathon.Tasks(report.Target)
	harness.Must(t, same("the canary's tasks", len(trial), 1))
	r.servedBy(t, slices.Concat(trial, r.first))
	share := 0
	for range 100 {
		task, err := harness.Get("http://" + r.listeners[0].String())
		if harness.Must(t, err); task == trial[0].ID {
			share++
		}
	}
	if share > 22 { // With no weight it would get a third.
		t.Errorf("the canary got %d of 100 requests, want about 10", share)
	}
	s.exits(t, 0, r.steer("status"), "Paused", "10%")
	s.exits(t, 0, r.steer("promote", "--wait"), "promoted past step 1 of 2")
	r.runs(t, "2", 2)
	r.lostNothing(t)
}

// killedByMarathon shows that the same load does notice a kill with no drain.
func killedByMarathon(t *testing.T, s site, id, balancer string) {
	r := s.running(t, id, 10, "http", balancer).underLoad(t)
	harness.Eventually(t, "a request to fail", func() error {
		if r.loads[0].Report().Failed > 0 {
			return nil
		}
		// The kills before may have fallen between the requests.
		harness.Must(t, s.Marathon.Scale(id, 10))
		tasks := s.Marathon.Tasks(id)
		r.servedBy(t, tasks)
		for _, task := range tasks[1:] {
			harness.Must(t, s.Marathon.KillAndScale(task.ID))
		}
		return errors.New("none has")
	})
	r.runs(t, "", 1)
	report := r.loads[0].Stop()
	t.Logf("%d requests, %d failed", report.Sent, report.Failed)
}

func deployRefusals(t *testing.T, s site) {
	r := s.running(t, "/elsewhere", 1, "http", onBigIP)
	s.exits(t, 1, r.deployLine(t, "2"), "not under any --rollout-prefix", "was not kept")

	r = s.running(t, "/bigip/refusals", 1, "http", onBigIP)
	s.exits(t, 0, r.deployLine(t, "2", "--dry-run"), "would create rollout bigip-refusals", "with 1 task")
	s.exits(t, 1, r.deployLine(t, "2", "--margin-percent", "101"), "marginPercent")
	s.exits(t, 1, r.deployLine(t, "2", "--steps", "10"), "--steps needs --method canary")
	s.exits(t, 1, r.steer("status"), "no rollout has")

	s.Marathon.Hold(r.app.ID+"-", marathonsim.Hold{Staging: true})
	s.exits(t, 0, r.deployLine(t, "2"))
	s.exits(t, 3, r.deployLine(t, "2", "--wait", "--timeout", "1s"), "timed out")
	s.exits(t, 0, r.steer("pause"), "paused")
	s.exits(t, 1, r.steer("promote"), "no canary step")
	var report deploy.Report
	harness.Must(t, json.Unmarshal([]byte(s.exits(t, 0, r.steer("status", "-o", "json")).Stdout), &report))
	harness.Must(t, same("the phase after a refused request", report.Phase, v1alpha1.PhasePaused))
	status, err := s.Pacer.Exec("status", "--all")
	harness.Must(t, errors.Join(err, contains(status.Stdout, "bigip-refusals (Paused")))

	s.exits(t, 0, r.steer("resume"), "resumed")
	s.exits(t, 0, r.steer("abort", "--wait"), "RolledBack")
	s.exits(t, 1, r.steer("status"), "went back")
	harness.Must(t, same("the tasks", taskIDs(r.runs(t, "", 1)), taskIDs(r.first)))
}

// stays fails if, within two seconds, any of the tasks is killed.
func (r *rolled) stays(t *testing.T, tasks []string, app string) {
	t.Helper()
	harness.Consistently(t, fmt.Sprint("every task of ", app, " to stay"), 2*time.Second, func() error {
		return same("the tasks", taskIDs(r.Marathon.Tasks(app)), tasks)
	})
}
