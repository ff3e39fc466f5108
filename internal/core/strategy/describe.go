package strategy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/terminal"
)

const maxWaits = 4

// waiting says what the pass did, and what holds the next step up.
func (st *step) waiting() string {
	var parts []string
	for _, w := range st.plan.Writes {
		parts = append(parts, "asked Marathon to "+w.String())
	}
	switch why := st.balancers.unknownReason; {
	case why != "" && why == st.balancers.unresponsiveReason:
		parts = append(parts, "nothing is drained or killed while "+why)
	case why != "":
		parts = append(parts, why)
	case st.goal != nil && st.happy < st.size:
		parts = append(parts, st.unhappiness())
	}
	parts = append(parts, st.waits...)
	return cmp.Or(strings.Join(parts[:min(len(parts), maxWaits)], "; "), "waiting for the load balancers to follow")
}

func (st *step) intentions() string {
	if update := st.status.InPlace; update != nil {
		return update.Message
	}
	var steps []string
	for _, w := range st.plan.Writes {
		steps = append(steps, w.String())
	}
	if len(st.old) > 0 {
		steps = append(steps, fmt.Sprintf("drain and kill %s by %s", terminal.Count(len(st.old), "task"), st.askedMethod()))
	}
	if leaving := st.count(isLeaving); leaving > 0 {
		steps = append(steps, fmt.Sprintf("drain and kill %s at risk", terminal.Count(leaving, "task")))
	}
	if len(steps) == 0 {
		return cmp.Or(strings.Join(st.waits, "; "), "there is nothing to write to Marathon")
	}
	return "would " + strings.Join(steps, ", then ")
}

func (st *step) describeVersions() {
	status := &st.status
	before := status.Versions
	status.Versions, status.Happy = nil, 0
	status.Instances = int32(len(st.tasks))
	status.AtRisk = int32(st.count(isAtRisk))
	for _, app := range st.Apps {
		v := versionStatus(app, only(st.tasks, ofApp(app)))
		v.Revision = st.runs(app)
		v.Weight = st.balancers.weight(app.ID)
		if !st.balancers.known() {
			// Every change to a service passes through here, and must not make the counts flicker.
			v.Happy, v.Weight = 0, nil
			if i := slices.IndexFunc(before, func(last v1alpha1.VersionStatus) bool { return last.App == v.App }); i >= 0 {
				v.Happy, v.Weight = min(before[i].Happy, v.Tasks-v.Draining), before[i].Weight
			}
		}
		if traffic := st.plan.Traffic; traffic != nil && traffic.canary == v.App {
			v.WantedWeight = traffic.wantedWeight
		}
		if v.App == status.Target.App {
			status.Happy = v.Happy
		}
		status.Versions = append(status.Versions, v)
	}
	if status.InPlace != nil {
		status.Happy = min(status.Happy, int32(st.count(func(t *task) bool { return t.ofGoal && !t.dying })))
		if st.balancers.known() {
			status.Happy = int32(st.happy) // The app's old tasks are not the target's.
		}
	}
	for _, v := range before {
		if st.app(v.App) == nil && st.unlisted[workload.AppID(v.App)] > 0 {
			status.Versions = append(status.Versions, v) // It is still this rollout's when Marathon shows it again.
		}
	}
}

func versionStatus(app *workload.App, tasks []*task) v1alpha1.VersionStatus {
	v := v1alpha1.VersionStatus{App: string(app.ID), Instances: int32(app.Instances), Tasks: int32(len(tasks))}
	connections, counted := int64(0), true
	for _, t := range tasks {
		switch {
		case t.drain == nil && isHappy(t):
			v.Happy++
		case t.drain != nil:
			v.Draining++
			connections += *cmp.Or(t.drain.Connections, new(int64))
			counted = counted && t.drain.Connections != nil
		}
	}
	if v.Draining > 0 && counted {
		v.Connections = &connections
	}
	return v
}

// unhappiness says what the goal lacks.
func (st *step) unhappiness() string {
	if st.goal == nil {
		return "the new version is not in Marathon"
	}
	text := fmt.Sprintf("%d of %s of %s happy", st.happy, terminal.Count(st.size, "task"), st.goal.ID)
	tally := map[string]int{}
	for _, t := range st.tasks {
		if t.ofGoal && t.unhappy != "" && !t.dying && !t.leaving {
			tally[t.unhappy]++
		}
	}
	causes := slices.Sorted(maps.Keys(tally))
	for _, cause := range causes[:min(len(causes), 3)] {
		text += fmt.Sprintf(", %d %s", tally[cause], cause)
	}
	if missing := min(st.size, st.places()) - st.count(func(t *task) bool { return t.ofGoal && !t.leaving }); missing > 0 {
		text += fmt.Sprintf(", %d not launched by Marathon", missing) + st.portAdvice()
	}
	if leaving := st.count(isLeaving); leaving > 0 {
		text += fmt.Sprintf(", not counting %d at risk", leaving)
	}
	return text
}
