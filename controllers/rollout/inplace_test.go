package rollout

import (
	"fmt"
	"maps"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

type fields = map[string]any

var (
	ownVolume = fields{"cmd": "serve", "container": fields{
		"type": "MESOS", "volumes": []fields{{"containerPath": "data", "mode": "RW", "persistent": fields{"size": 1}}},
	}}
	ownSecret = fields{"secrets": fields{"key": fields{"source": "shop/web/key"}}}
)

// tied is a world whose app was made by a plain POST, cannot be copied, and has been adopted.
type tied struct {
	*world
	fields  fields
	size    int
	first   []marathonsim.Task
	volumes []string
}

func newTied(t *testing.T, options marathonsim.Options, extra fields, size int) *tied {
	options.Quirks.SecretFolders = true
	w := &tied{world: newWorld(t, options), fields: extra, size: size}
	w.must(w.sim.Deploy(w.version(1)))
	w.first, w.volumes = w.sim.Tasks("/shop/web"), w.sim.Volumes("/shop/web")
	w.create("web", v1alpha1.MethodCrossover, w.version(1))
	w.edit(func(ro *v1alpha1.Rollout) { ro.Spec.IDPolicy = v1alpha1.IDKeep })
	w.reach(complete)
	if writes := w.writes(); len(writes) > 0 {
		t.Fatalf("the adoption wrote %v", writes)
	}
	return w
}

func (w *tied) version(n int) marathonsim.App {
	app := web(n, w.size)
	maps.Copy(app.Fields, w.fields)
	return app
}

// left counts the first tasks that Marathon has not begun to kill.
func (w *tied) left() (n int) {
	for _, task := range w.sim.Tasks("/shop/web") {
		if !task.Dying && slices.ContainsFunc(w.first, func(first marathonsim.Task) bool { return first.ID == task.ID }) {
			n++
		}
	}
	return n
}

func (w *tied) expectLeft(n int) {
	w.Helper()
	if left := w.left(); left != n {
		w.Fatalf("%d of the first tasks are left, want %d: %s", left, n, w.ready("web").Message)
	}
}

// expectAtRest checks that the one app runs this version on the volumes that it began with.
func (w *tied) expectAtRest(version int) {
	w.Helper()
	w.expect(version, w.size)
	var used []string
	for _, task := range w.sim.Tasks("/shop/web") {
		if task.Volume != "" {
			used = append(used, task.Volume)
		}
	}
	if !slices.Equal(slices.Sorted(slices.Values(used)), slices.Sorted(slices.Values(w.volumes))) ||
		!slices.Equal(w.sim.Volumes("/shop/web"), w.volumes) {
		w.Errorf("the tasks use %v of %v, and began with %v", used, w.sim.Volumes("/shop/web"), w.volumes)
	}
	if status := w.rollout("web").Status; status.InPlace != nil || len(status.Draining) > 0 || slices.Contains(w.writes(), "POST /v2/apps") {
		w.Errorf("it is left with %+v and %v, after %v", status.InPlace, status.Draining, w.writes())
	}
}

// awaitBadTasks waits until Marathon has launched so many tasks of the new version, and pacer waits for it.
func (w *tied) awaitBadTasks(n int) {
	w.Helper()
	w.until("the new tasks", func() bool {
		return len(w.sim.Tasks("/shop/web"))-w.left() == n && strings.Contains(w.ready("web").Message, fmt.Sprint(n, " failing a health check"))
	})
}

func isUpdate(r marathonsim.Request) bool { return r.Query.Get("partialUpdate") == "false" }

func (w *tied) failUpdates(fault marathonsim.Fault, times int) {
	w.locked(func() {
		w.fault = func(r marathonsim.Request) marathonsim.Fault {
			if !isUpdate(r) || times == 0 {
				return marathonsim.Fault{}
			}
			times--
			return fault
		}
	})
}

func TestInPlaceDrainsWhatGoesFirst(t *testing.T) {
	for _, c := range []struct {
		marathon     string
		method       v1alpha1.Method
		size, spared int
	}{{"1.11", "crossover", 1, 0}, {"1.11", "crossover", 4, 2}, {"1.4", "crossover", 4, 2}, {"1.11", "downthenup", 2, 0}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			w := newTied(t, marathonsim.Options{Version: c.marathon}, ownVolume, c.size)
			w.occupy(w.first...)
			w.edit(func(ro *v1alpha1.Rollout) { ro.Spec.Method = c.method })
			w.define(w.version(2))
			w.await("waits for open connections")
			status := w.rollout("web").Status
			if len(w.writes()) > 0 || len(status.Draining) != c.size-c.spared || int(status.InPlace.LeastServing) != c.spared || status.Happy != 0 {
				t.Fatalf("wrote %v with the status %+v", w.writes(), status)
			}

			w.sim.Hold("/", marathonsim.Hold{Unhealthy: true})
			w.locked(func() { clear(w.busy) })
			w.awaitBadTasks(c.size - c.spared)
			w.expectLeft(c.spared)
			for _, task := range w.sim.Tasks("/shop/web") {
				if slices.ContainsFunc(status.Draining, func(d v1alpha1.DrainingTask) bool { return d.TaskID == task.ID }) {
					t.Errorf("%s was drained, and another task was killed", task.ID)
				}
			}
			w.must(w.sim.Release("/"))
			w.reach(complete)
			w.expectAtRest(2)

			w.request(v1alpha1.ActionUndo)
			w.reach(v1alpha1.PhaseRolledBack)
			w.expectAtRest(1)
		})
	}
}

