package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MaxMembers is the most members that one service may have. It keeps an object within etcd's size limit.
const MaxMembers = 6000

// EventTimeAnnotation holds, in RFC 3339 form, when pacer received the Marathon event behind the latest spec change.
const EventTimeAnnotation = "pacer.dev/event-time"

// LoadBalancerService is one pool with at most one listener. pacer makes one for each
// port of a labelled Marathon app, and you can write your own.
//
// +kubebuilder:object:root=true
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=lbs,categories=pacer
// +kubebuilder:printcolumn:name="App",type=string,JSONPath=`.status.app`
// +kubebuilder:printcolumn:name="Address",type=string,JSONPath=`.status.address`
// +kubebuilder:printcolumn:name="Members",type=string,JSONPath=`.status.members`,description="Members up, of those on the device"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Kubernetes",type=string,JSONPath=`.status.split`,description="The Kubernetes Service and its share of the traffic"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Partition",type=string,JSONPath=`.status.partition`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:selectablefield:JSONPath=`.status.app`
// +kubebuilder:selectablefield:JSONPath=`.status.address`
// +kubebuilder:selectablefield:JSONPath=`.status.partition`
// +kubebuilder:selectablefield:JSONPath=`.status.ready`
// +kubebuilder:selectablefield:JSONPath=`.status.reason`
type LoadBalancerService struct {
	metav1.TypeMeta `json:",inline"`
	// Metadata is the standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what the devices should serve.
	Spec LoadBalancerServiceSpec `json:"spec"`

	// Status is what the devices serve, and why that differs from the spec if it does.
	// +optional
	// +kubebuilder:default={observedGeneration:-1}
	Status LoadBalancerServiceStatus `json:"status,omitzero"`
}

// LoadBalancerServiceList is a list of LoadBalancerService objects.
// +kubebuilder:object:root=true
type LoadBalancerServiceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []LoadBalancerService `json:"items"`
}

// ServiceState says whether a service should exist.
// +kubebuilder:validation:Enum=Present;Absent
type ServiceState string

// The states of a service.
const (
	StatePresent ServiceState = "Present"
	StateAbsent  ServiceState = "Absent"
)

// LoadBalancerServiceSpec is what the devices should serve. Each part has one writer.
type LoadBalancerServiceSpec struct {
	// Source is the Marathon app that this object was generated from. pacer writes it.
	// Absent means that the object is hand-written.
	// +optional
	Source *Source `json:"source,omitempty"`

	// Generated holds the last good settings read from the app's labels. pacer writes it.
	// +optional
	Generated *Settings `json:"generated,omitempty"`

	// Declared holds settings that people wrote or approved. It replaces generated as a whole.
	// +optional
	// +structType=atomic
	Declared *Settings `json:"declared,omitempty"`

	// Address is the address that the listener's addressPool gave. pacer writes it.
	// +optional
	// +structType=atomic
	Address *AssignedAddress `json:"address,omitempty"`

	// Kubernetes gives a share of the traffic to a Kubernetes Service. People, Git and pacer shift
	// write it. While it is set, the service outlives its Marathon app.
	// +optional
	Kubernetes *KubernetesSide `json:"kubernetes,omitempty"`

	// Shift is the last pacer shift. It overrides a spec.kubernetes that comes from an older file.
	// +optional
	Shift *Shift `json:"shift,omitempty"`

	// MemberSets hold the members, one set for each source. pacer writes the sets whose
	// names start with / or kubernetes:; give your own another name, such as static.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	MemberSets []MemberSet `json:"memberSets,omitempty"`

	// Drain lists the members that should get no new traffic. An entry for a task goes when the task does.
	// +optional
	// +listType=map
	// +listMapKey=token
	// +kubebuilder:validation:MaxItems=6000
	Drain []Drain `json:"drain,omitempty"`

	// Upcoming asks the devices whether they would take a new version's settings. A Rollout writes it.
	// +optional
	Upcoming *Upcoming `json:"upcoming,omitempty"`

	// Sample asks the devices to count how each member set's requests end. A Rollout writes it while it judges a canary.
	// +optional
	Sample *Sample `json:"sample,omitempty"`

	// Paused stops every device write for this service, member changes included.
	// +optional
	Paused bool `json:"paused,omitempty"`

	// Switch turns the whole service off or on. pacer service disable and enable write it. Absent
	// leaves the service as each device has it, so losing this field turns nothing on.
	// +optional
	// +structType=atomic
	Switch *Switch `json:"switch,omitempty"`

	// State Absent removes the service from the devices; the object goes once they confirm.
	// The default is Present.
	// +optional
	State ServiceState `json:"state,omitempty"`
}

