package e2e

import (
	"encoding/json"
	"errors"
	"net/netip"
	"path/filepath"
	"slices"
	"testing"

	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

// tells waits until a command exits with a code and prints some words.
func (s site) tells(t *testing.T, args []string, code int, words ...string) (stdout string) {
	t.Helper()
	harness.Eventually(t, "an answer from pacer "+args[0], func() error {
		result, err := s.Pacer.Exec(args...)
		stdout = result.Stdout
		return errors.Join(err, same("the exit code", result.Code, code), contains(result.Stdout+result.Stderr, words...))
	})
	return stdout
}

func TestInspect(t *testing.T) {
	s := newSite(t, harness.StackOptions{})
	doctor := append([]string{"doctor"}, s.Pacer.Args...)
	harness.Must(t, s.Marathon.Deploy(webApp(t, "/web", 1), marathonsim.App{ID: "/slip", Labels: map[string]string{"F5_0_BIND_ADR": "192.0.2.1"}}))

	step(t, "before the first run", func(t *testing.T) {
		s.tells(t, doctor, 0, "OK to run", "mesos has 1 app", "did you mean F5_0_BIND_ADDR?", "pacer can create it")
		harness.Must(t, errors.Join(noWrites(s.BigIP), same("tokens", s.BigIP.LiveTokens(), 0)))
		s.tells(t, []string{"status"}, 1, "pacer has not run")
	})

	harness.Must(t, s.Pacer.Start())
	s.follows(t, "/web")
	step(t, "all is well", func(t *testing.T) {
		s.tells(t, []string{"status", "--strict"}, 0, "OK\n1 of 1 service ready; 1 of 1 member up")
		s.tells(t, []string{"explain", s.address("/web"), "--strict", "--marathon", s.Marathon.URL()}, 0, "serves "+s.address("/web"))
		s.tells(t, doctor, 0, "a pacer is running on it")
	})

	step(t, "an app with no object", func(t *testing.T) {
		s.tells(t, []string{"explain", "/slip", "--marathon", s.Marathon.URL()}, 2, "BROKEN at labels", "did you mean F5_0_BIND_ADDR?")
	})

	step(t, "completion", func(t *testing.T) {
		s.tells(t, []string{"__complete", "pause", ""}, 0, "/web\n", "bigip-127-0-0-1-", s.service(t, "/web").Name)
		s.tells(t, []string{"__complete", "member", "disable", "/web", "127"}, 0, s.Marathon.Tasks("/web")[0].Addrs[0])
	})

	step(t, "the monitor fails", func(t *testing.T) {
		s.BigIP.SetHealth(netip.MustParseAddrPort(s.Marathon.Tasks("/web")[0].Addrs[0]), bigipsim.Down)
		s.tells(t, []string{"status", "-o", "json"}, 2, `"reason": "NoMemberUp"`)
		var report struct{ Chains []struct{ Broken string } }
		harness.Must(t, json.Unmarshal([]byte(s.tells(t, []string{"explain", "/web", "-o", "json"}, 2)), &report))
		harness.Must(t, same("the broken link", report.Chains, []struct{ Broken string }{{"monitor"}}))
	})

	step(t, "the device refuses", func(t *testing.T) {
		s.relabel(t, "/web", "F5_0_SSL_PROFILE", "Common/missing")
		s.tells(t, []string{"explain", "web"}, 2, "BROKEN at device", "/Common/missing", "fix: ")
	})
}

func TestInspectHAProxyWithNoMarathon(t *testing.T) {
	s := newProxySite(t, harness.StackOptions{NoBigIP: true})
	harness.Must(t, s.Marathon.Deploy(marathonsim.App{ID: "/backends", Instances: 1, Labels: map[string]string{"HAPROXY_GROUP": "external"}}))
	doctor := func(more ...string) []string { return slices.Concat([]string{"doctor"}, s.Pacer.Args, more) }

	step(t, "before the first run", func(t *testing.T) {
		s.tells(t, doctor("--haproxy-group", "typo"), 0, "external has 1 app", "typo has 0 apps")
		s.setFlag("--marathon", "--marathon", "none")
		s.tells(t, doctor("--strict", "--bigip-sync-group", "unused"), 0, "only hand-written", "pacer will start it", "pacer can create it")
		s.tells(t, doctor("--haproxy-binary", "/missing"), 2, "install HAProxy")
		file := filepath.Join(s.Pacer.Dir, "theirs.cfg")
		theirs := doctor("--haproxy-config", file, "--haproxy-master-socket", file+".sock")
		s.tells(t, theirs, 0, "nothing listens on")
		s.writeFile(t, "theirs.cfg", "global\n")
		s.tells(t, theirs, 2, "--adopt")
	})

	harness.Must(t, s.Pacer.Start())
	harness.Must(t, s.Pacer.Client().Create(t.Context(), staticOnHAProxy("shop", harness.Address(t), s.Marathon.Tasks("/backends"))))
	step(t, "all is well", func(t *testing.T) {
		s.tells(t, []string{"status", "--strict"}, 0, "1 of 1 service ready; 1 of 1 member up", "none is followed")
		s.tells(t, []string{"explain", "shop", "--strict", "--marathon", "none"}, 0, "haproxy serves")
		s.tells(t, doctor(), 0, "answers, with 1 service of pacer's")
		s.tells(t, []string{"export", "--dir", t.TempDir(), "--prune"}, 0, "shop.yaml")
	})
}
