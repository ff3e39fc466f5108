package strategy

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// MoveOptions are the settings that bear on an app that has no Rollout.
type MoveOptions struct {
	Options
	DrainTimeout time.Duration
	// Forbidden says why the app may no longer be changed. Its drains are then called off.
	Forbidden string
}

// Move is one step of a Relocation. Its status must be stored before anything else in it is done.
type Move struct {
	Status v1alpha1.RelocationStatus
	// Effects have at most one write, a scale or a kill.
	Effects
	// Done says that the app is at its own size, with nothing left to move.
	Done bool
}

// Relocate decides the next step for the one app in the facts. It runs the app through the pass of a
// crossover Rollout that is at its target, so both obey the same rules for drains and kills.
func Relocate(relocation *v1alpha1.Relocation, facts Facts, opts MoveOptions) *Move {
	app, move := facts.Apps[0], &Move{Status: *relocation.Status.DeepCopy()}
	status := &move.Status
	followSize(status, app, facts.Now)

	hold := opts.Forbidden
	foreign := func(d workload.DeploymentRef) bool { return !slices.Contains(status.Deployments, d.ID) }
	if i := slices.IndexFunc(app.Deployments, foreign); i >= 0 {
		hold = cmp.Or(hold, "waiting for the deployment "+app.Deployments[i].ID+", which pacer did not begin")
	}
	if opts.Forbidden != "" {
		facts.Hosts = nil
		if status.Instances > status.Size {
			hold += fmt.Sprintf("; it keeps its spares, so scale it back from %d to %d", status.Instances, status.Size)
		}
	}
	drain := v1alpha1.DrainPolicy{Timeout: &metav1.Duration{Duration: opts.DrainTimeout}}
	target := &v1alpha1.Revision{Name: revisionOf(app), App: string(app.ID)}
	run := func() *step {
		return advance(*newIntent(&v1alpha1.Rollout{
			ObjectMeta: relocation.ObjectMeta,
			Spec:       v1alpha1.RolloutSpec{Paused: hold != "", Drain: drain},
			Status:     v1alpha1.RolloutStatus{Wanted: status.Size, Target: target, Draining: status.Draining, Kills: status.Kills},
		}, facts, opts.Options))
	}
	p := run()
	open := status.Resize
	differs := func(w Write) bool { return open.Kill || w.Verb != Scale || w.To != int(open.To) }
	if open != nil && slices.ContainsFunc(p.plan.Writes, differs) {
		// Were the first to land after a second, it would pass for someone else's choice of size.
		end := timeOfDay(open.At.Add(killTimeout))
		hold = fmt.Sprintf("the change to %d instances does not show in Marathon, and may still until %s", open.To, end)
		p = run()
	}

	status.AtRisk = int32(p.count(isAtRisk))
	status.Message = terminal.Clip(cmp.Or(hold, p.waiting()), maxMessage)
	status.Blocked = opts.Forbidden != "" || opts.DryRun
	underWay := len(p.status.Draining) + len(p.status.Kills) + p.count(isLeaving)
	move.Done = status.Size == status.Instances && open == nil && underWay == 0
	if opts.DryRun {
		status.Message = "dry run: " + p.intentions()
		return move
	}
	status.Draining, status.Kills = p.status.Draining, p.status.Kills
	move.Traffic = p.plan.Traffic
	move.Traffic.kind = Relocations
	move.Traffic.keepWeights = true
	move.Traffic.reason = "moving " + terminal.Clip(string(app.ID), 900) + " off hosts that must be cleared"
	if len(p.plan.Writes) > 0 {
		move.Writes = p.plan.Writes[:1]
		status.Resize = &v1alpha1.Resize{
			To: int32(move.Writes[0].To), Kill: move.Writes[0].Verb == Kill, At: *p.stamp(),
			AppVersion: app.Version, ConfigVersion: app.VersionInfo.LastConfigChangeAt,
		}
	}
	return move
}

// followSize tells pacer's own change of the app's size from anyone else's, whose number becomes the size to end at.
func followSize(status *v1alpha1.RelocationStatus, app *workload.App, now time.Time) {
	instances, open := int32(app.Instances), status.Resize
	landed := open != nil && instances == open.To
	if open != nil && open.Kill && app.Version != open.AppVersion {
		// Marathon does not subtract a task that ended just before.
		landed = open.To <= instances && instances <= status.Instances
	}
	began := landed && app.VersionInfo.LastConfigChangeAt == open.ConfigVersion
	var own []string
	for _, d := range app.Deployments {
		if began || slices.Contains(status.Deployments, d.ID) {
			own = append(own, d.ID)
		}
	}
	if !landed && instances != status.Instances {
		status.Size = instances
	}
	if landed || open != nil && now.Sub(open.At.Time) >= killTimeout {
		status.Resize = nil
	}
	status.Instances, status.Deployments = instances, own
}

// Failed records that the write did not succeed. earlier is the status from before the step.
func (m *Move) Failed(f Failure, earlier *v1alpha1.RelocationStatus, now time.Time) {
	status := &m.Status
	status.Message = terminal.Clip(fmt.Sprintf("cannot %s: %v", m.Writes[0], f.Err), maxMessage)
	switch {
	case f.Outcome == MayHaveLanded:
		// The request itself may have used up the wait for its outcome.
		status.Resize.At = metav1.NewMicroTime(now.Truncate(time.Microsecond))
		for i := range status.Kills {
			status.Kills[i].At = status.Resize.At
		}
	case m.Writes[0].Verb == Kill:
		status.Resize, status.Kills = nil, nil
	case earlier.Resize != nil && earlier.Resize.To == status.Resize.To:
		status.Resize = earlier.Resize.DeepCopy() // Only the repeat was refused.
	default:
		status.Resize = nil
	}
}
