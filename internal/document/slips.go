package document

import (
	"bytes"
	"regexp"
)

// slip is a common cause of a syntax error that a parser's own words do not name, and that is often hard to see.
type slip struct {
	// pattern is tried on the line at fault and the one before it.
	pattern *regexp.Regexp
	advice  string
}

var (
	pastedSlips = []slip{
		{regexp.MustCompile("(?m)^```"), "remove the ``` lines round the text"},
		{regexp.MustCompile(`\x{a0}`), "there is a no-break space (U+00A0) here or just above; type a space in its place"},
	}
	yamlSlips = append([]slip{{regexp.MustCompile(`(?m)^ *\t`), "YAML is indented with spaces, not tabs"}}, pastedSlips...)
	jsonSlips = append([]slip{
		{regexp.MustCompile(`(?m)(^|\s)(//|/\*|#)`), "JSON has no comments"},
		{regexp.MustCompile(`,\s*[]}]`), "JSON takes no comma after the last entry"},
		{regexp.MustCompile(`[“”]\s*:|:\s*[“”]`), `JSON needs straight quotes, "`},
	}, pastedSlips...)
)

// advise returns what to add to the error at a line, or "".
func advise(slips []slip, data []byte, line int) string {
	var near []byte
	number := 0
	for text := range bytes.Lines(data) {
		number++
		if number == line-1 || number == line {
			near = append(near, text...)
		}
	}
	// In a long line, the slip may be no more than a part of some value.
	const longest = 1000
	for _, s := range slips {
		if len(near) <= longest && s.pattern.Match(near) {
			return "; " + s.advice
		}
	}
	return ""
}
