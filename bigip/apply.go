package bigip

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// job is one Apply of one service. It holds the writer's lock.
type job struct {
	*driver
	*want
	why     string
	made    []balancer.Change
	refused map[key]bool
	// correcting says that a plan of this job had to do with a correction of monitors.
	correcting bool
	// joined says that the job has ended a wait for other services' routes, and closing that it is in closeRefused.
	joined, closing bool
	// closedWaiting says that a write has closed the routes of services that wait for their turn.
	closedWaiting bool
	// woken names the services whose routes it has written along with its own.
	woken []string
	// turn is nil for a job that may not stop short. onDetour says that it holds that lock, and not the writer's.
	turn            balancer.Turn
	begun, onDetour bool
}

func (d *driver) Apply(ctx context.Context, name, why string) balancer.Report {
	return d.ApplyTurn(ctx, name, why, balancer.WholeTurn{})
}

func (d *driver) ApplyTurn(ctx context.Context, name, why string, turn balancer.Turn) balancer.Report {
	if err := d.writer.take(ctx, "the service "+name); hangs(err) {
		return d.passHang(ctx, name, why, err)
	} else if err != nil {
		return balancer.Report{Err: err}
	}
	defer d.writer.release()
	d.mu.Lock()
	j := &job{driver: d, want: d.claims.wants[name], why: why, turn: turn}
	ready := j.want != nil && d.model != nil
	var tried, deviceRefused bool
	if ready {
		tried, deviceRefused = j.tried, j.deviceRefused
		j.tried, j.deviceRefused, j.turnedAway = true, false, false
	}
	d.mu.Unlock()
	if !ready {
		return balancer.Report{}
	}

	err := j.run(ctx)
	if icontrol.Refused(err) {
		err = cmp.Or(j.closeRefused(ctx), err)
	}
	yielded := errors.Is(err, errYielded)
	if yielded && len(j.made) == 0 {
		d.mu.Lock()
		defer d.mu.Unlock()
		j.tried, j.deviceRefused = tried, deviceRefused
		return balancer.Report{Yielded: true}
	}
	counts, countErr := j.countConnections(ctx, err)

	d.mu.Lock()
	defer d.mu.Unlock()
	j.connections = counts
	p := j.planLocked()
	report := p.report()
	report.Made, report.Batched, report.Yielded = j.made, errors.Is(err, errBatched), yielded
	switch {
	case yielded && report.Err != nil: // The plan's own refusal says more.
	case icontrol.Refused(err):
		report.Err = balancer.Refuse(v1alpha1.ReasonRefused, "%v", err)
	case err != nil:
		report.Err = classify(err)
	case report.Err == nil && len(report.Pending) > 0 && report.Reweighs() && j.madeOnlyOthers(report.Pending[0]):
		report.Err = balancer.Refuse(v1alpha1.ReasonProgressing, "waiting to %s", report.Pending[0])
	case report.Err == nil && len(report.Pending) > 0:
		report.Err = balancer.Refuse(v1alpha1.ReasonRefused, "the device accepted this change but did not keep it: %s", report.Pending[0])
	case countErr != nil:
		report.Warnings = append(slices.Clone(report.Warnings), countErr.Error())
	}
	refusal, _ := errors.AsType[*balancer.Refusal](report.Err)
	j.want.refused = refusal != nil && refusal.Reason != v1alpha1.ReasonProgressing
	j.claims.block(j.want, p.blockedBy)
	if len(j.made) > 0 || p.handover {
		report.Wake = slices.Clone(j.claims.waiters[name])
	}
	report.Wake = append(report.Wake, j.woken...)
	d.noteAccepted(report)
	return report
}

// madeOnlyOthers reports whether the job has written, but has yet to try this change.
func (j *job) madeOnlyOthers(change balancer.Change) bool {
	return len(j.made) > 0 && !slices.ContainsFunc(j.made, func(made balancer.Change) bool { return reflect.DeepEqual(made, change) })
}

// planLocked plans and takes hold of what the service owns, before a write can hide how it came to own it.
func (j *job) planLocked() *planner {
	p := j.planner(j.want)
	p.refusedSteps, p.rejected = j.refused, j.closing
	p.make()
	p.remember()
	j.claims.hold(j.Name, p.owned)
	j.correcting = j.correcting || p.correction.held || len(p.correction.watched) > 0
	return p
}

