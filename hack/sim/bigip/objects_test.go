package bigipsim

import (
	"fmt"
	"strings"
	"testing"
)

func TestRefusalsChangeNothing(t *testing.T) {
	s := start(t, Options{NoTraffic: true}).seed()
	s.ok("POST", "sys/application/service", portal)
	s.ok("POST", "ltm/pool", `{"name":"other","partition":"q"}`)
	must(t, s.AddSNATPool("/Common/snat"))
	s.ok("PATCH", webVirtual, `{"sourceAddressTranslation":{"type":"snat","pool":"/Common/snat"}}`, "poolReference")
	before := s.Dump()
	for _, c := range []struct {
		name, method, path, body string
		status                   int
		message                  string
	}{
		{"missing object", "GET", "ltm/pool/~p~x", "", 404, "01020036"},
		{"unknown path", "GET", "ltm/pools", "", 404, "resterrorresponse"},
		{"filter on another field", "GET", "ltm/pool?$filter=name+eq+web", "", 400, "$filter"},
		{"duplicate", "POST", "ltm/pool", `{"name":"web","partition":"p"}`, 409, "01020066"},
		{"duplicate member", "POST", webPool + "/members", `{"name":"10.1.0.1%0:80","partition":"p"}`, 409, "(/p/web /p/10.1.0.1%0 80)"},
		{"monitor name of another type", "POST", "ltm/monitor/tcp", `{"name":"m","partition":"p"}`, 409, "01020066"},
		{"digit first", "POST", "ltm/pool", `{"name":"1a","partition":"p"}`, 400, "01070088"},
		{"long name", "POST", "ltm/pool", `{"name":"` + strings.Repeat("a", 253) + `","partition":"p"}`, 400, "01070088"},
		{"missing partition", "POST", "ltm/pool", `{"name":"a","partition":"z"}`, 400, "folder"},
		{"bad JSON", "POST", "ltm/pool", `{`, 400, "invalid JSON"},
		{"unknown property", "PATCH", webPool, `{"monitors":"tcp"}`, 400, "unknown property"},
		{"no property", "PATCH", webPool, `{}`, 400, "one or more"},
		{"rename", "PATCH", webPool, `{"name":"b","description":"d"}`, 400, "name"},
		{"unknown mode", "PATCH", webPool, `{"loadBalancingMode":"random"}`, 400, "invalid property value"},
		{"weighted with no limit", "PATCH", webPool, `{"loadBalancingMode":"weighted-least-connections-member"}`, 400, "limit"},
		{"missing monitor", "PATCH", webPool, `{"monitor":"/p/x"}`, 400, "01070022"},
		{"half a member list", "PATCH", webPool, `{"members":["/p/10.1.0.7:80","/p/10.1.0.1:80"]}`, 400, "0107003a"},
		{"node in another partition", "POST", "ltm/pool/~q~other/members", `{"name":"10.1.0.1%0:80","partition":"q"}`, 400, "0107003a"},
		{"node of another partition", "POST", "ltm/pool/~q~other/members", `{"name":"10.1.0.1%0:80","partition":"p"}`, 400, "01070726"},
		{"second node", "POST", "ltm/node", `{"name":"n","partition":"q","address":"10.1.0.1"}`, 400, "0107176c"},
		{"node moved", "PATCH", "ltm/node/~p~10.1.0.1%250", `{"address":"10.1.0.2"}`, 400, "address"},
		{"colon before an IPv6 port", "POST", webPool + "/members", `{"name":"2001:db8::1:80","partition":"p"}`, 400, "invalid pool member"},
		{"missing route domain", "POST", webPool + "/members", `{"name":"10.1.0.1%9:80","partition":"p"}`, 400, "route domain"},
		{"read-back state", "PATCH", webMember, `{"state":"checking"}`, 400, "invalid property value"},
		{"read-back session", "PATCH", webMember, `{"session":"monitor-enabled"}`, 400, "invalid property value"},
		{"bare quote", "PATCH", "ltm/monitor/http/~p~m", `{"send":"a\"b"}`, 400, "01070642"},
		{"metadata on a monitor", "PATCH", "ltm/monitor/http/~p~m", `{"metadata":[{"name":"k"}]}`, 400, "metadata"},
		{"built-in monitor", "PATCH", "ltm/monitor/http/~Common~http", `{"interval":1}`, 400, "built-in"},
		{"shared destination", "POST", "ltm/virtual", `{"name":"b","partition":"p","destination":"/p/10.0.0.1:80","ipProtocol":"tcp"}`, 400, "01070333"},
		{"address of another partition", "POST", "ltm/virtual", `{"name":"b","partition":"q","destination":"/q/10.0.0.1:81"}`, 400, "0107176c"},
		{"source in another domain", "PATCH", webVirtual, `{"destination":"/p/10.0.0.1%2:80"}`, 400, "route domain"},
		{"missing pool", "PATCH", webVirtual, `{"pool":"/p/x"}`, 404, "01020036"},
		{"foreign pool", "PATCH", webVirtual, `{"pool":"/q/other"}`, 400, "01070726"},
		{"missing profile", "PATCH", webVirtual, `{"profiles":[{"name":"x","partition":"Common"}]}`, 404, "01020036"},
		{"fastL4 with SSL", "PATCH", webVirtual, `{"profiles":["fastL4","clientssl"]}`, 400, "01070734"},
		{"tcp on udp", "PATCH", webVirtual, `{"ipProtocol":"udp"}`, 400, "01070734"},
		{"cookie with no http", "PATCH", webVirtual, `{"profiles":["tcp"],"persist":[{"name":"cookie"}]}`, 400, "01070734"},
		{"HTTP rule with no http", "PATCH", webVirtual, `{"profiles":["tcp"],"rules":["/Common/_sys_https_redirect"]}`, 400, "01071912"},
		{"enabled and disabled", "PATCH", webVirtual, `{"enabled":true,"disabled":true}`, 400, "exclusive"},
		{"pool in use", "DELETE", webPool, "", 400, "01070265"},
		{"monitor in use", "DELETE", "ltm/monitor/http/~p~m", "", 400, "01070083"},
		{"node in use", "DELETE", "ltm/node/~p~10.1.0.1%250", "", 400, "01070110"},
		{"address in use", "DELETE", "ltm/virtual-address/~p~10.0.0.1%250", "", 400, "01070344"},
		{"SNAT pool in use", "DELETE", "ltm/snatpool/~Common~snat", "", 400, "01070320"},
		{"strict pool", "PATCH", "ltm/pool/~p~portal.app~portal_pool", `{"description":"d"}`, 400, "010715bc"},
		{"strict member", "DELETE", "ltm/pool/~p~portal.app~portal_pool/members/~p~10.1.0.9:80", "", 400, "010715bc"},
		{"unknown template", "POST", "sys/application/service", `{"name":"b","partition":"p","template":"/Common/x"}`, 404, "01020036"},
		{"template failure", "POST", "sys/application/service", `{"name":"b","partition":"p","template":"/Common/f5.http"}`, 400, "script did not"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := *s
			s.t = t
			s.want(c.method, c.path, c.body, c.status, c.message)
			equal(t, "configuration", s.Dump(), before)
		})
	}
}

