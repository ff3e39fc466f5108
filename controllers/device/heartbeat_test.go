package device

import (
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func TestAMemberIsSilentOnceItsHeartbeatStops(t *testing.T) {
	member, central := &v1alpha1.LoadBalancer{}, &v1alpha1.LoadBalancer{}
	member.UID, central.UID = "member", "central"
	member.Labels = map[string]string{v1alpha1.FleetLabel: "true"}
	member.Status.Reachable = true
	const wrongClock = -3 * time.Hour
	now, listener, beats := time.Now(), heartbeats{}, 0
	pass := func(d time.Duration, alive bool) {
		for end := now.Add(d); now.Before(end); now = now.Add(time.Second) {
			if before := member.Status.Heartbeat; alive {
				if beat(&member.Status, now.Add(wrongClock)); member.Status.Heartbeat != before {
					beats++
				}
			}
			listener.judge(member, now)
			listener.judge(central, now)
		}
	}

	pass(10*time.Minute, true)
	if member.Silent() || beats != 40 {
		t.Fatalf("after ten minutes: silent %t, with %d heartbeats; want false, with 40", member.Silent(), beats)
	}
	pass(40*time.Second, false)
	if member.Silent() {
		t.Fatal("silent after 40 s")
	}
	pass(20*time.Second, false)
	if !member.Silent() || member.Status.Reachable || central.Silent() {
		t.Fatalf("after a minute, the member has %+v and the central device %+v", member.Status, central.Status)
	}
}
