package kubernetes

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Objects are cut down to what members depend on, so that a heartbeat or a new annotation wakes nothing.

func trimService(svc *corev1.Service) (*corev1.Service, string) {
	return &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: svc.Name}, Spec: svc.Spec}, svc.Name
}

// trimSlice files a slice that has no Service under a name that none can have.
func trimSlice(slice *discoveryv1.EndpointSlice) (*discoveryv1.EndpointSlice, string) {
	return &discoveryv1.EndpointSlice{
		ObjectMeta: metav1.ObjectMeta{Name: slice.Name}, AddressType: slice.AddressType, Endpoints: slice.Endpoints, Ports: slice.Ports,
	}, cmp.Or(slice.Labels[discoveryv1.LabelServiceName], "-")
}

func trimNode(node *corev1.Node) (*corev1.Node, string) {
	kept := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name}}
	kept.Spec.Taints, kept.Status.Addresses = node.Spec.Taints, node.Status.Addresses
	if value, ok := node.Labels[corev1.LabelNodeExcludeBalancers]; ok {
		kept.Labels = map[string]string{corev1.LabelNodeExcludeBalancers: value}
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			kept.Status.Conditions = []corev1.NodeCondition{{Type: condition.Type, Status: condition.Status}}
		}
	}
	return kept, ""
}
