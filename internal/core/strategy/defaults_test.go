package strategy

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

const (
	current = v1alpha1.DefaultsCurrent
	waiting = v1alpha1.DefaultsWaiting
	rolling = v1alpha1.DefaultsRolling
	held    = v1alpha1.DefaultsHeld
)

func (w *world) share(values string) {
	w.inputs.Defaults = Defaults{Watched: true, Values: []byte(values), ReadAt: w.now}
}

func (w *world) shareMem(mem int) { w.share(fmt.Sprintf(`{"mem":%d}`, mem)) }

// giveTurn offers a turn for one pass, whether or not the Rollout waits for one.
func (w *world) giveTurn() {
	w.t.Helper()
	w.round()
	w.inputs.Defaults.Turn = true
	w.round()
	w.inputs.Defaults.Turn = false
}

// expectDefaults checks the state, and the version and default of the target.
func (w *world) expectDefaults(state v1alpha1.DefaultsState, version, mem int) {
	w.t.Helper()
	d, target := w.ro.Status.Defaults, string(w.ro.Status.Target.Definition.Raw)
	if d.State != state || !strings.Contains(target, fmt.Sprintf(`"serve %d"`, version)) || !strings.Contains(target, fmt.Sprintf(`"mem":%d,`, mem)) {
		w.t.Fatalf("want %s with version %d and mem %d, got %s (%s) with %s", state, version, mem, d.State, d.Message, target)
	}
}

// sharing has version 1 complete with a default mem of 1.
func sharing(t *testing.T) *world {
	w := newWorld(t, v1alpha1.MethodCrossover, 2)
	w.ro.Spec.ProgressDeadline = duration(20 * time.Second)
	w.shareMem(1)
	w.finish()
	w.expectDefaults(current, 1, 1)
	return w
}

// inBadTurn is in a turn whose tasks, with a default mem of 2, never start.
func inBadTurn(t *testing.T) *world {
	w := sharing(t)
	w.stuck = true
	w.shareMem(2)
	w.giveTurn()
	w.rounds(2)
	w.expectDefaults(rolling, 1, 2)
	return w
}

func TestTheAppWinsOverItsDefaults(t *testing.T) {
	for _, c := range []struct{ defaults, app, want string }{
		{`{"env":{"A":"1","B":"1"},"mem":1}`, `"env":{"B":"2","C":"2"}`, `"env":{"A":"1","B":"2","C":"2"},"mem":1`},
		{`{"env":{"A":"1","B":"1"},"mem":1}`, `"env":{"A":null},"mem":null`, `"env":{"B":"1"}`},
		{`{"env":{"A":{"secret":"s"}}}`, `"env":{"A":"plain"}`, `"env":{"A":"plain"}`},
		{`{"args":["a"],"constraints":[["a","UNIQUE"]]}`, `"args":["b"],"constraints":[]`, `"args":["b"],"constraints":[]`},
		{`{"cmd":"a","fetch":[{"uri":"a"}],"portDefinitions":[{}]}`, `"args":["b"],"uris":["b"],"ports":[1]`, `"args":["b"],"uris":["b"],"ports":[1]`},
		{`{"networks":[{"mode":"host"}]}`, `"ipAddress":{}`, `"ipAddress":{}`},
		{`{"networks":[{"mode":"host"}]}`, `"container":{"docker":{"network":"BRIDGE"}}`, `"container":{"docker":{"network":"BRIDGE"}}`},
		{`{"container":{"docker":{"network":"BRIDGE","privileged":true}}}`, `"networks":[{}]`, `"networks":[{}],"container":{"docker":{"privileged":true}}`},
		{`{"fetch":[{"uri":"a"}]}`, `"uris":[]`, `"fetch":[{"uri":"a"}]`},
	} {
		var ro v1alpha1.Rollout
		ro.Spec.App.Raw = []byte(`{"id":"web",` + c.app + `}`)
		got, err := specOver(&ro, []byte(c.defaults))
		if want, _ := Parse([]byte(`{"id":"web",` + c.want + `}`)); err != nil || got.Hash != want.Hash {
			t.Errorf("%s over %s is %s, %v", c.app, c.defaults, got.canonical, err)
		}
	}
}

