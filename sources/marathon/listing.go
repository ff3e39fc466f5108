package marathon

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/transport/backoff"
)

// compareGrace is how long the first listing waits for the other endpoints. One that is slower is compared later.
const compareGrace = 5 * time.Second

// streamGrace is how long the first listing waits for a stream that neither opens nor fails.
const streamGrace = 3 * time.Second

// identifyTries is how often a refused /v2/info is asked again before Marathon is known by its URLs.
const identifyTries = 5

// keepListing runs one listing at a time. Requests made during one share the next.
func (s *Source) keepListing(ctx context.Context) {
	interval := s.options.VerifyInterval
	due := time.NewTimer(min(streamGrace, interval))
	defer due.Stop()
	overdue := time.AfterFunc(time.Hour, func() { s.setStatus(func(st *status) { st.overdue = true }) })
	overdue.Stop()
	defer overdue.Stop()
	for failures := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-due.C:
		case <-s.listNow:
		case <-s.resolver.changed:
		}
		start := time.Now()
		if err := s.list(ctx); err != nil {
			failures++
			due.Reset(min(retryDelay(failures), interval))
			continue
		}
		failures = 0
		took := time.Since(start)
		due.Reset(max(backoff.Jitter(interval, 0.2)-took, interval/2)) // A slow Marathon still gets a rest.
		overdue.Reset(2*(interval+took) + 5*time.Second)
	}
}

// keepComparing looks for an instance with newer data, apart from the listings, which a hung endpoint must not delay.
func (s *Source) keepComparing(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.compareNow:
		}
		if s.findNewer(ctx) {
			signal(s.listNow)
		}
	}
}

func (s *Source) list(ctx context.Context) error {
	s.mu.Lock()
	select {
	case <-s.listNow: // This listing answers that request too.
	default:
	}
	waiters := s.listWaiters
	s.listWaiters = nil
	connection := s.status.connections
	who, identify := s.status.frameworkID, !s.status.identified()
	s.cache.appListing.began = s.cache.tick()
	s.mu.Unlock()

	entries, who, err := s.fetchListing(ctx, who, identify)
	if err == nil {
		s.listPods(ctx)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.storeListing(entries, who)
		now := time.Now()
		if who != s.status.frameworkID {
			signal(s.healthChanged)
		}
		s.status.frameworkID, s.status.identifiedOn = who, connection
		s.status.lastListing, s.status.overdue = now, false
		lastListing.Set(float64(now.UnixMilli()) / 1000)
		dataTime.Store(&now)
		signal(s.listed)
		signal(s.compareNow)
	}
	s.cache.appListing.end()
	s.status.listErr = err
	s.publishHealth()
	for _, waiter := range waiters {
		waiter <- err
	}
	return err
}

func (s *Source) fetchListing(ctx context.Context, who string, identify bool) ([]entry, string, error) {
	var info Info
	var infoErr error
	if identify {
		info, infoErr = s.api.Info(ctx)
	}
	if infoErr != nil && !lastingRefusal(infoErr) {
		return nil, who, infoErr
	}
	apps, err := s.listApps(ctx)
	if err != nil {
		return nil, who, err
	}
	// A guess rewrites every mark on the devices, so one passing refusal must not cause it.
	for try := 0; infoErr != nil && who == "" && try < identifyTries; try++ {
		if err := backoff.Sleep(ctx, retryDelay(try)); err != nil {
			return nil, who, err
		}
		info, infoErr = s.api.Info(ctx)
		if infoErr != nil && !lastingRefusal(infoErr) {
			return nil, who, infoErr
		}
	}
	who = cmp.Or(info.FrameworkID, who, GuessID(s.api.Endpoints()))
	return s.prepare(ctx, apps...), who, nil
}

// listApps compares the endpoints before it takes the first listing, as there is nothing yet to judge that by.
func (s *Source) listApps(ctx context.Context) ([]*workload.App, error) {
	apps, err := s.api.Apps(ctx)
	if err != nil || s.Health().Synced {
		return apps, err
	}
	brief, cancel := context.WithTimeout(ctx, compareGrace)
	defer cancel()
	for s.findNewer(brief) {
		if apps, err = s.api.Apps(ctx); err != nil {
			return nil, err
		}
	}
	return apps, nil
}

func (s *Source) findNewer(ctx context.Context) bool {
	moved := s.api.FindNewer(ctx)
	if moved {
		s.log.Info("Another Marathon instance has newer data, so pacer reads that one")
	}
	return moved
}

// storeAll takes in a listing of apps or of pods, but for those that a newer read has overtaken. It needs the lock.
func (s *Source) storeAll(l *listing, entries []entry, ofPods bool) (changed []string) {
	listed := make(map[workload.AppID]bool, len(entries))
	for _, e := range entries {
		listed[e.app.ID] = true
		if !l.overtaken[e.app.ID] {
			changed = append(changed, s.store(e.app.ID, e)...)
		}
	}
	for id, e := range s.cache.apps {
		if e.app.IsPod() == ofPods && !listed[id] && !l.overtaken[id] {
			changed = append(changed, s.store(id, entry{})...)
		}
	}
	l.lastGood = l.began
	return changed
}

// storeListing needs the lock.
func (s *Source) storeListing(entries []entry, who string) {
	changed := s.storeAll(&s.cache.appListing, entries, false)
	if s.status.synced() {
		slices.Sort(changed)
		s.queueKeys(priorityNormal, slices.Compact(changed))
	}
	// The identity is new at the first listing, and is part of what every group is stored with.
	if who != s.status.frameworkID {
		s.queueKeys(handler.LowPriority, slices.Sorted(maps.Keys(s.cache.groups)))
		s.log.Info("Listed Marathon's apps", "apps", len(s.cache.apps), "frameworkID", who)
		if Guessed(who) {
			s.log.Info(guessedIdentity, "frameworkID", who)
		}
	}
}
