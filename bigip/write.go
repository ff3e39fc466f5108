package bigip

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/audit"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// marking is how one kind of object takes a mark from pacer's user.
type marking int

const (
	markingUntried marking = iota
	markingMetadata
	markingDescription
)

// write makes one step and brings the model up to date.
func (j *job) write(ctx context.Context, s step) error {
	if err := j.mayWrite(ctx, j.want); err != nil {
		return err
	}
	var off []step
	if s.kind == icontrol.IApps {
		j.mu.Lock()
		off = j.model.offInIApp(s.key)
		j.mu.Unlock()
	}
	var reply icontrol.Object
	err := j.sendMarked(ctx, []step{s}, func(writes []icontrol.Write) (err error) {
		reply, err = j.client.Do(ctx, writes[0])
		return err
	})
	if err != nil {
		j.markStale(err, s)
		return fmt.Errorf("%s %s: %w", s.action, s.change().Object(), err)
	}
	j.wrote(s)
	j.edit(func(m *model) { m.applyWrite(s, reply) })
	if s.kind == icontrol.IApps && s.action != balancer.Delete {
		j.mu.Lock()
		parts := j.model.iappParts(s.key)
		j.mu.Unlock()
		if err := j.reread(ctx, parts, nil); err != nil {
			return err
		}
		if err := j.turnOffAgain(ctx, off); err != nil {
			return err
		}
	}
	if s.mark == nil || j.marking[s.kind] != markingUntried {
		return nil
	}
	if metadata(reply, markName) != "" {
		j.marking[s.kind] = markingMetadata
		return nil
	}
	// The device dropped the metadata without a word.
	j.marking[s.kind] = markingDescription
	if isMarked(reply) {
		return nil
	}
	again := markStep(s.key, *s.mark)
	if app, ok := reply.(*icontrol.IApp); ok {
		again.body = asWritten(app)
	}
	return j.write(ctx, again)
}

// commit makes several steps at once. A transaction returns no objects, so they are read back.
func (j *job) commit(ctx context.Context, steps []step) error {
	if err := j.pin(ctx, steps); err != nil {
		return err
	}
	if err := j.mayWrite(ctx, j.want); err != nil {
		return err
	}
	err := j.sendMarked(ctx, steps, func(writes []icontrol.Write) error { return j.client.Commit(ctx, writes) })
	j.markStale(err, steps...)
	if err != nil {
		last := steps[len(steps)-1]
		return fmt.Errorf("%s %s in place of the old one: %w", last.action, last.key, err)
	}
	var keys []key
	for _, s := range steps {
		j.wrote(s)
		if s.action == balancer.Delete {
			j.edit(func(m *model) { m.drop(s.key) })
		} else if !slices.Contains(keys, s.key) {
			keys = append(keys, s.key)
		}
	}
	return j.reread(ctx, keys, []icontrol.Kind{icontrol.VirtualAddresses})
}

// sendMarked sends steps with their marks. Some roles may not set metadata, and no code
// tells that refusal from others, so the first refusal of a kind is tried again with the description.
func (j *job) sendMarked(ctx context.Context, steps []step, send func([]icontrol.Write) error) error {
	var untried []icontrol.Kind
	attempt := func(fallBack bool) error {
		writes := make([]icontrol.Write, len(steps))
		for i, s := range steps {
			writes[i] = icontrol.Write{Method: s.method(), Kind: s.kind, FullPath: s.path, Body: s.body}
			if s.mark != nil && j.stamp(ctx, s, fallBack) {
				untried = append(untried, s.kind)
			}
		}
		err := send(writes)
		j.answered()
		for _, s := range steps {
			j.auditWrite(ctx, j.Name, s.why(j.why), s.change(), err)
		}
		return err
	}
	err := attempt(false)
	if len(untried) == 0 || !icontrol.Refused(err) || contradictsModel(err) || icontrol.HasCode(err, icontrol.CodeDestinationTaken) {
		return err
	}
	if err = attempt(true); err == nil {
		for _, kind := range untried {
			j.marking[kind] = markingDescription
		}
	}
	return err
}

// stamp puts the step's mark in its body, and reports whether it used metadata that the device has yet to accept.
func (j *job) stamp(ctx context.Context, s step, fallBack bool) (untried bool) {
	existing := &icontrol.Meta{Metadata: s.body.Common().Metadata}
	j.mu.Lock()
	if obj := j.model.objects[s.key]; obj != nil {
		existing = obj.Common()
	}
	j.mu.Unlock()
	if s.isMonitor() || s.isProfile() || s.kind == icontrol.Nodes { // Not every version keeps metadata on these.
		j.marking[s.kind] = markingDescription
	}
	_, described := splitDescription(existing)
	how := j.marking[s.kind]
	if described != "" || how == markingDescription || (fallBack && how == markingUntried) {
		stampDescription(s.body.Common(), existing, *s.mark)
		return false
	}
	if how == markingUntried && !j.administers(ctx) {
		// If the metadata were dropped and the reply lost, nothing would say that the object is pacer's.
		stampDescription(s.body.Common(), existing, *s.mark)
	}
	stampMetadata(s.body.Common(), existing, *s.mark)
	return how == markingUntried
}

// administers reports whether the user is known to have a role whose metadata every version keeps.
func (j *job) administers(ctx context.Context) bool {
	if j.administrator == nil {
		access, err := j.client.Access(ctx)
		if err != nil && !icontrol.Refused(err) {
			return false
		}
		j.administrator = new(slices.ContainsFunc(access, icontrol.Access.Administers))
	}
	return *j.administrator
}

