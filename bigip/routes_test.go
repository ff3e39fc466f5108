package bigip

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
)

func TestRoutesShareAListenerThatGoesWithTheLast(t *testing.T) {
	onEachDevice(t, func(r *rig) {
		r.want(routed("shop", "shop.test", "www.test"), routed("cart", "shop.test/cart"), routed("deep", "shop.test/cart/v2/", "solo/v1"),
			routed("wild", "*.test"), from(routed("admin", "shop.test/admin"), "192.0.2.0/24", "203.0.113.7/32", "192.0.2.128/25"),
			changed(routed("api"), func(s *v1alpha1.Settings) {
				s.Routes = []v1alpha1.Route{
					{Host: "shop.test", Path: "/api"}, {Host: "shop.test", Path: "/any", IgnoreCase: true}, {Host: "www.test", HostPort: 81},
					{Host: "*", Path: `/[exit]"$x,y`},
				}
			}))
		r.applyAll()
		r.answers(map[string]string{
			"shop.test/": "shop", "SHOP.test:80/x": "shop", "shop.test/cart": "cart", "shop.test/cart/1?a=b": "cart", "shop.test/cartoon": "shop",
			"shop.test/Cart": "shop", "shop.test/cart/v2": "deep", "shop.test/apix": "api", "shop.test/ANY": "api", "a.b.test/cart": "wild",
			"solo/v1/../x": turnedAway, "solo/v1/%2E%2e/x": turnedAway, "solo/v1/": "deep", "shop.test/cart/a..b": "cart", "www.test/a/../b": "shop",
			"www.test:81/": "api", "www.test:82/": "shop", "test/": turnedAway, "else.example/cart": turnedAway,
			"shop.test/admin": turnedAway, "shop.test/admin from 192.0.2.1": "admin", "shop.test/admin from 203.0.113.7": "admin",
		})
		r.equal("listeners", 1, len(r.device.Virtuals()))
		r.equal("addresses", []string{"10.0.0.9:80"}, r.driver.Check("cart").Addresses)
		r.equal("unclaimed", []string(nil), r.driver.Survey().Unclaimed)
		r.atRest()

		r.apply(with(routed("cart", "shop.test/cart"), func(s *spec) { s.MemberSets[0].Members[0].Port++ }))
		r.equal("writes for a task", []string{"POST ltm/pool/~mesos~cart/members", "DELETE ltm/pool/~mesos~cart/members/~mesos~10.1.0.1%250:31000"},
			r.writes())
		r.retire("cart")
		r.applyAll()
		r.answers(map[string]string{"shop.test/cart": "shop", "shop.test/cart/v2": "deep"})
		r.retireAll()
	})
}

func TestTheHolderKeepsItsRouteWithoutTheStore(t *testing.T) {
	onEachDevice(t, func(r *rig) {
		r.apply(routed("shop", "shop.test"))
		r.apply(routed("zebra", "shop.test/cart"))
		r.loseStore()
		thief := routed("aardvark", "shop.test/cart", "shop.test/own")
		thief.Spec.Generated.Routes[0].PathType = v1alpha1.PathPrefix
		r.refused(thief, v1alpha1.ReasonConflict, "goes to service zebra")
		r.apply(routed("new", "new.test"))
		r.answers(map[string]string{"shop.test/": "shop", "shop.test/cart": "zebra", "shop.test/own": "shop", "new.test/": "new"})

		report := r.apply(with(routed("zebra"), func(s *spec) { s.Generated = nil }))
		r.equal("addresses with no settings", []string{"10.0.0.9:80"}, report.Addresses)
		r.always([]string{"shop.test/cart"}, []string{"zebra", "aardvark"}, func() {
			r.retire("zebra")
			r.must(r.try("zebra").Err)
		})
		r.answers(map[string]string{"shop.test/cart": "aardvark", "shop.test/own": "aardvark"})
	})
}

