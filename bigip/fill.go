package bigip

import (
	"context"
	"slices"

	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// minFill is the number of members from which one write is worth the read that must come before it.
const minFill = 4

// fillable returns the pool, if the steps only give an empty one many members and their nodes.
// A list replaces a pool's members, and what those that stay would keep of their state is not known. So no other pool gets one.
func (j *job) fillable(steps []step) (pool key, ok bool) {
	adds := slices.DeleteFunc(slices.Clone(steps), func(s step) bool { return s.kind == icontrol.Nodes })
	if len(adds) < minFill || slices.ContainsFunc(adds, func(s step) bool { return !s.adds() || s.pool != adds[0].pool }) {
		return pool, false
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	return key{icontrol.Pools, adds[0].pool}, len(j.model.members[adds[0].pool]) == 0
}

// fill adds the members in one write. If it cannot, they stay in the plan, and adding them one by one shows which is at fault.
func (j *job) fill(ctx context.Context, pool key) error {
	if err := j.reread(ctx, []key{pool}, nil); err != nil { // Someone may have added a member since the last verify.
		return err
	}
	steps := j.plan().steps[memberPhase]
	if still, ok := j.fillable(steps); !ok || still != pool || slices.ContainsFunc(steps, func(s step) bool { return !s.adds() }) {
		return nil
	}
	body := &icontrol.Pool{}
	var names []string
	for _, s := range steps {
		member := s.body.(*icontrol.Member)
		body.Members = append(body.Members, *member)
		names = append(names, member.Name)
	}
	fields := []balancer.Field{{Name: "members", After: list(names)}}
	err := j.write(ctx, step{action: balancer.Update, key: pool, body: body, fields: fields})
	if icontrol.Refused(err) {
		return nil
	}
	return err
}
