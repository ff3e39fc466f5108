package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
)

const (
	lostTasks = 250
	// targetCleared is for a device that answers at once, whose floor is next to nothing.
	targetCleared = 600 * time.Millisecond
	// busyLatency is the time that a loaded device takes for a request.
	busyLatency = 100 * time.Millisecond
)

// loseAgent cuts off an agent that runs one task of each of many apps, all of which Marathon replaces at once.
func (b bench) loseAgent(ctx context.Context) ([]row, error) {
	slow, err := b.loseAgentAt(ctx, slowDevice)
	if err != nil {
		return nil, err
	}
	instant, err := b.loseAgentAt(ctx, 0)
	return append(slow, instant...), err
}

func (b bench) busyDevice(ctx context.Context) ([]row, error) { return b.loseAgentAt(ctx, busyLatency) }

func (b bench) loseAgentAt(ctx context.Context, latency time.Duration) (rows []row, err error) {
	r, err := b.newRig(ctx, reference, noVerifies)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	r.say("an agent to lose")
	doomed, err := r.startWithDoomedAgent(ctx)
	if err != nil {
		return nil, err
	}
	l, err := r.measureLoss(ctx, doomed, latency)
	if err != nil {
		return nil, err
	}
	floor, err := removalFloor(ctx, lostTasks, latency)
	if err != nil {
		return nil, err
	}
	cleared := row{
		name:   fmt.Sprintf("%d apps lose a task, device at %s: the last dead member is gone", lostTasks, duration(latency)),
		target: "1.2 times the floor of the removals alone", floor: duration(floor), met: l.cleared <= floor*12/10,
		got: fmt.Sprintf("%s (%s), with write %d of %d; all replaced in %s",
			duration(l.cleared), times(l.cleared, floor), l.lastRemoval, 2*lostTasks, duration(l.replaced)),
	}
	rows = []row{cleared}
	switch latency {
	case 0:
		rows[0].target, rows[0].met = duration(targetCleared), l.cleared <= targetCleared
		var single change
		single, err = r.measureChanges(ctx, min(b.samples, 100))
		rows = append(rows, cpuForEach("app in that burst", l.cpu/lostTasks, single.cpu))
	case busyLatency:
		var single change
		single, err = r.measureChanges(ctx, min(b.samples, 20))
		delay := single.delays.median()
		rows = append(rows, row{
			name: "One task replaced, device at " + duration(latency), target: "1.2 times its two writes", met: delay <= 2*latency*12/10,
			got: fmt.Sprintf("%s median (%s)", duration(delay), times(delay, 2*latency)), floor: duration(2 * latency),
		})
	}
	return rows, errors.Join(err, r.allInStep())
}

// startWithDoomedAgent returns an agent that runs one task of each of lostTasks apps.
func (r *rig) startWithDoomedAgent(ctx context.Context) (doomed string, err error) {
	var agents []string
	for _, agent := range r.Marathon.Agents() {
		agents = append(agents, agent.Host)
	}
	doomed, others := agents[0], slices.Concat(agents[1:], agents[1:])
	err = r.Marathon.Pin("/", others...)
	for i := range lostTasks {
		// An app's own placement hides the general one.
		err = errors.Join(err, r.Marathon.Pin(r.spread(i), others[i:]...), r.Marathon.PlaceNext(r.spread(i), doomed))
	}
	if err == nil {
		err = r.start(ctx)
	}
	return doomed, err
}

// loss is what follows the loss of an agent. lastRemoval is a position among the writes of members.
type loss struct {
	cleared, replaced, cpu time.Duration
	lastRemoval            int
}

func (r *rig) measureLoss(ctx context.Context, agent string, latency time.Duration) (l loss, err error) {
	r.say("losing it, device at " + duration(latency))
	r.tap.reset()
	r.Marathon.ClearLogs()
	r.BigIP.SetLatency(latency)
	before, err := r.usage()
	if err := errors.Join(err, r.Marathon.LoseAgent(agent)); err != nil {
		return l, err
	}
	began := r.Marathon.Events()[0].Time
	last, _, err := r.tap.await(ctx, 0, 2*lostTasks, changesMember)
	if err != nil {
		return l, err
	}
	requests, _ := r.tap.since(0)
	for i, write := range filter(requests, changesMember) {
		if removes(write) {
			l.cleared, l.lastRemoval = write.Done.Sub(began), i+1
		}
	}
	after, err := r.settle(ctx)
	l.replaced, l.cpu = last.Done.Sub(began), after.cpu-before.cpu
	return l, err
}

func removes(r bigipsim.Request) bool { return r.Method == http.MethodDelete }
