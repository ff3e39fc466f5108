package strategy

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

var runningMethods = []v1alpha1.Method{"crossover", "upthendown", "canary", "bluegreen", "downthenup", "brutal"}

// placed is a deployed world whose first tasks run on these hosts.
func placed(t failer, method v1alpha1.Method, instances int, hosts ...string) *world {
	w := newWorld(t, method, instances)
	w.landings = hosts
	w.finish()
	w.rounds(2)
	return w
}

func (w *world) clear(hosts ...string) {
	w.hosts = Hosts{}
	for _, host := range hosts {
		w.hosts[host] = w.now
	}
}

func (w *world) on(host string) (ids []string) {
	for _, t := range w.tasks() {
		if strings.EqualFold(t.Host, host) {
			ids = append(ids, t.ID)
		}
	}
	return ids
}

// settle runs until nothing is left to do, and fails if fewer than least tasks serve at any time.
func (w *world) settle(least int) (peak int) {
	w.t.Helper()
	for range 2000 {
		w.round()
		if peak = max(peak, w.apps[0].Instances); w.serving() < least {
			w.t.Fatalf("only %d tasks serve", w.serving())
		}
		if w.plain && w.relocation == nil || !w.plain && w.ro.Status.Phase == v1alpha1.PhaseComplete {
			return peak
		}
	}
	w.t.Fatalf("never at rest: %s", w.message())
	return peak
}

func (w *world) message() string {
	if w.relocation != nil {
		return w.relocation.Status.Message
	}
	return w.ready().Message
}

func (w *world) expectSize(tasks int) {
	w.t.Helper()
	w.expectOnly(string(w.apps[0].ID), tasks)
}

func (w *world) expectMessage(part string) {
	w.t.Helper()
	if !strings.Contains(w.message(), part) {
		w.t.Fatalf("the message is %q, want …%s…", w.message(), part)
	}
}

// nextMove stands in for the reconciler of Relocations, and gives its step the form of a Plan.
func (w *world) nextMove() *Plan {
	if w.relocation == nil {
		w.relocation = &v1alpha1.Relocation{}
	}
	w.relocation.Name, w.relocation.ResourceVersion = "web", w.ro.ResourceVersion
	move := Relocate(w.relocation, w.facts(), MoveOptions{Options: w.opts, DrainTimeout: 1000 * time.Hour, Forbidden: w.forbidden})
	plan := &Plan{Status: v1alpha1.RolloutStatus{Wanted: move.Status.Size}, Effects: move.Effects}
	if w.relocation.Status = move.Status; move.Done {
		w.relocation = nil
	}
	return plan
}

// forEveryKind runs a test for a Rollout of each method, and for an app that has none.
func forEveryKind(t *testing.T, instances int, hosts []string, test func(*testing.T, *world)) {
	for _, method := range runningMethods {
		t.Run(string(method), func(t *testing.T) { test(t, placed(t, method, instances, hosts...)) })
	}
	t.Run("plain", func(t *testing.T) {
		w := placed(t, "crossover", instances, hosts...)
		w.plain = true
		test(t, w)
	})
}

func TestASpareServesBeforeTheTaskAtRiskDrains(t *testing.T) {
	forEveryKind(t, 3, []string{"Old"}, func(t *testing.T, w *world) {
		atRisk := w.on("old")
		w.clear("old")
		w.stuck = true
		w.rounds(10)
		w.expectSize(4)
		w.expectCounts(0, 0)
		w.expectMessage("2 of 3 tasks")
		if !w.plain && w.ro.Status.AtRisk != 1 {
			t.Errorf("%d at risk", w.ro.Status.AtRisk)
		}
		w.stuck = false
		if peak := w.settle(3); peak != 4 || !slices.Equal(w.killed, atRisk) || w.ro.Status.AtRisk != 0 {
			t.Errorf("reached %d instances, killed %v and left %d at risk", peak, w.killed, w.ro.Status.AtRisk)
		}
		w.expectSize(3)
	})
}