// Source identifies where a generated object came from.
type Source struct {
	// Marathon is the framework id of the Marathon that runs the app.
	// +optional
	// +kubebuilder:validation:MaxLength=255
	Marathon string `json:"marathon,omitempty"`

	// Group is the app id, or the name of the deployment group whose apps feed the service.
	// +kubebuilder:validation:MaxLength=1024
	Group string `json:"group"`

	// PortIndex counts the app's service ports from 0.
	// +optional
	PortIndex int32 `json:"portIndex"`

	// Pod says that the group is a Marathon pod, whose ports are its endpoints. It loses any tie with an app.
	// +optional
	Pod bool `json:"pod,omitempty"`

	// RequireApproval keeps generated from being applied: only declared settings reach a device.
	// +optional
	RequireApproval bool `json:"requireApproval,omitempty"`

	// ApprovedPort is the port that an approval covers if spec.declared has no appPort: the one that the service had at the time.
	// +optional
	ApprovedPort *AppPort `json:"approvedPort,omitempty"`

	// AllowWildcard says that the operator lets labels ask for every address.
	// +optional
	AllowWildcard bool `json:"allowWildcard,omitempty"`

	// Lookup finds the service on a BIG-IP while its labels are invalid and there are no last good settings.
	// +optional
	Lookup *Lookup `json:"lookup,omitempty"`

	// Protection is what the labels ask of HAProxy while they are invalid.
	// +optional
	Protection *Protection `json:"protection,omitempty"`

	// KeepTLS says that generated lacks TLS only because its label cannot be used, so generated is not applied.
	// pacer reads it in objects of its first release, and never sets it.
	// +optional
	KeepTLS bool `json:"keepTLS,omitempty"`
}

// MemberSet is the members that come from one source.
type MemberSet struct {
	// Name identifies the set. pacer names an app's set after the app id, with its leading slash.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Name string `json:"name"`

	// Weight is the set's share of traffic in percent, whatever its size. Sets without one
	// share what is left. With no weights at all, every member counts the same.
	// With spec.kubernetes, weights divide the share that Kubernetes does not get.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	Weight *int32 `json:"weight,omitempty"`

	// Incomplete says that some members could not be listed, so no member leaves the device.
	// +optional
	Incomplete bool `json:"incomplete,omitempty"`

	// Growth tells which way zdd.py is deploying. It is set only while the app is one of two colours.
	// +optional
	Growth *Growth `json:"growth,omitempty"`

	// Guards holds the protection that the definitions of the set's tasks ask for.
	// +optional
	// +listType=atomic
	Guards []GuardSet `json:"guards,omitempty"`

	// Members are sorted by address and port.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=6000
	Members []Member `json:"members,omitempty"`
}

// Growth says when an app was last scaled up. Marathon only says when it was scaled.
type Growth struct {
	// Instances is the app's size when it was last seen.
	Instances int32 `json:"instances"`

	// Version is the app's version when it was created or last scaled up.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Version string `json:"version,omitempty"`
}

