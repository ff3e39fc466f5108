package marathon

import (
	"fmt"
	"io"
	"time"
)

// Limits on what Marathon may send. A listing of 10,000 apps is about 43 MB, and an
// event with a heavy plan holds every definition in the cluster twice.
const (
	maxReplyBytes = 256 << 20
	maxEventBytes = 128 << 20
	// An empty object costs two bytes to send and hundreds to hold, so objects are counted too.
	maxReplyObjects = 2_000_000
	maxListedApps   = 100_000
	// An entry is one app, pod or deployment, which is held whole while it is decoded.
	maxEntryBytes   = 32 << 20
	maxEntryObjects = 200_000

	// A reply's body may take one timeout, and one more for each bytesPerTimeout that has come, up to maxTimeouts.
	bytesPerTimeout = 1 << 20
	maxTimeouts     = 12
)

var (
	errTooSlow  = &failure{reason: ReasonUnreachable, text: "the reply came too slowly for --marathon-timeout"}
	errTooLarge = tooLarge("the reply is larger than the limit of %d MiB", maxReplyBytes>>20)
)

func tooLarge(format string, limit int) error {
	return &failure{reason: ReasonBadReply, text: fmt.Sprintf(format, limit)}
}

// paced returns the body of a reply that must end. Only the time spent waiting for Marathon counts against it.
func (r *reply) paced(timeout time.Duration) io.Reader {
	var waited time.Duration
	var size int
	body := r.body(timeout)
	return readerFunc(func(p []byte) (int, error) {
		if waited > timeout*time.Duration(min(1+size/bytesPerTimeout, maxTimeouts)) {
			return 0, errTooSlow
		}
		began := time.Now()
		n, err := body.Read(p)
		waited += time.Since(began)
		size += n
		return n, err
	})
}

// limitedJSON fails as soon as the JSON that passes through it breaks a limit, before a decoder has to hold it.
type limitedJSON struct {
	source io.Reader
	// entryDepth is how many brackets enclose an entry.
	entryDepth int

	depth             int
	inString, escaped bool
	whole, entry      struct{ bytes, objects int }
	entries           int
	err               error
}

// Read repeats its first error, as a decoder that only peeks drops one.
func (l *limitedJSON) Read(p []byte) (n int, err error) {
	if l.err == nil {
		n, l.err = l.next(p)
	}
	return n, l.err
}

func (l *limitedJSON) next(p []byte) (int, error) {
	n, err := l.source.Read(p)
	for _, b := range p[:n] {
		l.scan(b)
	}
	l.whole.bytes += n
	switch {
	case l.whole.bytes > maxReplyBytes:
		return 0, errTooLarge
	case l.whole.objects > maxReplyObjects:
		return 0, tooLarge("the reply has more than the limit of %d JSON objects", maxReplyObjects)
	case l.entries > maxListedApps:
		return 0, tooLarge("the reply lists more than the limit of %d apps", maxListedApps)
	case l.entry.bytes > maxEntryBytes:
		return 0, tooLarge("one app in the reply is larger than the limit of %d MiB", maxEntryBytes>>20)
	case l.entry.objects > maxEntryObjects:
		return 0, tooLarge("one app in the reply has more than the limit of %d JSON objects", maxEntryObjects)
	}
	return n, err
}

func (l *limitedJSON) scan(b byte) {
	l.entry.bytes++
	switch {
	case l.escaped:
		l.escaped = false
	case l.inString:
		l.escaped, l.inString = b == '\\', b != '"'
	case b == '"':
		l.inString = true
	case b == '{', b == '[':
		l.depth++
		if b == '{' {
			l.whole.objects++
			l.entry.objects++
		}
	case b == '}', b == ']':
		l.depth--
	case b == ',' && l.depth == l.entryDepth:
		l.entries++
		l.entry.bytes, l.entry.objects = 0, 0
	}
}
