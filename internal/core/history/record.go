// Package history derives a Rollout's history, and the news to tell of it, from each change of its status.
package history

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/appdiff"
	"github.com/pacer-lb/pacer/internal/terminal"
)

const (
	maxEntries = 20
	// minDefinitions is how many different definitions outlast any number of restarts and undos.
	minDefinitions = 10
	maxMessage     = 400
)

// Turns reports whether going to the next status adds an entry. Only then does Record need the envs of the stored one.
func Turns(stored, next *v1alpha1.RolloutStatus) bool {
	last := latest(stored.History)
	return next.Target != nil && (last == nil || last.Revision != next.Target.Name)
}

// Record returns the history for the next status of a stored Rollout, and the versions that it newly lists.
func Record(ro *v1alpha1.Rollout, next *v1alpha1.RolloutStatus, now time.Time) ([]v1alpha1.HistoryEntry, []*v1alpha1.Revision) {
	r := recorder{ro: ro, next: next, entries: slices.Clone(Listed(ro)), now: metav1.NewTime(now.Truncate(time.Second))}
	if next.Target == nil {
		return ro.Status.History, nil
	}
	if len(ro.Status.History) == 0 {
		r.addFound()
	}
	last := latest(r.entries)
	if last == nil || last.Revision != next.Target.Name {
		r.addTurn()
	} else if len(ro.Status.History) == 0 && len(r.added) == 0 {
		r.added = append(r.added, next.Target) // The backup may have lacked its definition.
	}
	r.noteResult()
	return trim(r.entries), r.added
}

type recorder struct {
	ro      *v1alpha1.Rollout
	next    *v1alpha1.RolloutStatus
	now     metav1.Time
	entries []v1alpha1.HistoryEntry
	added   []*v1alpha1.Revision
	turned  bool
}

// addFound begins a history with the app that is taken over, or with the versions that an earlier release stored.
func (r *recorder) addFound() {
	stored := &r.ro.Status
	found := []*v1alpha1.Revision{stored.Previous, stored.Stable, stored.Target}
	if stored.Target == nil {
		found = []*v1alpha1.Revision{r.next.Stable}
	}
	for _, revision := range found {
		last := latest(r.entries)
		if revision == nil || last != nil && last.Revision == revision.Name {
			continue
		}
		if last != nil && isOpen(last) {
			last.Result = v1alpha1.ResultSuperseded // A backup was taken while it was under way.
		}
		entry := v1alpha1.HistoryEntry{Cause: v1alpha1.CauseFound, Result: v1alpha1.ResultComplete}
		if revision.GivenUp {
			entry.Result = v1alpha1.ResultRolledBack
		} else if revision == stored.Target {
			entry.Result = v1alpha1.ResultProgressing
		}
		r.add(entry, revision)
	}
}

func (r *recorder) addTurn() {
	entry := v1alpha1.HistoryEntry{StartedAt: &r.now, Result: v1alpha1.ResultProgressing}
	entry.Cause, entry.By = r.cause()
	if last := latest(r.entries); last != nil && isOpen(last) {
		last.Result, last.FinishedAt = v1alpha1.ResultSuperseded, &r.now
		if GoesBack(entry.Cause) {
			last.Result = v1alpha1.ResultRolledBack
		}
		if entry.Cause == v1alpha1.CauseRollback {
			last.Message = terminal.Clip(r.next.Setback.Message, maxMessage)
		}
	}
	r.add(entry, r.next.Target)
	r.turned = true
}

func (r *recorder) add(entry v1alpha1.HistoryEntry, revision *v1alpha1.Revision) {
	entry.Number, entry.Revision = 1, revision.Name
	if last := latest(r.entries); last != nil {
		entry.Number = last.Number + 1
		entry.Changes = r.changes(last, revision, entry.Cause)
	}
	for _, earlier := range r.entries {
		if Hash(earlier.Revision) == Hash(revision.Name) {
			entry.Repeats = earlier.Number
		}
	}
	r.entries, r.added = append(r.entries, entry), append(r.added, revision)
}

// changes is empty if a definition cannot be read, as that must not stop the rollout.
func (r *recorder) changes(last *v1alpha1.HistoryEntry, to *v1alpha1.Revision, cause v1alpha1.HistoryCause) []string {
	for _, from := range slices.Concat(r.added, []*v1alpha1.Revision{r.ro.Status.Target}) {
		if from != nil && from.Name == last.Revision {
			changes, _ := Difference(r.ro, cause, from.Definition.Raw, to.Definition.Raw)
			return appdiff.Summary(changes)
		}
	}
	return nil
}

var causeOfAction = map[v1alpha1.RolloutAction]v1alpha1.HistoryCause{
	v1alpha1.ActionAbort: v1alpha1.CauseAbort, v1alpha1.ActionUndo: v1alpha1.CauseUndo,
	v1alpha1.ActionRetry: v1alpha1.CauseRetry, v1alpha1.ActionRestart: v1alpha1.CauseRestart,
}