func TestServicesSwapRoutesAndHandThemOver(t *testing.T) {
	onEachDevice(t, func(r *rig) {
		r.apply(routed("a", "a.test"))
		r.apply(routed("b", "b.test"))
		r.always([]string{"a.test/"}, []string{"a", "b", "c"}, func() {
			r.want(routed("a", "b.test"), routed("b", "a.test"))
			r.applyAll()
			r.answers(map[string]string{"a.test/": "b", "b.test/": "a"})
			r.retire("b")
			r.want(routed("c", "a.test"))
			r.applyAll()
		})
		r.answers(map[string]string{"a.test/": "c"})

		r.refused(routed("d", "a.test"), v1alpha1.ReasonConflict, "goes to service c")
		r.refused(routed("c", "b.test"), v1alpha1.ReasonConflict, "goes to service a")
		r.refused(routed("d", "a.test"), v1alpha1.ReasonConflict, "goes to service c")
	})
}

func TestConflictingTermsHurtOnlyTheNewcomer(t *testing.T) {
	onEachDevice(t, func(r *rig) {
		r.must(r.device.AddRule("/Common/waf", "when HTTP_REQUEST {}"))
		r.apply(routed("shop", "shop.test"))
		before := r.device.Dump("ltm/virtual")
		for term, change := range map[string]func(*v1alpha1.Settings){
			"TLS":                func(s *v1alpha1.Settings) { s.Listener.TLS = &v1alpha1.TLS{Profile: "/Common/clientssl"} },
			"VLANs":              func(s *v1alpha1.Settings) { s.Listener.VLANs = []v1alpha1.Path{"/Common/internal"} },
			"iRules":             func(s *v1alpha1.Settings) { s.BigIP.IRules = []v1alpha1.Path{"/Common/waf"} },
			"persistence":        func(s *v1alpha1.Settings) { s.Stickiness = &v1alpha1.Stickiness{Type: v1alpha1.StickyCookie} },
			"connection limit":   func(s *v1alpha1.Settings) { s.Listener.ConnectionLimit = 10 },
			"SNAT pool":          func(s *v1alpha1.Settings) { s.Listener.SNATPool = "/Common/snat" },
			"server SSL profile": func(s *v1alpha1.Settings) { s.BigIP.ServerTLSProfile = "/Common/serverssl" },
		} {
			r.refused(changed(routed("api", "shop.test/api"), change), v1alpha1.ReasonConflict, "must agree on its "+term+": service shop")
			r.answers(map[string]string{"shop.test/": "shop", "shop.test/api": "shop"})
		}
		r.equal("the virtual server", before, r.device.Dump("ltm/virtual"))
		r.refused(changed(routed("far", "shop.test/far"), func(s *v1alpha1.Settings) { s.BigIP.Partition = "other" }),
			v1alpha1.ReasonConflict, "partition")
		r.answers(map[string]string{"shop.test/far": "shop"})
		r.retire("far")
		r.must(r.try("far").Err)
		r.refused(from(service("own", front, 80, 1), "192.0.2.0/24"), v1alpha1.ReasonConflict, "is shared")
		r.retire("own")

		guarded := func(s *v1alpha1.Settings) { s.BigIP.IRules = []v1alpha1.Path{"/Common/waf"} }
		r.apply(routed("api", "shop.test/api"))
		r.refused(changed(routed("api", "shop.test/api"), guarded), v1alpha1.ReasonConflict, "iRules")
		r.answers(map[string]string{"shop.test/api": "api", "shop.test/far": "shop"})
		r.apply(changed(routed("shop", "shop.test"), guarded))
		r.equal("iRules once all ask", []string{"/Common/waf"}, r.virtual().Rules)
		r.refused(routed("shop", "shop.test"), v1alpha1.ReasonConflict, "iRules")
		r.equal("iRules while one asks", []string{"/Common/waf"}, r.virtual().Rules)
		r.retireAll()
	})
}

func TestARefusedNewcomerTakesNoRequestFromALiveApp(t *testing.T) {
	onEachDevice(t, func(r *rig) {
		limited := func(routes ...string) *v1alpha1.LoadBalancerService {
			return changed(routed("new", routes...), func(s *v1alpha1.Settings) { s.Listener.ConnectionLimit = 10 })
		}
		r.apply(routed("shop"))
		r.always([]string{"shop.test/api"}, []string{"shop"}, func() {
			r.refused(limited("shop.test/api"), v1alpha1.ReasonConflict, "does not share it")
			r.apply(routed("shop", "shop.test", "*.test/docs"))
			r.refused(limited("shop.test/api", "a.test", "own.example/api"), v1alpha1.ReasonConflict, "connection limit")
		})
		r.apply(routed("late", "own.example"))
		r.answers(map[string]string{"a.test/docs": "shop", "own.example/": "late", "own.example/api": turnedAway})

		r.apply(routed("new", "shop.test/api"))
		r.refused(limited("shop.test/api"), v1alpha1.ReasonConflict, "connection limit")
		r.answers(map[string]string{"shop.test/api": "new"})
	})
}

