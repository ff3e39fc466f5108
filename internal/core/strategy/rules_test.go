package strategy

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

const (
	persistent = `"container":{"volumes":[{"containerPath":"data","persistent":{"size":1}}]}`
	single     = `"labels":{"MARATHON_SINGLE_INSTANCE_APP":"true",`
)

// with adds fields to a version's definition.
func with(version int, fields string) string {
	if strings.HasPrefix(fields, `"labels"`) {
		return strings.Replace(definition(version), `"labels":{`, fields, 1)
	}
	return strings.Replace(definition(version), "{", "{"+fields+",", 1)
}

func upgrade(least, over float64) string {
	return fmt.Sprintf(`"upgradeStrategy":{"minimumHealthCapacity":%g,"maximumOverCapacity":%g}`, least, over)
}

// put starts an app that pacer did not make.
func (w *world) put(id, definition string, instances int) *workload.App {
	data := strings.Replace(definition, `"id":"web"`, fmt.Sprintf(`"id":%q,"instances":%d`, id, instances), 1)
	w.write(Write{Verb: Create, App: workload.AppID(id), Definition: []byte(data)})
	app := w.app(workload.AppID(id))
	app.Version = w.now.Format(time.RFC3339)
	for range 3 {
		w.runMarathon()
		w.runAppReconciler()
		w.runDevices()
	}
	return app
}

func (w *world) forbidWrites() {
	w.beforeWrites = func(writes []Write) {
		if len(writes) > 0 {
			w.t.Fatalf("planned %v", writes)
		}
	}
}

func (w *world) expectDegraded(reason, message string) {
	w.t.Helper()
	c := meta.FindStatusCondition(w.ro.Status.Conditions, v1alpha1.ConditionDegraded)
	if c == nil || c.Reason != reason || !strings.Contains(c.Message, message) {
		w.t.Fatalf("Degraded is %+v, want %s: …%s…", c, reason, message)
	}
}

// watch finishes the rollout, and returns the fewest tasks that served and the most that ran.
func (w *world) watch() (least, most int) {
	w.t.Helper()
	least = w.serving()
	w.beforeWrites = func([]Write) { least, most = min(least, w.serving()), max(most, len(w.tasks())) }
	w.finish()
	return least, most
}

func TestWhatIsTiedToAnIDIsRefusedBeforeAnyWrite(t *testing.T) {
	for name, c := range map[string]struct{ running, next, want string }{
		"a running volume":   {persistent, `"mem":1`, `/web has the persistent volume "data"`},
		"a running resident": {`"residency":{}`, `"mem":1`, "residency"},
		"a new volume":       {`"mem":1`, persistent, `the definition has the persistent volume "data"`},
		"an external volume": {`"mem":1`, `"container":{"volumes":[{"external":{"name":"disk"}}]}`, `external volume "disk"`},
		"a secret":           {`"mem":1`, `"secrets":{"a":{"source":"web/key"}}`, `secret "web/key"`},
		"two of a single":    {`"mem":1`, single, "allows one task, not 2"},
	} {
		for _, method := range runningMethods {
			t.Run(name+"/"+string(method), func(t *testing.T) {
				w := newWorld(t, method, 2)
				w.put("/web", with(0, c.running), 2)
				w.ro.Spec.App.Raw = []byte(with(1, c.next))
				w.forbidWrites()
				w.rounds(5)
				w.expect(stalled, v1alpha1.ReasonUnsafe, c.want)
				w.expectCounts(0, 0)
			})
		}
	}
}

func TestWhatIsSharedMayBeDeployed(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 2)
	w.ro.Spec.App.Raw = []byte(with(2, `"secrets":{"a":{"source":"webs/key"}},
		"container":{"volumes":[{"external":{"name":"disk","shared":true}},{"hostPath":"/etc"}]}`))
	w.finish()
	w.expectCounts(0, 2)
}

func TestAnIDMustLeaveRoomForItsTasks(t *testing.T) {
	for length, refused := range map[int]bool{185: false, 186: true} {
		next, err := Parse(fmt.Appendf(nil, `{"id":"/%s"}`, strings.Repeat("a", length-1)))
		if err != nil {
			t.Fatal(err)
		}
		if why := Refusal(Change{Next: next}); (why != "") != refused {
			t.Errorf("an id of %d characters: %q", length, why)
		}
	}
}

func TestAVersionThatHasAVolumeIsScaledButNeverReplaced(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 2)
	w.apps[0].Residency = &struct{}{}
	w.request(v1alpha1.ActionRestart)
	w.rounds(3)
	if answer := w.ro.Status.LastRequest; answer.Accepted || w.ro.Status.Phase != v1alpha1.PhaseComplete {
		t.Errorf("the restart got %+v", answer)
	}
	w.define(2)
	w.ro.Spec.Instances = new(int32(3))
	w.rounds(5)
	w.expect(stalled, v1alpha1.ReasonUnsafe, "residency")
	w.expectSize(3)
}