// Marathon would take the oldest tasks first, which are the ones that serve.
func TestInPlaceAnAbortSparesTheTasksThatServe(t *testing.T) {
	surging := fields{"upgradeStrategy": fields{"minimumHealthCapacity": 0.5, "maximumOverCapacity": 0.5}}
	maps.Copy(surging, ownSecret)
	for name, c := range map[string]struct {
		fields      fields
		spared, bad int
	}{"volumes": {ownVolume, 2, 2}, "a secret": {ownSecret, 4, 4}, "some surge": {surging, 2, 4}} {
		t.Run(name, func(t *testing.T) {
			w := newTied(t, marathonsim.Options{}, c.fields, 4)
			w.sim.Hold("/", marathonsim.Hold{Unhealthy: true})
			w.define(w.version(2))
			w.awaitBadTasks(c.bad)
			w.until("the stall", func() bool {
				w.skew += time.Hour
				return w.ready("web").Reason == v1alpha1.ReasonDeadlineExceeded
			})

			w.sim.Hold("/", marathonsim.Hold{Staging: true})
			w.request(v1alpha1.ActionAbort)
			w.until("the earlier definition", func() bool {
				app, _ := w.sim.App("/shop/web")
				return strings.Contains(string(app.JSON), `"VERSION":"1"`) && strings.Contains(w.ready("web").Message, "not running")
			})
			w.expectLeft(c.spared)
			w.must(w.sim.Release("/"))
			w.reach(v1alpha1.PhaseRolledBack)
			w.expectAtRest(1)
		})
	}
}

func TestInPlaceGoesBackAtTheDeadline(t *testing.T) {
	w := newTied(t, marathonsim.Options{}, ownVolume, 1)
	w.sim.Hold("/", marathonsim.Hold{Unhealthy: true})
	w.edit(func(ro *v1alpha1.Rollout) {
		ro.Spec.OnDeadline, ro.Spec.ProgressDeadline = v1alpha1.DeadlineRollback, &metav1.Duration{Duration: time.Hour}
	})
	w.define(w.version(2))
	w.awaitBadTasks(1)
	w.sim.Hold("/", marathonsim.Hold{})
	w.skew += 2 * time.Hour
	w.reach(v1alpha1.PhaseRolledBack)
	w.expectAtRest(1)
}

func TestInPlaceGivesBackWhatARefusedDefinitionTook(t *testing.T) {
	for size, left := range map[int]int{1: 1, 4: 2} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			w := newTied(t, marathonsim.Options{}, ownVolume, size)
			w.failUpdates(marathonsim.Fault{Status: http.StatusUnprocessableEntity}, 1)
			w.define(w.version(2))
			w.reach(stalled)
			w.until("every task to serve", func() bool { return len(w.members()) == size && len(w.service().Spec.Drain) == 0 })
			w.expect(1, size)
			w.expectLeft(left)
			w.request(v1alpha1.ActionRetry)
			w.reach(complete)
			w.expectAtRest(2)
		})
	}
}

func TestInPlaceEndsTheOutageIfMarathonTakesNoUpdate(t *testing.T) {
	w := newTied(t, marathonsim.Options{}, ownVolume, 1)
	w.failUpdates(marathonsim.Fault{Status: http.StatusForbidden}, -1)
	w.define(w.version(2))
	w.await("403")
	w.skew += time.Minute
	w.await("get their traffic back")
	if ready := w.ready("web"); len(w.service().Spec.Drain) > 0 || !strings.Contains(ready.Message, "403") {
		t.Errorf("the drains are %v: %s", w.service().Spec.Drain, ready.Message)
	}
	w.expectLeft(1)
	w.failUpdates(marathonsim.Fault{}, 0)
	w.request(v1alpha1.ActionRetry)
	w.reach(complete)
	w.expectAtRest(2)
}

