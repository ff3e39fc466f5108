package bigip

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
)

const (
	disableBody = `{"session":"user-disabled"}`
	offlineBody = `{"session":"user-disabled","state":"user-down"}`
)

func switched(state v1alpha1.SwitchState, token string) func(*spec) {
	return func(s *spec) { s.Switch = &v1alpha1.Switch{State: state, Token: token} }
}

func draining(mode v1alpha1.DrainMode, by string) func(*spec) {
	return func(s *spec) { s.Drain = []v1alpha1.Drain{{Token: "t", TaskID: "web.1", Mode: mode, RequestedBy: by}} }
}

func renamed(s *spec) { s.Generated.Name = "renamed" }

// firstMember is the state that the first member has been put in.
func (r *rig) firstMember() string {
	m := r.device.Pools()[0].Members[0]
	return member{session: m.Session, state: m.State}.admin()
}

func TestAMemberThatAPersonTurnedOffStaysOff(t *testing.T) {
	for state, body := range map[string]string{disabled: disableBody, offline: offlineBody} {
		t.Run(state, func(t *testing.T) {
			onEveryDevice(t, func(_ *testing.T, r *rig) {
				r.apply(web())
				r.admin("PATCH", webMemberURL, body)
				for _, step := range []struct {
					name string
					obj  *v1alpha1.LoadBalancerService
				}{
					{"a drain before any verify", web(draining(v1alpha1.DrainOffline, "rollout"))},
					{"leaving the pool", service("web", "10.0.0.1", 80, 2)},
					{"a move", web(renamed)},
					{"another partition", web(func(s *spec) { s.Generated.BigIP.Partition = "other" })},
				} {
					r.apply(step.obj)
					r.restart()
					r.apply(web())
					r.atRest()
					r.equal("after "+step.name, state, r.firstMember())
					r.equal("status after "+step.name,
						[]v1alpha1.MemberStatus{{Member: "10.1.0.1:31000", TaskID: "web.1", State: statusOf[state], ByHand: true}},
						r.try("web").Members)
				}
				r.apply(web(draining(v1alpha1.DrainOffline, v1alpha1.RequestedByOperator)))
				r.apply(web())
				r.equal("after an operator took it over", enabled, r.firstMember())
			})
		})
	}
}

func TestANewTaskOnTheSamePortIsNotTurnedOff(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{})
	r.apply(web())
	r.admin("PATCH", webMemberURL, disableBody)
	r.verify()
	r.try("web")
	r.apply(service("web", "10.0.0.1", 80, 2))
	r.apply(web(func(s *spec) { s.MemberSets[0].Members[0].TaskID = "web.new" }))
	r.equal("state", enabled, r.firstMember())
}

func TestPacerEndsOnlyItsOwnDrains(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{})
	r.apply(web(draining(v1alpha1.DrainDisable, "rollout")))
	r.asFirstRelease()
	r.atRest()
	r.apply(web())
	r.equal("after a drain of the first release", enabled, r.firstMember())

	r.apply(web(draining(v1alpha1.DrainDisable, "rollout")))
	r.admin("PATCH", webMemberURL, offlineBody)
	r.apply(web())
	r.equal("after a person went further", offline, r.firstMember())
}

func TestAVirtualServerThatAPersonDisabledStaysOff(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, r *rig) {
		enable := switched(v1alpha1.SwitchEnabled, "1")
		r.apply(web(enable))
		r.admin("PATCH", webVirtualURL, `{"disabled":true}`)
		r.device.OnChange(func() {
			for _, v := range r.device.Virtuals() {
				if v.Enabled {
					t.Errorf("%s was enabled", v.FullPath)
				}
			}
		})
		r.atRest()
		r.equal("shown after a move", true, r.apply(web(enable, renamed)).Disabled)
		r.device.OnChange(nil)
		r.equal("shown after a new request", false, r.apply(web(switched(v1alpha1.SwitchEnabled, "2"), renamed)).Disabled)
		r.equal("enabled", true, r.virtual().Enabled)
	})
}

