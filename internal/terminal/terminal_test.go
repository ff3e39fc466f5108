package terminal

import (
	"strings"
	"testing"
)

func TestALineStaysOneLineOfText(t *testing.T) {
	var out strings.Builder
	New(&out).Styled(Red, "app %s", "/café\x1b[2J\r\n\u009b\u202e'")
	if want := `app /café\x1b[2J\r\n\u009b\u202e'` + "\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}
