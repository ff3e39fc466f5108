package v1alpha1

// Shift is what pacer shift decided for a service whose spec.kubernetes comes from a file. No file
// mentions it, so applying that file again undoes nothing. A file with another percent ends it.
type Shift struct {
	// Kubernetes is the side that is in force. Absent means that it was detached.
	// +optional
	Kubernetes *KubernetesSide `json:"kubernetes,omitempty"`

	// InPlaceOf is spec.kubernetes as the file had it then.
	InPlaceOf KubernetesSide `json:"inPlaceOf"`
}

// Side returns the Kubernetes side that is in force, or nil. It must not be changed.
func (s *LoadBalancerServiceSpec) Side() *KubernetesSide {
	filed, shift := s.Kubernetes, s.Shift
	if filed == nil || shift == nil || filed.Percent != shift.InPlaceOf.Percent {
		return filed
	}
	if filed.SetName() == shift.InPlaceOf.SetName() {
		return shift.Kubernetes
	}
	// Naming another Service or port is no request to move the traffic back.
	side := filed.DeepCopy()
	side.Percent = 0
	if shift.Kubernetes != nil {
		side.Percent = shift.Kubernetes.Percent
	}
	return side
}

// Shifted reports whether spec.shift makes the side differ from spec.kubernetes.
func (s *LoadBalancerServiceSpec) Shifted() bool { return !s.Side().Equal(s.Kubernetes) }

// SetSide puts a side in force, or none. fromFile says that spec.kubernetes is a file's, and must stay as it is.
func (s *LoadBalancerServiceSpec) SetSide(side *KubernetesSide, fromFile bool) {
	keepFiled := s.Kubernetes != nil && (fromFile || s.Shifted())
	if keepFiled && !side.Equal(s.Kubernetes) {
		s.Shift = &Shift{Kubernetes: side.DeepCopy(), InPlaceOf: *s.Kubernetes.DeepCopy()}
		return
	}
	s.Kubernetes, s.Shift = side.DeepCopy(), nil
}

// Equal reports whether two sides, either of which may be nil, give the same members the same share.
func (k *KubernetesSide) Equal(other *KubernetesSide) bool {
	if k == nil || other == nil {
		return k == other
	}
	return k.SetName() == other.SetName() && k.Percent == other.Percent
}
