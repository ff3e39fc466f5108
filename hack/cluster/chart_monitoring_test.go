package cluster_test

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/pacer-lb/pacer/hack/harness"
)

const ownRunbook = "https://wiki.example.com/view?page=pacer&lang=en"

func TestChartLinksEverythingToTheRunbook(t *testing.T) {
	t.Parallel()
	documents := render(t, `
runbookURL: "`+ownRunbook+`"
prometheusRule: {enabled: true}
dashboard: {enabled: true}
fleet: {enabled: true, groups: [external], image: {repository: pacer-haproxy}}`)
	rules := documents["PrometheusRule/pacer"] + "\n" + documents["PrometheusRule/pacer-haproxy"] + "\n"
	for _, rule := range harness.AlertRules(t) {
		contains(t, rules, "runbook_url: "+ownRunbook+"#"+strings.ToLower(rule.Alert)+"\n")
	}
	var configMap corev1.ConfigMap
	harness.Must(t, yaml.UnmarshalStrict([]byte(documents["ConfigMap/pacer-dashboard-edge"]), &configMap))
	var board struct{ Links []struct{ URL string } }
	harness.Must(t, json.Unmarshal([]byte(configMap.Data["pacer-edge.json"]), &board))
	if len(board.Links) != 1 || board.Links[0].URL != ownRunbook {
		t.Errorf("the dashboard links to %v", board.Links)
	}
}

func TestChartRejectsARunbookURLThatWouldNotStayALink(t *testing.T) {
	t.Parallel()
	for _, url := range []string{"wiki/pacer", "https://wiki/pacer#top", "https://me:secret@wiki/pacer", "https://wiki/{{.Value}}"} {
		_, err := template(t, "runbookURL: '"+url+"'")
		refused(t, err, "runbookURL")
	}
}

func TestChartGivesEachInstallationItsOwnDashboard(t *testing.T) {
	t.Parallel()
	documents := render(t, "dashboard: {enabled: true, namespace: monitoring, annotations: {grafana_folder: Edge}}")
	var configMap corev1.ConfigMap
	harness.Must(t, yaml.UnmarshalStrict([]byte(documents["ConfigMap/pacer-dashboard-edge"]), &configMap))
	m := configMap.ObjectMeta
	if m.Namespace != "monitoring" || m.Labels["grafana_dashboard"] != "1" || m.Annotations["grafana_folder"] != "Edge" {
		t.Errorf("the sidecar would not find or file it: %+v", m)
	}
	type variable struct{ Type, Name, Query string }
	var board struct {
		UID, Title string
		Templating struct{ List [2]variable }
		Panels     []harness.Panel
	}
	harness.Must(t, json.Unmarshal([]byte(configMap.Data["pacer-edge.json"]), &board))
	if !strings.HasPrefix(board.UID, "pacer-") || len(board.UID) > 40 || board.Title != "pacer (edge)" {
		t.Errorf("the uid is %q and the title %q", board.UID, board.Title)
	}
	if want := [2]variable{{"datasource", "datasource", "prometheus"}, {"constant", "namespace", "edge"}}; board.Templating.List != want {
		t.Errorf("the variables are %v, want %v", board.Templating.List, want)
	}
	if got, want := len(board.Panels), len(harness.DashboardPanels(t)); got != want {
		t.Errorf("it has %d panels, want %d", got, want)
	}
	for _, panel := range board.Panels {
		for _, target := range panel.Targets {
			if strings.Count(target.Expr, "{") != strings.Count(target.Expr, `namespace=~"$namespace"`) {
				t.Errorf("%s would show other installations: %s", panel.Title, target.Expr)
			}
		}
	}
}
