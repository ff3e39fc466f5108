package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/appdiff"
	"github.com/pacer-lb/pacer/internal/core/history"
	"github.com/pacer-lb/pacer/internal/store/revisions"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// History is a Rollout's revisions, oldest first.
type History struct {
	Name      string     `json:"name"`
	App       string     `json:"app"`
	Revisions []Revision `json:"revisions"`
}

// Revision is one entry of a history.
type Revision struct {
	v1alpha1.HistoryEntry
	// Stable marks the last version that was rolled out in full.
	Stable bool `json:"stable"`
	// Difference is from the entry with the number ComparedWith. Only a history of one revision has them.
	ComparedWith int32            `json:"comparedWith,omitempty"`
	Difference   []appdiff.Change `json:"difference,omitempty"`
}

// HistoryOf lists all the revisions that a Rollout keeps.
func HistoryOf(ro *v1alpha1.Rollout) *History {
	h := &History{Name: ro.Name, App: ro.Status.App, Revisions: []Revision{}}
	stable := -1
	for i, entry := range ro.Status.History {
		h.Revisions = append(h.Revisions, Revision{HistoryEntry: entry})
		if ro.Status.Stable != nil && ro.Status.Stable.Name == entry.Revision && entry.Result == v1alpha1.ResultComplete {
			stable = i
		}
	}
	if stable >= 0 {
		h.Revisions[stable].Stable = true
	}
	return h
}

// Revision returns a history of one revision, with its difference from the one before, or from nothing.
func (c *Client) Revision(ctx context.Context, ro *v1alpha1.Rollout, number int32) (*History, error) {
	h := HistoryOf(ro)
	i := slices.IndexFunc(h.Revisions, func(r Revision) bool { return r.Number == number })
	if i < 0 {
		return nil, fmt.Errorf("the history of %s has no revision %d; pacer rollout history %[1]s lists them", ro.Name, number)
	}
	one := h.Revisions[i]
	after, err := revisions.Load(ctx, c.Store, ro, &one.HistoryEntry)
	if err != nil {
		return nil, err
	}
	before := []byte("{}")
	if i > 0 {
		switch earlier, err := revisions.Load(ctx, c.Store, ro, &h.Revisions[i-1].HistoryEntry); {
		case err == nil:
			before, one.ComparedWith = earlier.Definition.Raw, h.Revisions[i-1].Number
		case !errors.Is(err, revisions.ErrLost):
			return nil, err
		}
	}
	if one.ComparedWith == 0 {
		one.Difference, err = appdiff.Between(before, after.Definition.Raw)
	} else {
		one.Difference, err = history.Difference(ro, one.Cause, before, after.Definition.Raw)
	}
	h.Revisions = []Revision{one}
	return h, err
}

// Print writes a row for each revision, and under it any message and difference.
func (h *History) Print(out *terminal.Printer) {
	if len(h.Revisions) == 0 {
		out.Line("the rollout %s has no history, as pacer has not taken up a version; see pacer rollout status %[1]s", h.Name)
		return
	}
	causeWidth, byWidth := len("CAUSE"), len("BY")
	for _, r := range h.Revisions {
		causeWidth, byWidth = max(causeWidth, len(r.cause())), max(byWidth, len(r.By))
	}
	const layout = "%1s %8v  %-13s  %-19s  %-*s  %-*s  %-11s  %s"
	out.Line(layout, "", "REVISION", "VERSION", "STARTED (UTC)", causeWidth, "CAUSE", byWidth, "BY", "RESULT", "CHANGES")
	for _, r := range h.Revisions {
		mark, started := "", "-"
		if r.Stable {
			mark = "*"
		}
		if r.StartedAt != nil {
			started = r.StartedAt.UTC().Format(time.DateTime)
		}
		changes := cmp.Or(strings.Join(r.Changes, ", "), "-")
		out.Line(layout, mark, r.Number, r.Revision, started, causeWidth, r.cause(), byWidth, cmp.Or(r.By, "-"), r.Result, changes)
		if r.Message != "" {
			out.Styled(terminal.Yellow, "%12s%s", "", r.Message)
		}
		r.printDifference(out)
	}
}

func (r *Revision) printDifference(out *terminal.Printer) {
	switch {
	case len(r.Difference) == 0:
	case r.ComparedWith == 0:
		out.Line("its definition:")
	default:
		out.Line("difference from revision %d:", r.ComparedWith)
	}
	printChanges(out, r.Difference)
}

func (r *Revision) cause() string {
	cause := strings.ToLower(string(r.Cause))
	switch {
	case r.Repeats == 0:
		return cause
	case history.GoesBack(r.Cause):
		return fmt.Sprintf("%s to %d", cause, r.Repeats)
	}
	return fmt.Sprintf("%s of %d", cause, r.Repeats)
}
