package v1alpha1

// HAProxySettings are the settings that only HAProxy has.
type HAProxySettings struct {
	// Groups are the HAProxy groups that serve the service. An instance in the group * serves all.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=255
	Groups []string `json:"groups,omitempty"`

	// Algorithm is HAProxy's own balance algorithm, such as leastconn or source. It wins over balance.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	Algorithm string `json:"algorithm,omitempty"`
}