func TestASpareOnADrainingHostDoesNotCount(t *testing.T) {
	forEveryKind(t, 4, []string{"old", "other"}, func(t *testing.T, w *world) {
		w.clear("old", "other")
		w.landings = []string{"old"}
		w.settle(4)
		if w.expectSize(4); len(w.on("agent")) != 4 || len(w.killed) != 3 {
			t.Errorf("%v are safe, and %v were killed", w.on("agent"), w.killed)
		}
	})
}

func TestSparesThatKeepLandingBadlyAreBounded(t *testing.T) {
	forEveryKind(t, 4, []string{"old", "old"}, func(t *testing.T, w *world) {
		first := w.on("old")
		w.clear("old")
		w.landings = slices.Repeat([]string{"old"}, 1000)
		for range 900 {
			if w.round(); w.apps[0].Instances > 4+2+extraSpares || w.serving() < 4 {
				t.Fatalf("%d instances, of which %d serve", w.apps[0].Instances, w.serving())
			}
		}
		if launched := 1000 - len(w.landings); launched < 6 || launched > 30 || !slices.Equal(w.on("old")[:2], first) {
			t.Errorf("launched %d tasks in 15 minutes, and %v are left of %v", launched, w.on("old"), first)
		}
		w.expectMessage("on a host that must be cleared; the next try is at")
		w.landings = nil
		w.settle(4)
		w.expectSize(4)
	})
}

func TestWithNoRoomElsewhereNothingIsDrained(t *testing.T) {
	forEveryKind(t, 2, []string{"old"}, func(_ *testing.T, w *world) {
		w.clear("old")
		w.full = true
		w.rounds(3)
		w.now = w.now.Add(time.Hour)
		w.rounds(3)
		w.expectCounts(0, 0)
		w.expectMessage("1 not launched by Marathon")
		w.clear()
		w.rounds(3)
		w.expectCounts(0, 0)
		w.full = false
		w.rounds(2)
		w.settle(2)
		w.expectSize(2)
	})
}

func TestCancellingUndrainsAndTheSparesGo(t *testing.T) {
	forEveryKind(t, 4, []string{"old", "old"}, func(t *testing.T, w *world) {
		first := w.on("old")
		w.occupy()
		w.clear("old")
		w.rounds(10)
		w.expectCounts(2, 0)
		// The device takes a while to find them up again.
		w.down[first[0]], w.down[first[1]] = true, true
		w.clear()
		w.rounds(10)
		w.expectCounts(0, 0)
		clear(w.down)
		clear(w.busy)
		w.settle(4)
		if w.expectSize(4); !slices.Equal(w.on("old"), first) {
			t.Errorf("%v are left of %v", w.on("old"), first)
		}
	})
}

func TestCancellingKeepsTheSpareUntilAnUndrainedTaskServes(t *testing.T) {
	forEveryKind(t, 1, []string{"old", "old"}, func(_ *testing.T, w *world) {
		w.uncounted = true
		w.clear("old")
		w.rounds(8)
		w.expectCounts(2, 0)
		w.uncounted = false
		w.clear()
		w.settle(1)
		w.expectSize(1)
	})
}

func TestAnUndrainedTaskThatStaysDownGoesAfterAll(t *testing.T) {
	w := placed(t, "crossover", 2, "old")
	first := w.on("old")
	w.occupy()
	w.clear("old")
	w.rounds(10)
	w.down[first[0]] = true
	clear(w.busy)
	w.clear()
	if w.settle(2); !slices.Equal(w.killed, first) {
		t.Errorf("killed %v, want %v", w.killed, first)
	}
}

func TestATaskThatWasToldToDrainIsToldToStay(t *testing.T) {
	w := placed(t, "crossover", 2, "old")
	first := w.on("old")
	w.ro.Spec.Drain = v1alpha1.DrainPolicy{Method: v1alpha1.DrainByHTTP, HTTP: &v1alpha1.HTTPDrain{Undrain: &v1alpha1.HTTPCall{URL: "undrain"}}}
	w.clear("old")
	w.rounds(10)
	w.clear()
	w.down[first[0]] = true
	plan := w.round()
	if len(plan.Calls) != 1 || plan.Calls[0].URL != "undrain" {
		t.Fatalf("calls: %+v", plan.Calls)
	}
	plan.Called(plan.Calls[0], nil)
	w.ro.Status = plan.Status
	w.rounds(5)
	w.expectCounts(0, 0)
	clear(w.down)
	if w.rounds(5); w.drained(first[0]) || len(w.service.Spec.Drain) != 1 {
		t.Errorf("the drains are %+v, want only the spare's", w.service.Spec.Drain)
	}
}

