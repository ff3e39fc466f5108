package marathon

import (
	"fmt"
	"io"
	"time"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

const (
	// An event with a heavy plan holds every definition in the cluster twice.
	maxEventBytes = 128 << 20
	maxReplyBytes = workload.MaxListingBytes

	// A reply's body may take one timeout, and one more for each bytesPerTimeout that has come, up to maxTimeouts.
	bytesPerTimeout = 1 << 20
	maxTimeouts     = 12
)

var (
	errTooSlow  = &failure{reason: ReasonUnreachable, text: "the reply came too slowly for --marathon-timeout"}
	errTooLarge = &failure{reason: ReasonBadReply, text: fmt.Sprintf("the reply is larger than the limit of %d MiB", maxReplyBytes>>20)}
)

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
