package marathonsim

import (
	"slices"
	"time"
)

// Event records that an event was published, whether or not anyone read it.
type Event struct {
	Time   time.Time
	Type   string
	AppID  string // if it is about one app
	TaskID string // if it is about one task
}

// hub hands events to streams. Cluster.mu guards it.
type hub struct {
	streams map[*stream]struct{}
	paused  bool
	silent  int
}

func (h *hub) closeAll() {
	for s := range h.streams {
		s.close()
	}
	clear(h.streams)
}

func (c *Cluster) publish(e Event, fields object) { c.publishSized(e, fields, nil) }

// publishSized calls enlarge, which makes fields heavy, only if a reader wants that.
func (c *Cluster) publishSized(e Event, fields object, enlarge func()) {
	if c.hub.silent > 0 {
		return
	}
	e.Time = time.Now()
	c.events.add(e)
	if len(c.hub.streams) == 0 {
		return
	}
	fields["eventType"], fields["timestamp"] = e.Type, stamp(e.Time)
	deliver := func(heavy bool) {
		var frame []byte
		for s := range c.hub.streams {
			switch {
			case (s.heavy && enlarge != nil) != heavy:
			case s.endpoint.frozen != nil && e.Type != "event_stream_attached":
			case len(s.filter) > 0 && !slices.Contains(s.filter, e.Type):
				s.offer(nil, c.hub.paused)
			default:
				if frame == nil {
					if heavy {
						enlarge()
					}
					frame = slices.Concat([]byte("event: "+e.Type+"\r\ndata: "), encode(fields), []byte("\r\n\r\n"))
				}
				s.offer(frame, c.hub.paused)
			}
		}
	}
	deliver(false)
	deliver(true)
}

// Events returns the events published since ClearLogs, oldest first.
func (c *Cluster) Events() []Event { return c.events.all() }

// Streams counts the subscribed event streams.
func (c *Cluster) Streams() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.hub.streams)
}

// CloseStreams ends every event stream.
func (c *Cluster) CloseStreams() { c.do(c.hub.closeAll) }

// PauseEvents holds events back. Streams stay open and keep their heartbeat.
func (c *Cluster) PauseEvents() { c.do(func() { c.hub.paused = true }) }

// ReleaseEvents ends a pause and delivers what it held, in one burst.
func (c *Cluster) ReleaseEvents() { c.resumeEvents(true) }

// DropEvents ends a pause and discards what it held.
func (c *Cluster) DropEvents() { c.resumeEvents(false) }

func (c *Cluster) resumeEvents(deliver bool) {
	c.do(func() {
		c.hub.paused = false
		for s := range c.hub.streams {
			if deliver {
				for _, frame := range s.held {
					s.offer(frame, false)
				}
			}
			s.held = nil
		}
	})
}

// Silently publishes no event, whatever its cause, while change runs.
func (c *Cluster) Silently(change func() error) error {
	c.do(func() { c.hub.silent++ })
	defer c.do(func() { c.hub.silent-- })
	return change()
}
