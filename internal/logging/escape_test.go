package logging

import (
	"bytes"
	"strings"
	"testing"

	"go.uber.org/zap"

	"github.com/pacer-lb/pacer/internal/terminal"
)

func TestUsersTextStaysOnOneHarmlessLine(t *testing.T) {
	const text = "a\n\x1b[2J\x7f\u009b\u202eb"
	for _, json := range []bool{false, true} {
		var out bytes.Buffer
		log := New(&out, zap.InfoLevel, json)
		log.With(zap.String("app", text)).Info(text, zap.String("label", text))
		if err := log.Sync(); err != nil {
			t.Fatal(err)
		}
		if got := out.String(); strings.ContainsFunc(got, terminal.IsControl) || strings.Count(got, "\n") != 1 || strings.Count(got, `\u009b`) != 3 {
			t.Errorf("got %q", got)
		}
	}
}