func TestADeployKeepsOffADrainingHost(t *testing.T) {
	for _, method := range runningMethods {
		t.Run(string(method), func(t *testing.T) {
			w := placed(t, method, 4, "old")
			w.clear("old")
			w.define(2)
			w.landings = []string{"old", "agent", "old"}
			w.finish()
			if w.expectSize(4); len(w.on("old")) > 0 {
				t.Errorf("%v are left", w.on("old"))
			}
		})
	}
}

// The first step is smaller than the tasks at risk, and none of those can be done without.
func TestAStepGrowsBesideManyTasksAtRisk(t *testing.T) {
	for _, method := range []v1alpha1.Method{"canary", "bluegreen"} {
		t.Run(string(method), func(t *testing.T) {
			w := placed(t, "crossover", 1)
			w.ro.Spec.Instances, w.landings, w.uncounted = new(int32(5)), slices.Repeat([]string{"old"}, 5), true
			w.define(2)
			w.rounds(2)
			w.ro.Spec.Method, w.uncounted = method, false
			w.clear("old")
			w.finish()
			if w.expectSize(5); len(w.on("old")) > 0 {
				t.Errorf("%v are left", w.on("old"))
			}
		})
	}
}

func TestTasksThatMustNotMoveStay(t *testing.T) {
	for name, prepare := range map[string]func(*world){
		"a dry run":    func(w *world) { w.opts.DryRun = true },
		"a plain one":  func(w *world) { w.opts.DryRun, w.plain = true, true },
		"a pause":      func(w *world) { w.ro.Spec.Paused = true },
		"a paused LB":  func(w *world) { w.balancers[0].Spec.Paused = true },
		"out of reach": func(w *world) { w.apps[0].Tasks[0].State = "TASK_UNREACHABLE" },
		"resident task": func(w *world) {
			resident, _ := workload.DecodeApp([]byte(`{"id":"/web","container":{"volumes":[{"persistent":{"size":1}}]}}`))
			w.apps[0].Container = resident.Container
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := placed(t, "crossover", 2, "old")
			prepare(w)
			w.clear("old")
			w.rounds(10)
			w.expectSize(2)
			if w.expectCounts(0, 0); w.opts.DryRun {
				w.expectMessage("from 2 to 3, then drain and kill 1 task at risk")
			}
		})
	}
}

func surging(t *testing.T) *world {
	w := placed(t, "crossover", 4, "old", "old")
	w.plain, w.stuck = true, true
	w.clear("old")
	w.rounds(3)
	w.expectSize(6)
	return w
}

func TestAPlainAppEndsAtTheSizeThatSomeoneElseSet(t *testing.T) {
	w := surging(t)
	w.apps[0].Instances, w.apps[0].Version, w.stuck = 9, "theirs", false
	w.settle(4)
	w.expectSize(9)
}

func TestAnotherDeploymentIsNeverOverridden(t *testing.T) {
	w := surging(t)
	w.apps[0].Deployments, w.stuck = []workload.DeploymentRef{{ID: "theirs"}}, false
	w.rounds(10)
	w.expectCounts(0, 0)
	w.expectMessage("the deployment theirs, which pacer did not begin")
	w.apps[0].Deployments = nil
	w.settle(4)
	w.expectSize(4)
}

func TestAScaleThatLandsLateIsStillPacersOwn(t *testing.T) {
	w := placed(t, "crossover", 4, "old", "old")
	w.plain = true
	w.clear("old")
	move := Relocate(&v1alpha1.Relocation{}, w.facts(), MoveOptions{Options: w.opts})
	move.Failed(Failure{Outcome: MayHaveLanded, Err: errors.New("no answer")}, &v1alpha1.RelocationStatus{}, w.now)
	w.relocation = &v1alpha1.Relocation{Status: move.Status}
	w.clear()
	w.rounds(20)
	w.write(move.Writes[0])
	w.settle(4)
	w.expectSize(4)
}

