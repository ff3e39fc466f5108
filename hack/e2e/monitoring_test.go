package e2e

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

var (
	seriesSelector = regexp.MustCompile(`\w+\{[^}]*\}`)
	legendLabel    = regexp.MustCompile(`\{\{(\w+)\}\}`)
	// asGrafana fills in the dashboard's variables.
	asGrafana = strings.NewReplacer("$namespace", ".*", "$__rate_interval", "5m")
)

// promtool's tests are given their series. This one shows that pacer and HAProxy really have them.
func TestTheAlertsAndTheDashboardFindTheirData(t *testing.T) {
	if !harness.WideLoopback() {
		t.Skip("needs a loopback address for the member")
	}
	s := newSite(t, harness.StackOptions{Args: []string{
		"--enable-rollouts", "--health-check", "--apps-dir", t.TempDir(), "--address-pool", "public=127.0.9.0/29",
		"--haproxy-fleet-group", "external", "--store-listen", harness.Address(t).String(),
	}})
	harness.Must(t, s.Pacer.Start())
	member := newFleetMember(t, s.Pacer, "edge")
	harness.Must(t, member.Launch())
	prometheus := harness.StartMonitoring(t, s.Pacer.Metrics, member.Metrics, member.stats)
	// A rate counts only what comes after the first scrape.
	awaitData(t, prometheus, `pacer_device_errors_total{job="pacer"}`)
	s.causeSomeOfEverything(t)

	for _, rule := range harness.AlertRules(t) {
		for _, selector := range seriesSelector.FindAllString(rule.Expr, -1) {
			awaitData(t, prometheus, selector)
			awaitData(t, prometheus, strings.Replace(selector, `job=~"pacer|pacer-haproxy"`, `job="pacer-haproxy"`, 1))
		}
	}
	for _, panel := range harness.DashboardPanels(t) {
		for _, target := range panel.Targets {
			query := asGrafana.Replace(target.Expr)
			// One side of an "or" would hide a slip in the other.
			for _, selector := range seriesSelector.FindAllString(query, -1) {
				awaitData(t, prometheus, selector)
			}
			samples := awaitData(t, prometheus, query)
			for _, label := range legendLabel.FindAllStringSubmatch(target.LegendFormat, -1) {
				if samples[0].Metric[label[1]] == "" {
					t.Errorf("%s: the legend has %s, but the series is %v", panel.Title, label[0], samples[0].Metric)
				}
			}
		}
	}
	for _, alert := range []string{"PacerServiceNotReady", "PacerServiceNoMemberUp", "PacerRolloutStalled"} {
		awaitData(t, prometheus, fmt.Sprintf("ALERTS{alertname=%q}", alert))
	}
}

// causeSomeOfEverything leaves a canary under load, a refused service, one with no member up, and a stalled rollout.
func (s site) causeSomeOfEverything(t *testing.T) {
	t.Helper()
	refused := webApp(t, "/refused", 1)
	refused.Labels["F5_0_SSL_PROFILE"] = "Common/missing"
	s.Marathon.Hold("/sick", marathonsim.Hold{Unhealthy: true})
	harness.Must(t, errors.Join(s.Marathon.Deploy(refused), s.Marathon.Deploy(webApp(t, "/sick", 1))))

	stalled := s.running(t, "/stalled", 1, "http", onBigIP)
	s.Marathon.Hold("/stalled", marathonsim.Hold{Unhealthy: true})
	s.exits(t, 0, stalled.canaryLine(t, "2", "200", "--steps", "50", "--progress-deadline", "1s"))

	canary := s.running(t, "/canary", 2, "http", onHAProxy)
	canary.shoppers(t)
	s.exits(t, 0, canary.canaryLine(t, "2", "200", "--steps", "50"))
}

func awaitData(t *testing.T, prometheus *harness.Prometheus, query string) (samples []harness.Sample) {
	t.Helper()
	harness.Eventually(t, "data for "+query, func() (err error) {
		if samples, err = prometheus.Query(query); err == nil && len(samples) == 0 {
			err = errors.New("there is none")
		}
		return err
	})
	return samples
}
