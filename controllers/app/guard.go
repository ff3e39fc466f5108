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
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/progress"
)

const (
	// settleTime lets an event catch up with the read that showed its effect.
	settleTime      = 250 * time.Millisecond
	maxGuardRetry   = 15 * time.Second
	readTimeout     = time.Minute
	confirmPatience = time.Minute
)

// removalGuard rules on losses, away from the reconciler's one worker.
type removalGuard struct {
	*reconciler
	// hold is the one in force, or nil. It outlives the process in the LoadBalancers' status.
	hold *v1alpha1.Hold
	// covered is what hold.ID names. It is unknown for a hold from before a restart.
	covered []loss
	// failingSince is when second reads began to fail.
	failingSince time.Time
}

// Start runs the guard until ctx ends.
func (g *removalGuard) Start(ctx context.Context) error {
	ctx = log.IntoContext(ctx, g.log.WithName("guard"))
	select {
	case <-g.started:
	case <-ctx.Done():
		return nil
	}
	for !g.source.Health().Synced {
		select {
		case <-g.source.Listed():
		case <-ctx.Done():
			return nil
		}
	}

	step, retry := g.resume, settleTime
	for ctx.Err() == nil {
		var again <-chan time.Time
		if err := progress.Do(ctx, "guard", "", step); err == nil {
			step, retry = g.pass, settleTime
		} else if ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot confirm removals, so none is made")
			retry = min(2*retry, maxGuardRetry)
			again = time.After(retry)
		}
		select {
		case <-g.ledger.changed:
		case <-g.source.Listed():
		case <-again:
		case <-ctx.Done():
		}
		select {
		case <-time.After(settleTime):
		case <-ctx.Done():
		}
	}
	return nil
}

// resume takes up a stored hold, and queues what the source does not know of: stored objects and orphans.
func (g *removalGuard) resume(ctx context.Context) error {
	balancers, err := g.store.Balancers(ctx)
	if err != nil {
		return err
	}
	g.hold = holds.Stored(v1alpha1.HoldMarathon, balancers)
	keys, err := g.storedKeys(ctx)
	if err != nil {
		return err
	}
	for _, key := range g.facts().orphans(balancers, "") {
		keys = append(keys, key)
	}
	g.enqueue(handler.LowPriority, keys)
	g.board.show(g.hold)
	signal(g.ledger.changed)
	return nil
}

func (g *removalGuard) pass(ctx context.Context) error {
	if g.hold == nil && g.ledger.empty() {
		g.failingSince = time.Time{}
		return nil
	}
	var unread error
	if suspects := g.ledger.with(suspected); len(suspects) > 0 {
		if unread = within(ctx, g.source.Relist); unread == nil {
			g.ledger.advance(suspects, rechecked)
		} else if g.hold == nil {
			return fmt.Errorf("list apps again: %w", unread)
		}
	}
	c, err := g.look(ctx)
	if err != nil {
		return err
	}
	if g.hold.TakesAll() || c.exceeds(g.opts.Threshold) {
		g.failingSince = time.Time{}
		g.keepHold(ctx, c, c.losses, false)
		return unread
	}
	if unread != nil {
		g.keepHold(ctx, c, c.stillServing(), true)
		return unread
	}
	if err := g.confirm(ctx, c); err == nil {
		g.failingSince = time.Time{}
		return nil
	} else if g.failingSince = cmp.Or(g.failingSince, time.Now()); g.source.Health().LastListing.Sub(g.failingSince) < confirmPatience {
		return err
	}
	// Listings work but the app cannot be read, as when a permission is missing. Only a person can say which is right.
	g.failingSince = time.Time{}
	if c, err = g.look(ctx); err == nil {
		c.countDoomed(func(item) bool { return true })
		g.keepHold(ctx, c, c.losses, false)
	}
	return err
}

// look takes a census and brings the ledger in line with it.
func (g *removalGuard) look(ctx context.Context) (*census, error) {
	c, err := g.takeCensus(ctx)
	if err != nil {
		return nil, err
	}
	resumed := g.resumedWithDoomed(c)
	c.countDoomed(func(it item) bool { return resumed || g.ledger.is(it, held) })
	g.enqueue(priorityRemoval, g.ledger.advance(c.displaced, approved))
	g.enqueue(priorityNormal, g.ledger.dismiss(c))
	return c, nil
}

// resumedWithDoomed reports whether a hold from before a restart covers the doomed members. Only its id can tell.
func (g *removalGuard) resumedWithDoomed(c *census) bool {
	if !g.hold.TakesAll() || g.covered != nil {
		return false
	}
	losses := slices.DeleteFunc(slices.Clone(c.losses), func(l loss) bool { return !holdable(l) })
	return removalsOf(losses).Hold(g.hold, time.Now()).ID == g.hold.ID
}

