package haproxy

import (
	"fmt"
	"testing"
	"time"
)

func TestReloadsInAnHourOfChanges(t *testing.T) {
	for name, c := range map[string]struct {
		service     func(change int) string
		every       time.Duration
		least, most int
	}{
		"one service that flaps":        {func(int) string { return "a" }, 100 * time.Millisecond, 30, 45},
		"one that changes now and then": {func(int) string { return "a" }, 3 * time.Minute, 20, 20},
		"ever new services":             {func(i int) string { return fmt.Sprint(i) }, 100 * time.Millisecond, 3000, 3600 + reloadBurst},
	} {
		p, start, reloads := newReloadLimiter(reloadEvery), time.Now(), 0
		for i := range int(time.Hour / c.every) {
			if p.allow(c.service(i), start.Add(time.Duration(i)*c.every)) {
				reloads++
			}
		}
		if reloads < c.least || reloads > c.most {
			t.Errorf("%s: %d reloads, want %d to %d", name, reloads, c.least, c.most)
		}
	}
}
