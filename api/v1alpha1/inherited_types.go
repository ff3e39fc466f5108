package v1alpha1

import (
	"slices"
	"strings"
)

// ReasonNewStore says that a change waits because the store is new, and may lack a decision that the change would undo.
const ReasonNewStore = "NewStore"

// AskedAnnotation marks a Rollout that pacer deploy or pacer restore --overwrite started, which is therefore not held back.
// On a service it has the percent that a person last asked for with pacer shift or pacer restore --overwrite.
const AskedAnnotation = "pacer.dev/asked"

// InheritedService is a service that a device had, with pacer's mark, before this store knew of it.
// It keeps its settings, and only its list of members follows the store, until a person restores or accepts.
type InheritedService struct {
	// Service is the name of its LoadBalancerService.
	Service string `json:"service"`

	// Members are those that were found out of service, or with a weight of their own.
	// +optional
	// +listType=atomic
	Members []InheritedMember `json:"members,omitempty"`

	// Percent is the share of its traffic that went to Kubernetes, or that of a later pacer shift.
	// +optional
	Percent int32 `json:"percent,omitempty"`

	// Checksum stands for the addresses of its members, apart from those from Kubernetes.
	// +optional
	Checksum string `json:"checksum,omitempty"`
}

// InheritedMember is a member as a new store found it.
type InheritedMember struct {
	// Member is the ADDRESS:PORT.
	Member string `json:"member"`

	// Drain is how far it was out of service. Absent means that it served.
	// +optional
	Drain DrainMode `json:"drain,omitempty"`

	// Weight is its weight on the device. Absent means the usual one.
	// +optional
	Weight int32 `json:"weight,omitempty"`
}

// Acceptance is a person's word that a new store may replace what a device has.
type Acceptance struct {
	// Store repeats status.store, so that the word does not hold for a later loss.
	// +optional
	Store string `json:"store,omitempty"`

	// All accepts every service and every Rollout.
	// +optional
	All bool `json:"all,omitempty"`

	// Services names the LoadBalancerServices that are accepted.
	// +optional
	// +listType=set
	Services []string `json:"services,omitempty"`

	// Restored says that a backup was restored. It accepts each service once that would change nothing on the device.
	// +optional
	Restored bool `json:"restored,omitempty"`
}

// Covers reports whether the named service is accepted, whatever that changes.
func (a Acceptance) Covers(service string) bool { return a.All || slices.Contains(a.Services, service) }

// Acceptance returns what people have accepted of the present store.
func (lb *LoadBalancer) Acceptance() Acceptance {
	if accept := lb.Spec.Accept; accept != nil && accept.Store == lb.Status.Store {
		return *accept
	}
	return Acceptance{Store: lb.Status.Store}
}

// Inherited returns what the device had of a service when the store was new, or nil if it had none or that is accepted.
func (lb *LoadBalancer) Inherited(service string) *InheritedService {
	i, found := slices.BinarySearchFunc(lb.Status.Inherited, service, func(had InheritedService, name string) int {
		return strings.Compare(had.Service, name)
	})
	if !found || lb.Acceptance().Covers(service) {
		return nil
	}
	return &lb.Status.Inherited[i]
}

// Inherited reports whether a device had the service before this store knew of it, and still keeps what it had.
func (s *LoadBalancerServiceStatus) Inherited() bool {
	return slices.ContainsFunc(s.Devices, func(report DeviceStatus) bool { return report.Inherited })
}

// HeldByNewStore reports whether the rollout waits for pacer accept.
func (s *RolloutStatus) HeldByNewStore() bool {
	return s.Setback != nil && s.Setback.Reason == ReasonNewStore
}

// Unconfirmed reports whether nothing was given up, and the spec only waits for a person to say that it is still wanted.
func (s *Setback) Unconfirmed() bool {
	return s != nil && (s.Reason == ReasonRestored || s.Reason == ReasonNewStore)
}
