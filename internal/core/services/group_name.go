package services

import (
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
)

// keepGroupName returns want under the name that an earlier colour gave it. A BIG-IP cannot rename
// a virtual server, and making it anew after each deploy would cut its connections.
func keepGroupName(stored *v1alpha1.LoadBalancerService, want *labels.Service) *labels.Service {
	last := stored.Spec.Generated
	if want == nil || want.Settings == nil || !want.NamedAfterColour || want.Twin != nil || last == nil || stored.Spec.Declared != nil {
		return want
	}
	name := want.Settings.Name
	port := name[strings.LastIndex(name, "_"):]
	if !strings.HasSuffix(last.Name, port) {
		return want
	}
	return withName(want, last.Name)
}

func withName(want *labels.Service, name string) *labels.Service {
	if name == want.Settings.Name {
		return want
	}
	renamed := *want
	renamed.Settings = want.Settings.DeepCopy()
	renamed.Settings.Name = name
	return &renamed
}
