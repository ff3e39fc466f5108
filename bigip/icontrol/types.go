package icontrol

import (
	"net/url"
	"strings"
)

// Kind is an object type, spelled as its collection's path below /mgmt/tm.
type Kind string

// The kinds that pacer reads or writes.
const (
	Virtuals         Kind = "ltm/virtual"
	VirtualAddresses Kind = "ltm/virtual-address"
	Pools            Kind = "ltm/pool"
	Nodes            Kind = "ltm/node"
	HTTPMonitors     Kind = "ltm/monitor/http"
	HTTPSMonitors    Kind = "ltm/monitor/https"
	TCPMonitors      Kind = "ltm/monitor/tcp"
	Policies         Kind = "ltm/policy"
	HTTPProfiles     Kind = "ltm/profile/http"
	ClientSSLs       Kind = "ltm/profile/client-ssl"
	IApps            Kind = "sys/application/service"
	DeviceGroups     Kind = "cm/device-group"
)

// Members is the collection of the members of the pool at the given full path.
func Members(pool string) Kind { return Kind(Pools.item(pool) + "/members") }

func (k Kind) item(fullPath string) string {
	return string(k) + "/" + url.PathEscape(strings.ReplaceAll(fullPath, "/", "~"))
}

// Object is any of the types below. In a write, zero fields are left out and empty lists are sent.
type Object interface{ Common() *Meta }

// Meta is what all objects have.
type Meta struct {
	Name        string     `json:"name,omitzero"`
	Partition   string     `json:"partition,omitzero"`
	SubPath     string     `json:"subPath,omitzero"`
	FullPath    string     `json:"fullPath,omitzero"`
	AppService  string     `json:"appService,omitzero"`
	Description *string    `json:"description,omitzero"`
	Metadata    []Metadata `json:"metadata,omitzero"`
	Rest        Rest       `json:"-"`
}

// MetaOf names the object at a full path, as a write that creates it must.
func MetaOf(fullPath string) Meta {
	ref := ReferenceTo(fullPath, "")
	return Meta{Name: ref.Name, Partition: ref.Partition, SubPath: ref.SubPath}
}

// Path returns the full path, which a write does not have and some replies shorten.
func (m *Meta) Path() string {
	if strings.HasPrefix(m.FullPath, "/") {
		return m.FullPath
	}
	return Reference{Name: m.Name, Partition: m.Partition, SubPath: m.SubPath}.Path()
}

// Common returns the shared part of an object.
func (m *Meta) Common() *Meta { return m }

// Metadata is one name and value on an object.
type Metadata struct {
	Name    string `json:"name"`
	Value   string `json:"value,omitzero"`
	Persist string `json:"persist,omitzero"`
}

// Subcollection is an expanded list below an object.
type Subcollection[T any] struct {
	Items []T `json:"items"`
}

// Reference names a profile, a policy or a persistence profile.
type Reference struct {
	Name      string `json:"name"`
	Partition string `json:"partition,omitzero"`
	SubPath   string `json:"subPath,omitzero"`
	Context   string `json:"context,omitzero"`
}

// ReferenceTo splits a full path.
func ReferenceTo(fullPath, context string) Reference {
	partition, name, _ := strings.Cut(strings.TrimPrefix(fullPath, "/"), "/")
	ref := Reference{Partition: partition, Name: name, Context: context}
	if i := strings.LastIndex(name, "/"); i >= 0 {
		ref.SubPath, ref.Name = name[:i], name[i+1:]
	}
	return ref
}

// Path joins a reference into a full path.
func (r Reference) Path() string {
	if r.SubPath != "" {
		return "/" + r.Partition + "/" + r.SubPath + "/" + r.Name
	}
	return "/" + r.Partition + "/" + r.Name
}

