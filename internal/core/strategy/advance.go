package strategy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// advance works out the step towards the target: add, confirm, drain, then kill.
func (p *pass) advance() {
	status := &p.status
	if p.moved {
		status.Progress, status.Cuts = nil, nil
	}
	p.chooseGoal()
	p.progressed = p.progressed || p.goalGrew()
	p.chooseSettings()
	p.balancers = p.viewBalancers()
	p.settleKills()
	p.judgeTasks()
	p.unlisted = p.findUnlisted()
	p.noteUnlisted()
	p.limits = p.readLimits()
	p.vetting = p.vet()

	staying, old := p.split()
	p.size, p.happy = int(status.Wanted), count(staying, isHappy)
	method := p.method(old)
	c := counts{
		wanted: p.size, marginPercent: 100, makeWay: p.limits.makeWay, exists: p.goal != nil, happy: p.happy,
		old: len(old), dying: p.count(func(t *task) bool { return t.dying && t.app != p.goal }) + p.unlistedOld(),
	}
	if p.askedMethod() == v1alpha1.MethodCrossover {
		c.marginPercent = percent(p.rollout.Spec.MarginPercent)
	}
	switch {
	case method == v1alpha1.MethodCanary && int(status.Step) < len(p.canarySteps()):
		c.happy = 0 // The old version stays whole through the steps, however large they are.
	case method == v1alpha1.MethodDownThenUp && !slices.ContainsFunc(old, func(t *task) bool { return t.app != p.goal }):
		c.dying += p.unlaunched()
	}
	v, err := bounce(method, c)
	if err != nil {
		return // aim has reported it.
	}
	if p.crowded() {
		var unready int
		old, unready = unreadyLast(old)
		v.drain = max(v.drain, unready)
	}
	if (p.goal == nil || p.vetting.open) && method != v1alpha1.MethodDown {
		// Marathon or a load balancer may yet refuse the new version, so nothing more makes way for it.
		v.drain = min(v.drain, count(old, func(t *task) bool { return t.drain != nil }))
	}
	kept := old[:len(old)-v.drain]
	floor := share(c.wanted, c.marginPercent)
	p.short = floor - p.happy - count(kept, isHappy)
	held, released := p.release()
	if len(old) == 0 && len(released) > 0 {
		v.promise = floor
	}
	p.chooseDrains(slices.Concat(staying, kept, held), slices.Concat(old[len(kept):], released))
	p.plan.Traffic = &Traffic{upcoming: p.vetting.questions}
	ripe := p.followDrains()

	switch method {
	case v1alpha1.MethodCanary:
		p.stepCanary(len(old), len(kept))
	case v1alpha1.MethodBlueGreen:
		ripe = p.stepBlueGreen(ripe, len(old), v.drain+len(released))
	}
	if !p.frozen() {
		p.sizeGoal(method, v.start)
		p.kill(ripe, p.happy+count(kept, isHappy)+count(held, isHappy), v.promise)
		p.retireApps(c.happy+len(kept)+len(held) < v.promise)
	}
	p.recordDrains(method)
	p.recordSpared(old)
}

// frozen reports whether the rollout must stand still. It may still give a task back its traffic.
func (p *pass) frozen() bool {
	return p.rollout.Spec.Paused || (p.status.Setback != nil && !p.goingBack())
}

func (p *pass) chooseGoal() {
	target, stable := p.status.Target, p.appOf(p.status.Stable)
	p.goal = p.appOf(target)
	switch {
	case p.askedMethod() == v1alpha1.MethodDown:
		// One app stays, with no task, and so do the listener and the pins.
		if p.goal = cmp.Or(stable, p.goal); p.goal == nil && len(p.Apps) > 0 {
			p.goal = p.Apps[0]
		}
	case p.goal != nil:
		target.App = string(p.goal.ID)
	default:
		if target.App = p.freeID(); target.App == "" {
			p.goal = cmp.Or(stable, p.app(p.status.App+"-"+blue))
			p.wait("both colours are in use, so %s takes all traffic before the new version starts", p.goal.ID)
		}
	}
}

func (p *pass) atTarget() bool { return p.goal != nil && string(p.goal.ID) == p.status.Target.App }

// goalGrew reports whether Marathon has just been given more tasks to start, which need time of their own.
func (p *pass) goalGrew() bool {
	return p.goal != nil && !slices.ContainsFunc(p.status.Versions, func(v v1alpha1.VersionStatus) bool {
		return v.App == string(p.goal.ID) && int(v.Instances) >= p.goal.Instances
	})
}

// method is the one in force. Steps are for trying a new version against another that serves.
func (p *pass) method(old []*task) v1alpha1.Method {
	method := p.askedMethod()
	if p.limits.alone && method != v1alpha1.MethodDown {
		return v1alpha1.MethodDownThenUp
	}
	if !p.replacing() && p.status.Wanted > 0 && p.count(func(t *task) bool { return t.spared != nil }) > 0 {
		return v1alpha1.MethodCrossover // The spares serve until the tasks that they stood in for do.
	}
	if method != v1alpha1.MethodCanary && method != v1alpha1.MethodBlueGreen {
		return method
	}
	if !p.replacing() || p.goingBack() || p.status.Wanted == 0 || p.status.Target.App == "" ||
		p.unlistedOld() == 0 && !slices.ContainsFunc(old, func(t *task) bool { return t.app != p.goal }) {
		p.status.StepReachedAt = nil
		return v1alpha1.MethodCrossover
	}
	return method
}