func TestTheSwitchWorksWhateverTheSettings(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{})
	disable := switched(v1alpha1.SwitchDisabled, "1")
	r.apply(web())
	r.equal("with refused settings", true, r.refused(web(disable, badProfile), v1alpha1.ReasonRefused, "missing").Disabled)
	r.apply(web(disable))
	for _, edit := range [][2]string{{"PATCH", `{"enabled":true}`}, {"DELETE", ""}} {
		r.admin(edit[0], webVirtualURL, edit[1])
		r.verify()
		r.applyAll()
		r.equal("enabled after "+edit[0], false, r.virtual().Enabled)
	}
	clear(r.objects)
	r.restart()
	r.equal("with a new store", true, r.apply(web()).Disabled)
	r.equal("with no settings", false, r.apply(web(switched(v1alpha1.SwitchEnabled, "2"), func(s *spec) { s.Generated = nil })).Disabled)
}

func TestATemplateTurnsNothingOn(t *testing.T) {
	onEveryDevice(t, func(_ *testing.T, r *rig) {
		shop := func(hosts ...int) *v1alpha1.LoadBalancerService {
			return with(asIApp(service("shop", "10.0.0.1", 80, hosts...)), func(s *spec) { s.Generated.BigIP.IApp.Options["strictUpdates"] = "disabled" })
		}
		r.apply(shop(1))
		r.admin("PATCH", "ltm/pool/~mesos~shop_80.app~shop_80_pool/members/~mesos~10.1.0.1%250:31000", disableBody)
		r.apply(shop(1, 2))
		r.equal("the member", disabled, r.firstMember())

		r.admin("PATCH", "ltm/virtual/~mesos~shop_80.app~shop_80_vs", `{"disabled":true}`)
		r.refused(shop(3), v1alpha1.ReasonDisabled, "pacer service enable")
		r.equal("enabled", false, r.virtual().Enabled)
		r.apply(with(shop(3), switched(v1alpha1.SwitchEnabled, "1")))
		r.equal("served", []int{3}, r.served()["10.0.0.1:80"])
		r.equal("enabled", true, r.virtual().Enabled)
		r.equal("disabled by the switch", true, r.apply(with(shop(3), switched(v1alpha1.SwitchDisabled, "2"))).Disabled)
	})
}

func TestAMemberWhoseNodeIsOffDoesNotServe(t *testing.T) {
	const node = "ltm/node/~mesos~10.1.0.2%250"
	at := netip.MustParseAddr("10.1.0.2")
	for trouble, turnOff := range map[string]func(*rig){
		"disabled":       func(r *rig) { r.admin("PATCH", node, disableBody) },
		"forced offline": func(r *rig) { r.admin("PATCH", node, offlineBody) },
		"down":           func(r *rig) { r.device.SetNodeDown(at, true) },
	} {
		t.Run(trouble, func(t *testing.T) {
			r := newRig(t, bigipsim.Quirks{})
			r.apply(web())
			turnOff(r) // No verify comes between this and the drain.
			report := r.refused(web(draining(v1alpha1.DrainOffline, "rollout")), v1alpha1.ReasonProgressing, "waiting to drain 10.1.0.1")
			r.equal("the old member", enabled, r.firstMember())
			r.equal("up", int32(1), report.Up)
			r.equal("named", true, strings.Contains(list(report.Warnings), "/mesos/10.1.0.2%0 is "+trouble))

			r.admin("PATCH", node, `{"session":"user-enabled","state":"user-up"}`)
			r.device.SetNodeDown(at, false)
			r.must(r.try("web").Err)
			r.equal("the old member, later", offline, r.firstMember())
		})
	}
}

func TestADisabledNodeOutlivesItsMembers(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{})
	r.apply(web())
	r.admin("PATCH", "ltm/node/~mesos~10.1.0.2%250", disableBody)
	r.apply(service("web", "10.0.0.1", 80, 1))
	r.cleanUp()
	r.apply(web())
	r.equal("up with a new task there", int32(1), r.try("web").Up)
}
