package strategy

import (
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// selection is the third stage's result: which tasks serve on and which go, by the method in force.
type selection struct {
	*observation
	quota
	method v1alpha1.Method
	// staying are the goal's tasks, and old the rest, of which kept must serve on. All are sorted best first.
	staying, old, kept []*task
	// held and released are the goal's tasks on hosts that must be cleared: those that must serve on, and the rest.
	held, released []*task
	// happy counts the happy tasks that are staying, and credited those that old ones may make way for.
	happy, credited int
	// shortfall is how many tasks the capacity would lack without those that are leaving their host.
	shortfall int
}

// selectTasks fails only for a spec with no valid method, and then selects nothing.
func selectTasks(o *observation) (*selection, error) {
	sel := &selection{observation: o}
	sel.staying, sel.old = o.split()
	sel.happy = count(sel.staying, isHappy)
	sel.method = o.methodInForce(sel.old)
	c := sel.counts()
	var err error
	if sel.quota, err = applyMethod(sel.method, c); err != nil {
		return sel, err
	}
	if o.lacksRoom() {
		var unready int
		sel.old, unready = unreadyLast(sel.old)
		sel.drain = max(sel.drain, unready)
	}
	if (o.goal == nil || o.settingsCheck.pending) && sel.method != v1alpha1.MethodDown {
		// Marathon or a load balancer may yet refuse the new version, so nothing more makes way for it.
		sel.drain = min(sel.drain, count(sel.old, isDraining))
	}
	sel.keepStaleDrained()
	sel.kept = sel.old[:len(sel.old)-sel.drain]
	sel.credited = c.happy
	floor := share(c.wanted, c.marginPercent)
	sel.shortfall = floor - sel.happy - count(sel.kept, isHappy)
	sel.held, sel.released = o.splitLeaving(sel.shortfall)
	if len(sel.old) == 0 && len(sel.released) > 0 {
		sel.promise = floor
	}
	return sel, nil
}

func (sel *selection) counts() counts {
	c := counts{
		wanted: int(sel.status.Wanted), marginPercent: 100, makeWay: sel.limits.makeWay, exists: sel.goal != nil, happy: sel.happy,
		old: len(sel.old), dying: sel.count(func(t *task) bool { return t.dying && !t.ofGoal }) + sel.unlistedOld(),
	}
	if sel.askedMethod() == v1alpha1.MethodCrossover {
		c.marginPercent = percent(sel.rollout.Spec.MarginPercent)
	}
	switch {
	case sel.method == v1alpha1.MethodCanary && int(sel.status.Step) < len(CanarySteps(&sel.rollout.Spec)):
		c.happy = 0 // The old version stays whole through the steps, however large they are.
	case sel.method == v1alpha1.MethodDownThenUp && !slices.ContainsFunc(sel.old, isOld):
		for _, app := range sel.Apps {
			if app != sel.goal {
				c.dying += app.Instances // It may still launch them.
			}
		}
	}
	return c
}

// methodInForce takes steps only to try a new version against another that serves.
func (o *observation) methodInForce(old []*task) v1alpha1.Method {
	method := o.askedMethod()
	if o.limits.alone && method != v1alpha1.MethodDown {
		return v1alpha1.MethodDownThenUp
	}
	if !o.replacing() && o.status.Wanted > 0 && o.count(func(t *task) bool { return t.undrainedAt != nil }) > 0 {
		return v1alpha1.MethodCrossover // The spares serve until the tasks that they stood in for do.
	}
	if o.goingHome() && method != v1alpha1.MethodDown {
		return v1alpha1.MethodCrossover // Both apps run the same version.
	}
	if method != v1alpha1.MethodCanary && method != v1alpha1.MethodBlueGreen {
		return method
	}
	if !o.replacing() || o.goingBack() || o.status.Wanted == 0 || o.status.Target.App == "" ||
		o.unlistedOld() == 0 && !slices.ContainsFunc(old, isOld) {
		o.status.StepReachedAt = nil
		return v1alpha1.MethodCrossover
	}
	return method
}

// split parts the tasks that are not dying into those that stay and those that are to go, each best first.
// The goal's tasks beyond the wanted size go like any old ones, which is how a scale-down drains.
// Those that are leaving their host are in neither part, so a spare is never taken for surplus.
func (o *observation) split() (staying, old []*task) {
	room := 0
	if o.goal != nil {
		own := o.count(func(t *task) bool { return t.ofGoal && !t.dying && !t.leaving })
		room = own - max(min(own, o.places())-int(o.status.Wanted), 0)
	}
	for _, t := range o.tasks {
		switch {
		case t.dying, t.leaving:
		case t.ofGoal && len(staying) < room:
			staying = append(staying, t)
		default:
			// With no place to come back to, it must not be kept in preference to a task that serves.
			t.undrainedAt = nil
			old = append(old, t)
		}
	}
	o.sortBestFirst(old)
	return staying, old
}
