package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/holds"
	"github.com/pacer-lb/pacer/internal/core/services"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/progress"
	"github.com/pacer-lb/pacer/internal/transport/backoff"
)

const (
	// eventLag lets an event catch up with the read that showed its effect.
	eventLag        = 250 * time.Millisecond
	maxCheckRetry   = 15 * time.Second
	readTimeout     = time.Minute
	confirmPatience = time.Minute
)

var checkRetry = backoff.Doubling{First: 2 * eventLag, Max: maxCheckRetry}

// removalCheck reads Marathon again and rules on losses, away from the reconciler's workers.
// The manual, the log and the metrics call it the removal guard.
type removalCheck struct {
	*reconciler
	hold services.Hold
	// failingSince is when second reads began to fail.
	failingSince time.Time
	// pods is the sight of pods with which the stored objects were last queued.
	pods workload.PodSight
}

func (c *removalCheck) Start(ctx context.Context) error {
	ctx = log.IntoContext(ctx, c.log.WithName("guard"))
	select {
	case <-c.started:
	case <-ctx.Done():
		return nil
	}
	for !c.source.Health().Synced {
		select {
		case <-c.source.Listed():
		case <-ctx.Done():
			return nil
		}
	}

	step := c.resume
	failures := 0
	for ctx.Err() == nil {
		var again <-chan time.Time
		if err := progress.Do(ctx, "guard", "", step); err == nil {
			step = c.pass
			failures = 0
		} else if ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot confirm removals, so none is made")
			failures++
			again = time.After(checkRetry.After(failures))
		}
		select {
		case <-c.verdicts.changed:
		case <-c.source.Listed():
		case <-again:
		case <-ctx.Done():
		}
		_ = backoff.Sleep(ctx, eventLag) // The loop ends with ctx.
	}
	return nil
}

// resume takes up a stored hold, and queues what the source does not know of: stored objects and orphans.
func (c *removalCheck) resume(ctx context.Context) error {
	balancers, err := c.store.Balancers(ctx)
	if err != nil {
		return err
	}
	c.hold.Shown = holds.Stored(v1alpha1.HoldMarathon, balancers)
	if err := c.queueStored(ctx); err != nil {
		return err
	}
	c.conditions.showHold(c.hold)
	signal(c.verdicts.changed)
	return nil
}

func (c *removalCheck) queueStored(ctx context.Context) error {
	pods := c.source.PodSight()
	balancers, err := c.store.Balancers(ctx)
	if err != nil {
		return err
	}
	keys, err := c.storedKeys(ctx)
	if err != nil {
		return err
	}
	for _, orphan := range c.facts().Orphans(balancers, "") {
		keys = append(keys, orphan.Group)
	}
	c.enqueue(handler.LowPriority, keys)
	c.pods = pods
	return nil
}

func (c *removalCheck) pass(ctx context.Context) error {
	// A pod that was out of sight may now be missing, or the reverse.
	if c.source.PodSight() != c.pods {
		if err := c.queueStored(ctx); err != nil {
			return err
		}
	}
	if c.hold.Shown == nil && c.verdicts.empty() {
		c.failingSince = time.Time{}
		return nil
	}
	listErr := c.listAgain(ctx)
	if listErr != nil && c.hold.Shown == nil {
		return fmt.Errorf("list apps again: %w", listErr)
	}
	missing, err := c.findMissing(ctx)
	switch {
	case err != nil:
		return err
	case c.hold.Shown.TakesAll() || missing.Exceeds(c.opts.Threshold):
		c.failingSince = time.Time{}
		c.updateHold(ctx, missing, missing.Losses, false)
		return listErr
	case listErr != nil:
		c.updateHold(ctx, missing, missing.StillServing(), true)
		return listErr
	}
	if err = c.confirm(ctx, missing); err == nil {
		c.failingSince = time.Time{}
		return nil
	}
	c.failingSince = cmp.Or(c.failingSince, time.Now())
	if c.source.Health().LastListing.Sub(c.failingSince) < confirmPatience {
		return err
	}
	// Listings work but the app cannot be read, as when a permission is missing. Only a person can say which is right.
	c.failingSince = time.Time{}
	if missing, err = c.findMissing(ctx); err == nil {
		missing.CountDrained(func(services.Item) bool { return true })
		c.updateHold(ctx, missing, missing.Losses, false)
	}
	return err
}

// listAgain gives new losses their second listing.
func (c *removalCheck) listAgain(ctx context.Context) error {
	suspects := c.verdicts.with(suspected)
	if len(suspects) == 0 {
		return nil
	}
	err := within(ctx, c.source.Relist)
	if err == nil {
		c.verdicts.advance(suspects, rechecked)
	}
	return err
}