func (j *job) plan() *planner {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.planLocked()
}

// run gives a first refusal that may come from an outdated model one more try, after reading again.
func (j *job) run(ctx context.Context) error {
	p, err := j.freshPlan(ctx)
	if err != nil || (p.empty() && p.waitFor == "") {
		return err
	}
	if j.receivesSync() { // Nothing more is read for a unit that waits for a sync.
		if err := j.mayWrite(ctx, j.want); err != nil {
			return err
		}
	}
	err = j.runPlan(ctx, p)
	if !contradictsModel(err) || j.want.refused {
		return err
	}
	j.refused = nil
	j.mu.Lock()
	j.deviceRefused = false
	j.mu.Unlock()
	if p, err = j.freshPlan(ctx); err != nil {
		return err
	}
	return j.runPlan(ctx, p)
}

// contradictsModel reports whether a refusal says that something exists, is missing or is in use, against what the plan assumed.
func contradictsModel(err error) bool {
	coded := icontrol.HasCode(err, icontrol.CodeNotFound, icontrol.CodeExists, icontrol.CodeAddressExists, icontrol.CodeNodeClash,
		icontrol.CodeOtherPartition, icontrol.CodeMonitorMissing, icontrol.CodeMonitorInUse, icontrol.CodePoolInUse)
	return coded || icontrol.NotFound(err) || (icontrol.Refused(err) && strings.Contains(err.Error(), "could not be retrieved"))
}