func TestInPlaceAPauseOrAbortEndsTheFirstDrain(t *testing.T) {
	w := newTied(t, marathonsim.Options{}, ownVolume, 1)
	w.occupy(w.first...)
	w.define(w.version(2))
	w.await("waits for open connections")
	w.edit(func(ro *v1alpha1.Rollout) { ro.Spec.Paused = true })
	w.until("the traffic to return", func() bool { return len(w.service().Spec.Drain) == 0 })
	w.edit(func(ro *v1alpha1.Rollout) { ro.Spec.Paused = false })
	w.await("waits for open connections")
	w.request(v1alpha1.ActionAbort)
	w.reach(v1alpha1.PhaseRolledBack)
	w.expectAtRest(1)
	w.expectLeft(1)
}

func TestInPlaceRefusesBeforeAnyDrain(t *testing.T) {
	w := newTied(t, marathonsim.Options{}, ownVolume, 2)
	bigger := w.version(2)
	bigger.Fields["mem"] = 4096
	w.define(bigger)
	w.await("refuses to change mem")
	w.edit(func(ro *v1alpha1.Rollout) { ro.Spec.Method = v1alpha1.MethodCanary })
	w.define(w.version(2))
	w.await("the method canary needs a copy")
	if len(w.writes())+len(w.service().Spec.Drain) > 0 {
		t.Errorf("wrote %v", w.writes())
	}
}

func TestInPlaceAnUpdateMayGetNoAnswer(t *testing.T) {
	for name, fault := range map[string]marathonsim.Fault{"the reply is lost": marathonsim.LoseReply, "the request is lost": {Reset: true}} {
		t.Run(name, func(t *testing.T) {
			w := newTied(t, slowKills, ownVolume, 2)
			w.failUpdates(fault, 1)
			w.define(w.version(2))
			w.finish()
			w.expectAtRest(2)
			for _, task := range w.sim.Tasks("/shop/web") {
				if app, _ := w.sim.App("/shop/web"); !strings.Contains(string(app.JSON), `"lastConfigChangeAt":"`+task.Version) {
					t.Errorf("%s was not started by the update", task.ID)
				}
			}
		})
	}
}

func TestInPlaceSurvivesARestartAtEveryStep(t *testing.T) {
	const period = 4
	for _, size := range []int{1, 2} {
		for offset := range period {
			t.Run(fmt.Sprint(size, "/", offset), func(t *testing.T) {
				w := newTied(t, slowKills, ownVolume, size)
				writes, crashes := offset, 0
				w.around = func(write func() error) error {
					err := write()
					if writes++; writes%period == 0 {
						crashes++
						runtime.Goexit()
					}
					return err
				}
				w.define(w.version(2))
				w.finish()
				w.expectAtRest(2)
				w.expectLeft(0)
				if crashes == 0 {
					t.Error("it never died")
				}
			})
		}
	}
}

// An unchanged definition restarts nothing in Marathon, so pacer drains and kills every task itself.
func TestInPlaceARestartRequestReplacesEveryTask(t *testing.T) {
	for name, c := range map[string]struct {
		fields fields
		size   int
	}{"one volume": {ownVolume, 1}, "volumes": {ownVolume, 4}, "a secret": {ownSecret, 2}} {
		t.Run(name, func(t *testing.T) {
			w := newTied(t, marathonsim.Options{}, c.fields, c.size)
			w.request(v1alpha1.ActionRestart)
			w.reach(complete)
			w.expectAtRest(1)
			w.expectLeft(0)
			if len(w.kills) != c.size {
				t.Errorf("pacer drained and killed %v", w.kills)
			}
		})
	}
}

func TestInPlaceFinishesACancelledRestart(t *testing.T) {
	w := newTied(t, marathonsim.Options{}, ownVolume, 4)
	w.sim.Hold("/", marathonsim.Hold{Unhealthy: true})
	w.define(w.version(2))
	w.awaitBadTasks(2)
	running, err := w.api.Deployments(t.Context())
	w.must(err)
	cancel, err := http.NewRequestWithContext(t.Context(), http.MethodDelete, w.sim.URL()+"/v2/deployments/"+running[0].ID+"?force=true", nil)
	w.must(err)
	answer, err := http.DefaultClient.Do(cancel)
	w.must(err)
	w.must(answer.Body.Close())
	w.must(w.sim.Release("/"))
	w.reach(complete)
	w.expectAtRest(2)
	w.expectLeft(0)
}
