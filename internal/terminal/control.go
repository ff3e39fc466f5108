package terminal

import (
	"bytes"
	"fmt"
	"unicode"
)

// BreaksYAML is true of the characters that JSON leaves bare and YAML refuses or alters. With one
// of them in any object, kubectl cannot print a list as YAML.
func BreaksYAML(r rune) bool { return (r >= 0x7f && r <= 0x9f) || r == 0xfffe || r == 0xffff }

// IsControl is true of the characters that a terminal may obey or YAML refuses, apart from tabs and line breaks.
func IsControl(r rune) bool {
	if r < ' ' {
		return r != '\t' && r != '\n' && r != '\r'
	}
	return BreaksYAML(r) || (r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r))
}

// EscapeJSON spells out the control characters that encoders of JSON leave bare. The JSON means the same.
func EscapeJSON(text []byte) []byte {
	hidden := func(r rune) bool { return IsControl(r) || r == '\ufeff' }
	if !bytes.ContainsFunc(text, hidden) {
		return text
	}
	var out bytes.Buffer
	for _, r := range string(text) {
		if hidden(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.Bytes()
}