// freshPlan plans from the model, after reading whatever is in doubt: all of a service whose
// last write had no clear outcome, or the pool of one that has nothing to do but wait for its members.
func (j *job) freshPlan(ctx context.Context) (*planner, error) {
	if err := j.rereadDoubtful(ctx); err != nil {
		return nil, err
	}
	j.mu.Lock()
	p := j.planLocked()
	collections, stale := j.stale[j.Name]
	var keys []key
	switch {
	case stale || (j.receivesSync() && !p.empty()):
		keys = union(j.keys, p.owned)
		if stale || j.sharedReadIsDue() {
			keys = append(keys, p.sharedKeys()...)
		}
	case !p.empty() || p.redeploys:
		keys = union(p.edited(), p.deletedOrMarked())
	default:
		if report := p.report(); report.Unsettled || report.Draining || report.Watching || p.awaitsNewPool {
			keys = p.ownedOf(icontrol.Pools)
			for _, app := range p.ownedOf(icontrol.IApps) {
				keys = append(keys, j.model.iappParts(app)...)
			}
		}
	}
	keys = union(slices.Concat(p.correction.watched, p.unseen), keys)
	switched := j.newSwitch()
	if switched {
		keys = union(append(p.listeners(), p.sharedKeys()...), keys)
	}
	j.mu.Unlock()
	current := len(keys)+len(p.successorNodes) == 0 && !switched
	if (!current || !p.empty()) && j.mayYield() && j.turn.Yield(lastRemoval(p.steps[memberPhase]) >= 0) {
		return nil, errYielded
	}
	if current {
		return p, nil
	}
	if err := j.rereadNodes(ctx, p.successorNodes); err != nil {
		return nil, err
	}
	if err := j.reread(ctx, keys, collections); err != nil {
		return nil, err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	delete(j.stale, j.Name)
	j.listenersRead = j.listenersRead || switched
	return j.planLocked(), nil
}

// mayYield is true once, before the job has asked anything of the device for its service.
func (j *job) mayYield() bool {
	may := j.turn != nil && !j.begun
	j.begun = true
	return may
}

// maxCorrectionRounds is more than the stages of the longest correction, which goes by way of an interim monitor.
const maxCorrectionRounds = 10

// runPlan runs a plan, and then takes a correction of monitors as far as the device's verdicts allow.
func (j *job) runPlan(ctx context.Context, p *planner) error {
	err := j.runPhases(ctx, p, phases)
	var last []balancer.Change
	for round := 0; err == nil && j.correcting && round < maxCorrectionRounds; round++ {
		if err := j.reread(ctx, j.plan().correction.watched, nil); err != nil {
			return err
		}
		p = j.plan()
		changes := p.changes()
		if len(changes) == 0 || reflect.DeepEqual(changes, last) {
			break
		}
		last = changes
		err = j.runPhases(ctx, p, phases)
	}
	return err
}

// runPhases runs the phases before end, planning afresh after each that wrote.
func (j *job) runPhases(ctx context.Context, p *planner, end phase) error {
	var memberErr error
	for in := range end {
		if listeners := sharedIn(p.steps[in]); len(listeners) > 0 {
			if err := j.shareAll(ctx, listeners); err != nil {
				return err
			}
			if p = j.plan(); len(sharedIn(p.steps[in])) > 0 { // What serves now must not go before that is done.
				return memberErr
			}
		}
		steps := p.steps[in]
		err := j.copyUnknownFields(ctx, p, steps)
		switch {
		case err != nil:
		case in == listenerPhase && p.waitFor != "":
			err = j.swap(ctx)
		case len(steps) == 0 && len(p.edits) == 0:
			continue
		case len(steps) == 0:
		case in == memberPhase:
			memberErr = j.runMembers(ctx, p)
			goesOn := j.goesOn(memberErr) && !j.plan().awaitsNodes()
			if !icontrol.Refused(memberErr) && !goesOn {
				err, memberErr = memberErr, nil
			}
		case in == listenerPhase && len(steps) > 1:
			// Some versions will not release a node and delete it in one transaction.
			err = j.commit(ctx, steps)
			if len(p.movedNodes) > 0 && icontrol.HasCode(err, icontrol.CodeNodeInUse) {
				err = j.deleteThenCreate(ctx, p, steps)
			}
		case in == listenerPhase:
			err = j.write(ctx, steps[0])
			if icontrol.HasCode(err, icontrol.CodeDestinationTaken) {
				err = j.replaceOwnListener(ctx, p, steps[0], err)
			}
		default:
			for i := 0; i < len(steps) && err == nil; i++ {
				err = j.write(ctx, steps[i])
			}
		}
		if err != nil {
			return err
		}
		p = j.plan()
		if p.awaitsNewPool && in == poolPhase {
			if err := j.reread(ctx, []key{j.desired.poolKey()}, nil); err != nil {
				return err
			}
			p = j.plan()
		}
		if in >= listenerPhase && memberErr == nil && j.Guarded() {
			// Members that waited for the new listener's guards, or for the old one to go, may join now.
			memberErr = j.runEach(ctx, p.steps[memberPhase])
			if memberErr != nil && !icontrol.Refused(memberErr) {
				return memberErr
			}
			p = j.plan()
		}
	}
	return memberErr
}

// runEach goes on past refusals and returns the first.
func (j *job) runEach(ctx context.Context, steps []step) (first error) {
	for _, s := range steps {
		if s.pool != "" && j.refused[key{icontrol.Nodes, nodeOf(s.path)}] {
			continue
		}
		err := j.write(ctx, s)
		switch {
		case err == nil:
			continue
		case !icontrol.Refused(err):
			return err
		case first == nil:
			first = err
		}
		if j.refused == nil {
			j.refused = map[key]bool{}
		}
		j.refused[s.key] = true
	}
	return first
}

// countConnections reads the connections of members that are forced offline. An error leaves them unknown.
func (j *job) countConnections(ctx context.Context, applyErr error) (map[endpoint]int64, error) {
	awaitsCount := func(m balancer.Member) bool { return m.Drain == v1alpha1.DrainOffline && len(m.DrainTokens) > 0 }
	failed := applyErr != nil && !icontrol.Refused(applyErr) && !j.goesOn(applyErr)
	if failed || !slices.ContainsFunc(j.Members, awaitsCount) {
		return nil, nil
	}
	counts := map[endpoint]int64{}
	unknown := map[endpoint]bool{}
	for _, pool := range j.plan().ownedOf(icontrol.Pools) {
		stats, err := j.client.Connections(ctx, pool.path)
		if err != nil {
			return nil, err
		}
		j.mu.Lock()
		for path, m := range j.model.members[pool.path] {
			count, ok := stats[icontrol.MemberID{Node: nodeOf(path), Port: m.at.port}]
			counts[m.at] += count
			unknown[m.at] = unknown[m.at] || !ok || !m.offline()
		}
		j.mu.Unlock()
	}
	maps.DeleteFunc(counts, func(at endpoint, _ int64) bool { return unknown[at] })
	return counts, nil
}
