package history

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// News says what people should hear of a stored Rollout's next status, which has its history. Each item is one line.
func News(ro *v1alpha1.Rollout, next *v1alpha1.RolloutStatus) (lines []string) {
	say := func(format string, args ...any) {
		lines = append(lines, cmp.Or(next.App, ro.Name)+": "+fmt.Sprintf(format, args...))
	}
	if entry := latest(next.History); entry != nil {
		tellProgress(ro, next, entry, say)
	}
	was, is := readyOf(&ro.Status), readyOf(next)
	// A new spec can be refused for the same reason as the last.
	anew := was.Reason != is.Reason || was.ObservedGeneration != is.ObservedGeneration && was.Message != is.Message
	if next.Phase == v1alpha1.PhaseStalled && (ro.Status.Phase != v1alpha1.PhaseStalled || anew) {
		say("stalled (%s): %s", is.Reason, terminal.Clip(is.Message, maxMessage))
	}
	return lines
}

func tellProgress(ro *v1alpha1.Rollout, next *v1alpha1.RolloutStatus, entry *v1alpha1.HistoryEntry, say func(string, ...any)) {
	stored := &ro.Status
	before := Find(Listed(ro), entry.Number)
	if before == nil && entry.Cause == v1alpha1.CauseFound {
		return
	}
	name := fmt.Sprintf("revision %d (%s)", entry.Number, entry.Revision)
	switch action := accepted(stored, next); {
	case before == nil && entry.Cause == v1alpha1.CauseEdit:
		say("someone changed the app in Marathon, which is %s%s", name, changed(entry))
	case before == nil && entry.Cause == v1alpha1.CauseRollback:
		say("rolling back to %s: %s", repeated(entry), terminal.Clip(next.Setback.Message, maxMessage))
	case before == nil && GoesBack(entry.Cause):
		say("rolling back to %s: %s%s", repeated(entry), strings.ToLower(string(entry.Cause)), by(entry.By))
	case before == nil && next.Setback.Unconfirmed(): // It waits for a person, which is told as a stall.
	case before == nil:
		say("started %s: %s%s%s", name, strings.ToLower(string(entry.Cause)), by(entry.By), changed(entry))
	case action == v1alpha1.ActionRetry:
		say("started %s: retry%s", name, by(requester(ro, "request")))
	case action == v1alpha1.ActionPromote, action == v1alpha1.ActionPromoteFull:
		say("%s was %s%s", name, next.LastRequest.Message, by(requester(ro, "request")))
	case ro.Spec.Method == v1alpha1.MethodCanary && next.Step > stored.Step && !GoesBack(entry.Cause):
		say("%s was promoted past step %d", name, next.Step)
	}

	const awaiting = v1alpha1.ReasonAwaitingPromotion
	switch finished := entry.Result == v1alpha1.ResultComplete && (before == nil || isOpen(before)); {
	case finished && GoesBack(entry.Cause):
		say("rolled back to %s", repeated(entry))
	case finished:
		say("%s is complete: %s", name, terminal.Clip(readyOf(next).Message, maxMessage))
	case readyOf(next).Reason == awaiting && (readyOf(stored).Reason != awaiting || next.Step != stored.Step) && !isStale(ro, next):
		say("%s waits at step %d for pacer rollout promote", name, next.Step+1)
	}
}

func repeated(entry *v1alpha1.HistoryEntry) string {
	return fmt.Sprintf("revision %d (%s)", cmp.Or(entry.Repeats, entry.Number), entry.Revision)
}

func by(who string) string {
	if who == "" {
		return ""
	}
	return " by " + who
}

func changed(entry *v1alpha1.HistoryEntry) string {
	if len(entry.Changes) == 0 {
		return ""
	}
	return "; changed " + strings.Join(entry.Changes, ", ")
}
