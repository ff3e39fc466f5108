// Package doctor checks the operator's settings against the systems that they name. It changes nothing there.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/terminal"
)

const maxNotes = 20

// Report is the outcome of every check.
type Report struct {
	Level    finding.Level `json:"level"`
	Verdict  string        `json:"verdict"`
	Subjects []Subject     `json:"subjects"`
}

// Subject is one system with its checks.
type Subject struct {
	// Kind is marathon, apps, marathon-lb, changeover, bigip, pools, haproxy, watchers, kubernetes, store or changes.
	Kind   string            `json:"kind"`
	Name   string            `json:"name"`
	Checks []finding.Finding `json:"checks"`
}

func (s *Subject) add(f ...finding.Finding) { s.Checks = append(s.Checks, f...) }

// Run makes every check that does not depend on one that failed.
func Run(ctx context.Context, s *settings.Run, planner Planner) *Report {
	type check func(context.Context, *settings.Run) []Subject
	checks := []check{checkMarathon, checkBigIP, checkPools, checkHAProxy, checkWatchers, checkKubernetes, checkStore}
	parts := each(checks, func(run check) []Subject { return run(ctx, s) })
	r := &Report{Subjects: slices.Concat(parts...)}
	r.Subjects = append(r.Subjects, checkChanges(ctx, planner, r.Subjects))
	counts := map[finding.Level]int{}
	for _, subject := range r.Subjects {
		for _, f := range subject.Checks {
			counts[f.Level]++
		}
	}
	warnings := terminal.Count(counts[finding.Warning], "warning")
	switch {
	case counts[finding.Failed] > 0:
		r.Level, r.Verdict = finding.Failed, fmt.Sprintf("NOT OK: %s failed, %s", terminal.Count(counts[finding.Failed], "check"), warnings)
	case counts[finding.Warning] > 0:
		r.Level, r.Verdict = finding.Warning, "OK to run, with "+warnings
	default:
		r.Level, r.Verdict = finding.OK, "OK to run"
	}
	return r
}

// each works on all items at once, so that one that hangs delays no other.
func each[In, Out any](items []In, work func(In) Out) []Out {
	results := make([]Out, len(items))
	var group sync.WaitGroup
	for i, item := range items {
		group.Go(func() { results[i] = work(item) })
	}
	group.Wait()
	return results
}

// Print writes the verdict and then each subject.
func (r *Report) Print(out *terminal.Printer) {
	out.Styled(cmp.Or(r.Level.Style(), terminal.Green), "%s", r.Verdict)
	for _, s := range r.Subjects {
		out.Line("")
		out.Styled(terminal.Bold, "%s %s", s.Kind, s.Name)
		if s.Kind == kindMarathonLB { // It is a list to work through.
			finding.Print(out, s.Checks, math.MaxInt)
		} else {
			finding.Print(out, s.Checks, maxNotes)
		}
	}
}
