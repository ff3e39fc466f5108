package summary

import (
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func TestAMemberIsUnusedOnlyIfTheDeviceSaysSo(t *testing.T) {
	listing := func(state v1alpha1.MemberState, connections *int64) v1alpha1.DeviceStatus {
		listed := v1alpha1.MemberStatus{Member: "[fd00::1]:80", State: state, Connections: connections}
		return v1alpha1.DeviceStatus{Total: 2, Up: 1, Members: []v1alpha1.MemberStatus{listed}}
	}
	down := func(taskID string) v1alpha1.DeviceStatus {
		return v1alpha1.DeviceStatus{Total: 2, Members: []v1alpha1.MemberStatus{{TaskID: taskID, State: v1alpha1.MemberDown}}}
	}
	for name, c := range map[string]struct {
		report v1alpha1.DeviceStatus
		want   Use
	}{
		"up":                      {v1alpha1.DeviceStatus{Total: 1, Up: 1}, InUse},
		"an empty pool":           {v1alpha1.DeviceStatus{}, Unused},
		"down":                    {listing(v1alpha1.MemberDown, nil), Unused},
		"down, by its task":       {down("web.1"), Unused},
		"past the end of a list":  {down("web.2"), MayBeUsed},
		"down with a connection":  {listing(v1alpha1.MemberDown, new(int64(1))), MayBeUsed},
		"about to be added":       {listing(v1alpha1.MemberMissing, nil), MayBeUsed},
		"being checked":           {listing(v1alpha1.MemberChecking, nil), MayBeUsed},
		"offline and not counted": {listing(v1alpha1.MemberOffline, nil), MayBeUsed},
		"offline and idle":        {listing(v1alpha1.MemberOffline, new(int64)), Unused},
	} {
		if got := UseOf(&c.report, v1alpha1.Member{Address: "fd00::1", Port: 80, TaskID: "web.1"}); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
