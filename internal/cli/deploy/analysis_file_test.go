package deploy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func analysisIn(t *testing.T, name, text string) ([]v1alpha1.CanaryQuery, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return readAnalysis(path)
}

func TestAnAnalysisFileHoweverItIsSaved(t *testing.T) {
	const clean = "- name: errors\n  query: |\n    up\n  max: 0.01\n  interval: 5s\n"
	wide := "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00"
	want := []v1alpha1.CanaryQuery{{Name: "errors", Query: "up\n", Max: new(0.01), Interval: &metav1.Duration{Duration: 5 * time.Second}}}
	for name, text := range map[string]string{
		"clean.yaml": clean, "windows.yml": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), "wide.yaml": wide,
		"a.json": `[{"name":"errors","query":"up\n","max":1e-2,"interval":"5s"}]`,
	} {
		got, err := analysisIn(t, name, text)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestABadAnalysisFileIsNamedWithItsLine(t *testing.T) {
	const good = "- {name: a, query: up, min: 1}\n"
	for text, want := range map[string]string{
		"":                                      "empty",
		"name: a\n":                             "a list of queries",
		good + "- {name: b, query: up, mx: 1}":  `a.yaml:2: "mx" is none of`,
		good + "- {name: b, query: up}":         "a.yaml:2: each entry needs",
		good + good:                             "two queries are named",
		"- {name: a, query: up, max: 5%}":       "number",
		"- {name: a, query: '{{app}}', max: 1}": "quotes",
		"- {name: a, query: up, max: 1, interval: soon}": "soon",
	} {
		if _, err := analysisIn(t, "a.yaml", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}
