package bigip

import (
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
	p, err := j.fillEmptyPool(ctx, p)
	if err != nil {
		return err
	}
	steps := p.steps[memberPhase]
	if j.turn == nil {
		return j.runEach(ctx, steps)
	}
	urgent := lastRemoval(steps)
	var refusal error
	for i, s := range steps {
		// A new turn would begin with a refused step again, and half-changed ratios would skew a split.
		mayStop := i > 0 && refusal == nil && !p.reweighs && !s.trial
		if mayStop && j.turn.Yield(i <= urgent) {
			j.noteRefill(steps[i:])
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

// goesOn reports whether a job that has left its members unfinished sees to the rest all the same.
func (j *job) goesOn(err error) bool { return errors.Is(err, errYielded) && j.turn.Overdue() }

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

// minFill is the number of members from which one write is worth the read that must come before it.
const minFill = 4

// fillEmptyPool gives a pool that has no members all its new ones in one write, and returns the plan that is left.
// A list replaces a pool's members, and what those that stay would keep of their state is not known. So no other pool gets one.
func (j *job) fillEmptyPool(ctx context.Context, p *planner) (*planner, error) {
	fill, ok := j.filling(p)
	if !ok {
		return p, nil
	}
	if err := j.reread(ctx, []key{fill.key}, nil); err != nil { // Someone may have added a member since the last verify.
		return nil, err
	}
	p = j.plan()
	if fill, ok = j.filling(p); !ok {
		return p, nil
	}
	// If the device refuses, adding them one by one shows which is at fault.
	if err := j.write(ctx, fill); err != nil && !icontrol.Refused(err) {
		return nil, err
	}
	return j.plan(), nil
}

// filling returns one step for a member phase that only adds many members to an empty pool.
func (j *job) filling(p *planner) (fill step, ok bool) {
	steps := p.steps[memberPhase]
	if len(steps) < minFill || slices.ContainsFunc(steps, func(s step) bool { return !s.adds() || s.pool != steps[0].pool }) {
		return fill, false
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.model.members[steps[0].pool]) > 0 {
		return fill, false
	}
	body := &icontrol.Pool{}
	var names []string
	for _, s := range steps {
		member := s.body.(*icontrol.Member)
		body.Members, names = append(body.Members, *member), append(names, member.Name)
	}
	fields := []balancer.Field{{Name: "members", After: list(names)}}
	return step{action: balancer.Update, key: key{icontrol.Pools, steps[0].pool}, body: body, fields: fields}, true
}
