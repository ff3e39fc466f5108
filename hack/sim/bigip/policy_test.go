package bigipsim

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
)

const (
	edgePolicy = "ltm/policy/~p~edge"
	edgeDraft  = "ltm/policy/~p~Drafts~edge"
	expanded   = "?expandSubcollections=true"
	toWeb      = `"forward":true,"pool":"web"`
)

// ruleJSON takes the insides of one action and of any conditions.
func ruleJSON(name string, ordinal int, action string, conditions ...string) string {
	for i, c := range conditions {
		conditions[i] = fmt.Sprintf(`{"name":"%d","request":true,%s}`, i, c)
	}
	return fmt.Sprintf(`{"name":%q,"ordinal":%d,"actions":[{"name":"0","request":true,%s}],"conditions":[%s]}`,
		name, ordinal, action, strings.Join(conditions, ","))
}

func rulesJSON(rules ...string) string { return `{"rules":[` + strings.Join(rules, ",") + `]}` }

func hostIs(host string) string {
	return fmt.Sprintf(`"httpHost":true,"host":true,"equals":true,"values":[%q]`, host)
}

func (s *session) withPolicy(rules ...string) *session {
	s.t.Helper()
	s.ok("POST", "ltm/policy", `{"name":"edge","partition":"p","legacy":true,"requires":["http"],"controls":["forwarding"],`+rulesJSON(rules...)[1:])
	s.ok("PATCH", webVirtual, `{"pool":"none","policies":[{"name":"edge","partition":"p"}]}`)
	return s
}

func TestEdgeRefusals(t *testing.T) {
	s := start(t, Options{NoTraffic: true}).seed().withPolicy(ruleJSON("r", 0, toWeb))
	s.ok("POST", "ltm/pool", `{"name":"other","partition":"q"}`)
	s.ok("POST", "ltm/policy", `{"name":"second","partition":"p","legacy":true,"controls":["forwarding"]}`)
	for _, p := range []TLSProfile{
		{Path: "a", ServerName: "a.example", Default: true}, {Path: "b", ServerName: "b.example"},
		{Path: "c", ServerName: "c.example", Default: true}, {Path: "a2", ServerName: "A.example"},
	} {
		must(t, s.AddTLSProfile(p))
	}
	s.ok("PATCH", webVirtual, `{"profiles":["http","a","b"],"vlansEnabled":true,"vlans":["external"]}`)
	before := s.Dump()
	for _, c := range []struct{ method, path, body, want string }{
		{"POST", "ltm/policy", `{"name":"new","partition":"p"}`, "01071abb"},
		{"POST", "ltm/policy", `{"name":"new","partition":"p","subPath":"Drafts"}`, "folder (/p/Drafts)"},
		{"PUT", edgePolicy, `{"legacy":true,"rules":[]}`, "legacy"},
		{"DELETE", edgePolicy, "", "01070635"},
		{"DELETE", webPool, "", "01070265"},
		{"PUT", edgePolicy, rulesJSON(ruleJSON("r", 0, `"redirect":true,"location":"/"`)), "0107186c"},
		{"PUT", edgePolicy, rulesJSON(ruleJSON("r", 0, `"httpReply":true,"redirect":true,"location":"/","code":301`)), "code"},
		{"PUT", edgePolicy, rulesJSON(ruleJSON("r", 0, `"forward":true,"pool":"missing"`)), "01020036"},
		{"PUT", edgePolicy, rulesJSON(ruleJSON("r", 0, `"forward":true,"pool":"/q/other"`)), "01070726"},
		{"PUT", edgePolicy, rulesJSON(ruleJSON("r", 0, toWeb), ruleJSON("r", 1, toWeb)), "already exists"},
		{"PUT", edgePolicy, rulesJSON(ruleJSON("r", 0, toWeb, hostIs("a")+`,"endsWith":true`)), "one comparison"},
		{"PUT", edgePolicy, rulesJSON(ruleJSON("r", 0, toWeb, `"httpHost":true,"values":[]`)), "needs values"},
		{"PUT", edgePolicy, rulesJSON(ruleJSON("r", 0, toWeb, hostIs("a")+`,"equal":true`)), "unknown property"},
		{"PUT", edgePolicy, rulesJSON(ruleJSON("r", 0, toWeb, `"tcp":true,"address":true,"matches":true,"values":["x/8"]`)), "invalid address"},
		{"PATCH", webVirtual, `{"profiles":["tcp"]}`, "010716d9"},
		{"PATCH", webVirtual, `{"policies":["edge","second"]}`, "conflicting controls"},
		{"PATCH", webVirtual, `{"profiles":["http","a2","b"]}`, "0107149c"},
		{"PATCH", webVirtual, `{"profiles":["http","a","c"]}`, "01071809"},
		{"PATCH", webVirtual, `{"profiles":["http","a","a2"]}`, "0107149e"},
		{"PATCH", "ltm/profile/client-ssl/b", `{"sniDefault":"true"}`, "01071809"},
		{"PATCH", "ltm/profile/client-ssl/b", `{"ciphers":"ECDHE"}`, "security policies"},
		{"DELETE", "ltm/profile/client-ssl/b", "", "in use"},
		{"POST", "ltm/profile/client-ssl", `{"name":"x","certKeyChain":[{"name":"x","cert":"x.crt","key":"a.key"}]}`, "certificate (x.crt)"},
		{"PATCH", webVirtual, `{"vlans":["missing"]}`, "VLAN (missing)"},
		{"POST", "ltm/virtual", `{"name":"twin","partition":"p","destination":"10.0.0.1:80","ipProtocol":"tcp"}`, "01070333"},
	} {
		got, err := s.try(c.method, c.path, c.body)
		if must(t, err); got.status < 400 || !strings.Contains(got.body, c.want) {
			t.Errorf("%s %s %s: got %v, want %s", c.method, c.path, c.body, got, c.want)
		}
	}
	equal(t, "after the refusals", s.Dump(), before)
	s.ok("POST", "ltm/virtual", `{"name":"twin","partition":"p","destination":"10.0.0.1:80","ipProtocol":"tcp","vlansEnabled":true,"vlans":["internal"]}`)
}

