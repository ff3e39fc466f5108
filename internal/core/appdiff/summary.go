package appdiff

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/pacer-lb/pacer/internal/terminal"
)

const maxSummaryItems, maxItemLength = 8, 160

var numberOrBool = regexp.MustCompile(`^(-?[0-9][0-9.e+-]*|true|false|)$`)

// Summary is short, and fit for a status or a chat room: it counts the changes to env, and shows no text but an image's name.
func Summary(changes []Change) []string {
	var first, rest []string
	variables := 0
	for _, c := range changes {
		values := fmt.Sprintf("%s -> %s", cmp.Or(c.From, "none"), cmp.Or(c.To, "none"))
		switch {
		case strings.HasPrefix(c.Path, "env."):
			variables++
		case c.Path == "container.docker.image":
			first = append(first, "image "+strings.ReplaceAll(values, `"`, ""))
		case numberOrBool.MatchString(c.From) && numberOrBool.MatchString(c.To):
			rest = append(rest, c.Path+" "+values)
		default:
			rest = append(rest, c.Path)
		}
	}
	if variables > 0 {
		first = append(first, fmt.Sprintf("env (%s)", terminal.Count(variables, "variable")))
	}
	items := terminal.Shorten(append(first, rest...), maxSummaryItems)
	for i, item := range items {
		items[i] = terminal.Clip(item, maxItemLength)
	}
	return items
}
