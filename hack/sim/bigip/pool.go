package bigipsim

import (
	"cmp"
	"encoding/json"
	"strings"
)

func (t *tx) preparePool(o, old *object, body props) error {
	if v := string(body["monitor"]); (v == `""` || v == `"none"`) && old != nil && t.quirks.OnlyDefaultClearsMonitor {
		o.props["monitor"] = old.props["monitor"]
	}
	return t.prepareRule(o)
}

// subcollection reads a list given inline, under name or under nameReference.items.
// Its items are objects or bare names.
func subcollection(body props, name string) (items []props, given bool, err error) {
	if !body.has(name) {
		if body, err = decode[props](body, name+"Reference"); err != nil || !body.has("items") {
			return nil, false, err
		}
		name = "items"
	}
	list, err := decode[[]json.RawMessage](body, name)
	for _, raw := range list {
		item := props{}
		if raw[0] == '"' {
			item["name"] = raw
		} else if json.Unmarshal(raw, &item) != nil || item.text("name") == "" {
			return nil, false, badValue(name, raw)
		}
		items = append(items, item)
	}
	return items, true, err
}

// writeMembers replaces the membership when the body has a list.
func (t *tx) writeMembers(pool *object, body props, reset bool) error {
	items, given, err := subcollection(body, "members")
	if err != nil {
		return err
	}
	if !given && (!reset || body.has("membersReference")) {
		if body.has("loadBalancingMode") {
			for _, m := range t.members(pool.path) {
				if err := t.checkLimit(m); err != nil {
					return err
				}
			}
		}
		return nil
	}
	before := t.members(pool.path)
	listed := map[key]*object{}
	for _, item := range items {
		k := key{scope{memberKind, pool.path}, t.memberPath(item)}
		if twin := listed[k]; twin != nil {
			return alreadyExists(twin)
		}
		old := t.get(k)
		if listed[k], err = t.write(k, item, !t.quirks.InlineMembersKeepState); err != nil {
			return err
		}
		if old != nil && !t.quirks.InlineMembersKeepState && t.building == "" {
			// Not yet visible to anyone, so it can still be changed.
			listed[k].live = t.newLiveMember(listed[k])
		}
	}
	for _, m := range before {
		if listed[m.key] == nil {
			t.put(m.key, nil)
		}
	}
	return nil
}

func (t *tx) checkLimit(m *object) error {
	mode := t.get(poolKind.key(m.pool)).text("loadBalancingMode")
	if !strings.HasPrefix(mode, "weighted-") || t.quirks.WeightedWithoutLimits {
		return nil
	}
	limited := m
	if strings.HasSuffix(mode, "-node") {
		limited = t.get(m.anchor)
	}
	if limited.number("connectionLimit") == 0 {
		return refuse("01070734", "Configuration error: load balancing mode %s of pool %s needs a connection limit on %s.", mode, m.pool, limited.path)
	}
	return nil
}

func (t *tx) prepareMember(o, old *object) error {
	host, port, ok := splitPort(o.name)
	if !ok {
		return invalid("invalid pool member %q: expected <node>:<port>, or <IPv6 address>.<port>", o.name)
	}
	o.port, o.anchor = port, nodeKind.key(t.nodePath(o, host))
	if o.partition != o.home() && o.partition != common {
		return crossPartition(o, o.anchor)
	}
	written := o.text("address")
	node, err := t.nodeFor(o, cmp.Or(written, host))
	if err != nil {
		return err
	}
	if a, _ := parseAddress(written, t.defaultDomain(o.partition)); written != "" && written != node.text("address") && a != node.addr {
		return refuse("01070734", "Configuration error: node %s does not have the address %s.", node.path, written)
	}
	o.addr, o.props["address"] = node.addr, node.props["address"]
	o.uses = append(o.uses, node.key)
	if old != nil {
		o.live = old.live
	} else {
		o.live = t.newLiveMember(o)
	}
	if err := t.checkLimit(o); err != nil {
		return err
	}
	return t.prepareRule(o)
}

// nodeFor finds the member's node by name, or makes it.
func (t *tx) nodeFor(m *object, written string) (*object, error) {
	if node := t.get(m.anchor); node != nil {
		return node, nil
	}
	a, ok := parseAddress(written, t.defaultDomain(m.partition))
	if !ok {
		return nil, notFound(nodeKind.label, m.anchor.path)
	}
	if other := t.claimant(addressClaim(nodeKind, a)); other != nil {
		return nil, refuse("0107003a", "Pool member node (%s) and existing node (%s) cannot use the same IP Address (%s).",
			m.anchor.path, other.path, t.showAddress(a, m.partition))
	}
	return t.write(m.anchor, props{"address": quote(written)}, false)
}

func addressClaim(k *kind, a address) string { return k.typ + " " + a.String() }

// prepareAddress serves nodes and virtual addresses.
func (t *tx) prepareAddress(o, old *object) error {
	if old != nil && o.text("address") == old.text("address") {
		o.addr = old.addr
	} else {
		var err error
		if o.addr, err = t.address(cmp.Or(o.text("address"), o.name), o.partition); err != nil {
			return err
		}
	}
	if old != nil && o.addr != old.addr {
		return invalid(`"address" may not be specified in the context of the "modify" command`)
	}
	o.props["address"] = quote(t.showAddress(o.addr, o.partition))
	o.claim = addressClaim(o.kind, o.addr)
	if o.addr.domain != 0 {
		o.uses = append(o.uses, t.claimant(domainClaim(o.addr.domain)).key)
	}
	if o.kind == nodeKind {
		return t.prepareRule(o)
	}
	o.props["mask"] = quote(cmp.Or(o.text("mask"), hostMask(o.addr.ip)))
	return nil
}

// mayBeInFolder allows drafts, what AS3, here the console, puts in a subfolder, and the members of such nodes.
func (t *tx) mayBeInFolder(o *object) bool {
	if o.kind == memberKind {
		host, _, _ := splitPort(o.name)
		return t.get(nodeKind.key(t.nodePath(o, host))) != nil
	}
	if o.kind == policyKind {
		return t.get(folderOf(o)) != nil
	}
	return (o.kind == nodeKind || o.kind == addressKind) && t.user == console
}

func (t *tx) nodePath(member *object, host string) string {
	return fullPath(member.partition, member.subPath, host)
}

// memberPath takes a node's folder in only one of the two ways that a client might give it.
func (t *tx) memberPath(body props) string {
	named := newObject(memberKind.key(pathIn(body)))
	bySubPath := body.text("subPath") != ""
	if t.user == console || bySubPath == t.quirks.MemberNeedsSubPath {
		return named.path
	}
	return fullPath(named.partition, "", named.name)
}
