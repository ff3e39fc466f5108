package v1alpha1

// Upcoming holds the settings that a Rollout's new version will bring. The devices judge them, and apply nothing.
type Upcoming struct {
	// Token is new for each question. A device's verdict repeats it.
	// +kubebuilder:validation:MaxLength=64
	Token string `json:"token"`

	// Services are this service, if its settings will change, and any that the new version adds.
	// +listType=atomic
	Services []UpcomingService `json:"services"`
}

// UpcomingService is one service as a new version would have it.
type UpcomingService struct {
	// Name is the name that its object has, or will have.
	Name string `json:"name"`

	// Settings have the form of spec.generated.
	// +kubebuilder:validation:Type=object
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Settings Settings `json:"settings"`
}

// Verdict is a device's answer to spec.upcoming.
type Verdict struct {
	// Token is that of the question.
	Token string `json:"token"`

	// Refusal is why the device would not take the settings. Absent means that it found nothing against them.
	// +optional
	Refusal string `json:"refusal,omitempty"`
}
