package bigipsim

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestOnlyLoopback(t *testing.T) {
	for _, listen := range []string{":0", "0.0.0.0:0", "example.invalid:0"} {
		d, err := Start(Options{Listen: listen})
		if err == nil {
			d.Close()
		}
		if err == nil || !strings.Contains(err.Error(), "need a loopback") {
			t.Errorf("listen on %s: %v", listen, err)
		}
	}
}

func TestTokens(t *testing.T) {
	s := start(t, Options{TokenLimit: 2})
	second := s.as("admin", "admin")
	s.want("POST", "/"+loginPath, loginBody("admin", "admin"), 400, "maximum active login tokens")
	s.want("POST", "/"+loginPath, loginBody("admin", "wrong"), 401, "Authentication failed")
	own := "/" + tokenPath + "/" + second.header.Get(tokenHeader)
	second.want("PATCH", own, `{"timeout":36001}`, 406)
	second.ok("PATCH", own, `{"timeout":36000}`, `"timeout":36000`)
	second.ok("DELETE", own, "")
	second.want("GET", "sys", "", 401, "does not exist")
	equal(t, "live tokens", s.LiveTokens(), 1)
	s.ExpireTokens()
	s.want("GET", "sys", "", 401, "has expired")
	s.with(tokenHeader, "").want("GET", "sys", "", 401, "no user authentication header")
	must(t, s.SetPassword("admin", "new"))
	s.as("admin", "new").get("sys/", "ver=")
	equal(t, "writes", len(s.Writes()), 0)
}

func TestManager(t *testing.T) {
	s := start(t, Options{NoTraffic: true}).seed()
	s.ok("POST", "ltm/pool", `{"name":"hidden","partition":"q"}`)
	s.AddUser("ops", "secret", Manager, "p")
	m := s.as("ops", "secret")
	m.get("auth/user/ops", `[{"name":"p","role":"manager"}]`)
	m.get("ltm/pool", "/p/web", "!hidden")
	m.get("ltm/profile/http/~Common~http")
	m.ok("PATCH", webVirtual, `{"description":"mine"}`)
	m.want("PATCH", webVirtual, `{"metadata":[{"name":"k"}]}`, 400, "Access Denied")
	m.want("POST", "ltm/pool", `{"name":"a","partition":"Common"}`, 400, "Access Denied")
	m.want("GET", "ltm/pool/~q~hidden", "", 400, "read access")
	s.ok("POST", "ltm/node", `{"name":"agent","partition":"Common","address":"10.1.0.5"}`)
	m.ok("POST", webPool+"/members", `{"name":"agent:80","partition":"Common"}`, `"address":"10.1.0.5"`)
	m.with(tokenHeader, "").with("Authorization", "Basic b3BzOnNlY3JldA==").want("GET", "sys", "", 401, "<html>")
}

func TestFaults(t *testing.T) {
	applied := []Fault{FaultTimeoutApplied, FaultJavaTimeout, FaultRemoteSender, FaultLoseReply, FaultTruncate, FaultMemberNotFound, FaultIAppNotRetrieved}
	for _, fault := range Faults() {
		s := start(t, Options{NoTraffic: true})
		if fault == FaultHang {
			s.client.Timeout = 50 * time.Millisecond
		}
		s.SetFault(func(Request) Fault { return fault })
		if got, err := s.try("POST", "ltm/pool", `{"name":"a","partition":"p"}`); err == nil && got.status < 400 {
			t.Errorf("%s: got %v", fault, got)
		}
		equal(t, string(fault)+" applied", len(s.Pools()) == 1, slices.Contains(applied, fault))
	}
}

func TestOutagesKeepState(t *testing.T) {
	s := start(t, Options{NoTraffic: true}).seed()
	for _, outage := range []Outage{Refusing, Hanging} {
		must(t, s.SetDown(outage))
		s.client.Timeout = 50 * time.Millisecond
		if got, err := s.try("GET", webPool, ""); err == nil {
			t.Fatalf("outage %d: got %v", outage, got)
		}
		must(t, s.SetDown(Reachable))
		s.client.Timeout = time.Minute
		s.get(webPool)
	}
}

func TestSaveAndReload(t *testing.T) {
	s := start(t, Options{NoTraffic: true})
	equal(t, "unsaved at start", s.Unsaved(), false)
	equal(t, "unsaved", s.seed().Unsaved(), true)
	s.ok("POST", "sys/config", `{"command":"save"}`)
	equal(t, "unsaved after a save", s.Unsaved(), false)
	equal(t, "logged saves", len(s.Requests(ClassSave)), 1)
	id, _, _ := strings.Cut(strings.TrimPrefix(s.ok("POST", "task/sys/config", `{"command":"save"}`), `{"_taskId":`), ",")
	s.ok("PUT", "task/sys/config/"+id, `{"_taskState":"VALIDATING"}`)
	s.get("task/sys/config/"+id, "COMPLETED")
	equal(t, "saves", s.Saves(), 2)
	saved := s.Dump()
	s.ok("DELETE", webVirtual, "")
	s.ok("PATCH", webPool, `{"members":["/p/10.1.0.2:80"]}`)
	must(t, s.Reload())
	equal(t, "configuration", s.Dump(), saved)
	equal(t, "unsaved after a reload", s.Unsaved(), false)
}

func TestPair(t *testing.T) {
	for _, auto := range []bool{false, true} {
		a, b := start(t, Options{NoTraffic: true}), start(t, Options{NoTraffic: true})
		must(t, Pair(a.Device, b.Device, "ha", auto))
		b.ok("POST", "ltm/pool", `{"name":"early","partition":"q"}`)
		must(t, b.SetDown(Refusing))
		a.seed().get("cm/sync-status", "Disconnected")
		must(t, b.SetDown(Reachable))
		if !auto {
			a.get("cm/device-group/ha", `"autoSync":"disabled"`)
			a.get("cm/sync-status", "Changes Pending")
			equal(t, "virtuals before the sync", len(b.Virtuals()), 0)
			a.ok("POST", "cm", `{"command":"run","utilCmdArgs":"config-sync to-group ha"}`)
			eventually(t, "the sync ends", func() bool { return strings.Contains(a.get("cm/sync-status"), "ha (In Sync)") })
		}
		b.get("cm/sync-status", "In Sync")
		equal(t, "standby", b.Dump(), a.Dump())
		equal(t, "the standby's own pool survives", b.Dump("/q/early") != "", auto)
		b.get("cm/failover-status", "STANDBY")
		a.Failover()
		b.get("cm/failover-status", "ACTIVE")
		a.get("cm/device/~Common~bigip1.localdomain", `"failoverState":"standby"`, `"selfDevice":"true"`)
	}
}