func TestReadBack(t *testing.T) {
	s := start(t, Options{NoTraffic: true}).seed()
	s.get(webVirtual+"?expandSubcollections=true", `"destination":"/p/10.0.0.1:80"`, `"source":"0.0.0.0/0"`, `"fullPath":"/Common/tcp"`)
	s.ok("PUT", webVirtual, s.get(webVirtual))
	s.get(webVirtual+"/profiles", "/Common/http")
	s.ok("PATCH", webVirtual, `{"profiles":[{"name":"clientssl","context":"all"}],"disabled":true,"rules":[],"description":""}`,
		`"disabled":true`, `!"enabled":`, `!"rules"`, "!description")
	s.ok("PATCH", webVirtual, `{"metadata":[{"name":"b"},{"name":"a","value":"1"}],"persist":[{"name":"source_addr"}]}`,
		`"disabled":true`, `[{"name":"a","persist":"true","value":"1"},{"name":"b","persist":"true"}]`, `"tmDefault":"yes"`)
	s.get(webVirtual+"/profiles", "clientside")
	s.get(webMember, `"name":"10.1.0.1%0:80"`, `"address":"10.1.0.1"`, `"session":"monitor-enabled"`, `"state":"up"`, "10.1.0.1%250:80?ver=")
	s.ok("PATCH", webMember, `{"session":"user-disabled","state":"user-down"}`, `"session":"user-disabled"`, `"state":"user-down"`)
	s.get(webMember+"/stats", "~p~10.1.0.1%250:80/~p~10.1.0.1%250:80/stats", "offline")
	s.ok("PATCH", webPool, `{"members":["/p/10.1.0.1%0:80"]}`, `"monitor":"/p/m "`)
	s.get(webMember, `"state":"up"`)
	s.ok("PATCH", webPool, `{"monitor":"min 1 of m tcp"}`, `"min 1 of { /p/m /Common/tcp }"`)
	s.ok("PUT", webPool, `{"description":"d"}`, `!"monitor"`)
	s.get(webPool+"/members", "!items")
	s.ok("PATCH", "ltm/monitor/http/~p~m", `{"interval":30,"timeout":10,"send":"GET /?a\\r\\n","recv":""}`,
		`"interval":9`, `"GET /\\?a\\r\\n"`, `!"recv"`, `"generation":0`)
	s.ok("POST", "ltm/pool", `{"name":"bare"}`, `"fullPath":"bare"`)
	s.get("ltm/pool/~Common~bare")
	s.ok("POST", "ltm/virtual?expandSubcollections=true", `{"name":"six","partition":"rd2","destination":"/rd2/2001:DB8:0::1%2.0","source":"::%2/0"}`,
		`"/rd2/2001:db8::1.any"`, `"::/0"`, "fastL4")
	s.ok("POST", "ltm/node", `{"name":"10.1.0.1","partition":"rd2"}`)
	s.ok("POST", "ltm/node", `{"name":"10.1.0.2%0","partition":"rd2"}`, `"address":"10.1.0.2%0"`)
	s.get("auth/partition/rd2", `"defaultRouteDomain":2`, "tm:auth:partition:partitionstate")
}