// Member is one backend.
type Member struct {
	// Address is an IPv4 or IPv6 literal.
	// +kubebuilder:validation:MaxLength=45
	// +kubebuilder:validation:Pattern=`^((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])(\.(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])){3}|[0-9A-Fa-f:.]*:[0-9A-Fa-f:.]*)$`
	Address string `json:"address"`

	// Port is the backend's port.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port"`

	// TaskID is the Marathon task that listens there. Absent for a static member.
	// +optional
	TaskID string `json:"taskID,omitempty"`

	// Host is the task's agent, unless that is the address. HAProxy's name for the member begins with it.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Host string `json:"host,omitempty"`

	// CheckPort is the task's port that haproxy.checkPortIndex names. Absent means that the member's own is probed.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	CheckPort int32 `json:"checkPort,omitempty"`

	// Superseded marks a task that zdd.py or depcon is about to kill. A device takes
	// one such member offline for each member of the new version that it has up.
	// With draining, the task has been killed, and leaves the device.
	// +optional
	Superseded bool `json:"superseded,omitempty"`

	// Guards is the id of an entry in the set's guards. A device adds the member only while those are in force there.
	// +optional
	Guards string `json:"guards,omitempty"`

	// Successor says that the task took the address of one with other guards, so it does not inherit that one's place on a device.
	// +optional
	Successor bool `json:"successor,omitempty"`

	// Shared marks a fixed target that other tasks stand for too, so it goes on serving while this task is drained for a kill.
	// +optional
	Shared bool `json:"shared,omitempty"`

	// Endpoint names the Kubernetes pod or node that listens there.
	// +optional
	Endpoint string `json:"endpoint,omitempty"`

	// Draining marks a member that its source has withdrawn, such as a terminating pod.
	// It gets no new traffic, keeps its connections, and is never added.
	// +optional
	Draining bool `json:"draining,omitempty"`

	// Unconfirmed marks a member of unknown health. It stays if it is on the device, and is never added.
	// +optional
	Unconfirmed bool `json:"unconfirmed,omitempty"`

	// Unhealthy marks a member whose task fails a health check in Marathon. The device's
	// monitors decide whether it gets traffic, and no new monitor is tried on it.
	// +optional
	Unhealthy bool `json:"unhealthy,omitempty"`
}

// DrainMode is how far a drain goes.
// +kubebuilder:validation:Enum=Disable;Offline
type DrainMode string

// The drain modes.
const (
	DrainDisable DrainMode = "Disable"
	DrainOffline DrainMode = "Offline"
)

// RequestedByOperator is in the drains that pacer member disable asks for.
const RequestedByOperator = "operator"

// Drain asks the devices to take one member out of service without cutting its connections.
// +kubebuilder:validation:XValidation:rule="has(self.taskID) || has(self.member)",message="set taskID or member"
type Drain struct {
	// Token is new for each request. A device echoes it in status once it has acted on the request.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	Token string `json:"token"`

	// TaskID selects the member of this task. It wins over member.
	// +optional
	TaskID string `json:"taskID,omitempty"`

	// Member selects the member at this ADDRESS:PORT.
	// +optional
	Member string `json:"member,omitempty"`

	// Mode Disable still admits sticky clients. Offline, the default, disables the member,
	// then forces it offline, then counts its connections.
	// +optional
	Mode DrainMode `json:"mode,omitempty"`

	// RequestedBy names the writer of this entry, such as operator.
	// +optional
	RequestedBy string `json:"requestedBy,omitempty"`

	// Reason is free text for whoever is on call next.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Reason string `json:"reason,omitempty"`

	// Since is when the drain was asked for.
	// +optional
	Since *metav1.Time `json:"since,omitempty"`
}

// Settings returns the settings that apply: declared, else generated unless it needs approval.
// With none, a device keeps the settings it has and only follows the members.
func (s *LoadBalancerServiceSpec) Settings() *Settings {
	if s.Declared != nil || (s.Source != nil && (s.Source.RequireApproval || s.Source.KeepTLS)) {
		return s.Declared
	}
	return s.Generated
}

// MembersFrom returns the app and port that feed the service, or nil if there is none.
func (s *LoadBalancerServiceSpec) MembersFrom() *MembersFrom {
	if set := s.Settings(); set != nil && set.MembersFrom != nil {
		return set.MembersFrom
	}
	if s.Source != nil {
		return &MembersFrom{App: s.Source.Group, PortIndex: s.Source.PortIndex}
	}
	return nil
}
