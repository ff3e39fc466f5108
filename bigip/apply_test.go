package bigip

import (
	"context"
	"encoding/json"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	"github.com/pacer-lb/pacer/internal/audit"
)

type spec = v1alpha1.LoadBalancerServiceSpec

// onEveryDevice runs a test under each reading of the unconfirmed behaviours.
func onEveryDevice(t *testing.T, test func(t *testing.T, r *rig)) {
	t.Helper()
	t.Parallel()
	for name, quirks := range quirkSets() {
		t.Run(name, func(t *testing.T) { test(t, newRig(t, quirks)) })
	}
}

func TestAChangeCostsOnlyItsOwnWrites(t *testing.T) {
	onEveryDevice(t, func(_ *testing.T, r *rig) {
		r.apply(service("web", "10.0.0.1", 80, 1, 2))
		r.equal("first sync", []string{"POST ltm/node", "POST ltm/node", "POST ltm/monitor/http", "POST ltm/pool", "POST ltm/virtual"}, r.writes())
		r.atRest()

		r.device.ResetRequests()
		r.apply(service("web", "10.0.0.1", 80, 2, 3))
		r.equal("requests", 3, len(r.device.Requests()))
		r.cleanUp()
		r.equal("replacing a task", []string{
			"DELETE ltm/pool/~mesos~web_80/members/~mesos~10.1.0.1%250:31000", "POST ltm/node", "POST ltm/pool/~mesos~web_80/members",
			"DELETE ltm/node/~mesos~10.1.0.1%250",
		}, r.writes())

		r.retire("web")
		r.applyAll()
		r.equal("what is left", 0, len(r.device.Virtuals())+len(r.device.Pools())+len(r.device.Monitors())+len(r.device.Nodes())+len(r.device.VirtualAddresses()))
	})
}

func TestAVerifyTakesAtMostTenRequests(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{}, func(c *Config) { c.Partitions = []string{"mesos"} })
	r.apply(service("web", "10.0.0.1", 80, 1))
	r.device.ResetRequests()
	r.must(r.driver.Verify(t.Context()))
	r.equal("requests", 9, len(r.device.Requests()))
}

func TestTheLastMemberLeavesOnlyAfterItsSuccessorJoins(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{})
	r.apply(service("web", "10.0.0.1", 80, 1))
	r.device.OnChange(func() {
		if len(r.served()["10.0.0.1:80"]) == 0 {
			t.Error("the pool was empty")
		}
	})
	r.apply(service("web", "10.0.0.1", 80, 2))
}

