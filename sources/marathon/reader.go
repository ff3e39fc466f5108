package marathon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"

	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/transport/httpapi"
)

const (
	readers       = 8
	readinessPoll = time.Second
	// failuresBeforeListing is when a failing read calls for a listing, which
	// either stands in for it or shows the failure in Health.
	failuresBeforeListing = 3
)

// readRequest is everything that one read of an app has to answer for.
type readRequest struct {
	priority int
	// received is when the oldest event arrived, if there was one.
	received time.Time
	// announced queues the group even if nothing changed, to free a removal that is being held.
	announced bool
	// maybeEnded are the tasks of instances that ended. The read tells which of them did.
	maybeEnded []string
	waiters    []chan<- error
	// asked is the cache's clock at the latest request.
	asked    uint64
	failures int
	// as is set when the read begins.
	as kinds
}

func (w *readRequest) merge(other readRequest) {
	w.priority = max(w.priority, other.priority)
	if w.received.IsZero() || !other.received.IsZero() && other.received.Before(w.received) {
		w.received = other.received
	}
	w.announced = w.announced || other.announced
	for _, id := range other.maybeEnded {
		if !slices.Contains(w.maybeEnded, id) {
			w.maybeEnded = append(w.maybeEnded, id)
		}
	}
	w.waiters = append(w.waiters, other.waiters...)
	w.asked = max(w.asked, other.asked)
	w.failures = max(w.failures, other.failures)
}

// request asks for a read. The queue merges repeats and hands an app to one reader at
// a time, so a request made during a read causes exactly one more. It needs the lock.
func (s *Source) request(id workload.AppID, w readRequest, after time.Duration) {
	if w.asked == 0 {
		w.asked = s.cache.tick()
	}
	if s.wanted[id] == nil {
		s.wanted[id] = &readRequest{}
	}
	s.wanted[id].merge(w)
	s.reads.AddWithOpts(priorityqueue.AddOpts{After: after, Priority: &w.priority}, id)
}

func (s *Source) keepReading(ctx context.Context) {
	for {
		id, stopped := s.reads.Get()
		if stopped {
			return
		}
		if w, began := s.beginRead(id); w != nil {
			next, err := s.readApp(ctx, id, w.as)
			if ctx.Err() == nil {
				s.finishRead(id, w, began, next, err)
			}
		}
		s.reads.Done(id)
	}
}

// beginRead returns nil when there is nothing left to read for.
func (s *Source) beginRead(id workload.AppID) (*readRequest, uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.wanted[id]
	delete(s.wanted, id)
	if w != nil && w.failures > 0 && w.asked < s.cache.appListing.lastGood && len(w.waiters) == 0 {
		s.queueResult(id, w, nil) // A listing has answered since.
		return nil, 0
	}
	if w != nil {
		w.as = s.kindsOf(id)
	}
	return w, s.cache.tick()
}

func (s *Source) readApp(ctx context.Context, id workload.AppID, as kinds) (entry, error) {
	var app *workload.App
	err := workload.ErrAppGone
	if as.app {
		app, err = s.api.App(ctx, id)
	}
	if as.pod && errors.Is(err, workload.ErrAppGone) {
		app, err = s.api.ReadPod(ctx, id)
	}
	if errors.Is(err, workload.ErrAppGone) {
		return entry{}, nil
	}
	if err != nil {
		return entry{}, fmt.Errorf("read app %s: %w", id, err)
	}
	return s.prepare(ctx, app)[0], nil
}

func (s *Source) finishRead(id workload.AppID, w *readRequest, began uint64, next entry, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer func(waiters []chan<- error) { // Last, so that the keys are queued by then.
		for _, waiter := range waiters {
			waiter <- err
		}
	}(w.waiters)
	w.waiters = nil
	if err != nil {
		s.retry(id, w, err)
		return
	}
	var changed []string
	if s.isNews(id, next.app, w.as, began) {
		changed = s.store(id, next)
		if next.app != nil || w.as.app {
			s.cache.appListing.noteRead(id, began)
		}
		if next.app != nil || w.as.pod {
			s.cache.podListing.noteRead(id, began)
		}
	}
	s.queueResult(id, w, changed)
	if incomplete(next.app) {
		s.request(id, readRequest{asked: w.asked, failures: w.failures + 1}, retryDelay(w.failures+1))
	}
}

// isNews reports whether a read is newer than the last listing of its kind. found is nil if it is gone. It needs the lock.
func (s *Source) isNews(id workload.AppID, found *workload.App, as kinds, began uint64) bool {
	subject := cmp.Or(found, s.cache.apps[id].app)
	if subject.IsPod() || (subject == nil && !as.app) {
		return as.pod && began > s.cache.podListing.lastGood
	}
	return as.app && began > s.cache.appListing.lastGood
}

func (s *Source) retry(id workload.AppID, w *readRequest, err error) {
	if httpapi.Answered(err, http.StatusForbidden) && s.cache.apps[id].app == nil {
		return // The stream also names apps that this account may not see.
	}
	w.failures++
	s.log.V(1).Info("Could not read an app", "app", id, "failures", w.failures, "error", err.Error())
	if w.failures == failuresBeforeListing && s.status.listErr == nil {
		signal(s.listNow)
	}
	s.request(id, *w, retryDelay(w.failures))
}

// queueResult queues what a readRequest led to, once the cache is at least as new as it is.
func (s *Source) queueResult(id workload.AppID, w *readRequest, keys []string) {
	current := s.cache.apps[id]
	s.ended.confirm(w.maybeEnded, current.app)
	if w.announced {
		group, known := current.group, current.app != nil
		if !known {
			group, known = s.ended.lastGroup.get(id)
		}
		if known && !slices.Contains(keys, group) {
			keys = append(keys, group)
		}
	}
	for _, key := range keys {
		if earlier, ok := s.eventTimes.get(key); !w.received.IsZero() && (!ok || w.received.Before(earlier)) {
			s.eventTimes.set(key, w.received)
		}
	}
	if s.status.synced() {
		s.queueKeys(w.priority, keys)
	}
}
