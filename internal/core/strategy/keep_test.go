package strategy

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"pgregory.net/rapid"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

var keepingMethods = []v1alpha1.Method{"crossover", "upthendown", "canary", "downthenup", "brutal"}

var quickSteps = []v1alpha1.CanaryStep{{Weight: 20, Pause: duration(time.Second)}, {Weight: 70, Pause: duration(0)}}

func (w *world) expectOutside(reason, message string) {
	w.t.Helper()
	c := meta.FindStatusCondition(w.ro.Status.Conditions, v1alpha1.ConditionChangedInMarathon)
	if (c == nil) != (reason == "") || c != nil && (c.Reason != reason || !strings.Contains(c.Message, message)) {
		w.t.Fatalf("got %+v, want %s: …%s…", c, reason, message)
	}
}

func TestKeepAdoptsTheSameDefinitionAndScalesWithNoRestart(t *testing.T) {
	w := posted(t, "crossover", 3)
	w.forbidWrites()
	w.finish()
	w.beforeWrites = nil
	for _, size := range []int{5, 2} {
		w.ro.Spec.Instances = new(int32(size))
		w.finish()
		w.expectOwn(1, size)
	}
	if w.updates > 0 || len(w.killed) != 3 {
		t.Fatalf("%d updates and %d kills, want none and 3", w.updates, len(w.killed))
	}
	w.expectOutside("", "")
}

func TestKeepCreatesANewAppUnderItsOwnID(t *testing.T) {
	w := newWorld(t, "canary", 2)
	w.ro.Spec.IDPolicy, w.stored = "", map[workload.AppID][]byte{}
	w.finish()
	w.expectOwn(1, 2)
	w.expectCounts(0, 0)
	w.expectOutside("", "")
}

func TestKeepDeploysRestartsAndUndoes(t *testing.T) {
	for _, method := range keepingMethods {
		for _, size := range []int{1, 4, 5} {
			t.Run(fmt.Sprint(method, size), func(t *testing.T) {
				w := keeping(t, method, size)
				w.ro.Spec.Canary.Steps = quickSteps
				w.beforeWrites = func([]Write) {
					if tasks := len(w.tasks()); tasks > max(2*size, 3) {
						t.Fatalf("%d tasks run", tasks)
					}
					runs := slices.ContainsFunc(w.app("/web").Tasks, func(task workload.Task) bool { return healthy(&task) })
					if !runs && w.promise() > 0 && w.ro.Spec.Request == nil {
						t.Fatalf("no task runs under the app's id: %s", w.ready().Message)
					}
				}
				for version := 2; version <= 3; version++ {
					w.define(version)
					w.finish()
					w.expectOwn(version, size)
				}
				before := w.tasks()[0].ID
				w.request(v1alpha1.ActionRestart)
				w.finish()
				w.expectOwn(3, size)
				if slices.ContainsFunc(w.tasks(), func(task *workload.Task) bool { return task.ID <= before }) {
					t.Fatal("a task outlived the restart")
				}
				w.request(v1alpha1.ActionUndo)
				w.until(v1alpha1.PhaseRolledBack)
				w.expectOwn(2, size)
				w.expectOutside("", "")
			})
		}
	}
}

func TestKeepEndsUnderItsOwnIDAfterTroubleAtAnyStep(t *testing.T) {
	troubles := map[string]func(w *world) (version int){
		"abort":           func(w *world) int { w.request(v1alpha1.ActionAbort); return 1 },
		"another version": func(w *world) int { w.define(3); return 3 },
		"crash before the writes": func(w *world) int {
			w.step(2)
			return 2
		},
		"crash before the writes, and abort": func(w *world) int {
			w.step(2)
			w.request(v1alpha1.ActionUndo)
			return 1
		},
		"lost answers": func(w *world) int { w.answersLost = true; return 2 },
		"lost store": func(w *world) int {
			w.ro.Status, w.disturbed = v1alpha1.RolloutStatus{}, true
			return 2
		},
	}
	for name, trouble := range troubles {
		t.Run(name, func(t *testing.T) {
			for step := 1; ; step++ {
				w := keeping(t, "canary", 4)
				w.ro.Spec.Canary.Steps = quickSteps
				w.define(2)
				if w.rounds(step); w.ro.Status.Phase == v1alpha1.PhaseComplete {
					return
				}
				t.Logf("after %d rounds: %s", step, w.ready().Message)
				version := trouble(w)
				w.until(v1alpha1.PhaseComplete, v1alpha1.PhaseRolledBack)
				w.expectOwn(version, 4)
				w.expectOutside("", "")
			}
		})
	}
}

