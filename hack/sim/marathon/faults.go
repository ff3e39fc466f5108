package marathonsim

import (
	"net/url"
	"slices"
	"sync"
	"time"
)

// Request is one HTTP request. A fault hook sees it before Status and Bytes are set.
type Request struct {
	Time     time.Time
	Endpoint int  // the index in URLs, or in MesosURLs
	Mesos    bool // whether a Mesos master took it
	Method   string
	Path     string // without the path prefix
	Query    url.Values
	Body     string // empty for logins
	Status   int    // 0 if no reply was sent
	Bytes    int    // of the body sent; 0 for an event stream
}

// Fault spoils one request. The zero value leaves it alone.
type Fault struct {
	// Delay passes before the request is acted on, which it then is even if the
	// client has given up.
	Delay time.Duration
	// DelayReply passes afterwards, so the reply is stale on arrival.
	DelayReply time.Duration
	// Status answers in Marathon's place, with Body or else a JSON message.
	Status int
	Body   string
	// HTML makes that answer a proxy's error page.
	HTML bool
	// Reset drops the connection in place of an answer.
	Reset bool
	// Apply acts on the request all the same, despite Status or Reset.
	Apply bool
	// Truncate drops the connection half way through the body.
	Truncate bool
	// Drip sends the body a byte at a time, with this pause after each.
	Drip time.Duration
	// Endless is repeated for as long as the client reads, after Body or else the start of a listing.
	Endless string
	// Misreport spoils the tasks in a reply about apps.
	Misreport Misreport
}

// Common faults.
var (
	// ProxyNotFound is a gateway's 404, which says nothing about the app.
	ProxyNotFound = Fault{Status: 404, HTML: true}
	// LoseReply carries a request out and never answers.
	LoseReply = Fault{Apply: true, Reset: true}
)

type faults struct {
	hook          func(Request) Fault
	hidden        map[string]bool
	emptyListings int
	shortStreams  int
}

// SetFault has hook decide the fate of each request; nil removes it. The hook
// runs concurrently and with no lock held, so it may block or use the Cluster.
func (c *Cluster) SetFault(hook func(Request) Fault) { c.do(func() { c.faults.hook = hook }) }

// Hide leaves these apps or pods, and no others, out of listings. Each can still be read by its id.
func (c *Cluster) Hide(ids ...string) {
	c.do(func() {
		c.faults.hidden = map[string]bool{}
		for _, id := range ids {
			c.faults.hidden[canonicalID(id)] = true
		}
	})
}

// EmptyListings answers the next n reads of /v2/apps with {"apps":[]}.
func (c *Cluster) EmptyListings(n int) { c.do(func() { c.faults.emptyListings = n }) }

// ShortStreams closes the next n event streams straight after their 200, as an
// instance that is not ready does.
func (c *Cluster) ShortStreams(n int) { c.do(func() { c.faults.shortStreams = n }) }

// Requests returns the requests answered since ClearLogs. Each is there before
// its client has the reply.
func (c *Cluster) Requests() []Request { return c.requests.all() }

// ClearLogs empties Requests and Events, which otherwise keep at least their
// latest 100,000 entries.
func (c *Cluster) ClearLogs() {
	c.requests.clear()
	c.events.clear()
}

const journalSize = 100_000

type journal[T any] struct {
	mu            sync.Mutex
	older, recent []T
}

func (j *journal[T]) add(entry T) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.recent) == journalSize {
		j.older, j.recent = j.recent, j.older[:0]
	}
	j.recent = append(j.recent, entry)
}

func (j *journal[T]) all() []T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Concat(j.older, j.recent)
}

func (j *journal[T]) clear() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.older, j.recent = nil, nil
}
