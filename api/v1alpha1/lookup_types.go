package v1alpha1

// Lookup is as much of an invalid service as it takes to find what F5's controller made for it. It is never applied.
type Lookup struct {
	// Partition is the BIG-IP partition that the labels name.
	// +kubebuilder:validation:MaxLength=255
	Partition string `json:"partition"`

	// Name is the name of the pool or the iApp.
	// +kubebuilder:validation:MaxLength=255
	Name string `json:"name"`

	// AnyPort says that the port at the end of the name is in doubt, and that the app has no other service.
	// +optional
	AnyPort bool `json:"anyPort,omitempty"`

	// IApp is set if the service is one.
	// +optional
	IApp *IApp `json:"iapp,omitempty"`
}