func TestARolloutUnderWayKeepsAnOldAppThatHasAVolume(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 2)
	old := w.apps[0]
	w.define(2)
	w.round()
	old.Residency = &struct{}{}
	w.finish()
	w.expectDegraded(v1alpha1.ReasonAppKept, string(old.ID))
	if w.app(old.ID) == nil || len(old.Tasks) > 0 {
		t.Errorf("the versions are %+v", w.ro.Status.Versions)
	}
}

func TestASingleInstanceAppNeverRunsTwice(t *testing.T) {
	for _, next := range []string{with(1, single), definition(1)} {
		for _, method := range runningMethods {
			w := newWorld(t, method, 1)
			w.put("/web", with(0, single), 1)
			w.ro.Spec.App.Raw = []byte(next)
			if method != v1alpha1.MethodCrossover && method != v1alpha1.MethodDownThenUp {
				w.forbidWrites()
				w.rounds(3)
				w.expect(stalled, v1alpha1.ReasonUnsafe, "use downthenup")
				continue
			}
			w.outage = true
			if _, most := w.watch(); most != 1 {
				t.Errorf("%s ran %d tasks at once", method, most)
			}
		}
	}
}

func TestAnUpgradeStrategyBoundsSurgeAndCapacity(t *testing.T) {
	const hostPort = `,"requirePorts":true`
	for name, c := range map[string]struct {
		fields      string
		size        int
		method      v1alpha1.Method
		margin      *int32
		least, most int
	}{
		"no surge":                      {fields: upgrade(0.75, 0), size: 4, least: 3, most: 4},
		"some surge":                    {fields: upgrade(0.5, 0.25), size: 8, least: 8, most: 10},
		"no room at all":                {fields: upgrade(1, 0), size: 4, least: 4, most: 5},
		"any outage":                    {fields: upgrade(0, 0), size: 4, least: 2, most: 4},
		"one task":                      {fields: upgrade(0, 0), size: 1, least: 0, most: 1},
		"a host port":                   {fields: upgrade(0.6, 1) + hostPort, size: 3, least: 2, most: 6},
		"a margin wins on the capacity": {fields: upgrade(0.5, 0), size: 4, margin: new(int32(100)), least: 4, most: 5},
		"another method wins on both":   {fields: upgrade(0.5, 0), size: 4, method: v1alpha1.MethodUpThenDown, least: 4, most: 8},
	} {
		t.Run(name, func(t *testing.T) {
			w := deployed(t, v1alpha1.MethodCrossover, c.size)
			w.ro.Spec.App.Raw, w.ro.Spec.MarginPercent, w.outage = []byte(with(2, c.fields)), c.margin, true
			if c.method != "" {
				w.ro.Spec.Method = c.method
			}
			if least, most := w.watch(); least != c.least || most > c.most || c.method != "" && most != c.most {
				t.Errorf("%d served and %d ran, want %d and %d", least, most, c.least, c.most)
			}
			w.expectSize(c.size)
		})
	}
}

func TestWithNoSurgeAnOldVersionThatIsDownIsStillReplaced(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 4)
	for _, task := range w.tasks()[:3] {
		w.down[task.ID] = true
	}
	w.round()
	w.ro.Spec.App.Raw, w.outage = []byte(with(2, upgrade(0.75, 0))), true
	if least, most := w.watch(); least != 1 || most != 4 {
		t.Errorf("%d served and %d ran", least, most)
	}
}

func TestWithNoSurgeABadVersionCostsOnlyTheAllowance(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 4)
	w.ro.Spec.App.Raw, w.outage, w.stuck = []byte(with(2, upgrade(0.75, 0))), true, true
	w.rounds(700)
	w.expect(stalled, v1alpha1.ReasonDeadlineExceeded, "1 not running")
	w.expectCounts(0, 1)
}

func TestAStallNamesTheHostPort(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 3)
	w.ro.Spec.App.Raw, w.full = []byte(with(2, `"requirePorts":true`)), true
	w.until(stalled)
	w.expectMessage("host port 10000; crossover with a lower --margin-percent")
}

