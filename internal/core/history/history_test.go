package history

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

type status = v1alpha1.RolloutStatus

var noon = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)

// story is a Rollout whose statuses are stored one after the other.
type story struct {
	*testing.T
	ro v1alpha1.Rollout
}

func version(n int) *v1alpha1.Revision {
	revision := &v1alpha1.Revision{Name: fmt.Sprint("v", n)}
	revision.Definition.Raw = fmt.Appendf(nil, `{"mem":%d}`, n)
	return revision
}

// store does it twice, as a pass that changes nothing must add nothing.
func (s *story) store(phase v1alpha1.RolloutPhase, reason string, change func(*status), want ...string) {
	s.Helper()
	next := s.ro.Status.DeepCopy()
	next.App, next.Phase, next.ObservedGeneration = "/web", phase, s.ro.Generation
	next.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady, Reason: reason, Message: "why", ObservedGeneration: s.ro.Generation}}
	change(next)
	var news []string
	for range 2 {
		next.History, _ = Record(&s.ro, next, noon)
		news = append(news, News(&s.ro, next)...)
		s.ro.Status = *next.DeepCopy()
	}
	if diff := cmp.Diff(want, news); diff != "" {
		s.Errorf("the news differs:\n%s", diff)
	}
}

func (s *story) lists(want ...string) {
	s.Helper()
	var got []string
	for _, e := range s.ro.Status.History {
		got = append(got, fmt.Sprintf("%d %s %s %s %v", e.Number, e.Revision, e.Cause, e.Result, e.Changes))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		s.Error(diff)
	}
}

func nothing(*status) {}

func answer(st *status, action v1alpha1.RolloutAction) {
	st.LastRequest = &v1alpha1.RequestResult{Accepted: true, Message: "promoted past step 2 of 2"}
	st.LastRequest.Action, st.LastRequest.Token = action, string(action)
}

func TestACanaryFromTakeOverToUndo(t *testing.T) {
	s := &story{T: t}
	s.ro.Spec.Method, s.ro.Annotations = v1alpha1.MethodCanary, map[string]string{v1alpha1.RequestedByAnnotation: "token:ci"}
	s.store("Progressing", "Progressing", func(st *status) { st.Stable, st.Target = version(1), version(2) },
		"/web: started revision 2 (v2): deploy by token:ci; changed mem 1 -> 2")
	s.store("Progressing", "Progressing", func(st *status) { st.Step = 1 }, "/web: revision 2 (v2) was promoted past step 1")
	s.store("Paused", "AwaitingPromotion", nothing, "/web: revision 2 (v2) waits at step 2 for pacer rollout promote")
	s.store("Progressing", "Progressing", func(st *status) { st.Step = 2; answer(st, "Promote") },
		"/web: revision 2 (v2) was promoted past step 2 of 2 by token:ci")
	s.store("Complete", "Complete", func(st *status) { st.Step, st.Stable = 0, st.Target }, "/web: revision 2 (v2) is complete: why")

	// Neither a scale nor a spec that is refused changes what became of revision 2.
	s.store("Progressing", "Progressing", nothing)
	s.store("Stalled", "InvalidSpec", nothing, "/web: stalled (InvalidSpec): why")
	s.store("Complete", "Complete", nothing)

	s.store("Progressing", "RollingBack", func(st *status) { st.Target = version(1); answer(st, "Undo") },
		"/web: rolling back to revision 1 (v1): undo by token:ci")
	s.store("RolledBack", "Undone", func(st *status) { st.Stable = st.Target }, "/web: rolled back to revision 1 (v1)")
	s.lists("1 v1 Found Complete []", "2 v2 Deploy Complete [mem 1 -> 2]", "3 v1 Undo Complete [mem 2 -> 1]")
}

func TestVersionsThatFail(t *testing.T) {
	s := &story{T: t}
	s.store("Progressing", "Progressing", func(st *status) { st.Stable, st.Target = version(1), version(2) },
		"/web: started revision 2 (v2): deploy; changed mem 1 -> 2")
	s.store("Stalled", "DeadlineExceeded", nothing, "/web: stalled (DeadlineExceeded): why")
	s.ro.Generation++
	s.store("Stalled", "DeadlineExceeded", func(st *status) { st.Target = version(3); st.ObservedGeneration--; answer(st, "Retry") },
		"/web: started revision 3 (v3): deploy; changed mem 2 -> 3")
	s.lists("1 v1 Found Complete []", "2 v2 Deploy Superseded [mem 1 -> 2]", "3 v3 Deploy Progressing [mem 2 -> 3]")
	s.store("Progressing", "RollingBack", func(st *status) {
		st.Target, st.Setback = version(1), &v1alpha1.Setback{GoingBack: true, Message: "it answers 500"}
	}, "/web: rolling back to revision 1 (v1): it answers 500")
	if failed := s.ro.Status.History[2]; failed.Result != v1alpha1.ResultRolledBack || failed.Message != "it answers 500" {
		t.Errorf("the entry that failed is %+v", failed)
	}
}

