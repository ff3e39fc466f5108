package workload

import (
	"fmt"
	"io"

	"github.com/pacer-lb/pacer/internal/document/bounded"
)

// MaxListingBytes bounds a listing. One of 10,000 apps is about 43 MB.
const MaxListingBytes = 256 << 20

const (
	maxListingObjects = 2_000_000
	maxListedApps     = 100_000
	maxListedTasks    = 500_000
	// An entry is one app, pod or deployment, which is held whole while it is decoded.
	maxEntryBytes   = 32 << 20
	maxEntryObjects = 200_000
	maxWork         = 500_000
)

// Limited fails as soon as a reply breaks a limit. entryDepth is how many brackets enclose an entry.
func Limited(reply io.Reader, entryDepth int) io.Reader {
	return &bounded.JSON{
		Source: reply,
		Whole:  bounded.Size{Name: "the reply", Bytes: MaxListingBytes, Objects: maxListingObjects},
		Entries: &bounded.Entries{
			Depth: entryDepth, Name: "apps", Count: maxListedApps,
			Each: bounded.Size{Name: "one app in the reply", Bytes: maxEntryBytes, Objects: maxEntryObjects},
		},
	}
}

// ListingSize and AppSize hold for apps in files too.
var (
	ListingSize = bounded.Size{Name: "the input", Bytes: MaxListingBytes, Objects: maxListingObjects}
	AppSize     = bounded.Size{Name: "the app", Bytes: maxEntryBytes, Objects: maxEntryObjects}
)

// TaskCount bounds the tasks of a listing, as each takes far more memory than other objects do.
type TaskCount int

// Add counts an app's tasks, and fails past the limit.
func (c *TaskCount) Add(app *App) error {
	*c += TaskCount(len(app.Tasks))
	if *c > maxListedTasks {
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
