package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	"github.com/pacer-lb/pacer/internal/cli/plan"
	"github.com/pacer-lb/pacer/internal/store"
)

// exits runs a command, checks its exit code, and looks for words in what it printed.
func (s site) exits(t *testing.T, code int, args []string, words ...string) harness.Result {
	t.Helper()
	result, err := s.Pacer.Exec(args...)
	harness.Must(t, err)
	if err := contains(result.Stdout+result.Stderr, words...); err != nil || result.Code != code {
		t.Fatalf("pacer %s: want exit code %d with %q, got %s", strings.Join(args, " "), code, words, result)
	}
	return result
}

// planLine is pacer plan with the flags that the site's pacer runs with.
func (s site) planLine(extra ...string) []string {
	return slices.Concat([]string{"plan"}, s.Pacer.Args, extra)
}

func (s site) planned(t *testing.T, code int, extra ...string) (p plan.Plan) {
	t.Helper()
	result := s.exits(t, code, s.planLine(append(extra, "-o", "json")...))
	harness.Must(t, json.Unmarshal([]byte(result.Stdout), &p))
	return p
}

func plannedChanges(device plan.Device) (changes []string) {
	for _, service := range device.Services {
		for _, change := range service.Changes {
			changes = append(changes, string(change.Action)+" "+change.Object())
		}
	}
	slices.Sort(changes)
	return changes
}

// auditedChanges lists the writes to LTM objects in the audit log.
func (s site) auditedChanges(t *testing.T) (changes []string) {
	t.Helper()
	for line := range strings.Lines(s.Pacer.Output()) {
		var entry struct{ Action, Kind, Name, Service string }
		if json.Unmarshal([]byte(line), &entry) == nil && entry.Service != "" {
			changes = append(changes, entry.Action+" "+entry.Kind+" "+entry.Name)
		}
	}
	slices.Sort(changes)
	return changes
}