func TestChangedDefaultsWaitForATurn(t *testing.T) {
	w := sharing(t)
	w.shareMem(2)
	w.ro.Spec.Instances = new(int32(3))
	w.finish()
	w.expectDefaults(waiting, 1, 1)
	since := w.ro.Status.Defaults.PendingSince

	w.shareMem(3)
	if w.round(); !w.ro.Status.Defaults.PendingSince.Equal(since) {
		t.Error("a second change cost it its place in the line")
	}
	w.giveTurn()
	w.expectDefaults(rolling, 1, 3)
	w.finish()
	w.expectDefaults(current, 1, 3)
	w.expectCounts(0, 3)
}

func TestDefaultsThatChangeNothingRollNothing(t *testing.T) {
	w := sharing(t)
	for _, values := range []string{`{"mem":1,"cmd":"overridden"}`, `{"mem":2}`, `{ "mem": 1 }`} {
		w.share(values)
		w.rounds(3)
	}
	w.expectDefaults(current, 1, 1)

	w.inputs.Defaults = Defaults{Watched: true}
	w.rounds(3)
	w.expectDefaults(current, 1, 1)
	w.inputs.Defaults = Defaults{}
	w.rounds(3)
	w.expectDefaults(v1alpha1.DefaultsOff, 1, 1)

	w.ro.Status = v1alpha1.RolloutStatus{}
	w.shareMem(1)
	w.finish()
	w.expectCounts(0, 0)
}

func TestWhatReplacesEveryTaskAnywayTakesTheDefaultsAlong(t *testing.T) {
	w := sharing(t)
	w.shareMem(2)
	w.round()
	w.define(2)
	preview, err := PreviewOf(&w.ro, w.opts, w.now)
	w.round()
	w.expectDefaults(current, 2, 2)
	if err != nil || preview.Revision != w.ro.Status.Target.Name {
		t.Errorf("the preview of %s is %+v, %v", w.ro.Status.Target.Name, preview, err)
	}

	w.shareMem(3)
	w.giveTurn()
	w.expectDefaults(held, 2, 2)
	w.finish()
	w.expectDefaults(waiting, 2, 2)
	if preview, err = PreviewOf(&w.ro, w.opts, w.now); err != nil || !preview.Exists || preview.Defaults.Pending == nil {
		t.Errorf("the preview of the same spec is %+v, %v", preview, err)
	}
	w.request(v1alpha1.ActionRestart)
	w.finish()
	w.expectDefaults(current, 2, 3)
}

func TestADeployBackToTheStableVersionStartsNoOther(t *testing.T) {
	w := sharing(t)
	w.stuck = true
	w.define(2)
	w.rounds(3)
	w.shareMem(2)
	w.define(1)
	w.finish()
	w.expectDefaults(waiting, 1, 1)
	w.expectOnly(w.ro.Status.Stable.App, 2)
}

func TestABadDefaultKeepsItsPlaceUntilItIsReverted(t *testing.T) {
	w := inBadTurn(t)
	w.until(v1alpha1.PhaseStalled)
	w.expectDefaults(rolling, 1, 2)
	w.shareMem(1)
	w.finish()
	w.expectDefaults(current, 1, 1)
}

func TestABadLabelInTheDefaultsKeepsItsPlaceToo(t *testing.T) {
	w := sharing(t)
	for _, port := range []string{"none", "neither"} {
		w.share(`{"mem":1,"labels":{"F5_0_PORT":"` + port + `"}}`)
		w.giveTurn()
		w.expect(v1alpha1.PhaseStalled, v1alpha1.ReasonInvalidLabel, port)
		w.expectDefaults(rolling, 1, 1)
	}
	w.shareMem(1)
	w.finish()
	w.expectDefaults(current, 1, 1)
	w.expectCounts(0, 0)
}

func TestADeployThatStalledOnABadDefaultRecoversWithIt(t *testing.T) {
	w := sharing(t)
	w.stuck = true
	w.shareMem(2)
	w.define(2)
	w.until(v1alpha1.PhaseStalled)
	w.expectDefaults(current, 2, 2)
	w.stuck = false
	w.shareMem(1)
	w.finish()
	w.expectDefaults(current, 2, 1)
}

