package haproxy_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/internal/balancer"
)

func isDown(k *task) []v1alpha1.MemberStatus {
	return []v1alpha1.MemberStatus{{Member: k.at.String(), TaskID: k.id, State: v1alpha1.MemberDown}}
}

func TestAMemberServesOnlyAfterItsFirstCheck(t *testing.T) {
	r := newRig(t)
	good, sick, late := newTask(t, "good"), newTask(t, "sick"), newTask(t, "late")
	sick.sick.Store(true)
	svc := checked(web(t, "shop", good))
	r.apply(svc)
	load := harness.Traffic(t, harness.LoadOptions{Address: addressOf(svc), Fresh: 2, Interval: time.Millisecond})

	svc.Members = members(good, sick)
	report := r.apply(svc)
	expect(t, "members", report.Members, isDown(sick))
	expect(t, "up and total", []int32{report.Up, report.Total}, []int32{1, 2})

	// A reload does not forget that it is down, and the last good member leaves only once another serves.
	r.apply(web(t, "other"))
	svc.Members = members(sick, late)
	r.apply(svc)
	expect(t, "answers", spread(t, 4, urlOf(svc)), map[string]int{"late": 4})
	harness.Must(t, load.Stop().Err())
}

func TestALaterApplyMakesUpForAMissedFirstCheck(t *testing.T) {
	r := newRig(t)
	a, b := newTask(t, "a"), newTask(t, "b")
	svc := checked(web(t, "shop", a))
	r.apply(svc)

	// An earlier Apply, or an earlier run, turned the check on after its turn had passed.
	path := "shop/" + conf.ServerName(b.at)
	harness.Must(t, r.client.Run(t.Context(), fmt.Sprintf("add server %s %s check inter 600s", path, b.at)))
	time.Sleep(100 * time.Millisecond)
	harness.Must(t, r.client.Run(t.Context(), "enable health "+path, "set server "+path+" state drain"))

	svc.Members = members(a, b)
	expect(t, "up", r.apply(svc).Up, 2)
}

func TestAReloadAdmitsNoMemberUnchecked(t *testing.T) {
	r := newRig(t)
	good, slow := newTask(t, "good"), newTask(t, "slow")
	slow.stalled.Store(true)
	svc := checked(web(t, "shop", good))
	r.apply(svc)
	svc.Members = members(good, slow)
	r.want(svc)
	r.Apply(t.Context(), "shop", "test")
	r.apply(web(t, "other"))
	expect(t, "answers during the first check", spread(t, 4, urlOf(svc)), map[string]int{"good": 4})
	slow.stalled.Store(false)
	harness.Eventually(t, "the first check", func() error { return same(r.server(slow).Probed, true) })
	harness.Must(t, r.Verify(t.Context()))
	expect(t, "whom the pending change admits", r.Check("shop").Pending[0].Admits, slow.at.String())
	expect(t, "up after it", r.apply(svc).Up, 2)

	// A new name does not forget that a member is down.
	sick := newTask(t, "sick")
	sick.sick.Store(true)
	svc.Members = members(good, sick)
	r.apply(svc)
	sick.stalled.Store(true)
	svc.Settings.Name = "renamed"
	r.want(svc)
	harness.Must(t, r.Apply(t.Context(), "shop", "test").Err)
	expect(t, "answers under the new name", spread(t, 4, urlOf(svc)), map[string]int{"good": 4})
}

func TestAFailedFirstCheckCountsAfterAReload(t *testing.T) {
	for _, then := range []string{"an apply", "another reload", "a reload while paused", "a drain that is called off"} {
		t.Run("then "+then, func(t *testing.T) {
			r := newRig(t)
			good, sick := newTask(t, "good"), newTask(t, "sick")
			svc := checked(web(t, "shop", good))
			r.apply(svc)

			r.addAndFailAfterAReload(t, svc, good, sick)
			switch then {
			case "another reload", "a reload while paused":
				svc.Paused = then == "a reload while paused"
				r.want(svc)
				r.apply(web(t, "another"))
			case "a drain that is called off":
				member(svc, sick).Drain = v1alpha1.DrainDisable
				r.apply(svc)
			}
			expect(t, "answers meanwhile", spread(t, 4, urlOf(svc)), map[string]int{"good": 4})

			svc.Paused, member(svc, sick).Drain = false, ""
			expect(t, "members", r.apply(svc).Members, isDown(sick))
			expect(t, "answers", spread(t, 4, urlOf(svc)), map[string]int{"good": 4})
		})
	}
}

func TestFirstChecksThatFailDuringAnApplyAdmitNobody(t *testing.T) {
	r := newRig(t)
	tasks := []*task{newTask(t, "good")}
	svc := checked(web(t, "shop", tasks...))
	r.apply(svc)
	for i := range 6 {
		sick := newTask(t, fmt.Sprint("sick-", i))
		sick.sick.Store(true)
		sick.stalled.Store(true)
		tasks = append(tasks, sick)
	}
	svc.Members = members(tasks...)
	r.want(svc)
	harness.Must(t, r.Apply(t.Context(), "shop", "test").Err)
	r.apply(web(t, "other"))

	go func() {
		for _, sick := range tasks[1:] {
			time.Sleep(3 * time.Millisecond)
			sick.stalled.Store(false)
		}
	}()
	expect(t, "up", r.settle("shop").Up, 1)
	expect(t, "answers", spread(t, 14, urlOf(svc)), map[string]int{"good": 14})
}

