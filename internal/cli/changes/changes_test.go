package changes

import (
	"testing"
	"time"
)

func TestSince(t *testing.T) {
	now := time.Date(2026, 3, 3, 9, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"90m": "2026-03-03T07:30:00Z", "2d": "2026-03-01T09:00:00Z", "2026-03-03T03:10:00Z": "2026-03-03T03:10:00Z",
		"2026-03-03T03:10+02:00": "2026-03-03T01:10:00Z",
		"":                       "", "0": "", "-1h": "", "d": "", "03:10": "", "2026-03-03T03:10:00": "", "2027-01-01T00:00:00Z": "",
	} {
		at, err := ParseSince(text, now)
		if (err != nil) != (want == "") || err == nil && format(at) != want {
			t.Errorf("%q gives %v, %v; want %q", text, at, err, want)
		}
	}
}
