package bigip

import (
	"cmp"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// Document is the BIG-IP configuration that some services call for. Addresses are as
// written: on a device they gain the partition's route domain.
type Document struct {
	Partitions map[string]*PartitionConfig `json:"partitions"`
}

// PartitionConfig is the configuration of one partition. Each list is sorted by name.
type PartitionConfig struct {
	VirtualServers []VirtualServer `json:"virtualServers"`
	Pools          []Pool          `json:"pools"`
	Monitors       []Monitor       `json:"monitors"`
	IApps          []IApp          `json:"iapps"`
	Policies       []Policy        `json:"policies,omitempty"`
	Profiles       []Profile       `json:"profiles,omitempty"`
}

// VirtualServer is a listener.
type VirtualServer struct {
	Name            string        `json:"name"`
	Destination     string        `json:"destination"`
	IPProtocol      string        `json:"ipProtocol"`
	Pool            string        `json:"pool,omitempty"`
	Policy          string        `json:"policy,omitempty"`
	SNAT            icontrol.SNAT `json:"sourceAddressTranslation"`
	Profiles        []string      `json:"profiles"`
	Source          string        `json:"source,omitempty"`
	VLANs           []string      `json:"vlans,omitempty"`
	Rules           []string      `json:"rules,omitempty"`
	Persist         string        `json:"persist,omitempty"`
	ConnectionLimit int64         `json:"connectionLimit,omitempty"`
}

// Pool is a pool with its members.
type Pool struct {
	Name              string   `json:"name"`
	LoadBalancingMode string   `json:"loadBalancingMode"`
	ReselectTries     int64    `json:"reselectTries"`
	Monitors          []string `json:"monitors"`
	Members           []Member `json:"members"`
}

// Member is one backend.
type Member struct {
	Address string `json:"address"`
	Port    uint16 `json:"port"`
}

// Monitor is a health monitor.
type Monitor struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Interval int64  `json:"interval"`
	Timeout  int64  `json:"timeout"`
	Send     string `json:"send,omitempty"`
	Recv     string `json:"recv,omitempty"`
	// Port is absent for the member's own.
	Port int32 `json:"port,omitempty"`
}

// IApp is an application service.
type IApp struct {
	Name            string                        `json:"name"`
	Template        string                        `json:"template"`
	Variables       map[string]string             `json:"variables,omitempty"`
	Options         map[string]string             `json:"options,omitempty"`
	Tables          map[string]v1alpha1.IAppTable `json:"tables,omitempty"`
	PoolMemberTable *MemberTable                  `json:"poolMemberTable,omitempty"`
}

// MemberTable is an iApp's table of members.
type MemberTable struct {
	Name    string   `json:"name"`
	Columns []Column `json:"columns"`
	Members []Member `json:"members"`
}

// Column has a kind or a value, which may be empty.
type Column struct {
	Name  string                  `json:"name"`
	Kind  v1alpha1.IAppColumnKind `json:"kind,omitempty"`
	Value *string                 `json:"value,omitempty"`
}

func memberTable(spec *v1alpha1.IAppMemberTable, members []Member) *MemberTable {
	table := &MemberTable{Name: spec.Name, Columns: make([]Column, len(spec.Columns)), Members: members}
	for i, column := range spec.Columns {
		table.Columns[i] = Column{Name: column.Name, Kind: column.Kind}
		if column.Kind == "" {
			table.Columns[i].Value = &column.Value
		}
	}
	return table
}

