package main

import (
	"context"
	"errors"
	"fmt"
)

// largeApp compares a replaced task in a service of thousands with one in a service of five.
func (b bench) largeApp(ctx context.Context) ([]row, error) {
	const tasks = 5000
	small, _, err := b.changesOfOneApp(ctx, reference.tasks)
	if err != nil {
		return nil, err
	}
	large, used, err := b.changesOfOneApp(ctx, tasks)
	delay, floor := large.delays.median(), small.delays.median()
	return []row{{
		name: "One task replaced in a service of " + thousands(tasks), target: "3 times that of a service of 5", met: delay <= 3*floor,
		got:   fmt.Sprintf("%s median (%s), %s CPU, %s", duration(delay), times(delay, floor), duration(large.cpu), mebibytes(used.peak)),
		floor: duration(floor),
	}}, err
}

func (b bench) changesOfOneApp(ctx context.Context, tasks int) (c change, used usage, err error) {
	r, err := b.newRig(ctx, size{1, tasks}, noVerifies)
	if err != nil {
		return c, used, err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	if err := r.start(ctx); err != nil {
		return c, used, err
	}
	c, err = r.measureChanges(ctx, min(b.samples, 20))
	used, usageErr := r.usage()
	return c, used, errors.Join(err, usageErr, r.allInStep())
}
