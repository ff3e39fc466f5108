package main

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

// gap separates one change from the next, so that each is a lone one.
const gap = 20 * time.Millisecond

// change is the cost of one replaced task. All but the delays are means over a series, follow-up work included.
type change struct {
	delays                delays
	cpu                   time.Duration
	requests, storeWrites float64
	deviceBytes           int
	reads                 float64
	readBytes             int
	// strayReads counts, over the series, listings and reads of other apps.
	strayReads int
}

func (r *rig) measureChanges(ctx context.Context, n int) (c change, err error) {
	r.say("replaced tasks")
	r.tap.reset()
	firstRevision, revisionErr := r.storeRevision(ctx)
	before, err := r.usage()
	if err := errors.Join(err, revisionErr); err != nil {
		return c, err
	}
	for i := range n {
		id := r.spread(i)
		delay, err := r.timeChange(ctx, id)
		if err := errors.Join(err, sleep(ctx, gap)); err != nil {
			return c, err
		}
		c.delays = append(c.delays, delay)
		for _, read := range r.Marathon.Requests() {
			c.reads, c.readBytes = c.reads+1, c.readBytes+read.Bytes
			// A second read for the change before may come this late.
			if !readsApp(read, id) && (i == 0 || !readsApp(read, r.spread(i-1))) {
				c.strayReads++
			}
		}
	}
	r.Marathon.ClearLogs()
	after, err := r.settle(ctx)
	lastRevision, revisionErr := r.storeRevision(ctx)
	c.strayReads += len(r.Marathon.Requests())
	requests, _ := r.tap.since(0)
	requests = filter(requests, func(q bigipsim.Request) bool { return !cleansUpOrSaves(q) })
	for _, request := range requests {
		c.deviceBytes += len(request.Body) + request.Bytes
	}
	c.cpu, c.deviceBytes, c.readBytes = (after.cpu-before.cpu)/time.Duration(n), c.deviceBytes/n, c.readBytes/n
	c.requests, c.reads, c.storeWrites = float64(len(requests))/float64(n), c.reads/float64(n), float64(lastRevision-firstRevision)/float64(n)
	return c, errors.Join(err, revisionErr)
}

func readsApp(read marathonsim.Request, id string) bool { return read.Path == "/v2/apps"+id }

// A burst replaces burstTasks tasks in each of burstApps apps.
const burstApps, burstTasks = 5, 4

// burst is what follows when the events of many replaced tasks arrive at once.
type burst struct {
	reads, strayReads, writes, strayWrites int
}

func (r *rig) measureBurst(ctx context.Context) (b burst, err error) {
	r.say("a burst of events")
	r.tap.reset()
	r.Marathon.ClearLogs()
	r.Marathon.PauseEvents()
	var ids []string
	for i := range burstApps {
		ids = append(ids, appID(i))
		for _, task := range r.Marathon.Tasks(appID(i))[:burstTasks] {
			if _, err := r.Marathon.ReplaceTask(task.ID); err != nil {
				return b, err
			}
		}
	}
	r.Marathon.ReleaseEvents()
	if _, _, err := r.tap.await(ctx, 0, 2*burstApps*burstTasks, changesMember); err != nil {
		return b, err
	}
	if _, err := r.settle(ctx); err != nil {
		return b, err
	}
	for _, read := range r.Marathon.Requests() {
		if b.reads++; !slices.ContainsFunc(ids, func(id string) bool { return readsApp(read, id) }) {
			b.strayReads++
		}
	}
	requests, _ := r.tap.since(0)
	for _, write := range filter(requests, func(q bigipsim.Request) bool { return changesObject(q) && !concernsNode(q) }) {
		if b.writes++; !slices.ContainsFunc(ids, func(id string) bool { return strings.Contains(write.Path, strings.TrimPrefix(id, "/team/")) }) {
			b.strayWrites++
		}
	}
	return b, r.InStep(ids...)
}
