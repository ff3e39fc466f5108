package bigip

import (
	"cmp"
	"context"
	"slices"

	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/bigip/routing"
)

// draft is the table that a listener is about to get.
type draft struct {
	shared
	table *routing.Table
}

// sharedIn returns the listeners that steps are on, each once.
func sharedIn(steps []step) (listeners []shared) {
	for _, s := range steps {
		if s.on != nil && !slices.Contains(listeners, *s.on) {
			listeners = append(listeners, *s.on)
		}
	}
	return listeners
}

// shareAll makes the service's changes to shared listeners. A policy is written whole, so each write takes along
// what other services are ready for.
func (j *job) shareAll(ctx context.Context, listeners []shared) error {
	for _, l := range listeners {
		if err := j.awaitOthers(l); err != nil {
			return err
		}
		if err := j.mayWrite(ctx, j.want); err != nil {
			return err
		}
		if err := j.rereadShared(ctx, l); err != nil {
			return err
		}
		if err := j.writeOrSplit(ctx, l, j.batchFor(l), nil); err != nil {
			return err
		}
	}
	return nil
}

// closeRefused follows a refusal by the device. It closes the routes that the service did not get, and carries out its switch.
func (j *job) closeRefused(ctx context.Context) error {
	j.mu.Lock()
	j.deviceRefused, j.closing = true, true
	listeners := sharedIn(j.planLocked().steps[cleanupPhase])
	j.mu.Unlock()
	defer func() { j.closing = false }()
	if err := j.shareAll(ctx, listeners); !icontrol.Refused(err) {
		return err
	}
	return nil
}

// rereadShared comes before each write, which would else undo what others did since the last verify.
func (j *job) rereadShared(ctx context.Context, l shared) error {
	if err := j.reread(ctx, l.keys(), nil); err != nil {
		return err
	}
	j.mu.Lock()
	asks := func(name string) bool { return j.claims.wants[name].desired.needsProfiles() }
	needed := j.model.table(l).Has(hasProfiles) || slices.ContainsFunc(j.claims.byAddress[l.addrPort()], asks)
	j.mu.Unlock()
	if !needed {
		return nil
	}
	return j.rereadProfiles(ctx)
}

// batchFor returns this service, and then the others that may have a change for the listener. One that has not been applied
// yet is left out, as its reconciler may still withhold its settings. So is one that the device has refused.
func (j *job) batchFor(l shared) []*want {
	j.mu.Lock()
	defer j.mu.Unlock()
	names := slices.Clone(j.claims.byAddress[l.addrPort()])
	for name := range j.model.table(l).Services() {
		names = append(names, name)
	}
	slices.Sort(names)
	var others []*want
	for _, name := range slices.Compact(names) {
		w := j.claims.wants[name]
		if w == nil || name == j.Name || w.Paused || w.deviceRefused || (!w.tried && !w.leaving) || j.closing {
			continue
		}
		if _, inDoubt := j.stale[name]; inDoubt {
			continue
		}
		// One that is refused may get its way through this write.
		p := j.planner(w).make()
		if entries, ready := p.readyOn(l); (ready && !p.unchanged(ask{l, entries})) || p.blockedBy != "" {
			others = append(others, w)
		}
	}
	slices.SortFunc(others, func(a, b *want) int { return a.Compare(b.Service) })
	return append([]*want{j.want}, others...)
}

// readyOn returns the entries that the service should have on a listener, if nothing of its plan comes before them.
func (p *planner) readyOn(l shared) (entries []routing.Entry, ready bool) {
	entries, planned := p.edits[l]
	steps := p.allSteps()
	return entries, planned && len(steps) > 0 && steps[0].on != nil && *steps[0].on == l
}

