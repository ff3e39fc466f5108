// Package session is one command's connection to a running pacer, and its waiting for pacer to answer.
package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/terminal"
	"github.com/pacer-lb/pacer/internal/transport/backoff"
)

const (
	pollInterval = 200 * time.Millisecond
	// A restarted pacer refuses the old credentials until Reconnect has read the new. A revoked token is refused for good.
	maxUnauthorized = 15
)

// ErrTimeout is wrapped by the error of a wait that ran out.
var ErrTimeout = errors.New("timed out")

// Session is what a command works with.
type Session struct {
	Store *objects.Client
	// Reconnect finds the store again, which may have moved when pacer restarted.
	Reconnect func() (*objects.Client, error)
	// Out gets what happened, and Notes what else is worth knowing.
	Out, Notes *terminal.Printer
	// Wait goes on until the work is done, and not only until pacer has seen the request.
	Wait bool
	// Timeout bounds all the waiting together, from when the first begins.
	Timeout time.Duration

	deadline time.Time
}

// Check reads the store and names what is still missing, or nothing if the wait is over.
// Its error counts as a failed read, which is tried again, unless Fail made it.
type Check func() (pending string, err error)

type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// Fail returns an error that ends a wait.
func Fail(format string, args ...any) error { return failure{fmt.Errorf(format, args...)} }

// IsGone tells the store's word on an object from the 404 of a store that is still starting.
func IsGone(err error) bool {
	return apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err)
}

// Await repeats check until nothing is pending. A stored request outlives a restart of pacer, and so does this.
// If the time runs out or ctx ends, it also returns what was pending.
func (s *Session) Await(ctx context.Context, check Check) (pending string, err error) {
	if s.deadline.IsZero() {
		s.deadline = time.Now().Add(s.Timeout)
	}
	wasAway := false
	unauthorized := 0
	for {
		missing, err := check()
		if apierrors.IsUnauthorized(err) {
			unauthorized++
		} else {
			unauthorized = 0
		}
		_, failed := errors.AsType[failure](err)
		switch {
		case failed || IsGone(err) || apierrors.IsForbidden(err) || unauthorized > maxUnauthorized, err == nil && missing == "":
			return "", err
		case err == nil:
			pending = missing
		case ctx.Err() == nil:
			pending = "the store, which does not answer: " + err.Error()
			if !wasAway {
				s.Out.Keep()
				s.Notes.Line("note: waiting for %s", pending)
			}
			if store, err := s.Reconnect(); err == nil {
				s.Store = store
			}
		}
		wasAway = err != nil
		if !time.Now().Before(s.deadline) {
			return terminal.Escape(pending), ErrTimeout
		}
		if backoff.Sleep(ctx, pollInterval) != nil {
			return terminal.Escape(pending), context.Cause(ctx)
		}
	}
}

// Confirm is Await for a request that is stored, and says so if the time runs out.
func (s *Session) Confirm(ctx context.Context, check Check) error {
	pending, err := s.Await(ctx, check)
	if errors.Is(err, ErrTimeout) {
		return fmt.Errorf("%w after %s waiting for %s; the request is stored, and still stands", err, s.Timeout, pending)
	}
	return err
}

// Devices lists the LoadBalancers, and fails if there is none.
func (s *Session) Devices(ctx context.Context) ([]v1alpha1.LoadBalancer, error) {
	balancers, err := s.Store.Balancers(ctx)
	if err == nil && len(balancers) == 0 {
		return nil, s.ErrNoDevice()
	}
	return balancers, err
}

// ErrNoDevice is the error for a namespace with no LoadBalancer.
func (s *Session) ErrNoDevice() error {
	return fmt.Errorf("the namespace %s has no LoadBalancer, so pacer has not run there; check --namespace", s.Store.Namespace)
}

// NotCarriedOut is the error for a request that a device has turned down.
func NotCarriedOut(service, device, why string) error {
	return Fail("%s on %s: the request is stored, but not carried out: %s", service, device, terminal.Escape(why))
}
