package deploy

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/terminal"
)

var phaseStyles = map[v1alpha1.RolloutPhase]terminal.Style{
	v1alpha1.PhaseProgressing: terminal.Bold, v1alpha1.PhaseComplete: terminal.Green,
	v1alpha1.PhasePaused: terminal.Yellow, v1alpha1.PhaseRolledBack: terminal.Yellow, v1alpha1.PhaseStalled: terminal.Red,
}

// Print writes the verdict, the versions, and what the rollout is waiting for.
func (r *Report) Print(out *terminal.Printer) {
	for _, row := range r.rows() {
		out.Styled(row.Style, "%s", row.Text)
	}
}

func (r *Report) rows() []terminal.Row {
	rows := []terminal.Row{{
		Style: phaseStyles[r.Phase],
		Text:  fmt.Sprintf("%s: %s by %s, %d of %s happy", r.Phase, r.Name, r.Method, r.Happy, terminal.Count(r.Wanted, "task")),
	}}
	add := func(style terminal.Style, format string, args ...any) {
		rows = append(rows, terminal.Row{Style: style, Text: fmt.Sprintf(format, args...)})
	}
	const layout = "  %-3s  %-*s  %5v  %5v  %8v  %11s  %s"
	width := 0
	for _, v := range r.Versions {
		width = max(width, len(v.App))
	}
	if width > 0 {
		add(terminal.Plain, layout, "", width, "APP", "TASKS", "HAPPY", "DRAINING", "CONNECTIONS", "WEIGHT")
	}
	for _, v := range r.Versions {
		add(terminal.Plain, layout, r.role(v), width, v.App, v.Tasks, v.Happy, v.Draining, connections(v), weight(v))
	}
	for part := range strings.SplitSeq(r.Message, "; ") {
		add(terminal.Plain, "  %s", part)
	}
	rows = append(rows, r.canaryRows()...)
	if r.Warning != "" {
		add(terminal.Yellow, "  warning: %s", r.Warning)
	}
	if r.InPlace != nil {
		add(terminal.Yellow, "  %s", r.InPlace.Message)
	}
	styles := map[bool]terminal.Style{true: terminal.Plain, false: terminal.Yellow}
	if d := r.Defaults; d != nil {
		add(styles[d.routine], "  defaults: %s", cmp.Or(d.Message, "it has the current shared defaults"))
	}
	if a := r.Autoscaler; a != nil {
		add(styles[a.routine], "  autoscaler: %s", a.Message)
	}
	for _, cut := range r.Cuts {
		add(terminal.Yellow, "  cut %s: %s", cut.TaskID, cut.Message)
	}
	return rows
}

// line is the report for a log.
func (r *Report) line() string {
	parts := []string{fmt.Sprintf("%s: new %d/%d happy", r.Phase, r.Happy, r.Wanted)}
	for _, v := range r.Versions {
		if v.App != r.Target {
			parts = append(parts, fmt.Sprint("old ", v.Tasks))
		} else if v.WantedWeight != nil {
			parts = append(parts, "weight "+weight(v))
		}
		if v.Draining > 0 {
			parts = append(parts, fmt.Sprintf("draining %d, connections %s", v.Draining, connections(v)))
		}
	}
	line := strings.Join(parts, ", ") + "; " + r.Message
	if r.Warning != "" {
		line += "; warning: " + r.Warning
	}
	for _, input := range []*Input{r.Defaults, r.Autoscaler} {
		if input != nil && !input.routine {
			line += "; " + input.Message
		}
	}
	return line
}

func (r *Report) role(v v1alpha1.VersionStatus) string {
	if v.App == r.Target {
		return "new"
	}
	return "old"
}

func connections(v v1alpha1.VersionStatus) string {
	switch {
	case v.Draining == 0:
		return "-"
	case v.Connections == nil:
		return "unknown"
	}
	return strconv.FormatInt(*v.Connections, 10)
}

func weight(v v1alpha1.VersionStatus) string {
	text := "-"
	if v.Weight != nil {
		text = fmt.Sprintf("%d%%", *v.Weight)
	}
	if v.WantedWeight != nil && (v.Weight == nil || *v.Weight != *v.WantedWeight) {
		text += fmt.Sprintf(" (wants %d%%)", *v.WantedWeight)
	}
	return text
}

// screen shows each change: in place on a terminal, and as a new line anywhere else.
type screen struct {
	out   *terminal.Printer
	last  string
	drawn []terminal.Row
}

func (s *screen) show(r *Report) {
	line, rows := r.line(), r.rows()
	if line == s.last && slices.Equal(rows, s.drawn) {
		return
	}
	// A canary's figures change all the time, and are not worth a line each.
	if !s.out.Redraw(rows) && line != s.last {
		s.out.Line("%s", line)
	}
	s.last = line
	s.drawn = rows
}
