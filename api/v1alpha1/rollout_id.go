package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// IDPolicy says under which id a Rollout's app runs.
// +kubebuilder:validation:Enum=Keep;Versioned
type IDPolicy string

// The policies.
const (
	// IDKeep runs the app under its own id. A temporary copy takes the traffic while it is updated.
	IDKeep IDPolicy = "Keep"
	// IDVersioned runs each version as an app of its own.
	IDVersioned IDPolicy = "Versioned"
)

const (
	// GitOwnedAnnotation is "true" on a Rollout that Git owns through a tool which leaves no mark that pacer knows.
	GitOwnedAnnotation = "pacer.dev/git-owned"
	// RestoredIDPolicyAnnotation is the policy that a restored Rollout had in force when the backup was taken.
	RestoredIDPolicyAnnotation = "pacer.dev/restored-id-policy"
)

// ConditionChangedInMarathon says that someone else has changed or scaled an app that keeps its id.
// Its reason is ReasonRespected or ReasonUndone.
const ConditionChangedInMarathon = "ChangedInMarathon"

// The reasons that go with someone else's change.
const (
	ReasonRespected = "Respected"
	// ReasonChangedInMarathon marks a Rollout whose app runs someone else's definition, or was deleted by someone else.
	ReasonChangedInMarathon = "ChangedInMarathon"
)

// OwnApp is what pacer knows of the app under the Rollout's own id, which carries no label of pacer's.
type OwnApp struct {
	// Revision is the version whose definition the app has.
	// +optional
	Revision string `json:"revision,omitempty"`

	// ConfigVersion is Marathon's lastConfigChangeAt for that definition.
	// +optional
	ConfigVersion string `json:"configVersion,omitempty"`

	// StaleUpTo is the app's version in Marathon before its update, while tasks of that or an older version run.
	// +optional
	StaleUpTo string `json:"staleUpTo,omitempty"`

	// Instances is the app's size when it was last read.
	// +optional
	Instances int32 `json:"instances,omitempty"`

	// Asked are the sizes that pacer has asked for and not yet seen. Any other new size is someone else's.
	// +optional
	// +listType=atomic
	Asked []int32 `json:"asked,omitempty"`

	// AskedAt is when pacer last wrote to the app, while the outcome is open or stale tasks run.
	// +optional
	AskedAt *metav1.MicroTime `json:"askedAt,omitempty"`

	// Update is written before Marathon is given a definition, and stays until a later read shows the outcome.
	// +optional
	Update *OwnUpdate `json:"update,omitempty"`

	// Scaled is someone else's size, while it stands in for the Rollout's.
	// +optional
	Scaled *OutsideScale `json:"scaled,omitempty"`
}

// OwnUpdate is a definition that may or may not have reached Marathon.
type OwnUpdate struct {
	// Revision is the version that was sent.
	Revision string `json:"revision"`

	// Fingerprint tells that definition from one that someone else sent meanwhile.
	Fingerprint string `json:"fingerprint"`

	// AppVersion is the app's version in Marathon just before. Absent if the app is being created.
	// +optional
	AppVersion string `json:"appVersion,omitempty"`

	// Accepted says that Marathon has answered with success.
	// +optional
	Accepted bool `json:"accepted,omitempty"`
}

// OutsideScale is a size that someone set in Marathon.
type OutsideScale struct {
	// Instances is that size.
	Instances int32 `json:"instances"`

	// InsteadOf is the size that the Rollout asked for then. Asking for another ends this one.
	InsteadOf int32 `json:"insteadOf"`

	// Revision is the hash that spec.app had then. A new one ends this size too.
	// +optional
	Revision string `json:"revision,omitempty"`
}
