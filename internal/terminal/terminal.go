// Package terminal prints text that users and devices wrote, without letting a terminal obey it.
package terminal

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// Escape spells out line breaks, control characters and whatever else does not print, as Go would.
func Escape(text string) string {
	var out strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// Style is how a line looks on a terminal.
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
)

// Printer writes escaped lines.
type Printer struct {
	w      io.Writer
	colour bool
	err    error
	// drawn is the height of the frame that Redraw replaces.
	drawn int
}

// New returns a Printer that uses colour only on a terminal, and not if NO_COLOR is set.
func New(w io.Writer) *Printer {
	file, ok := w.(*os.File)
	return &Printer{w: w, colour: ok && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// Line prints one line, whatever its arguments hold.
func (p *Printer) Line(format string, args ...any) { p.Styled(Plain, format, args...) }

// Styled is Line with a style.
func (p *Printer) Styled(style Style, format string, args ...any) {
	if p.err == nil {
		_, p.err = fmt.Fprintln(p.w, p.Paint(style, fmt.Sprintf(format, args...)))
	}
}

// Paint escapes and styles part of a line, for callers that lay out and write their own.
func (p *Printer) Paint(style Style, text string) string {
	if !p.colour || style == Plain {
		return Escape(text)
	}
	return "\x1b[" + string(style) + "m" + Escape(text) + "\x1b[0m"
}

// Err returns the first failure to write.
func (p *Printer) Err() error { return p.err }

// Count gives a number with its noun, such as "1 service" or "2 services".
func Count[N int | int32 | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Clip shortens text to about limit bytes, and shows that it did.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// Shorten keeps the first items of a list, and counts the rest.
func Shorten(items []string, limit int) []string {
	if len(items) <= limit {
		return items
	}
	return append(slices.Clone(items[:limit]), fmt.Sprintf("and %d more", len(items)-limit))
}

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
