package bigip

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
)

var errYielded = balancer.Refuse(v1alpha1.ReasonProgressing, "taking turns with other services to change its members")

func (s step) removes() bool { return s.pool != "" && !s.trial && s.action == balancer.Delete }
func (s step) adds() bool    { return s.pool != "" && !s.trial && s.action == balancer.Create }

// lastRemoval is -1 if no member leaves. The steps up to it are urgent, as dead members wait for them.
func lastRemoval(steps []step) int {
	for i, s := range slices.Backward(steps) {
		if s.removes() {
			return i
		}
	}
	return -1
}

// runMembers runs the member phase for as long as the turn lasts. It returns the first refusal, or else errYielded if it stopped short.
func (j *job) runMembers(ctx context.Context, p *planner) error {
	steps := p.steps[memberPhase]
	if j.turn == nil {
		return j.runEach(ctx, steps)
	}
	pool, fills := j.fillable(steps)
	if fills {
		steps = slices.DeleteFunc(slices.Clone(steps), step.adds) // That leaves their nodes.
	}
	err := j.runInTurn(ctx, p, steps)
	if !fills || (err != nil && !icontrol.Refused(err)) {
		return err
	}
	if fillErr := j.fill(ctx, pool); fillErr != nil {
		return fillErr
	}
	p = j.plan()
	return cmp.Or(j.runInTurn(ctx, p, p.steps[memberPhase]), err)
}

func (j *job) runInTurn(ctx context.Context, p *planner, steps []step) error {
	urgent := lastRemoval(steps)
	var refusal error
	for i, s := range steps {
		// A new turn would begin with a refused step again, and half-changed ratios would skew a split.
		mayStop := i > 0 && len(j.refused) == 0 && !p.reweighs && !s.trial
		if mayStop && j.turn.Yield(i <= urgent) {
			j.noteRefill(steps[i:])
			if err := j.runOverdueDrains(ctx, p, steps[i:]); err != nil && !icontrol.Refused(err) {
				return err
			}
			return errYielded
		}
		if err := j.runEach(ctx, steps[i:i+1]); err != nil && !icontrol.Refused(err) {
			return err
		} else if refusal == nil {
			refusal = err
		}
	}
	j.noteRefill(nil)
	return refusal
}

// runOverdueDrains takes drains ahead of the members that have yet to join, of which there may always be more.
func (j *job) runOverdueDrains(ctx context.Context, p *planner, left []step) error {
	if !j.turn.Overdue() {
		return nil
	}
	j.mu.Lock()
	drains := map[key]bool{}
	for _, pool := range p.ownedOf(icontrol.Pools) {
		for _, path := range p.dispensable(pool.path) {
			drains[key{icontrol.Members(pool.path), path}] = true
		}
	}
	j.mu.Unlock()
	return j.runEach(ctx, slices.DeleteFunc(slices.Clone(left), func(s step) bool { return s.trial || !drains[s.key] }))
}

// dispensable returns the paths of the members that someone asked to drain, if the pool has another that is up.
func (p *planner) dispensable(pool string) (paths []string) {
	present := p.present(pool)
	anotherIsUp := false
	for _, m := range p.Members {
		switch path, ok := present[p.endpointOf(m, pool)]; {
		case !ok:
		case len(m.DrainTokens) > 0 || m.ByOperator:
			paths = append(paths, path)
		case serves(m) && p.model.members[pool][path].status() == v1alpha1.MemberUp:
			anotherIsUp = true
		}
	}
	if !anotherIsUp {
		return nil
	}
	return paths
}

// goesOn reports whether a job that has left its members unfinished sees to the rest all the same.
func (j *job) goesOn(err error) bool { return errors.Is(err, errYielded) && j.turn.Overdue() }

// awaitsNodes reports whether a new pool's members still lack nodes. The device would make those itself, unmarked.
func (p *plan) awaitsNodes() bool {
	creates := func(kind icontrol.Kind) func(step) bool {
		return func(s step) bool { return s.kind == kind && s.action == balancer.Create }
	}
	return slices.ContainsFunc(p.steps[memberPhase], creates(icontrol.Nodes)) && slices.ContainsFunc(p.allSteps(), creates(icontrol.Pools))
}

// noteRefill keeps the order of a plan in which members join before others leave.
// The next would see one that stays, and leave it with all the traffic.
func (j *job) noteRefill(left []step) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.refill = 0
	for _, s := range left[:max(slices.IndexFunc(left, step.removes), 0)] {
		if s.adds() {
			j.refill++
		}
	}
}