func TestKeepLeavesTheOriginalAloneIfTheCopyFails(t *testing.T) {
	w := keeping(t, "crossover", 3)
	w.ro.Spec.OnDeadline, w.ro.Spec.ProgressDeadline = v1alpha1.DeadlineRollback, duration(20*time.Second)
	w.stuck = true
	w.define(2)
	w.until(v1alpha1.PhaseRolledBack)
	w.expectOwn(1, 3)
	if w.updates > 0 {
		t.Fatal("the original was updated")
	}
}

func TestKeepStallsOnAnUpdateThatMarathonRefuses(t *testing.T) {
	w := keeping(t, "crossover", 2)
	w.define(2)
	for range 100 {
		w.runMarathon()
		w.runAppReconciler()
		w.runDevices()
		if plan := w.next(); len(plan.Writes) > 0 && plan.Writes[0].Verb == Update {
			plan.Failed(Failure{Outcome: Invalid, Err: errors.New("no")}, w.now)
			w.ro.Status = plan.Status
			break
		}
		w.step(allEffects)
	}
	w.rounds(3)
	w.expect(v1alpha1.PhaseStalled, v1alpha1.ReasonRefused, "cannot update /web: no")
	w.request(v1alpha1.ActionAbort)
	w.until(v1alpha1.PhaseRolledBack)
	w.expectOwn(1, 2)
}

func TestKeepRespectsSomeoneElsesChange(t *testing.T) {
	w := keeping(t, "crossover", 3)
	w.forbidWrites()
	for _, size := range []int{5, 0, 2} {
		w.scaleOutside(size)
		w.rounds(3)
		w.expectOwn(1, size)
		w.expectOutside(v1alpha1.ReasonRespected, fmt.Sprintf("scaled /web to %d tasks in Marathon, in place of 3", size))
	}
	w.putOutside(7, 2)
	w.rounds(8)
	w.expectOwn(7, 2)
	w.expect(v1alpha1.PhaseRolledBack, v1alpha1.ReasonChangedInMarathon, "someone else changed /web")

	w.beforeWrites = nil
	w.request(v1alpha1.ActionRetry)
	w.finish()
	w.expectOwn(1, 3)
	w.expectOutside("", "")

	w.putOutside(8, 4)
	w.rounds(8)
	w.define(2)
	w.finish()
	w.expectOwn(2, 3)
	w.request(v1alpha1.ActionUndo)
	w.until(v1alpha1.PhaseRolledBack)
	w.expectOwn(8, 3)
}

func TestKeepRespectsAChangeInTheMiddleOfADeploy(t *testing.T) {
	for step := 1; step < 16; step++ {
		w := keeping(t, "crossover", 4)
		w.outage = true
		w.define(2)
		w.rounds(step)
		w.putOutside(7, 6)
		w.until(v1alpha1.PhaseRolledBack)
		w.rounds(5)
		w.expectOwn(7, 6)
	}
}

func TestKeepUndoesAChangeWhereFilesOwnTheApp(t *testing.T) {
	for _, mark := range ownerMarks {
		w := keeping(t, "crossover", 3)
		w.ro.Labels = map[string]string{mark.key: "true"}
		w.scaleOutside(5)
		w.finish()
		w.expectOwn(1, 3)
		w.expectOutside(v1alpha1.ReasonUndone, "from 3 to 5")
		w.outage = true
		w.putOutside(7, 3)
		w.finish()
		w.expectOwn(1, 3)
		w.expectOutside(v1alpha1.ReasonUndone, mark.owner+" owns the app")
	}
}

func TestKeepChangesOverInBothDirections(t *testing.T) {
	w := keeping(t, "crossover", 3)
	w.define(2)
	w.finish()
	w.ro.Spec.IDPolicy = v1alpha1.IDVersioned
	w.expectOwn(2, 3)
	w.request(v1alpha1.ActionUndo)
	w.until(v1alpha1.PhaseRolledBack)
	w.expectOnly("/web-"+w.ro.Status.Stable.Name, 3)
	w.define(3)
	w.finish()

	w.ro.Spec.IDPolicy, w.ro.Status = "", v1alpha1.RolloutStatus{} // A lost store.
	w.finish()
	w.expectOnly("/web-"+w.ro.Status.Stable.Name, 3)

	w.ro.Spec.IDPolicy = v1alpha1.IDKeep
	w.finish()
	w.expectOwn(3, 3)

	w.ro.Spec.Method = v1alpha1.MethodBlueGreen
	w.round()
	w.expect(v1alpha1.PhaseStalled, v1alpha1.ReasonInvalidSpec, "bluegreen names its apps by colour")
	w.ro.Spec.IDPolicy = ""
	w.define(4)
	w.finish()
	w.expectOnly("/web-blue", 3)
}

