package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The reasons that say what people have turned off.
const (
	// ReasonDisabled says that the service takes no new traffic, because a person turned it off.
	ReasonDisabled = "Disabled"
	// ReasonDisabledByHand says that a person turned members off on a device.
	ReasonDisabledByHand = "DisabledByHand"
)

// SwitchState says whether a service takes new traffic.
// +kubebuilder:validation:Enum=Enabled;Disabled
type SwitchState string

// The states of a switch.
const (
	SwitchEnabled  SwitchState = "Enabled"
	SwitchDisabled SwitchState = "Disabled"
)

// Switch is a person's decision to turn a whole service off or on.
type Switch struct {
	// State Disabled turns new connections away for as long as it stands. Enabled turns the service
	// on once, so a listener that someone disables on the device afterwards stays off.
	State SwitchState `json:"state"`

	// Token tells one request to enable from the next. Change it to enable the service again.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Token string `json:"token,omitempty"`

	// Reason is free text for whoever is on call next.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Reason string `json:"reason,omitempty"`

	// Since is when the decision was made.
	// +optional
	Since *metav1.Time `json:"since,omitempty"`
}

// Disables reports whether the switch keeps the service off. A nil Switch does not.
func (s *Switch) Disables() bool { return s != nil && s.State == SwitchDisabled }

// Enables reports whether the switch turns the service on. A nil Switch does not.
func (s *Switch) Enables() bool { return s != nil && s.State == SwitchEnabled }
