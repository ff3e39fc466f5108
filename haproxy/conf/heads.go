package conf

import "strings"

// Head is what the site's template adds to a shared port. Like Frame.Template it is the operator's text, and never a label's.
type Head struct {
	// BindOptions has a space in front.
	BindOptions string
	Lines       []string
}

// head follows the bind line of a shared port.
func (w *writer) head(name string) {
	lines := w.Heads[name].Lines
	if name != Stats {
		w.sharedLog(logsOf(strings.Join(lines, "\n")))
	}
	for _, line := range lines {
		w.linef("  %s", line)
	}
}
