package bigip

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestARequestHangsOnlyIfItIsSlowForItsDevice(t *testing.T) {
	for name, c := range map[string]struct {
		earlier []time.Duration
		want    time.Duration
	}{
		"a quick device":    {[]time.Duration{0, 0}, 2 * time.Second},
		"one slow request":  {[]time.Duration{0, time.Minute}, 2 * time.Second},
		"a slow device":     {[]time.Duration{3 * time.Second, 4 * time.Second}, 8 * time.Second},
		"it has recovered":  {[]time.Duration{3 * time.Second, 3 * time.Second, 0}, 2 * time.Second},
		"requests time out": {[]time.Duration{time.Minute, time.Minute}, 10 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			lock := newWriterLock()
			if err := lock.take(t.Context(), "one"); err != nil {
				t.Fatal(err)
			}
			for _, took := range c.earlier {
				time.Sleep(took)
				lock.answered()
			}
			began := time.Now()
			if err := lock.take(t.Context(), "another"); !hangs(err) || time.Since(began) != c.want {
				t.Errorf("%s: %v after %s, want a hang after %s", name, err, time.Since(began), c.want)
			}
		})
	}
}
