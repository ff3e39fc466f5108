package strategy

import (
	"cmp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/terminal"
)

const (
	// extraSpares is how many more spares may run than there are tasks to replace, as some land badly.
	extraSpares = 2
	// The bounds of the wait before spares that landed badly make way for another try.
	leastRetry, mostRetry = 5 * time.Second, 5 * time.Minute
	// recoveryTime is how long an undrained task has to come up again before its spare is kept instead.
	recoveryTime = 2 * time.Minute
	// hostToken begins the token of a drain that only the task's host calls for.
	hostToken = "host-"
)

// Hosts says since when each host must be cleared, by every name and address that it has, in canonical form.
type Hosts map[string]time.Time

// HostsOf returns the hosts whose time has come.
func HostsOf(evacuations []v1alpha1.Evacuation, now time.Time) Hosts {
	hosts := Hosts{}
	for i := range evacuations {
		if since, due := evacuations[i].Due(now); due {
			for _, name := range evacuations[i].Names() {
				if earlier, ok := hosts[name]; !ok || since.Before(earlier) {
					hosts[name] = since
				}
			}
		}
	}
	return hosts
}

// Movable reports whether a task would get a spare. Marathon itself replaces one that is dying or out of reach.
func Movable(t *workload.Task) bool {
	return !Ended(t) && t.State != "TASK_KILLING" && t.State != "TASK_UNREACHABLE" && t.State != "TASK_LOST"
}

// ImmovableReason says why an app's tasks cannot be replaced on another host, or is empty.
func ImmovableReason(app *workload.App) string {
	for _, volume := range app.Volumes() {
		if volume.Persistent != nil {
			return "it has a persistent volume, which a replacement would lack"
		}
		if volume.External != nil {
			return "it has an external volume, which a replacement could not share"
		}
	}
	switch {
	case app.Residency != nil:
		return "its tasks are resident"
	case singleInstance(app):
		return "it is labelled MARATHON_SINGLE_INSTANCE_APP, so no spare may run"
	}
	return ""
}

func (o *observation) judgeHost(t *task) {
	_, t.atRisk = o.Hosts[v1alpha1.CanonicalHost(t.Host)]
	t.leaving = t.atRisk && t.ofGoal && !t.dying && Movable(t.Task) && ImmovableReason(t.app) == ""

	drain := t.drain
	if drain == nil || drain.Token != "" && !strings.HasPrefix(drain.Token, hostToken) {
		return
	}
	since := o.stamp()
	if drain.Token == "" {
		t.drain = nil
		since = cmp.Or(drain.OfflineAt, since)
	}
	if !t.atRisk && !t.dying && t.ofGoal && o.Now.Sub(since.Time) < recoveryTime {
		t.undrainedAt = since
	}
}

// places is the goal's size without the tasks that are leaving or stale.
func (o *observation) places() int { return max(o.goal.Instances-o.count(isLeaving)-o.staleTasks(), 0) }

// missingElsewhere is how many tasks the goal still needs on other hosts to have this size there.
func (o *observation) missingElsewhere(size int) int {
	return max(size-o.count(func(t *task) bool { return t.ofGoal && !t.dying && !t.leaving }), 0)
}

// launchedAt falls back on the task's version, which for a spare is the time of the scale-up.
func launchedAt(t *task) time.Time {
	at, _ := time.Parse(time.RFC3339, cmp.Or(t.StartedAt, t.Version))
	return at
}

// misplaced reports whether a task landed on a host that was already being cleared.
func (in *input) misplaced(t *task) bool {
	return t.leaving && launchedAt(t).After(in.Hosts[v1alpha1.CanonicalHost(t.Host)])
}

// retryAt is when misplaced tasks may go. Each stays as long as its host had been draining when it came, which
// doubles the wait at every try with no count to store.
func (o *observation) retryAt() (at time.Time, misplaced int) {
	for _, t := range o.tasks {
		if o.misplaced(t) {
			launched := launchedAt(t)
			pause := min(max(launched.Sub(o.Hosts[v1alpha1.CanonicalHost(t.Host)]), leastRetry), mostRetry)
			misplaced++
			if launched.Add(pause).After(at) {
				at = launched.Add(pause)
			}
		}
	}
	return at, misplaced
}

// splitLeaving parts the tasks that are leaving into those that must serve on and those that may drain.
// Clearing a host is no deploy, so under every method the spare comes first.
func (o *observation) splitLeaving(shortfall int) (held, released []*task) {
	retryAt, misplaced := o.retryAt()
	pausing := o.Now.Before(retryAt) && o.missingElsewhere(int(o.status.Wanted)) > 0
	if pausing {
		o.wait("Marathon put %s on a host that must be cleared; the next try is at %s",
			terminal.Count(misplaced, "new task"), timeOfDay(retryAt))
	}
	for _, t := range only(o.tasks, isLeaving) {
		if len(held) < shortfall || pausing && t.drain == nil {
			held = append(held, t)
		} else {
			released = append(released, t)
		}
	}
	return held, released
}

// undrainedEntry has no token, and so is no drain. It keeps the task from being picked as surplus while it comes up again.
func undrainedEntry(taskID string, since *metav1.MicroTime) v1alpha1.DrainingTask {
	return v1alpha1.DrainingTask{TaskID: taskID, Returning: true, OfflineAt: since}
}
