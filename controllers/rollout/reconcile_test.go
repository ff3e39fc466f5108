package rollout

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

const (
	complete   = v1alpha1.PhaseComplete
	rolledBack = v1alpha1.PhaseRolledBack
	stalled    = v1alpha1.PhaseStalled
)

func TestEachMethodReplacesAVersion(t *testing.T) {
	for _, method := range []v1alpha1.Method{"crossover", "upthendown", "downthenup", "brutal", "bluegreen", "canary"} {
		t.Run(string(method), func(t *testing.T) {
			w := newWorld(t, marathonsim.Options{})
			w.start(method, 4)
			w.define(web(2, 4))
			w.reach(complete)
			w.expect(2, 4)
			if lines := bytes.Count(w.audit.Bytes(), []byte("\n")); lines != len(w.writes()) || bytes.Contains(w.audit.Bytes(), []byte("VERSION")) {
				t.Errorf("the audit log of %v is\n%s", w.writes(), &w.audit)
			}
		})
	}
}

func TestDownKeepsTheListener(t *testing.T) {
	w := newWorld(t, marathonsim.Options{})
	w.start("crossover", 2)
	w.edit(func(ro *v1alpha1.Rollout) { ro.Spec.Method = v1alpha1.MethodDown })
	w.reach(complete)
	w.expect(1, 0)
	w.edit(func(ro *v1alpha1.Rollout) { ro.Spec.Method = v1alpha1.MethodCrossover })
	w.reach(complete)
	w.expect(1, 2)
}

func TestARunningAppIsTakenOverAndCanBeReturnedTo(t *testing.T) {
	for _, version := range []string{"1.1", "1.4", "1.5", "1.11"} {
		for _, network := range []marathonsim.Network{marathonsim.BridgeNetwork, marathonsim.HostNetwork} {
			t.Run(fmt.Sprint(version, "/", network), func(t *testing.T) {
				w := newWorld(t, marathonsim.Options{Version: version, TaskKilling: version == "1.5"})
				running, next := web(0, 3), web(1, 3)
				running.Network, next.Network = network, network
				w.must(w.sim.Deploy(running))
				w.until("the service", func() bool { return len(w.members()) == 3 })
				w.create("web", "crossover", next)
				w.reach(complete)
				w.expect(1, 3)
				w.request(v1alpha1.ActionUndo)
				w.reach(rolledBack)
				w.expect(0, 3)
			})
		}
	}
}

func TestF09AScaleDownDrainsAndRestartsNothing(t *testing.T) {
	w := newWorld(t, marathonsim.Options{})
	w.start("crossover", 10)
	id := w.sim.AppIDs()[0]
	before := w.sim.Tasks(id)
	w.occupy(before...)
	w.edit(func(ro *v1alpha1.Rollout) { ro.Spec.Instances = new(int32(1)) })
	w.await("the drain of 9 tasks waits for open connections to end")
	w.locked(func() { clear(w.busy) })
	w.reach(complete)
	w.expect(1, 1)
	if left := w.sim.Tasks(id)[0].ID; len(w.kills) != 9 || !slices.ContainsFunc(before, func(task marathonsim.Task) bool { return task.ID == left }) {
		t.Errorf("%s is left after the kills %v", left, w.kills)
	}
}

func TestF10NothingDrainsForTasksThatAreNotServing(t *testing.T) {
	for message, hold := range map[string]marathonsim.Hold{
		"3 not running": {Staging: true}, "3 failing a health check": {Unhealthy: true}, "3 not ready": {Unready: true},
	} {
		t.Run(message, func(t *testing.T) {
			w := newWorld(t, marathonsim.Options{})
			w.start("crossover", 3)
			stable := w.sim.Tasks(w.sim.AppIDs()[0])
			w.sim.Hold("/shop", hold)
			next := web(2, 3)
			next.ReadinessPath = "/ready"
			w.define(next)
			w.await(message)
			if drains := w.service().Spec.Drain; len(drains) > 0 {
				t.Errorf("drained %v", drains)
			}
			w.request(v1alpha1.ActionAbort)
			w.reach(rolledBack)
			if w.expect(1, 3); w.kills[stable[0].ID]+w.kills[stable[1].ID]+w.kills[stable[2].ID] > 0 {
				t.Error("a stable task was killed")
			}
		})
	}
}

