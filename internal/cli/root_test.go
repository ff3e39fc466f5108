package cli

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/internal/store"
)

func TestCommandLine(t *testing.T) {
	const (
		secret = "hunter2"
		valid  = "-m http://127.0.0.1:1 http://127.0.0.1:2 --hostname 127.0.0.1:1 --username u --password " + secret + " --part mesos"
	)
	t.Setenv("F5_CC_BIGIP_PASSWORD", secret)
	for _, tc := range []struct {
		line string
		code int
		want string
	}{
		{valid + " --help", 0, "--password-file"},
		{"run --longhelp", 0, "$F5_CC_BIGIP_PASSWORD"},
		{"--vers", 0, "pacer "},
		{"run --version", 0, "pacer "},
		{"crds", 0, "name: loadbalancerservices.pacer.dev"},
		{"", 2, "--marathon is required"},
		{"run --hostname 127.0.0.1:1", 2, "--username is required"},
		{"rnu", 2, "did you mean run"},
		{"run -p" + secret, 2, "unknown flag: -p"},
		{valid + " --password half " + secret, 2, "belongs to no flag"},
		{valid + " --audit-log /missing/audit", 2, "--audit-log"},
		{valid + " --endpoints-namespace shop --endpoints-kubeconfig /missing/kubeconfig", 2, "--endpoints-kubeconfig: "},
		{valid + " --dcos-auth-credentials " + secret, 2, "--dcos-auth-credentials"},
		{valid + " --log-format %(message)s", 1, "Python --log-format"},
		{"run " + valid + " --log-format JSON", 1, `"msg":"Starting"`},
		{"run " + valid, 1, "reached the store"},
		{"--sse -m http://127.0.0.1:1 --group haproxy --command true", 2, "--command is not run"},
		{"sse --help", 0, "--haproxy-inherit-from"},
		{"crds --bogus", 1, "unknown flag: --bogus"},
	} {
		t.Run(tc.line, func(t *testing.T) {
			var out strings.Builder
			code := Execute(t.Context(), Process{
				Args: strings.Fields(tc.line), Stdout: &out, Stderr: &out,
				Embedded: func(context.Context, store.EmbeddedOptions) (store.Embedded, error) {
					return nil, errors.New("reached the store")
				},
			})
			if code != tc.code || !strings.Contains(out.String(), tc.want) || strings.Contains(out.String(), secret) {
				t.Errorf("exit code %d, want %d with %q and no secret:\n%s", code, tc.code, tc.want, &out)
			}
		})
	}
}
