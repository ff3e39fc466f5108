package bigip

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/progress"
	"github.com/pacer-lb/pacer/internal/transport/backoff"
)

const (
	// A save is slow and heavy, so it waits for a lull. A sync keeps the standby current, so it hardly waits.
	saveQuiet            = 2 * time.Second
	saveLimit            = time.Minute
	syncQuiet            = 200 * time.Millisecond
	syncLimit            = 2 * time.Second
	deferredRetry        = 2 * time.Second
	slowestDeferredRetry = 30 * time.Second
	refusedDeferredRetry = 10 * time.Minute
	// Work that the device does in the background is asked about less often, the longer it takes.
	firstPoll    = 100 * time.Millisecond
	slowestPoll  = 3 * time.Second
	saveDeadline = 10 * time.Minute
)

// errUnderWay says that a job goes on in the background, and must be asked about again.
var errUnderWay = errors.New("the device has not finished")

// deferredJob is work that follows changes, once for each batch of them.
type deferredJob struct {
	first, last, notBefore time.Time
	wait                   time.Duration
	refusal                string
}

func (c *deferredJob) note() {
	c.last = time.Now()
	if c.first.IsZero() {
		c.first = c.last
	}
}

func (c *deferredJob) pending() bool { return !c.first.IsZero() }

// finish keeps the job pending if it failed, or if changes came after it started.
func (c *deferredJob) finish(started time.Time, err error) {
	switch {
	case errors.Is(err, errUnderWay):
		c.refusal = ""
		c.notBefore = time.Now().Add(min(max(time.Since(c.last)/4, firstPoll), slowestPoll))
	case icontrol.Refused(err) && !icontrol.NotFound(err): // A device that restarts answers 404 to anything.
		c.refusal = err.Error()
		c.notBefore = time.Now().Add(refusedDeferredRetry)
	case err != nil:
		c.wait = backoff.Doubling{First: deferredRetry, Max: slowestDeferredRetry}.Next(c.wait)
		if errors.Is(err, errPeerAway) {
			c.wait = deferredRetry // Asking costs one read.
		}
		c.notBefore = time.Now().Add(c.wait)
	case c.last.After(started):
		*c = deferredJob{first: started, last: c.last, notBefore: c.notBefore}
	default:
		*c = deferredJob{}
	}
}

func (d *driver) noteChange() {
	d.MarkUnsaved()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.config.SyncGroup != "" {
		d.sync.note()
	}
}

func (d *driver) MarkUnsaved() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.config.Save {
		d.save.note()
	}
}

// syncAndSave syncs and saves when it is time, or at once if pacer is stopping.
func (d *driver) syncAndSave(ctx context.Context, stopping bool) error {
	d.deferredMu.Lock()
	defer d.deferredMu.Unlock()
	d.noteStandbyBehind()
	var syncErr error
	if started := time.Now(); d.isDue(&d.sync, syncQuiet, syncLimit, stopping) {
		err := d.syncPeers(ctx, stopping)
		d.reportSync(ctx, err)
		syncErr = d.finish(&d.sync, started, err)
	}
	return errors.Join(syncErr, d.runSave(ctx, stopping))
}

func (d *driver) isDue(c *deferredJob, quiet, limit time.Duration, stopping bool) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	batchEnded := time.Since(c.last) >= quiet || time.Since(c.first) >= limit
	return c.pending() && ((batchEnded && time.Now().After(c.notBefore)) || (stopping && c.refusal == ""))
}

// finish returns the error unless it only says to wait.
func (d *driver) finish(c *deferredJob, started time.Time, err error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	c.finish(started, err)
	if errors.Is(err, errPeerAway) || errors.Is(err, errUnderWay) {
		return nil
	}
	return err
}

// saveTask is a save that the device runs in the background.
type saveTask struct {
	id      string
	started time.Time
}

// runSave starts a save or asks about the one that runs. Only when pacer is stopping does it wait for the end.
func (d *driver) runSave(ctx context.Context, stopping bool) error {
	for d.isDue(&d.save, saveQuiet, saveLimit, stopping) {
		err := d.advanceSave(ctx)
		started := d.saving.started
		if !errors.Is(err, errUnderWay) {
			d.saving = saveTask{}
			change := balancer.Change{Action: "save", Kind: "config", Name: "sys/config"}
			d.auditWrite(ctx, "", "pacer changed the running configuration", change, err)
			progress.Report(ctx, d.Facts().Name+"/save", err)
		}
		if err != nil {
			err = fmt.Errorf("save the configuration (--bigip-save=false leaves that to you): %w", err)
		}
		if failure := d.finish(&d.save, started, err); failure != nil || !stopping {
			return failure
		}
		if err != nil {
			time.Sleep(firstPoll) // The next request fails once the context has ended.
		}
	}
	return nil
}

func (d *driver) advanceSave(ctx context.Context) (err error) {
	if d.saving.id == "" {
		d.saving.started = time.Now()
		d.saving.id, err = d.client.StartSave(ctx)
		if err != nil || d.saving.id == "" {
			return err
		}
	}
	switch done, err := d.client.SaveDone(ctx, d.saving.id); {
	case err != nil || done:
		return err
	case time.Since(d.saving.started) > saveDeadline:
		return fmt.Errorf("it has not finished in %s", saveDeadline)
	}
	return errUnderWay
}
