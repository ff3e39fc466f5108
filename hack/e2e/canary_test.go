package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
	"github.com/pacer-lb/pacer/internal/cli/deploy"
)

// canaryLine is deployLine for a canary whose tasks answer all but their health checks with a status.
func (r *rolled) canaryLine(t *testing.T, version, status string, flags ...string) []string {
	t.Helper()
	r.app.Fields["env"] = map[string]string{"VERSION": version, marathonsim.StatusVariable: status}
	path := filepath.Join(t.TempDir(), "app.json")
	harness.Must(t, os.WriteFile(path, r.Marathon.JSON(r.app), 0o600))
	return append([]string{"deploy", path, "--timeout", rolloutTimeout, "--method", "canary"}, flags...)
}

func (r *rolled) shoppers(t *testing.T) *harness.Load {
	t.Helper()
	return harness.Traffic(t, harness.LoadOptions{Address: r.listeners[0], Path: "/cart", Fresh: 1, KeepAlive: 2})
}

// countsNothing waits until no service asks for counts or has any.
func (r *rolled) countsNothing(t *testing.T) {
	t.Helper()
	harness.Eventually(t, "the counting to stop", func() error {
		var list v1alpha1.LoadBalancerServiceList
		if err := r.Pacer.Client().List(t.Context(), &list); err != nil {
			return err
		}
		for _, svc := range list.Items {
			for _, device := range svc.Status.Devices {
				if svc.Status.App == r.app.ID && (svc.Spec.Sample != nil || device.Sample != nil) {
					return fmt.Errorf("%s has %+v and %+v", svc.Name, svc.Spec.Sample, device.Sample)
				}
			}
		}
		return nil
	})
}

func verdictIs(verdict v1alpha1.CanaryVerdict, words ...string) func(*deploy.Report) error {
	return func(report *deploy.Report) error {
		if report.Canary == nil {
			return errors.New("there is no verdict")
		}
		return errors.Join(same("the verdict", report.Canary.Verdict, verdict), contains(report.Message, words...))
	}
}

func TestACanaryIsJudged(t *testing.T) {
	s := newProxySite(t, harness.StackOptions{Args: []string{"--enable-rollouts", "--health-check"}, VerifyInterval: 5 * time.Second})
	harness.Must(t, s.Pacer.Start())
	sideBySide(t, map[string]func(*testing.T){
		"a version that answers 500 goes back at its first step": func(t *testing.T) { badCanary(t, s.site, "/bad") },
		"no request fails behind a route":                        func(t *testing.T) { canaryBehindARoute(t, s.site) },
		"a good version is promoted": func(t *testing.T) {
			r := s.running(t, "/good", 2, "http", onHAProxy)
			load := r.shoppers(t)
			s.exits(t, 0, r.canaryLine(t, "2", "200", "--steps", "50:200ms", "--require-verdict", "--wait"))
			s.exits(t, 0, r.steer("status"), "Passing", "REQUESTS")
			harness.Must(t, load.Stop().Err())
			r.runsAsItself(t, "2", 2)
			r.countsNothing(t)
		},
		"a BIG-IP cannot tell": func(t *testing.T) {
			r := s.running(t, "/uncounted", 2, "http", onBigIP)
			s.exits(t, 0, r.canaryLine(t, "2", "500", "--steps", "10"))
			r.reaches(t, "the step", verdictIs(v1alpha1.CanaryNotJudged, "promote"))
			s.exits(t, 0, r.steer("status"), "the canary is not judged: a BIG-IP counts no 5xx answers")
		},
		"a deleted Rollout is counted no more": func(t *testing.T) {
			r := s.running(t, "/deleted", 2, "http", onHAProxy)
			s.exits(t, 0, r.canaryLine(t, "2", "200", "--steps", "10"))
			report := r.reaches(t, "the step", verdictIs(v1alpha1.CanaryNotJudged, "fewer than 20 requests"))
			ro := &v1alpha1.Rollout{}
			ro.Namespace, ro.Name = "default", report.Name
			harness.Must(t, s.Pacer.Client().Delete(t.Context(), ro))
			r.countsNothing(t)
		},
		"queries need a Prometheus": func(t *testing.T) {
			r := s.running(t, "/unasked", 1, "http", onBigIP)
			s.exits(t, 1, r.canaryLine(t, "2", "200", "--analysis", analysisFile(t, "up")), "--prometheus", "nothing was deployed")
			harness.Must(t, same("the apps", r.apps(), []string{"/unasked"}))
		},
	})
}