func TestWhatIsLeftBehind(t *testing.T) {
	s := start(t, Options{NoTraffic: true}).seed()
	s.ok("PATCH", webVirtual, `{"destination":"/p/10.0.0.2:80"}`)
	s.ok("DELETE", webVirtual, "")
	s.ok("DELETE", webPool, "")
	s.get("ltm/virtual-address", "10.0.0.1", "!10.0.0.2")
	equal(t, "nodes", len(s.Nodes()), 1)
	s.ok("DELETE", "ltm/node/~p~10.1.0.1%250/", "")
}

func TestQuirksSwitchBehaviour(t *testing.T) {
	for _, c := range []struct{ quirk, method, path, body, shows string }{
		{"empty-items", "GET", "ltm/policy", "", `"items":[]`},
		{"SelectKeepsKind", "GET", webPool + "?$select=name", "", "poolstate"},
		{"IgnoreUnknownFilter", "GET", "ltm/pool?$filter=name+eq+x", "", "/p/web"},
		{"GhostMembers", "GET", webPool + "/members/~p~10.9.9.9:80", "", "membersstate"},
		{"PlainStatsKeys", "GET", webMember + "/stats", "", `members/~p~10.1.0.1%250:80/stats":`},
		{"NoTrailingSpace", "GET", webPool, "", `"/p/m"`},
		{"KeepSuffixes", "GET", webVirtual, "", "10.0.0.1%0:80"},
		{"DropOnlyZeroSuffix", "POST", "ltm/node", `{"name":"10.1.0.1","partition":"rd2"}`, "10.1.0.1%2"},
		{"KeepQuestionMark", "PATCH", "ltm/monitor/http/~p~m", `{"send":"a?"}`, `"a?"`},
		{"KeepLongInterval", "PATCH", "ltm/monitor/http/~p~m", `{"interval":99}`, `"interval":99`},
		{"MetadataEverywhere", "PATCH", webMember, `{"metadata":[{"name":"k"}]}`, "persist"},
		{"MonitorNamesPerType", "POST", "ltm/monitor/tcp", `{"name":"m","partition":"p"}`, "tcpstate"},
		{"IgnoreUnknownFields", "PATCH", webPool, `{"x":1}`, "poolstate"},
		{"PutKeepsOmitted", "PUT", webPool, `{"description":"d"}`, "/p/m"},
		{"OnlyDefaultClearsMonitor", "PATCH", webPool, `{"monitor":"none"}`, "/p/m"},
		{"MissingReferenceIs400", "PATCH", webVirtual, `{"pool":"x"}`, `"code":400`},
		{"WeightedWithoutLimits", "PATCH", webPool, `{"loadBalancingMode":"weighted-least-connections-node"}`, "poolstate"},
	} {
		var on Quirks
		must(t, on.Enable(c.quirk))
		for _, q := range []Quirks{{}, on} {
			got, err := start(t, Options{NoTraffic: true, Quirks: q}).seed().try(c.method, c.path, c.body)
			must(t, err)
			equal(t, c.quirk+" in "+got.body, strings.Contains(got.body, c.shows), q == on)
		}
	}
}

