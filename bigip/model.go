package bigip

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/bigip/routing"
)

// key identifies an object on the device.
type key struct {
	kind icontrol.Kind
	path string
}

// anyMonitor stands for all monitor kinds where only the path is known, as in a pool.
const anyMonitor icontrol.Kind = "ltm/monitor"

var monitorKinds = []icontrol.Kind{icontrol.HTTPMonitors, icontrol.HTTPSMonitors, icontrol.TCPMonitors}

func (k key) isMonitor() bool { return strings.HasPrefix(string(k.kind), string(anyMonitor)) }

// noun is the kind as people say it.
func (k key) noun() string {
	switch {
	case k.isMonitor():
		return "monitor"
	case k.kind == icontrol.IApps:
		return "iapp"
	case k.isProfile():
		return "profile"
	case strings.HasSuffix(string(k.kind), "/members"):
		return "member"
	}
	return nameOf(string(k.kind))
}

func (k key) String() string { return k.noun() + " " + k.path }

func compareKeys(a, b key) int {
	return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.path, b.path))
}

// index maps a key to the few values that share it.
type index[K, V comparable] map[K][]V

func (x index[K, V]) set(k K, v V, present bool) {
	i := slices.Index(x[k], v)
	switch {
	case present && i < 0:
		x[k] = append(x[k], v)
	case present || i < 0:
	case len(x[k]) == 1:
		delete(x, k)
	default:
		x[k] = slices.Delete(x[k], i, i+1)
	}
}

// socket is what two virtual servers may not share.
type socket struct {
	endpoint
	protocol string
	source   netip.Prefix
}

// member is a pool member as pacer needs it. at is the zero value if it has no plain address.
type member struct {
	at             endpoint
	session, state string
	ratio          int
	description    string
	// nodeOff says that its node is disabled, forced offline or down.
	nodeOff bool
	pod     bool
	// rule is the member's own monitor rule, if it has one in place of its pool's.
	rule string
}

func (m member) disabled() bool { return m.session == icontrol.SessionDisabled }
func (m member) offline() bool  { return m.state == icontrol.StateUserDown }

func nodeOf(memberPath string) string {
	node, _, _ := splitPort(memberPath)
	return node
}

// model is what is known to be on the device, indexed so that planning a service costs the size of that service.
type model struct {
	// domains holds the default route domain of each partition that could be read.
	domains map[string]int
	// unread are the partitions that could not.
	unread  []string
	objects map[key]icontrol.Object
	// members are by pool, then by the member's path.
	members map[string]map[string]member

	marked    index[string, key]
	users     index[key, key] // the objects that refer to one, and the parts of an iApp
	nodes     map[ip]string
	addresses map[ip]string
	nodeUse   map[string]int
	// nodeOffReasons says, by path, why a node takes no new connections.
	nodeOffReasons map[string]string
	sockets        map[string]socket
	listeners      index[ip, string]

	// tables has the routes of each shared listener, and routed the listeners on which each service has any.
	tables map[shared]*routing.Table
	routed index[string, shared]
	// owners has the owner id of each object whose mark names no service. A shared listener's is too long to parse for each plan.
	owners map[key]string
	// upkeep is forgotten whenever an object that it depends on changes.
	upkeep map[shared]upkeep
	// profilesRead says that objects has all HTTP and client SSL profiles. They are read only where they matter.
	profilesRead bool
}

func newModel(domains map[string]int) *model {
	return &model{
		domains: domains, objects: map[key]icontrol.Object{}, members: map[string]map[string]member{},
		marked: index[string, key]{}, users: index[key, key]{}, nodes: map[ip]string{}, addresses: map[ip]string{},
		nodeUse: map[string]int{}, sockets: map[string]socket{}, listeners: index[ip, string]{}, nodeOffReasons: map[string]string{},
		tables: map[shared]*routing.Table{}, routed: index[string, shared]{}, upkeep: map[shared]upkeep{}, owners: map[key]string{},
	}
}

func lookup[T icontrol.Object](m *model, k key) T {
	obj, _ := m.objects[k].(T)
	return obj
}

// manages reports whether a path is in one of pacer's partitions that could be read.
func (m *model) manages(path string) bool {
	_, ok := m.domains[partitionOf(path)]
	return ok
}

// virtualAddress returns the one that has an IP address. The object is nil if none has.
func (m *model) virtualAddress(at ip) (key, *icontrol.VirtualAddress) {
	k := key{icontrol.VirtualAddresses, m.addresses[at]}
	return k, lookup[*icontrol.VirtualAddress](m, k)
}

// put stores an object. A pool keeps its members; see setMembers.
func (m *model) put(k key, obj icontrol.Object) {
	if old := m.objects[k]; old != nil {
		m.reindex(k, old, false)
	}
	m.objects[k] = obj
	m.reindex(k, obj, true)
	if node, ok := obj.(*icontrol.Node); ok {
		m.noteNode(k.path, node)
	}
}

// load stores an object that was read with its subcollections.
func (m *model) load(k key, obj icontrol.Object) {
	if pool, ok := obj.(*icontrol.Pool); ok {
		bare := *pool
		bare.MembersReference.Items = nil
		obj = &bare
		m.setMembers(k.path, pool.MembersReference.Items)
	}
	m.put(k, obj)
}

