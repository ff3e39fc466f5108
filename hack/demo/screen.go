package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"golang.org/x/term"
)

// screen uses bold type and pauses only for a person at a terminal.
type screen struct {
	out          *os.File
	bold, paused bool
	steps        int
}

func newScreen(out *os.File, pause bool) *screen {
	terminal := term.IsTerminal(int(out.Fd()))
	return &screen{out: out, bold: terminal && os.Getenv("NO_COLOR") == "", paused: terminal && pause}
}

func (s *screen) step(ctx context.Context, title string) {
	if s.paused && s.steps > 0 {
		select {
		case <-time.After(1500 * time.Millisecond):
		case <-ctx.Done():
		}
	}
	s.steps++
	s.heading(fmt.Sprintf("%d. %s", s.steps, title))
}

func (s *screen) heading(title string) {
	if s.bold {
		title = "\x1b[1m" + title + "\x1b[0m"
	}
	fmt.Fprintf(s.out, "\n%s\n", title)
}

func (s *screen) say(format string, args ...any) { fmt.Fprintf(s.out, "   "+format+"\n", args...) }

func (s *screen) table(rows [][]string) error {
	w := tabwriter.NewWriter(s.out, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(w, "   "+strings.Join(row, "\t"))
	}
	return w.Flush()
}
