package bigip

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
)

const replacementRetry = time.Hour

// swap moves, in one transaction, services that each wait for the next one's address.
// Where the waiting does not come full circle, it ends by itself and nothing is done.
func (j *job) swap(ctx context.Context) error {
	swapCycle := j.swapCycle()
	for _, other := range swapCycle[min(1, len(swapCycle)):] {
		p, err := other.freshPlan(ctx)
		if err == nil {
			err = other.runPhases(ctx, p, listenerPhase)
		}
		j.made = append(j.made, other.made...)
		if err != nil {
			return err
		}
	}
	var releases, moves []step
	var planners []*planner
	j.mu.Lock()
	for _, member := range swapCycle {
		p := j.planner(member.want)
		p.swapping = true
		if p.make().refusal != nil {
			j.mu.Unlock()
			return nil
		}
		planners = append(planners, p)
		releases = append(releases, p.release()...)
		p.steps[listenerPhase] = slices.DeleteFunc(p.steps[listenerPhase], func(s step) bool { return s.action == balancer.Delete })
		moves = append(moves, p.steps[listenerPhase]...)
	}
	for _, member := range swapCycle {
		j.stale[member.Name] = nil
	}
	j.mu.Unlock()
	if len(moves) == 0 {
		return nil
	}
	for _, p := range planners {
		if err := j.copyUnknownFields(ctx, p, p.steps[listenerPhase]); err != nil {
			return err
		}
	}
	return j.commit(ctx, append(releases, moves...))
}

// swapCycle returns the services that wait for each other, this one first, or nil if they do not.
func (j *job) swapCycle() []*job {
	j.mu.Lock()
	defer j.mu.Unlock()
	swapCycle := []*job{j}
	for {
		next := j.planner(swapCycle[len(swapCycle)-1].want).make().waitFor
		if next == j.Name {
			return swapCycle
		}
		if next == "" || slices.ContainsFunc(swapCycle, func(seen *job) bool { return seen.Name == next }) {
			return nil
		}
		swapCycle = append(swapCycle, &job{driver: j.driver, want: j.claims.wants[next], why: "swap addresses with service " + j.Name})
	}
}

// replaceOwnListener handles a listener refused because the service's own old one is in the way, where
// one of the two is an iApp and so cannot be part of a transaction.
func (j *job) replaceOwnListener(ctx context.Context, p *planner, create step, refusal error) error {
	named := strings.FieldsFunc(refusal.Error(), func(r rune) bool { return strings.ContainsRune(" ()", r) })
	i := slices.IndexFunc(p.steps[cleanupPhase], func(s step) bool {
		return slices.ContainsFunc(named, func(word string) bool {
			if s.action != balancer.Delete {
				return false
			}
			if s.kind == icontrol.IApps {
				return strings.HasPrefix(word, strings.TrimSuffix(s.path, nameOf(s.path)))
			}
			return s.kind == icontrol.Virtuals && strings.TrimSuffix(word, ".") == s.path
		})
	})
	if i < 0 {
		return refusal
	}
	return j.deleteThenCreate(ctx, p, []step{p.steps[cleanupPhase][i], create})
}

// deleteThenCreate runs deletions and creations that the device will not take as a transaction,
// and undoes them if one is refused. That leaves a short gap, so the same settings are seldom tried again.
func (j *job) deleteThenCreate(ctx context.Context, p *planner, steps []step) error {
	undo := make([][]step, len(steps))
	j.mu.Lock()
	if last := j.lastFailure; last.refusal != nil && time.Since(last.at) < replacementRetry {
		j.mu.Unlock()
		return last.refusal
	}
	for i, s := range steps {
		undo[i] = p.undoing(s)
	}
	j.mu.Unlock()
	if err := j.copyUnknownFields(ctx, p, slices.Concat(undo...)); err != nil {
		return err
	}
	for i, s := range steps {
		err := j.write(ctx, s)
		if icontrol.NotFound(err) && s.action == balancer.Delete || (err != nil && !icontrol.Refused(err)) {
			return err // What the device now has is unknown; the next plan goes forward from there.
		} else if err == nil {
			continue
		}
		j.mu.Lock()
		j.lastFailure = failedReplacement{err, time.Now()}
		j.mu.Unlock()
		for _, back := range slices.Backward(slices.Concat(undo[:i]...)) {
			err = errors.Join(err, j.write(ctx, back))
		}
		return err
	}
	return nil
}

// undoing returns what would undo a step, last first.
func (p *planner) undoing(s step) []step {
	if s.action != balancer.Delete {
		return []step{{action: balancer.Delete, key: s.key}}
	}
	steps := []step{p.restoration(s.key)}
	if s.kind != icontrol.Virtuals {
		return steps
	}
	at := p.model.sockets[s.path].ip
	k, address := p.model.virtualAddress(at)
	if address != nil && address.AutoDelete == "true" && len(p.model.listeners[at]) == 1 {
		steps = append(steps, p.restoration(k)) // It goes along with its last virtual server.
	}
	return steps
}

// restoration returns the step that would make an object again as it is now.
func (p *planner) restoration(k key) step {
	s := step{action: balancer.Create, key: k, mark: new(p.mark(k))}
	s.mark.set = p.authored(k).String()
	old := p.model.objects[k]
	meta := icontrol.Meta{Name: nameOf(k.path), Partition: partitionOf(k.path), Description: old.Common().Description}
	switch old := old.(type) {
	case *icontrol.IApp:
		s.body = asWritten(old)
	case *icontrol.Virtual:
		body := *old
		body.Meta = meta
		if !inFolder(old.Destination) {
			at := p.model.sockets[k.path]
			body.Destination = joinPort(fullPath(meta.Partition, at.ip.String()), at.port)
		}
		body.Profiles, body.ProfilesReference.Items = old.ProfilesReference.Items, nil
		body.Policies, body.PoliciesReference.Items = old.PoliciesReference.Items, nil
		s.body = &body
	case *icontrol.Pool:
		body := &icontrol.Pool{Meta: meta, LoadBalancingMode: old.LoadBalancingMode, Monitor: strings.TrimSpace(old.Monitor)}
		body.ReselectTries = old.ReselectTries
		for _, path := range p.model.memberPaths(k.path) {
			body.Members = append(body.Members, p.model.members[k.path][path].asWritten(path))
		}
		s.body = body
	case *icontrol.Node:
		s.body = &icontrol.Node{Meta: meta, Address: old.Address}
		s.mark = &mark{owner: p.config.Owner}
	case *icontrol.VirtualAddress:
		s.body = addressLike(old, meta, cmp.Or(old.Address, meta.Name))
		s.mark = nil
	}
	return s
}
