// Package v1alpha1 holds pacer's kinds: LoadBalancerService, LoadBalancer, Rollout, RolloutEnv, RolloutRevision,
// Evacuation, Relocation and ChangeArchive.
//
// +kubebuilder:object:generate=true
// +groupName=pacer.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	// GroupVersion is the group and version of these kinds.
	GroupVersion = schema.GroupVersion{Group: "pacer.dev", Version: "v1alpha1"}

	// SchemeBuilder registers the kinds.
	SchemeBuilder = runtime.NewSchemeBuilder(func(s *runtime.Scheme) error {
		s.AddKnownTypes(GroupVersion,
			&LoadBalancerService{}, &LoadBalancerServiceList{},
			&LoadBalancer{}, &LoadBalancerList{},
			&Rollout{}, &RolloutList{},
			&RolloutEnv{}, &RolloutEnvList{},
			&RolloutRevision{}, &RolloutRevisionList{},
			&Evacuation{}, &EvacuationList{},
			&Relocation{}, &RelocationList{},
			&ChangeArchive{}, &ChangeArchiveList{})
		metav1.AddToGroupVersion(s, GroupVersion)
		return nil
	})

	// AddToScheme adds the kinds to a scheme.
	AddToScheme = SchemeBuilder.AddToScheme
)
