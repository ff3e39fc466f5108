package e2e

import (
	"errors"
	"slices"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

func TestF21OperatorDisablesAMember(t *testing.T) {
	s := startSite(t, harness.StackOptions{})
	s.publish(t, webApp(t, "/web", 3))
	s.serves(t, "/web")
	task := s.Marathon.Tasks("/web")[0]
	staysDisabled := func(t *testing.T) {
		t.Helper()
		answers(t, s.address("/web"), slices.DeleteFunc(s.Marathon.Tasks("/web"), func(other marathonsim.Task) bool { return other.ID == task.ID }))
		harness.Eventually(t, "the member to show as disabled", func() error {
			shown := map[string]v1alpha1.MemberState{}
			for _, member := range s.service(t, "/web").Status.Devices[0].Members {
				shown[member.TaskID] = member.State
			}
			return errors.Join(s.InStep("/web"), same("members that are not up", shown, map[string]v1alpha1.MemberState{task.ID: v1alpha1.MemberDisabled}))
		})
	}

	step(t, "it stays disabled", func(t *testing.T) {
		s.Pacer.Run(t, "member", "disable", "/web", task.ID)
		staysDisabled(t)
		// The load would catch a member that is enabled for only a moment.
		load := harness.Traffic(t, harness.LoadOptions{Address: mustVirtual(t, s.BigIP, s.path("/web")).Addr})
		harness.Must(t, s.Pacer.WaitVerifies(1))
		s.scale(t, "/web", 4)
		harness.Must(t, s.Pacer.Restart())
		harness.Must(t, s.Pacer.WaitVerifies(1))
		report := load.Stop()
		harness.Must(t, errors.Join(report.Err(), same("requests to the disabled member", report.ByTask[task.ID], 0)))
		staysDisabled(t)
	})

	step(t, "until it is enabled", func(t *testing.T) {
		s.Pacer.Run(t, "member", "enable", "/web", task.ID)
		s.serves(t, "/web")
	})

	step(t, "or its task ends", func(t *testing.T) {
		s.Pacer.Run(t, "member", "disable", "/web", task.ID)
		staysDisabled(t)
		harness.Must(t, s.Marathon.KillTask(task.ID))
		s.follows(t, "/web")
		s.serves(t, "/web")
		harness.Eventually(t, "the drain to go", func() error { return same("drains", len(s.service(t, "/web").Spec.Drain), 0) })
	})
}
