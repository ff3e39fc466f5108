package v1alpha1

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
)

// KubernetesTarget says which addresses the devices send a Kubernetes Service's traffic to.
// +kubebuilder:validation:Enum=Pods;NodePorts
type KubernetesTarget string

// The targets.
const (
	TargetPods      KubernetesTarget = "Pods"
	TargetNodePorts KubernetesTarget = "NodePorts"
)

// KubernetesSide names a Kubernetes Service whose endpoints share the traffic with the other members.
type KubernetesSide struct {
	// Namespace is the Service's. It must be one of pacer's --endpoints-namespace.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace"`

	// Service is the Service's name.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Service string `json:"service"`

	// Port is the name or the number of one of the Service's ports. Absent means its only one.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 65535 : size(self) >= 1 && size(self) <= 63",message="must be a port's name, or a number from 1 to 65535"
	Port *intstr.IntOrString `json:"port,omitempty"`

	// Target is Pods, the default, if the devices can reach pod addresses, and otherwise NodePorts.
	// +optional
	Target KubernetesTarget `json:"target,omitempty"`

	// IPFamily is IPv4 or IPv6. Absent means the Service's first family.
	// +optional
	// +kubebuilder:validation:Enum=IPv4;IPv6
	IPFamily string `json:"ipFamily,omitempty"`

	// Percent is the share of new traffic for the Service, whatever the member counts. The other
	// members get the rest. A side with no healthy member hands its share to the other.
	// +optional
	// +kubebuilder:default=0
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	Percent int32 `json:"percent"`

	// ExportedPercent is the percent that pacer export wrote. Leave it alone when you edit percent:
	// while the two agree, applying the file does not undo a later pacer shift.
	// +optional
	ExportedPercent *int32 `json:"exportedPercent,omitempty"`
}

// Reference is NAMESPACE/NAME, with :PORT if one is given.
func (k *KubernetesSide) Reference() string {
	if k.Port == nil {
		return k.Namespace + "/" + k.Service
	}
	return k.Namespace + "/" + k.Service + ":" + k.Port.String()
}

const kubernetesSetPrefix = "kubernetes:"

// SetName names the member set of the Service's endpoints. It changes with every field but percent.
func (k *KubernetesSide) SetName() string {
	name := kubernetesSetPrefix + k.Reference()
	if k.Target == TargetNodePorts {
		name += "," + string(k.Target)
	}
	if k.IPFamily != "" {
		name += "," + k.IPFamily
	}
	return name
}

// FromApp reports whether the set holds the tasks of a Marathon app.
func (s MemberSet) FromApp() bool { return strings.HasPrefix(s.Name, "/") }

// FromKubernetes reports whether the set holds the endpoints of a Kubernetes Service.
func (s MemberSet) FromKubernetes() bool { return strings.HasPrefix(s.Name, kubernetesSetPrefix) }

// KubernetesStatus is what pacer last read of the Service in spec.kubernetes.
type KubernetesStatus struct {
	// MemberSet names the set that this is about, and so the Service and port.
	MemberSet string `json:"memberSet"`

	// Problem is why the Service gives no members, or why they are not being followed.
	// +optional
	Problem *Problem `json:"problem,omitempty"`
}

// SplitStatus is how one device divides new traffic between the two sides.
type SplitStatus struct {
	// Percent is the share that the device's weights give to Kubernetes, counting healthy members only.
	Percent int32 `json:"percent"`

	// MarathonUp is how many tasks and static members pass the monitor and are not drained, even at 0 percent.
	MarathonUp int32 `json:"marathonUp"`

	// KubernetesUp is the same count for pods or nodes.
	KubernetesUp int32 `json:"kubernetesUp"`
}

// NearShare reports whether a device's share counts as the wanted one, as its weights are whole numbers.
func NearShare(actual, wanted int32) bool {
	const tolerance = 3
	if wanted == 0 || wanted == 100 {
		return actual == wanted
	}
	return max(actual-wanted, wanted-actual) <= tolerance
}

// KubernetesStatus returns what was read of the Service that the spec names now, or nil.
func (s *LoadBalancerService) KubernetesStatus() *KubernetesStatus {
	if side, read := s.Spec.Side(), s.Status.Kubernetes; side != nil && read != nil && read.MemberSet == side.SetName() {
		return read
	}
	return nil
}

// LostSplit returns the split of a device that still sends traffic to pods of which the spec knows nothing, or nil.
func (s *LoadBalancerService) LostSplit() *SplitStatus {
	if s.Spec.Side() != nil || slices.ContainsFunc(s.Spec.MemberSets, MemberSet.FromKubernetes) {
		return nil
	}
	for i := range s.Status.Devices {
		if split := s.Status.Devices[i].Split; split != nil {
			return split
		}
	}
	return nil
}
