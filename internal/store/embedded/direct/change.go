package direct

import (
	"reflect"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// change is one write, cut down to what decides whether it is valid and which fields it takes.
type change struct {
	manager, subresource string
	// before is nil for a new service.
	before, after *service
}

// differences leaves out of two specs what they have in common. That is sound
// while the schema ties no field of a spec to another, which a test checks.
func differences(before, after v1alpha1.LoadBalancerServiceSpec) (_, _ v1alpha1.LoadBalancerServiceSpec) {
	before.MemberSets, after.MemberSets = slices.Clone(before.MemberSets), slices.Clone(after.MemberSets)
	for i := range after.MemberSets {
		next := &after.MemberSets[i]
		if j := slices.IndexFunc(before.MemberSets, func(set v1alpha1.MemberSet) bool { return set.Name == next.Name }); j >= 0 {
			old := &before.MemberSets[j]
			old.Members, next.Members = standIns(old.Members, next.Members)
		}
	}
	old, next := reflect.ValueOf(&before).Elem(), reflect.ValueOf(&after).Elem()
	for i := range old.NumField() {
		if reflect.DeepEqual(old.Field(i).Interface(), next.Field(i).Interface()) {
			old.Field(i).SetZero()
			next.Field(i).SetZero()
		}
	}
	return before, after
}

// standIns returns two short lists that differ if the given ones do. The second has every member that is new.
// A list is owned as a whole, and its members are validated one by one, so nothing else about it counts but its length.
func standIns(before, after []v1alpha1.Member) (_, _ []v1alpha1.Member) {
	if len(before) == 0 || len(after) == 0 || len(after) > v1alpha1.MaxMembers {
		return before, after
	}
	if slices.Equal(before, after) {
		return before[:1], after[:1]
	}
	known := make(map[v1alpha1.Member]bool, len(before))
	for _, m := range before {
		known[m] = true
	}
	added := slices.DeleteFunc(slices.Clone(after), func(m v1alpha1.Member) bool { return known[m] })
	if len(added) == 0 {
		return before[:1], []v1alpha1.Member{before[0], before[0]}
	}
	return before[:1], added
}