func TestAnAppThatMayNoLongerBeMovedGetsItsTrafficBack(t *testing.T) {
	w := surging(t)
	w.occupy()
	w.stuck = false
	w.rounds(5)
	w.expectCounts(2, 0)
	w.forbidden = "it is out of bounds"
	w.rounds(5)
	w.expectCounts(0, 0)
	w.expectMessage(w.forbidden + "; it keeps its spares, so scale it back from 6 to 4")
}

// The world checks each drain and kill. Here hosts come and go in any order, amid deploys, crashes
// and passes that are cut short, and the app must still end at its own size, off the hosts.
func TestHostsAreClearedWithoutLosingCapacity(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		landings := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "agent"}), 0, 8)
		size := rapid.IntRange(1, 6).Draw(t, "instances")
		w := placed(t, rapid.SampledFrom(runningMethods).Draw(t, "method"), size, landings.Draw(t, "placement")...)
		spec := &w.ro.Spec
		spec.Canary.Steps = []v1alpha1.CanaryStep{{Weight: 20, Pause: duration(time.Second)}, {Weight: 70, Pause: duration(0)}}
		spec.BlueGreen.StepDelay = duration(time.Second)
		if w.plain = rapid.IntRange(0, 2).Draw(t, "plain") == 0; !w.plain {
			spec.MarginPercent = new(rapid.SampledFrom([]int32{100, 100, 50}).Draw(t, "margin"))
		}
		w.clear("a")
		largest := size
		w.beforeWrites = func(writes []Write) {
			for _, write := range writes {
				if write.To > write.From && write.To > 2*largest+extraSpares {
					t.Fatalf("%s, for an app of %d", write, largest)
				}
			}
		}
		anyTask := func() string {
			tasks := append(w.tasks(), &workload.Task{})
			return tasks[rapid.IntRange(0, len(tasks)-1).Draw(t, "task")].ID
		}
		round := func() { w.round() }
		events := []func(){
			round, round, round, round, round, round, round, w.runMarathon, w.runAppReconciler, w.runDevices,
			func() { w.step(rapid.IntRange(1, 3).Draw(t, "effects")) },
			func() { w.now = w.now.Add(90 * time.Second) },
			func() { w.clear(rapid.SampledFrom([][]string{nil, {"a"}, {"b"}, {"a", "b"}}).Draw(t, "hosts")...) },
			func() { w.landings = landings.Draw(t, "landings") },
			func() {
				flags := []*bool{&w.stuck, &w.full, &w.uncounted, &w.balancers[0].Spec.Paused}
				*flags[rapid.IntRange(0, len(flags)-1).Draw(t, "flag")] = rapid.IntRange(0, 2).Draw(t, "set") == 2
			},
			func() { id := anyTask(); w.down[id] = !w.down[id] },
			func() { id := anyTask(); w.busy[id] = 1 - w.busy[id] },
			func() { w.dying[anyTask()] = true; w.runMarathon() },
			func() {
				if !w.plain {
					size = rapid.IntRange(1, 6).Draw(t, "instances")
					spec.Instances, largest = new(int32(size)), max(largest, size)
					w.define(rapid.IntRange(1, 3).Draw(t, "version"))
				}
			},
		}
		for range rapid.IntRange(20, 120).Draw(t, "events") {
			events[rapid.IntRange(0, len(events)-1).Draw(t, "event")]()
		}

		w.stuck, w.full, w.uncounted, w.balancers[0].Spec.Paused, w.landings = false, false, false, false, nil
		clear(w.down)
		clear(w.busy)
		w.rounds(3)
		w.request(v1alpha1.ActionRetry)
		w.settle(0)
		w.rounds(3)
		w.expectSize(size)
		for host := range w.hosts {
			if left := w.on(host); len(left) > 0 {
				t.Fatalf("%v are left on %s", left, host)
			}
		}
		if plan := w.round(); len(w.service.Spec.Drain)+len(plan.Writes)+len(plan.Status.Draining) > 0 {
			t.Fatalf("not at rest: %v, %+v, %+v", plan.Writes, w.service.Spec.Drain, plan.Status.Draining)
		}
	})
}
