package strategy

import (
	"cmp"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// observation is the second stage's result: what Marathon and the load balancers say of the intent.
type observation struct {
	intent
	// goal is the app that should end up with the traffic: the target's, unless that has to wait for a colour.
	goal *workload.App
	// inPlace is set if the target can have no copy.
	inPlace   *inPlace
	balancers *balancerView
	// tasks are sorted best first.
	tasks         []*task
	unlisted      map[workload.AppID]int
	limits        limits
	settingsCheck settingsCheck
}

// observe works on a copy of the intent, so a pass that misses its deadline can start again.
func observe(in intent) *observation {
	o := &observation{intent: in}
	o.status = *in.status.DeepCopy()
	if o.retargeted {
		o.status.Progress, o.status.Cuts = nil, nil
	}
	o.chooseGoal()
	o.progressed = o.progressed || o.goalGrew()
	o.chooseSettings()
	o.balancers = o.viewBalancers()
	o.reviewKills()
	o.tasks = o.judgeTasks()
	o.unlisted = o.findUnlisted()
	o.limits = o.readLimits()
	o.settingsCheck = o.checkSettings()
	return o
}

func (o *observation) chooseGoal() {
	target, stable := o.status.Target, o.appOf(o.status.Stable)
	o.goal, o.inPlace = o.appOf(target), o.targetInPlace()
	switch {
	case o.askedMethod() == v1alpha1.MethodDown:
		// One app stays, with no task, and so do the listener and the pins.
		o.goal = cmp.Or(o.ownApp(), stable, o.goal)
		if o.goal == nil && len(o.Apps) > 0 {
			o.goal = o.Apps[0]
		}
	case o.goal != nil:
		if o.goal == o.ownApp() && target.App != string(o.goal.ID) {
			o.status.Progress = nil // The way home counts its happy tasks from none.
		}
		target.App = string(o.goal.ID)
	case o.inPlace != nil:
		target.App = o.status.App
	default:
		target.App = o.freeID()
		if target.App == "" {
			o.goal = cmp.Or(stable, o.app(o.status.App+"-"+blue))
			o.wait("both colours are in use, so %s takes all traffic before the new version starts", o.goal.ID)
		}
	}
}

func (o *observation) atTarget() bool {
	return o.goal != nil && string(o.goal.ID) == o.status.Target.App
}

// goalGrew reports whether Marathon has just been given more tasks to start, which need time of their own.
func (o *observation) goalGrew() bool {
	return o.goal != nil && !slices.ContainsFunc(o.status.Versions, func(v v1alpha1.VersionStatus) bool {
		return v.App == string(o.goal.ID) && int(v.Instances) >= o.goal.Instances
	})
}

// chooseSettings prefers the stable app, unless its labels are what the new version is there to mend.
func (o *observation) chooseSettings() {
	o.status.SettingsFrom = o.status.Target.App
	stable := o.appOf(o.status.Stable)
	if stable == nil && !o.goingBack() {
		stable = o.ownApp() // It has a later version, which has served.
	}
	if stable != nil {
		broken := func(s labels.Service) bool { return s.Settings == nil }
		if !slices.ContainsFunc(labels.Services([]*workload.App{stable}, o.Labels), broken) || o.goal == nil {
			o.status.SettingsFrom = string(stable.ID)
		}
	}
}