func (s step) method() string {
	switch {
	case s.action == balancer.Create:
		return http.MethodPost
	case s.action == balancer.Delete:
		return http.MethodDelete
	case s.kind == icontrol.IApps, s.kind == icontrol.Policies: // Only a PUT runs the template again, or replaces all rules.
		return http.MethodPut
	}
	return http.MethodPatch
}

func (d *driver) auditWrite(ctx context.Context, service, why string, change balancer.Change, err error) {
	entry := audit.Entry{Target: d.facts.Name, Service: service, Change: change, Why: why}
	d.config.Audit.Outcome(ctx, entry, err, icontrol.Refused(err))
}

// markStale has the service read again before its next write, unless the device simply said no.
func (j *job) markStale(err error, steps ...step) {
	refused := icontrol.Refused(err)
	if refused && !contradictsModel(err) {
		return
	}
	var collections []icontrol.Kind
	for _, s := range steps {
		if err != nil && !refused {
			j.noteStep(s)
		}
		switch {
		case err == nil || s.action == balancer.Delete:
		case s.kind == icontrol.Virtuals:
			collections = union([]icontrol.Kind{icontrol.VirtualAddresses}, collections)
		case s.kind == icontrol.Pools || s.kind == icontrol.Nodes || s.kind == icontrol.VirtualAddresses || s.pool != "":
			collections = union([]icontrol.Kind{icontrol.Nodes}, collections)
		}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.stale[j.Name] = union(collections, j.stale[j.Name])
	for _, s := range steps {
		switch _, isShared := sharedAt(s.path); {
		case err == nil || refused:
		case isShared:
			j.doubtful = union([]key{s.key, {icontrol.Policies, icontrol.DraftOf(s.path)}}, j.doubtful)
		case s.action == balancer.Create && s.pool == "":
			j.doubtful = union([]key{s.key}, j.doubtful)
		}
	}
}

// rereadDoubtful needs the writer's lock.
func (d *driver) rereadDoubtful(ctx context.Context) error {
	if err := d.reread(ctx, d.doubtful, nil); err != nil && !icontrol.Refused(err) {
		return err
	}
	d.doubtful = nil
	return nil
}

func (j *job) wrote(s step) {
	j.made = append(j.made, s.change())
	j.noteStep(s)
}

// noteStep notes the work that follows from a step that did, or may have, landed.
func (j *job) noteStep(s step) {
	j.noteChange()
	j.mu.Lock()
	defer j.mu.Unlock()
	j.noteUnused(j.model.releasedBy(s))
}

// releasedBy returns the nodes, virtual addresses and child profiles that a step may leave unused. It is asked before the step is recorded.
func (m *model) releasedBy(s step) (left []key) {
	switch {
	case s.isChild(): // Its virtual server may be refused.
		left = append(left, s.key)
	case s.action == balancer.Create:
	case s.pool != "" && s.action == balancer.Delete:
		left = append(left, key{icontrol.Nodes, nodeOf(s.path)})
	case s.kind == icontrol.Pools && s.action == balancer.Delete:
		for path := range m.members[s.path] {
			left = append(left, key{icontrol.Nodes, nodeOf(path)})
		}
	case s.kind == icontrol.Virtuals:
		if path, ok := m.addresses[m.sockets[s.path].ip]; ok {
			left = append(left, key{icontrol.VirtualAddresses, path})
		}
		if old := lookup[*icontrol.Virtual](m, s.key); old != nil {
			left = append(left, childrenOn(old)...)
		}
	case s.kind == icontrol.IApps:
		for _, part := range m.users[s.key] {
			left = append(left, m.releasedBy(step{action: balancer.Delete, key: part})...)
		}
	}
	return left
}

// applyWrite is for a write that succeeded. A reply has no subcollections, so those come from what was sent.
func (m *model) applyWrite(s step, reply icontrol.Object) {
	switch reply := reply.(type) {
	case nil:
		if s.pool != "" {
			m.dropMember(s.pool, s.path)
		} else {
			m.drop(s.key)
		}
	case *icontrol.Member:
		reply.FullPath = s.path
		m.putMember(s.pool, reply)
	case *icontrol.Pool:
		m.put(s.key, reply)
		for _, sent := range s.body.(*icontrol.Pool).Members {
			switch {
			case sent.State == icontrol.StateUserDown:
			case len(monitorsOf(reply)) > 0:
				sent.State = "checking"
			default:
				sent.State = "unchecked"
			}
			m.putMember(s.path, &sent)
		}
	case *icontrol.Virtual:
		sent := s.body.(*icontrol.Virtual)
		old := cmp.Or(lookup[*icontrol.Virtual](m, s.key), &icontrol.Virtual{})
		merged := *reply
		merged.ProfilesReference, merged.PoliciesReference = old.ProfilesReference, old.PoliciesReference
		if sent.Profiles != nil {
			merged.ProfilesReference.Items = sent.Profiles
		}
		if sent.Policies != nil {
			merged.PoliciesReference.Items = sent.Policies
		}
		// The device makes the virtual address along with its first virtual server.
		if path, _, ok := splitPort(sent.Destination); ok && m.objects[key{icontrol.VirtualAddresses, path}] == nil {
			m.put(key{icontrol.VirtualAddresses, path}, &icontrol.VirtualAddress{AutoDelete: "true"})
		}
		m.put(s.key, &merged)
	case *icontrol.Policy:
		m.drop(key{icontrol.Policies, icontrol.DraftOf(s.path)}) // Publishing uses a draft up.
		m.put(s.key, reply)
	default:
		m.put(s.key, reply)
	}
}