// Virtual is a virtual server. Profiles and policies are written in one field and read from another.
type Virtual struct {
	Meta
	Destination       string                   `json:"destination,omitzero"`
	Source            string                   `json:"source,omitzero"`
	IPProtocol        string                   `json:"ipProtocol,omitzero"`
	Pool              string                   `json:"pool,omitzero"`
	Enabled           bool                     `json:"enabled,omitzero"`
	Disabled          bool                     `json:"disabled,omitzero"`
	VlansDisabled     bool                     `json:"vlansDisabled,omitzero"`
	VlansEnabled      bool                     `json:"vlansEnabled,omitzero"`
	Vlans             []string                 `json:"vlans,omitzero"`
	ConnectionLimit   *int64                   `json:"connectionLimit,omitzero"`
	SNAT              SNAT                     `json:"sourceAddressTranslation,omitzero"`
	Rules             []string                 `json:"rules,omitzero"`
	Persist           []Reference              `json:"persist,omitzero"`
	Profiles          []Reference              `json:"profiles,omitzero"`
	ProfilesReference Subcollection[Reference] `json:"profilesReference,omitzero"`
	Policies          []Reference              `json:"policies,omitzero"`
	PoliciesReference Subcollection[Reference] `json:"policiesReference,omitzero"`
}

// SNAT is a virtual server's source address translation.
type SNAT struct {
	Type string `json:"type"`
	Pool string `json:"pool,omitzero"`
}

// VirtualAddress is the address that one or more virtual servers listen on.
type VirtualAddress struct {
	Meta
	Address    string `json:"address,omitzero"`
	AutoDelete string `json:"autoDelete,omitzero"`
	Enabled    string `json:"enabled,omitzero"`
}

// Pool is a pool. Its members are written in one field and read from another.
type Pool struct {
	Meta
	LoadBalancingMode string                `json:"loadBalancingMode,omitzero"`
	Monitor           string                `json:"monitor,omitzero"`
	ReselectTries     *int64                `json:"reselectTries,omitzero"`
	Members           []Member              `json:"members,omitzero"`
	MembersReference  Subcollection[Member] `json:"membersReference,omitzero"`
}

// Member is a pool member. Its partition is that of its node.
type Member struct {
	Meta
	Address string `json:"address,omitzero"`
	Session string `json:"session,omitzero"`
	State   string `json:"state,omitzero"`
	Ratio   int    `json:"ratio,omitzero"`
	Monitor string `json:"monitor,omitzero"`
}

// The values of a member's or a node's session and state that can be written.
const (
	SessionEnabled  = "user-enabled"
	SessionDisabled = "user-disabled"
	StateUserUp     = "user-up"
	StateUserDown   = "user-down"
)

// Node is the host of one or more members.
type Node struct {
	Meta
	Address string `json:"address,omitzero"`
	Session string `json:"session,omitzero"`
	State   string `json:"state,omitzero"`
}

// Monitor is a health monitor of any type.
type Monitor struct {
	Meta
	Interval    int64   `json:"interval,omitzero"`
	Timeout     int64   `json:"timeout,omitzero"`
	Send        *string `json:"send,omitzero"`
	Recv        *string `json:"recv,omitzero"`
	Destination string  `json:"destination,omitzero"`
}

// IApp is an application service.
type IApp struct {
	Meta
	Template              string     `json:"template,omitzero"`
	Variables             []Variable `json:"variables,omitzero"`
	Tables                []Table    `json:"tables,omitzero"`
	TrafficGroup          string     `json:"trafficGroup,omitzero"`
	InheritedTrafficGroup string     `json:"inheritedTrafficGroup,omitzero"`
	DeviceGroup           string     `json:"deviceGroup,omitzero"`
	InheritedDeviceGroup  string     `json:"inheritedDevicegroup,omitzero"`
	StrictUpdates         string     `json:"strictUpdates,omitzero"`
	ExecuteAction         string     `json:"executeAction,omitzero"`
}

// Variable is one variable of an iApp.
type Variable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Table is one table of an iApp.
type Table struct {
	Name        string   `json:"name"`
	ColumnNames []string `json:"columnNames"`
	Rows        []Row    `json:"rows"`
}

// Row is one row of a table.
type Row struct {
	Row []string `json:"row"`
}

// DeviceGroup is a set of units that share configuration.
type DeviceGroup struct {
	Meta
	Type     string `json:"type,omitzero"`
	AutoSync string `json:"autoSync,omitzero"`
}
