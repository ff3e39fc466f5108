package main

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"time"

	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
)

// estate is everything measured at one size.
type estate struct {
	size
	firstSync firstSync
	change    change
	floor     delays
	burst     burst
	verify    verify
	// restart runs from a start on a full store until a change is on the device.
	restart time.Duration
	// peak is the most memory that pacer held, and data the size of its directory at the end.
	peak, data int
}

func (b bench) measureEstate(ctx context.Context, s size) (e *estate, err error) {
	r, err := b.newRig(ctx, s, noVerifies)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	e = &estate{size: s}
	notePeak := func() error {
		used, err := r.usage()
		e.peak = max(e.peak, used.peak)
		return err
	}
	for _, step := range []func() error{
		r.deploy,
		func() (err error) { e.firstSync, err = r.measureFirstSync(ctx); return err },
		func() (err error) { e.change, err = r.measureChanges(ctx, b.samples); return err },
		func() (err error) { e.floor, err = r.changeFloor(ctx, min(b.samples, 100)); return err },
		func() (err error) { e.burst, err = r.measureBurst(ctx); return err },
		notePeak,
		func() (err error) { e.restart, err = r.measureRestart(ctx); return err },
		notePeak,
		func() (err error) { e.verify, err = r.measureVerifies(ctx); return err },
		notePeak,
		func() (err error) { e.data, err = r.dataSize(); return err },
		r.allInStep,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return e, nil
}

// firstSync is a start with an empty store and an empty device.
type firstSync struct {
	// latency is zero for a large estate, whose time would be the device's alone, and many minutes.
	latency     time.Duration
	took, floor time.Duration
	cpu         time.Duration
	// nodes is how many nodes pacer made, which the floor leaves to the device.
	nodes int
	// changes were made meanwhile, to apps that were already on the device.
	changes delays
}

func (r *rig) measureFirstSync(ctx context.Context) (f firstSync, err error) {
	r.say("first sync")
	if r.apps <= reference.apps {
		f.latency = slowDevice
	}
	r.BigIP.SetLatency(f.latency)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changed := make(chan error, 1)
	go func() { changed <- r.changeDuringSync(ctx, &f.changes) }()
	if f.took, err = r.sync(ctx); err != nil {
		cancel()
	}
	if err := errors.Join(err, <-changed); err != nil {
		return f, err
	}
	r.BigIP.SetLatency(0)
	used, err := r.settle(ctx)
	if err != nil {
		return f, err
	}
	f.cpu = used.cpu
	requests, _ := r.tap.since(0)
	f.nodes = len(filter(requests, func(q bigipsim.Request) bool { return q.Method == http.MethodPost && concernsNode(q) }))
	f.floor, err = r.syncFloor(ctx, requests, f.latency)
	return f, err
}

var appName = regexp.MustCompile(`app-\d+`)

// changeDuringSync replaces a task each time that another twentieth of the estate has reached the device.
func (r *rig) changeDuringSync(ctx context.Context, changes *delays) error {
	stride := max(r.apps/20, burstApps)
	for synced, mark := stride, 0; synced < r.apps; synced += stride {
		first, next, err := r.tap.await(ctx, mark, 1, createsVirtual)
		if err == nil {
			_, mark, err = r.tap.await(ctx, next, stride-1, createsVirtual)
		}
		if err != nil {
			return err
		}
		delay, err := r.timeChange(ctx, "/team/"+appName.FindString(first.Body))
		if err != nil {
			return err
		}
		*changes = append(*changes, delay)
	}
	return nil
}

// measureRestart replaces a task of the last app while pacer is stopped.
func (r *rig) measureRestart(ctx context.Context) (time.Duration, error) {
	r.say("a restart")
	if err := r.Pacer.Stop(); err != nil {
		return 0, err
	}
	id := appID(r.apps - 1)
	r.tap.reset()
	if _, err := r.Marathon.ReplaceTask(r.Marathon.Tasks(id)[0].ID); err != nil {
		return 0, err
	}
	began := time.Now()
	if err := r.Pacer.Launch(); err != nil {
		return 0, err
	}
	last, _, err := r.tap.await(ctx, 0, 2, changesMember)
	if err != nil {
		return 0, err
	}
	_, err = r.settle(ctx)
	return last.Done.Sub(began), errors.Join(err, r.Pacer.WaitReady(ctx), r.InStep(id))
}