func TestKeepIsNotForcedOnAnEarlierRollout(t *testing.T) {
	stored := deployed(t, "crossover", 2)
	stored.ro.Spec.IDPolicy, stored.ro.Status.IDPolicy = "", ""
	restored := newWorld(t, "crossover", 2)
	restored.ro.Spec.IDPolicy = ""
	restored.ro.Annotations = map[string]string{v1alpha1.RestoredIDPolicyAnnotation: "Versioned"}
	for _, w := range []*world{stored, restored} {
		w.define(2)
		w.finish()
		w.expectOnly("/web-"+w.ro.Status.Stable.Name, 2)
	}
}

func TestKeepRefusesLabelsThatWouldLeaveTheGroup(t *testing.T) {
	w := keeping(t, "crossover", 2)
	w.forbidWrites()
	w.ro.Spec.App.Raw = []byte(strings.Replace(definition(2), `"labels":{`, `"labels":{"HAPROXY_GROUP":"x","HAPROXY_DEPLOYMENT_GROUP":"g",`, 1))
	w.rounds(2)
	w.expect(v1alpha1.PhaseStalled, v1alpha1.ReasonUnsafe, `from the group "/web" to "g"`)
}

func TestKeepUpdatesAnOldMarathonWhole(t *testing.T) {
	w := keeping(t, "crossover", 1)
	in := newIntent(&w.ro, w.facts(), w.opts)
	in.PartialUpdates = true
	next := w.ro.Status.Target.DeepCopy()
	if data, err := in.renderOwn(next, 1); err != nil || !strings.Contains(string(data), `"env":{}`) {
		t.Fatalf("an env that was removed would stay: %s, %v", data, err)
	}
	next.Definition.Raw = []byte(`{"id":"/web","args":["serve"]}`)
	if _, err := in.renderOwn(next, 1); err == nil || !strings.Contains(err.Error(), "cannot remove cmd") {
		t.Fatalf("got %v", err)
	}
}

func TestRunsAs(t *testing.T) {
	const bridged = `"networks":[{"mode":"container/bridge"}],"container":{"type":"DOCKER","volumes":[],
		"docker":{"image":"a","privileged":false},"portMappings":[{"containerPort":80,"hostPort":0,"servicePort":10003,"protocol":"tcp"}]}`
	for _, c := range []struct {
		written, shown string
		same           bool
	}{
		{`"cmd":"a"`, `"cmd":"a","cpus":1,"role":"x","networks":[{"mode":"host"}],"portDefinitions":[{"name":"default","port":10001}]`, true},
		{`"ports":[0,80],"uris":["u"]`, `"portDefinitions":[{"port":10001},{"port":80}],"fetch":[{"uri":"u","extract":true}]`, true},
		{`"container":{"docker":{"image":"a","network":"BRIDGE","portMappings":[{"containerPort":80}]}}`, bridged, true},
		{`"container":{"docker":{"image":"b","network":"BRIDGE","portMappings":[{"containerPort":80}]}}`, bridged, false},
		{`"cmd":"a"`, `"cmd":"a","env":{"A":""}`, false},
		{`"cmd":"a"`, `"cmd":"a","cpus":2`, false},
		{`"cmd":"a"`, `"cmd":"a","healthChecks":[{"protocol":"HTTP"}]`, false},
		{`"cmd":"a"`, `"cmd":"a","upgradeStrategy":{"minimumHealthCapacity":0.5,"maximumOverCapacity":0}`, false},
		{`"portDefinitions":[]`, `"portDefinitions":[{"port":10001}]`, false},
		{`"ports":[80]`, `"portDefinitions":[{"port":81}]`, false},
	} {
		written, errWritten := Parse([]byte(`{"id":"a",` + c.written + "}"))
		shown, errShown := Parse([]byte(`{"id":"/a",` + c.shown + "}"))
		if err := errors.Join(errWritten, errShown); err != nil || written.RunsAs(shown) != c.same {
			t.Errorf("%s as %s: want %t (%v)", c.written, c.shown, c.same, err)
		}
	}
}

