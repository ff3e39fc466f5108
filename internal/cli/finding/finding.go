// Package finding is what status, explain and doctor report: the outcome of one check, with its fix.
package finding

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/internal/terminal"
)

// Level is how a check came out.
type Level string

// The levels.
const (
	OK      Level = "ok"
	Unknown Level = "unknown"
	Warning Level = "warning"
	Failed  Level = "failed"
)

// Rank orders levels from OK upwards.
func (l Level) Rank() int { return slices.Index([]Level{OK, Unknown, Warning, Failed}, l) }

// Style is the level's colour.
func (l Level) Style() terminal.Style {
	return map[Level]terminal.Style{Warning: terminal.Yellow, Failed: terminal.Red}[l]
}

// Finding is the outcome of one check.
type Finding struct {
	Check  string   `json:"check"`
	Level  Level    `json:"level"`
	Detail string   `json:"detail"`
	Notes  []string `json:"notes,omitempty"`
	Fix    string   `json:"fix,omitempty"`
	// Device names the LoadBalancer that a link of pacer explain is about.
	Device string `json:"device,omitempty"`
}

// New returns a finding with a formatted detail.
func New(check string, level Level, format string, args ...any) Finding {
	return Finding{Check: check, Level: level, Detail: fmt.Sprintf(format, args...)}
}

// Pass is New for the level OK.
func Pass(check, format string, args ...any) Finding { return New(check, OK, format, args...) }

// Warn is New for the level Warning.
func Warn(check, format string, args ...any) Finding { return New(check, Warning, format, args...) }

// Fail is New for the level Failed.
func Fail(check, format string, args ...any) Finding { return New(check, Failed, format, args...) }

// WithFix returns the finding with a fix.
func (f Finding) WithFix(format string, args ...any) Finding {
	f.Fix = fmt.Sprintf(format, args...)
	return f
}

// WithNotes returns the finding with more notes.
func (f Finding) WithNotes(notes ...string) Finding {
	f.Notes = slices.Concat(f.Notes, notes)
	return f
}

// Worst returns the highest level among the findings.
func Worst(findings []Finding) Level {
	worst := OK
	for _, f := range findings {
		if f.Level.Rank() > worst.Rank() {
			worst = f.Level
		}
	}
	return worst
}

// Print writes findings as aligned rows, each with at most maxNotes of its notes.
func Print(out *terminal.Printer, findings []Finding, maxNotes int) {
	width := 0
	for _, f := range findings {
		width = max(width, len(f.Check))
	}
	for _, f := range findings {
		level := string(f.Level)
		if f.Level == Failed {
			level = strings.ToUpper(level)
		}
		out.Styled(f.Level.Style(), "  %-7s  %-*s  %s", level, width, f.Check, f.Detail)
		for _, note := range terminal.Shorten(f.Notes, maxNotes) {
			out.Line("%*s%s", width+13, "", note)
		}
		if f.Fix != "" {
			out.Line("%*sfix: %s", width+13, "", f.Fix)
		}
	}
}
