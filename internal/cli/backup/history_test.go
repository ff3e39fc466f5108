package backup

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/render"
	"github.com/pacer-lb/pacer/internal/core/history"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/store/revisions"
)

func definition(n int32) string { return fmt.Sprintf(`{"env":{"KEY":"<%d>"},"id":"/web"}`, n) }

func storeWithHistory(t *testing.T) (*objects.Client, *v1alpha1.Rollout) {
	t.Helper()
	ro := &v1alpha1.Rollout{}
	ro.Namespace, ro.Name, ro.UID = "default", "web", "first"
	ro.Spec.App.Raw, ro.Status.App = []byte(definition(3)), "/web"
	for n := range int32(3) {
		entry := v1alpha1.HistoryEntry{Number: n + 1, Revision: fmt.Sprint("v", n+1), By: "token:ci", Result: v1alpha1.ResultComplete}
		ro.Status.History = append(ro.Status.History, entry)
	}
	store := storeWith(t, ro)
	for _, entry := range ro.Status.History {
		revision := &v1alpha1.Revision{Name: entry.Revision}
		revision.Definition.Raw = []byte(definition(entry.Number))
		must(t, revisions.Save(t.Context(), store, ro, "/web", revision))
	}
	return store, ro
}

func TestAHistoryComesBackWithItsDefinitions(t *testing.T) {
	written := func(store *objects.Client) string {
		b, err := Take(t.Context(), store)
		must(t, err)
		var text strings.Builder
		must(t, render.WriteJSON(&text, b))
		return text.String()
	}
	first, was := storeWithHistory(t)
	b, err := Parse([]byte(written(first)))
	must(t, err)
	second := storeWith(t)
	for range 2 {
		_, err = b.Restore(t.Context(), second, Options{})
		must(t, err)
	}
	ro := &v1alpha1.Rollout{}
	must(t, second.Fetch(t.Context(), "web", ro))
	if diff := cmp.Diff(was.Status.History, history.Listed(ro)); diff != "" {
		t.Error(diff)
	}
	for _, entry := range was.Status.History {
		revision, err := revisions.Load(t.Context(), second, ro, &entry)
		must(t, err)
		if got := string(revision.Definition.Raw); got != definition(entry.Number) {
			t.Errorf("revision %d is %s", entry.Number, got)
		}
	}
	if diff := cmp.Diff(written(first), written(second)); diff != "" {
		t.Error(diff)
	}
}

func TestTheOldestDefinitionsMakeRoom(t *testing.T) {
	store, ro := storeWithHistory(t)
	b := &Backup{Rollouts: []Rollout{{History: historyOf(ro)}}}
	must(t, b.takeDefinitions(t.Context(), store, []v1alpha1.Rollout{*ro}, 2*len(definition(1))))
	want := map[string]string{"v2": definition(2), "v3": definition(3)}
	if diff := cmp.Diff(want, b.Rollouts[0].History.Definitions); diff != "" || b.leftOut == nil {
		t.Errorf("the note is %v, and the definitions differ: %s", b.leftOut, diff)
	}
}
