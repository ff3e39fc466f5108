package embedded

import "testing"

func TestALargeStoreIsDefragmentedOnlyOnceItHasShrunk(t *testing.T) {
	for _, c := range []struct {
		size, used int64
		want       bool
	}{{5, 1, false}, {7, 1, true}, {40, 16, true}, {180, 60, false}, {180, 30, true}} {
		if got := worthDefragmenting(c.size<<20, c.used<<20); got != c.want {
			t.Errorf("%d MiB with %d in use: got %t", c.size, c.used, got)
		}
	}
}