// The world checks each drain, kill and update. Here everything happens in any order, and passes are cut short.
func TestKeepLeavesToMarathonTheTasksThatItsRestartStops(t *testing.T) {
	w := keeping(t, "canary", 2)
	w.ro.Spec.Canary.Steps = quickSteps
	w.define(2)
	w.disturbed = true
	w.rounds(9)
	w.ro.Spec.Instances = new(int32(1))
	w.rounds(3)
	w.request(v1alpha1.ActionRestart)
	w.finish()
	w.expectOwn(2, 1)
}

func TestKeepFindsRoomForACopyThatSupersedesAnother(t *testing.T) {
	for rounds := range 16 {
		w := keeping(t, "crossover", 1)
		w.fields, w.disturbed = upgrade(1, 1), true
		w.define(2)
		w.rounds(rounds)
		w.define(3)
		w.finish()
		w.expectOwn(3, 1)
	}
}

func TestKeepAlwaysEndsWithTheUsersApp(t *testing.T) {
	actions := []v1alpha1.RolloutAction{"Promote", "PromoteFull", "Abort", "Undo", "Retry", "Restart"}
	rapid.Check(t, func(t *rapid.T) {
		w := keeping(t, rapid.SampledFrom(keepingMethods).Draw(t, "method"), rapid.IntRange(1, 6).Draw(t, "instances"))
		spec, version := &w.ro.Spec, 2
		spec.Canary.Steps = quickSteps
		spec.OnDeadline = rapid.SampledFrom([]v1alpha1.DeadlineAction{"Stall", "Rollback"}).Draw(t, "onDeadline")
		w.fields = rapid.SampledFrom([]string{"", "", upgrade(1, 0.5), upgrade(1, 1), withTLS}).Draw(t, "fields")
		w.define(version)
		w.disturbed = true
		round := func() { w.round() }
		events := []func(){
			round, round, round, round, round, round, round, round, w.runMarathon, w.runAppReconciler, w.runDevices,
			func() { w.step(rapid.IntRange(1, 4).Draw(t, "effects")) },
			func() {
				w.now = w.now.Add(rapid.SampledFrom([]time.Duration{time.Minute, 11 * time.Minute}).Draw(t, "delay"))
			},
			func() { version = rapid.IntRange(1, 4).Draw(t, "version"); w.define(version) },
			func() { spec.Instances = new(rapid.Int32Range(0, 6).Draw(t, "instances")) },
			func() { w.request(rapid.SampledFrom(actions).Draw(t, "action")) },
			func() {
				flags := []*bool{&spec.Paused, &w.stuck, &w.answersLost, &w.balancers[0].Spec.Paused}
				*flags[rapid.IntRange(0, len(flags)-1).Draw(t, "flag")] = rapid.IntRange(0, 2).Draw(t, "set") == 2
			},
			func() {
				if tasks := w.tasks(); len(tasks) > 0 {
					w.dying[tasks[rapid.IntRange(0, len(tasks)-1).Draw(t, "task")].ID] = true
					w.runMarathon()
				}
			},
		}
		for range rapid.IntRange(20, 100).Draw(t, "events") {
			events[rapid.IntRange(0, len(events)-1).Draw(t, "event")]()
			if c := meta.FindStatusCondition(w.ro.Status.Conditions, v1alpha1.ConditionChangedInMarathon); c != nil {
				t.Fatalf("pacer took its own change for someone else's: %s", c.Message)
			}
		}
		spec.Paused, w.stuck, w.answersLost, w.balancers[0].Spec.Paused = false, false, false, false
		w.rounds(3)
		w.request(v1alpha1.ActionRetry)
		w.finish()
		w.expectOwn(version, int(*spec.Instances))
	})
}

func TestAPromotedCanaryGetsNoWeightBackWhileTheDevicesCatchUp(t *testing.T) {
	w := keeping(t, "canary", 4)
	w.ro.Spec.Canary.Steps = quickSteps
	w.define(2)
	var weights []int32
	for range 40 {
		w.round()
		w.step(allEffects) // The devices have yet to apply what the round stored.
		for _, set := range w.service.Spec.MemberSets {
			if set.Weight != nil {
				weights = append(weights, *set.Weight)
			}
		}
	}
	if weights = slices.Compact(weights); !slices.IsSorted(weights) || !slices.Contains(weights, 70) {
		t.Errorf("the canary's weights were %v", weights)
	}
}