// confirm reads each app of a small loss by itself. What is missing even then is approved, or held if it still serves.
func (g *removalGuard) confirm(ctx context.Context, c *census) error {
	var errs []error
	read, checked := map[workload.AppID]error{}, map[item]bool{}
	listingAt := map[workload.AppID]time.Time{}
	for _, l := range c.losses {
		// With no app to ask for, the second listing has to do.
		checked[l.item] = len(l.apps) > 0 || g.ledger.is(l.item, rechecked) || g.ledger.is(l.item, held)
		for _, id := range l.apps {
			if _, done := read[id]; !done {
				listingAt[id] = g.source.Health().LastListing
				if read[id] = within(ctx, func(ctx context.Context) error { return g.source.Refresh(ctx, id) }); read[id] != nil {
					errs = append(errs, fmt.Errorf("read app %q again: %w", id, read[id]))
				}
			}
			checked[l.item] = checked[l.item] && read[id] == nil
		}
	}
	if len(read) > 0 {
		var err error
		if c, err = g.look(ctx); err != nil {
			return err
		}
		if c.exceeds(g.opts.Threshold) {
			// More went missing meanwhile. The next pass gives it its second read.
			g.ledger.advance(c.losses, suspected)
			signal(g.ledger.changed)
			return errors.Join(errs...)
		}
	}
	// A listing since an app's own read may have hidden what that read showed. It wakes the guard for another pass.
	latest := g.source.Health().LastListing
	overtaken := func(id workload.AppID) bool { return !listingAt[id].Equal(latest) }
	confirmed := func(l loss) bool { return checked[l.item] && !slices.ContainsFunc(l.apps, overtaken) }
	serving, serves := c.stillServing(), map[item]bool{}
	for _, l := range serving {
		serves[l.item] = true
	}
	if g.hold == nil {
		serving = slices.DeleteFunc(serving, func(l loss) bool { return !confirmed(l) })
	}
	if g.hold != nil || len(serving) > 0 {
		g.keepHold(ctx, c, serving, true)
	}
	gone := slices.DeleteFunc(c.losses, func(l loss) bool { return serves[l.item] || !confirmed(l) })
	if services, members := tally(gone); services+members > 0 {
		log.FromContext(ctx).Info("Removing what a second read confirms is gone", "services", services, "members", members)
	}
	g.enqueue(priorityRemoval, g.ledger.advance(gone, approved))
	return errors.Join(errs...)
}

// keepHold begins, updates or ends the hold. whileUp says that only the devices' monitors speak for it.
func (g *removalGuard) keepHold(ctx context.Context, c *census, losses []loss, whileUp bool) {
	logger := log.FromContext(ctx)
	losses = slices.DeleteFunc(losses, func(l loss) bool { return !carriesTraffic(l) })
	hold := removalsOf(losses).Hold(g.hold, time.Now())

	switch {
	case len(losses) == 0:
		logger.Info("The hold has ended, as what was missing is back or has stopped serving")
		hold = nil
	case holds.Released(hold, c.balancers):
		logger.Info("Held removals were released", "id", hold.ID)
		g.enqueue(priorityRemoval, g.ledger.advance(losses, approved))
		hold = nil
	case g.covered != nil && holds.Released(g.hold, c.balancers):
		// The losses changed while the release was on its way. It covers those that were shown, and the rest stay held.
		logger.Info("Held removals were released", "id", g.hold.ID)
		shown := slices.DeleteFunc(g.covered, func(l loss) bool { return !g.ledger.is(l.item, held) })
		g.enqueue(priorityRemoval, g.ledger.advance(shown, approved))
		losses = slices.DeleteFunc(losses, func(l loss) bool { return g.ledger.approved(l.item) })
		if hold = removalsOf(losses).Hold(g.hold, time.Now()); len(losses) == 0 {
			hold = nil
		}
	case g.hold == nil && whileUp:
		logger.Info("Holding removals, as the devices have members up that vanished from Marathon unannounced; if they are to go, run pacer release",
			"id", hold.ID, "services", hold.Services, "members", hold.Members)
	case g.hold == nil:
		logger.Info("Holding removals, as much has vanished from Marathon unannounced; if that is intended, run pacer release",
			"id", hold.ID, "services", hold.Services, "members", hold.Members)
	}

	g.hold, g.covered = hold, nil
	if hold != nil {
		hold.WhileUp = whileUp
		g.covered = losses
		g.enqueue(priorityNormal, g.ledger.advance(losses, held))
	} else {
		signal(g.ledger.changed) // Drains have waited.
	}
	g.board.show(hold)
}

func removalsOf(losses []loss) holds.Removals {
	removals := holds.Removals{Source: v1alpha1.HoldMarathon}
	removals.Services, removals.Members = tally(losses)
	for _, l := range losses {
		removals.Items = append(removals.Items, l.service+" "+l.task)
		removals.Names = append(removals.Names, l.service)
	}
	return removals
}

func within(ctx context.Context, read func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	return read(ctx)
}
