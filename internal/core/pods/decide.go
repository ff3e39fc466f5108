// Package pods decides which endpoints of a Kubernetes Service are members.
package pods

import (
	"cmp"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// linger is how long a member drains that left with no warning, as when its Service is deleted.
const linger = 30 * time.Second

// reasonTooManyMembers is the word that an app's excess has too.
const reasonTooManyMembers = "TooManyMembers"

// The errors of Read that are not the cluster's.
var (
	ErrNotAllowed = errors.New("the namespace is not allowed")
	ErrNotSynced  = errors.New("not read yet")
)

// Snapshot is one Service as the cluster last showed it. Nothing in it may be changed.
type Snapshot struct {
	// Service is nil if the cluster says that there is none.
	Service *corev1.Service
	Slices  []*discoveryv1.EndpointSlice
	// Nodes have only their names, addresses, taints, readiness and the label that excludes them.
	Nodes []*corev1.Node
}

// Reader answers from memory. After any error, nothing is known of the Service.
type Reader interface {
	Read(namespace, service string, withNodes bool) (Snapshot, error)
}

// Departures holds when each lingering member goes. It may be forgotten: they are draining already, and then go sooner.
type Departures map[netip.AddrPort]time.Time

// Decision is what one object's Kubernetes parts should become.
type Decision struct {
	Sets    []v1alpha1.MemberSet
	Status  *v1alpha1.KubernetesStatus
	Leaving Departures
}

// Decide does no I/O and changes none of its arguments.
func Decide(svc *v1alpha1.LoadBalancerService, source Reader, leaving Departures, now time.Time) Decision {
	spec, side := &svc.Spec, svc.Spec.Side()
	d := Decision{Sets: spec.MemberSets, Leaving: leaving}
	if side == nil {
		d.replace(spec, "", nil, now)
		return d
	}
	settings := cmp.Or(spec.Settings(), spec.Generated, &v1alpha1.Settings{})
	snapshot, err := source.Read(side.Namespace, side.Service, side.Target == v1alpha1.TargetNodePorts)
	d.Status = &v1alpha1.KubernetesStatus{MemberSet: side.SetName()}
	switch {
	case errors.Is(err, ErrNotAllowed):
		d.refuse(v1alpha1.ReasonNamespaceNotAllowed,
			"this installation may not take members from the namespace %s; see --endpoints-namespace", side.Namespace)
	case settings.BigIP != nil && settings.BigIP.IApp != nil:
		d.refuse(v1alpha1.ReasonUnsupported,
			"an iApp has no weights, so it cannot share its traffic with Kubernetes; declare a listener in its place")
	case errors.Is(err, ErrNotSynced):
		d.Status = svc.Status.Kubernetes // A restart changes nothing.
	case err != nil:
		d.Status.Problem = problem(v1alpha1.ReasonEndpointsUnknown, "the members from %s stay as they are: %v", side.Reference(), err)
	default:
		var found endpoints
		found, d.Status.Problem = resolve(side, settings.Mode, snapshot)
		if d.Status.Problem != nil && d.Status.Problem.Reason == v1alpha1.ReasonEndpointsUnknown {
			break
		}
		// A slip in a new reference must not take away the members of the old one.
		known := slices.ContainsFunc(spec.MemberSets, func(set v1alpha1.MemberSet) bool { return set.Name == side.SetName() })
		if d.Status.Problem == nil || known {
			d.replace(spec, side.SetName(), found, now)
		}
	}
	return d
}

func (d *Decision) refuse(reason, format string, args ...any) {
	d.Status.Problem = problem(reason, format, args...)
	d.Status.Problem.Blocking = true
}

// replace makes the named set the only one from Kubernetes. With no name, the last set stays until its members have drained.
func (d *Decision) replace(spec *v1alpha1.LoadBalancerServiceSpec, name string, found endpoints, now time.Time) {
	stored := map[netip.AddrPort]v1alpha1.Member{}
	room := v1alpha1.MaxMembers
	for _, set := range spec.MemberSets {
		if !set.FromKubernetes() {
			room -= len(set.Members)
			continue
		}
		for _, m := range set.Members {
			if addr, err := netip.ParseAddr(m.Address); err == nil {
				stored[netip.AddrPortFrom(addr, uint16(m.Port))] = m
			}
		}
	}

	members, leaving := map[netip.AddrPort]v1alpha1.Member{}, Departures{}
	for at, m := range stored {
		until := d.Leaving[at]
		if e, listed := found[at]; listed {
			m.Endpoint, m.Draining = e.name, e.state != ready
			members[at] = m
			continue
		}
		if !m.Draining {
			until = now.Add(linger)
		}
		m.Draining = true
		if now.Before(until) {
			members[at], leaving[at] = m, until
		}
	}
	for _, at := range slices.SortedFunc(maps.Keys(found), netip.AddrPort.Compare) {
		// A terminating pod is listed even if it is new here, as a device may still have it.
		e := found[at]
		if _, known := members[at]; known || e.state == unready {
			continue
		}
		if len(members) >= room {
			d.Status.Problem = problem(reasonTooManyMembers, "one service may have %d members, so no more are added", v1alpha1.MaxMembers)
			break
		}
		members[at] = v1alpha1.Member{Address: at.Addr().String(), Port: int32(at.Port()), Endpoint: e.name, Draining: e.state != ready}
	}

	place := slices.IndexFunc(spec.MemberSets, v1alpha1.MemberSet.FromKubernetes)
	d.Sets = slices.DeleteFunc(slices.Clone(spec.MemberSets), v1alpha1.MemberSet.FromKubernetes)
	d.Leaving = leaving
	if name == "" && len(members) == 0 {
		return
	}
	set := v1alpha1.MemberSet{Name: name}
	if place < 0 {
		place = len(d.Sets)
	} else if name == "" {
		set.Name = spec.MemberSets[place].Name
	}
	for _, at := range slices.SortedFunc(maps.Keys(members), netip.AddrPort.Compare) {
		set.Members = append(set.Members, members[at])
	}
	d.Sets = slices.Insert(d.Sets, place, set)
}