func TestPlanCommand(t *testing.T) {
	s := newSite(t, harness.StackOptions{})
	apps := webApps(t, 4, 2)
	harness.Must(t, s.Marathon.Deploy(apps...))
	s.byHand(t, http.MethodPost, "/mgmt/tm/ltm/pool", "", `{"name":"by-hand","partition":"mesos"}`)
	fromFile := func(t *testing.T, text string) []string {
		path := filepath.Join(t.TempDir(), "apps.json")
		harness.Must(t, os.WriteFile(path, []byte(text), 0o600))
		return []string{"--from", path}
	}

	step(t, "it writes nothing, and foretells what the operator writes", func(t *testing.T) {
		s.exits(t, 2, s.planLine(), "+ virtual "+s.path("/app-0"), "ipProtocol: tcp", "not pacer's", "pool /mesos/by-hand", "from labels alone")
		p := s.planned(t, 2)
		harness.Must(t, noWrites(s.BigIP))
		harness.Must(t, same("live tokens", s.BigIP.LiveTokens(), 0))

		harness.Must(t, s.Pacer.Start())
		s.follows(t, "/app-0", "/app-1", "/app-2", "/app-3")
		harness.Must(t, same("the operator's writes", s.auditedChanges(t), plannedChanges(p.Devices[0])))
		s.exits(t, 0, s.planLine(), "no changes", "pauses of the store (4 services")
	})

	step(t, "it knows of drains and pauses only from the store", func(t *testing.T) {
		s.Pacer.Run(t, "member", "disable", "/app-0", s.Marathon.Tasks("/app-0")[0].ID)
		s.exits(t, 0, s.planLine())
		s.exits(t, 0, s.planLine("--store", "kubernetes", "--kubeconfig", store.KubeconfigPath(s.Pacer.DataDir())), "pauses of the store")
		s.Pacer.Run(t, "pause", "/app-1")
		s.relabel(t, "/app-1", "F5_0_BALANCE", "fastest-node")
		s.exits(t, 2, s.planLine(), "paused: nothing is written", "loadBalancingMode: round-robin -> fastest-node")
		s.Pacer.Run(t, "resume", "/app-1")
		s.follows(t, "/app-1")

		harness.Must(t, s.Pacer.Stop())
		s.exits(t, 2, s.planLine(), "pacer is not running", "state: disabled -> enabled")
		s.BigIP.ResetRequests()
	})

	step(t, "an app definition keeps its members", func(t *testing.T) {
		var definitions []string
		for _, app := range apps {
			definitions = append(definitions, string(s.Marathon.JSON(app)))
		}
		p := s.planned(t, 2, fromFile(t, strings.Join(definitions, "\n"))...)
		harness.Must(t, same("changes", plannedChanges(p.Devices[0]), []string{"update pool " + s.path("/app-1")}))
	})

	step(t, "a few removals go ahead once they are down, and many are held", func(t *testing.T) {
		path := s.path("/app-3")
		s.Marathon.Hide("/app-3")
		s.exits(t, 2, s.planLine(), "held: ", "- virtual "+path)
		harness.Must(t, s.Marathon.Delete("/app-3"))
		harness.Eventually(t, "the monitor to have the members down", func() error {
			pool, _ := s.BigIP.Pool(path)
			return same("any is up", slices.ContainsFunc(pool.Members, func(m bigipsim.Member) bool { return m.State == "up" }), false)
		})
		if result := s.exits(t, 2, s.planLine(), "- virtual "+path, "- pool "+path); strings.Contains(result.Stdout, "held") {
			t.Errorf("one removal is held: %s", result)
		}
		s.exits(t, 2, s.planLine(fromFile(t, `{"apps":[]}`)...), "held: ", "- pool "+s.path("/app-0"))
		s.exits(t, 0, s.planLine("--app-prefix", "/elsewhere"), "with pacer's mark but no service here")
	})

	step(t, "bad labels delete nothing, and an address stays with its holder", func(t *testing.T) {
		path := s.path("/app-2")
		s.relabel(t, "/app-2", "F5_0_PORT", "abc\x1b[2J")
		rival := apps[1]
		rival.ID = "/a-rival"
		harness.Must(t, s.Marathon.Deploy(rival))
		result := s.exits(t, 2, s.planLine(), "F5_0_PORT", "is taken by service app-1-0-")
		if strings.Contains(result.Stdout, "- pool "+path) || strings.Contains(result.Stdout, "+ virtual") || strings.Contains(result.Stdout, "\x1b") {
			t.Errorf("unexpected plan: %q", result.Stdout)
		}
	})

	step(t, "each unit of a pair has its own plan", func(t *testing.T) {
		standby, err := harness.StartBigIP(bigipsim.Options{NoTraffic: true})
		harness.Must(t, err)
		defer standby.Close()
		harness.Must(t, bigipsim.Pair(s.BigIP, standby, "pair", false))
		line := slices.Concat([]string{"plan", "--partition", harness.Partition}, harness.MarathonFlags(s.Marathon), harness.BigIPFlags(s.BigIP, standby))
		s.exits(t, 2, line, "(Active): ", "(Standby): ", "+ virtual "+s.path("/app-0"))
		standby.Close()
		s.exits(t, 1, line, "(Active): ", "could not be planned", standby.URL())
	})

	step(t, "every error exits 1", func(t *testing.T) {
		s.exits(t, 1, []string{"plan", "--partition", "mesos"}, "--hostname is required")
		s.exits(t, 1, s.planLine("-o", "yaml"), "must be text or json")
		s.exits(t, 1, s.planLine("--password", "wrong"), "login")
		s.exits(t, 1, s.planLine("--partition", "missing"), "--partition missing cannot be used")
		s.exits(t, 1, s.planLine(fromFile(t, `{"apps":[`)...), "apps.json:1")
		harness.Must(t, noWrites(s.BigIP))
	})
}

func TestPlanBeforeATakeover(t *testing.T) {
	s, _ := legacySite(t)
	s.BigIP.ResetRequests()
	s.exits(t, 2, s.planLine(), "monitors to correct in 1 service, and no other changes", "Monitor corrections", `Host: shop-web-443`)

	s.byHand(t, http.MethodPatch, "ltm/virtual", "/mesos/shop_web_443", `{"disabled":true}`)
	s.exits(t, 0, append([]string{"doctor"}, s.Pacer.Args...), "those of 1 service change", "the listener is disabled")
	harness.Must(t, noWrites(s.BigIP))
}