func (m *model) drop(k key) {
	old := m.objects[k]
	if old == nil {
		return
	}
	m.reindex(k, old, false)
	delete(m.objects, k)
	switch k.kind {
	case icontrol.Nodes:
		m.noteNode(k.path, nil)
	case icontrol.Pools:
		m.setMembers(k.path, nil)
	case icontrol.IApps:
		for _, part := range slices.Clone(m.users[k]) {
			m.drop(part)
		}
	}
}

func (m *model) reindex(k key, obj icontrol.Object, present bool) {
	meta := obj.Common()
	if meta.AppService != "" && k.kind != icontrol.IApps {
		m.users.set(key{icontrol.IApps, meta.AppService}, k, present)
	} else if mark, ok := markOf(obj); ok && mark.service != "" {
		m.marked.set(mark.service, k, present)
	} else if ok && present {
		m.owners[k] = mark.owner
	} else {
		delete(m.owners, k)
	}
	switch obj := obj.(type) {
	case *icontrol.Node:
		m.indexAddress(m.nodes, k.path, obj.Address, present)
	case *icontrol.VirtualAddress:
		m.indexAddress(m.addresses, k.path, obj.Address, present)
	case *icontrol.Pool:
		for _, monitor := range monitorsOf(obj) {
			m.users.set(key{anyMonitor, monitor}, k, present)
		}
	case *icontrol.Profile:
		clear(m.upkeep)
	case *icontrol.Policy:
		clear(m.upkeep)
		m.indexPolicy(k, obj, present)
	case *icontrol.Virtual:
		if l, ok := sharedAt(k.path); ok {
			delete(m.upkeep, l)
		}
		m.indexAttached(k, obj, present)
		if obj.Pool != "" {
			m.users.set(key{icontrol.Pools, obj.Pool}, k, present)
		}
		if present {
			m.sockets[k.path] = m.socketOf(obj)
		}
		m.listeners.set(m.sockets[k.path].ip, k.path, present)
		if !present {
			delete(m.sockets, k.path)
		}
	}
}

func (m *model) indexAddress(places map[ip]string, path, address string, present bool) {
	at, ok := namedIP(nameOf(path), address, m.domains[partitionOf(path)])
	if ok && present {
		places[at] = path
	} else if places[at] == path {
		delete(places, at)
	}
}

func (m *model) socketOf(v *icontrol.Virtual) socket {
	path, port, _ := splitPort(v.Destination)
	address := ""
	if known := lookup[*icontrol.VirtualAddress](m, key{icontrol.VirtualAddresses, path}); known != nil {
		address = known.Address
	}
	at, _ := namedIP(nameOf(path), address, m.domains[partitionOf(path)])
	return socket{endpoint{at, port}, v.IPProtocol, parseSource(v.Source, at)}
}

func (m *model) setMembers(pool string, members []icontrol.Member) {
	for path := range m.members[pool] {
		m.dropMember(pool, path)
	}
	for i := range members {
		m.putMember(pool, &members[i])
	}
}

func (m *model) putMember(pool string, wire *icontrol.Member) {
	path := wire.Path()
	node, port, _ := splitPort(path)
	got := member{session: wire.Session, state: wire.State, ratio: max(wire.Ratio, 1), description: ptr.Deref(wire.Description, "")}
	got.pod = slices.Contains(strings.Fields(got.description), podMark)
	got.nodeOff = m.nodeOffReasons[node] != ""
	got.rule = normalRule(wire.Monitor)
	address := wire.Address
	if known := lookup[*icontrol.Node](m, key{icontrol.Nodes, node}); known != nil {
		address = known.Address
	}
	if at, ok := namedIP(nameOf(node), address, m.domains[partitionOf(node)]); ok {
		got.at = endpoint{at, port}
	}
	if m.members[pool] == nil {
		m.members[pool] = map[string]member{}
	}
	if _, known := m.members[pool][path]; !known {
		m.nodeUse[node]++
	}
	m.members[pool][path] = got
}

func (m *model) dropMember(pool, path string) {
	if _, known := m.members[pool][path]; !known {
		return
	}
	delete(m.members[pool], path)
	if len(m.members[pool]) == 0 {
		delete(m.members, pool)
	}
	node := nodeOf(path)
	m.nodeUse[node]--
	if m.nodeUse[node] == 0 {
		delete(m.nodeUse, node)
	}
}

func (m *model) memberPaths(pool string) []string { return slices.Sorted(maps.Keys(m.members[pool])) }

// monitorKey finds the kind of the monitor at a path.
func (m *model) monitorKey(path string) (key, bool) {
	for _, kind := range monitorKinds {
		if k := (key{kind, path}); m.objects[k] != nil {
			return k, true
		}
	}
	return key{}, false
}

func monitorsOf(pool *icontrol.Pool) []string { return rulePaths(pool.Monitor) }

// rulePaths returns the sorted paths in a rule such as "/P/a and /P/b " or "min 1 of { /P/a /P/b }".
func rulePaths(rule string) []string {
	found := slices.DeleteFunc(strings.Fields(rule), func(word string) bool { return word[0] != '/' })
	slices.Sort(found)
	return found
}

// normalRule spells a rule as pacer writes one that needs all its monitors.
func normalRule(rule string) string {
	if rule == defaultRule {
		return ""
	}
	return strings.Join(rulePaths(rule), " and ")
}
