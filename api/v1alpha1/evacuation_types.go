package v1alpha1

import (
	"net/netip"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ConditionClear is true of an Evacuation while Marathon runs nothing on its host.
const ConditionClear = "Clear"

// Reasons of the Clear condition, beside Unreachable.
const (
	ReasonClear     = "Clear"
	ReasonNeverUsed = "NoTaskSeen"
	// ReasonUnknownHost is for a host with no task that cannot be told from a misspelt one.
	ReasonUnknownHost = "UnknownHost"
	ReasonScheduled   = "Scheduled"
	ReasonMoving      = "Moving"
	ReasonBlocked     = "Blocked"
)

// Evacuation asks that a host be cleared: its tasks are replaced elsewhere, drained and killed.
// Deleting it calls that off.
//
// +kubebuilder:object:root=true
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=evac,categories=pacer
// +kubebuilder:printcolumn:name="Host",type=string,JSONPath=`.spec.host`
// +kubebuilder:printcolumn:name="Tasks",type=integer,JSONPath=`.status.tasks`
// +kubebuilder:printcolumn:name="Clear",type=string,JSONPath=`.status.conditions[?(@.type=="Clear")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Clear")].reason`
// +kubebuilder:printcolumn:name="Window",type=string,JSONPath=`.spec.mesos.start`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Clear")].message`,priority=1
type Evacuation struct {
	metav1.TypeMeta `json:",inline"`
	// Metadata is the standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is which host to clear, and from when.
	Spec EvacuationSpec `json:"spec"`

	// Status is what still runs there.
	// +optional
	// +kubebuilder:default={observedGeneration:-1}
	Status EvacuationStatus `json:"status,omitzero"`
}

// EvacuationList is a list of Evacuation objects.
// +kubebuilder:object:root=true
type EvacuationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []Evacuation `json:"items"`
}

// EvacuationSpec is which host to clear, and from when.
type EvacuationSpec struct {
	// Host is the agent's host name or IP address, in any letter case. It cannot change.
	// +kubebuilder:validation:MaxLength=254
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_:][A-Za-z0-9_.:-]*$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change; make another Evacuation"
	Host string `json:"host"`

	// NotBefore is when tasks begin to move. Absent means at once.
	// +optional
	NotBefore *metav1.Time `json:"notBefore,omitempty"`

	// RequestedAt is when a person last asked. Like any change to the spec, a new value has pacer list
	// Marathon's tasks again before it calls the host clear.
	// +optional
	RequestedAt *metav1.MicroTime `json:"requestedAt,omitempty"`

	// Reason is free text for whoever is on call next.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Reason string `json:"reason,omitempty"`

	// Mesos is what Mesos last said of the machine. pacer makes, changes and deletes the objects that have it.
	// +optional
	Mesos *MesosMaintenance `json:"mesos,omitempty"`
}

// MesosMaintenance is a machine's entry in the maintenance schedule.
type MesosMaintenance struct {
	// IP is the machine's address, if Mesos gives one.
	// +optional
	IP string `json:"ip,omitempty"`

	// Start is when the window opens. Absent means that Mesos does not show it.
	// +optional
	Start *metav1.Time `json:"start,omitempty"`

	// End is when the window closes. The host is kept clear until it leaves the schedule. Absent means never.
	// +optional
	End *metav1.Time `json:"end,omitempty"`

	// Down says that the machine has been taken down.
	// +optional
	Down bool `json:"down,omitempty"`
}

// EvacuationStatus is what still runs on the host.
type EvacuationStatus struct {
	// ObservedGeneration is the generation that the status describes; -1 until pacer has seen the object.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions has Clear, which is Unknown while Marathon cannot be read or the host cannot be identified.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Aliases are other names and addresses that the host was found to have. They stay if DNS fails.
	// +optional
	// +listType=atomic
	Aliases []string `json:"aliases,omitempty"`

	// Tasks is how many tasks and pod instances are on the host.
	// +optional
	Tasks int32 `json:"tasks"`

	// MostTasks is the most that were seen there. 0 may mean a misspelt host.
	// +optional
	MostTasks int32 `json:"mostTasks,omitempty"`

	// Apps lists the first 200 apps and pods that have tasks there, those that pacer does not move first.
	// +optional
	// +listType=atomic
	Apps []AppAtRisk `json:"apps,omitempty"`
}

// AppAtRisk is an app or pod with tasks on a host that must be cleared.
type AppAtRisk struct {
	// App is its id in Marathon.
	App string `json:"app"`

	// Tasks are the ids of its tasks on the host.
	// +listType=atomic
	Tasks []string `json:"tasks"`

	// Rollout names the Rollout that has the app, if one does.
	// +optional
	Rollout string `json:"rollout,omitempty"`

	// Blocked says that the tasks stay until a person acts.
	// +optional
	Blocked bool `json:"blocked,omitempty"`

	// Message says what the move waits for, or why there is none.
	Message string `json:"message"`
}

// CanonicalHost is the form in which host names and addresses are compared.
func CanonicalHost(host string) string {
	if strings.Contains(host, ":") {
		if addr, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
			return addr.Unmap().String()
		}
	}
	return strings.ToLower(strings.TrimSuffix(host, "."))
}

// Names returns all that the host is known by, in canonical form.
func (e *Evacuation) Names() []string {
	names := append([]string{CanonicalHost(e.Spec.Host)}, e.Status.Aliases...)
	if mesos := e.Spec.Mesos; mesos != nil && mesos.IP != "" {
		names = append(names, CanonicalHost(mesos.IP))
	}
	return names
}

// Due reports whether tasks should be moving by now, and since when.
func (e *Evacuation) Due(now time.Time) (since time.Time, due bool) {
	if from := e.Spec.NotBefore; from != nil && from.After(e.CreationTimestamp.Time) {
		return from.Time, !now.Before(from.Time)
	}
	return e.CreationTimestamp.Time, true
}
