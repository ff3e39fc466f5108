package summary

import (
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func TestNamedMembersThatAreNotUpAccountForNone(t *testing.T) {
	device := v1alpha1.DeviceStatus{Up: 2}
	if HasUnnamedMembers([]v1alpha1.DeviceStatus{device}, 2) {
		t.Error("two named members account for two that are up")
	}
	device.Members = []v1alpha1.MemberStatus{{TaskID: "a", State: v1alpha1.MemberChecking}}
	if !HasUnnamedMembers([]v1alpha1.DeviceStatus{device}, 2) {
		t.Error("one named member is being checked, so one of those that are up is unnamed")
	}
}
