package terminal

import (
	"io"
	"testing"
)

func TestAFrameErasesAsManyLinesAsTheLastOneDrew(t *testing.T) {
	p := New(io.Discard)
	for _, step := range [][2]string{
		{"abcdef", "abcd\nef\n"},
		{"a\nbcdefghijklmnop", "\x1b[2A\r\x1b[Ja\\nb\ncdef\nghij\n"},
		{"z", "\x1b[3A\r\x1b[Jz\n"},
	} {
		if got := p.frame([]Row{{Text: step[0]}}, 5, 4); got != step[1] {
			t.Errorf("%q is drawn as %q, want %q", step[0], got, step[1])
		}
	}
}