func TestWhatTheDeviceRefusesHurtsOnlyItsService(t *testing.T) {
	onEachDevice(t, func(r *rig) {
		r.refused(changed(routed("first", "s1.test/first"), func(s *v1alpha1.Settings) { s.BigIP.IRules = []v1alpha1.Path{"/Common/missing"} }),
			v1alpha1.ReasonRefused, "/Common/missing")
		for i := range 8 {
			r.want(routed(fmt.Sprint("s", i), fmt.Sprintf("s%d.test", i)))
		}
		r.want(routed("bad", "s1.test/bad"))
		r.tick = 0
		r.equal("the first waits", true, r.try("bad").Batched)
		r.admin("DELETE", "ltm/pool/~mesos~bad", "")
		for _, name := range r.names()[2:] {
			r.try(name)
		}
		r.answers(map[string]string{"s0.test/": "s0", "s7.test/": "s7"})
		r.tick = 6 * time.Second
		r.try("first")
		r.must(r.try("bad").Err)
		r.answers(map[string]string{"s1.test/": "s1", "s1.test/bad": "bad", "s1.test/first": turnedAway})

		r.refused(changed(routed("unmonitored", "s1.test/u"), func(s *v1alpha1.Settings) { s.BigIP.Monitors = []v1alpha1.Path{"/Common/no"} }),
			v1alpha1.ReasonRefused, "/Common/no")
		r.answers(map[string]string{"s1.test/u": "s1"})
		r.retireAll()
	})
}

func TestABurstOfRoutesWritesThePolicyAFewTimes(t *testing.T) {
	onEachDevice(t, func(r *rig) {
		r.tick = 0
		for i := range 40 {
			name := fmt.Sprint("s", i)
			r.want(routed(name, name+".test"))
			r.equal(name+" waits", i >= burstFreeWrites, r.try(name).Batched)
			r.clock = r.clock.Add(50 * time.Millisecond)
		}
		r.apply(from(routed("s0", "s0.test"), "192.0.2.0/24"))
		r.answers(map[string]string{"s0.test/": turnedAway, "s39.test/": "s39"})
		r.want(routed("late", "late.test"))
		r.equal("the last waits", true, r.try("late").Batched)
		r.clock = r.clock.Add(burstQuiet)
		r.applyAll()
		r.equal("writes", 4, r.policyWrites())
		r.retireAll()
		r.equal("writes with the removal", 4, r.policyWrites())
	})
}

func TestARouteThatWaitsForItsTurnDoesNotFallThrough(t *testing.T) {
	onEachDevice(t, func(r *rig) {
		r.want(routed("shop", "shop.test"), routed("admin", "shop.test/admin"))
		r.equal("waits", true, r.try("shop").Batched)
		r.clock = r.clock.Add(burstMaxWait)
		r.must(r.try("shop").Err)
		r.answers(map[string]string{"shop.test/": "shop", "shop.test/admin": turnedAway})
		r.applyAll()
		r.answers(map[string]string{"shop.test/admin": "admin"})
	})
}

