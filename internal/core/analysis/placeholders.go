package analysis

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Names are what a query's placeholders stand for.
type Names struct{ App, Canary, Stable, Revision string }

var (
	placeholder = regexp.MustCompile(`\{\{[^{}]*\}\}`)
	// token matches the parts of PromQL that decide how a name must be written: a string, a comment,
	// an operator that takes a regular expression, a stray placeholder, and any other character but a space.
	token = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`[^`]*`" + `|#[^\r\n]*|[=!]~|` + placeholder.String() + `|\S`)
)

// Fill replaces a query's placeholders. A name stays text: it cannot end its string, and in a pattern it matches only itself.
func Fill(query string, names Names) (filled string, err error) {
	values := map[string]string{"app": names.App, "canary": names.Canary, "stable": names.Stable, "revision": names.Revision}
	previous := ""
	filled = token.ReplaceAllStringFunc(query, func(text string) string {
		if text[0] == '#' {
			return text
		}
		inPattern := previous == "=~" || previous == "!~"
		previous = text
		return placeholder.ReplaceAllStringFunc(text, func(found string) string {
			value, known := values[strings.TrimSpace(strings.Trim(found, "{}"))]
			if inPattern {
				value = regexp.QuoteMeta(value)
			}
			switch {
			case !known:
				err = cmp.Or(err, fmt.Errorf("%q is none of {{app}}, {{canary}}, {{stable}} and {{revision}}", found))
			case text[0] == '"' || text[0] == '\'':
				return escape(value, text[0])
			default:
				err = cmp.Or(err, fmt.Errorf("%q must stand between double or single quotes", found))
			}
			return found
		})
	})
	if err != nil {
		return "", err
	}
	return filled, nil
}

// escape writes text for a PromQL string, whose escapes are Go's. Each kind of string lets only its own quote be escaped.
func escape(text string, quote byte) string {
	quoted := strconv.Quote(text)
	inner := quoted[1 : len(quoted)-1]
	if quote == '\'' {
		return strings.NewReplacer(`\\`, `\\`, `\"`, `"`, `'`, `\'`).Replace(inner)
	}
	return inner
}
