package bigip

import (
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
)

const oldMark = `"metadata":[{"name":"user_agent","value":"marathon-bigip-ctlr-1.3.2-x","persist":"true"}`

// likeTheOldController makes the objects of service("web", "10.0.0.1", 80, 1).
func (r *rig) likeTheOldController(extraMetadata string) {
	r.admin("POST", "ltm/monitor/http", `{"name":"web_80_0_http","partition":"mesos","interval":5,"timeout":13,"send":"GET /up?deep=1 HTTP/1.0\\r\\n\\r\\n"}`)
	r.admin("POST", "ltm/pool", `{"name":"web_80","partition":"mesos","monitor":"/mesos/web_80_0_http","members":[{"name":"10.1.0.1%0:31000","partition":"mesos"}],`+oldMark+`]}`)
	r.admin("POST", "ltm/virtual", `{"name":"web_80","partition":"mesos","destination":"/mesos/10.0.0.1%0:80","ipProtocol":"tcp","pool":"/mesos/web_80",
		"sourceAddressTranslation":{"type":"automap"},"persist":[{"name":"source_addr","partition":"Common"}],
		"profiles":[{"name":"http","partition":"Common"},{"name":"tcp","partition":"Common"}],`+oldMark+extraMetadata+`]}`)
	r.restart()
}

func TestTakeoverCorrectsOnlyTheMonitorAndOwnsFromThenOn(t *testing.T) {
	onEveryDevice(t, func(_ *testing.T, r *rig) {
		empty := r.device.Dump()
		r.likeTheOldController("")
		r.apply(service("web", "10.0.0.1", 80, 1))
		r.equal("writes", []string{"PATCH ltm/monitor/http/~mesos~web_80_0_http"}, r.writesBesidesTrials())
		r.atRest()
		r.equal("unclaimed", []string(nil), r.driver.Survey().Unclaimed)
		r.restart()
		r.retire("web")
		r.applyAll()
		r.equal("the device", empty, r.device.Dump())
	})
}

func TestAnAdoptedServiceIsFoundWithoutTheStoreAfterItsFirstWrite(t *testing.T) {
	onEveryDevice(t, func(_ *testing.T, r *rig) {
		r.likeTheOldController("")
		r.apply(service("web", "10.0.0.1", 80, 1, 2))
		clear(r.objects)
		r.restart()
		r.equal("orphans", []v1alpha1.Orphan{{Service: "web", Origin: "fw-1", Group: "/web", Object: "pool /mesos/web_80", Up: true}}, r.driver.Survey().Orphans)
		r.apply(with(service("web", "10.0.0.1", 80), func(s *spec) { s.Generated, s.State = nil, v1alpha1.StateAbsent }))
		r.equal("what is left", 0, len(r.device.Virtuals())+len(r.device.Pools())+len(r.device.Monitors()))
	})
}

func TestAWhitelistedVirtualOutlivesItsService(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{})
	r.likeTheOldController(`,{"name":"cccl-whitelist","value":"true","persist":"true"}`)
	r.apply(service("web", "10.0.0.1", 80, 1, 2))
	r.retire("web")
	r.applyAll()
	r.equal("served", map[string][]int{"10.0.0.1:80": {}}, r.served())
	r.equal("orphans", 0, len(r.driver.Survey().Orphans))
}

func TestForeignObjectsNeedAdopt(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{})
	r.admin("POST", "ltm/pool", `{"name":"web_80","partition":"mesos","description":"mine","members":[{"name":"10.9.9.9:80","partition":"mesos"}]}`)
	r.refused(service("web", "10.0.0.1", 80, 1), v1alpha1.ReasonConflict, "--adopt")
	r.equal("monitors made before the pool was seen", 0, len(r.device.Monitors()))
	r.device.ResetRequests()
	r.equal("unclaimed", []string{"pool /mesos/web_80"}, r.driver.Survey().Unclaimed)
	r.retire("web")
	r.applyAll()
	r.equal("writes", []string(nil), r.writes())

	r.restart(func(c *Config) { c.Adopt = true })
	r.apply(service("web", "10.0.0.1", 80, 1))
	r.restart(func(c *Config) { c.Adopt = false })
	r.atRest()
	r.equal("served", []int{1}, r.served()["10.0.0.1:80"])
	r.equal("nodes, the hand-made one included", 2, len(r.device.Nodes()))
}

