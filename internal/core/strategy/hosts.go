package strategy

import (
	"cmp"
	"slices"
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
	// sparedFor is how long an undrained task has to come up again before its spare is kept instead.
	sparedFor = 2 * time.Minute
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

func (p *pass) judgeHost(t *task) {
	_, t.atRisk = p.Hosts[v1alpha1.CanonicalHost(t.Host)]
	t.leaving = t.atRisk && t.app == p.goal && !t.dying && Movable(t.Task) && ImmovableReason(t.app) == ""

	drain := t.drain
	if drain == nil || drain.Token != "" && !strings.HasPrefix(drain.Token, hostToken) {
		return
	}
	since := p.stamp()
	if drain.Token == "" {
		t.drain, since = nil, cmp.Or(drain.OfflineAt, since)
	}
	if !t.atRisk && !t.dying && t.app == p.goal && p.Now.Sub(since.Time) < sparedFor {
		t.spared = since
	}
}

func isLeaving(t *task) bool { return t.leaving }

// places is the goal's size without the tasks that are leaving.
func (p *pass) places() int { return p.goal.Instances - p.count(isLeaving) }

// lacking is how many tasks the goal still needs on other hosts to have this size there.
func (p *pass) lacking(size int) int {
	return max(size-p.count(func(t *task) bool { return t.app == p.goal && !t.dying && !t.leaving }), 0)
}

// grow gives the goal this many places beside the tasks that are leaving, as far as the bound on spares allows.
func (p *pass) grow(size int, why string) (planned bool) {
	beside := p.lacking(size) + extraSpares
	if size < int(p.status.Wanted) {
		beside = max(beside, p.short) // More tasks may have to serve on than a step has places.
	}
	to := size + min(p.count(isLeaving), beside)
	return size > 0 && to > p.goal.Instances && p.write(p.goal, Write{Verb: Scale, To: to, Why: why})
}

// launchedAt falls back on the task's version, which for a spare is the time of the scale-up.
func launchedAt(t *task) time.Time {
	at, _ := time.Parse(time.RFC3339, cmp.Or(t.StartedAt, t.Version))
	return at
}

// stray reports whether a task landed on a host that was already being cleared.
func (p *pass) stray(t *task) bool {
	return t.leaving && launchedAt(t).After(p.Hosts[v1alpha1.CanonicalHost(t.Host)])
}

// retryAt is when strays may go. Each stays as long as its host had been draining when it came, which
// doubles the wait at every try with no count to store.
func (p *pass) retryAt() (at time.Time, strays int) {
	for _, t := range p.tasks {
		if p.stray(t) {
			launched := launchedAt(t)
			pause := min(max(launched.Sub(p.Hosts[v1alpha1.CanonicalHost(t.Host)]), leastRetry), mostRetry)
			if strays++; launched.Add(pause).After(at) {
				at = launched.Add(pause)
			}
		}
	}
	return at, strays
}

// release parts the tasks that are leaving into those that must serve on and those that may drain.
// Clearing a host is no deploy, so under every method the spare comes first.
func (p *pass) release() (held, released []*task) {
	retryAt, strays := p.retryAt()
	pausing := p.Now.Before(retryAt) && p.lacking(int(p.status.Wanted)) > 0
	if pausing {
		p.wait("Marathon put %s on a host that must be cleared; the next try is at %s", terminal.Count(strays, "new task"), clock(retryAt))
	}
	for _, t := range p.tasks {
		switch {
		case !t.leaving:
		case len(held) < p.short, pausing && t.drain == nil:
			held = append(held, t)
		default:
			released = append(released, t)
		}
	}
	return held, released
}

// sparedEntry has no token, and so is no drain. It keeps the task from being picked as surplus while it comes up again.
func sparedEntry(taskID string, since *metav1.MicroTime) v1alpha1.DrainingTask {
	return v1alpha1.DrainingTask{TaskID: taskID, Returning: true, OfflineAt: since}
}

// recordSpared remembers the undrained tasks for as long as the goal has a surplus.
func (p *pass) recordSpared(old []*task) {
	if !slices.ContainsFunc(old, func(t *task) bool { return t.app == p.goal }) {
		return
	}
	for _, t := range p.tasks {
		if t.spared != nil && t.drain == nil {
			p.status.Draining = append(p.status.Draining, sparedEntry(t.ID, t.spared))
		}
	}
	slices.SortFunc(p.status.Draining, func(a, b v1alpha1.DrainingTask) int { return strings.Compare(a.TaskID, b.TaskID) })
}
