package rollout

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

func (w *world) revisions() []v1alpha1.RolloutRevision {
	var all v1alpha1.RolloutRevisionList
	w.must(w.store.List(w.Context(), &all))
	return all.Items
}

func (w *world) undoTo(number int32, answer string) {
	w.Helper()
	request := v1alpha1.RolloutRequest{Action: v1alpha1.ActionUndo, To: number, Token: w.rollout("web").Status.RequestToken}
	w.edit(func(ro *v1alpha1.Rollout) { ro.Spec.Request = &request })
	w.until("the answer", func() bool { return w.rollout("web").Status.RequestToken != request.Token })
	if got := w.rollout("web").Status.LastRequest.Message; !strings.Contains(got, answer) {
		w.Fatalf("the answer is %q, want %q", got, answer)
	}
}

func TestAnUndoGoesToAnyRevision(t *testing.T) {
	w := newWorld(t, marathonsim.Options{})
	var news []string
	w.opts.Notify = func(line string) { news = append(news, line) }
	w.create("web", "crossover", withSecret(1, "hunter1"))
	w.reach(complete)
	for version := 2; version <= 4; version++ {
		w.define(withSecret(version, "hunter2"))
		w.reach(complete)
	}
	w.undoTo(9, "has no revision 9")
	w.undoTo(4, "already runs")
	w.undoTo(1, "going back to revision 1")
	w.reach(rolledBack)
	w.expect(1, 2)
	w.showsNoSecret()
	w.undoTo(2, "going back to revision 2")
	w.reach(rolledBack)
	w.expect(2, 2)
	w.undoTo(4, "going back to revision 4") // It was given up, and is spec.app.
	w.reach(complete)
	w.expect(4, 2)

	// Each pass had a new reconciler, so a line that a restart repeats would show here.
	if text := strings.Join(news, "\n"); len(news) != 2*7 || strings.Contains(text, "hunter") {
		t.Errorf("want the start and the end of seven revisions, got:\n%s", text)
	}
	for _, kept := range w.revisions() {
		w.must(w.store.Delete(w.Context(), &kept))
	}
	w.undoTo(3, "no longer stored")
	w.expect(4, 2)
}

func TestAHistoryOfLargeDefinitionsIsBoundedAndGoesWithItsRollout(t *testing.T) {
	w := newWorld(t, marathonsim.Options{})
	w.start("crossover", 1)
	w.edit(func(ro *v1alpha1.Rollout) { ro.Spec.Paused = true })
	for version := 2; version <= 23; version++ {
		app := web(version, 1)
		app.Fields["cmd"] = strings.Repeat(string(rune('a'+version)), 199<<10)
		w.define(app)
		w.until("the entry", func() bool {
			entries := w.rollout("web").Status.History
			return entries[len(entries)-1].Number == int32(version)
		})
	}
	entries := w.rollout("web").Status.History
	text, err := json.Marshal(entries)
	w.must(err)
	if kept := len(w.revisions()); len(entries) != 20 || kept != 20 || len(text) > 10<<10 {
		t.Errorf("%d entries take %d bytes, and have %d definitions", len(entries), len(text), kept)
	}
	w.must(w.store.Delete(w.Context(), w.rollout("web")))
	w.until("the definitions to go", func() bool { return len(w.revisions()) == 0 })
}
