package bigipsim

import (
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

const common = "Common"

// scope names a collection. Each pool has its own collection of members.
type scope struct {
	kind *kind
	pool string
}

type key struct {
	scope
	path string
}

func (k *kind) key(path string) key { return key{scope{kind: k}, path} }

// object is never changed once stored, so replies are rendered outside the lock
// and undoing a write is putting the old pointer back.
type object struct {
	key
	partition, subPath, name string
	generation               int64
	builtin                  bool

	props   props      // what differs from the kind's defaults
	derived []property // links and other read-only additions
	uses    []key      // what cannot be deleted while this exists
	claim   string     // what no other object may share
	app     string     // the iApp that built it

	addr     address // node, member, virtual address, virtual
	port     uint16  // member, virtual
	anchor   key     // a member's node; a virtual's address
	rule     monitorRule
	source   netip.Prefix
	profiles []attachment
	policies []key
	vlans    []string
	rules    []policyRule // a policy's, in the order that they run
	own      []string     // the properties that a profile does not inherit
	live     *liveMember  // shared by every version of one member
}

func (o *object) describe() string {
	if o.kind == memberKind {
		return o.pool + " " + o.anchor.path + " " + strconv.Itoa(int(o.port))
	}
	return o.path
}

func (o *object) endpoint() netip.AddrPort { return netip.AddrPortFrom(o.addr.ip, o.port) }

// newObject splits /partition/folder/name. Partitions themselves have bare names.
func newObject(k key) *object {
	o := &object{key: k, name: k.path}
	if rest, ok := strings.CutPrefix(k.path, "/"); ok {
		o.partition, o.name, _ = strings.Cut(rest, "/")
		if i := strings.LastIndexByte(o.name, '/'); i >= 0 {
			o.subPath, o.name = o.name[:i], o.name[i+1:]
		}
	}
	return o
}

type table struct {
	items  map[string]*object
	sorted []*object // nil after a write
}

// store is the configuration, indexed so that no write scans it.
type store struct {
	tables map[scope]*table
	users  map[key]map[key]struct{}
	claims map[string][]key
}

func newStore() store {
	return store{map[scope]*table{}, map[key]map[key]struct{}{}, map[string][]key{}}
}

func (s *store) get(k key) *object {
	if t := s.tables[k.scope]; t != nil {
		return t.items[k.path]
	}
	return nil
}

// list returns a slice in path order that callers must not change.
func (s *store) list(sc scope) []*object {
	t := s.tables[sc]
	if t == nil {
		return nil
	}
	if t.sorted == nil {
		t.sorted = slices.SortedFunc(maps.Values(t.items), func(a, b *object) int { return strings.Compare(a.path, b.path) })
	}
	return t.sorted
}

func (s *store) members(pool string) []*object { return s.list(scope{memberKind, pool}) }

func (s *store) all() map[key]*object {
	all := map[key]*object{}
	for _, t := range s.tables {
		for _, o := range t.items {
			all[o.key] = o
		}
	}
	return all
}

func (s *store) claimant(claim string) *object {
	if keys := s.claims[claim]; len(keys) > 0 {
		return s.get(keys[0])
	}
	return nil
}

// set stores o, or deletes when o is nil, and returns what was there.
func (s *store) set(k key, o *object) *object {
	t := s.tables[k.scope]
	if t == nil {
		t = &table{items: map[string]*object{}}
		s.tables[k.scope] = t
	}
	old := t.items[k.path]
	t.sorted = nil
	if old != nil {
		s.unindex(old)
	}
	if o == nil {
		if delete(t.items, k.path); len(t.items) == 0 {
			delete(s.tables, k.scope)
		}
		return old
	}
	t.items[k.path] = o
	for _, used := range o.uses {
		if s.users[used] == nil {
			s.users[used] = map[key]struct{}{}
		}
		s.users[used][k] = struct{}{}
	}
	if o.claim != "" {
		s.claims[o.claim] = append(s.claims[o.claim], k)
	}
	return old
}

func (s *store) unindex(o *object) {
	for _, used := range o.uses {
		if delete(s.users[used], o.key); len(s.users[used]) == 0 {
			delete(s.users, used)
		}
	}
	if rest := slices.DeleteFunc(s.claims[o.claim], func(k key) bool { return k == o.key }); len(rest) > 0 {
		s.claims[o.claim] = rest
	} else {
		delete(s.claims, o.claim)
	}
}
