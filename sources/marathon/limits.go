package marathon

import (
	"fmt"
	"io"
	"time"

	"github.com/pacer-lb/pacer/internal/bounded"
)

// Limits on what Marathon may send. A listing of 10,000 apps is about 43 MB, and an
// event with a heavy plan holds every definition in the cluster twice.
const (
	maxReplyBytes   = 256 << 20
	maxEventBytes   = 128 << 20
	maxReplyObjects = 2_000_000
	maxListedApps   = 100_000
	maxListedTasks  = 500_000
	// An entry is one app, pod or deployment, which is held whole while it is decoded.
	maxEntryBytes   = 32 << 20
	maxEntryObjects = 200_000
	maxWork         = 500_000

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

// limited fails as soon as a reply breaks a limit. entryDepth is how many brackets enclose an entry.
func limited(reply io.Reader, entryDepth int) io.Reader {
	return &bounded.JSON{
		Source: reply,
		Whole:  bounded.Size{Name: "the reply", Bytes: maxReplyBytes, Objects: maxReplyObjects},
		Entries: &bounded.Entries{
			Depth: entryDepth, Name: "apps", Count: maxListedApps,
			Each: bounded.Size{Name: "one app in the reply", Bytes: maxEntryBytes, Objects: maxEntryObjects},
		},
	}
}

// ListingSize and AppSize hold for apps in files too.
var (
	ListingSize = bounded.Size{Name: "the input", Bytes: maxReplyBytes, Objects: maxReplyObjects}
	AppSize     = bounded.Size{Name: "the app", Bytes: maxEntryBytes, Objects: maxEntryObjects}
)

// TaskCount bounds the tasks of a listing, as each takes far more memory than other objects do.
type TaskCount int

// Add counts an app's tasks, and fails past the limit.
func (c *TaskCount) Add(app *App) error {
	if *c += TaskCount(len(app.Tasks)); *c > maxListedTasks {
		return fmt.Errorf("the apps have more than the limit of %d tasks in all", maxListedTasks)
	}
	return nil
}

// checkWork refuses an app that would take too long: each port's service goes through all its ports, labels and tasks.
func (a *App) checkWork() error {
	ports := len(a.ServicePorts())
	if ports*(ports+len(a.Labels)+len(a.Tasks)) > maxWork {
		return fmt.Errorf("its %d ports, times its ports, %d labels and %d tasks together, are past the limit of %d; split the app",
			ports, len(a.Labels), len(a.Tasks), maxWork)
	}
	return nil
}