// writeOrSplit halves a batch that the device refuses, to find the services that it refuses. It returns this one's refusal.
// suspects are the services of an earlier try that have yet to be cleared.
func (j *job) writeOrSplit(ctx context.Context, l shared, batch, suspects []*want) error {
	changed, err := j.writeShared(ctx, l, batch, suspects)
	switch {
	case !icontrol.Refused(err):
		return err
	case suspects == nil && len(changed) <= 1 && j.closedWaiting: // It may be a route that was only to be closed.
		return j.writeOrSplit(ctx, l, batch, batch)
	case len(changed) > 1:
		first := j.writeOrSplit(ctx, l, changed[:len(changed)/2], changed)
		if first != nil && !icontrol.Refused(first) {
			return first
		}
		return cmp.Or(j.writeOrSplit(ctx, l, changed[len(changed)/2:], changed[len(changed)/2:]), first)
	case len(changed) == 0 && batch[0] != j.want:
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(changed) == 0 || changed[0] == j.want {
		j.deviceRefused = true
		return err
	}
	changed[0].deviceRefused = true
	j.woken = append(j.woken, changed[0].Name) // Its own try finds the reason again, and closes its routes.
	return nil
}

// writeShared gives a listener the changes of a batch, and returns the services that had any.
func (j *job) writeShared(ctx context.Context, l shared, batch, suspects []*want) (changed []*want, err error) {
	j.mu.Lock()
	table, changed, lead := j.compose(l, batch, suspects)
	groups := lead.sharedWrites(l, table).groups()
	affected := j.model.table(l).Changed(table)
	j.mu.Unlock()
	for _, steps := range groups {
		err := j.writeGroup(ctx, lead, steps)
		if icontrol.Refused(err) && steps[0].kind == icontrol.ClientSSLs && j.noteChildrenRefused() {
			return j.writeShared(ctx, l, batch, suspects)
		}
		if err != nil {
			return changed, err
		}
	}
	for _, name := range affected {
		if name != j.Name {
			j.woken = append(j.woken, name)
		}
	}
	return changed, nil
}

func (j *job) writeGroup(ctx context.Context, lead *planner, steps []step) error {
	if err := j.copyUnknownFields(ctx, lead, steps); err != nil {
		return err
	}
	if len(steps) > 1 {
		return j.commit(ctx, steps)
	}
	err := j.write(ctx, steps[0])
	if icontrol.HasCode(err, icontrol.CodeDestinationTaken) {
		return j.replaceOwnListener(ctx, lead, steps[0], err)
	}
	return err
}

// noteChildrenRefused reports whether that is news.
func (j *job) noteChildrenRefused() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	news := !j.claims.childrenRefused
	j.claims.childrenRefused = true
	clear(j.model.upkeep)
	return news
}

// compose plans each service of a batch on the table that those before it have left. It needs mu.
// lead is the planner of the first that is admitted, or else of the first.
func (j *job) compose(l shared, batch, suspects []*want) (table *routing.Table, changed []*want, lead *planner) {
	table = j.model.table(l).Clone()
	for name, entries := range j.model.table(l).Services() {
		switch w := j.claims.wants[name]; {
		case w == nil && !routing.AnyOpen(entries) && len(j.model.marked[name]) == 0: // Nothing else would ever remove them.
			table.Set(name, nil)
		case w == nil || j.model.attached(l) || slices.Contains(batch, w):
		case w.deviceRefused || slices.Contains(suspects, w): // Its terms must not keep the virtual server from being made.
			table.Close(name)
		}
	}
	for _, w := range batch {
		p := j.planner(w)
		p.draft, p.rejected = &draft{l, table}, w == j.want && j.closing
		entries, ready := p.make().readyOn(l)
		if w == j.want {
			entries, ready = p.edits[l]
			ready = ready && (j.closing || j.model.hasPools(entries))
		}
		if lead == nil || (ready && p.mayCreate(l) && !lead.mayCreate(l)) {
			lead = p
		}
		if ready && (!p.unchanged(ask{l, entries}) || !j.model.attached(l)) {
			table.Admit(w.Name, entries)
			j.carryAlong(l, table, p.yielding)
			changed = append(changed, w)
		}
	}
	if suspects == nil {
		j.closeWaiting(l, table)
	}
	return table, changed, lead
}

// carryAlong puts services that have given way on the terms that they ask for, since a virtual server has one set of them.
func (j *job) carryAlong(l shared, table *routing.Table, services []string) {
	for _, name := range services {
		if next := j.model.entriesAsked(j.claims.wants[name], l.endpoint); next != nil {
			table.Follow(name, routing.Leading(next))
		} else {
			table.Close(name)
		}
	}
}

func (m *model) hasPools(entries []routing.Entry) bool {
	return !slices.ContainsFunc(entries, func(e routing.Entry) bool {
		return e.Pool != "" && !e.Edited() && m.objects[key{icontrol.Pools, e.Pool}] == nil
	})
}

// closeWaiting closes the routes of services that are not on the listener yet, where this write would give their requests to another app.
func (j *job) closeWaiting(l shared, table *routing.Table) {
	for _, name := range j.claims.byAddress[l.addrPort()] {
		w := j.claims.wants[name]
		if w.Paused || len(table.Of(name)) > 0 {
			continue
		}
		var closed []routing.Entry
		for _, e := range j.model.entriesAsked(w, l.endpoint) {
			if table.Serves(e.Route) && !table.Held(e.Route) && !j.model.answers(l, e.Route) {
				closed = append(closed, e.Closed())
			}
		}
		table.Set(name, closed)
		j.closedWaiting = j.closedWaiting || len(closed) > 0
	}
}
