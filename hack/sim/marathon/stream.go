package marathonsim

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"sync"
	"time"
)

// blockedAfter tells a reader that has stalled from one that is merely behind
// a burst: the simulator publishes far faster than any real server.
const blockedAfter = 250 * time.Millisecond

// stream is one reader of /v2/events.
type stream struct {
	conn     net.Conn
	endpoint *endpoint
	profile  profile
	filter   []string
	heavy    bool
	held     [][]byte // guarded by Cluster.mu
	wake     chan struct{}

	mu           sync.Mutex
	queue        [][]byte
	writingSince time.Time
}

// offer queues a frame. A nil one was filtered out, but still takes up room.
func (s *stream) offer(frame []byte, hold bool) {
	if hold {
		s.held = append(s.held, frame)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queue) >= s.profile.eventBuffer() && !s.writingSince.IsZero() && time.Since(s.writingSince) > blockedAfter {
		if s.profile.closesSlowStreams() {
			reset(s.conn)
		}
		return
	}
	s.queue = append(s.queue, frame)
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// close does not wait for a write that is blocked.
func (s *stream) close() {
	_ = s.conn.SetDeadline(time.Now())
}

// Write notes how long the reader keeps it waiting.
func (s *stream) Write(p []byte) (int, error) {
	mark := func(t time.Time) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.writingSince = t
	}
	mark(time.Now())
	defer mark(time.Time{})
	return s.conn.Write(p)
}

func (s *stream) flush(w *bufio.Writer) error {
	s.mu.Lock()
	frames := s.queue
	s.queue = nil
	s.mu.Unlock()
	for _, frame := range frames {
		_, _ = w.Write(frame) // Flush reports it.
	}
	return w.Flush()
}

func (s *stream) heartbeat() error {
	if _, err := io.WriteString(s, "\r"); err != nil {
		return err
	}
	_, err := io.WriteString(s, "\n")
	return err
}

// serveEvents takes the connection over, as the reply is neither sized nor chunked.
func (c *Cluster) serveEvents(w http.ResponseWriter, r *http.Request, e *endpoint, header http.Header) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer func() { _ = conn.Close() }()
	query := r.URL.Query()
	s := &stream{
		conn: conn, endpoint: e, profile: c.profile,
		heavy: c.profile.heavyPlans(query.Get("plan-format")), wake: make(chan struct{}, 1),
	}
	if c.profile.filtersEvents() {
		s.filter = query["event_type"]
	}
	out := bufio.NewWriterSize(s, 32<<10)
	header.Set("Connection", "close")
	_, _ = out.WriteString("HTTP/1.1 200 OK\r\n") // Flush reports errors.
	_ = header.Write(out)
	_, _ = out.WriteString("\r\n")
	gone := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		close(gone)
	}()
	if out.Flush() != nil || !c.sleep(c.opts.Quirks.AttachDelay, gone) || !c.attach(s, clientIP(r)) {
		return
	}
	defer c.do(func() {
		delete(c.hub.streams, s)
		c.publish(Event{Type: "event_stream_detached"}, object{"remoteAddress": clientIP(r)})
	})

	ticker := time.NewTicker(c.opts.Heartbeat)
	defer ticker.Stop()
	for err == nil {
		beat := false
		select {
		case <-gone:
			return
		case <-s.wake:
		case <-ticker.C:
			beat = true
		}
		if !e.await(gone) || !c.leaderEndpoint().await(gone) {
			return
		}
		if err = s.flush(out); err == nil && beat {
			err = s.heartbeat()
		}
	}
}

func (c *Cluster) attach(s *stream, remote string) (attached bool) {
	c.do(func() {
		if c.faults.shortStreams > 0 {
			c.faults.shortStreams--
			return
		}
		if attached = s.endpoint.server != nil && !c.leadership.vacant; attached {
			c.hub.streams[s] = struct{}{}
			c.publish(Event{Type: "event_stream_attached"}, object{"remoteAddress": remote})
		}
	})
	return attached
}

func clientIP(r *http.Request) string {
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	return host
}
