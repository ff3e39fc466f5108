package cli

import (
	"os"
	"strings"
	"testing"
)

func TestPluginAndCompletion(t *testing.T) {
	// With no command, these would start the operator.
	for name, value := range map[string]string{
		"MARATHON_URL": "http://127.0.0.1:1", "F5_CC_PARTITIONS": "mesos", "F5_CC_BIGIP_HOSTNAME": "127.0.0.1:1",
		"F5_CC_BIGIP_USERNAME": "u", "F5_CC_BIGIP_PASSWORD": "p", "KUBECONFIG": os.DevNull, "KUBERNETES_SERVICE_HOST": "",
	} {
		t.Setenv(name, value)
	}
	t.Chdir(t.TempDir())
	if err := os.Mkdir("pacer-data", 0o700); err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		line        string
		code        int
		want, never string
	}{
		{"kubectl-pacer", 0, "kubectl pacer COMMAND", "--marathon"},
		{"kubectl-pacer --version", 0, "pacer ", "Usage"},
		{"kubectl-pacer run", 1, `unknown command "run"`, "Starting"},
		{"kubectl-pacer --marathon http://127.0.0.1:1", 1, "unknown flag: --marathon", "Starting"},
		{"kubectl-pacer member disable --help", 0, "  kubectl pacer member disable /shop/web", "\n  pacer "},
		{"kubectl-pacer status", 1, "kubectl has no context", "has not run"},
		{"kubectl-pacer -n pacer status", 1, "kubectl has no context", "has not run"},
		{"pacer status", 1, "has not run on the data directory pacer-data", "kubectl"},
		{"kubectl_complete-pacer ex", 0, "explain\t", "status"},
		{"kubectl_complete-pacer status --name", 0, "--namespace\t", "--all"},
		{"pacer __complete --pa", 0, "--password-file\t", "ambiguous"},
		{"pacer __complete doctor -o j", 0, "json\n", "yaml"},
		{"pacer __complete explain x", 0, ":4\n", "has not run"},
		{"pacer completion bash", 0, "__start_pacer", "Starting"},
	} {
		t.Run(tc.line, func(t *testing.T) {
			var out strings.Builder
			words := strings.Fields(tc.line)
			code := Execute(t.Context(), Process{Name: words[0], Args: words[1:], Stdout: &out, Stderr: &out})
			if code != tc.code || !strings.Contains(out.String(), tc.want) || strings.Contains(out.String(), tc.never) {
				t.Errorf("exit code %d, want %d with %q and without %q:\n%s", code, tc.code, tc.want, tc.never, &out)
			}
		})
	}
}
