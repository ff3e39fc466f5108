package main

import (
	"context"
	"errors"
	"slices"
	"time"

	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
)

// verify is the cost of one full comparison with Marathon and the device, when nothing differs.
type verify struct {
	cpu, took                 time.Duration
	requests, bytes           int
	deviceWrites, storeWrites int
	// changes were made while later verifies ran.
	changes delays
}

// measureVerifies restarts pacer with an interval that is short, but well above the time of a verify.
func (r *rig) measureVerifies(ctx context.Context) (v verify, err error) {
	r.say("verifies")
	// With fewer rounds, one listing of Marathon that falls just outside them would double the figure.
	const rounds = 5
	interval := 2 * time.Second
	if tasks := r.apps * r.tasks; tasks > 10000 {
		interval = time.Duration(tasks/5) * time.Millisecond
	}
	r.Pacer.Args[slices.Index(r.Pacer.Args, "--verify-interval")+1] = interval.String()
	if err := r.Pacer.Stop(); err != nil {
		return v, err
	}
	r.tap.reset()
	if err := r.Pacer.Start(); err != nil {
		return v, err
	}
	// The first verify has every service looked at.
	_, first, err := r.tap.await(ctx, 0, 2, beginsVerify)
	if err != nil {
		return v, err
	}
	firstRevision, revisionErr := r.storeRevision(ctx)
	before, err := r.usage()
	if err := errors.Join(err, revisionErr); err != nil {
		return v, err
	}
	r.Marathon.ClearLogs()
	_, last, err := r.tap.await(ctx, first, rounds, beginsVerify)
	after, usageErr := r.usage()
	reads := r.Marathon.Requests()
	listings := 0
	for _, read := range reads {
		if read.Path == "/v2/apps" {
			listings++
		}
	}
	lastRevision, revisionErr := r.storeRevision(ctx)
	if err := errors.Join(err, usageErr, revisionErr); err != nil {
		return v, err
	}

	requests, _ := r.tap.since(first - 1)
	requests = requests[:last-first]
	var began time.Time
	var took delays
	for _, request := range requests {
		if beginsVerify(request) {
			began, took = request.Time, append(took, 0)
		}
		took[len(took)-1] = request.Done.Sub(began)
		v.bytes += request.Bytes / rounds
	}
	// Marathon is listed on a timer of its own. If that fired less often, err on the high side.
	v.cpu, v.took = (after.cpu-before.cpu)/time.Duration(max(min(rounds, listings), 1)), took.median()
	v.requests = (len(requests)+rounds-1)/rounds + (len(reads)+rounds/2)/rounds
	v.deviceWrites, v.storeWrites = len(filter(requests, bigipsim.Request.IsWrite)), lastRevision-firstRevision
	v.changes, err = r.changeDuringVerifies(ctx, last-1, rounds, v.took*3/2)
	return v, err
}

// changeDuringVerifies replaces tasks for a period from the start of each verify.
func (r *rig) changeDuringVerifies(ctx context.Context, mark, rounds int, period time.Duration) (changes delays, err error) {
	for range rounds {
		if _, _, err := r.tap.await(ctx, mark, 1, beginsVerify); err != nil {
			return nil, err
		}
		for began := time.Now(); time.Since(began) < period; {
			delay, err := r.timeChange(ctx, r.spread(len(changes)))
			if err := errors.Join(err, sleep(ctx, gap)); err != nil {
				return nil, err
			}
			changes = append(changes, delay)
		}
		mark = r.tap.mark()
	}
	return changes, nil
}
