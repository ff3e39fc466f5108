package bigip

import (
	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/core/labels"
)

// NameRefusal says why no BIG-IP takes the name in the settings of one port of an app. It is nil for a good name.
func NameRefusal(s *v1alpha1.Settings, portIndex int) *balancer.Refusal {
	if s == nil || s.BigIP == nil || s.Name == "" || s.Name[0] < '0' || s.Name[0] > '9' {
		return nil
	}
	return balancer.Refuse(v1alpha1.ReasonUnsupported,
		"a BIG-IP refuses the name %s because it begins with a digit; give it another with the label %s, or in spec.declared",
		s.Name, labels.NameLabel(portIndex))
}
