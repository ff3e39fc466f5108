package strategy

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// task is a task that has not ended, with all that is known of it.
type task struct {
	*workload.Task
	app *workload.App
	// unhappy says why the task does not count as serving.
	unhappy string
	// dying says that it is being killed, by pacer or by anyone else.
	dying bool
	// unready says that a deployment has yet to find it ready, and going that the rollout has no use for it.
	unready, going bool
	// drain is set once the task was chosen to go.
	drain *v1alpha1.DrainingTask
	// cut is what its drain was waiting for at the timeout, and counted the connections known to be open.
	cut     string
	counted int64
	// atRisk says that its host must be cleared, and leaving that it is the goal's and gets a spare for that.
	atRisk, leaving bool
	// spared is when its host was found to be staying after all, if the task had been drained for it.
	spared *metav1.MicroTime
}

// Ended reports whether a task has left its host for good.
func Ended(t *workload.Task) bool {
	switch t.State {
	case "TASK_FINISHED", "TASK_FAILED", "TASK_KILLED", "TASK_ERROR", "TASK_DROPPED", "TASK_GONE", "TASK_GONE_BY_OPERATOR", "TASK_UNKNOWN":
		return true
	}
	return false
}

// running allows for Marathon 1.1, which gives no state.
func running(t *workload.Task) bool {
	return t.StartedAt != "" && cmp.Or(t.State, "TASK_RUNNING") == "TASK_RUNNING"
}

// sickness says why Marathon does not vouch for a task, or is empty.
func sickness(t *workload.Task, app *workload.App) string {
	switch {
	case !running(t):
		return "not running"
	case t.Health() == workload.Unhealthy:
		return "failing a health check in Marathon"
	case len(app.HealthChecks) > 0 && (t.Health() != workload.Healthy || len(t.HealthCheckResults) < len(app.HealthChecks)):
		return "without a health result in Marathon"
	}
	return ""
}

func countHealthy(app *workload.App) (n int) {
	for i := range app.Tasks {
		if sickness(&app.Tasks[i], app) == "" {
			n++
		}
	}
	return n
}

// useless reports whether a task could take no traffic even if it were needed.
func (t *task) useless() bool { return !running(t.Task) || t.Health() == workload.Unhealthy }

// judgeTasks also drops the drains of tasks that are gone.
func (p *pass) judgeTasks() {
	drains, doomed := map[string]*v1alpha1.DrainingTask{}, map[string]bool{}
	for _, drain := range p.status.Draining {
		drains[drain.TaskID] = &drain
	}
	for _, kill := range p.status.Kills {
		for _, id := range kill.Tasks {
			doomed[id] = true
		}
	}
	minUptime := orDefault(p.rollout.Spec.MinUptime, 0)
	for _, app := range p.Apps {
		unready, ports, labelled := app.Unready(), len(app.ServicePorts()), labels.Labelled(app, p.Labels)
		for i := range app.Tasks {
			t := &task{Task: &app.Tasks[i], app: app}
			if Ended(t.Task) {
				continue
			}
			t.drain, t.dying = drains[t.ID], doomed[t.ID] || t.State == "TASK_KILLING"
			t.unready = unready[t.ID]
			p.judgeHost(t)
			started, _ := startedAt(t.Task)
			switch t.unhappy = sickness(t.Task, app); {
			case t.dying:
				t.unhappy = "being killed"
			case t.drain != nil && p.balancers.asked(t.drain):
				t.unhappy = "drained"
			case t.unhappy != "":
			case t.unready:
				t.unhappy = "not ready"
			case app == p.goal && minUptime > 0 && p.Now.Sub(started) < minUptime:
				t.unhappy = fmt.Sprintf("younger than %s", minUptime)
			default:
				t.unhappy = p.balancers.notUp(t, ports, labelled)
			}
			p.tasks = append(p.tasks, t)
		}
	}
	p.sortBestFirst(p.tasks)
}

func (p *pass) sortBestFirst(tasks []*task) {
	stable := p.appOf(p.status.Stable)
	rank := func(t *task) (r int) {
		for _, worse := range []bool{t.useless(), t.spared == nil, t.unhappy != "", t.drain != nil, t.atRisk, p.stray(t), t.app != p.goal, t.app != stable} {
			if r *= 2; worse {
				r++
			}
		}
		return r
	}
	// Best first. A drained task outranks one that has failed in Marathon, and so gets its traffic back.
	// Ties go by id, so that every pass and every replica chooses alike; the lowest id goes first.
	slices.SortFunc(tasks, func(a, b *task) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.ID, a.ID)) })
}

// split parts the tasks that are not dying into those that stay and those that are to go, each best first.
// The goal's tasks beyond the wanted size go like any old ones, which is how a scale-down drains.
// Those that are leaving their host are in neither part, so a spare is never taken for surplus.
func (p *pass) split() (staying, old []*task) {
	room := 0
	if p.goal != nil {
		own := p.count(func(t *task) bool { return t.app == p.goal && !t.dying && !t.leaving })
		room = own - max(min(own, p.places())-int(p.status.Wanted), 0)
	}
	for _, t := range p.tasks {
		switch {
		case t.dying, t.leaving:
		case t.app == p.goal && len(staying) < room:
			staying = append(staying, t)
		default:
			// With no place to come back to, it must not be kept in preference to a task that serves.
			t.spared, old = nil, append(old, t)
		}
	}
	p.sortBestFirst(old)
	return staying, old
}

func (p *pass) count(test func(*task) bool) int { return count(p.tasks, test) }

func (p *pass) tasksOf(app *workload.App) int {
	return p.count(func(t *task) bool { return t.app == app })
}

func count(tasks []*task, test func(*task) bool) (n int) {
	for _, t := range tasks {
		if test(t) {
			n++
		}
	}
	return n
}

func isHappy(t *task) bool { return t.unhappy == "" }

// unhappiness says what the goal lacks.
func (p *pass) unhappiness() string {
	if p.goal == nil {
		return "the new version is not in Marathon"
	}
	text := fmt.Sprintf("%d of %s of %s happy", p.happy, terminal.Count(p.size, "task"), p.goal.ID)
	var causes []string
	tally := map[string]int{}
	for _, t := range p.tasks {
		if t.app == p.goal && t.unhappy != "" && !t.dying && !t.leaving {
			if tally[t.unhappy]++; tally[t.unhappy] == 1 {
				causes = append(causes, t.unhappy)
			}
		}
	}
	slices.Sort(causes)
	for _, cause := range causes[:min(len(causes), 3)] {
		text += fmt.Sprintf(", %d %s", tally[cause], cause)
	}
	if missing := min(p.size, p.places()) - p.count(func(t *task) bool { return t.app == p.goal && !t.leaving }); missing > 0 {
		text += fmt.Sprintf(", %d not launched by Marathon", missing) + p.portAdvice()
	}
	if leaving := p.count(isLeaving); leaving > 0 {
		text += fmt.Sprintf(", not counting %d at risk", leaving)
	}
	return text
}