func (r *recorder) cause() (_ v1alpha1.HistoryCause, by string) {
	// pacer deploy sends a Retry along with a new definition, if the last one has stalled.
	known := slices.ContainsFunc(r.entries, func(e v1alpha1.HistoryEntry) bool { return Hash(e.Revision) == Hash(r.next.Target.Name) })
	if cause, ok := causeOfAction[accepted(&r.ro.Status, r.next)]; ok && (known || cause != v1alpha1.CauseRetry) {
		return cause, requester(r.ro, "request")
	}
	if r.editedInMarathon() {
		return v1alpha1.CauseEdit, "someone in Marathon"
	}
	if setback := r.next.Setback; setback != nil && setback.GoingBack {
		return v1alpha1.CauseRollback, "pacer"
	}
	if defaults := r.next.Defaults; defaults != nil && defaults.TurnRevision == Hash(r.next.Target.Name) {
		return v1alpha1.CauseDefaults, "shared defaults"
	}
	return v1alpha1.CauseDeploy, requester(r.ro, "app", "restartToken")
}

// editedInMarathon reports whether the target became the stable version without being asked for or rolled out.
func (r *recorder) editedInMarathon() bool {
	was, is := r.ro.Status.Stable, r.next.Stable
	return was != nil && is != nil && was.Name != is.Name && is.Name == r.next.Target.Name &&
		(r.next.Setback != nil || !isStale(r.ro, &r.ro.Status))
}

// noteResult leaves a final result alone: a later scale, or a spec that is refused, is no part of that turn.
func (r *recorder) noteResult() {
	last := latest(r.entries)
	// The status that precedes a write to Marathon still has the phase from before the turn.
	stale := isStale(r.ro, r.next) || r.turned && readyOf(r.next) == readyOf(&r.ro.Status)
	if !isOpen(last) || stale {
		return
	}
	last.Message = ""
	switch r.next.Phase {
	case v1alpha1.PhaseComplete, v1alpha1.PhaseRolledBack:
		last.Result = v1alpha1.ResultComplete
		if last.StartedAt != nil {
			last.FinishedAt = &r.now
		}
	case v1alpha1.PhaseStalled:
		last.Result, last.Message = v1alpha1.ResultStalled, terminal.Clip(readyOf(r.next).Message, maxMessage)
	case v1alpha1.PhasePaused:
		last.Result = v1alpha1.ResultPaused
	default:
		last.Result = v1alpha1.ResultProgressing
	}
}

// trim drops the oldest entries, but not the last mention of a definition while few different ones are listed.
func trim(entries []v1alpha1.HistoryEntry) []v1alpha1.HistoryEntry {
	for len(entries) > maxEntries {
		mentions := map[string]int{}
		for _, entry := range entries {
			mentions[Hash(entry.Revision)]++
		}
		drop := slices.IndexFunc(entries, func(entry v1alpha1.HistoryEntry) bool {
			return len(mentions) > minDefinitions || mentions[Hash(entry.Revision)] > 1
		})
		entries = slices.Delete(entries, drop, drop+1)
	}
	return entries
}

// Hash is the part of a version's name that stands for its definition, which a restart keeps.
func Hash(revision string) string {
	hash, _, _ := strings.Cut(revision, "-")
	return hash
}

// Find returns the entry with a number, or nil.
func Find(entries []v1alpha1.HistoryEntry, number int32) *v1alpha1.HistoryEntry {
	if i := slices.IndexFunc(entries, func(entry v1alpha1.HistoryEntry) bool { return entry.Number == number }); i >= 0 {
		return &entries[i]
	}
	return nil
}

func latest(entries []v1alpha1.HistoryEntry) *v1alpha1.HistoryEntry {
	if len(entries) == 0 {
		return nil
	}
	return &entries[len(entries)-1]
}

// isStale reports whether the phase and conditions describe an earlier spec.
func isStale(ro *v1alpha1.Rollout, next *v1alpha1.RolloutStatus) bool {
	return next.ObservedGeneration < ro.Generation
}

func isOpen(entry *v1alpha1.HistoryEntry) bool {
	return entry.Result == v1alpha1.ResultProgressing || entry.Result == v1alpha1.ResultPaused || entry.Result == v1alpha1.ResultStalled
}

// GoesBack reports whether a turn with this cause gives a version up.
func GoesBack(cause v1alpha1.HistoryCause) bool {
	return cause == v1alpha1.CauseAbort || cause == v1alpha1.CauseUndo || cause == v1alpha1.CauseRollback
}

// accepted returns the action that was carried out between two statuses, if any.
func accepted(before, after *v1alpha1.RolloutStatus) v1alpha1.RolloutAction {
	answer := after.LastRequest
	if answer == nil || !answer.Accepted || before.LastRequest != nil && before.LastRequest.Token == answer.Token {
		return ""
	}
	return answer.Action
}

func readyOf(status *v1alpha1.RolloutStatus) metav1.Condition {
	if ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); ready != nil {
		return metav1.Condition{Reason: ready.Reason, Message: ready.Message, ObservedGeneration: ready.ObservedGeneration}
	}
	return metav1.Condition{}
}
