package harness

import (
	"os"
	"path/filepath"
	"testing"

	"sigs.k8s.io/yaml"
)

// AlertRule is a rule in config/alerts.
type AlertRule struct {
	Alert, Expr string
	Annotations map[string]string
}

// Panel is a panel of the Grafana dashboard.
type Panel struct {
	Title   string
	Targets []struct{ Expr, LegendFormat string }
}

// AlertRules returns the rules of every file in config/alerts.
func AlertRules(t testing.TB) (rules []AlertRule) {
	t.Helper()
	for _, name := range ruleFiles(t) {
		var file struct{ Groups []struct{ Rules []AlertRule } }
		decodeFile(t, name, &file)
		for _, group := range file.Groups {
			rules = append(rules, group.Rules...)
		}
	}
	if len(rules) == 0 {
		t.Fatal("config/alerts has no rule")
	}
	return rules
}

// DashboardPanels returns the panels of config/dashboards/pacer.json.
func DashboardPanels(t testing.TB) []Panel {
	t.Helper()
	root, err := Root()
	Must(t, err)
	var dashboard struct{ Panels []Panel }
	decodeFile(t, filepath.Join(root, "config", "dashboards", "pacer.json"), &dashboard)
	if len(dashboard.Panels) == 0 {
		t.Fatal("the dashboard has no panel")
	}
	return dashboard.Panels
}

func ruleFiles(t testing.TB) []string {
	t.Helper()
	root, err := Root()
	Must(t, err)
	names, err := filepath.Glob(filepath.Join(root, "config", "alerts", "*.rules.yaml"))
	Must(t, err)
	return names
}

func decodeFile[T any](t testing.TB, name string, into *T) {
	t.Helper()
	text, err := os.ReadFile(name)
	Must(t, err)
	Must(t, yaml.Unmarshal(text, into))
}