func TestCautions(t *testing.T) {
	const unique = `"constraints":[["hostname","UNIQUE"],["rack","GROUP_BY",2]]`
	for _, c := range []struct {
		fields string
		method v1alpha1.Method
		want   string
	}{
		{unique, "crossover", "hostname:UNIQUE"},
		{unique, "downthenup", ""},
		{upgrade(1, 0), "canary", "maximumOverCapacity"},
		{upgrade(1, 1), "canary", ""},
		{upgrade(1, 0), "", ""},
		{single, "", "outage"},
		{`"container":{"portMappings":[{"labels":{"VIP_0":"/web:80"}}]}`, "", "VIP_"},
	} {
		d, err := Parse([]byte(with(1, c.fields)))
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(Cautions(d, c.method), "; "); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s by %q: got %q, want %q", c.fields, c.method, got, c.want)
		}
	}
}

func TestInstancesThatCannotLaunchAreReportedAndDrainedLater(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 3)
	w.ro.Spec.Instances, w.full = new(int32(5)), true
	w.rounds(3)
	w.ro.Spec.Instances = new(int32(3))
	w.rounds(3)
	w.expectMessage("2 waiting instances too many")
	w.finish()
	w.rounds(3)
	w.expect(v1alpha1.PhaseComplete, v1alpha1.ReasonComplete, "")
	w.expectDegraded(v1alpha1.ReasonInstancesWaiting, "2 waiting instances")
	w.full = false
	w.rounds(10)
	w.expect(v1alpha1.PhaseComplete, v1alpha1.ReasonComplete, "")
	w.expectSize(3)
}

func TestNoWriteCancelsTheProbeOfATaskThatIsStillStaging(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 1)
	w.ro.Spec.Instances, w.stuck = new(int32(2)), true
	w.rounds(2)
	app := w.apps[0]
	app.ReadinessChecks, app.Deployments = []workload.ReadinessCheck{{}}, []workload.DeploymentRef{{ID: "d"}}
	app.Tasks[1].Version = app.Version
	w.ro.Spec.Instances = new(int32(3))
	w.forbidWrites()
	w.rounds(3)
	w.expectMessage("would end its readiness checks")
}

// hide makes Marathon list none of an app's tasks, while the service keeps their members.
func (w *world) hide(app *workload.App) (show func()) {
	tasks := app.Tasks
	i := slices.IndexFunc(w.service.Spec.MemberSets, func(set v1alpha1.MemberSet) bool { return set.Name == string(app.ID) })
	app.Tasks, w.held = nil, w.service.Spec.MemberSets[i].DeepCopy()
	return func() { app.Tasks, w.held = tasks, nil }
}

func TestTasksThatTheBalancerHasUpAreNotGone(t *testing.T) {
	for _, method := range runningMethods {
		t.Run(string(method), func(t *testing.T) {
			w := deployed(t, method, 4)
			w.ro.Spec.Canary.Steps = []v1alpha1.CanaryStep{{Weight: 25}}
			old := w.apps[0]
			w.define(2)
			show := w.hide(old)
			w.rounds(30)
			w.expectCounts(0, 0)
			if w.app(old.ID) == nil || old.Instances != 4 || w.ro.Status.Phase == v1alpha1.PhaseComplete {
				t.Fatalf("%s with %+v", w.ro.Status.Phase, w.ro.Status.Versions)
			}
			switch size := w.apps[1].Instances; method {
			case v1alpha1.MethodCanary:
				w.expect(v1alpha1.PhasePaused, v1alpha1.ReasonAwaitingPromotion, "25%")
				w.request(v1alpha1.ActionPromote)
			case v1alpha1.MethodDownThenUp:
				if size > 0 {
					t.Errorf("%d new tasks run beside the old", size)
				}
			default:
				w.expectMessage("Marathon does not list 4 tasks of " + string(old.ID))
			}
			show()
			w.finish()
			w.expectCounts(0, 4)
		})
	}
}

func TestAnUnlistedTaskIsNotGoneWhileItMayHaveConnections(t *testing.T) {
	for name, c := range map[string]struct {
		status         v1alpha1.MemberStatus
		drained, stale bool
		gone           bool
	}{
		"awaiting its first check": {status: v1alpha1.MemberStatus{State: v1alpha1.MemberChecking}},
		"about to be added":        {status: v1alpha1.MemberStatus{State: v1alpha1.MemberMissing}},
		"in an unknown state":      {status: v1alpha1.MemberStatus{State: v1alpha1.MemberUnknown}},
		"disabled":                 {status: v1alpha1.MemberStatus{State: v1alpha1.MemberDisabled}},
		"offline and not counted":  {status: v1alpha1.MemberStatus{State: v1alpha1.MemberOffline}, drained: true},
		"with a drain not applied": {status: v1alpha1.MemberStatus{State: v1alpha1.MemberUp}, drained: true, stale: true},
		"offline and idle":         {status: v1alpha1.MemberStatus{State: v1alpha1.MemberOffline, Connections: new(int64)}, drained: true, gone: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := deployed(t, v1alpha1.MethodCrossover, 1)
			app := w.apps[0]
			c.status.TaskID = app.Tasks[0].ID
			w.hide(app)
			w.ro.Spec.Instances = new(int32(0))
			if c.drained {
				w.service.Spec.Drain = []v1alpha1.Drain{{Token: "token", TaskID: c.status.TaskID, Mode: v1alpha1.DrainOffline}}
			}
			if c.stale {
				w.service.Generation++
			}
			for i := range w.service.Status.Devices {
				w.service.Status.Devices[i].Members = []v1alpha1.MemberStatus{c.status}
			}
			if writes := w.next().Writes; (len(writes) > 0) != c.gone {
				t.Errorf("it writes %+v", writes)
			}
		})
	}
}

