package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// ConditionAutoscaled is true while ZooKeeper decides the size. Only a Rollout with spec.autoscaling has it.
const ConditionAutoscaled = "Autoscaled"

// The reasons of that condition.
const (
	ReasonNodeRead     = "NodeRead"
	ReasonNodeMissing  = "NodeMissing"
	ReasonNodeInvalid  = "NodeInvalid"
	ReasonNodeUnknown  = "NodeUnknown"
	ReasonNoZooKeeper  = "NoZooKeeper"
	ReasonScaledToZero = "ScaledToZero"
)

// Node is the path in ZooKeeper that holds the size.
func (a *Autoscaling) Node() string {
	return "/autoscaling/" + a.Service + "/" + a.Instance + "/instances"
}

// DefaultsState says where a Rollout stands with the shared defaults.
type DefaultsState string

// The states.
const (
	DefaultsCurrent DefaultsState = "Current"
	DefaultsWaiting DefaultsState = "Waiting"
	DefaultsRolling DefaultsState = "Rolling"
	DefaultsHeld    DefaultsState = "Held"
	DefaultsOff     DefaultsState = "Off"
)

// DefaultsStatus is a Rollout's copy of the shared defaults, and its place in their schedule.
type DefaultsStatus struct {
	// State is Current; Waiting for a turn; Rolling, which takes one of the places that --defaults-max-rolling
	// allows; Held, when it cannot take a turn; or Off, when pacer runs without --defaults-dir.
	// +optional
	State DefaultsState `json:"state,omitempty"`

	// Message explains any state but Current.
	// +optional
	Message string `json:"message,omitempty"`

	// Taken are the defaults that are merged under spec.app.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Taken *runtime.RawExtension `json:"taken,omitempty"`

	// Pending are newer defaults that would change the app. It takes them in its turn, or with its next deploy.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Pending *runtime.RawExtension `json:"pending,omitempty"`

	// ReadAt is when pacer read the newer of the two.
	// +optional
	ReadAt *metav1.MicroTime `json:"readAt,omitempty"`

	// PendingSince is since when it has been behind. Turns go in this order, and then by name.
	// +optional
	PendingSince *metav1.MicroTime `json:"pendingSince,omitempty"`

	// TurnAt is when its last turn began. The next turn of any Rollout is spaced from the latest of these.
	// +optional
	TurnAt *metav1.MicroTime `json:"turnAt,omitempty"`

	// TurnRevision is the version that its turn is for, until that is complete.
	// +optional
	TurnRevision string `json:"turnRevision,omitempty"`

	// FoundRevision is the version that already ran spec.app, with defaults that are not known, when the
	// Rollout was made. It stands for spec.app until the Rollout takes the defaults or spec.app changes.
	// +optional
	FoundRevision string `json:"foundRevision,omitempty"`

	// FoundSpec is the hash that spec.app had then, without any defaults.
	// +optional
	FoundSpec string `json:"foundSpec,omitempty"`

	// Unproven says that no version has been completed with the taken defaults.
	// +optional
	Unproven bool `json:"unproven,omitempty"`
}
