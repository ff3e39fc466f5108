package marathon

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"sync"
	"time"

	"github.com/tmaxmax/go-sse"

	"github.com/pacer-lb/pacer/internal/transport/backoff"
	"github.com/pacer-lb/pacer/internal/transport/httpapi"
)

const (
	// An event with a heavy plan holds every definition in the cluster twice.
	maxEventBytes = 128 << 20
	// attachGrace is how long an open stream may take to prove its subscription with an event.
	attachGrace = time.Second
	// steadyStream is how long a stream must last to reset the backoff.
	steadyStream = 10 * time.Second
)

var (
	errStreamClosed  = errors.New("the server closed it")
	errEventTooLarge = fmt.Errorf("an event is larger than the limit of %d MiB", maxEventBytes>>20)
)

func (s *Source) followStream(ctx context.Context) {
	down := false
	for failures := 1; ; failures++ {
		lasted, err := s.consumeStream(ctx)
		if ctx.Err() != nil {
			return
		}
		streamUp.Set(0)
		s.setStatus(func(st *status) { st.streamErr = err })
		// No subscription is coming to prompt a listing, so find out now whether listings work.
		if lasted == 0 && !down {
			signal(s.listNow)
		}
		down = lasted == 0
		if lasted > steadyStream {
			failures = 1
		}
		if backoff.Sleep(ctx, retryDelay(failures)) != nil {
			return
		}
	}
}

// consumeStream returns why one stream ended, and for how long it was subscribed.
func (s *Source) consumeStream(ctx context.Context) (lasted time.Duration, err error) {
	body, err := s.api.Events(ctx, eventTypes, s.options.StreamTimeout)
	if err != nil {
		return 0, err
	}
	defer func() { _ = body.Close() }()

	// Marathon answers before it subscribes, and replays nothing. Only a listing that begins
	// after the first event leaves no gap, so one made on the timer is made again then.
	var since time.Time
	var timer sync.WaitGroup
	timer.Add(1)
	subscribe := func() {
		since = time.Now()
		streamUp.Set(1)
		s.setStatus(func(st *status) {
			st.streamErr = nil
			st.connections++
			signal(s.listNow)
		})
	}
	grace := time.AfterFunc(attachGrace, func() { defer timer.Done(); subscribe() })
	endGrace := sync.OnceValue(func() bool {
		ranOut := !grace.Stop()
		if ranOut {
			timer.Wait()
		}
		return ranOut
	})

	first := true
	for raw, readErr := range readEvents(body, maxEventBytes) {
		if readErr != nil {
			err = readErr
			break
		}
		// Any other event this late shows a server that sends no attach event, not a late subscription.
		if first && (!endGrace() || raw.Type == eventAttached) {
			subscribe()
		}
		first = false
		s.handleEvent(raw)
	}
	endGrace()
	if !since.IsZero() {
		lasted = max(time.Since(since), 1)
	}
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		err = errEventTooLarge
	case errors.Is(err, httpapi.ErrSilent):
		err = errors.New("it was silent for longer than --sse-timeout")
	case err == nil:
		err = errStreamClosed
	}
	return lasted, err
}

// readEvents hands the parser whole lines where it can. The parser scans an unfinished
// event from its start after each read, which for a heavy plan would take minutes.
func readEvents(body io.Reader, limit int) iter.Seq2[sse.Event, error] {
	lines := httpapi.ReaderFunc(func(p []byte) (n int, err error) {
		for more := 0; err == nil && n < len(p) && !bytes.ContainsAny(p[n-more:n], "\r\n"); n += more {
			more, err = body.Read(p[n:])
		}
		return n, err
	})
	return sse.Read(lines, &sse.ReadConfig{MaxEventSize: limit})
}
