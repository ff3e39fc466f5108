package store

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const kubeconfig = `
current-context: a
clusters: [{name: a, cluster: {server: "https://127.0.0.1:1"}}, {name: b, cluster: {server: "https://127.0.0.1:2"}}]
contexts: [{name: a, context: {cluster: a, namespace: from-context}}, {name: b, context: {cluster: b}}]
`

// isolate leaves a kubeconfig where kubectl would find it, and returns its path.
func isolate(t *testing.T) string {
	t.Helper()
	t.Chdir(t.TempDir())
	path := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(path, []byte(kubeconfig), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUBECONFIG", path)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	return path
}

func TestConnect(t *testing.T) {
	path := isolate(t)
	check := func(opts Location, want string) {
		t.Helper()
		var got string
		if config, namespace, err := Connect(opts); err != nil {
			got = err.Error()
		} else {
			got = config.Host + " " + namespace
		}
		if !strings.Contains(got, want) {
			t.Errorf("%+v: got %q, want %q", opts, got, want)
		}
	}
	check(Location{}, "https://127.0.0.1:1 from-context")
	check(Location{DataDir: "elsewhere"}, "pacer has not run on the data directory elsewhere")
	check(Location{Kubeconfig: "missing"}, "--kubeconfig: stat missing")

	if err := os.Mkdir(DefaultDataDir, 0o700); err != nil {
		t.Fatal(err)
	}
	check(Location{}, "data directory pacer-data")
	check(Location{Kubeconfig: path, Namespace: "asked"}, "https://127.0.0.1:1 asked")
	check(Location{Context: "b"}, "https://127.0.0.1:2 default")

	t.Chdir(t.TempDir())
	t.Setenv("KUBECONFIG", "missing")
	check(Location{}, "found neither ./pacer-data nor a kubeconfig")
}

func TestTheOperatorPicksNoClusterUnasked(t *testing.T) {
	path := isolate(t)
	if _, err := Cluster("", ""); err == nil || !strings.Contains(err.Error(), "needs --kubeconfig") {
		t.Errorf("with no --kubeconfig: got %v", err)
	}
	if config, err := Cluster(path, "b"); err != nil || config.Host != "https://127.0.0.1:2" {
		t.Errorf("with --kubeconfig and --context: got %v, %v", config, err)
	}
}