func TestEveryKindOfSettingSettles(t *testing.T) {
	changes := map[string]func(*spec){
		"udp":       func(s *spec) { s.Generated.Mode = v1alpha1.ModeUDP },
		"tcp":       func(s *spec) { s.Generated.Mode, s.Generated.Monitors = v1alpha1.ModeTCP, nil },
		"pool only": func(s *spec) { s.Generated.Listener = nil },
		"tls":       func(s *spec) { s.Generated.Listener.TLS = &v1alpha1.TLS{Profile: "/Common/clientssl"} },
		"snat":      func(s *spec) { s.Generated.Listener.SNATPool = "snat" },
		"domain":    func(s *spec) { s.Generated.Listener.Address = "10.0.0.1%2" },
		"routed":    func(s *spec) { s.Generated.BigIP.Partition = "routed" },
		"ipv6": func(s *spec) {
			s.Generated.Listener.Address, s.MemberSets[0].Members[0].Address = "2001:DB8:0::1", "2001:db8::2"
		},
		"restricted": func(s *spec) {
			s.Generated.Listener.AllowedSources, s.Generated.Listener.ConnectionLimit = []string{"192.0.2.0/24"}, 10
		},
		"extras": func(s *spec) {
			s.Generated.Stickiness = &v1alpha1.Stickiness{Type: v1alpha1.StickyCookie}
			s.Generated.BigIP.IRules, s.Generated.BigIP.ServerTLSProfile = []v1alpha1.Path{"/Common/rule"}, "/Common/serverssl"
			s.Generated.BigIP.Monitors = []v1alpha1.Path{"/Common/tcp"}
		},
		"monitors": func(s *spec) {
			s.Generated.Monitors = []v1alpha1.Monitor{
				{Type: v1alpha1.MonitorHTTPS, Path: `/a"b\r\n`, IntervalSeconds: 60, TimeoutSeconds: 1, Failures: new(int32), ExpectStatus: 200},
				{Type: v1alpha1.MonitorTCP, IntervalSeconds: 1, TimeoutSeconds: 1, Port: 9},
			}
		},
	}
	onEveryDevice(t, func(t *testing.T, r *rig) {
		r.must(r.device.AddSNATPool("/Common/snat"))
		r.must(r.device.AddRule("/Common/rule", "when CLIENT_ACCEPTED {}"))
		r.apply(service("web", "10.0.0.1", 80, 1, 2))
		plain := r.device.Dump()
		for name, change := range changes {
			t.Log(name)
			r.apply(with(service("web", "10.0.0.1", 80, 1, 2), change))
			if r.atRest(); r.device.Dump() == plain {
				t.Fatalf("%s changed nothing", name)
			}
			r.apply(service("web", "10.0.0.1", 80, 1, 2))
			r.atRest()
			r.equal("the way back from "+name, plain, r.device.Dump())
		}
	})
}

func TestManualEditsAreRepaired(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, r *rig) {
		r.apply(service("web", "10.0.0.1", 80, 1, 2))
		correct := r.device.Dump()
		for _, edit := range [][3]string{
			{"PATCH", "ltm/virtual/~mesos~web_80", `{"sourceAddressTranslation":{"type":"none"}}`},
			{"PATCH", "ltm/virtual/~mesos~web_80", `{"destination":"/mesos/10.0.0.1%0:81","profiles":[{"name":"tcp","partition":"Common"}]}`},
			{"DELETE", "ltm/virtual/~mesos~web_80", ""},
			{"PATCH", "ltm/pool/~mesos~web_80", `{"loadBalancingMode":"fastest-node","monitor":"/Common/tcp"}`},
			{"DELETE", "ltm/pool/~mesos~web_80/members/~mesos~10.1.0.1%250:31000", ""},
			{"POST", "ltm/pool/~mesos~web_80/members", `{"name":"10.1.0.1%0:9","partition":"mesos"}`},
			{"PATCH", "ltm/monitor/http/~mesos~web_80_0_http", `{"interval":1,"send":"GET /"}`},
		} {
			r.admin(edit[0], edit[1], edit[2])
			r.must(r.driver.Verify(t.Context()))
			if len(r.driver.Check("web").Pending) == 0 {
				t.Fatalf("%v was not noticed", edit)
			}
			r.applyAll()
			r.equal("after "+edit[2], correct, r.device.Dump())
		}
	})
}

func TestMembersOfUnknownHealth(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{})
	r.apply(service("web", "10.0.0.1", 80, 1, 2))
	r.apply(with(service("web", "10.0.0.1", 80, 1, 2, 3), func(s *spec) {
		for i := range s.MemberSets[0].Members {
			s.MemberSets[0].Members[i].Unconfirmed = true
		}
	}))
	r.equal("unconfirmed", []int{1, 2}, r.served()["10.0.0.1:80"])
	r.apply(with(service("web", "10.0.0.1", 80, 4), func(s *spec) { s.MemberSets[0].Incomplete = true }))
	r.equal("incomplete", []int{1, 2, 4}, r.served()["10.0.0.1:80"])
	r.apply(with(service("web", "10.0.0.1", 80), func(s *spec) { s.MemberSets = nil }))
	r.equal("not listed yet", []int{1, 2, 4}, r.served()["10.0.0.1:80"])
	r.apply(with(service("web", "10.0.0.1", 80, 5), func(s *spec) { s.Generated = nil }))
	r.equal("no settings", []int{5}, r.served()["10.0.0.1:80"])
}

