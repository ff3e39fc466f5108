package marathon

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/transport/httpapi"
)

var (
	errBehind   = httpapi.Fail(ReasonBehind, "its data is older than what pacer has already seen")
	errOutdated = errors.New("another instance has newer data")
)

// instances is what a client knows of the Marathon behind each endpoint.
type instances struct {
	mu sync.Mutex
	at []instance
	// trusted is the endpoint whose listing was taken last, or that has since shown something newer, or -1.
	trusted int
	// shown is the newest time in that reply.
	shown int64
	// doubtedAt is the history's newest time when another endpoint came to be trusted. Until that one shows
	// something later, it may be standing still. It is -1 when there is no such doubt.
	doubtedAt int64
	// compared says that the endpoints have been compared since the start.
	compared bool
	// cluster is the framework id that was admitted last.
	cluster string
	stream  *openStream
}

type instance struct {
	// behind says that its last listing was from the past. It is asked nothing else until one is not.
	behind bool
	// frameworkID is what it last said of itself. identified is false once that may have changed.
	frameworkID string
	identified  bool
	// version is empty until it has said.
	version string
	// leader is the one that its replies have named since.
	leader string
}

func (in *instances) get(i int) (at instance, trusted bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.at[i], in.trusted == i || in.trusted < 0
}

// trustedOr returns the trusted endpoint, or the given one before any listing.
func (in *instances) trustedOr(i int) int {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.trusted < 0 {
		return i
	}
	return in.trusted
}

func (in *instances) update(i int, change func(*instance)) {
	in.mu.Lock()
	defer in.mu.Unlock()
	change(&in.at[i])
}

func (in *instances) unidentify(i int) { in.update(i, func(at *instance) { at.identified = false }) }

// trust notes that an endpoint's reply was taken. known is the history's newest time before, and newest the reply's.
func (in *instances) trust(i int, known, newest int64) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.at[i].behind = false
	if in.trusted >= 0 && in.trusted != i {
		in.doubtedAt = newest
		if newest > known && in.stream != nil && in.stream.endpoint != i {
			in.stream.reply.Cancel(errOutdated) // It did not tell of the change.
		}
	}
	in.trusted, in.shown = i, newest
}

func (in *instances) markBehind(i int) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.at[i].behind = true
	if in.stream != nil && in.stream.endpoint == i {
		in.stream.reply.Cancel(errBehind)
	}
}

// listAt reads all apps at one endpoint, unless they are from the past.
func (c *Client) listAt(ctx context.Context, i int) ([]*workload.App, error) {
	known, began := c.history.newest(), time.Now()
	apps, err := readAt(ctx, c, i, c.listCall(), decodeWholeListing)
	if err != nil {
		return nil, err
	}
	known = min(known, c.history.newest()) // Something may have ended meanwhile.
	if _, trusted := c.instances.get(i); c.history.listingIsBehind(apps, known, trusted) {
		c.instances.markBehind(i)
		return nil, errBehind
	}
	c.history.takeListing(apps, began)
	c.instances.trust(i, known, newestOf(apps...))
	return apps, nil
}

// FindNewer looks for an endpoint that has newer data than the one in use, and reports whether reads have moved
// there. An instance that stands still cannot be told from a quiet cluster in any other way. It costs a listing
// at each endpoint, so it acts only once after the start, and after a failover until a change has been seen.
func (c *Client) FindNewer(ctx context.Context) bool {
	in := &c.instances
	newest := c.history.newest()
	in.mu.Lock()
	if newest > in.doubtedAt {
		in.doubtedAt = -1
	}
	trusted, due := in.trusted, in.doubtedAt >= 0 || !in.compared
	in.mu.Unlock()
	if !due || trusted < 0 {
		return false
	}
	for i := range c.http.Servers {
		if i != trusted && c.isNewer(ctx, i, trusted) {
			in.markBehind(trusted)
			c.http.Prefer(i)
			return true
		}
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.compared = ctx.Err() == nil
	return false
}

// isNewer asks the trusted endpoint last, so that a change made in between does not count against it.
func (c *Client) isNewer(ctx context.Context, i, trusted int) bool {
	newestAt := func(i int) (int64, bool) {
		apps, err := readAt(ctx, c, i, c.listCall(), decodeWholeListing)
		countRequest(kindList, err)
		return newestOf(apps...), err == nil && !c.history.listingIsBehind(apps, 0, false)
	}
	theirs, ok := newestAt(i)
	c.instances.mu.Lock()
	shown := c.instances.shown // The history may have more, from a read at the very endpoint that is in question.
	c.instances.mu.Unlock()
	if !ok || theirs <= min(shown, c.history.newest()) {
		return false
	}
	ours, _ := newestAt(trusted)
	return theirs > ours && ctx.Err() == nil
}