// Render returns what the services would put on an empty device. Names and addresses must not clash.
func Render(services []v1alpha1.LoadBalancerService) Document {
	doc := Document{Partitions: map[string]*PartitionConfig{}}
	var wants []*want
	for i := range services {
		svc := balancer.ServiceOf(&services[i], "")
		d := desiredFrom(svc.Settings, svc.Weighted)
		if d == nil || svc.Absent {
			continue
		}
		if doc.Partitions[d.partition] == nil {
			doc.Partitions[d.partition] = &PartitionConfig{
				VirtualServers: []VirtualServer{}, Pools: []Pool{}, Monitors: []Monitor{}, IApps: []IApp{},
			}
		}
		doc.Partitions[d.partition].add(d, svc.Members)
		wants = append(wants, newWant(svc, []string{d.partition}))
	}
	tables, _ := assignRoutes(wants)
	for l, table := range tables {
		doc.Partitions[l.partition].addShared(l, table)
	}
	for _, p := range doc.Partitions {
		slices.SortFunc(p.VirtualServers, func(a, b VirtualServer) int { return cmp.Compare(a.Name, b.Name) })
		slices.SortFunc(p.Pools, func(a, b Pool) int { return cmp.Compare(a.Name, b.Name) })
		slices.SortFunc(p.Monitors, func(a, b Monitor) int { return cmp.Compare(a.Name, b.Name) })
		slices.SortFunc(p.Policies, func(a, b Policy) int { return cmp.Compare(a.Name, b.Name) })
		slices.SortFunc(p.Profiles, func(a, b Profile) int { return cmp.Compare(a.Name, b.Name) })
		p.Profiles = slices.Compact(p.Profiles)
		slices.SortFunc(p.IApps, func(a, b IApp) int { return cmp.Compare(a.Name, b.Name) })
	}
	return doc
}

func (p *PartitionConfig) add(d *desired, wanted []balancer.Member) {
	members := []Member{}
	for _, m := range wanted {
		if !m.Unconfirmed {
			members = append(members, Member{m.Address.Addr().String(), m.Address.Port()})
		}
	}
	if d.iapp != nil {
		app := IApp{Name: d.name, Template: d.iapp.Template, Variables: d.iapp.Variables, Options: d.iapp.Options, Tables: d.iapp.Tables}
		if d.iapp.MemberTable != nil {
			app.PoolMemberTable = memberTable(d.iapp.MemberTable, members)
		}
		p.IApps = append(p.IApps, app)
		return
	}
	p.Pools = append(p.Pools, Pool{d.name, d.mode, d.retries, append([]string{}, d.monitorPaths...), members})
	for _, m := range d.monitors {
		p.Monitors = append(p.Monitors, Monitor{nameOf(m.path), nameOf(string(m.kind)), m.interval, m.timeout, m.send(), m.recv, m.port})
	}
	for _, own := range d.own {
		if d.unsafe == nil {
			p.addVirtual(own)
		}
	}
}

func (p *PartitionConfig) addVirtual(d *desired) {
	v := d.virtual
	server := VirtualServer{
		Name: d.name + v.suffix, Destination: joinPort(fullPath(d.partition, v.address), v.port), IPProtocol: v.protocol, Policy: v.policy,
		SNAT: v.snat, Profiles: paths(v.profiles), VLANs: v.vlans, Rules: v.rules, Persist: v.persist, ConnectionLimit: v.limit,
	}
	if v.policy == "" {
		server.Pool = d.path()
	}
	if v.source.IsValid() {
		server.Source = v.source.String()
	}
	p.VirtualServers = append(p.VirtualServers, server)
	for _, c := range v.children {
		p.Profiles = append(p.Profiles, Profile{nameOf(c.path), nameOf(string(c.kind)), c.fields.DefaultsFrom, c.fields.ForwardedFor})
	}
}

// Claim is a name or an address that only one service can have. The zero value is none.
type Claim struct {
	key
	socket
}

// Claims returns what settings ask for. Partitions are kept apart, as only a device knows their route domains.
// Services with routes share their address, so they claim none; see RouteProblems.
func Claims(s *v1alpha1.Settings) (name, address Claim) {
	d := desiredFrom(s, false)
	if d != nil {
		name.key = d.keys()[0]
	}
	if d != nil && len(d.own) > 0 {
		address = Claim{key{path: d.partition}, new(model).wantedSocket(d)}
	}
	return name, address
}