func TestInstallationsLeaveEachOtherAlone(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{})
	r.apply(service("web", "10.0.0.1", 80, 1))
	theirs := r.device.Dump()
	clear(r.objects)
	r.restart()
	r.refused(with(service("web", "10.0.0.1", 80, 2), func(s *spec) { s.Source.Marathon = "fw-2" }), v1alpha1.ReasonConflict, "another Marathon")
	r.retire("web")
	r.applyAll()
	r.restart(func(c *Config) { c.Owner = "blue" })
	r.equal("orphans", 0, len(r.driver.Survey().Orphans))
	r.refused(service("web", "10.0.0.1", 80, 2), v1alpha1.ReasonConflict, "owner id pacer")
	r.retire("web")
	r.applyAll()
	r.equal("the device", theirs, r.device.Dump())
}

func TestMarathonRegisteringAnewKeepsItsServices(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{})
	r.apply(service("web", "10.0.0.1", 80, 1))
	r.apply(with(service("web", "10.0.0.1", 80, 2), func(s *spec) { s.Source.Marathon = "fw-2" }))
	r.atRest()
	r.equal("old marks", false, strings.Contains(r.device.Dump(), "fw-1"))
}

func TestANewOriginSurvivesAnInterruptedChangeOfMarks(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{})
	r.apply(service("web", "10.0.0.1", 80, 1))
	r.device.SetFault(func(req bigipsim.Request) bigipsim.Fault {
		if req.IsWrite() && strings.Contains(req.Path, "/virtual/") {
			return bigipsim.FaultBusy
		}
		return bigipsim.NoFault
	})
	r.want(with(service("web", "10.0.0.1", 80, 1), func(s *spec) { s.Source.Marathon = "fw-2" }))
	r.equal("the first try failed", true, r.try("web").Err != nil)
	r.device.SetFault(nil)
	r.restart()
	r.applyAll()
	r.equal("old marks", false, strings.Contains(r.device.Dump(), "fw-1"))
}

func TestAGuessedOriginThatWasNeverRecordedIsStillOurs(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{})
	r.apply(asIApp(service("web", "10.0.0.1", 80, 1)))
	stored := r.objects["web"].DeepCopy()
	r.apply(with(asIApp(service("web", "10.0.0.1", 80, 1)), func(s *spec) { s.Source.Marathon = "urls-0123" }))

	r.objects["web"] = stored
	r.restart()
	r.apply(asIApp(service("web", "10.0.0.2", 80, 2)))
	r.equal("guessed marks", false, strings.Contains(r.device.Dump(), "urls-"))

	r.apply(with(asIApp(service("web", "10.0.0.2", 80, 2)), func(s *spec) { s.Source.Marathon = "urls-0123" }))
	delete(r.objects, "web")
	r.restart()
	r.refused(asIApp(service("web", "10.0.0.2", 80, 2)), v1alpha1.ReasonConflict, "another Marathon")
}

func TestAGuessedOriginUnderAnotherNameIsSomeoneElses(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{})
	r.apply(service("web", "10.0.0.1", 80, 1))
	ours := r.objects["web"]
	delete(r.objects, "web")
	r.restart()
	r.apply(with(service("web", "10.0.0.1", 81, 2), func(s *spec) { s.Source.Marathon = "urls-0123" }))
	theirs := func() string { return r.device.Dump("/mesos/web_81", "/mesos/web_81_0_http") }
	before := theirs()

	r.objects["web"] = ours
	r.restart()
	r.apply(service("web", "10.0.0.1", 80, 3))
	r.equal("what is served", map[string][]int{"10.0.0.1:80": {3}, "10.0.0.1:81": {2}}, r.served())
	r.equal("their objects", before, theirs())
}

func TestNodesAreReusedAndShared(t *testing.T) {
	onEveryDevice(t, func(_ *testing.T, r *rig) {
		r.admin("POST", "ltm/node", `{"name":"agent-1","partition":"mesos","address":"10.1.0.1"}`)
		r.admin("POST", "ltm/node", `{"name":"10.1.0.2","partition":"Common","address":"10.1.0.2"}`)
		handMade := r.device.Dump()
		r.apply(service("a", "10.0.0.1", 80, 1, 2, 3))
		inOther := func(hosts ...int) *v1alpha1.LoadBalancerService {
			return with(service("b", "10.0.0.2", 80, hosts...), func(s *spec) { s.Generated.BigIP.Partition = "other" })
		}
		r.refused(inOther(2, 3), v1alpha1.ReasonConflict, "--shared-nodes")
		r.equal("what can be served", []int{2}, r.served()["10.0.0.2:80"])

		r.restart(func(c *Config) { c.SharedNodes = true })
		r.apply(service("a", "10.0.0.1", 80, 4))
		r.apply(inOther(4))
		r.atRest()
		r.retire("a")
		r.retire("b")
		r.applyAll()
		r.equal("the device", handMade, r.device.Dump())
	})
}

