package marathonsim

import (
	"cmp"
	"math"
	"slices"
)

// converge launches and kills what brings one app nearer to its definition.
func (c *Cluster) converge(a *app) {
	a.tasks = slices.DeleteFunc(a.tasks, func(t *task) bool { return t.expunged })
	var settled bool
	switch {
	case a.deployment != nil && a.deployment.queued[a.id]:
	case a.def == nil:
		c.kill(a.tasks, true)
		settled = len(a.tasks) == 0
	case a.restarting:
		settled = c.replace(a)
	default:
		settled = c.scale(a)
	}
	a.vacated = nil
	if !settled {
		return
	}
	d := a.deployment
	if d != nil && d.waiting[a.id] {
		if a.def == nil && c.profile.networks() {
			c.publishTerminated(a)
		}
		if delete(d.waiting, a.id); len(d.waiting) == 0 {
			c.advance(d)
		}
	}
	if d == nil && a.def == nil && a.shown == nil && c.apps[a.id] == a {
		delete(c.apps, a.id)
	}
}

func (c *Cluster) publishTerminated(a *app) {
	c.publish(Event{Type: "app_terminated_event", AppID: a.id}, object{"appId": a.id})
}

// census returns the tasks that count towards an app's size, the number that
// are dying, and how many of those are to be replaced once they have ended.
func census(a *app) (live []*task, dying, returning int) {
	for _, t := range a.tasks {
		switch {
		case t.dying && !t.retired:
			returning++
			fallthrough
		case t.dying:
			dying++
		case !t.inactive && !t.state.ended():
			live = append(live, t)
		}
	}
	return live, dying, returning
}

func countAvailable(tasks []*task) (n int) {
	for _, t := range tasks {
		if t.available() {
			n++
		}
	}
	return n
}

func (c *Cluster) scale(a *app) bool {
	want := a.def.instances
	if a.saved != nil {
		want = a.saved.size
	}
	live, dying, returning := census(a)
	// Waiting instances count towards the size, and are the last to be picked.
	if surplus := len(live) + a.waiting - want; surplus > 0 {
		killed := min(surplus, len(live))
		c.kill(victims(live, a.def.KillSelection)[:killed], true)
		a.waiting -= surplus - killed
		c.changed(a) // With no task to kill, nothing else would bring the next look.
		return false
	}
	c.launch(a, want-len(live)-returning)
	// A deployment that only scales down does not wait for the rest to be healthy.
	waits := slices.ContainsFunc(live, func(t *task) bool { return !t.available() })
	if d := a.deployment; d != nil && d.original[a.id] != nil && d.original[a.id].instances >= want {
		return len(live)+a.waiting == want && dying == 0
	}
	return len(live) == want && dying == 0 && !waits
}

// replace is one round of a rolling restart.
func (c *Cluster) replace(a *app) bool {
	live, dying, _ := census(a)
	var old, fresh []*task
	for _, t := range live {
		if t.def.configAt == a.def.configAt {
			fresh = append(fresh, t)
		} else {
			old = append(old, t)
		}
	}
	want, strategy := a.def.instances, a.def.UpgradeStrategy
	floor := int(math.Ceil(float64(want) * strategy.MinimumHealthCapacity))
	ceiling := int(float64(want) * (1 + strategy.MaximumOverCapacity))
	switch {
	case floor < ceiling:
	case a.def.resident():
		floor = max(floor-1, 0) // An extra task would have no volume.
	default:
		ceiling++
	}
	available := countAvailable(fresh)
	keep := min(len(old), max(0, floor-available))
	// A restart heeds no killSelection, and most versions no health. The oldest are the likeliest to be serving.
	c.kill(old[:len(old)-keep], true)
	c.kill(victims(fresh, a.def.KillSelection)[:max(0, len(fresh)-want)], true)
	c.launch(a, min(want-len(fresh), ceiling-len(live)-dying))
	return len(old) == 0 && dying == 0 && len(fresh) == want && available == want
}

// victims orders tasks, given oldest first, as a scale-down picks them. Health plays no part.
func victims(tasks []*task, selection string) []*task {
	tasks = slices.Clone(tasks)
	if selection != "OLDEST_FIRST" {
		slices.Reverse(tasks)
	}
	rank := map[State]int{Unreachable: -3, Lost: -3, Staging: -2, Starting: -1}
	slices.SortStableFunc(tasks, func(a, b *task) int { return cmp.Compare(rank[a.state], rank[b.state]) })
	return tasks
}