func TestANewSpecInMidRollout(t *testing.T) {
	for _, method := range []v1alpha1.Method{"crossover", "bluegreen", "canary"} {
		t.Run(string(method), func(t *testing.T) {
			w := newWorld(t, marathonsim.Options{})
			w.start(method, 3)
			first := w.sim.AppIDs()[0]
			w.occupy(w.sim.Tasks(first)...)
			second := web(2, 3)
			second.Labels["F5_0_BALANCE"] = "least-connections-member"
			w.define(second)
			w.await("waits for open connections")
			if got := w.service().Spec.Generated.Balance; got != v1alpha1.BalanceRoundRobin {
				t.Errorf("the balance mode is %s before the promotion", got)
			}
			third := web(3, 2)
			third.Labels["F5_0_BALANCE"] = "ratio-member"
			w.define(third)
			w.pass("web")
			w.locked(func() { clear(w.busy) })
			w.reach(complete)
			if w.expect(3, 2); w.service().Spec.Generated.Balance != "ratio-member" {
				t.Errorf("the settings are %+v", w.service().Spec.Generated)
			}
		})
	}
}

func TestOnlyOneRolloutClaimsAnApp(t *testing.T) {
	w := newWorld(t, marathonsim.Options{})
	w.start("crossover", 1)
	w.create("another", "crossover", web(2, 1))
	w.pass("another")
	if ready := w.ready("another"); ready.Reason != v1alpha1.ReasonConflict || !strings.Contains(ready.Message, "the Rollout web") {
		t.Errorf("got %+v", ready)
	}
	w.reach(complete)
	w.expect(1, 1)
}

func deletedInADrain(t *testing.T) *world {
	w := newWorld(t, marathonsim.Options{})
	w.start("upthendown", 2)
	w.occupy(w.sim.Tasks(w.sim.AppIDs()[0])...)
	w.define(web(2, 2))
	w.await("the drain of 2 tasks waits for open connections")
	w.must(w.store.Delete(t.Context(), w.rollout("web")))
	return w
}

func TestDeletingARolloutLeavesItsAppsServing(t *testing.T) {
	w := deletedInADrain(t)
	w.until("the drains to be called off", func() bool { return len(w.service().Spec.Drain) == 0 })
	if len(w.members()) != 4 {
		t.Errorf("the members are %v", w.members())
	}

	// A new object knows as little as one in an empty store.
	w.sim.ClearLogs()
	w.locked(func() { clear(w.busy) })
	w.create("web", "upthendown", web(2, 2))
	w.reach(complete)
	if w.expect(2, 2); slices.Contains(w.writes(), "POST /v2/apps") {
		t.Errorf("wrote %v", w.writes())
	}
}

func TestDeletingARolloutGivesADeadTaskNoTraffic(t *testing.T) {
	w := newWorld(t, marathonsim.Options{})
	w.start("upthendown", 2)
	old := w.sim.Tasks(w.sim.AppIDs()[0])
	w.occupy(old...)
	w.define(web(2, 2))
	w.await("the drain of 2 tasks waits for open connections")
	w.sim.PauseEvents()
	w.must(w.sim.KillAndScale(old[0].ID))
	w.must(w.store.Delete(t.Context(), w.rollout("web")))
	w.until("a drain to be called off", func() bool { return len(w.service().Spec.Drain) < 2 })
	if drains := w.service().Spec.Drain; len(drains) == 0 && slices.Contains(w.members(), old[0].ID) {
		t.Error("the dead task is a member with no drain")
	}
	w.sim.ReleaseEvents()
	w.until("the other to go with its member", func() bool { return len(w.service().Spec.Drain) == 0 })
}