func TestAManagerMarksInTheDescription(t *testing.T) {
	for name, quirks := range map[string]bigipsim.Quirks{"refused": {}, "dropped": {ManagerMetadataDropped: true}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, quirks)
			r.device.AddUser("ops", "secret", bigipsim.Manager, "mesos")
			r.restart(func(c *Config) { c.Username, c.Password, c.Partitions = "ops", "secret", []string{"mesos"} })
			r.apply(service("web", "10.0.0.1", 80, 1))
			r.apply(asIApp(service("shop", "10.0.0.2", 80, 1)))
			r.apply(asIApp(service("shop", "10.0.0.2", 80, 2)))
			r.apply(service("web", "10.0.0.3", 80, 1))
			r.atRest()
			clear(r.objects)
			r.restart()
			r.equal("orphans", 2, len(r.driver.Survey().Orphans))
			r.equal("the iApp's own text", true, strings.HasPrefix(r.device.IApps()[0].Description, "the shop pacer:1,"))
		})
	}
}

func TestAManagersFirstObjectIsMarkedThoughItsReplyIsLost(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{ManagerMetadataDropped: true})
	r.device.AddUser("ops", "secret", bigipsim.Manager, "mesos")
	r.restart(func(c *Config) { c.Username, c.Password, c.Partitions = "ops", "secret", []string{"mesos"} })
	r.device.SetFault(func(req bigipsim.Request) bigipsim.Fault {
		if req.IsWrite() && strings.HasSuffix(req.Path, "/pool") {
			return bigipsim.FaultLoseReply
		}
		return bigipsim.NoFault
	})
	r.want(service("web", "10.0.0.1", 80, 1))
	r.equal("the first try failed", true, r.try("web").Err != nil)
	r.device.SetFault(nil)
	r.apply(service("web", "10.0.0.1", 80, 2))
	r.equal("served", map[string][]int{"10.0.0.1:80": {2}}, r.served())
}

func TestAMissingPartitionStopsNoOther(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{}, func(c *Config) { c.Partitions = []string{"typo", "mesos"} })
	r.apply(service("a", "10.0.0.1", 80, 1))
	r.refused(with(service("b", "10.0.0.2", 80, 1), func(s *spec) { s.Generated.BigIP.Partition = "typo" }), v1alpha1.ReasonMisconfigured, "typo")
	r.equal("problems", 1, len(r.driver.Facts().Problems))
}

// The first release wrote marks in this form, and devices keep them.
func TestMarkFormat(t *testing.T) {
	const stored = "pacer:1,owner=my+site%2C1,origin=20150707-1537-0000,service=shop-web-0-1a2b,group=/shop/web,persist=1"
	want := mark{owner: "my site,1", origin: "20150707-1537-0000", service: "shop-web-0-1a2b", group: "/shop/web", persist: true}
	if got, ok := parseMark(stored + ",later=1"); !ok || got != want || want.String() != stored {
		t.Errorf("read %+v, wrote %s", got, want)
	}
}

func TestAWhitelistHoldsFromTheMomentItIsSet(t *testing.T) {
	for name, change := range map[string]func(*rig){
		"retired": func(r *rig) { r.retire("a") },
		"swapped": func(r *rig) { r.want(service("a", "10.0.0.2", 81, 1), service("b", "10.0.0.1", 80, 2)) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, bigipsim.Quirks{})
			r.apply(service("a", "10.0.0.1", 80, 1))
			r.apply(service("b", "10.0.0.2", 81, 2))
			r.admin("PATCH", "ltm/virtual/~mesos~a_80", `{"metadata":[{"name":"cccl-whitelist","value":"true"}]}`)
			change(r)
			r.try("b")
			r.try("a")
			_, kept := r.device.Virtual("/mesos/a_80")
			r.equal("kept", true, kept)
		})
	}
}

func TestAnAppDoesNotTakeAHandWrittenServicesName(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{})
	handWritten := with(service("db", "10.0.0.1", 80, 1), func(s *spec) { s.Declared, s.Generated, s.Source = s.Generated, nil, nil })
	handWritten.Name = "hand"
	r.apply(handWritten)
	clear(r.objects)
	r.restart()
	r.refused(service("db", "10.0.0.9", 80, 7), v1alpha1.ReasonConflict, "hand-written service hand")
}

func TestAPartitionHiddenByARestartIsNotForgotten(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{})
	r.apply(service("web", "10.0.0.1", 80, 1))
	r.device.SetFault(func(req bigipsim.Request) bigipsim.Fault {
		if strings.HasSuffix(req.Path, "partition/mesos") {
			return bigipsim.FaultFalseNotFound
		}
		return bigipsim.NoFault
	})
	r.equal("the verify failed", true, r.driver.Verify(t.Context()) != nil)
	r.apply(service("web", "10.0.0.1", 80, 2))
}