func TestMovesLeaveNoGap(t *testing.T) {
	onEachDevice(t, func(r *rig) {
		at := func(address string) func(*v1alpha1.Settings) {
			return func(s *v1alpha1.Settings) { s.Listener.Address = address }
		}
		renamed := func(s *v1alpha1.Settings) { s.Name = "web2" }
		r.apply(routed("web"))
		r.always([]string{"web.test/", "web.test/ at 10.0.0.5:80"}, []string{"web", "web2"}, func() {
			for i, step := range []struct {
				obj      *v1alpha1.LoadBalancerService
				virtuals string
			}{
				{routed("web", "web.test"), "routes_10.0.0.9_80"},
				{changed(routed("web", "web.test"), renamed), "routes_10.0.0.9_80"},
				{routed("web"), "web"},
				{changed(routed("web"), at("10.0.0.5")), "web"},
				{routed("other", "other.test"), "routes_10.0.0.9_80 web"},
				{routed("web", "web.test"), "routes_10.0.0.9_80"},
				{changed(routed("web", "web.test"), at("10.0.0.5")), "routes_10.0.0.5_80 routes_10.0.0.9_80"},
				{routed("web", "web.test"), "routes_10.0.0.9_80"},
				{changed(routed("web"), at("10.0.0.5")), "routes_10.0.0.9_80 web"},
			} {
				r.apply(step.obj)
				var names []string
				for _, v := range r.device.Virtuals() {
					names = append(names, nameOf(v.FullPath))
				}
				r.equal(fmt.Sprint("virtual servers after step ", i), step.virtuals, strings.Join(names, " "))
			}
			r.apply(routed("web", "web.test"))
			r.refused(routed("web"), v1alpha1.ReasonConflict, "is shared")
		})
		r.retireAll()
	})
}

func TestWhatPeopleSetFollowsAServiceToASharedListener(t *testing.T) {
	onEachDevice(t, func(r *rig) {
		r.apply(routed("web"))
		r.admin("PATCH", "ltm/virtual/~mesos~web", `{"vlansEnabled":true,"vlans":["/Common/external"],"disabled":true}`)
		r.must(r.driver.Verify(r.t.Context()))
		r.want(routed("early", "early.test"))
		r.equal("a newcomer's reason", true, strings.Contains(r.try("early").Err.Error(), "does not share it"))
		report := r.apply(routed("web", "web.test"))
		r.equal("kept", []string{"only VLANs [/Common/external]"}, report.Kept)
		r.equal("disabled", true, report.Disabled)
		r.applyAll()
		r.answers(map[string]string{"web.test/": turnedAway, "early.test/": "early"})

		r.apply(service("api", "10.0.0.5", 80, 1))
		r.admin("PATCH", "ltm/virtual/~mesos~api_80", `{"source":"192.0.2.0/24"}`)
		r.refused(changed(routed("api", "api.test"), func(s *v1alpha1.Settings) { s.Name = "api_80" }), v1alpha1.ReasonConflict, "source 192.0.2.0/24")
	})
}

func TestRoutesFromBeforeABigIPHadThemLeaveItsVirtualServerAlone(t *testing.T) {
	onEachDevice(t, func(r *rig) {
		both := func(pathType v1alpha1.PathType) *v1alpha1.LoadBalancerService {
			return changed(routed("web"), func(s *v1alpha1.Settings) {
				s.HAProxy, s.Routes = &v1alpha1.HAProxySettings{}, []v1alpha1.Route{{Host: "web.test", PathType: pathType}}
			})
		}
		r.apply(routed("web"))
		r.want(both(""))
		r.restart()
		r.refused(both(""), v1alpha1.ReasonUnsupported, "pathType")
		r.answers(map[string]string{"any.test/": "web"})
		r.apply(both(v1alpha1.PathPrefix))
		r.answers(map[string]string{"any.test/": turnedAway, "web.test/": "web"})
	})
}

func TestTheSwitchAndThePauseWorkBehindARoute(t *testing.T) {
	onEachDevice(t, func(r *rig) {
		turn := func(state v1alpha1.SwitchState, change func(*spec)) bool {
			obj := with(routed("cart", "shop.test/cart"), func(s *spec) { s.Switch = &v1alpha1.Switch{State: state, Token: "t"} })
			return r.apply(with(obj, change)).Disabled
		}
		noSettings := func(s *spec) { s.Generated = nil }
		r.apply(routed("shop", "shop.test"))
		r.apply(from(routed("cart", "shop.test/cart"), "192.0.2.0/24"))
		r.equal("disabled", true, turn(v1alpha1.SwitchDisabled, noSettings))
		r.answers(map[string]string{"shop.test/": "shop", "shop.test/cart from 192.0.2.1": turnedAway})
		r.loseStore()
		r.equal("disabled without the store", true, r.apply(from(routed("cart", "shop.test/cart"), "192.0.2.0/24")).Disabled)
		r.equal("disabled", false, turn(v1alpha1.SwitchEnabled, noSettings))
		r.answers(map[string]string{"shop.test/cart from 192.0.2.1": "cart", "shop.test/cart": turnedAway})

		r.want(with(routed("cart", "moved.test"), func(s *spec) { s.Paused = true }))
		r.apply(routed("new", "new.test"))
		r.answers(map[string]string{"shop.test/cart from 192.0.2.1": "cart", "moved.test/": turnedAway})
	})
}

