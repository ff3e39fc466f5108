package operator

import "testing"

func TestALargerHeapGetsLessRoomForGarbage(t *testing.T) {
	for live, want := range map[uint64]int{0: 200, 16 << 20: 200, 48 << 20: 100, 96 << 20: 50, 1 << 30: 40} {
		if got := gcPercent(live); got != want {
			t.Errorf("%d MiB live: got %d%%, want %d%%", live>>20, got, want)
		}
	}
}
