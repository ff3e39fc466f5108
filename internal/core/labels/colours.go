package labels

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// zdd.py and depcon leave it to the balancer to choose the old tasks that drain, and then kill those.

const (
	labelTargetInstances = "HAPROXY_DEPLOYMENT_TARGET_INSTANCES"
	labelNewInstances    = "HAPROXY_DEPLOYMENT_NEW_INSTANCES"
)

// colour is an app of a deployment group, with its members in one service.
type colour struct {
	app *workload.App
	set *v1alpha1.MemberSet
	// before is the set as it was stored, or empty.
	before v1alpha1.MemberSet
}

// Supersede marks, in the sets of one service, the members that a deploy by zdd.py or depcon replaces next.
// stored are the sets as they were, if known. stable is the app that a Rollout takes the group's settings from.
func Supersede(sets, stored []v1alpha1.MemberSet, apps []*workload.App, stable workload.AppID) {
	colours := coloursOf(sets, stored, apps)
	if stable != "" || slices.ContainsFunc(apps, func(app *workload.App) bool { return PinnedGroup(app) != "" }) {
		clearMarks(sets) // A Rollout alone chooses what drains.
		return
	}
	if slices.ContainsFunc(apps, func(app *workload.App) bool { return app.Err != nil }) {
		for _, c := range colours {
			c.set.Growth = c.before.Growth
			c.restoreMarks()
		}
		return
	}
	from, to, target := direction(colours)
	for _, c := range colours {
		var sure, possible int
		if c.app == from.app && target > 0 {
			alive, notFailing := to.healthy()
			sure, possible = replaced(alive, c.app.Instances, target), replaced(notFailing, c.app.Instances, target)
		}
		c.restoreMarks()
		// A mark outlasts a loss of Marathon's health results, and the time that a killed task takes to end.
		c.mark(sure, possible+c.withdrawKilled())
	}
}

// coloursOf lists the oldest first. A set whose app is missing is no colour, and stays as it is.
func coloursOf(sets, stored []v1alpha1.MemberSet, apps []*workload.App) (colours []colour) {
	for _, app := range slices.SortedFunc(slices.Values(apps), bySeniority) {
		own := func(set v1alpha1.MemberSet) bool { return set.Name == string(app.ID) }
		i := slices.IndexFunc(sets, own)
		if i < 0 {
			continue
		}
		c := colour{app: app, set: &sets[i]}
		if j := slices.IndexFunc(stored, own); j >= 0 {
			c.before = stored[j]
		}
		c.set.Growth = nil
		colours = append(colours, c)
	}
	return colours
}

func clearMarks(sets []v1alpha1.MemberSet) {
	for _, set := range sets {
		for i := range set.Members {
			if m := &set.Members[i]; set.FromApp() {
				m.Superseded, m.Draining = false, false
			}
		}
	}
}

// direction returns the colour that shrinks, the one that grows, and the size that it should reach. That is 0 if no deploy is on.
// Like the deployers, it looks at the latest two.
func direction(colours []colour) (from, to colour, target int) {
	if len(colours) < 2 {
		return from, to, 0
	}
	from, to = colours[len(colours)-2], colours[len(colours)-1]
	target, _ = targetOf(to.app)
	if _, byZDD := to.app.Labels[labelNewInstances]; !byZDD || target == 0 {
		return from, to, target
	}
	from.set.Growth, to.set.Growth = from.growth(), to.growth()
	if from.set.Growth.Version <= to.set.Growth.Version {
		return from, to, target
	}
	// zdd.py --complete-prev scales the earlier colour up, to the target that it was deployed with.
	earlierTarget, _ := targetOf(from.app)
	return to, from, cmp.Or(earlierTarget, target)
}

// targetOf is 0 if the label is absent or not valid.
func targetOf(app *workload.App) (target int, valid bool) {
	text, set := app.Labels[labelTargetInstances]
	if !set {
		return 0, true
	}
	number, err := strconv.ParseUint(strings.TrimSpace(text), 10, 31)
	if err != nil {
		return 0, false
	}
	return int(number), true
}

