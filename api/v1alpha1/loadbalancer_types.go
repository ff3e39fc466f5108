package v1alpha1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// LoadBalancer is one device: a BIG-IP unit or an HAProxy instance. pacer creates it from
// its own settings. Addresses and credentials are never read from it.
//
// +kubebuilder:object:root=true
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=lb,categories=pacer
// +kubebuilder:printcolumn:name="Driver",type=string,JSONPath=`.status.driver`
// +kubebuilder:printcolumn:name="Role",type=string,JSONPath=`.status.role`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Marathon",type=string,JSONPath=`.status.conditions[?(@.type=="MarathonFresh")].reason`
// +kubebuilder:printcolumn:name="Degraded",type=string,JSONPath=`.status.conditions[?(@.type=="Degraded")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Endpoint",type=string,JSONPath=`.status.endpoint`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:selectablefield:JSONPath=`.status.driver`
// +kubebuilder:selectablefield:JSONPath=`.status.role`
type LoadBalancer struct {
	metav1.TypeMeta `json:",inline"`
	// Metadata is the standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec holds what the person on call can set.
	// +optional
	Spec LoadBalancerSpec `json:"spec"`

	// Status is the device's state. It is written only when it changes, and at each heartbeat of a member of the fleet.
	// +optional
	// +kubebuilder:default={observedGeneration:-1}
	Status LoadBalancerStatus `json:"status,omitzero"`
}

// LoadBalancerList is a list of LoadBalancer objects.
// +kubebuilder:object:root=true
type LoadBalancerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []LoadBalancer `json:"items"`
}

// LoadBalancerSpec holds what the person on call can set.
type LoadBalancerSpec struct {
	// Paused stops every write to the device. pacer goes on reading it and shows what is pending.
	// +optional
	Paused bool `json:"paused,omitempty"`

	// Release lists ids from status.holds whose removals may go ahead.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=16
	Release []string `json:"release,omitempty"`

	// Follow confirms a move to the Marathon with this framework id. pacer follow writes it.
	// +optional
	// +kubebuilder:validation:MaxLength=255
	Follow string `json:"follow,omitempty"`

	// Accept lets a new store replace what status.inherited keeps. pacer accept and pacer restore set it.
	// +optional
	Accept *Acceptance `json:"accept,omitempty"`
}

// Driver is a kind of device.
type Driver string

// The drivers.
const (
	DriverBigIP   Driver = "bigip"
	DriverHAProxy Driver = "haproxy"
)

// Role is a unit's part in an HA pair.
type Role string

// The roles. A device that is not in a pair has none.
const (
	RoleActive  Role = "Active"
	RoleStandby Role = "Standby"
	RoleUnknown Role = "Unknown"
)

// LoadBalancerStatus is the state of a device.
type LoadBalancerStatus struct {
	// ObservedGeneration is the generation that the conditions describe; -1 until pacer has seen the object.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready, MarathonFresh and, while they hold, Stalled and Degraded.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Driver is bigip or haproxy.
	// +optional
	Driver Driver `json:"driver,omitempty"`

	// Endpoint is where pacer reaches the device. It is for display only.
	// +optional
	Endpoint string `json:"endpoint,omitempty"`

	// Version is the device's software version.
	// +optional
	Version string `json:"version,omitempty"`

	// Partitions are the BIG-IP partitions that pacer manages.
	// +optional
	// +listType=atomic
	Partitions []string `json:"partitions,omitempty"`

	// Groups are the HAProxy groups that the instance serves.
	// +optional
	// +listType=atomic
	Groups []string `json:"groups,omitempty"`

	// OrderByWeight says that an HAProxy tries routes by priority and then by app id, and not the closest match first.
	// +optional
	OrderByWeight bool `json:"orderByWeight,omitempty"`

	// Reachable says that the device answers and accepts pacer's credentials.
	// +optional
	Reachable bool `json:"reachable"`

	// Role is Active, Standby or Unknown for a unit of an HA pair, and absent otherwise.
	// +optional
	Role Role `json:"role,omitempty"`

	// LastVerify is the time of the latest verify when this status was written. Since nothing
	// is written at rest, use the metric pacer_device_last_verify_timestamp_seconds for alerts.
	// +optional
	LastVerify *metav1.Time `json:"lastVerify,omitempty"`

	// Heartbeat is when a member of the fleet last showed that it runs, by its own clock. Other devices have none.
	// +optional
	Heartbeat *metav1.Time `json:"heartbeat,omitempty"`

	// Unsaved says that pacer has made changes that are not yet in the device's saved configuration.
	// +optional
	Unsaved bool `json:"unsaved,omitempty"`

	// Pending is how many services differed from the device at the latest verify and could
	// not be written, because of a dry run or a pause.
	// +optional
	Pending int32 `json:"pending,omitempty"`

	// Drift lists the latest 20 objects that something else changed.
	// +optional
	// +listType=atomic
	Drift []Drift `json:"drift,omitempty"`

	// FrameworkID identifies the Marathon that pacer follows.
	// +optional
	FrameworkID string `json:"frameworkID,omitempty"`

	// OtherFrameworkID identifies a different Marathon that answers in its place. Nothing
	// is taken from that one, or written to it, until spec.follow names it.
	// +optional
	OtherFrameworkID string `json:"otherFrameworkID,omitempty"`

	// Holds are the removals that wait for their cause to pass, or for pacer release.
	// +optional
	// +listType=map
	// +listMapKey=source
	Holds []Hold `json:"holds,omitempty"`

	// Store is the id of the services' CRD, which a new store makes anew. It is absent if pacer may not read that.
	// +optional
	Store string `json:"store,omitempty"`

	// Inherited lists, by name, the services that the device had before this store knew of them.
	// +optional
	// +listType=atomic
	Inherited []InheritedService `json:"inherited,omitempty"`

	// Orphans are services that carry pacer's mark on the device but have no object. At most 500 are listed for each origin.
	// +optional
	// +listType=atomic
	Orphans []Orphan `json:"orphans,omitempty"`

	// Leases are the addresses of the address pools that services have, or had lately. Each BIG-IP has the same list.
	// +optional
	// +listType=atomic
	Leases []Lease `json:"leases,omitempty"`

	// Unclaimed lists the first 50 objects in pacer's partitions that it does not own, and leaves alone.
	// +optional
	// +listType=atomic
	Unclaimed []string `json:"unclaimed,omitempty"`

	// UnclaimedCount is how many such objects there are.
	// +optional
	UnclaimedCount int32 `json:"unclaimedCount,omitempty"`

	// Changes holds the latest changes of this status, for pacer history.
	// +optional
	Changes string `json:"changes,omitempty"`
}

