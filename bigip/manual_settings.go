package bigip

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// kept names what the service's virtual servers have beyond their settings.
func (p *planner) kept() (kept []string) {
	if p.desired == nil {
		return nil
	}
	for _, k := range p.ownedOf(icontrol.Virtuals) {
		kept = union(p.extrasOn(k, slices.Concat(p.authored(k), p.desired.names(k.kind))), kept)
	}
	for _, k := range p.sharedPredecessors() {
		l, _ := sharedAt(k.path)
		kept = union(p.upkeep(l).kept, kept)
	}
	return kept
}

// extrasOn names what a virtual server has that is not in a set.
func (p *planner) extrasOn(k key, set fieldSet) (found []string) {
	v := lookup[*icontrol.Virtual](p.model, k)
	note := func(has bool, name, text string) {
		if has && !set.has(name) {
			found = append(found, text)
		}
	}
	source := p.model.sockets[k.path].source
	note(source.Bits() > 0, fieldSource, "source "+source.String())
	note(v.VlansEnabled, fieldVLANs, "only VLANs ["+list(v.Vlans)+"]")
	note(!v.VlansEnabled && len(v.Vlans) > 0, fieldVLANs, "all VLANs but ["+list(v.Vlans)+"]")
	limit := number(ptr.Deref(v.ConnectionLimit, 0))
	note(limit != "", fieldLimit, "connection limit "+limit)
	note(len(v.Persist) > 0, fieldPersist, "persistence "+list(paths(v.Persist)))
	for _, path := range paths(v.PoliciesReference.Items) {
		note(true, entryPolicy+path, "policy "+path)
	}
	for _, path := range paths(v.ProfilesReference.Items) {
		note(builtInRoles[path] != roleTransport, entryProfile+path, "profile "+path)
	}
	for _, path := range v.Rules {
		note(true, entryRule+path, "iRule "+path)
	}
	return found
}

// edited returns the objects in which the plan would overwrite an edit that was made since they were last read.
func (p *planner) edited() (keys []key) {
	for _, s := range p.allSteps() {
		if s.action != balancer.Update {
			continue
		}
		switch body := s.body.(type) {
		case *icontrol.Virtual:
			keys = append(keys, s.key)
		case *icontrol.Pool:
			if body.Monitor != "" {
				keys = append(keys, s.key)
			}
		case *icontrol.Member:
			if body.Description != nil {
				keys = append(keys, key{icontrol.Pools, s.pool})
			}
		}
	}
	if p.redeploys {
		keys = slices.Concat(keys, p.listeners(), p.withParts(icontrol.Pools))
	}
	return keys
}

// original returns the object that a new one is made in place of, if there is one. It needs mu.
func (p *planner) original(s step) (key, bool) {
	from := s.key
	switch body := s.body.(type) {
	case *icontrol.Virtual, *icontrol.Pool:
		from = p.predecessor(s.key)
	case *icontrol.Node:
		at, _ := parseIP(body.Address, p.model.domains[partitionOf(s.path)])
		from.path = p.model.nodes[at]
	case *icontrol.VirtualAddress:
		at, _ := parseIP(body.Address, p.model.domains[partitionOf(s.path)])
		from.path = p.model.addresses[at]
	default:
		return from, false
	}
	return from, s.action == balancer.Create && p.model.objects[from] != nil
}

// copyUnknownFields gives objects that are made in place of others all the fields that pacer knows nothing of.
func (j *job) copyUnknownFields(ctx context.Context, p *planner, steps []step) error {
	for _, s := range steps {
		j.mu.Lock()
		from, ok := p.original(s)
		j.mu.Unlock()
		if !ok {
			continue
		}
		old, err := j.client.GetWhole(ctx, from.kind, from.path)
		if icontrol.NotFound(err) { // It may be a restart's false answer, so the service is read again and nothing is made.
			j.markStale(err)
			return fmt.Errorf("the settings of %s cannot be read: %s", from, err.Error())
		} else if err != nil {
			return err
		}
		copyRest(s.body, old)
	}
	return nil
}

var routeDomain = regexp.MustCompile(`%\d+`)

func copyRest(body, old icontrol.Object) {
	meta := body.Common()
	meta.Rest = old.Common().Rest
	if text, _ := splitDescription(old.Common()); text != "" {
		meta.Description = &text
	}
	// The old controller's entries, and the whitelist, are about the old object alone.
	meta.Metadata = slices.DeleteFunc(slices.Clone(old.Common().Metadata), func(entry icontrol.Metadata) bool {
		return entry.Name == markName || entry.Name == "user_agent" || entry.Name == "cccl-whitelist"
	})
	if len(meta.Metadata) == 0 {
		meta.Metadata = nil
	}
	switch old := old.(type) {
	case *icontrol.Node:
		if node := body.(*icontrol.Node); turnedOff(old) {
			node.Session = icontrol.SessionDisabled
			if old.State == icontrol.StateUserDown {
				node.State = old.State
			}
		}
	case *icontrol.Pool:
		rest := map[string]icontrol.Rest{}
		for _, m := range old.MembersReference.Items {
			rest[routeDomain.ReplaceAllString(m.Name, "")] = m.Rest
		}
		members := body.(*icontrol.Pool).Members
		for i := range members {
			members[i].Rest = rest[routeDomain.ReplaceAllString(members[i].Name, "")]
		}
	}
}
