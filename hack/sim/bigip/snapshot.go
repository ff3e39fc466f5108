package bigipsim

import (
	"net/netip"
	"slices"
	"strings"
)

// Meta is what every object has.
type Meta struct {
	FullPath, Partition, Name string
	Description               string
	AppService                string // the iApp that built it
	Metadata                  map[string]string
}

// Virtual is a virtual server. Its strings are as a read shows them.
type Virtual struct {
	Meta
	Destination, Source, Protocol, Pool string
	Addr                                netip.AddrPort
	RouteDomain                         int
	Enabled                             bool
	ConnectionLimit                     int
	SNAT, SNATPool                      string
	Profiles                            []string // sorted
	Persist                             string
	Rules                               []string
	Policies, VLANs                     []string
}

// Pool is a pool with its members in path order.
type Pool struct {
	Meta
	Mode          string
	ReselectTries int
	Monitors      []string
	Members       []Member
}

// Member is a pool member. Session and State are as a read shows them.
type Member struct {
	Meta
	Addr                          netip.AddrPort
	RouteDomain                   int
	Node                          string
	Session, State                string
	Ratio, ConnectionLimit        int
	Connections, TotalConnections int
}

// Monitor is a health monitor.
type Monitor struct {
	Meta
	Type, Send, Recv, Destination string
	Interval, Timeout             int
}

// Node is a backend address.
type Node struct {
	Meta
	Addr           netip.Addr
	RouteDomain    int
	Session, State string
}

// VirtualAddress is an address that virtuals listen on.
type VirtualAddress struct {
	Meta
	Addr                netip.Addr
	RouteDomain         int
	Enabled, AutoDelete bool
}

// IApp is an application service.
type IApp struct {
	Meta
	Template, TrafficGroup string
	Variables              map[string]string
	Tables                 map[string]Table
}

// Table is one of an iApp's tables.
type Table struct {
	Columns []string
	Rows    [][]string
}

func metaOf(o *object) Meta {
	m := Meta{FullPath: o.path, Partition: o.partition, Name: o.name, Description: o.text("description"), AppService: o.app}
	for _, entry := range stored[[]metadatum](o, "metadata") {
		if m.Metadata == nil {
			m.Metadata = map[string]string{}
		}
		m.Metadata[entry.Name] = entry.Value
	}
	return m
}

// snapshot converts all objects of some kinds, leaving out built-in ones.
func snapshot[T any](d *Device, convert func(*object) T, kinds ...*kind) []T {
	d.mu.Lock()
	defer d.mu.Unlock()
	var all []T
	for _, k := range kinds {
		for _, o := range d.list(scope{kind: k}) {
			if !o.builtin {
				all = append(all, convert(o))
			}
		}
	}
	return all
}

func lookUp[T any](d *Device, convert func(*object) T, k key) (found T, ok bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if o := d.get(k); o != nil {
		return convert(o), true
	}
	return found, false
}

func virtualOf(o *object) Virtual {
	snat := stored[translation](o, "sourceAddressTranslation")
	v := Virtual{
		Meta: metaOf(o), Destination: o.text("destination"), Source: o.text("source"), Protocol: o.text("ipProtocol"),
		Pool: o.text("pool"), Addr: o.endpoint(), RouteDomain: o.addr.domain, Enabled: o.props.has("enabled"),
		ConnectionLimit: o.number("connectionLimit"), SNAT: snat.Type, SNATPool: snat.Pool, Rules: stored[[]string](o, "rules"),
	}
	v.VLANs = stored[[]string](o, "vlans")
	for _, k := range o.policies {
		v.Policies = append(v.Policies, k.path)
	}
	for _, a := range o.profiles {
		v.Profiles = append(v.Profiles, a.path)
	}
	for _, p := range stored[[]persistEntry](o, "persist") {
		v.Persist = fullPath(p.Partition, "", p.Name)
	}
	return v
}

func (d *Device) poolOf(o *object) Pool {
	p := Pool{Meta: metaOf(o), Mode: o.text("loadBalancingMode"), ReselectTries: o.number("reselectTries")}
	for _, k := range o.rule.monitors {
		p.Monitors = append(p.Monitors, k.path)
	}
	for _, m := range d.members(o.path) {
		session, state := d.view(m, false).status()
		p.Members = append(p.Members, Member{
			Meta: metaOf(m), Addr: m.endpoint(), RouteDomain: m.addr.domain, Node: m.anchor.path, Session: session, State: state,
			Ratio: m.number("ratio"), ConnectionLimit: m.number("connectionLimit"),
			Connections: int(m.live.connections()), TotalConnections: int(m.live.total.Load()),
		})
	}
	return p
}

// Virtuals returns every virtual server, in path order like the other lists.
func (d *Device) Virtuals() []Virtual { return snapshot(d, virtualOf, virtualKind) }

// Virtual returns one virtual server by its full path.
func (d *Device) Virtual(path string) (Virtual, bool) {
	return lookUp(d, virtualOf, virtualKind.key(path))
}

// Pools returns every pool.
func (d *Device) Pools() []Pool { return snapshot(d, d.poolOf, poolKind) }

// Pool returns one pool by its full path.
func (d *Device) Pool(path string) (Pool, bool) { return lookUp(d, d.poolOf, poolKind.key(path)) }

// Monitors returns the monitors that are not built in, by type.
func (d *Device) Monitors() []Monitor {
	return snapshot(d, func(o *object) Monitor {
		return Monitor{metaOf(o), o.kind.typ, o.text("send"), o.text("recv"), o.text("destination"), o.number("interval"), o.number("timeout")}
	}, monitorKinds...)
}

// Nodes returns every node.
func (d *Device) Nodes() []Node {
	return snapshot(d, func(o *object) Node {
		session, state := d.view(o, false).status()
		return Node{metaOf(o), o.addr.ip, o.addr.domain, session, state}
	}, nodeKind)
}

// VirtualAddresses returns every virtual address.
func (d *Device) VirtualAddresses() []VirtualAddress {
	return snapshot(d, func(o *object) VirtualAddress {
		return VirtualAddress{metaOf(o), o.addr.ip, o.addr.domain, o.text("enabled") == "yes", o.text("autoDelete") == "true"}
	}, addressKind)
}

// IApps returns every application service.
func (d *Device) IApps() []IApp {
	return snapshot(d, func(o *object) IApp {
		app := IApp{metaOf(o), o.text("template"), o.text("trafficGroup"), variablesOf(o), map[string]Table{}}
		for _, t := range stored[[]iappTable](o, "tables") {
			table := Table{Columns: t.ColumnNames}
			for _, r := range t.Rows {
				table.Rows = append(table.Rows, r.Row)
			}
			app.Tables[t.Name] = table
		}
		return app
	}, iappKind)
}

// Dump returns the settings of the objects with the given full paths, of any
// kind, or else of everything not built in: one line each, a pool's members
// included. It has no health, counters or generations, so equal configurations
// give equal text, and a path with no object gives none.
func (d *Device) Dump(paths ...string) string {
	return strings.Join(snapshot(d, func(o *object) string {
		if len(paths) > 0 && !slices.Contains(paths, o.path) {
			return ""
		}
		w := &writer{d: d, expand: true, settings: true}
		w.object(d.view(o, true))
		return o.kind.path + " " + o.path + " " + string(w.buf) + "\n"
	}, kinds...), "")
}