// Drift is a change to one of pacer's objects that pacer did not make.
type Drift struct {
	// Object is the kind and name on the device.
	Object string `json:"object"`

	// Service is the LoadBalancerService that the object belongs to.
	Service string `json:"service"`

	// Count is how often it drifted, with less than an hour between one time and the next.
	Count int32 `json:"count"`

	// Last is when it was last found changed.
	Last metav1.Time `json:"last"`
}

// The sources of a hold.
const (
	// HoldMarathon holds the removal of apps and tasks that vanished from Marathon unannounced.
	HoldMarathon = "Marathon"
	// HoldDeleted holds the removal of hand-written objects that were deleted.
	HoldDeleted = "Deleted"
)

// Hold is a set of removals too large or too doubtful to make unasked.
type Hold struct {
	// Source is Marathon, for what vanished from it, or Deleted, for hand-written objects.
	Source string `json:"source"`

	// ID names exactly this set of removals. Put it in spec.release to let them go ahead.
	ID string `json:"id"`

	// Since is when the hold began.
	Since metav1.Time `json:"since"`

	// WhileUp says that the removals are few, and are held only because a device's monitors still
	// have members up. Each app goes by itself once they have none of it up.
	// +optional
	WhileUp bool `json:"whileUp,omitempty"`

	// Services is how many services would be removed.
	// +optional
	Services int32 `json:"services,omitempty"`

	// Members is how many members would be removed.
	// +optional
	Members int32 `json:"members,omitempty"`

	// Examples name the first 20 services affected.
	// +optional
	// +listType=atomic
	Examples []string `json:"examples,omitempty"`
}

// TakesAll reports whether there is a hold, and every further loss joins it.
func (h *Hold) TakesAll() bool { return h != nil && !h.WhileUp }

// OriginDeclared is the origin of a hand-written service.
const OriginDeclared = "declared"

// OriginGuessedPrefix begins an origin that was made from Marathon's URLs, for want of its framework id.
const OriginGuessedPrefix = "urls-"

// Orphan is a service that is on the device but not in the store.
type Orphan struct {
	// Service is the name that its LoadBalancerService had.
	Service string `json:"service"`

	// Origin is the framework id of the Marathon it came from, or declared.
	Origin string `json:"origin"`

	// Group is the app id or deployment group it came from.
	// +optional
	Group string `json:"group,omitempty"`

	// Object is its pool or iApp on the device.
	// +optional
	Object string `json:"object,omitempty"`

	// Up says that a monitor on the device has one of its members up.
	// +optional
	Up bool `json:"up,omitempty"`
}

// Serves reports whether the device is one of the balancers that the settings name.
func (s *LoadBalancerStatus) Serves(settings *Settings) bool {
	switch {
	case settings == nil:
		return false
	case s.Driver == DriverBigIP:
		return settings.BigIP != nil && slices.Contains(s.Partitions, settings.BigIP.Partition)
	case s.Driver == DriverHAProxy && settings.HAProxy != nil:
		return slices.ContainsFunc(s.Groups, func(group string) bool {
			return group == "*" || slices.Contains(settings.HAProxy.Groups, group)
		})
	}
	return false
}

// Hold returns the hold from the given source, or nil.
func (s *LoadBalancerStatus) Hold(source string) *Hold {
	for i := range s.Holds {
		if s.Holds[i].Source == source {
			return &s.Holds[i]
		}
	}
	return nil
}