func TestNoMemberJoinsBeforeItsRouteIsGuarded(t *testing.T) {
	onEachDevice(t, func(r *rig) {
		guarded := func(obj *v1alpha1.LoadBalancerService) *v1alpha1.LoadBalancerService {
			set := &obj.Spec.MemberSets[0]
			set.Guards = []v1alpha1.GuardSet{{ID: "g", Guards: []v1alpha1.Guard{
				{Kind: v1alpha1.GuardAllowedSources, Values: []string{"192.0.2.0/24"}}, {Kind: v1alpha1.GuardRoutes},
			}}}
			set.Members = append(set.Members, v1alpha1.Member{Address: "10.1.0.2", Port: 31000, Guards: "g"})
			return obj
		}
		r.apply(routed("shop", "shop.test"))
		r.apply(changed(routed("admin"), func(s *v1alpha1.Settings) { s.Listener.Address = "10.0.0.5" }))
		r.device.ResetRequests()
		r.equal("members", int32(2), r.apply(guarded(from(routed("admin", "admin.test"), "192.0.2.0/24"))).Total)
		writes := r.writes()
		r.equal("the last writes", []string{"DELETE ltm/virtual/~mesos~admin", "POST ltm/node", "POST ltm/pool/~mesos~admin/members"},
			writes[len(writes)-3:])

		r.apply(routed("open", "open.test"))
		limited := func(s *v1alpha1.Settings) { s.Listener.ConnectionLimit = 1 }
		report := r.refused(guarded(changed(from(routed("open", "open.test"), "192.0.2.0/24"), limited)), v1alpha1.ReasonConflict, "limit")
		r.equal("members behind an open route", int32(1), report.Total)
	})
}

func TestMembersThatWaitForAMoveDoNotHoldItUp(t *testing.T) {
	onEachDevice(t, func(r *rig) {
		replaced := func(obj *v1alpha1.LoadBalancerService) *v1alpha1.LoadBalancerService {
			obj.Spec.MemberSets[0].Members[0].Address = "10.1.0.2"
			return asking(obj, v1alpha1.Guard{Kind: v1alpha1.GuardRoutes})
		}
		r.apply(changed(routed("pay"), func(s *v1alpha1.Settings) { s.Listener.Address = "10.0.0.5" }))
		// A move that cannot finish leaves the new task in a pool that nothing leads to.
		r.want(replaced(changed(secure(routed("pay", "shop.test/pay"), "/Common/missing"), func(s *v1alpha1.Settings) { s.Name = "pay_443" })))
		r.try("pay")
		stranded, _ := r.device.Pool("/mesos/pay_443")
		r.equal("stranded members", 1, len(stranded.Members))

		r.equal("members", int32(1), r.apply(replaced(routed("pay", "shop.test/pay"))).Total)
		r.answers(map[string]string{"shop.test/pay": "pay"})
	})
}

