package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// LoadBalancerServiceStatus is what the devices serve.
type LoadBalancerServiceStatus struct {
	// ObservedGeneration is the generation that the conditions describe; -1 until pacer has seen the object.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready and, while they hold, Reconciling, Stalled, Degraded and Overridden.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// App is the app or deployment group that the members come from. It is absent once the service has outlived it.
	// +optional
	App string `json:"app,omitempty"`

	// Address is the ADDRESS:PORT that is being served, which may lag the spec.
	// +optional
	Address string `json:"address,omitempty"`

	// Partition is the BIG-IP partition of the service.
	// +optional
	Partition string `json:"partition,omitempty"`

	// Members is UP/TOTAL on the device that serves the traffic.
	// +optional
	Members string `json:"members,omitempty"`

	// Split is the Service in spec.kubernetes and the share that it gets, with the wanted share if that differs.
	// +optional
	Split string `json:"split,omitempty"`

	// Ready repeats the status of the Ready condition, for field selectors.
	// +optional
	Ready metav1.ConditionStatus `json:"ready,omitempty"`

	// Reason repeats the reason of the Ready condition, for field selectors.
	// +optional
	Reason string `json:"reason,omitempty"`

	// Source is what pacer found wrong with the app, or left out of it.
	// +optional
	Source *SourceStatus `json:"source,omitempty"`

	// AddressProblem says why the service's pool has given it no address, or what is amiss with the one that it keeps.
	// +optional
	AddressProblem *Problem `json:"addressProblem,omitempty"`

	// Kubernetes is what pacer last read of the Service in spec.kubernetes.
	// +optional
	Kubernetes *KubernetesStatus `json:"kubernetes,omitempty"`

	// Devices holds one report for each device that serves the service.
	// +optional
	// +listType=map
	// +listMapKey=name
	Devices []DeviceStatus `json:"devices,omitempty"`

	// Verdicts answer spec.upcoming. Each device that its settings name gives one, even if it does not serve the service yet.
	// +optional
	// +listType=map
	// +listMapKey=device
	Verdicts []Verdict `json:"verdicts,omitempty"`

	// Changes holds the latest changes of this status, for pacer history.
	// +optional
	Changes string `json:"changes,omitempty"`
}

// SourceStatus is what pacer found wrong with an app, or left out of it.
type SourceStatus struct {
	// Problems are the labels and fields that could not be used as written.
	// +optional
	// +listType=atomic
	Problems []Problem `json:"problems,omitempty"`

	// LeftOut lists the first 20 tasks that are not members, with the reason.
	// +optional
	// +listType=atomic
	LeftOut []LeftOutTask `json:"leftOut,omitempty"`

	// LeftOutCount is how many tasks are not members.
	// +optional
	LeftOutCount int32 `json:"leftOutCount,omitempty"`

	// Held says that the service, or some of its members, vanished from Marathon and the removal is held.
	// +optional
	Held bool `json:"held,omitempty"`

	// Gone says that Marathon no longer has the app, and that spec.kubernetes keeps the service in being.
	// +optional
	Gone bool `json:"gone,omitempty"`
}

// Problem is one thing wrong with an app.
type Problem struct {
	// Reason is a stable word for the kind of problem, such as InvalidLabel.
	Reason string `json:"reason"`

	// Label is the full name of the label at fault, if one is.
	// +optional
	Label string `json:"label,omitempty"`

	// Message names the value and what is wrong with it.
	Message string `json:"message"`

	// Blocking says that the service is not Ready until this is fixed. Otherwise it is only Degraded.
	// +optional
	Blocking bool `json:"blocking,omitempty"`
}

// LeftOutTask is a task that is not a member.
type LeftOutTask struct {
	// TaskID is Marathon's id of the task.
	TaskID string `json:"taskID"`

	// Reason is a stable word, such as Unhealthy or NotRunning.
	Reason string `json:"reason"`

	// Message gives the detail.
	// +optional
	Message string `json:"message,omitempty"`
}

