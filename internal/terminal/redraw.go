package terminal

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"
)

// Row is one line of a frame.
type Row struct {
	Style Style
	Text  string
}

// Redraw draws a frame over the one before. Anywhere but on a terminal it writes nothing and returns false.
func (p *Printer) Redraw(rows []Row) bool {
	file, ok := p.w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return false
	}
	width, height, err := term.GetSize(int(file.Fd()))
	if err != nil || width < 2 || height < 2 {
		return false
	}
	if p.err == nil {
		_, p.err = file.WriteString(p.frame(rows, width, height))
	}
	return true
}

// Keep leaves the last frame on the screen, for when something else is about to be printed below it.
func (p *Printer) Keep() { p.drawn = 0 }

// frame wraps and cuts the rows itself, since the cursor must go back over as many lines as were drawn.
func (p *Printer) frame(rows []Row, width, height int) string {
	var lines []string
	for _, row := range rows {
		for part := range slices.Chunk([]rune(Escape(row.Text)), width-1) {
			lines = append(lines, p.Paint(row.Style, string(part))+"\n")
		}
	}
	erase := ""
	if p.drawn > 0 {
		erase = fmt.Sprintf("\x1b[%dA\r\x1b[J", p.drawn)
	}
	p.drawn = min(len(lines), height-1)
	return erase + strings.Join(lines[:p.drawn], "")
}
