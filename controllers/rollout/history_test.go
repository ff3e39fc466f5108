package rollout

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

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
	if testing.Short() {
		t.Skip("tests size, not concurrency")
	}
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

func TestAnUndoGoesToAnAppThatWasTakenOver(t *testing.T) {
	for _, policy := range []v1alpha1.IDPolicy{v1alpha1.IDKeep, v1alpha1.IDVersioned} {
		t.Run(string(policy), func(t *testing.T) {
			w := newWorld(t, marathonsim.Options{})
			w.must(w.sim.Deploy(withSecret(1, "hunter1")))
			w.until("the service", func() bool { return len(w.members()) == 2 })
			w.create("web", "crossover", withSecret(2, "hunter2"))
			w.edit(func(ro *v1alpha1.Rollout) { ro.Spec.IDPolicy = policy })
			w.reach(complete)
			w.define(withSecret(3, "hunter2"))
			w.reach(complete)
			w.undoTo(1, "going back to revision 1")
			w.reach(rolledBack)
			w.expect(1, 2)
			w.showsNoSecret()
			if ids := w.sim.AppIDs(); (ids[0] == "/shop/web") != (policy == v1alpha1.IDKeep) {
				t.Errorf("Marathon has %v", ids)
			}
			w.lists("Found Complete []", "Deploy Complete [env (2 variables)]", "Deploy Complete [env (1 variable)]",
				"Undo Complete [env (2 variables)]")
		})
	}
}

func (w *world) lists(want ...string) {
	w.Helper()
	var got []string
	for _, entry := range w.rollout("web").Status.History {
		got = append(got, fmt.Sprintf("%s %s %v", entry.Cause, entry.Result, entry.Changes))
	}
	if !slices.Equal(got, want) {
		w.Errorf("the history is %q, want %q", got, want)
	}
}

func TestAnUndoToARevisionKeepsAVolume(t *testing.T) {
	w := newTied(t, marathonsim.Options{}, ownVolume, 2)
	for version := 2; version <= 3; version++ {
		w.define(w.version(version))
		w.reach(complete)
	}
	w.undoTo(1, "going back to revision 1")
	w.reach(rolledBack)
	w.expectAtRest(1)
	const changed = " Complete [env (1 variable)]"
	w.lists("Found Complete []", "Deploy"+changed, "Deploy"+changed, "Undo"+changed)
}

func TestAnUndoDoesNotTakeAnAppThatKeepsItsIDOutOfItsGroup(t *testing.T) {
	w := newWorld(t, marathonsim.Options{})
	w.start("crossover", 1)
	w.define(web(2, 1))
	w.reach(complete)
	w.edit(func(ro *v1alpha1.Rollout) { ro.Spec.IDPolicy = v1alpha1.IDKeep })
	w.define(web(3, 1))
	w.reach(complete)
	const otherGroup = `"labels":{"HAPROXY_GROUP":"edge","HAPROXY_DEPLOYMENT_GROUP":"other",`
	for _, kept := range w.revisions() {
		kept.Definition = strings.Replace(kept.Definition, `"labels":{`, otherGroup, 1)
		w.must(w.store.Update(w.Context(), &kept))
	}
	w.undoTo(1, "would move /shop/web from the group")
	w.expect(3, 1)
}

// noRoom is a store whose quota for RolloutRevisions is used up.
type noRoom struct{ client.Client }

func (s noRoom) Create(ctx context.Context, obj client.Object, opts ...client.CreateOption) error {
	if _, ok := obj.(*v1alpha1.RolloutRevision); ok {
		return apierrors.NewForbidden(schema.GroupResource{}, obj.GetName(), errors.New("exceeded quota"))
	}
	return s.Client.Create(ctx, obj, opts...)
}

func TestAStoreThatRefusesDefinitionsHoldsUpNoDeployOrUndo(t *testing.T) {
	w := newWorld(t, marathonsim.Options{})
	w.cached = noRoom{w.cached}
	w.start("crossover", 1)
	w.define(web(2, 1))
	w.reach(complete)
	w.undoTo(1, "no longer stored")
	w.undoTo(0, "going back")
	w.reach(rolledBack)
	w.expect(1, 1)
}
