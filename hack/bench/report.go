package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The targets at the reference size.
const (
	targetMedian      = 40 * time.Millisecond
	targetP99         = 150 * time.Millisecond
	targetChangeCPU   = 40 * time.Millisecond
	targetVerifyCPU   = 400 * time.Millisecond
	targetVerifyBytes = 8e6
	targetMemory      = 245 << 20
)

// targetTenfoldMemory is for ten times as many apps.
const targetTenfoldMemory = 450 << 20

// row is one target with its verdict.
type row struct {
	name, old, target, got, floor string
	met                           bool
}

func (r row) verdict() string {
	if r.met {
		return "met"
	}
	return "**missed**"
}

func report(out io.Writer, estates []*estate, others []row) {
	find := func(s size) *estate {
		if i := slices.IndexFunc(estates, func(e *estate) bool { return e.size == s }); i >= 0 {
			return estates[i]
		}
		return nil
	}
	if base := find(reference); base != nil {
		lines := [][]string{{"At " + thousands(base.apps) + " apps", "marathon-bigip-ctlr", "Target", "pacer", "Floor", "Result"}}
		for _, r := range base.headline() {
			lines = append(lines, []string{r.name, r.old, r.target, r.got, r.floor, r.verdict()})
		}
		table(out, lines)
		others = slices.Concat(growth(base, find(tenfold)), base.overtaking(), others)
	}
	if large := find(tenfold); large != nil {
		others = append(large.coldStart(), others...)
	}
	if len(others) > 0 {
		lines := [][]string{{"Scenario", "Target", "pacer", "Floor", "Result"}}
		for _, r := range others {
			lines = append(lines, []string{r.name, r.target, r.got, r.floor, r.verdict()})
		}
		table(out, lines)
	}
	if len(estates) > 0 {
		table(out, bySize(estates))
	}
}

// headline quotes marathon-bigip-ctlr's figures, which come from another run on two cores.
func (e *estate) headline() []row {
	c, b, v, f := e.change, e.burst, e.verify, e.firstSync
	return []row{{
		"One task replaced, event to last device write", "4.35 s median", duration(targetMedian) + " median, " + duration(targetP99) + " p99",
		duration(c.delays.median()) + " median, " + duration(c.delays.percentile(99)) + " p99", duration(e.floor.median()),
		c.delays.median() <= targetMedian && c.delays.percentile(99) <= targetP99,
	}, {
		"Device requests for it", "31 (14.5 MB)", "3 at most, besides node clean-up and saving",
		fmt.Sprintf("%s (%s)", mean(c.requests), decimalBytes(c.deviceBytes)), "2", c.requests <= 3,
	}, {
		"Read from Marathon for it", "4.3 MB", "that app only",
		fmt.Sprintf("%s reads (%s), %d of anything else", mean(c.reads), decimalBytes(c.readBytes), c.strayReads), "1 read", c.strayReads == 0,
	}, {
		"CPU for it", "8.9 s", duration(targetChangeCPU), duration(c.cpu), "", c.cpu <= targetChangeCPU,
	}, {
		"20 events at once", "20 full passes", "only the apps named, repeats merged",
		fmt.Sprintf("%d tasks of %d apps: %d reads, %d writes, %d for other apps", burstApps*burstTasks, burstApps, b.reads, b.writes, b.strayReads+b.strayWrites),
		fmt.Sprintf("%d reads, %d writes", burstApps, 2*burstApps*burstTasks), b.strayReads+b.strayWrites == 0 && b.reads <= 2*burstApps && b.writes == 2*burstApps*burstTasks,
	}, {
		"Verify at rest", "29 requests, 14.5 MB, 8 to 9 s CPU", "8 MB from the device, 0.4 s CPU, no write to device or store",
		fmt.Sprintf("%d requests, %s, %s CPU, %d writes", v.requests, decimalBytes(v.bytes), duration(v.cpu), v.deviceWrites+v.storeWrites), "",
		v.bytes <= targetVerifyBytes && v.cpu <= targetVerifyCPU && v.deviceWrites+v.storeWrites == 0,
	}, {
		"First sync, device at " + duration(f.latency) + " a request", "51 s", "1.1 times the floor of one writer",
		fmt.Sprintf("%s (%s), with %d nodes", duration(f.took), times(f.took, f.floor), f.nodes), duration(f.floor), f.took <= f.floor*11/10,
	}, cpuForEach("app in that first sync", f.cpu/time.Duration(e.apps), c.cpu), {
		"Peak memory", mebibytes(targetMemory), "less", mebibytes(e.peak), "", e.peak < targetMemory,
	}}
}

// coldStart is for the largest estate.
func (e *estate) coldStart() []row {
	f, apps := e.firstSync, thousands(e.apps)+" apps"
	return []row{{
		name: "First sync of " + apps + ", device at " + duration(f.latency), target: "5 times the floor", met: f.took <= 5*f.floor,
		got: fmt.Sprintf("%s (%s)", duration(f.took), times(f.took, f.floor)), floor: duration(f.floor),
	}, cpuForEach("app in that first sync", f.cpu/time.Duration(e.apps), e.change.cpu), {
		name: "Peak memory at " + apps, target: mebibytes(targetTenfoldMemory), got: mebibytes(e.peak), met: e.peak <= targetTenfoldMemory,
	}, {
		name: "Restart on a full store of " + apps + ", until a change lands", target: "sooner than a first sync", met: e.restart < f.took,
		got: duration(e.restart), floor: duration(e.verify.took) + " to read the device",
	}}
}

