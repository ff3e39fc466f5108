package bigip

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// swap moves, in one transaction, services that each wait for the next one's address.
// Where the waiting does not come full circle, it ends by itself and nothing is done.
func (j *job) swap(ctx context.Context) error {
	ring := j.ring()
	for _, other := range ring[min(1, len(ring)):] {
		p, err := other.refreshed(ctx)
		if err == nil {
			err = other.runPhases(ctx, p, listenerPhase)
		}
		if j.made = append(j.made, other.made...); err != nil {
			return err
		}
	}
	var releases, moves []step
	j.mu.Lock()
	for _, member := range ring {
		p := j.planner(member.want)
		p.swapping = true
		if p.make(); p.refusal != nil {
			j.mu.Unlock()
			return nil
		}
		releases = append(releases, p.release()...)
		moves = append(moves, slices.DeleteFunc(p.steps[listenerPhase], func(s step) bool { return s.action == balancer.Delete })...)
	}
	for _, member := range ring {
		j.stale[member.Name] = nil
	}
	j.mu.Unlock()
	if len(moves) == 0 {
		return nil
	}
	return j.commit(ctx, append(releases, moves...))
}

// ring returns the services that wait for each other, this one first, or nil if they do not.
func (j *job) ring() []*job {
	j.mu.Lock()
	defer j.mu.Unlock()
	ring := []*job{j}
	for {
		next := j.planner(ring[len(ring)-1].want).make().waitFor
		if next == j.Name {
			return ring
		}
		if next == "" || slices.ContainsFunc(ring, func(seen *job) bool { return seen.Name == next }) {
			return nil
		}
		ring = append(ring, &job{driver: j.driver, want: j.claims.wants[next], why: "swap addresses with service " + j.Name})
	}
}

// displace handles a listener refused because the service's own old one is in the way, where
// one of the two is an iApp and so cannot be part of a transaction. The old one is put back if the new one fails.
func (j *job) displace(ctx context.Context, p *planner, create step, refusal error) error {
	i := slices.IndexFunc(p.steps[cleanupPhase], func(s step) bool {
		if s.kind == icontrol.IApps {
			return strings.Contains(refusal.Error(), strings.TrimSuffix(s.path, nameOf(s.path)))
		}
		return s.kind == icontrol.Virtuals && slices.Contains(strings.Fields(strings.NewReplacer(". ", " ", ".)", " ").Replace(refusal.Error())), s.path)
	})
	if i < 0 || j.displaced {
		return refusal
	}
	j.displaced = true
	remove := p.steps[cleanupPhase][i]
	j.mu.Lock()
	restore := step{action: balancer.Create, key: remove.key, mark: new(p.mark(remove.key))}
	switch old := j.model.objects[remove.key].(type) {
	case *icontrol.IApp:
		restore.body = asWritten(old)
	case *icontrol.Virtual:
		body := *old
		body.Meta = icontrol.Meta{Name: old.Name, Partition: old.Partition, Description: old.Description}
		body.Profiles, body.ProfilesReference.Items, body.PoliciesReference.Items = old.ProfilesReference.Items, nil, nil
		restore.body = &body
	}
	j.mu.Unlock()

	if err := j.write(ctx, remove); err != nil {
		return err
	}
	err := j.write(ctx, create)
	if icontrol.Refused(err) && !outdated(err) {
		return errors.Join(err, j.write(ctx, restore))
	}
	return err
}
