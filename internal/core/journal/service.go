package journal

import (
	"cmp"
	"fmt"
	"net"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

type serviceSpec = v1alpha1.LoadBalancerServiceSpec

func (n *notes) serviceSpec(old, svc *v1alpha1.LoadBalancerService) {
	before, after := &serviceSpec{}, &svc.Spec
	if old != nil {
		before = &old.Spec
	}
	wasAbsent, isAbsent := before.State == v1alpha1.StateAbsent, after.State == v1alpha1.StateAbsent
	switch {
	case isAbsent && !wasAbsent:
		n.add(Removed, "retired, to be taken off the devices", n.fromMarathon("no app asks for it any more"))
	case old == nil || wasAbsent && !isAbsent:
		n.add(Created, arrival(after), "")
	}
	if old != nil {
		n.settings(before, after)
	}
	left := n.members(before, after, svc.Annotations[v1alpha1.EventTimeAnnotation] != "")
	n.drains(before, after, left)
	n.shares(before, after)
	n.pause(before.Paused, after.Paused)
	n.turn(before.Switch, after.Switch)
}

func (n *notes) fromMarathon(why string) string {
	if n.author != Marathon {
		return ""
	}
	return why
}

func arrival(spec *serviceSpec) string {
	settings := cmp.Or(spec.Settings(), spec.Generated)
	switch {
	case settings == nil:
		return "new, with no usable settings"
	case settings.Listener == nil:
		return "new, with no listener"
	case settings.Listener.Address == "":
		return fmt.Sprintf("new, on port %d", settings.Listener.Port)
	}
	return "new, on " + endpoint(settings.Listener.Address, settings.Listener.Port)
}

func endpoint(address string, port int32) string {
	return net.JoinHostPort(address, strconv.Itoa(int(port)))
}

func (n *notes) settings(before, after *serviceSpec) {
	switch {
	case before.Declared == nil && after.Declared != nil:
		n.addClauses(Settings, append(clauses{"declared settings now apply"}, differences(before.Generated, after.Declared)...), "")
	case before.Declared != nil && after.Declared == nil:
		n.addClauses(Settings, append(clauses{"declared settings withdrawn"}, differences(before.Declared, after.Generated)...), "")
	default:
		n.addClauses(Settings, differences(before.Declared, after.Declared), "")
	}
	why := n.fromMarathon("the app's definition changed")
	if after.Settings() != after.Generated {
		why = "only asked for by the labels, and not in force"
	}
	n.addClauses(Settings, differences(before.Generated, after.Generated), why)
	switch {
	case ptr.Equal(before.Address, after.Address):
	case after.Address == nil:
		n.add(Settings, "gave back the address "+before.Address.Address, "")
	default:
		n.add(Settings, fmt.Sprintf("got the address %s from the pool %s", after.Address.Address, after.Address.Pool), "")
	}
}

// members returns those that left.
func (n *notes) members(before, after *serviceSpec, announced bool) (left []v1alpha1.Member) {
	var came []v1alpha1.Member
	for _, name := range setNames(before, after) {
		was, is := differing(setOf(before, name).Members, setOf(after, name).Members)
		left, came = append(left, was...), append(came, is...)
	}
	type identity struct {
		address, task string
		port          int32
	}
	identify := func(m v1alpha1.Member) identity { return identity{m.Address, m.TaskID, m.Port} }
	earlier := make(map[identity]v1alpha1.Member, len(left))
	for _, m := range left {
		earlier[identify(m)] = m
	}
	var added, removed, failing, passing, withdrawn []string
	for _, m := range came {
		was, stayed := earlier[identify(m)]
		delete(earlier, identify(m))
		switch {
		case !stayed:
			added = append(added, endpoint(m.Address, m.Port))
		case m.Draining && !was.Draining, m.Superseded && !was.Superseded:
			withdrawn = append(withdrawn, endpoint(m.Address, m.Port))
		case m.Unhealthy && !was.Unhealthy:
			failing = append(failing, endpoint(m.Address, m.Port))
		case was.Unhealthy && !m.Unhealthy:
			passing = append(passing, endpoint(m.Address, m.Port))
		}
	}
	left = slices.DeleteFunc(left, func(m v1alpha1.Member) bool {
		_, gone := earlier[identify(m)]
		return !gone
	})
	for _, m := range left {
		removed = append(removed, endpoint(m.Address, m.Port))
	}
	var membership, health clauses
	membership.list("added", added)
	membership.list("removed", removed)
	membership.list("draining", withdrawn)
	why := "found in a listing"
	if announced {
		why = "tasks changed"
	}
	n.addClauses(Members, membership, n.fromMarathon(why))
	health.list("health check fails for", failing)
	health.list("health check passes again for", passing)
	n.addClauses(Health, health, "")
	return left
}

// differing walks two lists together and leaves out what is alike, so that one change in a large service costs little.
// Lists in another order only make it return more.
func differing(before, after []v1alpha1.Member) (was, is []v1alpha1.Member) {
	for len(before) > 0 && len(after) > 0 {
		switch {
		case before[0] == after[0]:
			before, after = before[1:], after[1:]
		case before[0].Address < after[0].Address || before[0].Address == after[0].Address && before[0].Port < after[0].Port:
			was, before = append(was, before[0]), before[1:]
		default:
			is, after = append(is, after[0]), after[1:]
		}
	}
	return append(was, before...), append(is, after...)
}

func setNames(before, after *serviceSpec) (names []string) {
	for _, set := range slices.Concat(before.MemberSets, after.MemberSets) {
		if !slices.Contains(names, set.Name) {
			names = append(names, set.Name)
		}
	}
	return names
}

func setOf(spec *serviceSpec, name string) v1alpha1.MemberSet {
	for _, set := range spec.MemberSets {
		if set.Name == name {
			return set
		}
	}
	return v1alpha1.MemberSet{}
}

// drains says nothing of a drain that ends because its member has left.
func (n *notes) drains(before, after *serviceSpec, left []v1alpha1.Member) {
	began, ended := onlyIn(after.Drain, before.Drain), onlyIn(before.Drain, after.Drain)
	if len(began)+len(ended) == 0 {
		return
	}
	gone, addresses := map[string]bool{}, map[string]string{}
	for _, m := range left {
		gone[endpoint(m.Address, m.Port)] = true
	}
	for _, set := range slices.Concat(before.MemberSets, after.MemberSets) {
		for _, m := range set.Members {
			if m.TaskID != "" {
				addresses[m.TaskID] = endpoint(m.Address, m.Port)
			}
		}
	}
	target := func(d v1alpha1.Drain) string { return cmp.Or(addresses[d.TaskID], d.TaskID, d.Member) }
	for _, d := range began {
		gone[target(d)] = true // A new request has replaced the old.
	}
	ended = slices.DeleteFunc(ended, func(d v1alpha1.Drain) bool { return gone[target(d)] })
	note := func(verb string, drains []v1alpha1.Drain, why string) {
		var targets []string
		for _, d := range drains {
			targets = append(targets, target(d))
		}
		var what clauses
		what.list(verb, targets)
		entry := Entry{Kind: Drain, What: what.String(), Why: why}
		if requester := drains[0].RequestedBy; n.author.Own && n.author != Marathon && requester != v1alpha1.RequestedByOperator {
			entry.Who = requester
		}
		n.entries = append(n.entries, entry)
	}
	if len(began) > 0 {
		note("draining", began, began[0].Reason)
	}
	if len(ended) > 0 {
		note("no longer draining", ended, "")
	}
}

func onlyIn(these, others []v1alpha1.Drain) (only []v1alpha1.Drain) {
	type request struct{ token, task, member string }
	known := make(map[request]bool, len(others))
	for _, d := range others {
		known[request{d.Token, d.TaskID, d.Member}] = true
	}
	for _, d := range these {
		if !known[request{d.Token, d.TaskID, d.Member}] {
			only = append(only, d)
		}
	}
	return only
}

func (n *notes) shares(before, after *serviceSpec) {
	var weights []string
	changed := false
	for _, set := range after.MemberSets {
		changed = changed || !ptr.Equal(set.Weight, setOf(before, set.Name).Weight)
		if set.Weight != nil {
			weights = append(weights, fmt.Sprintf("%s gets %d%%", set.Name, *set.Weight))
		}
	}
	if changed {
		n.add(Traffic, cmp.Or(strings.Join(weights, ", "), "every member counts the same again"), "")
	}
	switch was, is := before.Side(), after.Side(); {
	case reflect.DeepEqual(was, is):
	case is == nil:
		n.add(Traffic, fmt.Sprintf("the Kubernetes Service %s/%s is no longer used", was.Namespace, was.Service), "")
	default:
		n.add(Traffic, fmt.Sprintf("the Kubernetes Service %s/%s gets %d%%", is.Namespace, is.Service, is.Percent), "")
	}
}

func (n *notes) turn(before, after *v1alpha1.Switch) {
	switch {
	case after.Disables() && !before.Disables():
		n.add(Drain, "disabled the service", after.Reason)
	case after.Enables() && (!before.Enables() || before.Token != after.Token):
		n.add(Drain, "enabled the service", after.Reason)
	case after == nil && before.Disables():
		n.add(Drain, "withdrew the switch that kept the service off", "")
	}
}