// findMissing also brings the verdicts in line with what it finds.
func (c *removalCheck) findMissing(ctx context.Context) (*services.Missing, error) {
	stored, err := c.storedServices(ctx)
	if err != nil {
		return nil, err
	}
	balancers, err := c.store.Balancers(ctx)
	if err != nil {
		return nil, err
	}
	missing := services.FindMissing(stored, balancers, c.source.Groups(), c.isRetired, c.facts())
	resumed := c.hold.ResumedWithDrained(missing)
	missing.CountDrained(func(it services.Item) bool { return resumed || c.verdicts.held(it) })
	c.enqueue(priorityRemoval, c.verdicts.advance(missing.Displaced, approved))
	c.enqueue(priorityNormal, c.verdicts.forgetReturned(missing))
	return missing, nil
}

// confirm reads each app of a small loss by itself. What is missing even then is approved, or held if it still serves.
func (c *removalCheck) confirm(ctx context.Context, missing *services.Missing) error {
	// With no app to ask for, the second listing has to do.
	checked := services.Items(slices.DeleteFunc(slices.Clone(missing.Losses), func(l services.Loss) bool {
		return len(l.Apps) == 0 && !c.verdicts.is(l.Item, rechecked) && !c.verdicts.held(l.Item)
	}))
	readAfter, readErr := c.readApps(ctx, missing.Losses)
	if len(readAfter) > 0 || readErr != nil {
		var err error
		if missing, err = c.findMissing(ctx); err != nil {
			return err
		}
		if missing.Exceeds(c.opts.Threshold) {
			// More went missing meanwhile. The next pass gives it its second read.
			c.verdicts.advance(missing.Losses, suspected)
			signal(c.verdicts.changed)
			return readErr
		}
	}
	// A listing since an app's own read may have hidden what that read showed. It brings another pass.
	latest := c.source.Health().LastListing
	unread := func(id workload.AppID) bool { return !readAfter[id].Equal(latest) }
	unconfirmed := func(l services.Loss) bool { return !checked[l.Item] || slices.ContainsFunc(l.Apps, unread) }
	serving := missing.StillServing()
	serves := services.Items(serving)
	if c.hold.Shown == nil {
		serving = slices.DeleteFunc(serving, unconfirmed)
	}
	if c.hold.Shown != nil || len(serving) > 0 {
		c.updateHold(ctx, missing, serving, true)
	}
	gone := slices.DeleteFunc(missing.Losses, func(l services.Loss) bool { return serves[l.Item] || unconfirmed(l) })
	if whole, members := services.Count(gone); whole+members > 0 {
		log.FromContext(ctx).Info("Removing what a second read confirms is gone", "services", whole, "members", members)
	}
	c.enqueue(priorityRemoval, c.verdicts.advance(gone, approved))
	return readErr
}

// readApps reads each app of the losses once. For those that could be read, it returns the listing that came before.
func (c *removalCheck) readApps(ctx context.Context, losses []services.Loss) (map[workload.AppID]time.Time, error) {
	var ids []workload.AppID
	for _, l := range losses {
		ids = append(ids, l.Apps...)
	}
	slices.Sort(ids)
	var errs []error
	readAfter := map[workload.AppID]time.Time{}
	for _, id := range slices.Compact(ids) {
		listing := c.source.Health().LastListing
		if err := within(ctx, func(ctx context.Context) error { return c.source.Refresh(ctx, id) }); err != nil {
			errs = append(errs, fmt.Errorf("read app %q again: %w", id, err))
			continue
		}
		readAfter[id] = listing
	}
	return readAfter, errors.Join(errs...)
}

// updateHold puts the losses on hold. whileUp says that only the devices' monitors speak for that.
func (c *removalCheck) updateHold(ctx context.Context, missing *services.Missing, losses []services.Loss, whileUp bool) {
	logger := log.FromContext(ctx)
	wasHolding := c.hold.Shown != nil
	release := c.hold.Update(losses, missing, c.verdicts.held, time.Now())
	hold := c.hold.Shown
	switch {
	case release.ID != "":
		logger.Info("Held removals were released", "id", release.ID)
	case hold == nil:
		logger.Info("The hold has ended, as what was missing is back or has stopped serving")
	case !wasHolding && whileUp:
		logger.Info("Holding removals, as the devices have members up that vanished from Marathon unannounced; "+
			"if they are to go, run pacer release", "id", hold.ID, "services", hold.Services, "members", hold.Members)
	case !wasHolding:
		logger.Info("Holding removals, as much has vanished from Marathon unannounced; if that is intended, run pacer release",
			"id", hold.ID, "services", hold.Services, "members", hold.Members)
	}
	c.enqueue(priorityRemoval, c.verdicts.advance(release.Losses, approved))
	if hold != nil {
		hold.WhileUp = whileUp
		c.enqueue(priorityNormal, c.verdicts.advance(c.hold.Covered, held))
	} else {
		signal(c.verdicts.changed) // Drains have waited.
	}
	c.conditions.showHold(c.hold)
}

func within(ctx context.Context, read func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	return read(ctx)
}
