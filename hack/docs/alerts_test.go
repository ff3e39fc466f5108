package docs

import (
	"io/fs"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/pacer-lb/pacer/hack/harness"
)

const runbookURL = "https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md"

func TestTheAlertRulesPassTheirOwnTests(t *testing.T) {
	cmd := exec.Command(harness.Need(t, "promtool"), "test", "rules", "pacer.rules_test.yaml", "each_alert_test.yaml")
	cmd.Dir = "../../config/alerts"
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestEachAlertIsTestedFiringAndQuiet(t *testing.T) {
	var suite struct {
		Tests []struct {
			Checks []struct {
				Alertname string
				Firing    []struct{} `json:"exp_alerts"`
			} `json:"alert_rule_test"`
		}
	}
	text, err := fs.ReadFile(root, "config/alerts/each_alert_test.yaml")
	harness.Must(t, err)
	harness.Must(t, yaml.Unmarshal(text, &suite))
	firing, quiet := map[string]bool{}, map[string]bool{}
	for _, test := range suite.Tests {
		for _, check := range test.Checks {
			if len(check.Firing) > 0 {
				firing[check.Alertname] = true
			} else {
				quiet[check.Alertname] = true
			}
		}
	}
	for _, rule := range harness.AlertRules(t) {
		if !firing[rule.Alert] || !quiet[rule.Alert] {
			t.Errorf("%s: tested firing %t, tested quiet %t", rule.Alert, firing[rule.Alert], quiet[rule.Alert])
		}
	}
}

func TestEachAlertLinksToItsRunbookEntry(t *testing.T) {
	var alerts []string
	for _, rule := range harness.AlertRules(t) {
		alerts = append(alerts, rule.Alert)
		if got, want := rule.Annotations["runbook_url"], runbookURL+"#"+strings.ToLower(rule.Alert); got != want {
			t.Errorf("%s links to %q, want %q", rule.Alert, got, want)
		}
	}
	slices.Sort(alerts)
	runbook := files(t, ".md")["docs/guides/runbook.md"]
	if diff := cmp.Diff(slices.Compact(alerts), captures(`(?m)^## (Pacer\w+)$`, runbook)); diff != "" {
		t.Errorf("docs/guides/runbook.md (-alerts +entries):\n%s", diff)
	}
	for _, entry := range strings.Split(runbook, "\n## ")[1:] {
		name, text, _ := strings.Cut(entry, "\n")
		if !strings.Contains(text, "**Run** `") || !strings.Contains(text, "Mend") {
			t.Errorf("the entry %s must say what to run, and how to mend it", name)
		}
	}
}
