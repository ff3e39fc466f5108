package rollout

import (
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

func TestWaitingInstancesCostNoRunningTask(t *testing.T) {
	for _, version := range []string{"1.4", "1.11"} {
		t.Run(version, func(t *testing.T) {
			w := newWorld(t, marathonsim.Options{Version: version})
			w.start("crossover", 3)
			id := w.sim.AppIDs()[0]
			w.occupy(w.sim.Tasks(id)...)
			w.sim.Hold(id, marathonsim.Hold{Unplaced: true})
			w.must(w.sim.Scale(id, 5))
			w.must(w.source.Relist(t.Context()))
			w.await("2 waiting instances")

			w.define(web(2, 3))
			w.await("waits for open connections")
			if left := len(w.sim.Tasks(id)); left != 3 {
				t.Errorf("%d of the 3 busy tasks are left", left)
			}
			w.locked(func() { clear(w.busy) })
			w.reach(complete)
			w.expect(2, 3)
		})
	}
}

func TestAnAppWithAPersistentVolumeIsLeftAlone(t *testing.T) {
	w := newWorld(t, marathonsim.Options{})
	running := web(0, 1)
	running.Fields["container"] = map[string]any{
		"type": "MESOS", "volumes": []map[string]any{{"containerPath": "data", "persistent": map[string]int{"size": 1}}},
	}
	running.Fields["cmd"] = "serve"
	w.must(w.sim.Deploy(running))
	w.until("the service", func() bool { return len(w.members()) == 1 })
	w.create("web", "downthenup", web(1, 1))
	w.await(`the persistent volume "data"`)
	if writes := w.writes(); len(writes) > 0 || len(w.sim.Volumes(running.ID)) != 1 {
		t.Errorf("wrote %v", writes)
	}
}

func TestDownThenUpKillsNothingForADefinitionThatMarathonRefuses(t *testing.T) {
	w := newWorld(t, marathonsim.Options{})
	w.start("downthenup", 2)
	bad := web(2, 2)
	bad.Fields["cpus"] = -1
	w.define(bad)
	w.reach(stalled)
	w.expect(1, 2)
}

func TestAForbiddenKillNamesTheRightThatItNeeds(t *testing.T) {
	w := newWorld(t, marathonsim.Options{Version: "1.7", UpdatePrefix: "/shop/"})
	w.start("crossover", 2)
	w.must(w.sim.Deploy(marathonsim.App{ID: "/z"}))
	w.locked(func() {
		w.fault = func(marathonsim.Request) marathonsim.Fault {
			clear(w.kills) // A refused kill is asked for again.
			return marathonsim.Fault{}
		}
	})
	w.edit(func(ro *v1alpha1.Rollout) { ro.Spec.Instances = new(int32(1)) })
	w.await("403")
	if message := w.ready("web").Message; !strings.Contains(message, "the right to update every app") {
		t.Errorf("the message is %q", message)
	}
}