func TestPolicyReadsBack(t *testing.T) {
	s := start(t, Options{NoTraffic: true}).seed()
	s.withPolicy(ruleJSON("z", 0, toWeb, `"httpHost":true,"host":true,"not":false,"values":["a","b"]`), ruleJSON("a", 1, `"forward":true,"reset":true`))
	s.get(edgePolicy, `"status":"legacy"`, `!"legacy":`, `!"items"`)
	body := s.get(edgePolicy+expanded, `"caseInsensitive":true,"equals":true,"external":true`, `"values":["b","a"]`, `"select":true`,
		`"pool":"/p/web"`, `"vlanId":0`, `!"not"`, "tm:ltm:policy:rules:actions:actionsstate")
	equal(t, "sorted by name", strings.Index(body, `"name":"a"`) < strings.Index(body, `"name":"z"`), true)
	equal(t, "rules with conditions", strings.Count(body, "conditionsReference"), 1)
	s.ok("PUT", edgePolicy, body)
	equal(t, "after a PUT of the reply", fmt.Sprint(s.Policies()[0].Rules), "[z a]")
	s.SetQuirks(Quirks{DefaultFlagsLeftOut: true, PolicyKeepsOrder: true, PolicyAspectsRecomputed: true})
	s.get(edgePolicy+expanded, `!"equals"`, `"values":["b","a"]`)
	s.ok("PUT", edgePolicy, `{"requires":["http"],"rules":[]}`, `!"requires"`)
	s.SetQuirks(Quirks{EmptyListKeepsPolicies: true})
	s.ok("PATCH", webVirtual+expanded, `{"policies":[]}`, `"/p/edge"`)
	s.get("ltm/profile/client-ssl/clientssl", `"serverName":"none"`, `"sniDefault":"false"`)
}

func TestDraftAndPublish(t *testing.T) {
	s := start(t, Options{NoTraffic: true, Quirks: Quirks{NoLegacyPolicies: true}}).seed()
	const draft, publish = `{"name":"edge","partition":"p","subPath":"Drafts"}`, `{"command":"publish","name":"/p/Drafts/edge"}`
	s.want("POST", "ltm/policy", `{"name":"edge","partition":"p","legacy":true}`, 400, "01071abb")
	s.want("GET", "sys/folder/~p~Drafts", "", 404)
	s.ok("POST", "sys/folder", `{"name":"Drafts","partition":"p"}`)
	s.ok("POST", "ltm/policy", draft, `"status":"draft"`)
	s.want("PATCH", webVirtual, `{"policies":["/p/Drafts/edge"]}`, 400, "draft")
	s.ok("POST", "ltm/policy", publish)
	s.ok("PATCH", webVirtual, `{"pool":"none","policies":["edge"]}`)
	s.want("PUT", edgePolicy, rulesJSON(), 400, "01071abb")
	s.want("POST", "ltm/policy", draft, 400, "01070734")
	s.ok("PATCH", edgePolicy, `{"createDraft":true}`)
	s.want("PATCH", edgePolicy, `{"createDraft":true}`, 409)
	s.ok("PUT", edgeDraft, rulesJSON(ruleJSON("r", 0, toWeb)))
	s.want("DELETE", webPool, "", 400, "01070265")
	s.get("ltm/policy?$filter=partition+eq+p", `"/p/Drafts/edge"`, `"/p/edge"`)
	q := Question{To: netip.MustParseAddrPort("10.0.0.1:80")}
	equal(t, "before publishing", s.Ask(q).Pool, "")
	s.ok("POST", "ltm/policy", publish)
	equal(t, "after publishing", s.Ask(q).Pool, "/p/web")
	s.want("GET", edgeDraft, "", 404)
}

