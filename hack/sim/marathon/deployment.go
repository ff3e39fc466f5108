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

// deployment holds the locks of its apps until all have converged. They do so
// together, in the last step; the steps before it pass at once.
type deployment struct {
	id, version      string
	steps            []step
	affected         []string
	original, target map[string]*definition
	waiting          map[string]bool
}

func (c *Cluster) newDeployment(res *result) *deployment {
	d := &deployment{
		id: res.DeploymentID, version: res.Version, steps: []step{},
		original: map[string]*definition{}, target: map[string]*definition{}, waiting: map[string]bool{},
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
	for _, actions := range [][]action{stop, start, rest} {
		if len(actions) > 0 {
			d.steps = append(d.steps, step{actions})
		}
	}
	return d
}

func (c *Cluster) begin(d *deployment) {
	c.deployments[d.id] = d
	if len(d.steps) == 0 {
		c.finish(d, true)
	}
	for i, s := range d.steps {
		c.publishPlan("deployment_info", d, object{"currentStep": s})
		if i < len(d.steps)-1 {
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
		c.publishPlan(stepEvent, d, object{"currentStep": d.steps[len(d.steps)-1]})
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
		for _, act := range d.steps[len(d.steps)-1].Actions {
			current = append(current, object{"action": act.Action, "app": act.App, "readinessCheckResults": readinessResults(c.apps[act.App])})
		}
		entry := object{
			"id": d.id, "version": d.version, "affectedApps": d.affected, "steps": d.steps,
			"currentActions": current, "currentStep": len(d.steps), "totalSteps": len(d.steps),
		}
		if c.profile.instances() {
			entry["affectedPods"] = []string{}
		}
		out = append(out, entry)
	}
	return out
}
