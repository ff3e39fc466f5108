package strategy

import (
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// undone is a world that went back from version 2, and the app of version 1.
func undone(t *testing.T) (w *world, good string) {
	w = deployed(t, v1alpha1.MethodCrossover, 2)
	good = w.ro.Status.Stable.App
	w.define(2)
	w.finish()
	w.request(v1alpha1.ActionUndo)
	w.round()
	return w, good
}

func TestOnlyARetryBringsAnUndoneVersionBack(t *testing.T) {
	settle := func(w *world) { w.until(v1alpha1.PhaseRolledBack) }
	for name, c := range map[string]struct {
		before func(*world)
		action v1alpha1.RolloutAction
	}{
		"a second undo":        {settle, v1alpha1.ActionUndo},
		"an abort of the undo": {func(*world) {}, v1alpha1.ActionAbort},
		"an undo once the manifest is mended": {func(w *world) {
			settle(w)
			w.define(1)
			w.finish()
		}, v1alpha1.ActionUndo},
		"an undo after an aborted mend": {func(w *world) {
			settle(w)
			w.define(3)
			w.round()
			w.request(v1alpha1.ActionAbort)
			w.rounds(20)
		}, v1alpha1.ActionUndo},
		"an undo of what version 1 of the format stored": {func(w *world) {
			settle(w)
			w.ro.Status.Previous.GivenUp = false
			w.round()
			w.define(1)
			w.finish()
		}, v1alpha1.ActionUndo},
	} {
		t.Run(name, func(t *testing.T) {
			w, good := undone(t)
			c.before(w)
			w.request(c.action)
			if answer := w.round().Status.LastRequest; answer.Accepted {
				t.Errorf("it was accepted: %s", answer.Message)
			}
			w.rounds(20)
			w.expectOnly(good, 2)
		})
	}
}

func TestARepeatedUndoGoesNoFurtherBack(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 2)
	w.define(2)
	w.finish()
	good := w.ro.Status.Stable.App
	w.define(3)
	w.round()
	for range 2 {
		w.request(v1alpha1.ActionUndo)
		w.rounds(20)
	}
	w.expectOnly(good, 2)
}

// restore puts a spec back as pacer restore does, on a store that was lost.
func (w *world) restore(version int, instances int32) {
	w.ro.Annotations = map[string]string{v1alpha1.RestoredAnnotation: "true"}
	w.ro.Status, w.ro.Spec.Instances = v1alpha1.RolloutStatus{}, &instances
	w.define(version)
	w.rounds(20)
}

func TestARestoredRolloutChangesNothingUnasked(t *testing.T) {
	for name, saved := range map[string]struct {
		version int
		size    int32
	}{"another version": {2, 3}, "fewer tasks": {1, 1}, "more tasks": {1, 5}, "no tasks": {1, 0}} {
		t.Run(name, func(t *testing.T) {
			w := deployed(t, v1alpha1.MethodCrossover, 3)
			running := w.ro.Status.Stable.App
			w.restore(saved.version, saved.size)
			w.expect(v1alpha1.PhaseStalled, v1alpha1.ReasonRestored, running+" with 3 tasks")
			for _, action := range []v1alpha1.RolloutAction{v1alpha1.ActionAbort, v1alpha1.ActionUndo, v1alpha1.ActionRestart} {
				w.request(action)
				w.rounds(5)
			}
			if w.expectOnly(running, 3); len(w.killed) > 0 || len(w.service.Spec.Drain) > 0 {
				t.Errorf("killed %v and drained %v", w.killed, w.service.Spec.Drain)
			}

			w.request(v1alpha1.ActionRetry)
			w.finish()
			w.expectOnly(w.ro.Status.Target.App, int(saved.size))
		})
	}
}

func TestARestoredRolloutGoesOnOnceItAsksForWhatRuns(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 3)
	w.restore(1, 3)
	w.expect(v1alpha1.PhaseComplete, v1alpha1.ReasonComplete, "runs 3 tasks")

	w.restore(1, 2)
	w.ro.Spec.Instances = new(int32(3))
	w.finish()
	if len(w.killed) > 0 {
		t.Errorf("killed %v", w.killed)
	}
}

func TestARestoreBringsNoDeletedAppBack(t *testing.T) {
	w := newWorld(t, v1alpha1.MethodCrossover, 2)
	w.restore(1, 2)
	if w.expect(v1alpha1.PhaseStalled, v1alpha1.ReasonRestored, "no such app"); len(w.apps) > 0 {
		t.Errorf("made %s", w.apps[0].ID)
	}
}

func TestADefinitionCopiedFromAStatusIsRefused(t *testing.T) {
	if _, err := Parse([]byte(`{"id":"web","env":"rolloutenv:00"}`)); err == nil || !strings.Contains(err.Error(), "env") {
		t.Errorf("got %v", err)
	}
}

func TestADeployThatFollowsARestoreAtOnceGoesAhead(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 3)
	w.ro.Annotations = map[string]string{v1alpha1.RestoredAnnotation: "true", v1alpha1.AskedAnnotation: "true"}
	w.ro.Status = v1alpha1.RolloutStatus{}
	w.define(2)
	w.finish()
	if w.expectOnly(w.ro.Status.Target.App, 3); len(w.killed) != 3 {
		t.Errorf("killed %v, want the three old tasks", w.killed)
	}
}
