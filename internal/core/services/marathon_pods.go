package services

import (
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// ReasonPodsUnread is the problem of a service whose Marathon pod is unknown, as pods cannot be listed.
const ReasonPodsUnread = "PodsUnread"

// podUnknown reports whether an object's labels or members are those of a Marathon pod that may only be out of sight.
func (f *Facts) podUnknown(spec *v1alpha1.LoadBalancerServiceSpec) bool {
	if f.cache.PodSight() == workload.PodsListed {
		return false
	}
	unseen := func(key string) bool { return len(f.Group(key).apps) == 0 && !f.cache.AppEnded(workload.AppID(key)) }
	if spec.Source != nil && spec.Source.Pod && unseen(spec.Source.Group) {
		return true
	}
	from := spec.MembersFrom()
	ofPod := func(m v1alpha1.Member) bool { return workload.PodInstanceOf(m.TaskID) != "" }
	return from != nil && unseen(from.App) && slices.ContainsFunc(appMembers(spec.MemberSets), ofPod)
}

// mayBeUnreadPod is for an orphan, whose mark does not say if it was a pod's. If pods stay unread, pacer release retires it.
func (f *Facts) mayBeUnreadPod(key string) bool {
	return f.cache.PodSight() == workload.PodsUnread && len(f.Group(key).apps) == 0 && !f.cache.GroupEnded(key)
}