// cpuForEach compares one share of bulk work with a single change. Both include status writes, however late.
func cpuForEach(what string, each, single time.Duration) row {
	return row{
		name: "CPU for each " + what, target: "a third of a single change", met: each <= single/3,
		got: fmt.Sprintf("%s (%s)", duration(each), times(each, single)), floor: duration(single) + " for a single change",
	}
}

// overtaking holds the slowest change made during long work to the p99 target of any other.
func (e *estate) overtaking() []row {
	during := func(work string, changes delays) row {
		return row{
			name: "A change during " + work, target: "does not wait: " + duration(targetP99) + " at worst", met: changes.slowest() <= targetP99,
			got: fmt.Sprintf("%s median, %s at worst of %d", duration(changes.median()), duration(changes.slowest()), len(changes)),
		}
	}
	return []row{during("a verify", e.verify.changes), during("a first sync, device at "+duration(e.firstSync.latency)+" a request", e.firstSync.changes)}
}

func growth(from, to *estate) []row {
	if to == nil {
		return nil
	}
	grows := func(what string, ratio, limit float64) row {
		return row{
			name:   fmt.Sprintf("%s, from %s to %s apps", what, thousands(from.apps), thousands(to.apps)),
			target: fmt.Sprintf("%g times at most", limit), got: fmt.Sprintf("%.2f times", ratio), met: ratio <= limit,
		}
	}
	return []row{
		grows("Median delay of a change", float64(to.change.delays.median())/float64(from.change.delays.median()), 1.5),
		grows("Peak memory", float64(to.peak)/float64(from.peak), 10),
		grows("CPU time of a verify", float64(to.verify.cpu)/float64(from.verify.cpu), 10),
	}
}

func bySize(estates []*estate) (lines [][]string) {
	add := func(name string, cell func(*estate) string) {
		line := []string{name}
		for _, e := range estates {
			line = append(line, cell(e))
		}
		lines = append(lines, line)
	}
	pair := func(a, b time.Duration) string { return duration(a) + ", " + duration(b) }
	add("Apps × tasks of each", (*estate).String)
	add("Change: median, p99", func(e *estate) string { return pair(e.change.delays.median(), e.change.delays.percentile(99)) })
	add("Change: floor", func(e *estate) string { return duration(e.floor.median()) })
	add("Change: CPU", func(e *estate) string { return duration(e.change.cpu) })
	add("Change: device requests, store writes", func(e *estate) string { return mean(e.change.requests) + ", " + mean(e.change.storeWrites) })
	add("Change during a verify: median, worst", func(e *estate) string { return pair(e.verify.changes.median(), e.verify.changes.slowest()) })
	add("Change during the first sync: median, worst", func(e *estate) string { return pair(e.firstSync.changes.median(), e.firstSync.changes.slowest()) })
	add("Verify: time, CPU", func(e *estate) string { return pair(e.verify.took, e.verify.cpu) })
	add("Verify: requests, writes", func(e *estate) string {
		return fmt.Sprintf("%d, %d", e.verify.requests, e.verify.deviceWrites+e.verify.storeWrites)
	})
	add("First sync: device's time for a request", func(e *estate) string { return duration(e.firstSync.latency) })
	add("First sync: time, floor", func(e *estate) string { return pair(e.firstSync.took, e.firstSync.floor) })
	add("First sync: CPU", func(e *estate) string { return duration(e.firstSync.cpu) })
	add("Restart, until a change lands", func(e *estate) string { return duration(e.restart) })
	add("Peak memory", func(e *estate) string { return mebibytes(e.peak) })
	add("Data directory", func(e *estate) string { return mebibytes(e.data) })
	return lines
}

func table(out io.Writer, lines [][]string) {
	fmt.Fprintln(out)
	for i, cells := range lines {
		fmt.Fprintln(out, "|", strings.Join(cells, " | "), "|")
		if i == 0 {
			fmt.Fprintln(out, strings.Repeat("|---", len(cells))+"|")
		}
	}
}

func duration(d time.Duration) string {
	switch {
	case d >= time.Second:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d >= 10*time.Millisecond || d == 0:
		return fmt.Sprintf("%.0f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
}

func times(d, floor time.Duration) string {
	return fmt.Sprintf("%.2f times", float64(d)/float64(floor))
}

func mean(count float64) string { return fmt.Sprintf("%.3g", count) }

func mebibytes(n int) string { return thousands(n>>20) + " MiB" }

func decimalBytes(n int) string {
	if n >= 1e6 {
		return fmt.Sprintf("%.1f MB", float64(n)/1e6)
	}
	return fmt.Sprintf("%.1f kB", float64(n)/1e3)
}

func thousands(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}