func TestDrainsAreEchoedAndCounted(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, r *rig) {
		r.apply(service("web", "10.0.0.1", 80, 1, 2))
		at := netip.MustParseAddrPort("10.1.0.1:31000")
		r.device.SetConnections(at, 3)
		drained := func(mode v1alpha1.DrainMode) *v1alpha1.LoadBalancerService {
			return with(service("web", "10.0.0.1", 80, 1, 2), func(s *spec) { s.Drain = []v1alpha1.Drain{{Token: "t", TaskID: "web.1", Mode: mode}} })
		}
		want := v1alpha1.MemberStatus{Member: at.String(), TaskID: "web.1", State: v1alpha1.MemberDisabled, DrainTokens: []string{"t"}}
		r.equal("disabled", want, r.apply(drained(v1alpha1.DrainDisable)).Members[0])

		want.State, want.Connections = v1alpha1.MemberOffline, new(int64(3))
		r.equal("offline", want, r.apply(drained(v1alpha1.DrainOffline)).Members[0])

		r.device.SetConnections(at, 0)
		r.device.SetFault(func(req bigipsim.Request) bigipsim.Fault {
			if strings.HasSuffix(req.Path, "/stats") {
				return bigipsim.FaultFalseNotFound
			}
			return bigipsim.NoFault
		})
		if report := r.try("web"); report.Members[0].Connections != nil || !report.Draining {
			t.Fatalf("a failed count must be unknown, got %+v", report.Members[0])
		}
		r.device.SetFault(nil)
		want.Connections = new(int64)
		r.equal("idle", want, r.try("web").Members[0])

		r.apply(service("web", "10.0.0.1", 80, 1, 2))
		r.equal("undrained", []int{1, 2}, r.served()["10.0.0.1:80"])
	})
}

func TestSetWeightsBecomeRatios(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{})
	r.apply(with(service("web", "10.0.0.1", 80, 1, 2, 3), func(s *spec) {
		s.MemberSets = append(s.MemberSets, v1alpha1.MemberSet{Name: "new", Weight: new(int32(10)), Members: []v1alpha1.Member{{Address: "10.1.0.4", Port: 1}}})
	}))
	pool, _ := r.device.Pool("/mesos/web_80")
	var ratios []int
	for _, m := range pool.Members {
		ratios = append(ratios, m.Ratio)
	}
	r.equal("mode", "ratio-member", pool.Mode)
	r.equal("ratios", []int{100, 100, 100, 33}, ratios)
}

func TestIAppFollowsItsTasksEvenWhenItsSettingsAreRefused(t *testing.T) {
	onEveryDevice(t, func(_ *testing.T, r *rig) {
		report := r.apply(asIApp(service("shop", "10.0.0.1", 80, 1, 2)))
		r.equal("address", []string{"10.0.0.1:80"}, report.Addresses)
		r.atRest()
		r.refused(with(asIApp(service("shop", "10.0.0.1", 80, 2, 3)), func(s *spec) { s.Generated.BigIP.IApp.Template = "/Common/typo" }), v1alpha1.ReasonRefused, "typo")
		r.equal("members", []int{2, 3}, r.served()["10.0.0.1:80"])
		r.apply(asIApp(service("shop", "10.0.0.1", 80)))
		r.atRest()
		r.retire("shop")
		r.applyAll()
		r.equal("what is left", 0, len(r.device.IApps())+len(r.device.Nodes()))
	})
}

