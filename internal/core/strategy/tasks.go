package strategy

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// task is a task that has not ended, with all that is known of it.
type task struct {
	*workload.Task
	app *workload.App
	// ofGoal tells the new version's tasks from the old. The stages go by this, and not by the task's app.
	ofGoal bool
	// stale says that it is from before its app's update.
	stale bool
	// unhappy says why the task does not count as serving.
	unhappy string
	// up says that the load balancers have it up, whatever Marathon says of it.
	up bool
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
	// undrainedAt is when its host was found to be staying after all, if the task had been drained for it.
	undrainedAt *metav1.MicroTime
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

// unhealthyReason says why Marathon does not vouch for a task, or is empty.
func unhealthyReason(t *workload.Task, app *workload.App) string {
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
		if unhealthyReason(&app.Tasks[i], app) == "" {
			n++
		}
	}
	return n
}

// cannotServe reports whether a task could take no traffic even if it were needed.
func (t *task) cannotServe() bool { return !running(t.Task) || t.Health() == workload.Unhealthy }

// judgeTasks also drops the drains of tasks that are gone.
func (o *observation) judgeTasks() (tasks []*task) {
	drains, beingKilled := map[string]*v1alpha1.DrainingTask{}, map[string]bool{}
	for _, drain := range o.status.Draining {
		drains[drain.TaskID] = &drain
	}
	for _, kill := range o.status.Kills {
		for _, id := range kill.Tasks {
			beingKilled[id] = true
		}
	}
	minUptime := orDefault(o.rollout.Spec.MinUptime, 0)
	for _, app := range o.Apps {
		unready, ports, labelled := app.Unready(), len(app.ServicePorts()), labels.Labelled(app, o.Labels)
		for i := range app.Tasks {
			t := &task{Task: &app.Tasks[i], app: app, stale: o.isStale(app, &app.Tasks[i])}
			t.ofGoal = app == o.goal && !t.stale
			if Ended(t.Task) {
				continue
			}
			t.drain = drains[t.ID]
			t.dying = beingKilled[t.ID] || t.State == "TASK_KILLING"
			t.unready = unready[t.ID]
			o.judgeHost(t)
			started, _ := time.Parse(time.RFC3339, t.StartedAt)
			notUp := o.balancers.notUp(t, ports, labelled)
			t.up = notUp == ""
			t.unhappy = unhealthyReason(t.Task, app)
			switch {
			case t.dying:
				t.unhappy = "being killed"
			case t.drain != nil && o.balancers.hasDrain(t.drain):
				t.unhappy = "drained"
			case t.unhappy != "":
			case t.unready:
				t.unhappy = "not ready"
			case t.ofGoal && minUptime > 0 && o.Now.Sub(started) < minUptime:
				t.unhappy = fmt.Sprintf("younger than %s", minUptime)
			default:
				t.unhappy = notUp
			}
			tasks = append(tasks, t)
		}
	}
	o.sortBestFirst(tasks)
	return tasks
}

func (o *observation) sortBestFirst(tasks []*task) {
	stable := o.appOf(o.status.Stable)
	partlyWell := map[*workload.App]bool{}
	for _, t := range tasks {
		partlyWell[t.app] = partlyWell[t.app] || !t.cannotServe()
	}
	rank := func(t *task) (r int) {
		// A read in which a whole old version has failed may be wrong, so the load balancers have the last word on that.
		doubted := t.up && !t.ofGoal && !partlyWell[t.app]
		flaws := []bool{
			t.cannotServe() && !doubted, t.undrainedAt == nil, !isHappy(t), isDraining(t), !t.up,
			t.atRisk, o.misplaced(t), !t.ofGoal, t.app != stable,
		}
		for _, flawed := range flaws {
			r *= 2
			if flawed {
				r++
			}
		}
		return r
	}
	// Best first. A drained task outranks one that has failed in Marathon, and so gets its traffic back.
	// Ties go by id, so that every pass and every replica chooses alike; the lowest id goes first.
	slices.SortFunc(tasks, func(a, b *task) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.ID, a.ID)) })
}

func (o *observation) count(test func(*task) bool) int { return count(o.tasks, test) }

func (o *observation) tasksOf(app *workload.App) int { return o.count(ofApp(app)) }

func count(tasks []*task, test func(*task) bool) (n int) {
	for _, t := range tasks {
		if test(t) {
			n++
		}
	}
	return n
}

func isHappy(t *task) bool    { return t.unhappy == "" }
func isOld(t *task) bool      { return !t.ofGoal }
func isAtRisk(t *task) bool   { return t.atRisk }
func isLeaving(t *task) bool  { return t.leaving }
func isDraining(t *task) bool { return t.drain != nil }

func only(tasks []*task, test func(*task) bool) []*task {
	return slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool { return !test(t) })
}

func ofApp(app *workload.App) func(*task) bool { return func(t *task) bool { return t.app == app } }

func sortedIDs(tasks []*task) (ids []string) {
	for _, t := range tasks {
		ids = append(ids, t.ID)
	}
	slices.Sort(ids)
	return ids
}
