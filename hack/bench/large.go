package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// largeApp compares a replaced task in a service of thousands with one in a service of five.
func (b bench) largeApp(ctx context.Context) ([]row, error) {
	const tasks = 5000
	small, err := b.changesOfOneApp(ctx, reference.tasks)
	if err != nil {
		return nil, err
	}
	large, err := b.changesOfOneApp(ctx, tasks)
	delay, floor := large.delays.median(), small.delays.median()
	return []row{{
		name: "One task replaced in a service of " + thousands(tasks), target: "3 times that of a service of 5", met: delay <= 3*floor,
		got:   fmt.Sprintf("%s median (%s), %s CPU, %s", duration(delay), times(delay, floor), duration(large.cpu), mebibytes(large.peak)),
		floor: fmt.Sprintf("%s in a service of 5; %s to read the large app", duration(floor), duration(large.read)),
	}}, err
}

// oneApp is what changes cost in an estate of one app. read is the floor that Marathon's reply sets.
type oneApp struct {
	change
	read time.Duration
	peak int
}

func (b bench) changesOfOneApp(ctx context.Context, tasks int) (o oneApp, err error) {
	r, err := b.newRig(ctx, size{1, tasks}, noVerifies)
	if err != nil {
		return o, err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	if err := r.start(ctx); err != nil {
		return o, err
	}
	samples := min(b.samples, 20)
	if o.change, err = r.measureChanges(ctx, samples); err != nil {
		return o, err
	}
	used, usageErr := r.usage()
	reads, readErr := r.readFloor(ctx, samples)
	o.peak, o.read = used.peak, reads.median()
	return o, errors.Join(usageErr, readErr, r.allInStep())
}
