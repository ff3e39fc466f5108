// Package changes reads the arguments of pacer history, and prints its report.
package changes

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/pacer-lb/pacer/internal/core/journal"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// maxColumn keeps one long name from widening every line.
const maxColumn = 40

// ParseSince reads an age, or a time with its zone. One without a zone would mean another moment on another host.
func ParseSince(text string, now time.Time) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00"} {
		at, err := time.Parse(layout, text)
		if err == nil && at.After(now) {
			return time.Time{}, fmt.Errorf("--since: %s is in the future; it is now %s", text, format(now))
		} else if err == nil {
			return at, nil
		}
	}
	age, err := time.ParseDuration(text)
	if count, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(count, 10, 16)
		age = time.Duration(days) * 24 * time.Hour
	}
	if err != nil || age <= 0 {
		return time.Time{}, fmt.Errorf("--since: %.80q must be an age such as 90m or 2d, or a time with its zone such as %s",
			text, format(now))
	}
	return now.Add(-age), nil
}

func format(at time.Time) string { return at.UTC().Format(time.RFC3339) }

// Print writes a line for each change, and the report's notes.
func Print(out, notes *terminal.Printer, report journal.Report, since time.Time) {
	nameWidth, whoWidth := len("OBJECT"), len("WHO")
	for _, entry := range report.Entries {
		nameWidth = max(nameWidth, min(len(nameOf(entry)), maxColumn))
		whoWidth = max(whoWidth, min(len(entry.Who), maxColumn))
	}
	row := func(at, name string, kind journal.Kind, who, what string) {
		out.Line("%-20s  %-*s  %-8s  %-*s  %s", at, nameWidth, name, kind, whoWidth, who, what)
	}
	switch {
	case len(report.Entries) > 0:
		row("TIME", "OBJECT", "CHANGE", "WHO", "WHAT")
	case since.IsZero():
		out.Line("No changes are recorded.")
	default:
		out.Line("No changes are recorded since %s.", format(since))
	}
	for _, entry := range report.Entries {
		what := entry.What
		if entry.Why != "" {
			what += " (" + entry.Why + ")"
		}
		row(format(entry.Time), nameOf(entry), entry.Kind, cmp.Or(entry.Who, "-"), what)
	}
	for _, note := range report.Notes {
		notes.Line("note: %s", note)
	}
}

func nameOf(entry journal.Entry) string {
	if entry.Object == journal.OfService {
		return entry.Name
	}
	return entry.Object + "/" + entry.Name
}