// unlaunched counts the tasks that old apps may still launch.
func (p *pass) unlaunched() (n int) {
	for _, app := range p.Apps {
		if app != p.goal {
			n += app.Instances
		}
	}
	return n
}

func (p *pass) sizeGoal(method v1alpha1.Method, start bool) {
	goal, wanted := p.goal, int(p.status.Wanted)
	weightless := method == v1alpha1.MethodCanary && len(p.balancers.services) > 0 && p.plan.Traffic.weight != nil &&
		(goal == nil || !p.balancers.everySet(goal.ID, func(set v1alpha1.MemberSet) bool { return set.Weight != nil }))
	size := p.room()
	switch {
	case goal != nil && p.places() > wanted:
		p.removeSlack(goal, wanted+p.count(isLeaving))
	case goal != nil && p.places() >= p.size, method == v1alpha1.MethodDown:
	case goal == nil:
		// A task that started before its weight was stored would take a full share.
		if weightless || !start || p.vetting.open {
			size = 0
		}
		definition, err := p.render(p.status.Target, size)
		if err != nil {
			p.invalid = finding{v1alpha1.ReasonInvalidSpec, err.Error()}
			return
		}
		p.write(nil, Write{Verb: Create, App: workload.AppID(p.status.Target.App), To: size, Definition: definition, Why: "it is the target version"})
	case p.vetting.open:
	case !start:
		p.wait("the old tasks must be gone before the new version starts")
	case p.places() >= size:
		p.wait("its upgradeStrategy allows %s at once", terminal.Count(p.limits.most, "task"))
	case weightless:
		p.wait("the canary's weight must be stored before its tasks start")
	case goal.Instances >= size:
		p.grow(size, "it needs spares for its tasks on hosts that must be cleared")
	default:
		p.grow(size, "it has fewer instances than wanted")
	}
}

// removeSlack stops Marathon from launching tasks that would only be drained. It waits until the app has no
// task, because from 1.8 a scale-down kills running tasks before it gives up instances that wait for an agent.
func (p *pass) removeSlack(app *workload.App, floor int) {
	tasks := p.tasksOf(app)
	switch waiting := app.Instances - max(tasks, floor); {
	case waiting <= 0 || p.unlisted[app.ID] > 0:
	case tasks == 0:
		p.write(app, Write{Verb: Scale, To: floor, Why: "it should launch no more tasks"})
	case app == p.goal:
		p.wait("%s", p.describeWaiting(waiting))
	}
}

func (p *pass) describeWaiting(instances int) string {
	return fmt.Sprintf("%s has %s too many, which can go only after launching, as a scale-down would kill running tasks first",
		p.goal.ID, terminal.Count(instances, "waiting instance"))
}

// retireApps shrinks and deletes the old apps. While capacity is short, the stable one goes on replacing its tasks.
func (p *pass) retireApps(short bool) {
	// The services must know the goal first, or they would see their last app go and be retired.
	succeeded := p.goal != nil && (!labels.Labelled(p.goal, p.Labels) || p.balancers.everySet(p.goal.ID, func(v1alpha1.MemberSet) bool { return true }))
	for _, app := range p.Apps {
		switch {
		case app == p.goal, short && app == p.appOf(p.status.Stable):
		case app.Instances > 0:
			p.removeSlack(app, 0)
		case succeeded && p.tasksOf(app)+p.unlisted[app.ID] == 0 && LocalData(app) == "":
			p.write(app, Write{Verb: Delete, Why: "it is an old version with no task left"})
		}
	}
}

// skipsReadiness reports whether a write would leave a task that is never probed: it cancels the app's
// deployment, and the next one probes only its own tasks. One that waits its turn to drain does not count.
func (p *pass) skipsReadiness(app *workload.App, victims []string) bool {
	return slices.ContainsFunc(p.tasks, func(t *task) bool {
		queued := t.going && t.drain == nil
		return t.app == app && t.unready && !t.dying && !queued && !slices.Contains(victims, t.ID)
	})
}

// write plans a write if the app and the load balancers can take one now. app is nil for a create.
func (p *pass) write(app *workload.App, w Write) (planned bool) {
	if p.balancers.silent != "" {
		p.wait("Marathon is left alone while %s", p.balancers.silent)
		return false
	}
	if app != nil {
		w.App, w.From = app.ID, app.Instances
		// Marathon may count a dying task as running, and would then pick a victim of its own.
		if slices.ContainsFunc(p.status.Kills, func(k v1alpha1.Kill) bool { return k.App == string(app.ID) }) ||
			slices.ContainsFunc(p.plan.Writes, func(other Write) bool { return other.App == app.ID }) {
			return false
		}
		if p.skipsReadiness(app, w.Tasks) {
			p.wait("a change to %s now would end its readiness checks", app.ID)
			return false
		}
		for _, deployment := range app.Deployments {
			if slices.Contains(p.SharedDeployments, deployment.ID) {
				p.wait("%s is locked by the deployment %s, which other apps are part of", app.ID, deployment.ID)
				return false
			}
			w.Force = true
		}
	}
	p.plan.Writes = append(p.plan.Writes, w)
	return true
}
