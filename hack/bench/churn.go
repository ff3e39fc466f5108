package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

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
	if err := r.start(ctx); err != nil {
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
