package deploy

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/analysis"
	"github.com/pacer-lb/pacer/internal/terminal"
)

var verdictStyles = map[v1alpha1.CanaryVerdict]terminal.Style{
	v1alpha1.CanaryPassing: terminal.Green, v1alpha1.CanaryFailed: terminal.Red,
	v1alpha1.CanaryNotJudged: terminal.Yellow, v1alpha1.CanaryInconclusive: terminal.Yellow,
}

// canaryRows shows the verdict on the latest canary, both versions' figures, and each query.
func (r *Report) canaryRows() (rows []terminal.Row) {
	canary := r.Canary
	if canary == nil {
		return nil
	}
	add := func(style terminal.Style, format string, args ...any) {
		rows = append(rows, terminal.Row{Style: style, Text: fmt.Sprintf(format, args...)})
	}
	verdict := string(canary.Verdict)
	if canary.Message != "" && !strings.Contains(r.Message, canary.Message) {
		verdict += ": " + canary.Message
	}
	add(verdictStyles[canary.Verdict], "  canary %s: %s", canary.Revision, verdict)

	const layout = "    %-7s  %8v  %6v  %6v  %6v  %s"
	figures := func(version string, c v1alpha1.RequestCounts, service string) {
		share := fmt.Sprintf("%.1f%%", 100*analysis.BadShare(c))
		add(terminal.Plain, layout, version, c.Requests, c.ServerErrors, c.Failures, share, service)
	}
	for _, service := range canary.Services {
		if service.Total == nil {
			continue
		}
		if len(rows) == 1 {
			add(terminal.Plain, layout, "VERSION", "REQUESTS", "5XX", "FAILED", "BAD", "SERVICE")
		}
		figures("canary", service.Total.Canary, service.Name)
		figures("stable", service.Total.Stable, service.Name)
	}
	for _, query := range canary.Queries {
		add(terminal.Plain, "    query %s = %s: %s", query.Name, cmp.Or(query.Value, "nothing"), describeQuery(query))
	}
	return rows
}

func describeQuery(query v1alpha1.QueryAnalysis) string {
	if query.Message == "" {
		return string(query.Verdict)
	}
	return fmt.Sprintf("%s, it %s", query.Verdict, query.Message)
}
