package session

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/terminal"
)

func newSession() (s *Session, moved *objects.Client, notes *strings.Builder) {
	moved, notes = &objects.Client{}, &strings.Builder{}
	s = &Session{Out: terminal.New(notes), Notes: terminal.New(notes), Timeout: time.Minute}
	s.Reconnect = func() (*objects.Client, error) { return moved, nil }
	return s, moved, notes
}

func TestAWaitOutlastsARestartButNotARefusal(t *testing.T) {
	var kind schema.GroupResource
	for name, c := range map[string]struct {
		err  error
		ends bool
	}{
		"the old address":        {syscall.ECONNREFUSED, false},
		"the old credentials":    {apierrors.NewUnauthorized("who?"), false},
		"a starting store's 404": {apierrors.NewGenericServerResponse(http.StatusNotFound, "get", kind, "web", "", 0, true), false},
		"a deleted object":       {apierrors.NewNotFound(kind, "web"), true},
		"a missing right":        {apierrors.NewForbidden(kind, "web", errors.New("no")), true},
		"a failure":              {Fail("refused"), true},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, moved, notes := newSession()
			reads := 0
			err := s.Confirm(t.Context(), func() (string, error) {
				reads++
				if reads <= 3 {
					return "", c.err
				}
				return "", nil
			})
			if c.ends && (!errors.Is(err, c.err) || reads != 1) {
				t.Errorf("%s: got %v after %d reads", name, err, reads)
			}
			if !c.ends && (err != nil || s.Store != moved || strings.Count(notes.String(), "does not answer") != 1) {
				t.Errorf("%s: got %v and the notes %q", name, err, notes)
			}
		})
	}
}

func TestARevokedTokenEndsAWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _, _ := newSession()
		err := s.Confirm(t.Context(), func() (string, error) { return "", apierrors.NewUnauthorized("who?") })
		if !apierrors.IsUnauthorized(err) {
			t.Errorf("got %v, want the store's refusal", err)
		}
	})
}

func TestTheTimeoutBoundsAllWaitsTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _, _ := newSession()
		start := time.Now()
		for _, c := range []struct {
			check Check
			want  string
		}{
			{func() (string, error) { return "web\n", nil }, `timed out after 1m0s waiting for web\n; the request is stored`},
			{func() (string, error) { return "", syscall.ECONNREFUSED }, "the store, which does not answer: connection refused"},
		} {
			if err := s.Confirm(t.Context(), c.check); !errors.Is(err, ErrTimeout) || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		}
		if took := time.Since(start); took != s.Timeout {
			t.Errorf("the waits took %s", took)
		}
	})
}

func TestAnInterruptedWaitSaysWhatWasPending(t *testing.T) {
	s, _, _ := newSession()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	pending, err := s.Await(ctx, func() (string, error) { return "web", nil })
	if pending != "web" || !errors.Is(err, context.Canceled) {
		t.Errorf("got %q, %v", pending, err)
	}
}
