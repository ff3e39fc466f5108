package labels

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
)

var characterNames = map[rune]string{
	' ': "a space", '\t': "a tab", '\n': "a line break", '\r': "a carriage return",
	'\u00a0': "a no-break space", '\u00ad': "a soft hyphen", '\u200b': "a zero-width space", '\ufeff': "a byte order mark",
}

func isInvisible(c rune) bool { return c == ' ' || !unicode.IsPrint(c) }

// isPasted is true of the invisible characters that no keyboard gives.
func isPasted(c rune) bool { return c > unicode.MaxASCII && isInvisible(c) }

func withoutPasted(text string) string {
	return strings.Join(strings.FieldsFunc(text, isPasted), "")
}

// invisibleIn names a character of a label that its author cannot see, or returns "".
func invisibleIn(name, value string) string {
	describe := func(part string, c rune) string {
		return fmt.Sprintf("; its %s has %s (%U)", part, cmp.Or(characterNames[c], "an invisible character"), c)
	}
	for _, c := range name {
		if isInvisible(c) {
			return describe("name", c)
		}
	}
	for _, c := range value {
		if isPasted(c) {
			return describe("value", c)
		}
	}
	return ""
}

// refusePasted is for the values that choose a balancer, which are matched without such characters so that the service stays.
func (r *reader) refusePasted(l label, value string) {
	if strings.ContainsFunc(value, isPasted) {
		r.refuse(l, "must be typed again")
	}
}
