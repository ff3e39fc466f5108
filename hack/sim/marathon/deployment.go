package marathonsim

import (
	"maps"
	"slices"
	"strings"
)

type action struct {
	Action string `json:"action"`
	App    string `json:"app"`
}

type step struct {
	Actions []action `json:"actions"`
}

// deployment holds the locks of its apps until all have converged. Its stops and starts
// pass at once. The other steps run one at a time, in the order of the apps' dependencies.
type deployment struct {
	id, version      string
	steps            []step
	affected         []string
	original, target map[string]*definition
	current          int // the index of the step that is running
	// waiting has the apps that the current step waits for, and queued those of later steps.
	waiting, queued map[string]bool
}

func (c *Cluster) newDeployment(res *result) *deployment {
	d := &deployment{
		id: res.DeploymentID, version: res.Version, steps: []step{},
		original: map[string]*definition{}, target: map[string]*definition{}, waiting: map[string]bool{}, queued: map[string]bool{},
	}
	var stop, start, rest []action
	for _, ch := range res.changes {
		old := c.current(ch.id)
		switch {
		case old == ch.def:
			continue
		case ch.def == nil:
			stop = append(stop, action{"StopApplication", ch.id})
		case old == nil:
			start = append(start, action{"StartApplication", ch.id})
			rest = append(rest, action{"ScaleApplication", ch.id})
		case old.configAt != ch.def.configAt:
			rest = append(rest, action{"RestartApplication", ch.id})
		default:
			rest = append(rest, action{"ScaleApplication", ch.id})
		}
		d.affected = append(d.affected, ch.id)
		d.original[ch.id], d.target[ch.id], d.waiting[ch.id] = old, ch.def, true
	}
	levels := make([][]action, len(rest)+1)
	for _, act := range rest {
		depth := d.depth(act.App, map[string]bool{})
		levels[depth] = append(levels[depth], act)
	}
	for _, actions := range [][]action{stop, start, levels[0]} {
		if len(actions) > 0 {
			d.current, d.steps = len(d.steps), append(d.steps, step{actions})
		}
	}
	for _, actions := range levels[1:] {
		for _, act := range actions {
			d.queued[act.App] = true
			delete(d.waiting, act.App)
		}
		if len(actions) > 0 {
			d.steps = append(d.steps, step{actions})
		}
	}
	return d
}

// depth is the longest chain of an app's dependencies among the apps of the deployment.
func (d *deployment) depth(id string, chain map[string]bool) (depth int) {
	chain[id] = true
	defer delete(chain, id)
	for _, other := range d.target[id].Dependencies {
		if other = canonicalID(other); d.target[other] != nil && !chain[other] {
			depth = max(depth, 1+d.depth(other, chain))
		}
	}
	return depth
}

// advance ends the current step, and with it its readiness results.
func (c *Cluster) advance(d *deployment) {
	if d.current == len(d.steps)-1 {
		c.finish(d, true)
		return
	}
	for _, act := range d.steps[d.current].Actions {
		a := c.apps[act.App]
		a.restarting = false
		for _, t := range a.tasks {
			t.readiness = unchecked
		}
		c.changed(a)
	}
	c.publishPlan("deployment_step_success", d, object{"currentStep": d.steps[d.current]})
	d.current++
	c.publishPlan("deployment_info", d, object{"currentStep": d.steps[d.current]})
	for _, act := range d.steps[d.current].Actions {
		d.waiting[act.App] = true
		delete(d.queued, act.App)
		c.changed(c.apps[act.App])
	}
}

func (c *Cluster) begin(d *deployment) {
	c.deployments[d.id] = d
	if len(d.steps) == 0 {
		c.finish(d, true)
	}
	for i, s := range d.steps {
		if i <= d.current {
			c.publishPlan("deployment_info", d, object{"currentStep": s})
		}
		if i < d.current {
			c.publishPlan("deployment_step_success", d, object{"currentStep": s})
		}
		for _, act := range s.Actions {
			a := c.apps[act.App]
			if a == nil {
				a = &app{id: act.App}
				c.apps[a.id] = a
			}
			a.deployment, a.restarting = d, act.Action == "RestartApplication"
		}
	}
}

// finish ends a deployment, as done or as cancelled, and frees its apps.
func (c *Cluster) finish(d *deployment, success bool) {
	delete(c.deployments, d.id)
	for _, id := range d.affected {
		a := c.apps[id]
		a.deployment, a.restarting = nil, false
		for _, t := range a.tasks {
			t.readiness = unchecked
		}
		c.changed(a)
	}
	stepEvent, endEvent, end := "deployment_step_success", "deployment_success", object{"id": d.id}
	if !success {
		stepEvent, endEvent = "deployment_step_failure", "deployment_failed"
		if c.profile.networks() {
			end["reason"] = "The upgrade has been cancelled"
		}
	}
	if len(d.steps) > 0 {
		c.publishPlan(stepEvent, d, object{"currentStep": d.steps[d.current]})
	}
	c.publishPlan(endEvent, d, end)
}

func (c *Cluster) publishPlan(kind string, d *deployment, fields object) {
	plan := object{"id": d.id, "version": d.version, "steps": d.steps}
	fields["plan"] = plan
	event := Event{Type: kind}
	if len(d.affected) == 1 {
		event.AppID = d.affected[0]
	}
	c.publishSized(event, fields, func() {
		plan["original"], plan["target"] = c.rootGroup(d.original, d.version), c.rootGroup(d.target, d.version)
	})
}

// rootGroup is every app in the cluster, with some replaced or (if nil) left
// out. Nested groups are flattened: it is the size that matters.
func (c *Cluster) rootGroup(replaced map[string]*definition, version string) object {
	all := maps.Clone(replaced)
	for id, a := range c.apps {
		if _, ok := all[id]; !ok {
			all[id] = a.def
		}
	}
	apps := slices.DeleteFunc(slices.Collect(maps.Values(all)), func(d *definition) bool { return d == nil })
	return object{"id": "/", "apps": orEmpty(apps), "groups": []any{}, "dependencies": []any{}, "version": version}
}

func (c *Cluster) listDeployments() []object {
	out := []object{}
	if c.leadership.recovering > 0 {
		return out
	}
	for _, d := range slices.SortedFunc(maps.Values(c.deployments), func(a, b *deployment) int { return strings.Compare(a.version, b.version) }) {
		var current []object
		for _, act := range d.steps[d.current].Actions {
			current = append(current, object{"action": act.Action, "app": act.App, "readinessCheckResults": readinessResults(c.apps[act.App])})
		}
		entry := object{
			"id": d.id, "version": d.version, "affectedApps": d.affected, "steps": d.steps,
			"currentActions": current, "currentStep": d.current + 1, "totalSteps": len(d.steps),
		}
		if c.profile.instances() {
			entry["affectedPods"] = []string{}
		}
		out = append(out, entry)
	}
	return out
}
