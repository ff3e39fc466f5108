package v1alpha1

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A new store must tell what a person asks for now from a copy of what was once asked for. Each mark
// names the value that it is about, so it ends by itself when that is changed.

// AskForShare marks the split that is in force as a person's present wish.
func (s *LoadBalancerService) AskForShare() {
	delete(s.Annotations, AskedAnnotation)
	if side := s.Spec.Side(); side != nil {
		metav1.SetMetaDataAnnotation(&s.ObjectMeta, AskedAnnotation, strconv.Itoa(int(side.Percent)))
	}
}

// ShareIsAsked reports whether the split that is in force is one that AskForShare marked.
func (s *LoadBalancerService) ShareIsAsked() bool {
	side := s.Spec.Side()
	return side != nil && s.Annotations[AskedAnnotation] == strconv.Itoa(int(side.Percent))
}

// MarkRestored marks the declared settings and the static members as a backup's.
func (s *LoadBalancerService) MarkRestored() {
	metav1.SetMetaDataAnnotation(&s.ObjectMeta, RestoredAnnotation, s.Spec.declaredChecksum())
}

// IsRestored reports whether the declared settings and the static members are still those of MarkRestored.
func (s *LoadBalancerService) IsRestored() bool {
	mark := s.Annotations[RestoredAnnotation]
	return mark != "" && mark == s.Spec.declaredChecksum()
}

func (s *LoadBalancerServiceSpec) declaredChecksum() string {
	declared := LoadBalancerServiceSpec{Declared: s.Declared}
	for _, set := range s.MemberSets {
		if !set.FromApp() && !set.FromKubernetes() {
			declared.MemberSets = append(declared.MemberSets, set)
		}
	}
	text, _ := json.Marshal(declared) // It has no type that can fail.
	return fmt.Sprintf("%.8x", sha256.Sum256(text))
}

// RestoredWeightsAnnotation has the weights that pacer restore gave a service's member sets.
const RestoredWeightsAnnotation = "pacer.dev/restored-weights"

// MarkWeightsRestored marks the weights of the member sets as a backup's.
func (s *LoadBalancerService) MarkWeightsRestored() {
	metav1.SetMetaDataAnnotation(&s.ObjectMeta, RestoredWeightsAnnotation, s.Spec.weights())
}

// WeightsAreRestored reports whether the weights are still those of MarkWeightsRestored.
func (s *LoadBalancerService) WeightsAreRestored() bool {
	mark := s.Annotations[RestoredWeightsAnnotation]
	return mark != "" && mark == s.Spec.weights()
}

func (s *LoadBalancerServiceSpec) weights() string {
	var weights []string
	for _, set := range s.MemberSets {
		if set.Weight != nil {
			weights = append(weights, fmt.Sprintf("%s=%d", set.Name, *set.Weight))
		}
	}
	slices.Sort(weights)
	return strings.Join(weights, ",")
}