func TestARolloutMadeAnewForAnotherAppCallsOffTheOldDrains(t *testing.T) {
	w := deletedInADrain(t)
	w.create("web", "crossover", marathonsim.App{ID: "/shop/job", Instances: 1})
	w.until("the drains to be called off", func() bool { return len(w.service().Spec.Drain) == 0 })
}

func TestNothingIsWrittenWhenOffOrInADryRun(t *testing.T) {
	w := newWorld(t, marathonsim.Options{})
	w.must(w.sim.Deploy(web(0, 2)))
	w.until("the service", func() bool { return len(w.members()) == 2 })
	w.create("web", "brutal", web(1, 2))
	w.opts.Enabled = false
	w.await("--enable-rollouts")
	w.opts.Enabled, w.opts.DryRun = true, true
	w.await("with 2 tasks, then drain and kill 2 tasks by brutal")
	if status := w.rollout("web").Status; len(w.writes())+len(w.service().Spec.Drain)+len(status.Draining) > 0 {
		t.Errorf("wrote %v and drained %v", w.writes(), status.Draining)
	}
}

func TestAFinishedRolloutWritesNothing(t *testing.T) {
	w := newWorld(t, marathonsim.Options{})
	w.start("crossover", 2)
	w.must(w.source.Relist(t.Context()))
	w.until("the cache to follow", func() bool {
		var cached v1alpha1.RolloutList
		w.must(w.cached.List(t.Context(), &cached))
		var services v1alpha1.LoadBalancerServiceList
		w.must(w.cached.List(t.Context(), &services))
		return cached.Items[0].ResourceVersion == w.rollout("web").ResourceVersion && w.rollout("web").Status.Happy == 2 &&
			len(services.Items) == 1 && services.Items[0].Generation == w.service().Generation
	})
	w.api = nil // Nor does it ask Marathon.
	w.around = func(func() error) error { return fmt.Errorf("a write at rest") }
	w.pass("web")
}

func TestADefinitionThatMarathonRefusesStallsWithItsReason(t *testing.T) {
	w := newWorld(t, marathonsim.Options{})
	w.start("crossover", 2)
	bad := web(2, 2)
	bad.Fields["cpus"] = -1
	w.define(bad)
	w.reach(stalled)
	w.pass("web")
	if ready := w.ready("web"); ready.Reason != v1alpha1.ReasonRefused || !strings.Contains(ready.Message, "422") || len(w.writes()) != 2 {
		t.Errorf("got %+v after %v", ready, w.writes())
	}
	w.expect(1, 2)
}

func TestThePreKillCallMustSucceed(t *testing.T) {
	w := newWorld(t, marathonsim.Options{})
	var status atomic.Int32
	var sent atomic.Value
	hook := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/hook" || r.Method != http.MethodPost || r.Header.Get("Authorization") != "" {
			t.Errorf("got %s %s with %v", r.Method, r.URL, r.Header)
		}
		body, _ := io.ReadAll(r.Body)
		sent.Store(body)
		reply.Header().Set("Location", "/elsewhere")
		reply.WriteHeader(int(status.Load()))
	}))
	defer hook.Close()

	w.start("crossover", 2)
	status.Store(http.StatusTemporaryRedirect)
	w.edit(func(ro *v1alpha1.Rollout) {
		ro.Spec.Instances, ro.Spec.Drain.PreKill = new(int32(1)), &v1alpha1.HTTPCall{URL: hook.URL + "/hook"}
	})
	w.await("the pre-kill call (answered 307)")
	w.expect(1, 2)
	status.Store(http.StatusNoContent)
	w.reach(complete)
	var told struct{ Tasks []string }
	if w.must(json.Unmarshal(sent.Load().([]byte), &told)); len(told.Tasks) != 1 || w.kills[told.Tasks[0]] != 1 {
		t.Errorf("the hook was told of %v, and the kills are %v", told.Tasks, w.kills)
	}
}
