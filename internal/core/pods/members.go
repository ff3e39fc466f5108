package pods

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// autoscalerTaint is on a node that the cluster autoscaler is about to delete.
const autoscalerTaint = "ToBeDeletedByClusterAutoscaler"

// state is how fit an endpoint is for new traffic, from least to most.
type state int

const (
	unready state = iota
	terminating
	ready
)

// endpoint is a pod, or a node's port.
type endpoint struct {
	name, node string
	state      state
}

type endpoints map[netip.AddrPort]endpoint

func problem(reason, format string, args ...any) *v1alpha1.Problem {
	return &v1alpha1.Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// resolve returns a Service's endpoints, or why it has none to give.
func resolve(side *v1alpha1.KubernetesSide, mode v1alpha1.Mode, in Snapshot) (endpoints, *v1alpha1.Problem) {
	name := side.Namespace + "/" + side.Service
	svc := in.Service
	switch {
	case svc == nil:
		return nil, problem(v1alpha1.ReasonServiceNotFound, "the cluster has no Service %s", name)
	case svc.Spec.Type == corev1.ServiceTypeExternalName:
		return nil, problem(v1alpha1.ReasonUnsupported, "the Service %s is an ExternalName, which has no endpoints", name)
	}
	port, missing := choosePort(side, mode, svc)
	if missing != nil {
		return nil, missing
	}
	family := corev1.IPFamily(side.IPFamily)
	families := svc.Spec.IPFamilies
	if family == "" {
		family = append(slices.Clip(families), corev1.IPv4Protocol)[0]
	} else if len(families) > 0 && !slices.Contains(families, family) {
		return nil, problem(v1alpha1.ReasonUnsupported, "the Service %s has no %s addresses", name, family)
	}
	if slices.ContainsFunc(in.Slices, func(slice *discoveryv1.EndpointSlice) bool { return outOfStep(slice, svc, port) }) {
		return nil, problem(v1alpha1.ReasonEndpointsUnknown,
			"the members from %s stay as they are: its EndpointSlices do not have the Service's port names yet", name)
	}
	pods := podsOf(in.Slices, port, family)
	switch {
	case side.Target != v1alpha1.TargetNodePorts:
		return pods, nil
	case port.NodePort == 0:
		return nil, problem(v1alpha1.ReasonPortNotFound,
			"port %d of the Service %s has no node port; give it the type NodePort", port.Port, name)
	}
	return nodesOf(in.Nodes, pods, port, family, svc.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal), nil
}

func choosePort(side *v1alpha1.KubernetesSide, mode v1alpha1.Mode, svc *corev1.Service) (corev1.ServicePort, *v1alpha1.Problem) {
	protocol := corev1.ProtocolTCP
	if mode == v1alpha1.ModeUDP {
		protocol = corev1.ProtocolUDP
	}
	var fitting []corev1.ServicePort
	var all []string
	for _, port := range svc.Spec.Ports {
		port.Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP)
		all = append(all, strings.TrimSpace(fmt.Sprintf("%s %d/%s", port.Name, port.Port, port.Protocol)))
		named := side.Port == nil || *side.Port == intstr.FromString(port.Name) || side.Port.String() == fmt.Sprint(port.Port)
		if named && port.Protocol == protocol {
			fitting = append(fitting, port)
		}
	}
	if len(fitting) == 1 {
		return fitting[0], nil
	}
	return corev1.ServicePort{}, problem(v1alpha1.ReasonPortNotFound, "%s must name one %s port of the Service, which has: %s",
		side.Reference(), protocol, cmp.Or(strings.Join(all, ", "), "none"))
}

// outOfStep reports whether a slice may have the port under another name. A rename reaches a Service and its slices apart.
func outOfStep(slice *discoveryv1.EndpointSlice, svc *corev1.Service, port corev1.ServicePort) (foreign bool) {
	for _, p := range slice.Ports {
		name := ptr.Deref(p.Name, "")
		if name == port.Name {
			return false
		}
		foreign = foreign || !slices.ContainsFunc(svc.Spec.Ports, func(known corev1.ServicePort) bool { return known.Name == name })
	}
	return foreign && len(svc.Spec.Selector) > 0 // With no selector, nothing would bring the slices in step.
}

// podsOf counts a pod once, though it may be in two slices for a while.
func podsOf(all []*discoveryv1.EndpointSlice, port corev1.ServicePort, family corev1.IPFamily) endpoints {
	pods := endpoints{}
	for _, slice := range all {
		// Each slice has its own number, as pods may give a named target port different ones.
		i := slices.IndexFunc(slice.Ports, func(p discoveryv1.EndpointPort) bool {
			return p.Port != nil && ptr.Deref(p.Name, "") == port.Name && ptr.Deref(p.Protocol, corev1.ProtocolTCP) == port.Protocol
		})
		if i < 0 || string(slice.AddressType) != string(family) {
			continue
		}
		for _, e := range slice.Endpoints {
			addr, err := netip.ParseAddr(append(slices.Clip(e.Addresses), "")[0]) // Further addresses have no defined meaning.
			if err != nil {
				continue
			}
			pod := endpoint{name: ptr.Deref(e.TargetRef, corev1.ObjectReference{}).Name, node: ptr.Deref(e.NodeName, "")}
			if ptr.Deref(e.Conditions.Terminating, false) {
				pod.state = terminating
			} else if ptr.Deref(e.Conditions.Ready, true) {
				pod.state = ready
			}
			at := netip.AddrPortFrom(addr, uint16(*slice.Ports[i].Port))
			if other, twice := pods[at]; !twice || pod.supersedes(other) {
				pods[at] = pod
			}
		}
	}
	return pods
}

// supersedes chooses between two entries for one address. A pod never stops terminating, but another may have been given its address.
func (e endpoint) supersedes(other endpoint) bool {
	if e.name == other.name && (e.state == terminating || other.state == terminating) {
		return e.state == terminating
	}
	return e.state > other.state
}

// nodesOf gives each node the state of the best pod that its port leads to.
func nodesOf(nodes []*corev1.Node, pods endpoints, port corev1.ServicePort, family corev1.IPFamily, local bool) endpoints {
	best := map[string]state{}
	behind := func(node string) string {
		if local {
			return node
		}
		return ""
	}
	for _, pod := range pods {
		best[behind(pod.node)] = max(best[behind(pod.node)], pod.state)
	}
	found := endpoints{}
	for _, node := range nodes {
		state, leads := best[behind(node.Name)]
		if addr := addressOf(node, family); leads && addr.IsValid() {
			if !takesTraffic(node) {
				state = unready
			}
			found[netip.AddrPortFrom(addr, uint16(port.NodePort))] = endpoint{name: node.Name, state: state}
		}
	}
	return found
}

func takesTraffic(node *corev1.Node) bool {
	_, excluded := node.Labels[corev1.LabelNodeExcludeBalancers]
	return !excluded && !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == autoscalerTaint }) &&
		slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		})
}

func addressOf(node *corev1.Node, family corev1.IPFamily) netip.Addr {
	for _, kind := range []corev1.NodeAddressType{corev1.NodeInternalIP, corev1.NodeExternalIP} {
		for _, address := range node.Status.Addresses {
			addr, err := netip.ParseAddr(address.Address)
			if err == nil && address.Type == kind && addr.Zone() == "" && addr.Is4() == (family == corev1.IPv4Protocol) {
				return addr
			}
		}
	}
	return netip.Addr{}
}
