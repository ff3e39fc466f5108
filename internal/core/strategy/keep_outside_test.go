package strategy

import (
	"slices"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

func (w *world) deleteOutside() {
	w.outage = true
	w.apps = slices.DeleteFunc(slices.Clone(w.apps), hasID("/web"))
}

func TestKeepLeavesADeletedAppDeleted(t *testing.T) {
	orders := map[int]func(*world){
		1: func(w *world) { w.request(v1alpha1.ActionRetry) },
		2: func(w *world) { w.define(2) },
	}
	for version, order := range orders {
		w := keeping(t, "crossover", 3)
		w.deleteOutside()
		w.forbidWrites()
		w.rounds(3)
		w.expect(v1alpha1.PhaseStalled, v1alpha1.ReasonChangedInMarathon, "someone else deleted /web")
		if !DeletedOutside(&w.ro.Status) || w.ro.Status.Happy > 0 {
			t.Fatalf("the status does not show the app gone: %+v", w.ro.Status)
		}
		if preview, err := PreviewOf(&w.ro, w.opts, w.now); err != nil || preview.Exists || preview.App != "/web" {
			t.Fatalf("a dry run gives %+v, %v", preview, err)
		}

		w.beforeWrites = nil
		order(w)
		w.step(1) // The order outlasts a crash before the write.
		w.finish()
		w.expectOwn(version, 3)
		w.expectOutside("", "")
	}
}

func TestKeepForgetsNoUndoWhileTheAppIsMissing(t *testing.T) {
	w := keeping(t, "crossover", 2)
	w.define(2)
	w.finish()
	w.request(v1alpha1.ActionUndo)
	w.until(v1alpha1.PhaseRolledBack)
	apps := w.apps
	w.deleteOutside()
	w.forbidWrites()
	w.rounds(2)
	w.apps = apps
	w.until(v1alpha1.PhaseRolledBack)
	w.expectOwn(1, 2)
}

func TestKeepSaysWhyItCreatesADeletedAppAgain(t *testing.T) {
	w := keeping(t, "crossover", 3)
	w.ro.Labels = map[string]string{v1alpha1.AppFilesLabel: "true"}
	w.deleteOutside()
	w.finish()
	w.expectOwn(1, 3)
	w.expectOutside(v1alpha1.ReasonUndone, "deleted /web in Marathon; pacer undoes that, as an app file owns the app")

	for step := 2; step < 14; step++ {
		w = keeping(t, "crossover", 4)
		w.define(2)
		w.rounds(step)
		if len(w.apps) == 1 {
			continue
		}
		w.deleteOutside()
		w.finish()
		w.expectOwn(2, 4)
		w.expectOutside(v1alpha1.ReasonUndone, "deleted /web in Marathon; pacer undoes that, as a deploy was under way")
	}
}

func TestKeepRemembersStaleTasksThroughAnEmptyListing(t *testing.T) {
	w := keeping(t, "crossover", 4)
	w.define(2)
	for i := 0; w.updates == 0 && i < 100; i++ {
		w.round()
	}
	own := w.app("/web")
	tasks := own.Tasks
	own.Tasks = nil
	w.step(allEffects)
	own.Tasks = tasks
	w.step(allEffects)
	for _, task := range tasks {
		if !w.drained(task.ID) {
			t.Fatalf("%s has its traffic back while Marathon replaces it", task.ID)
		}
	}
	w.finish()
	w.expectOwn(2, 4)
}

func TestKeepIsChosenBesideAnAppThatIsNoVersion(t *testing.T) {
	w := posted(t, "crossover", 2)
	w.apps = append(w.apps, &workload.App{ID: "/web-admin"})
	in := newIntent(&w.ro, w.facts(), w.opts)
	in.status.App = "/web"
	if policy := in.askedIDPolicy(); policy != v1alpha1.IDKeep {
		t.Fatalf("got %s", policy)
	}
}

func TestKeepResetsWhatAnOldMarathonWouldKeep(t *testing.T) {
	w := keeping(t, "crossover", 1)
	in := newIntent(&w.ro, w.facts(), w.opts)
	in.PartialUpdates = true
	in.status.Stable.Definition.Raw = []byte(with(1, upgrade(0.5, 0)+`,"gpus":1,"secrets":{"a":{"source":"a"}},"storeUrls":["u"]`))
	data, err := in.renderOwn(in.status.Target, 1)
	for _, want := range []string{`"maximumOverCapacity":1`, `"gpus":0`, `"secrets":{}`, `"storeUrls":[]`} {
		if err != nil || !strings.Contains(string(data), want) {
			t.Errorf("want %s in %s (%v)", want, data, err)
		}
	}
	in.status.Stable.Definition.Raw = []byte(with(1, `"taskKillGracePeriodSeconds":5`))
	if _, err := in.renderOwn(in.status.Target, 1); err == nil || !strings.Contains(err.Error(), "cannot remove taskKill") {
		t.Errorf("got %v", err)
	}
}

func TestKeepHoldsSomeoneElsesSizeThroughATurnOfTheDefaults(t *testing.T) {
	w := keeping(t, "crossover", 2)
	w.shareMem(1)
	w.giveTurn()
	w.finish()
	w.scaleOutside(5)
	w.finish()
	w.shareMem(2)
	w.giveTurn()
	w.finish()
	w.expectDefaults(current, 1, 2)
	w.expectOwn(1, 5)
	w.expectOutside(v1alpha1.ReasonRespected, "scaled /web to 5 tasks")

	w.define(2)
	w.finish()
	w.expectOwn(2, 2)
}
