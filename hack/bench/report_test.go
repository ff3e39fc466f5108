package main

import (
	"strings"
	"testing"
	"time"
)

func TestPercentiles(t *testing.T) {
	var d delays
	for i := range 500 {
		d = append(d, time.Duration(500-i))
	}
	if d.median() != 250 || d.percentile(99) != 495 || d.slowest() != 500 {
		t.Errorf("1 to 500 have the median %d, p99 %d and maximum %d", d.median(), d.percentile(99), d.slowest())
	}
}

func TestSteadyGrowthIsNotLevel(t *testing.T) {
	var cycling, growing []int
	for i := range churnReadings {
		cycling, growing = append(cycling, 200+i%7*10), append(growing, 200+i)
	}
	if !levelled("", cycling).met || levelled("", growing).met {
		t.Errorf("cycling is %s and growing is %s", levelled("", cycling).verdict(), levelled("", growing).verdict())
	}
}

func TestOneSlowRowIsMissedAlone(t *testing.T) {
	var out strings.Builder
	merged := burst{reads: burstApps, writes: 2 * burstApps * burstTasks}
	report(&out, []*estate{{size: reference, burst: merged, change: change{delays: delays{targetMedian + 1}}}}, nil)
	for line := range strings.Lines(out.String()) {
		if strings.Contains(line, "missed") != strings.HasPrefix(line, "| One task replaced") {
			t.Errorf("wrong verdict: %s", line)
		}
	}
}
