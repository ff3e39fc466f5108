package status

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// What keeps the text to one screen.
const (
	maxDevices  = 4
	maxServices = 10
	maxExamples = 2
	maxText     = 100
)

// Print writes the report on one screen, or with all in full.
func (r *Report) Print(out *terminal.Printer, all bool) {
	out.Styled(cmp.Or(r.Level.Style(), terminal.Green), "%s", r.Verdict)
	counts := fmt.Sprintf("%d of %s ready", r.Counts.Ready, terminal.Count(r.Counts.Services, "service"))
	if r.Counts.Changing > 0 {
		counts += fmt.Sprintf(", %d changing", r.Counts.Changing)
	}
	out.Line("%s; %d of %s up", counts, r.Counts.MembersUp, terminal.Count(r.Counts.Members, "member"))
	out.Line("")
	if all {
		finding.Print(out, slices.Concat(r.Devices, r.Checks), math.MaxInt)
		printServices(out, r.Services, func(text string) string { return text })
		return
	}

	findings := slices.Clone(r.Devices[:min(len(r.Devices), maxDevices)])
	if rest := r.Devices[len(findings):]; len(rest) > 0 {
		findings = append(findings, finding.New("devices", finding.Worst(rest), "%d more", len(rest)))
	}
	findings = append(findings, r.Checks...)
	for i := range findings {
		f := &findings[i]
		f.Detail = clip(f.Detail)
		if len(f.Notes) > 0 {
			f.Detail += ": " + strings.Join(terminal.Shorten(f.Notes, maxExamples), ", ")
		}
		f.Notes = nil
		if f.Level != finding.Failed {
			f.Fix = ""
		}
	}
	finding.Print(out, findings, 0)
	printServices(out, r.Services[:min(len(r.Services), maxServices)], clip)
	if rest := len(r.Services) - maxServices; rest > 0 {
		out.Line("and %d more, which --all lists", rest)
	}
	if len(r.Services) > 0 {
		out.Line("For the cause and the fix: pacer explain %s", r.Services[0].Name)
	}
}

func printServices(out *terminal.Printer, services []Service, shorten func(string) string) {
	if len(services) == 0 {
		return
	}
	rows := [][]string{{"SERVICE", "ADDRESS", "MEMBERS", "REASON", "MESSAGE"}}
	for _, s := range services {
		rows = append(rows, []string{s.Name, cmp.Or(s.Address, "-"), cmp.Or(s.Members, "-"), s.Reason, shorten(s.Message)})
	}
	var widths [4]int
	for _, row := range rows {
		for i := range widths {
			widths[i] = max(widths[i], len(row[i]))
		}
	}
	out.Line("")
	for i, row := range rows {
		style := terminal.Bold
		if i > 0 {
			style = services[i-1].Level.Style()
		}
		out.Styled(style, "%-*s  %-*s  %-*s  %-*s  %s", widths[0], row[0], widths[1], row[1], widths[2], row[2], widths[3], row[3], row[4])
	}
}

func clip(text string) string {
	if runes := []rune(text); len(runes) > maxText {
		return string(runes[:maxText-1]) + "…"
	}
	return text
}
