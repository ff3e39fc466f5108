package v1alpha1

// Shift is what pacer shift decided. No file mentions it, so applying a file that is older undoes nothing.
// A file that agrees with it, or in which a person has written another percent, ends it.
type Shift struct {
	// Kubernetes is the side that is in force. Absent means that it was detached.
	// +optional
	Kubernetes *KubernetesSide `json:"kubernetes,omitempty"`

	// InPlaceOf is spec.kubernetes as a file had it then. Absent means that no file had been applied.
	// +optional
	InPlaceOf *KubernetesSide `json:"inPlaceOf,omitempty"`
}

// Side returns the Kubernetes side that is in force, or nil. It must not be changed.
func (s *LoadBalancerServiceSpec) Side() *KubernetesSide {
	filed, shift := s.Kubernetes, s.Shift
	if filed == nil || shift == nil {
		return filed
	}
	samePercent := shift.InPlaceOf != nil && filed.Percent == shift.InPlaceOf.Percent
	if samePercent && filed.SetName() != shift.InPlaceOf.SetName() {
		// Naming another Service or port is no request to move the traffic back.
		side := filed.unmarked()
		side.Percent = 0
		if shift.Kubernetes != nil {
			side.Percent = shift.Kubernetes.Percent
		}
		return side
	}
	// An export copies the side in force, so one that differs from the shift was made before it.
	if samePercent || filed.isAsExported() {
		return shift.Kubernetes
	}
	return filed
}

// Shifted reports whether spec.shift makes the side differ from spec.kubernetes.
func (s *LoadBalancerServiceSpec) Shifted() bool { return !s.Side().Equal(s.Kubernetes) }

// ShiftStands reports whether spec.shift overrides a file, or may have to when the first is applied.
func (s *LoadBalancerServiceSpec) ShiftStands() bool {
	if s.Shift == nil {
		return false
	}
	awaitsFile := s.Shift.InPlaceOf == nil && s.Kubernetes.Equal(s.Shift.Kubernetes) && !s.Kubernetes.isAsExported()
	return awaitsFile || s.Shifted()
}

// SetSide puts a side in force, or none. fromFile says that spec.kubernetes is a file's, and must stay as it is.
func (s *LoadBalancerServiceSpec) SetSide(side *KubernetesSide, fromFile bool) {
	keepFiled := s.Kubernetes != nil && (fromFile || s.Shifted() || s.Kubernetes.isAsExported())
	switch {
	case !keepFiled:
		s.Kubernetes, s.Shift = side.unmarked(), &Shift{Kubernetes: side.unmarked()}
	case side.Equal(s.Kubernetes):
		s.Shift = nil
	default:
		s.Shift = &Shift{Kubernetes: side.unmarked(), InPlaceOf: s.Kubernetes.unmarked()}
	}
}

// Exported returns the side as pacer export writes it, or nil for none.
func (k *KubernetesSide) Exported() *KubernetesSide {
	side := k.DeepCopy()
	if side != nil {
		side.ExportedPercent = new(side.Percent)
	}
	return side
}

func (k *KubernetesSide) unmarked() *KubernetesSide {
	side := k.DeepCopy()
	if side != nil {
		side.ExportedPercent = nil
	}
	return side
}

func (k *KubernetesSide) isAsExported() bool {
	return k != nil && k.ExportedPercent != nil && *k.ExportedPercent == k.Percent
}

// Equal reports whether two sides, either of which may be nil, give the same members the same share.
func (k *KubernetesSide) Equal(other *KubernetesSide) bool {
	if k == nil || other == nil {
		return k == other
	}
	return k.SetName() == other.SetName() && k.Percent == other.Percent
}