func TestEveryMisleadingReplyIsSurvived(t *testing.T) {
	for _, fault := range bigipsim.Faults() {
		if fault == bigipsim.FaultHang {
			continue
		}
		t.Run(string(fault), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, bigipsim.Quirks{})
			empty := r.device.Dump()
			// Each distinct write fails once, so every step of every plan meets the fault.
			var seen sync.Map
			r.device.SetFault(func(req bigipsim.Request) bigipsim.Fault {
				if _, again := seen.LoadOrStore(req.Method+strings.TrimRight(req.Path, "0123456789")+req.Body, true); again || !req.IsWrite() {
					return bigipsim.NoFault
				}
				return fault
			})
			converge := func() {
				for i := 0; len(r.driver.unusedSince) > 0 || r.try("web").Err != nil; i++ {
					if i == 40 {
						t.Fatalf("no convergence: %v", r.try("web").Err)
					}
					for k := range r.driver.unusedSince {
						_ = r.driver.removeUnused(t.Context(), k) // The next round tries again.
					}
					if r.objects["web"] == nil && len(r.driver.unusedSince) == 0 {
						return
					}
				}
			}
			r.want(service("web", "10.0.0.1", 80, 1))
			converge()
			r.want(with(service("web", "10.0.0.1", 80, 2), func(s *spec) { s.Generated.Name = "renamed" }))
			converge()
			r.equal("served", map[string][]int{"10.0.0.1:80": {2}}, r.served())
			r.retire("web")
			for i := 0; i < 40 && r.objects["web"] != nil; i++ {
				r.try("web")
			}
			r.device.SetFault(nil)
			r.must(r.driver.Verify(t.Context()))
			r.cleanUp()
			r.equal("the device", empty, r.device.Dump())
			r.must(r.driver.Close(t.Context(), true))
			r.equal("tokens", 0, r.device.LiveTokens())
		})
	}
}

func TestWritesDuringAVerifyAreNotLost(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{})
	r.apply(service("web", "10.0.0.1", 80, 1))
	var once sync.Once
	r.device.SetFault(func(req bigipsim.Request) bigipsim.Fault {
		if strings.Contains(req.Path, "monitor/tcp?") { // The pools have been read by now.
			once.Do(func() { r.want(service("web", "10.0.0.1", 80, 2)); r.try("web") })
		}
		return bigipsim.NoFault
	})
	r.must(r.driver.Verify(t.Context()))
	r.equal("served", []int{2}, r.served()["10.0.0.1:80"])
	r.equal("pending", 0, len(r.driver.Check("web").Pending))
}

func TestAWriteUnderWayAtAStopIsSaved(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{})
	r.apply(service("web", "10.0.0.1", 80, 1, 2))
	r.restart(func(c *Config) { c.Save = true })
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	closed := make(chan error, 1)
	var once sync.Once
	r.device.SetFault(func(req bigipsim.Request) bigipsim.Fault {
		if req.IsWrite() {
			once.Do(func() {
				stop()
				go func() { closed <- r.driver.Close(t.Context(), true) }()
				time.Sleep(50 * time.Millisecond) // Enough for a Close that does not wait to get ahead.
			})
		}
		return bigipsim.NoFault
	})
	r.want(service("web", "10.0.0.1", 80, 1))
	r.equal("changes known to be made", 1, len(r.driver.Apply(ctx, "web", "test").Made))
	r.must(<-closed)
	r.equal("unsaved", false, r.device.Unsaved())
}

func TestEveryWriteIsAudited(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{}, func(c *Config) { c.Save = true })
	r.apply(service("web", "10.0.0.1", 80, 1))
	r.apply(service("web", "10.0.0.2", 80, 1))
	r.cleanUp()
	r.must(r.driver.Close(t.Context(), true))
	lines := strings.Split(strings.TrimSpace(r.audit.String()), "\n")
	r.equal("lines, of which one is for the two requests of a save", len(r.writes())-1, len(lines))
	var moved audit.Entry
	r.must(json.Unmarshal([]byte(lines[4]), &moved))
	r.equal("the move", []string{"web", "test", "done", "/mesos/10.0.0.1:80", "/mesos/10.0.0.2%0:80"},
		[]string{moved.Service, moved.Why, moved.Result, moved.Fields[0].Before, moved.Fields[0].After})
	r.equal("saves", 1, r.device.Saves())
}
