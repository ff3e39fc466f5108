package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The reasons of problems with address pools and limits.
const (
	ReasonPoolFull     = "PoolFull"
	ReasonUnknownPool  = "UnknownPool"
	ReasonOutsidePool  = "OutsidePool"
	ReasonHostSplit    = "HostSplit"
	ReasonOutsideLimit = "OutsideLimit"
)

// AssignedAddress is the address that a service has from a pool.
type AssignedAddress struct {
	// Pool is the pool that the listener named. The address applies only while it names that one.
	// +kubebuilder:validation:MaxLength=63
	Pool string `json:"pool"`

	// Address is an IPv4 or IPv6 literal, with an optional %ID route domain.
	// +kubebuilder:validation:MaxLength=64
	Address string `json:"address"`
}

// Lease is an address of a pool that a service has, or had lately.
type Lease struct {
	AssignedAddress `json:",inline"`

	// Holder is the app, deployment group or hand-written service that has it, or had it last.
	Holder string `json:"holder"`

	// Freed is when its last service gave it up. Until --address-reuse-delay has passed, only the holder can have it back.
	// +optional
	Freed *metav1.Time `json:"freed,omitempty"`
}

// AddressPool returns the pool that the settings take their address from, or "". They may be nil.
func (s *Settings) AddressPool() string {
	if s == nil || s.Listener == nil {
		return ""
	}
	return s.Listener.AddressPool
}

// WithAddress returns settings with the service's assigned address filled in, or nil while their pool has given it none.
// Settings that name no pool come back as they are.
func (s *LoadBalancerServiceSpec) WithAddress(settings *Settings) *Settings {
	switch pool := settings.AddressPool(); {
	case pool == "":
		return settings
	case s.Address == nil || s.Address.Pool != pool:
		return nil
	}
	filled, listener := *settings, *settings.Listener
	listener.Address = s.Address.Address
	filled.Listener = &listener
	return &filled
}

// AwaitsAddress reports whether the settings that apply name a pool that has given the service no address.
func (s *LoadBalancerServiceSpec) AwaitsAddress() bool {
	return s.Settings() != nil && s.WithAddress(s.Settings()) == nil
}
