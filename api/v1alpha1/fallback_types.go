package v1alpha1

// AppFallback has Marathon's fields of the same names.
type AppFallback struct {
	// Mem is each task's memory, in MiB.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Mem int32 `json:"mem,omitempty"`

	// Disk is each task's disk space, in MiB.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Disk int32 `json:"disk,omitempty"`

	// BackoffFactor multiplies the wait after each failed launch.
	// +optional
	// +kubebuilder:validation:Minimum=0
	BackoffFactor int32 `json:"backoffFactor,omitempty"`

	// MaxLaunchDelaySeconds is the longest such wait.
	// +optional
	// +kubebuilder:validation:Minimum=0
	MaxLaunchDelaySeconds int32 `json:"maxLaunchDelaySeconds,omitempty"`
}