// DeviceStatus is one device's report on a service. Only that device's reconciler writes it.
type DeviceStatus struct {
	// Name is the name of the device's LoadBalancer object.
	Name string `json:"name"`

	// ObservedGeneration is the generation that reason and message describe.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// AppliedGeneration is the latest generation that the device accepted in full.
	// +optional
	AppliedGeneration int64 `json:"appliedGeneration,omitempty"`

	// Reason is Applied, or a stable word for why not, such as Refused or Unreachable.
	// +optional
	Reason string `json:"reason,omitempty"`

	// Message is the device's refusal, or what pacer is waiting for.
	// +optional
	Message string `json:"message,omitempty"`

	// Placement names what pacer owns on the device for this service, adopted objects included.
	// +optional
	Placement *Placement `json:"placement,omitempty"`

	// Addresses are the ADDRESS:PORT pairs that the device serves.
	// +optional
	// +listType=atomic
	Addresses []string `json:"addresses,omitempty"`

	// Disabled says that the device turns the service's new connections away, because of
	// spec.switch or because a person disabled its listener there.
	// +optional
	Disabled bool `json:"disabled,omitempty"`

	// Kept lists what the listener has beyond its settings, such as VLANs or policies. pacer leaves these alone.
	// +optional
	// +listType=atomic
	Kept []string `json:"kept,omitempty"`

	// Total is how many members are on the device.
	// +optional
	Total int32 `json:"total,omitempty"`

	// Up is how many members take new traffic, or would if their side of a split had a share.
	// +optional
	Up int32 `json:"up,omitempty"`

	// Split is how the device divides the traffic of a service that has spec.kubernetes, or has lost it and still has pods.
	// +optional
	Split *SplitStatus `json:"split,omitempty"`

	// Sample answers spec.sample. A device that has no such counts leaves it out.
	// +optional
	Sample *SampleStatus `json:"sample,omitempty"`

	// Members has detail for every draining member and the first 100 others that are not up.
	// +optional
	// +listType=atomic
	Members []MemberStatus `json:"members,omitempty"`

	// Pending lists the first 20 changes that have not been made, as in a dry run or a pause.
	// +optional
	// +listType=atomic
	Pending []string `json:"pending,omitempty"`

	// Inherited says that the device had the service before this store knew of it, and keeps its settings
	// and disabled members until pacer restore or pacer accept.
	// +optional
	Inherited bool `json:"inherited,omitempty"`

	// Withheld lists the first 20 changes that pacer accept would make.
	// +optional
	// +listType=atomic
	Withheld []string `json:"withheld,omitempty"`

	// Warnings name settings that this device cannot honour, and repeated drift.
	// +optional
	// +listType=atomic
	Warnings []string `json:"warnings,omitempty"`
}

// Placement names a service's objects on a device.
type Placement struct {
	// Partition is the BIG-IP partition.
	// +optional
	Partition string `json:"partition,omitempty"`

	// Name is the name of the pool, listener or iApp.
	Name string `json:"name"`

	// Listener says that the listener of that name is pacer's too.
	// +optional
	Listener bool `json:"listener,omitempty"`

	// IApp says that the name is an iApp's.
	// +optional
	IApp bool `json:"iapp,omitempty"`

	// Origin is the origin in the objects' marks: a Marathon framework id, or declared.
	// +optional
	Origin string `json:"origin,omitempty"`

	// Authorship tells pacer's changes from people's where the device has no mark that does.
	// +optional
	Authorship *Authorship `json:"authorship,omitempty"`
}

// Authorship says who made the settings of a service's objects on a BIG-IP.
type Authorship struct {
	// Listener is what pacer set on a virtual server that it has not had to write yet, in the form of a mark.
	// +optional
	Listener string `json:"listener,omitempty"`

	// Pool is the same for the pool.
	// +optional
	Pool string `json:"pool,omitempty"`

	// Drained gives, by ADDRESS:PORT, the state of the members that pacer drained without marking them.
	// +optional
	Drained map[string]MemberState `json:"drained,omitempty"`

	// ByHand lists the members that people turned off, so that one that leaves the pool and returns stays off.
	// +optional
	// +listType=atomic
	ByHand []MemberStatus `json:"byHand,omitempty"`

	// Weighted says that the members' ratios are pacer's, to be reset when the service has no weights any more.
	// +optional
	Weighted bool `json:"weighted,omitempty"`

	// Switch is the state and token of the last spec.switch that was carried out.
	// +optional
	Switch string `json:"switch,omitempty"`
}

// MemberState is what a device says of a member.
type MemberState string

// The states of a member.
const (
	MemberUp       MemberState = "Up"
	MemberChecking MemberState = "Checking"
	MemberDown     MemberState = "Down"
	MemberDisabled MemberState = "Disabled"
	MemberOffline  MemberState = "Offline"
	MemberMissing  MemberState = "Missing"
	MemberUnknown  MemberState = "Unknown"
)

// MemberStatus is the state of one member on one device.
type MemberStatus struct {
	// Member is the ADDRESS:PORT.
	Member string `json:"member"`

	// TaskID is the Marathon task that listens there.
	// +optional
	TaskID string `json:"taskID,omitempty"`

	// State is Checking, Down, Disabled, Offline, Missing (not on the device) or Unknown.
	State MemberState `json:"state"`

	// ByHand says that a person turned the member off on the device. pacer leaves it off.
	// +optional
	ByHand bool `json:"byHand,omitempty"`

	// Connections is the count of open connections, read after the member went offline. Absent means unknown.
	// +optional
	Connections *int64 `json:"connections,omitempty"`

	// DrainTokens echoes the drains that the device has acted on.
	// +optional
	// +listType=atomic
	DrainTokens []string `json:"drainTokens,omitempty"`
}

// Device returns the named device's report, or nil.
func (s *LoadBalancerServiceStatus) Device(name string) *DeviceStatus {
	for i := range s.Devices {
		if s.Devices[i].Name == name {
			return &s.Devices[i]
		}
	}
	return nil
}
