package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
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

func (b bench) loseAgentAt(ctx context.Context, latency time.Duration) (rows []row, err error) {
	const lost = 250
	r, err := b.newRig(ctx, reference, noVerifies)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	r.say("losing an agent")
	var agents []string
	for _, agent := range r.Marathon.Agents() {
		agents = append(agents, agent.Host)
	}
	doomed, others := agents[0], slices.Concat(agents[1:], agents[1:])
	err = r.Marathon.Pin("/", others...)
	for i := range lost {
		// An app's own placement hides the general one.
		err = errors.Join(err, r.Marathon.Pin(r.spread(i), others[i:]...), r.Marathon.PlaceNext(r.spread(i), doomed))
	}
	if err == nil {
		_, err = r.start(ctx)
	}
	if err != nil {
		return nil, err
	}

	r.tap.reset()
	r.Marathon.ClearLogs()
	r.BigIP.SetLatency(latency)
	if err := r.Marathon.LoseAgent(doomed); err != nil {
		return nil, err
	}
	began := r.Marathon.Events()[0].Time
	last, _, err := r.tap.await(ctx, 0, 2*lost, changesMember)
	if err != nil {
		return nil, err
	}
	requests, _ := r.tap.since(0)
	var floor, cleared time.Duration
	for _, write := range filter(requests, changesMember) {
		if floor += write.Done.Sub(write.Time); write.Method == http.MethodDelete {
			cleared = write.Done.Sub(began)
		}
	}
	took := last.Done.Sub(began)
	return []row{{
		name:   fmt.Sprintf("Losing an agent: %d tasks of %d apps, device at %s a request", lost, lost, duration(latency)),
		target: "twice the time of its device writes", floor: duration(floor), met: took <= 2*floor,
		got: fmt.Sprintf("%s (%s); dead members gone in %s", duration(took), times(took, floor), duration(cleared)),
	}}, r.allInStep()
}

// largeApp runs one app with thousands of tasks.
func (b bench) largeApp(ctx context.Context) (rows []row, err error) {
	r, err := b.newRig(ctx, size{1, 5000}, noVerifies)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	r.say("first sync")
	synced, err := r.start(ctx)
	if err != nil {
		return nil, err
	}
	c, err := r.measureChanges(ctx, min(b.samples, 10))
	used, usageErr := r.usage()
	if err := errors.Join(err, usageErr); err != nil {
		return nil, err
	}
	return []row{{
		name: "One app with " + thousands(r.tasks) + " tasks", target: "works", met: r.allInStep() == nil,
		got: fmt.Sprintf("first sync %s; one task replaced in %s median, for %s CPU; %s", duration(synced), duration(c.delays.median()), duration(c.cpu), mebibytes(used.peak)),
	}}, nil
}

const (
	churnReadings = 100
	churnWorkers  = 8
)

// longChurn replaces tasks as fast as pacer follows, with verifies at their default interval.
// Each change is on the device before its app's next, so none is merged with another.
func (b bench) longChurn(ctx context.Context) (rows []row, err error) {
	r, err := b.newRig(ctx, reference, 30*time.Second)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	r.say("first sync")
	if _, err := r.start(ctx); err != nil {
		return nil, err
	}
	r.say("churn")
	var memory, data []int
	var peak int
	verifiesBefore, err := r.Pacer.Metric("pacer_device_verifies_total")
	if err != nil {
		return nil, err
	}
	began, batch := time.Now(), b.churn/churnReadings
	for reading := range churnReadings {
		r.tap.reset()
		r.Marathon.ClearLogs()
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(churnWorkers)
		for i := range batch {
			group.Go(func() error { _, err := r.replace(ctx, r.spread(reading*batch+i)); return err })
		}
		err := group.Wait()
		used, usageErr := r.usage()
		bytes, sizeErr := r.dataSize()
		if err := errors.Join(err, usageErr, sizeErr); err != nil {
			return nil, err
		}
		memory, data, peak = append(memory, used.resident), append(data, bytes), used.peak
	}
	verifiesAfter, err := r.Pacer.Metric("pacer_device_verifies_total")
	if err != nil {
		return nil, err
	}
	verifies := int(verifiesAfter - verifiesBefore)
	took, changes := time.Since(began), batch*churnReadings
	due := int(took / (30 * time.Second))
	return []row{
		levelled("Memory over "+thousands(changes)+" changes", memory),
		{name: "Peak memory during that churn", target: "less than " + mebibytes(targetMemory), got: mebibytes(peak), met: peak < targetMemory},
		levelled("Data directory over "+thousands(changes)+" changes", data),
		{
			name: "Verifies during that churn", target: "never starved", met: verifies >= due,
			got: fmt.Sprintf("%d of %d due, at %.0f changes a second", verifies, due, float64(changes)/took.Seconds()),
		},
	}, r.allInStep()
}

// levelled compares peaks, since both memory and the store's files rise and fall in cycles.
func levelled(name string, readings []int) row {
	var peaks []int
	for quarter := range slices.Chunk(readings, len(readings)/4) {
		peaks = append(peaks, slices.Max(quarter))
	}
	return row{
		name: name, target: "level: last quarter within 10% of the first half", met: peaks[3] <= max(peaks[0], peaks[1])*11/10,
		got: fmt.Sprintf("%d, %d, %d and %s by quarter", peaks[0]>>20, peaks[1]>>20, peaks[2]>>20, mebibytes(peaks[3])),
	}
}
