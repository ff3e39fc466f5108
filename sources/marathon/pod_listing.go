package marathon

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

// podsGrace is how long a listing of apps waits for that of pods. A slower one is stored when it comes.
const podsGrace = 2 * time.Second

var errPodsPending = errors.New("the first listing has yet to come")

// PodSight says whether the latest listing of pods succeeded. The pods that were known stay in the cache if not.
func (s *Source) PodSight() workload.PodSight {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return SightAfter(s.status.podsErr)
}

// listPods begins a listing, unless one is running.
func (s *Source) listPods(ctx context.Context) {
	s.mu.Lock()
	running := s.cache.podListing.began != 0
	if !running {
		s.cache.podListing.began = s.cache.tick()
	}
	s.mu.Unlock()
	if running {
		return
	}
	done := make(chan struct{})
	s.podLister.Go(func() {
		defer close(done)
		pods, err := s.api.ListPods(ctx)
		entries := s.prepare(ctx, pods...)
		if ctx.Err() == nil {
			s.storePods(entries, err)
		}
	})
	select {
	case <-done:
	case <-time.After(podsGrace):
		s.podLister.Go(func() {
			<-done
			signal(s.listed)
		})
	}
}

func (s *Source) storePods(entries []entry, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		changed := s.storeAll(&s.cache.podListing, entries, true)
		if s.status.synced() {
			slices.Sort(changed)
			s.queueKeys(priorityNormal, slices.Compact(changed))
		}
	}
	s.cache.podListing.end()
	s.status.podsErr = err
	s.publishHealth()
}

// kinds says what to read an id as. Events do not tell an app's id from a pod's, and one may take over the other's.
type kinds struct{ app, pod bool }

// kindsOf always has the kind that is cached, as only that read can show it to be gone. It needs the lock.
func (s *Source) kindsOf(id workload.AppID) kinds {
	cached := s.cache.apps[id].app
	isPod, hinted := s.isPod.get(id)
	if cached == nil && !hinted {
		// While pods cannot be listed, that must not keep an app's end from being confirmed.
		return kinds{app: true, pod: s.status.podsErr == nil || errors.Is(s.status.podsErr, errPodsPending)}
	}
	return kinds{app: (cached != nil && !cached.IsPod()) || (hinted && !isPod), pod: cached.IsPod() || isPod}
}

// noteKind remembers what an id stood for, so that late events about it cost one read. It needs the lock.
func (s *Source) noteKind(id workload.AppID, old, next *workload.App) {
	switch {
	case next != nil && (old == nil || old.IsPod() != next.IsPod()):
		s.isPod.remove(id)
	case next == nil && old != nil:
		if _, hinted := s.isPod.get(id); !hinted {
			s.isPod.set(id, old.IsPod())
		}
	}
}
