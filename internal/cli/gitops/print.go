package gitops

import (
	"regexp"
	"strings"

	"github.com/pacer-lb/pacer/internal/terminal"
)

var meanings = map[Kind]string{
	New:        "new, with no file yet",
	Changed:    "the labels differ from the file",
	Vanished:   "no app asks for it any more",
	Invalid:    "its labels give no usable settings",
	NotApplied: "the file is not applied yet",
	Shifted:    "pacer shift overrides the file",
}

var (
	lineStyles = map[byte]terminal.Style{'+': terminal.Green, '-': terminal.Red}
	backticks  = regexp.MustCompile("`+")
)

func (r *Report) verdict() string {
	if !r.Changes {
		return "No differences"
	}
	return terminal.Count(len(r.Differences), "difference")
}

// Print writes the report for a terminal.
func (r *Report) Print(out *terminal.Printer) {
	out.Styled(terminal.Bold, "%s.", r.verdict())
	for _, d := range r.Differences {
		out.Line("")
		out.Styled(terminal.Bold, "%s%s: %s", d.File, inBrackets(d.App, terminal.Escape), meanings[d.Kind])
		for line := range strings.Lines(d.Diff) {
			out.Styled(lineStyles[line[0]], "%s", strings.TrimSuffix(line, "\n"))
		}
	}
	if len(r.Problems) > 0 {
		out.Line("")
		out.Styled(terminal.Bold, "Problems in the apps:")
	}
	for _, p := range r.Problems {
		out.Line("  %s%s: %s", p.Service, inBrackets(p.App, terminal.Escape), p.Message)
	}
}

// PrintMarkdown writes the report for a pull request. All that users wrote goes in code, where nothing is markup or a mention.
func (r *Report) PrintMarkdown(out *terminal.Printer) {
	out.Line("## pacer diff: %s", strings.ToLower(r.verdict()))
	for _, d := range r.Differences {
		out.Line("")
		out.Line("### %s%s: %s", code(d.File), inBrackets(d.App, code), meanings[d.Kind])
		if d.Diff == "" {
			continue
		}
		out.Line("")
		out.Line("%sdiff", fence(d.Diff, 3))
		for line := range strings.Lines(d.Diff) {
			out.Line("%s", strings.TrimSuffix(line, "\n"))
		}
		out.Line("%s", fence(d.Diff, 3))
	}
	if len(r.Problems) > 0 {
		out.Line("")
		out.Line("### Problems in the apps")
		out.Line("")
	}
	for _, p := range r.Problems {
		out.Line("- %s%s: %s", code(p.Service), inBrackets(p.App, code), code(p.Message))
	}
}

func inBrackets(text string, quote func(string) string) string {
	if text == "" {
		return ""
	}
	return " (" + quote(text) + ")"
}

func code(text string) string {
	marks := fence(text, 1)
	if len(marks) > 1 {
		text = " " + text + " "
	}
	return marks + text + marks
}

// fence returns a run of backticks that is longer than any in text.
func fence(text string, least int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}
