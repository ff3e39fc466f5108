package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Rollout is a Marathon app definition, a deployment method and a size.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.instances,statuspath=.status.instances
// +kubebuilder:resource:shortName=ro,categories=pacer
// +kubebuilder:printcolumn:name="Method",type=string,JSONPath=`.spec.method`
// +kubebuilder:printcolumn:name="Wanted",type=integer,JSONPath=`.spec.instances`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Rollout struct {
	metav1.TypeMeta `json:",inline"`
	// Metadata is the standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what should run, and how to get there.
	Spec RolloutSpec `json:"spec"`

	// Status is the rollout's progress.
	// +optional
	// +kubebuilder:default={observedGeneration:-1}
	Status RolloutStatus `json:"status,omitzero"`
}

// RolloutList is a list of Rollout objects.
// +kubebuilder:object:root=true
type RolloutList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []Rollout `json:"items"`
}

// Method is a way to replace one version with another.
// +kubebuilder:validation:Enum=crossover;upthendown;downthenup;brutal;down;bluegreen;canary
type Method string

// The methods.
const (
	MethodCrossover  Method = "crossover"
	MethodUpThenDown Method = "upthendown"
	MethodDownThenUp Method = "downthenup"
	MethodBrutal     Method = "brutal"
	MethodDown       Method = "down"
	MethodBlueGreen  Method = "bluegreen"
	MethodCanary     Method = "canary"
)

// RolloutSpec is what should run, and how to get there.
type RolloutSpec struct {
	// App is the Marathon app definition, kept whole.
	// +kubebuilder:pruning:PreserveUnknownFields
	App runtime.RawExtension `json:"app"`

	// Instances is the wanted number of tasks. Absent means the number in the app definition.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Instances *int32 `json:"instances,omitempty"`

	// Method is how one version replaces another.
	// +optional
	// +kubebuilder:default=crossover
	Method Method `json:"method,omitempty"`

	// Paused stops the rollout where it is.
	// +optional
	Paused bool `json:"paused,omitempty"`
}

// RolloutStatus is a rollout's progress.
type RolloutStatus struct {
	// ObservedGeneration is the generation that the conditions describe; -1 until pacer has seen the object.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready and, while they hold, Reconciling and Stalled.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Instances is the number of tasks of all versions.
	// +optional
	Instances int32 `json:"instances,omitempty"`
}