func TestAReloadForAnotherServiceAdmitsNoNewMember(t *testing.T) {
	r := newRig(t)
	good, slow := newTask(t, "good"), newTask(t, "slow")
	svc := checked(web(t, "shop", good))
	r.apply(svc)

	slow.stalled.Store(true)
	svc.Members, svc.Settings.Listener.ConnectionLimit = members(good, slow), 100
	r.want(svc)
	r.apply(web(t, "other"))
	expect(t, "answers before the first check", spread(t, 4, urlOf(svc)), map[string]int{"good": 4})
	slow.stalled.Store(false)
	expect(t, "up after it", r.apply(svc).Up, 2)
}

func TestAMemberThatWasOfflineIsCheckedAgain(t *testing.T) {
	for name, meanwhile := range map[string]func(*rig){
		"at once": func(*rig) {}, "after a reload": func(r *rig) { r.apply(web(r.t, "other")) }, "after a restart": (*rig).restart,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			cured, fallen := newTask(t, "cured"), newTask(t, "fallen")
			cured.sick.Store(true)
			svc := checked(web(t, "shop", cured, fallen))
			expect(t, "members", r.apply(svc).Members, isDown(cured))
			member(svc, cured).Drain, member(svc, fallen).Drain = v1alpha1.DrainOffline, v1alpha1.DrainOffline
			r.apply(svc)

			cured.sick.Store(false)
			fallen.sick.Store(true)
			meanwhile(r)
			svc.Members = members(cured, fallen)
			expect(t, "members", r.apply(svc).Members, isDown(fallen))
			expect(t, "answers", spread(t, 4, urlOf(svc)), map[string]int{"cured": 4})
		})
	}
}

func TestAMemberWithConnectionsReturnsAsItIs(t *testing.T) {
	r := newRig(t)
	a := newTask(t, "a")
	svc := checked(web(t, "shop", a))
	r.apply(svc)
	finish := a.hold(t, urlOf(svc))
	member(svc, a).Drain = v1alpha1.DrainOffline
	r.apply(svc)

	a.stalled.Store(true)
	member(svc, a).Drain = ""
	expect(t, "up", r.apply(svc).Up, 1)
	expect(t, "the answer", get(t, urlOf(svc)), "a")
	finish()
}

func sticky(svc *balancer.Service) *balancer.Service {
	svc.Settings.Stickiness = &v1alpha1.Stickiness{Type: v1alpha1.StickyCookie}
	return svc
}

func TestAStickyMemberThatFailedItsCheckGetsNoNewClient(t *testing.T) {
	for _, drain := range []v1alpha1.DrainMode{v1alpha1.DrainDisable, v1alpha1.DrainOffline} {
		t.Run(string(drain), func(t *testing.T) {
			r := newRig(t)
			a, b := newTask(t, "a"), newTask(t, "b")
			svc := sticky(checked(web(t, "shop", a)))
			r.apply(svc)
			cookie, _, _ := strings.Cut(fetch(t, urlOf(svc)).header.Get("Set-Cookie"), ";")
			svc.Members = members(a, b)
			member(svc, a).Drain = v1alpha1.DrainDisable
			r.apply(svc)
			a.sick.Store(true)
			r.apply(web(t, "other")) // A reload brings the next check forward.
			harness.Eventually(t, "a failed check", func() error { return same(r.server(a).Passed, false) })
			a.sick.Store(false)
			finish := a.hold(t, urlOf(svc), "Cookie", cookie)
			member(svc, a).Drain = drain
			r.apply(svc)

			member(svc, a).Drain = ""
			r.want(svc)
			for range 2 {
				expect(t, "its state", r.Apply(t.Context(), "shop", "test").Members[0].State, v1alpha1.MemberChecking)
				expect(t, "new clients", spread(t, 4, urlOf(svc)), map[string]int{"b": 4})
				expect(t, "its own client", get(t, urlOf(svc), "Cookie", cookie), "a")
			}
			finish()
			r.apply(web(t, "another"))
			expect(t, "up once a check has passed", r.apply(svc).Up, 2)
		})
	}
}

func TestAStickyMemberThatFailedItsFirstCheckInAPauseGetsNoClient(t *testing.T) {
	r := newRig(t)
	good, sick := newTask(t, "good"), newTask(t, "sick")
	svc := sticky(checked(web(t, "shop", good)))
	r.apply(svc)
	r.addAndFailAfterAReload(t, svc, good, sick)
	sick.stalled.Store(true)
	svc.Paused = true
	r.want(svc)
	r.apply(web(t, "another"))

	svc.Paused = false
	r.want(svc)
	harness.Must(t, r.Apply(t.Context(), "shop", "test").Err)
	expect(t, "answers", spread(t, 4, urlOf(svc)), map[string]int{"good": 4})
}

func TestAReloadHoldsBackNoMemberThatIsOnlyKept(t *testing.T) {
	r := newRig(t)
	a, b := newTask(t, "a"), newTask(t, "b")
	svc := checked(web(t, "shop", a, b))
	r.apply(svc)
	harness.Must(t, r.client.Run(t.Context(), "set server shop/"+conf.ServerName(b.at)+" state maint", "del server shop/"+conf.ServerName(b.at)))
	svc.Members, svc.KeepMembers, svc.Settings.Listener.ConnectionLimit = nil, true, 100
	r.want(svc)
	r.apply(web(t, "other"))
	harness.Eventually(t, "both to be up", func() error { return same(r.settle("shop").Up, 2) })
}

// addAndFailAfterAReload adds sick to the service, whose first check answers, and fails, only after a reload.
func (r *rig) addAndFailAfterAReload(t *testing.T, svc *balancer.Service, good, sick *task) {
	t.Helper()
	sick.sick.Store(true)
	sick.stalled.Store(true)
	svc.Members = members(good, sick)
	r.want(svc)
	harness.Must(t, r.Apply(t.Context(), "shop", "test").Err)
	r.apply(web(t, "other"))
	sick.stalled.Store(false)
	harness.Eventually(t, "the first check", func() error { return same(r.server(sick).Probed, true) })
}