func TestQueries(t *testing.T) {
	s := start(t, Options{NoTraffic: true}).seed()
	for _, name := range []string{"c", "a", "b"} {
		s.ok("POST", "ltm/pool", `{"name":"`+name+`","partition":"q"}`)
	}
	const query = "ltm/pool/?$filter=partition+eq+q&$select=name&$top=2"
	s.get(query, `"items":[{"name":"a"},{"name":"b"}]`, `"totalItems":3`, "nextLink", "$skip=2")
	s.get(query+"&$skip=2", `"items":[{"name":"c"}]`, "!nextLink", "previousLink")
	s.get("ltm/pool?$select=membersReference&expandSubcollections=true", `"address":"10.1.0.1"`, "!slowRampTime")
	s.get("ltm/pool", "!10.1.0.1", "!nextLink")
}

func TestIAppLifeCycle(t *testing.T) {
	s := start(t, Options{NoTraffic: true})
	s.ok("POST", "sys/application/service", portal, `"encrypted":"no"`)
	member := func() string { return s.Pools()[0].Members[0].Addr.String() }
	equal(t, "owner", s.Virtuals()[0].AppService, "/p/portal.app/portal")
	moved := strings.Replace(portal, "10.1.0.9", "10.1.0.8", 1)
	s.ok("PUT", portalPath, moved)
	equal(t, "member with no redeploy", member(), "10.1.0.9:80")
	s.ok("PUT", portalPath, `{"executeAction":"definition",`+moved[1:], "!executeAction")
	equal(t, "member", member(), "10.1.0.8:80")
	s.ok("PATCH", "ltm/virtual/~p~portal.app~portal_vs", `{"disabled":true}`)
	s.ok("PATCH", portalPath, `{"executeAction":"definition","tables":[{"name":"pool__members","columnNames":["addr","port"],"rows":[]}]}`, "!rows")
	equal(t, "members", len(s.Pools()[0].Members), 0)
	s.ok("DELETE", portalPath, "")
	equal(t, "objects left", len(s.Virtuals())+len(s.Pools())+len(s.Monitors())+len(s.VirtualAddresses()), 0)
	equal(t, "nodes", len(s.Nodes()), 2)
	must(t, s.AddTemplate("/Common/own", Template{}))
	s.ok("POST", "sys/application/service", `{"name":"b","partition":"p","template":"/Common/own"}`)
}