func TestAPauseGivesUpThePlace(t *testing.T) {
	w := inBadTurn(t)
	w.ro.Spec.Paused = true
	w.shareMem(3)
	w.giveTurn()
	w.expectDefaults(held, 1, 2)
	w.ro.Spec.Paused, w.stuck = false, false
	w.rounds(2)
	w.finish()
	w.expectDefaults(current, 1, 3)
}

func TestAnAbortedTurnStaysAborted(t *testing.T) {
	w := inBadTurn(t)
	w.request(v1alpha1.ActionAbort)
	w.until(v1alpha1.PhaseRolledBack)
	w.expectDefaults(held, 1, 1)
	w.shareMem(3)
	w.giveTurn()
	w.expectDefaults(held, 1, 1)
	w.shareMem(1)
	w.finish()
	w.expectDefaults(current, 1, 1)
}

func TestATurnThatWentBackByItselfKeepsItsPlace(t *testing.T) {
	for name, c := range map[string]struct {
		act   func(*world)
		state v1alpha1.DefaultsState
		mem   int
	}{
		"until the defaults are mended":   {func(w *world) { w.shareMem(3) }, current, 3},
		"until the defaults are reverted": {func(w *world) { w.shareMem(1) }, current, 1},
		"until a retry":                   {func(w *world) { w.request(v1alpha1.ActionRetry) }, current, 2},
		"until an abort":                  {func(w *world) { w.request(v1alpha1.ActionAbort) }, held, 1},
		"again after a pause": {func(w *world) {
			w.ro.Spec.Paused = true
			w.shareMem(3)
			w.rounds(2)
			w.ro.Spec.Paused = false
			w.round()
			w.expectDefaults(rolling, 1, 3)
		}, current, 3},
		"until a pause": {func(w *world) { w.ro.Spec.Paused = true }, held, 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := inBadTurn(t)
			w.ro.Spec.OnDeadline = v1alpha1.DeadlineRollback
			w.until(v1alpha1.PhaseRolledBack)
			w.rounds(3)
			w.expectDefaults(rolling, 1, 1)
			w.stuck = false
			c.act(w)
			w.rounds(20)
			w.expectDefaults(c.state, 1, c.mem)
			w.expectOnly(w.ro.Status.Target.App, 2)
		})
	}
}

func TestACanaryKeepsItsPlaceUntilItIsPromoted(t *testing.T) {
	w := sharing(t)
	w.ro.Spec.Method, w.ro.Spec.Canary.Steps = v1alpha1.MethodCanary, []v1alpha1.CanaryStep{{Weight: 50}}
	w.shareMem(2)
	w.giveTurn()
	w.until(v1alpha1.PhasePaused)
	w.expectDefaults(rolling, 1, 2)
	w.request(v1alpha1.ActionPromote)
	w.finish()
	w.expectDefaults(current, 1, 2)
}

func TestDefaultsDoNotReviveAVersionThatWasGivenUp(t *testing.T) {
	for _, phase := range []v1alpha1.RolloutPhase{v1alpha1.PhaseStalled, v1alpha1.PhaseRolledBack} {
		w := sharing(t)
		if w.stuck = true; phase == v1alpha1.PhaseRolledBack {
			w.ro.Spec.OnDeadline = v1alpha1.DeadlineRollback
		}
		w.define(2)
		w.until(phase)
		w.shareMem(2)
		if w.giveTurn(); w.ro.Status.Phase != phase || w.ro.Status.Defaults.State != held {
			t.Fatalf("%s became %s, %+v", phase, w.ro.Status.Phase, w.ro.Status.Defaults)
		}
		w.stuck = false
		w.request(v1alpha1.ActionRetry)
		w.finish()
		if w.expectDefaults(current, 2, 2); !w.ro.Status.LastRequest.Accepted {
			t.Errorf("the retry was answered with %+v", w.ro.Status.LastRequest)
		}
	}
}

// Or the first real run would start them all at once.
func TestADryRunUsesUpNoTurn(t *testing.T) {
	w := sharing(t)
	w.opts.DryRun = true
	w.shareMem(2)
	w.giveTurn()
	w.expectDefaults(held, 1, 1)
}
