package strategy

import (
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// loseStore makes the Rollout anew, and checks that it leaves its one app alone.
func (w *world) loseStore(state v1alpha1.DefaultsState) {
	w.t.Helper()
	app, killed := string(w.apps[0].ID), len(w.killed)
	w.ro.Status = v1alpha1.RolloutStatus{}
	w.rounds(10)
	w.expect(v1alpha1.PhaseComplete, v1alpha1.ReasonComplete, app)
	w.expectOnly(app, 2)
	w.expectCounts(0, killed)
	if d := w.ro.Status.Defaults; d == nil || d.State != state {
		w.t.Fatalf("the defaults are %+v, want %s", d, state)
	}
}

func TestAfterALostStoreChangedDefaultsStillWaitForATurn(t *testing.T) {
	for name, c := range map[string]struct {
		act          func(*world)
		version, mem int
	}{
		"a turn":    {(*world).giveTurn, 1, 2},
		"a deploy":  {func(w *world) { w.define(2) }, 2, 2},
		"a restart": {func(w *world) { w.request(v1alpha1.ActionRestart) }, 1, 2},
	} {
		t.Run("or "+name, func(t *testing.T) {
			w := sharing(t)
			w.shareMem(2)
			w.loseStore(waiting)
			if preview, err := PreviewOf(&w.ro, w.opts, w.now); err != nil || !preview.Exists {
				t.Errorf("the preview is %+v, %v", preview, err)
			}
			c.act(w)
			w.finish()
			w.expectDefaults(current, c.version, c.mem)
			w.expectCounts(0, 2)
		})
	}
}

func TestAfterALostStoreRevertedDefaultsRollNothing(t *testing.T) {
	w := sharing(t)
	w.share(`{}`)
	w.loseStore(waiting)
	w.shareMem(1)
	w.rounds(10)
	w.expectCounts(0, 0)
	if d := w.ro.Status.Defaults; d.State != current || d.FoundRevision != "" {
		t.Errorf("the defaults are %+v", d)
	}
}

func TestAfterALostStoreADeployNeedsNoTurn(t *testing.T) {
	w := sharing(t)
	w.shareMem(2)
	w.define(2)
	w.ro.Status = v1alpha1.RolloutStatus{}
	w.finish()
	w.expectDefaults(current, 2, 2)
}

func TestALostStoreAndAForgottenFlagStripNoApp(t *testing.T) {
	w := sharing(t)
	w.inputs.Defaults = Defaults{}
	w.loseStore(v1alpha1.DefaultsOff)
	w.share(`{}`)
	w.giveTurn()
	w.finish()
	w.expectCounts(0, 2)
}

func TestTheFirstDefaultsWaitForATurn(t *testing.T) {
	made := deployed(t, v1alpha1.MethodCrossover, 2)
	plain := newWorld(t, v1alpha1.MethodCrossover, 2)
	plain.write(Write{Verb: Create, App: "/web", Definition: []byte(strings.Replace(definition(0), `"web"`, `"/web","instances":2`, 1))})
	plain.define(0)
	for version, w := range []*world{plain, made} {
		w.shareMem(1)
		w.loseStore(waiting)
		w.giveTurn()
		w.finish()
		w.expectDefaults(current, version, 1)
	}
}

func TestDefaultsThatWereKeptWithoutTheFlagAreNotTheLastGood(t *testing.T) {
	w := sharing(t)
	w.shareMem(2)
	w.round()
	for _, watched := range []bool{false, true} {
		w.inputs.Defaults = Defaults{Watched: watched}
		w.round()
	}
	if newest := NewestDefaults([]v1alpha1.Rollout{w.ro}); newest.Values != nil {
		t.Errorf("%s would be spread to every app", newest.Values)
	}
}
