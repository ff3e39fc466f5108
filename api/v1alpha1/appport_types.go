package v1alpha1

import "k8s.io/apimachinery/pkg/api/equality"

// AppPort tells one port of an app from its others, wherever it stands in the list.
type AppPort struct {
	// ContainerPort is the port inside the container. It decides where both sides have one.
	// +optional
	ContainerPort int32 `json:"containerPort,omitempty"`

	// Name is the port's name, which decides otherwise.
	// +optional
	// +kubebuilder:validation:MaxLength=255
	Name string `json:"name,omitempty"`

	// ServicePort stands in for a port that has neither.
	// +optional
	ServicePort int32 `json:"servicePort,omitempty"`

	// Only says that such a port is the app's only one, so it is the same whatever number Marathon gives it.
	// +optional
	Only bool `json:"only,omitempty"`
}

// Is reports whether other is the port that p describes.
func (p AppPort) Is(other AppPort) bool {
	switch {
	case p.ContainerPort != 0 && other.ContainerPort != 0:
		return p.ContainerPort == other.ContainerPort
	case p.Name != "":
		return p.Name == other.Name
	}
	return (p.ServicePort != 0 && p.ServicePort == other.ServicePort) || (p.Only && other.Only)
}

// Approves reports whether s is all that the proposed settings ask for. Either may be nil, or leave its appPort out.
func (s *Settings) Approves(proposed *Settings) bool {
	if s == nil || proposed == nil {
		return s == proposed
	}
	if s.AppPort != nil && proposed.AppPort != nil && !s.AppPort.Is(*proposed.AppPort) {
		return false
	}
	rest := *proposed
	rest.AppPort = s.AppPort
	return equality.Semantic.DeepEqual(s, &rest)
}