func (s *session) begin() (queue *session, path string) {
	s.t.Helper()
	var id int64
	_, err := fmt.Sscanf(s.ok("POST", "transaction", "{}", "STARTED"), `{"transId":%d`, &id)
	must(s.t, err)
	return s.with("X-F5-REST-Coordination-Id", fmt.Sprint(id)), fmt.Sprint("transaction/", id)
}

func TestTransactions(t *testing.T) {
	const commit = `{"state":"VALIDATING"}`
	s := start(t, Options{NoTraffic: true}).seed()
	s.ok("POST", "ltm/virtual", `{"name":"b","partition":"p","destination":"/p/10.0.0.2:80","ipProtocol":"tcp"}`)
	before, changes := s.Dump(), 0
	s.OnChange(func() { changes += len(s.Virtuals()) / 2 })

	_, path := s.begin()
	s.want("PATCH", path, commit, 400, "no command")
	queue, path := s.begin()
	queue.ok("PATCH", webPool, `{"monitor":"default"}`, "commandsstate")
	s.ok("PATCH", path, `{"state":"VALIDATING","validateOnly":true}`, "COMPLETED")
	queue.ok("DELETE", "ltm/monitor/http/~p~m", "")
	s.want("PATCH", path, commit, 400, "transaction failed:01070083")
	s.get(path, "FAILED")

	swap := func() string {
		queue, path := s.begin()
		queue.ok("PATCH", webVirtual, `{"destination":"/p/10.0.0.2:80"}`)
		queue.ok("PATCH", "ltm/virtual/~p~b", `{"destination":"/p/10.0.0.1:80"}`)
		return path
	}
	s.want("PATCH", swap(), commit, 400, "01070333")
	equal(t, "configuration", s.Dump(), before)
	s.SetQuirks(Quirks{TransactionChecksAtEnd: true, SlowCommit: true})
	path = swap()
	s.ok("PATCH", path, commit, "VALIDATING")
	s.get(path, "COMPLETED")
	s.get(webVirtual, "10.0.0.2:80")
	s.OnChange(nil)
	equal(t, "commits seen", changes, 1)
}

func BenchmarkLargeDevice(b *testing.B) {
	s := start(b, Options{NoTraffic: true, ForgetRequests: true})
	admin := func(method, path, body string) {
		_, err := s.Admin(method, path, body)
		must(b, err)
	}
	for i := range 10000 {
		var members []string
		for j := range 5 {
			members = append(members, fmt.Sprintf(`"/p/10.1.0.%d:%d"`, (i+j)%200, 1+i))
		}
		admin("POST", "ltm/monitor/http", fmt.Sprintf(`{"name":"s%d","partition":"p"}`, i))
		admin("POST", "ltm/pool", fmt.Sprintf(`{"name":"s%d","partition":"p","monitor":"s%[1]d","members":[%s]}`, i, strings.Join(members, ",")))
		admin("POST", "ltm/virtual", fmt.Sprintf(`{"name":"s%d","partition":"p","pool":"s%[1]d","destination":"10.0.0.1:%d","profiles":["http"]}`, i, 1+i))
	}
	b.Run("add and delete a member", func(b *testing.B) {
		for b.Loop() {
			admin("POST", "ltm/pool/~p~s1/members", `{"name":"10.1.0.1:60000","partition":"p"}`)
			admin("DELETE", "ltm/pool/~p~s1/members/~p~10.1.0.1:60000", "")
		}
	})
	b.Run("read every pool", func(b *testing.B) {
		for b.Loop() {
			admin("GET", "ltm/pool?$filter=partition+eq+p&expandSubcollections=true", "")
		}
	})
}
