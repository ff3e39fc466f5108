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
	// Device is the name of the LoadBalancer.
	Device string `json:"device"`

	// Token is that of the question.
	Token string `json:"token"`

	// Refusal is why the device would not take the settings. Absent means that it found nothing against them.
	// +optional
	Refusal string `json:"refusal,omitempty"`
}

// Verdict returns a device's answer to the question with this token, or nil.
func (s *LoadBalancerServiceStatus) Verdict(device, token string) *Verdict {
	for i := range s.Verdicts {
		if verdict := &s.Verdicts[i]; verdict.Device == device && verdict.Token == token {
			return verdict
		}
	}
	return nil
}