func badCanary(t *testing.T, s site, id string, flags ...string) {
	r := s.running(t, id, 2, "http", onHAProxy)
	load := r.shoppers(t)
	flags = append(flags, "--steps", "10:2s,50:2s", "--wait")
	s.exits(t, 1, r.canaryLine(t, "2", "500", flags...), "went back: at step 1 of 2 the canary failed", "(100.0%) got a 5xx")
	sent := load.Stop()
	harness.Must(t, same("the tasks", taskIDs(r.runsAsItself(t, "", 2)), taskIDs(r.first)))
	s.exits(t, 0, []string{"rollout", "history", id}, "RolledBack", "the canary failed")
	t.Log(s.exits(t, 1, r.steer("status"), "RolledBack", "Failed", "100.0%", "0.0%").Stdout)

	var report deploy.Report
	harness.Must(t, json.Unmarshal([]byte(s.exits(t, 1, r.steer("status", "-o", "json")).Stdout), &report))
	total := report.Canary.Services[0].Total
	t.Logf("%d of %d requests failed", sent.Failed, sent.Sent)
	if bad := total.Canary.ServerErrors; bad < 20 || bad > int64(sent.Failed) || total.Stable.ServerErrors+total.Stable.Failures > 0 {
		t.Errorf("the figures are %+v, and the clients saw %d failures", total, sent.Failed)
	}
	harness.Must(t, same("the reason", report.Reason, v1alpha1.ReasonCanaryFailed))
	r.countsNothing(t)
}

func analysisFile(t *testing.T, query string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "analysis.yaml")
	text := fmt.Sprintf("- {name: latency, query: %q, max: 0.5, interval: 1s, failAfter: 2}\n", query)
	harness.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// latencies exports a figure for each app. The version "slow" is, and "silent" has none.
func latencies(t *testing.T, s site) netip.AddrPort {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for _, id := range s.Marathon.AppIDs() {
			app, _ := s.Marathon.App(id)
			switch definition := string(app.JSON); {
			case strings.Contains(definition, `"slow"`):
				fmt.Fprintf(w, "latency_seconds{app=%q} 2\n", id)
			case !strings.Contains(definition, `"silent"`):
				fmt.Fprintf(w, "latency_seconds{app=%q} 0.1\n", id)
			}
		}
	}))
	t.Cleanup(server.Close)
	return netip.MustParseAddrPort(server.Listener.Addr().String())
}

func TestACanaryIsJudgedByPrometheus(t *testing.T) {
	s := newSite(t, harness.StackOptions{Args: []string{"--enable-rollouts", "--health-check"}, VerifyInterval: 5 * time.Second})
	server := harness.StartPrometheus(t, latencies(t, s))
	s.Pacer.Args = append(s.Pacer.Args, "--prometheus", server.URL)
	harness.Must(t, s.Pacer.Start())
	line := func(t *testing.T, id, version, query string, flags ...string) (*rolled, []string) {
		r := s.running(t, id, 1, "http", onBigIP)
		return r, r.canaryLine(t, version, "200", append(flags, "--steps", "50:200ms", "--analysis", analysisFile(t, query))...)
	}
	const query = `latency_seconds{app="{{canary}}"}`
	sideBySide(t, map[string]func(*testing.T){
		"within its limit": func(t *testing.T) {
			r, args := line(t, "/quick.v2", "2", `latency_seconds{app=~'{{canary}}|{{stable}}'} and on () `+query, "--wait")
			s.exits(t, 0, args)
			s.exits(t, 0, r.steer("status"), "query latency = 0.1: Passing")
			r.runs(t, "2", 1)
		},
		"beyond it": func(t *testing.T) {
			r, args := line(t, "/late", "slow", query, "--wait")
			s.exits(t, 1, args, "at step 1 of 1 the canary failed: the query latency gave 2, which is above its limit of 0.5")
			harness.Must(t, same("the tasks", taskIDs(r.runs(t, "", 1)), taskIDs(r.first)))
		},
		"no data is not a pass": func(t *testing.T) {
			r, args := line(t, "/mute", "silent", query)
			s.exits(t, 0, args)
			r.reaches(t, "the hold", verdictIs(v1alpha1.CanaryInconclusive, "until there is a verdict", "has no data"))
			r.stays(t, taskIDs(r.first), r.app.ID)
			s.exits(t, 0, r.steer("promote", "--wait"))
			r.runs(t, "silent", 1)
		},
		"nor is a bad query": func(t *testing.T) {
			r, args := line(t, "/typo", "2", "sum(latency_seconds")
			s.exits(t, 0, args)
			r.reaches(t, "the hold", verdictIs(v1alpha1.CanaryInconclusive, "until there is a verdict", "parse error"))
		},
	})
	server.Kill()
	away := &rolled{site: s, app: marathonsim.App{ID: "/typo"}}
	away.reaches(t, "the outage to show", verdictIs(v1alpha1.CanaryInconclusive, "connection refused"))
}
