package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Relocation is pacer's record of moving the tasks of one app that has no Rollout. It remembers the
// app's own size while spares run, and goes when the app is back at that size. Only pacer makes one.
//
// +kubebuilder:object:root=true
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=pacer
// +kubebuilder:printcolumn:name="App",type=string,JSONPath=`.spec.app`
// +kubebuilder:printcolumn:name="Size",type=integer,JSONPath=`.status.size`
// +kubebuilder:printcolumn:name="Instances",type=integer,JSONPath=`.status.instances`
// +kubebuilder:printcolumn:name="At Risk",type=integer,JSONPath=`.status.atRisk`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`,priority=1
type Relocation struct {
	metav1.TypeMeta `json:",inline"`
	// Metadata is the standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec names the app.
	Spec RelocationSpec `json:"spec"`

	// Status is the progress. pacer keeps none of it in memory.
	// +optional
	Status RelocationStatus `json:"status,omitzero"`
}

// RelocationList is a list of Relocation objects.
// +kubebuilder:object:root=true
type RelocationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []Relocation `json:"items"`
}

// RelocationSpec names the app.
type RelocationSpec struct {
	// App is the Marathon app's id. It cannot change.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change"
	App string `json:"app"`
}

// RelocationStatus is the progress of a move.
type RelocationStatus struct {
	// Size is the app's own size, at which it ends: what it had at first, or what someone else has set since.
	// +optional
	Size int32 `json:"size"`

	// Instances is its size in Marathon when last read, spares included.
	// +optional
	Instances int32 `json:"instances"`

	// AtRisk is the number of its tasks on hosts that must be cleared.
	// +optional
	AtRisk int32 `json:"atRisk"`

	// Message says what the move waits for.
	// +optional
	Message string `json:"message,omitempty"`

	// Blocked says that nothing moves until a person acts.
	// +optional
	Blocked bool `json:"blocked,omitempty"`

	// Resize is written before Marathon is asked, so that pacer can tell its own change from another's.
	// +optional
	Resize *Resize `json:"resize,omitempty"`

	// Deployments are the running deployments that pacer began. It overrides no other.
	// +optional
	// +listType=atomic
	Deployments []string `json:"deployments,omitempty"`

	// Draining lists the tasks that were chosen to go.
	// +optional
	// +listType=atomic
	Draining []DrainingTask `json:"draining,omitempty"`

	// Kills are written before Marathon is asked, and stay until a later read shows the outcome.
	// +optional
	// +listType=atomic
	Kills []Kill `json:"kills,omitempty"`
}

// Resize is a change of an app's size that may or may not have reached Marathon.
type Resize struct {
	// To is the size asked for.
	To int32 `json:"to"`

	// Kill says that tasks are killed with it.
	// +optional
	Kill bool `json:"kill,omitempty"`

	// AppVersion is the app's version in Marathon just before.
	// +optional
	AppVersion string `json:"appVersion,omitempty"`

	// ConfigVersion is when the app's definition had last changed.
	// +optional
	ConfigVersion string `json:"configVersion,omitempty"`

	// At is when it was last asked for.
	At metav1.MicroTime `json:"at"`
}