func TestUnlistedTasksAreGoneOnceTheirMonitorsFail(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 2)
	old := w.apps[0]
	w.hide(old)
	w.ro.Spec.Instances = new(int32(1))
	w.rounds(5)
	if old.Instances != 2 {
		t.Fatalf("scaled to %d undrained", old.Instances)
	}
	for _, member := range w.held.Members {
		w.down[member.TaskID] = true
	}
	w.rounds(2)
	if old.Instances != 1 {
		t.Errorf("still at %d", old.Instances)
	}
}

func TestAnAppThatPacerDidNotMakeIsLeftUntilItIsTakenOver(t *testing.T) {
	for name, c := range map[string]struct {
		id, definition string
		loseStore      bool
	}{
		"under the id":            {"/web", definition(0), false},
		"and the store is lost":   {"/web", definition(0), true},
		"with the group's label":  {"/staging/web", with(0, `"labels":{"PACER_GROUP":"/web",`), true},
		"with a version's labels": {"/web", with(0, `"labels":{"PACER_GROUP":"/web","PACER_REVISION":"1a2b3c4d",`), false},
	} {
		t.Run(name, func(t *testing.T) {
			w := deployed(t, v1alpha1.MethodCrossover, 2)
			other := w.put(c.id, c.definition, 3)
			if c.loseStore {
				w.ro.Status = v1alpha1.RolloutStatus{}
			}
			w.rounds(5)
			w.define(2)
			w.finish()
			w.expectDegraded(v1alpha1.ReasonForeignApp, "pacer did not make "+c.id)
			if w.app(other.ID) == nil || len(other.Tasks) != 3 {
				t.Fatalf("%s was changed", other.ID)
			}
			w.request(v1alpha1.ActionTakeOver)
			w.finish()
			w.expectOnly(w.ro.Status.Stable.App, 2)
			w.expectCounts(0, 5)
		})
	}
}

func TestAnIDThatIsUsedAgainJustAfterItsAppWasDeletedIsForeign(t *testing.T) {
	w := newWorld(t, v1alpha1.MethodCrossover, 1)
	w.put("/web", definition(0), 1)
	for i := 0; i < 20 && w.app("/web") != nil; i++ {
		w.round()
	}
	w.put("/web", definition(0), 1)
	w.finish()
	w.expectDegraded(v1alpha1.ReasonForeignApp, "/web")
	w.expectCounts(0, 1)
}

func TestWithNoRoomAnOldVersionThatNeverGotReadyIsStillReplaced(t *testing.T) {
	for _, fields := range []string{upgrade(0.75, 0), upgrade(1, 0), upgrade(0.75, 1) + `,"requirePorts":true`} {
		w := deployed(t, v1alpha1.MethodCrossover, 4)
		old := w.apps[0]
		old.Deployments = []workload.DeploymentRef{{ID: "d"}}
		for _, task := range old.Tasks[:3] {
			old.ReadinessCheckResults = append(old.ReadinessCheckResults, workload.ReadinessResult{TaskID: task.ID})
			w.down[task.ID] = true
		}
		w.round()
		w.ro.Spec.App.Raw, w.outage, w.full = []byte(with(2, fields)), true, true
		w.rounds(5)
		w.expectCounts(0, 3)
		w.full = false
		if least, _ := w.watch(); least != 1 {
			t.Errorf("with %s, %d served", fields, least)
		}
	}
}

func TestConditionsTakeTheirTimeFromTheFacts(t *testing.T) {
	w := newWorld(t, v1alpha1.MethodCrossover, 1)
	for _, plan := range []*Plan{w.next(), Stall(&w.ro, w.now, v1alpha1.ReasonConflict, "taken")} {
		if c := plan.Status.Conditions; len(c) != 2 || !c[0].LastTransitionTime.Time.Equal(w.now) || !c[1].LastTransitionTime.Time.Equal(w.now) {
			t.Errorf("at %s the conditions are %+v", w.now, c)
		}
	}
}