func TestDriftOnASharedListenerIsRepaired(t *testing.T) {
	t.Parallel()
	r := newRig(t, bigipsim.Quirks{})
	r.want(routed("shop", "shop.test"), from(routed("admin", "shop.test/admin"), "192.0.2.0/24"))
	r.applyAll()
	edit := func(pairs ...string) func() {
		return func() {
			var body string
			for _, req := range r.device.Writes() {
				if strings.Contains(req.Path, "ltm/policy") {
					body = strings.Replace(req.Body, `"legacy":true,`, "", 1)
				}
			}
			r.admin("PUT", policyURL, strings.NewReplacer(pairs...).Replace(body))
		}
	}
	for name, drift := range map[string]func(){
		"sources":    edit("192.0.2.0/24", "0.0.0.0/0"),
		"negated":    edit(`"matches":true`, `"matches":true,"not":true`),
		"pool":       edit(`"pool":"/mesos/admin"`, `"pool":"/mesos/shop"`),
		"order":      edit(`"ordinal":0`, `"ordinal":2`, `"ordinal":2`, `"ordinal":0`),
		"strategy":   edit("first-match", "all-match"),
		"no records": edit("pacer-route:1", "gone"),
		"added rule": edit(`"rules":[`, `"rules":[{"name":"x","ordinal":0,"actions":[{"name":"0","request":true,"forward":true,"pool":"/mesos/admin"}]},`),
		"emptied":    func() { r.admin("PUT", policyURL, `{"strategy":"/Common/first-match","rules":[]}`) },
		"detached":   func() { r.admin("PATCH", frontURL, `{"policies":[]}`) },
		"no virtual": func() { r.admin("DELETE", frontURL, "") },
		"all gone":   func() { r.admin("DELETE", frontURL, ""); r.admin("DELETE", policyURL, "") },
	} {
		drift()
		r.must(r.driver.Verify(t.Context()))
		r.equal(name+" is seen", true, len(r.driver.Check("admin").Pending) > 0)
		r.applyAll()
		r.answers(map[string]string{"shop.test/": "shop", "shop.test/admin": turnedAway, "shop.test/admin from 192.0.2.1": "admin", "x/": turnedAway})
	}

	edit("192.0.2.0/24", "203.0.113.0/24")()
	r.want(with(r.objects["admin"].DeepCopy(), func(s *spec) { s.Paused = true }))
	r.apply(routed("new", "new.test"))
	r.answers(map[string]string{"shop.test/admin from 203.0.113.1": "admin"})
}

func TestAPolicyWriteWithNoClearOutcomeIsFinished(t *testing.T) {
	onEachDevice(t, func(r *rig) {
		r.apply(routed("shop", "shop.test"))
		for nth := range 3 {
			seen := 0
			r.device.SetFault(func(req bigipsim.Request) bigipsim.Fault {
				if req.IsWrite() && strings.Contains(req.Path, "ltm/policy") {
					if seen++; seen == nth+1 {
						return bigipsim.FaultTimeoutApplied
					}
				}
				return bigipsim.NoFault
			})
			name := fmt.Sprint("s", nth)
			r.want(routed(name, name+".test"))
			r.applyAll()
			r.answers(map[string]string{name + ".test/": name, "shop.test/": "shop"})
			r.equal("policies", 1, len(r.device.Policies()))
		}
	})
}

func TestAnotherInstallationsListenerIsLeftAlone(t *testing.T) {
	onEachDevice(t, func(r *rig) {
		r.apply(routed("shop", "shop.test"))
		r.objects = map[string]*v1alpha1.LoadBalancerService{}
		r.restart(func(c *Config) { c.Owner = "second" })
		r.refused(routed("cart", "shop.test/cart"), v1alpha1.ReasonConflict, "not this installation's")
		r.answers(map[string]string{"shop.test/cart": "shop"})
	})
}

func TestAHolderGetsBackARouteThatWasDeletedByHand(t *testing.T) {
	t.Parallel()
	r := newRig(t, bigipsim.Quirks{})
	r.apply(routed("zebra", "shop.test"))
	r.refused(routed("aardvark", "shop.test"), v1alpha1.ReasonConflict, "zebra")
	r.admin("PUT", policyURL, `{"strategy":"/Common/first-match","rules":[]}`)
	r.must(r.driver.Verify(t.Context()))
	r.try("aardvark")
	r.must(r.try("zebra").Err)
	r.answers(map[string]string{"shop.test/": "zebra"})
}

func TestRoutesReachTheStandbyBySync(t *testing.T) {
	r := newPairRig(t, false)
	r.verifyAll()
	r.must(r.applyAll(routed("shop", "shop.test"))[0].Err)
	r.cleanUpUntil("the standby has the policy", func() bool { return len(r.standby.Policies()) == 1 })
	r.units[1].sharedRead = time.Time{}
	r.must(r.units[1].Apply(t.Context(), "shop", "test").Err)
	r.equal("writes to the standby", 0, len(r.standby.Writes()))
}

func TestAnIAppAndRoutesTakeEachOthersPlace(t *testing.T) {
	onEachDevice(t, func(r *rig) {
		r.apply(asIApp(routed("web")))
		r.apply(routed("web", "web.test"))
		r.answers(map[string]string{"web.test/": "web", "other.test/": turnedAway})
		r.apply(asIApp(routed("web")))
		r.answers(map[string]string{"other.test/": "web_pool"})
		r.retireAll()
	})
}
