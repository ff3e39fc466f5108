package marathon

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

// history remembers how far Marathon has been seen to come, to tell a reply from the past.
// Its times are Marathon's own, in milliseconds.
type history struct {
	mu   sync.Mutex
	apps map[workload.AppID]appRead
	// ends has the time at which each task or app was announced to have ended for good.
	ends timeSet
}

// appRead is the latest read of an app. It has no version if the app was gone.
type appRead struct {
	readAt  time.Time
	version int64
	// task is the app's youngest.
	task      string
	taskBegan int64
}

func newHistory() *history { return &history{apps: map[workload.AppID]appRead{}, ends: newTimeSet()} }

// millis is 0 for anything but a time.
func millis(text string) int64 {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return 0
	}
	return t.UnixMilli()
}

func beganAt(t *workload.Task) int64 { return millis(max(t.StagedAt, t.StartedAt)) }

func summarize(app *workload.App) appRead {
	s := appRead{version: millis(app.Version)}
	for i := range app.Tasks {
		task := &app.Tasks[i]
		if began := beganAt(task); began > s.taskBegan && !endedState(task.State) {
			s.task, s.taskBegan = task.ID, began
		}
	}
	return s
}

// newestOf is the time of the last change that left a trace in the apps.
func newestOf(apps ...*workload.App) (newest int64) {
	for _, app := range apps {
		s := summarize(app)
		newest = max(newest, s.version, s.taskBegan)
	}
	return newest
}

// NoteEnd tells the client of an event by which a task or an app ended for good, with the event's timestamp.
func (c *Client) NoteEnd(id, timestamp string) {
	h := c.history
	h.mu.Lock()
	defer h.mu.Unlock()
	h.ends.set(id, millis(timestamp))
}

// newestTrace is the newest trace that any current reply must still show of an app. It needs the lock.
func (h *history) newestTrace(id workload.AppID) int64 {
	s := h.apps[id]
	switch {
	case h.ends.get(string(id)) >= s.version:
		return 0
	case h.ends.get(s.task) >= s.taskBegan:
		return s.version
	}
	return max(s.version, s.taskBegan)
}

// newest is the same over all apps.
func (h *history) newest() (newest int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for id := range h.apps {
		newest = max(newest, h.newestTrace(id))
	}
	return newest
}

// endOf returns when a task that is shown as alive had ended, or 0. Early releases reuse the id of a resident task. It needs the lock.
func (h *history) endOf(task *workload.Task) int64 {
	end := h.ends.get(task.ID)
	if end == 0 || endedState(task.State) || beganAt(task) > end {
		return 0
	}
	return end
}

// listingIsBehind judges a listing against known, which is what newest gave before it was asked for. The endpoint
// that is trusted already may lack things, as they may have been removed unannounced; another may not.
func (h *history) listingIsBehind(apps []*workload.App, known int64, trusted bool) bool {
	newest := newestOf(apps...)
	h.mu.Lock()
	defer h.mu.Unlock()
	revives := slices.ContainsFunc(apps, func(app *workload.App) bool {
		return slices.ContainsFunc(app.Tasks, func(task workload.Task) bool {
			end := h.endOf(&task)
			return end != 0 && (!trusted || end <= known)
		})
	})
	if trusted {
		reverts := slices.ContainsFunc(apps, func(app *workload.App) bool {
			seen := h.apps[app.ID].version
			return seen <= known && olderThan(app, seen)
		})
		return (revives || reverts) && newest < known
	}
	return revives || newest < known || (newest == known && slices.ContainsFunc(apps, h.wasDeleted))
}

// versionOf returns the version that an app had at its latest read, or 0.
func (h *history) versionOf(id workload.AppID) int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.apps[id].version
}

// olderThan reports whether an app's definition is from before a version. Marathon gives each change a new one, even a rollback.
func olderThan(app *workload.App, version int64) bool {
	if app == nil {
		return false
	}
	own := millis(app.Version)
	return own != 0 && own < version
}

// wasDeleted needs the lock.
func (h *history) wasDeleted(app *workload.App) bool {
	end := h.ends.get(string(app.ID))
	return end != 0 && h.apps[app.ID].version == 0 && millis(app.Version) <= end
}

// appIsBehind judges the read of one app at an endpoint that is not trusted yet. app is nil if it is said to be gone.
func (h *history) appIsBehind(id workload.AppID, app *workload.App) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if app == nil {
		return h.newestTrace(id) != 0
	}
	revives := slices.ContainsFunc(app.Tasks, func(task workload.Task) bool { return h.endOf(&task) != 0 })
	return revives || newestOf(app) < h.newestTrace(id) || h.wasDeleted(app)
}

// takeListing records a listing that was asked for at began, and takes the tasks that have ended out of it.
func (h *history) takeListing(apps []*workload.App, began time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, app := range apps {
		h.take(app.ID, app, began)
	}
	maps.DeleteFunc(h.apps, func(_ workload.AppID, s appRead) bool { return s.readAt.Before(began) })
}

// takeApp does the same for one app, which is nil if it is gone.
func (h *history) takeApp(id workload.AppID, app *workload.App, began time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.take(id, app, began)
}

func (h *history) take(id workload.AppID, app *workload.App, began time.Time) {
	var s appRead
	if app != nil {
		app.Tasks = slices.DeleteFunc(app.Tasks, func(task workload.Task) bool { return h.endOf(&task) != 0 })
		s = summarize(app)
	}
	s.readAt = began
	if !h.apps[id].readAt.After(began) {
		h.apps[id] = s
	}
}

// forget is for a move to another cluster, whose times say nothing about this one's.
func (h *history) forget() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.apps, h.ends = map[workload.AppID]appRead{}, newTimeSet()
}