func TestPolicyMatching(t *testing.T) {
	redirect := func(location string) string {
		return fmt.Sprintf(`"httpReply":true,"redirect":true,"location":%q`, location)
	}
	s := start(t, Options{NoTraffic: true}).seed().withPolicy(
		ruleJSON("z", 0, redirect("segment"), hostIs("a.example"), `"httpUri":true,"pathSegment":true,"index":1,"caseSensitive":true,"values":["api"]`),
		ruleJSON("y", 1, redirect("prefix"), hostIs("a.example"), `"httpUri":true,"path":true,"startsWith":true,"values":["/api"]`),
		ruleJSON("x", 2, redirect("wildcard"), `"httpHost":true,"host":true,"endsWith":true,"values":[".example"]`),
		ruleJSON("w", 3, redirect("whole"), `"httpHost":true,"all":true,"values":["whole"]`),
		ruleJSON("v", 4, redirect("source"), hostIs("in"), `"tcp":true,"address":true,"matches":true,"values":["10.0.0.0/8","198.51.100.0/24"]`),
		ruleJSON("u", 5, redirect("outsider"), hostIs("out"), `"tcp":true,"address":true,"matches":true,"not":true,"values":["198.51.100.1"]`),
		ruleJSON("t", 6, redirect("tcl:https://[getfield [HTTP::host] : 1][HTTP::uri]"), hostIs("tcl")),
		ruleJSON("s", 7, redirect("tcl:[nonsense]"), hostIs("broken")),
		ruleJSON("r", 8, redirect("uri"), `"httpUri":true,"host":true,"values":["uri"]`))
	for request, want := range map[string]string{
		"A.Example:80 /api?x=1": "segment", "a.example /api/v1": "segment", "a.example /API": "prefix", "a.example /apix": "prefix",
		"a.example /%61pi": "wildcard", "a.example //api": "wildcard", "x.y.example /": "wildcard", "example /": "",
		"whole /": "whole", "whole:80 /": "", "in /": "source", "out /": "", "tcl:80 /a?b": "https://tcl/a?b", "broken /": "", "uri /": "",
	} {
		host, uri, _ := strings.Cut(request, " ")
		equal(t, request, s.Ask(Question{To: netip.MustParseAddrPort("10.0.0.1:80"), Host: host, URI: uri}).Location, want)
	}
}

func TestVirtualPrecedence(t *testing.T) {
	s := start(t, Options{NoTraffic: true}).seed()
	takes := func(client, want string) {
		t.Helper()
		equal(t, client, s.Ask(Question{To: netip.MustParseAddrPort("10.0.0.1:80"), From: netip.MustParseAddr(client)}).Virtual, want)
	}
	s.ok("PATCH", webVirtual, `{"source":"192.0.2.0/24"}`)
	s.ok("POST", "ltm/virtual", `{"name":"narrow","partition":"p","destination":"10.0.0.1:80","ipProtocol":"tcp","source":"192.0.2.0/30"}`)
	takes("192.0.2.1", "/p/narrow")
	takes("192.0.2.9", "/p/web")
	takes("203.0.113.1", "")
	s.ok("POST", "ltm/virtual", `{"name":"wild","partition":"p","destination":"0.0.0.0:80","ipProtocol":"tcp"}`)
	takes("203.0.113.1", "/p/wild")
	s.ok("PATCH", "ltm/virtual/~p~narrow", `{"disabled":true}`)
	takes("192.0.2.1", "")
	s.ok("PATCH", webVirtual, `{"vlansEnabled":true,"vlans":["internal"]}`)
	takes("192.0.2.9", "/p/wild")
	s.SetClientVLAN(netip.MustParseAddr("192.0.2.9"), "internal")
	takes("192.0.2.9", "/p/web")
	s.ok("PATCH", webVirtual, `{"vlansDisabled":true}`)
	takes("192.0.2.9", "/p/wild")
}
