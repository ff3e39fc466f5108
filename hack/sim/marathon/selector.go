package marathonsim

import (
	"fmt"
	"regexp"
	"slices"
)

// selector is a label selector: requirements that must all hold.
type selector []requirement

type requirement struct {
	key    string
	values []string
	negate bool // also set, with no values, when the key need only exist
}

const term = `(?:\\.|[-A-Za-z0-9_.])+`

var (
	termPattern        = regexp.MustCompile(`(?s)` + term)
	escapePattern      = regexp.MustCompile(`(?s)\\(.)`)
	requirementPattern = regexp.MustCompile(`(?s)^\s*(` + term + `)` +
		`(?:\s*(==|!=)\s*(` + term + `)|\s+(in|notin)\s*\(\s*(` + term + `(?:\s*,\s*` + term + `)*)\s*\))?\s*(,|$)`)
)

func parseSelector(text string) (selector, error) {
	var sel selector
	for rest := text; ; {
		m := requirementPattern.FindStringSubmatch(rest)
		if m == nil {
			return nil, fmt.Errorf("can not parse label selector %s", text)
		}
		req := requirement{key: escapePattern.ReplaceAllString(m[1], "$1"), negate: m[2] != "==" && m[4] != "in"}
		for _, value := range termPattern.FindAllString(m[3]+m[5], -1) {
			req.values = append(req.values, escapePattern.ReplaceAllString(value, "$1"))
		}
		sel, rest = append(sel, req), rest[len(m[0]):]
		if m[6] == "" {
			return sel, nil
		}
	}
}

func (s selector) matches(labels map[string]string) bool {
	for _, req := range s {
		if value, ok := labels[req.key]; !ok || slices.Contains(req.values, value) == req.negate {
			return false
		}
	}
	return true
}
