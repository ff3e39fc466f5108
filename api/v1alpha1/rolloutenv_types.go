package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// RolloutEnv holds the env of each app definition in the status of the Rollout of the same name.
// It may hold secrets. Only pacer makes one, and it goes when the Rollout does.
//
// +kubebuilder:object:root=true
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
type RolloutEnv struct {
	metav1.TypeMeta `json:",inline"`
	// Metadata is the standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Data has the JSON of each env, under the reference that stands for it in the status.
	// +optional
	Data map[string]string `json:"data,omitempty"`
}

// RolloutEnvList is a list of RolloutEnv objects.
// +kubebuilder:object:root=true
type RolloutEnvList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []RolloutEnv `json:"items"`
}