// reportTargets is for the apps of a group that has several.
func (r *reader) reportTargets(apps []*workload.App) {
	for _, app := range apps {
		if _, valid := targetOf(app); !valid && len(apps) > 1 {
			r.warn(ReasonInvalidApp, "%s has %s=%s, which is not a number of tasks, so no old task drains for it",
				quote(string(app.ID)), labelTargetInstances, quote(app.Labels[labelTargetInstances]))
		}
	}
}

// replaced is marathon-lb's count: one old task for each healthy new one, as far as the target stays met.
func replaced(healthy, oldInstances, target int) int {
	return min(healthy, max(0, healthy+oldInstances-target))
}

func (c colour) growth() *v1alpha1.Growth {
	growth := &v1alpha1.Growth{Instances: int32(c.app.Instances)}
	switch last := c.before.Growth; {
	case last != nil && growth.Instances <= last.Instances:
		growth.Version = last.Version
	case last != nil, len(c.app.Tasks) < c.app.Instances:
		growth.Version = cmp.Or(c.app.VersionInfo.LastScalingAt, c.app.Version)
	default: // With nothing stored, the tasks tell: scaling down launches none.
		growth.Version = c.app.VersionInfo.LastConfigChangeAt
		for i := range c.app.Tasks {
			growth.Version = max(growth.Version, c.app.Tasks[i].Version)
		}
	}
	growth.Version = growth.Version[:min(len(growth.Version), maxVersionLength)]
	return growth
}

const maxVersionLength = 64

// healthy counts the members that have passed a check in Marathon, or have none, and those that have failed none.
func (c colour) healthy() (alive, notFailing int) {
	passed := map[string]bool{}
	for i := range c.app.Tasks {
		task := &c.app.Tasks[i]
		passed[task.ID] = len(c.app.HealthChecks) == 0 ||
			slices.ContainsFunc(task.HealthCheckResults, func(r workload.HealthResult) bool { return r.Alive != nil && *r.Alive })
	}
	for _, m := range c.set.Members {
		switch {
		case m.Unconfirmed:
		case passed[m.TaskID]:
			alive++
			notFailing++
		case !m.Unhealthy:
			notFailing++
		}
	}
	return min(alive, c.app.Instances), min(notFailing, c.app.Instances)
}

// restoreMarks gives each member the marks that are stored for its task.
func (c colour) restoreMarks() {
	marked := map[string]v1alpha1.Member{}
	for _, m := range c.before.Members {
		if m.Superseded {
			marked[m.TaskID] = m
		}
	}
	for i := range c.set.Members {
		m := &c.set.Members[i]
		m.Superseded, m.Draining = marked[m.TaskID].Superseded, marked[m.TaskID].Draining
	}
}

// withdrawKilled takes the marked members away once the app has shrunk by that many. Marathon may list a killed task as
// running until it ends, and depcon would kill it a second time. It returns how many more are dying that it cannot name.
func (c colour) withdrawKilled() (unnamed int) {
	running, marked, withdrawn := 0, 0, 0
	for i := range c.app.Tasks {
		if c.app.Tasks[i].Serving() {
			running++
		}
	}
	for _, m := range c.set.Members {
		if m.Superseded {
			marked++
		}
		if m.Draining {
			withdrawn++
		}
	}
	dying := max(0, max(running, len(c.set.Members))-c.app.Instances)
	if dying >= withdrawn && dying < marked {
		return dying - withdrawn
	}
	for i := range c.set.Members {
		m := &c.set.Members[i]
		m.Draining = m.Superseded && dying >= marked
	}
	if dying >= marked {
		return 0
	}
	return dying
}

// mark supersedes the first count members by task id. Those that are marked come first, and up to keep of them stay so.
func (c colour) mark(count, keep int) {
	var earlier, others []*v1alpha1.Member
	for i := range c.set.Members {
		switch m := &c.set.Members[i]; {
		case m.Draining:
		case m.Superseded:
			earlier = append(earlier, m)
		case count > 0 && !m.Unconfirmed:
			others = append(others, m)
		}
	}
	byTask := func(a, b *v1alpha1.Member) int { return cmp.Compare(a.TaskID, b.TaskID) }
	slices.SortFunc(earlier, byTask)
	slices.SortFunc(others, byTask)
	count = max(count, min(keep, len(earlier)))
	for i, m := range slices.Concat(earlier, others) {
		m.Superseded = i < count
	}
}
