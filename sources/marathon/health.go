package marathon

import (
	"errors"
	"time"
)

const guessedIdentity = "/v2/info gives this account no framework id, so Marathon is identified by the URLs in --marathon"

// SourceHealth says how far the cache can be trusted.
type SourceHealth struct {
	// Synced is true from the first successful listing on.
	Synced bool
	// Fresh says that the latest listing succeeded and the next is not overdue. It can
	// be true while the stream is down, when changes take up to the verify interval.
	Fresh    bool
	StreamUp bool
	// Reason is one of the Reason constants. Message stays the same while its cause does.
	Reason, Message string
	LastListing     time.Time
	// OtherCluster is set while a different Marathon answers in place of the right one.
	OtherCluster OtherClusterError
}

// status holds the facts that SourceHealth is made from.
type status struct {
	lastListing time.Time
	listErr     error
	podsErr     error
	overdue     bool
	polls       bool
	streamErr   error // Nil while subscribed.

	// connections counts subscriptions. identifiedOn is its value when frameworkID was read.
	connections, identifiedOn int
	frameworkID               string

	published SourceHealth
}

var errNotSubscribed = errors.New("not yet subscribed")

func newStatus() status {
	st := status{streamErr: errNotSubscribed, podsErr: errPodsPending}
	st.published = st.health()
	return st
}

func (st *status) synced() bool { return !st.lastListing.IsZero() }

// identified reports whether the identity still holds. Another Marathon cannot take over without ending the stream.
func (st *status) identified() bool {
	unbroken := st.streamErr == nil && st.listErr == nil && st.identifiedOn == st.connections
	return unbroken && st.frameworkID != "" && !Guessed(st.frameworkID)
}

// health leaves out LastListing, which moves at rest.
func (st *status) health() SourceHealth {
	h := SourceHealth{Synced: st.synced(), StreamUp: st.streamErr == nil}
	switch {
	case st.listErr != nil:
		h.Reason, h.Message = ReasonOf(st.listErr), "Cannot list apps: "+st.listErr.Error()
	case !h.Synced:
		h.Reason, h.Message = ReasonStarting, "Waiting for the first listing of apps"
	case st.overdue:
		h.Reason, h.Message = ReasonStale, "Marathon has not answered a listing of apps in time"
	case st.polls:
		h.Fresh, h.Reason, h.Message = true, ReasonFresh, "Polling Marathon"
	case !h.StreamUp:
		h.Fresh, h.Reason = true, ReasonStreamDown
		h.Message = "Changes wait for the next listing, as the event stream is down: " + st.streamErr.Error()
	default:
		h.Fresh, h.Reason, h.Message = true, ReasonFresh, "Following Marathon's events"
	}
	if other, ok := errors.AsType[*OtherClusterError](st.listErr); ok {
		h.OtherCluster = *other
	}
	if h.Fresh && Guessed(st.frameworkID) {
		h.Message += "; " + guessedIdentity
	}
	if h.Fresh && st.podsErr != nil {
		h.Message += "; pods cannot be listed, so none is removed: " + st.podsErr.Error()
	}
	return h
}

// Health returns the present state.
func (s *Source) Health() SourceHealth {
	s.mu.RLock()
	defer s.mu.RUnlock()
	h := s.status.published
	h.LastListing = s.status.lastListing
	return h
}

// HealthChanged signals a change in any field of SourceHealth but LastListing, or of the framework id. It has one slot, for one receiver.
func (s *Source) HealthChanged() <-chan struct{} { return s.healthChanged }

// FrameworkID identifies this Marathon, and is set before anything counts as synced. Where
// /v2/info gives none, it is made from the endpoints' URLs, and Health says so.
func (s *Source) FrameworkID() string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.status.frameworkID
}

func (s *Source) setStatus(change func(*status)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.status)
	s.publishHealth()
}

// publishHealth needs the lock.
func (s *Source) publishHealth() {
	h, before := s.status.health(), s.status.published
	if h == before {
		return
	}
	s.status.published = h
	signal(s.healthChanged)
	switch {
	case h.Message == before.Message:
	case s.status.listErr != nil:
		s.log.Error(s.status.listErr, "Cannot list Marathon's apps; keeping what is known", "reason", h.Reason)
	default:
		s.log.Info("Marathon's state changed", "reason", h.Reason, "detail", h.Message)
	}
}
