package icontrol

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pacer-lb/pacer/internal/document/bounded"
)

const (
	// Real devices time out on pages of a few hundred objects with their subcollections.
	expandedPageSize = 100
	plainPageSize    = 250
	minPageSize      = 2
	// pageRegrowthPeriod is how often a size that timeouts have lowered is doubled again, in case their cause has passed.
	pageRegrowthPeriod = 10 * time.Minute
	// maxTimeouts bounds one listing, as a device that has hung times out on a page of any size.
	maxTimeouts = 4

	maxObjects = 1_000_000
	// maxIdlePages in a row may bring nothing new, as when objects were deleted while the listing ran.
	maxIdlePages = 100
)

// pageSizes remembers, for each kind, the size that timeouts have led to.
type pageSizes struct {
	mu      sync.Mutex
	lowered map[Kind]loweredSize
}

type loweredSize struct {
	size int
	at   time.Time
}

func (s *pageSizes) of(kind Kind) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	full := plainPageSize
	if len(kind.query()) > 0 {
		full = expandedPageSize
	}
	lowered, ok := s.lowered[kind]
	if !ok {
		return full
	}
	doublings := min(time.Since(lowered.at)/pageRegrowthPeriod, 8)
	return min(lowered.size<<doublings, full)
}

func (s *pageSizes) halve(kind Kind, size int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lowered[kind] = loweredSize{max(size/2, minPageSize), time.Now()}
}

// List reads a collection: of one partition, or of all that the user may see if partition is empty.
func (c *Client) List(ctx context.Context, kind Kind, partition string) (items []Object, err error) {
	if err := c.Each(ctx, kind, partition, func(item Object) { items = append(items, item) }); err != nil {
		return nil, err
	}
	return items, nil
}

// Each is List for a caller that need not hold the whole collection. After an error, found has seen only a part.
func (c *Client) Each(ctx context.Context, kind Kind, partition string, found func(Object)) error {
	l := newListing(found)
	timeouts := 0
	for !l.done {
		size := c.pageSizes.of(kind)
		next, err := c.readPage(ctx, kind, partition, l.skip, size)
		_, tooLarge := errors.AsType[*bounded.Error](err)
		if (tooLarge || timedOut(err)) && ctx.Err() == nil {
			c.pageSizes.halve(kind, size)
			timeouts++
			if timeouts <= maxTimeouts {
				continue
			}
		}
		if err == nil {
			err = l.take(next, size)
		}
		if err != nil {
			return fmt.Errorf("list %s: %w", kind, err)
		}
	}
	return nil
}

func (c *Client) readPage(ctx context.Context, kind Kind, partition string, skip, size int) (next page, err error) {
	query := kind.query()
	if partition != "" {
		query.Set("$filter", "partition eq "+partition)
	}
	query.Set("$top", strconv.Itoa(size))
	query.Set("$skip", strconv.Itoa(skip))
	decode := func(r io.Reader) error { return next.decode(r, kind) }
	repeat := func(err error) bool { return worthRepeating(err) && !timedOut(err) }
	err = c.readWhile(ctx, string(kind)+"?"+query.Encode(), decode, repeat)
	return next, err
}

// timedOut reports whether the device, or pacer, gave up on a request that had reached it.
func timedOut(err error) bool {
	if reply, ok := errors.AsType[*Error](err); ok {
		named := strings.Contains(strings.ToLower(reply.Message), "timeout")
		return named || reply.bareTimeout() || reply.Status == http.StatusGatewayTimeout
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return false
	}
	failure, ok := errors.AsType[net.Error](err)
	return ok && failure.Timeout()
}

// listing puts pages together. A deletion moves later objects onto pages that have been read, so
// each page must begin with an object that is known already. If it does not, the listing steps back.
type listing struct {
	found func(Object)
	seen  map[string]bool
	skip  int
	// overlap is how many objects a page repeats. It grows with each step back, so a device at rest sends the least.
	overlap int
	idle    int
	done    bool
}

func newListing(found func(Object)) *listing {
	return &listing{found: found, seen: map[string]bool{}, overlap: 1}
}

func (l *listing) take(next page, size int) error {
	known := len(l.seen)
	if l.skip > 0 && (len(next.items) == 0 || !l.seen[next.items[0].Common().Path()]) {
		l.skip = max(l.skip-size, 0)
		l.overlap = min(8*l.overlap, size)
	} else {
		l.add(next.items)
		l.skip += max(len(next.items)-min(l.overlap, max(size/2, 1)), 1)
		l.done = !next.more || len(next.items) == 0
	}
	l.idle++
	if len(l.seen) > known {
		l.idle = 0
	}
	switch {
	case len(l.seen) > maxObjects:
		return fmt.Errorf("more than the limit of %d objects", maxObjects)
	case l.idle > maxIdlePages:
		return errors.New("the device's pages do not fit together")
	}
	return nil
}

func (l *listing) add(items []Object) {
	for _, item := range items {
		if path := item.Common().Path(); !l.seen[path] {
			l.seen[path] = true
			l.found(item)
		}
	}
}

type page struct {
	items []Object
	more  bool
}

// decode streams, so that a large reply is never held whole. Decoding is most of a verify, hence the faster library.
func (p *page) decode(r io.Reader, kind Kind) error {
	var reply struct {
		Kind     string   `json:"kind"`
		NextLink string   `json:"nextLink"`
		Items    []Object `json:"items"`
	}
	item := jsonv2.UnmarshalFromFunc(func(in *jsontext.Decoder, item *Object) error {
		*item = kind.New()
		return jsonv2.UnmarshalDecode(in, *item)
	})
	err := jsonv2.UnmarshalRead(r, &reply, jsonv2.WithUnmarshalers(item), lenient)
	if err == nil && reply.Kind == "" {
		err = errors.New("not a collection")
	}
	*p = page{items: reply.Items, more: reply.NextLink != ""}
	return err
}
