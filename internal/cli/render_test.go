package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func runRender(t *testing.T, stdin string, args ...string) (code int, stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	code = Execute(t.Context(), Process{Args: append([]string{"render"}, args...), Stdin: strings.NewReader(stdin), Stdout: &out, Stderr: &errs})
	return code, out.String(), errs.String()
}

func TestRenderCommand(t *testing.T) {
	const (
		good = `{"id":"/a","ports":[80],"labels":{"F5_PARTITION":"mesos","F5_0_BIND_ADDR":"192.0.2.1"},
			"healthChecks":[{}],"tasks":[{"host":"localhost","ports":[31000]}]}`
		proxied = `{"id":"/c","ports":[81],"labels":{"HAPROXY_GROUP":"x"},"tasks":[{"host":"192.0.2.1","ports":[31000]}]}`
		bad     = `{"id":"/b\u001b","ports":[80],"labels":{"F5_PARTITION":"mesos","F5_0_PORT":"\u001b"}}`
	)
	for _, tc := range []struct {
		name, stdin, args, variable string
		code                        int
		stdout, stderr              string
	}{
		{"yaml", good, "--from - --strict", "", 0, "address: 127.0.0.1", ""},
		{"json", good, "--from - -o json", "", 0, `"kind": "List"`, ""},
		{"bigip", good, "--from - -o bigip", "", 0, "/mesos/192.0.2.1:80", ""},
		{"haproxy", proxied, "--from - -o haproxy --haproxy-group x --haproxy-bind-address 127.0.0.1 --strict", "", 0, "listen c_81\n  mode tcp\n  bind 127.0.0.1:81\n", ""},
		{"haproxy's clash", proxied + strings.Replace(proxied, "/c", "/d", 1), "--from - -o haproxy --haproxy-group x --strict", "", 1, "listen c_81", "error: /d port 0"},
		{"haproxy's clash in YAML", proxied + strings.Replace(proxied, "/c", "/d", 1), "--from - --haproxy-group x --strict", "", 1, "c_81", "error: /d port 0: service c-haproxy"},
		{"haproxy's clash in JSON", proxied + strings.Replace(proxied, "/c", "/d", 1), "--from - -o json --haproxy-group x --strict", "", 1, "c_81", "error: /d port 0"},
		{"haproxy's own port", proxied, "--from - --haproxy-group x --haproxy-stats-address 127.0.0.1:81 --strict", "", 1, "c_81", "--haproxy-stats-address"},
		{"both balancers", good + proxied, "--from - --haproxy-group x --strict", "", 0, "c_81", ""},
		{"haproxy with no group", proxied, "--from - -o haproxy", "", 1, "", "needs --haproxy-group"},
		{"health", good, "--from - -H", "", 0, "unconfirmed: true", ""},
		{"SNAT", good, "--from -", "F5_CC_VS_SNAT_POOL_NAME=out", 0, "snatPool: out", ""},
		{"its own app", good, "--from - -o json", "FRAMEWORK_NAME=a", 0, `"items": []`, "no app is labelled"},
		{"a problem", good + bad, "--from -", "", 0, "a_80", `error: "/b\x1b" port 0: F5_0_PORT="\x1b"`},
		{"strict", good + bad, "--from - --strict", "", 1, "a_80", "--strict"},
		{"bad input", "{", "--from -", "", 1, "", "standard input:1: bad JSON"},
		{"no file", "", "--from missing.json", "", 1, "", "missing.json"},
		{"no source", "", "", "", 1, "", "--from is required"},
		{"bad format", good, "--from - -o xml", "", 1, "", "--output"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Setenv("F5_CC_PARTITIONS", "[other, mesos]")
			if name, value, ok := strings.Cut(tc.variable, "="); ok {
				t.Setenv(name, value)
			}
			code, stdout, stderr := runRender(t, tc.stdin, strings.Fields(tc.args)...)
			has := func(got, want string) bool { return strings.Contains(got, want) && (want != "" || got == "") }
			if code != tc.code || !has(stdout, tc.stdout) || !has(stderr, tc.stderr) {
				t.Errorf("exit %d\nstdout: %s\nstderr: %s", code, stdout, stderr)
			}
		})
	}
}

func TestRenderFromMarathonReadsOldTasksByTheirOwnLayout(t *testing.T) {
	replies := map[string]string{
		"/v2/apps": `{"apps":[{"id":"/a","labels":{"F5_PARTITION":"mesos"},"ports":[2],"versionInfo":{"lastConfigChangeAt":"2"},
			"tasks":[{"host":"192.0.2.1","ports":[31001,31002],"version":"1"}]}]}`,
		"/v2/apps/a/versions/1": `{"id":"/a","ports":[1,2]}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.Header.Get("Authorization") != "token=secret" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		fmt.Fprint(w, replies[r.URL.Path])
	}))
	defer server.Close()
	for _, url := range []string{server.URL, server.URL + "/v2/apps?embed=apps.tasks"} {
		code, stdout, stderr := runRender(t, "", "--from", url, "--partition", "mesos", "--dcos-auth-token", "secret")
		if code != 0 || !strings.Contains(stdout, "port: 31002") {
			t.Errorf("%s: exit %d\n%s%s", url, code, stdout, stderr)
		}
	}
	if code, stdout, stderr := runRender(t, "", "--from", server.URL, "--partition", "mesos"); code != 1 || stdout != "" || !strings.Contains(stderr, "401") {
		t.Errorf("with no token: exit %d\n%s%s", code, stdout, stderr)
	}
}

func TestRenderConformance(t *testing.T) {
	cases, err := filepath.Glob("testdata/conformance/*/case.json")
	if err != nil || len(cases) == 0 {
		t.Fatalf("found no cases: %v", err)
	}
	for _, path := range cases {
		dir := filepath.Dir(path)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			var tc struct {
				Args      []string
				Expect    any
				StderrHas []string `json:"stderr_has"`
			}
			data, err := os.ReadFile(path)
			if err == nil {
				err = json.Unmarshal(data, &tc)
			}
			if err != nil {
				t.Fatal(err)
			}
			code, stdout, stderr := runRender(t, "", append(tc.Args, "--from", filepath.Join(dir, "apps.json"), "-o", "bigip")...)
			var got any
			if err := json.Unmarshal([]byte(stdout), &got); err != nil || code != 0 {
				t.Fatalf("exit %d, %v: %s", code, err, stderr)
			}
			if diff := cmp.Diff(canonicalJSON("", tc.Expect), canonicalJSON("", got)); diff != "" {
				t.Error(diff)
			}
			for _, want := range tc.StderrHas {
				if !strings.Contains(stderr, want) {
					t.Errorf("%q is not in %q", want, stderr)
				}
			}
		})
	}
}

// canonicalJSON drops what is empty, and sorts every list but a table's. Of a monitor's request, the corpus fixes only the method and path.
func canonicalJSON(key string, value any) any {
	switch v := value.(type) {
	case map[string]any:
		if send, ok := v["send"].(string); ok {
			v["send"], _, _ = strings.Cut(send, " HTTP/1.")
			delete(v, "recv")
		}
		// The old controller set no retries, so the cases have none. The driver's tests cover them.
		delete(v, "reselectTries")
		for name := range v {
			if v[name] = canonicalJSON(name, v[name]); v[name] == nil {
				delete(v, name)
			}
		}
		if len(v) == 0 {
			return nil
		}
	case []any:
		if len(v) == 0 {
			return nil
		}
		for i := range v {
			v[i] = canonicalJSON(key, v[i])
		}
		if key != "columns" && key != "rows" {
			slices.SortFunc(v, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		}
	}
	return value
}
