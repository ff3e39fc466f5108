package services

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
)

// keepGuards gives each merged set the guards that its members name, and marks the members that have taken over an address.
func (m *merge) keepGuards(stored, now []v1alpha1.MemberSet) {
	known := map[string]v1alpha1.GuardSet{}
	for _, set := range slices.Concat(stored, now) {
		for _, guards := range set.Guards {
			known[guards.ID] = guards
		}
	}
	byEndpoint := make(map[netip.AddrPort]v1alpha1.Member, len(m.before))
	for _, member := range m.before {
		byEndpoint[endpointOf(member)] = member
	}
	for _, set := range appSets(m.sets) {
		set.Guards = nil
		for j := range set.Members {
			member := &set.Members[j]
			// A task's definition never changes, but Marathon may fail to give it.
			member.Guards = cmp.Or(member.Guards, m.before[member.TaskID].Guards)
			if member.Guards == "" {
				continue
			}
			if last, ok := byEndpoint[endpointOf(*member)]; ok {
				member.Successor = last.Successor || (last.TaskID != member.TaskID && last.Guards != member.Guards)
			}
			guards, ok := known[member.Guards]
			if ok && !slices.ContainsFunc(set.Guards, func(g v1alpha1.GuardSet) bool { return g.ID == guards.ID }) {
				set.Guards = append(set.Guards, guards)
			}
		}
	}
}

// checkDeclared reports declared settings that lack a guard of the labels, since no new task can then join.
func (d *Decision) checkDeclared(want *labels.Service) {
	declared := d.Spec.Declared
	if declared == nil || namesMembers(&d.Spec) {
		return
	}
	unmet := v1alpha1.Unmet(want.Guards, declared.Guards())
	if declared.Listener == nil && len(declared.Routes) == 0 {
		unmet = slices.DeleteFunc(unmet, func(g v1alpha1.Guard) bool { return g.Kind != v1alpha1.GuardUnsupported })
	}
	if len(unmet) > 0 {
		d.block(v1alpha1.ReasonGuardNotInForce, "the labels ask for a guard that spec.declared does not give (%s), so no new task joins",
			v1alpha1.DescribeGuards(unmet))
	}
}
