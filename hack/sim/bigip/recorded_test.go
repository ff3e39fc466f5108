package bigipsim

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func recorded(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("../../../../shared/contracts", name))
	if errors.Is(err, fs.ErrNotExist) {
		t.Skipf("no recording %s", name)
	}
	must(t, err)
	return data
}

func TestOldControllerIsServed(t *testing.T) {
	data := recorded(t, "legacy-requests.jsonl")
	opts := Options{NoTraffic: true, Partitions: []string{"mesos"}}
	s, replayed := start(t, opts), start(t, opts)
	for line := range bytes.Lines(data) {
		var r struct {
			Phase, Method, Path string
			Body                json.RawMessage
		}
		must(t, json.Unmarshal(line, &r))
		if r.Phase == "" {
			s.ok(r.Method, r.Path, strings.Replace(string(r.Body), "<redacted>", "admin", 1))
			continue
		}
		equal(t, "Replay's result before "+r.Phase, replayed.Dump(), s.Dump())
		must(t, replayed.Replay(bytes.NewReader(data), r.Phase))
	}
	equal(t, "Replay's result", replayed.Dump(), s.Dump())
	equal(t, "writes logged by Replay", len(replayed.Writes()), 0)
	equal(t, "writes", len(s.Writes()), 11)
	equal(t, "pools", len(s.Pools()), 2)
	equal(t, "nodes", len(s.Nodes()), 3)
	equal(t, "virtual addresses", len(s.VirtualAddresses()), 1)
	equal(t, "the iApp's port", s.IApps()[0].Variables["pool__port"], "8080")
	if s.Replay(bytes.NewReader(data), "no-such-phase") == nil {
		t.Error("an unknown phase was played")
	}
}

// shape lists every key with its JSON type. Keys that are URLs count as one.
func shape(t *testing.T, at string, raw json.RawMessage) []string {
	t.Helper()
	var all []string
	switch raw = bytes.TrimSpace(raw); raw[0] {
	case '{':
		var p props
		must(t, json.Unmarshal(raw, &p))
		for name, value := range p {
			if strings.HasPrefix(name, "https://") {
				name = "URL"
			}
			all = append(all, shape(t, at+"."+name, value)...)
		}
	case '[':
		var list []json.RawMessage
		must(t, json.Unmarshal(raw, &list))
		for _, value := range list {
			all = append(all, shape(t, at+"[]", value)...)
		}
	case '"':
		return []string{at + " string"}
	case 't', 'f':
		return []string{at + " bool"}
	case 'n':
		return []string{at + " null"}
	default:
		return []string{at + " number"}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func TestRepliesHaveRecordedShapes(t *testing.T) {
	s := start(t, Options{NoTraffic: true}).seed()
	s.ok("POST", "sys/application/service", portal)
	for name, reply := range map[string]string{
		"empty-collection":           s.get("ltm/policy"),
		"iapp-service":               s.get(portalPath),
		"login":                      s.ok("POST", "/"+loginPath, loginBody("admin", "admin")),
		"member-stats":               s.get(webPool + "/members/stats"),
		"monitor-http-iapp-owned":    s.get("ltm/monitor/http/~p~portal.app~portal_http_monitor"),
		"node":                       s.get("ltm/node/~p~10.1.0.1%250"),
		"pool-created":               s.ok("POST", "ltm/pool", `{"name":"x","partition":"p"}`),
		"pool-expanded":              s.get(webPool + "?expandSubcollections=true"),
		"sync-status":                s.get("cm/sync-status"),
		"virtual-address-collection": s.get("ltm/virtual-address"),
		"virtual-profiles":           s.get(webVirtual + "/profiles"),
		"virtual":                    s.ok("PATCH", webVirtual, `{"description":"d","metadata":[{"name":"k","value":"v"}]}`),
	} {
		sample := recorded(t, "bigip-samples/"+name+".json")
		equal(t, name, strings.Join(shape(t, "", []byte(reply)), "\n"), strings.Join(shape(t, "", sample), "\n"))
		var got, want struct{ Kind string }
		must(t, errors.Join(json.Unmarshal([]byte(reply), &got), json.Unmarshal(sample, &want)))
		if name != "empty-collection" {
			equal(t, name+" kind", got.Kind, want.Kind)
		}
	}
}
