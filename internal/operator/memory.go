package operator

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// garbageRoom is how much garbage may gather between collections, within the shares of the live heap below.
// Go's own rule, as much again as is live, collects a small estate's heap many times in a burst and doubles a large one's.
const (
	garbageRoom              = 48 << 20
	leastPercent, maxPercent = 40, 200
)

func gcPercent(live uint64) int {
	return int(min(max(100*garbageRoom/max(live, 1), leastPercent), maxPercent))
}

// paceCollector sets the garbage collector's target after each collection until ctx ends, unless GOGC does.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" || ctx.Err() != nil {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(gcPercent(live[0].Value.Uint64()))
	runtime.AddCleanup(new(*byte), paceCollector, ctx) // The next collection finds this object unused.
}
