package appfiles

import (
	"os"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

func TestNothingIsPrunedUnasked(t *testing.T) {
	for want, set := range map[string]func(*Options){
		"--prune is off":   func(o *Options) { o.Prune = false },
		"--dry-run":        func(o *Options) { o.DryRun = true },
		"--rollout-prefix": func(o *Options) { o.Prefixes = []string{"/shop"} },
	} {
		w := newWorld(t, true, "a")
		w.drop("a")
		set(&w.opts)
		w.restart()
		w.later()
		w.has("a")
		w.notes("a", want)
	}

	w := newWorld(t, true, "a")
	w.drop("a")
	w.write("moved.json", `{"id": "/a", "cmd": `)
	w.later()
	w.notes("a", "moved.json:1: bad JSON")
	w.must(os.RemoveAll(w.opts.Dir))
	w.later()
	w.has("a")
	w.says("health", w.health.Error(), "no such file or directory")
}

func TestPruneDrainsFirst(t *testing.T) {
	w := newWorld(t, true, "a", "b", "c")
	w.drop("a", "b")
	w.restart()
	w.has("a b c")
	w.later()
	w.has("-a -b c")
	w.opts.Prune = false
	w.restart()
	w.notes("a", "its tasks are drained")
	w.opts.Prune = true
	w.restart()
	w.define("b")
	app := &workload.App{Instances: 1}
	w.apps["/a-1"] = app
	w.later()
	w.has("-a b c")
	w.notes("b", "")

	ro := w.rollout("a")
	ro.Status = v1alpha1.RolloutStatus{ObservedGeneration: ro.Generation, Phase: v1alpha1.PhaseComplete, Versions: []v1alpha1.VersionStatus{{App: "/a-1"}}}
	w.must(w.store.Status().Update(t.Context(), ro))
	w.pass()
	w.has("-a b c") // Marathon's own word counts.
	app.Instances = 0
	w.restart()
	w.has("b c")
	if len(w.apps) > 0 {
		t.Error("the app is still in Marathon")
	}
}

func TestAnAppWithABadLabelIsPrunedOnceDrained(t *testing.T) {
	w := newWorld(t, true, "a", "b")
	w.drop("a")
	w.later()
	for tasks := int32(1); tasks >= 0; tasks-- {
		w.has("-a b")
		ro := w.rollout("a")
		ro.Status = v1alpha1.RolloutStatus{
			ObservedGeneration: ro.Generation, Phase: v1alpha1.PhaseStalled, Target: &v1alpha1.Revision{Name: "1"}, Instances: tasks,
			Conditions: []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, Reason: v1alpha1.ReasonInvalidLabel}},
		}
		w.must(w.store.Status().Update(t.Context(), ro))
		w.pass()
	}
	w.has("b")
}

func TestTheGuardHoldsManyPrunes(t *testing.T) {
	w := newWorld(t, true, "a", "b", "c", "d")
	w.drop("a", "b", "c")
	w.later()
	w.has("a b c d")
	w.notes("a", "pacer release")
	w.define("a", "b", "c")
	if w.pass(); w.hold() != nil {
		t.Fatal("the hold outlived its cause")
	}

	w.drop("a", "b", "c")
	w.later()
	seen := w.hold().ID
	w.restart()
	w.says("the hold", w.hold().ID, seen)
	w.drop("d")
	w.release(seen)
	w.later()
	w.has("a b c d") // Nobody has seen that d would go too.
	w.define("d")
	w.pass()
	w.has("-a -b -c d")
	if w.hold() != nil {
		t.Error("the hold outlived its release")
	}
}

func TestAnEmptyTreeIsAlwaysHeld(t *testing.T) {
	w := newWorld(t, true, "a")
	w.drop("a")
	w.later()
	w.restart()
	w.later()
	w.has("a")
	w.notes("a", "pacer release")
	w.writes(0)
	w.release(w.hold().ID)
	w.pass()
	w.has("-a")
}

func TestALastInstanceDeletedInPlaceIsPruned(t *testing.T) {
	w := newWorld(t, true)
	w.write(shop, "web: {cmd: run}\nworker: {cmd: work}\n")
	w.pass()
	w.write(shop, "web: {cmd: run}\n")
	w.pass()
	w.has("shop.web shop.worker")
	w.later()
	w.has("shop.web -shop.worker")
	w.must(w.health)
}

func TestARolloutThatAFileStillNamesIsNotPruned(t *testing.T) {
	w := newWorld(t, true, "a")
	twin := w.rollout("a")
	twin.Name, twin.UID, twin.ResourceVersion = "twin", "", ""
	w.must(w.store.Create(t.Context(), twin))
	w.write("x.yaml", manifest("{name: x}", "/old"))
	w.pass()
	w.write("x.yaml", manifest("{name: x}", "/new"))
	w.later()
	w.has("a twin x")
	w.notes("twin", "/a has two Rollouts, a and twin")
	w.notes("x", "the Rollout x is for the app /old")
	w.writes(0)

	w.write("x.yaml", manifest("{name: z}", "/new"))
	w.later()
	w.has("a twin -x z")
}