func TestAnEditInMarathonIsNoRollback(t *testing.T) {
	s := &story{T: t}
	s.store("Complete", "Complete", func(st *status) { st.Stable, st.Target = version(1), version(1) })
	s.store("Progressing", "RollingBack", func(st *status) {
		st.Stable, st.Target, st.Setback = version(2), version(2), &v1alpha1.Setback{GoingBack: true}
	}, "/web: someone changed the app in Marathon, which is revision 2 (v2); changed mem 1 -> 2")
}

func TestARolloutOfAnEarlierReleaseGetsItsHistoryInSilence(t *testing.T) {
	s := &story{T: t}
	s.ro.Status = status{Previous: version(1), Stable: version(2), Target: version(2)}
	s.store("Complete", "Complete", nothing)
	s.lists("1 v1 Found Complete []", "2 v2 Found Complete [mem 1 -> 2]")
}

func TestRestartsPushNoneOfTheLastTenDefinitionsOut(t *testing.T) {
	ro := &v1alpha1.Rollout{}
	for i := 1; i <= 100; i++ {
		next := status{Target: version(min(i, 30))}
		next.Target.Name += fmt.Sprint("-", i)
		next.History, _ = Record(ro, &next, noon)
		ro.Status = next
	}
	kept := map[string]bool{}
	for _, entry := range ro.Status.History {
		kept[Hash(entry.Revision)] = true
	}
	if entries := ro.Status.History; len(entries) != 20 || entries[19].Number != 100 || len(kept) != 10 || !kept["v21"] {
		t.Errorf("%d entries have the definitions %v", len(entries), kept)
	}
}

func TestWhoAsked(t *testing.T) {
	wrote := func(manager, field string, minute int) metav1.ManagedFieldsEntry {
		return metav1.ManagedFieldsEntry{
			Manager: manager, Time: new(metav1.NewTime(noon.Add(time.Duration(minute) * time.Minute))),
			FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:` + field + `":{}}}`),
		}
	}
	type writers = []metav1.ManagedFieldsEntry
	for name, c := range map[string]struct {
		annotation string
		writers    writers
		want       string
	}{
		"a command":                  {"ann@ci", writers{wrote("kubectl", "app", 1), wrote(CLIManager, "app", 2)}, "ann@ci"},
		"kubectl after a command":    {"ann@ci", writers{wrote("kubectl", "app", 2), wrote(CLIManager, "app", 1)}, "kubectl"},
		"a scale after a command":    {"ann@ci", writers{wrote("kubectl", "instances", 2), wrote(CLIManager, "app", 1)}, "ann@ci"},
		"a token with kubectl":       {"token:ci", writers{wrote("kubectl", "app", 1)}, "token:ci"},
		"a write that left no trace": {"ann@ci", writers{wrote(CLIManager, "app", -1)}, ""},
	} {
		ro := &v1alpha1.Rollout{}
		ro.Annotations, ro.ManagedFields = map[string]string{v1alpha1.RequestedByAnnotation: c.annotation}, c.writers
		ro.Status.History = []v1alpha1.HistoryEntry{{StartedAt: new(metav1.NewTime(noon))}}
		if got := requester(ro, "app"); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestARestoredHistoryGoesOn(t *testing.T) {
	restored := func(last v1alpha1.HistoryResult) *story {
		text, _ := json.Marshal([]v1alpha1.HistoryEntry{
			{Number: 7, Revision: "v1", Cause: "Deploy", Result: "Complete"}, {Number: 8, Revision: "v2", Cause: "Deploy", Result: last},
		})
		s := &story{T: t}
		s.ro.Annotations = map[string]string{v1alpha1.RestoredHistoryAnnotation: string(text)}
		return s
	}
	s := restored("Complete")
	s.store("Pending", "Pending", nothing)
	s.store("Complete", "Complete", func(st *status) { st.Stable, st.Target = version(2), version(2) })
	s.lists("7 v1 Deploy Complete []", "8 v2 Deploy Complete []")

	s = restored("Progressing")
	s.store("Stalled", "Restored", func(st *status) {
		st.Stable, st.Target, st.Setback = version(3), version(2), &v1alpha1.Setback{Reason: v1alpha1.ReasonRestored}
	}, "/web: stalled (Restored): why")
	s.lists("7 v1 Deploy Complete []", "8 v2 Deploy Superseded []", "9 v3 Found Complete []", "10 v2 Deploy Stalled [mem 3 -> 2]")
}

func TestAnAssignedPortIsAChangeOnlyIfItIsAnotherOrAPersonNamesIt(t *testing.T) {
	ro := &v1alpha1.Rollout{Status: status{Pins: map[string]string{"port": "10000"}}}
	ports := func(n int) []byte { return fmt.Appendf(nil, `{"container":{"portMappings":[{"servicePort":%d}]}}`, n) }
	for _, c := range []struct {
		cause          v1alpha1.HistoryCause
		from, to, want int
	}{{"Undo", 0, 10000, 0}, {"Edit", 0, 10000, 0}, {"Edit", 0, 10001, 1}, {"Undo", 10001, 10000, 1}, {"Deploy", 0, 10000, 1}} {
		if changes, err := Difference(ro, c.cause, ports(c.from), ports(c.to)); err != nil || len(changes) != c.want {
			t.Errorf("%v: %v, %v", c, changes, err)
		}
	}
}
