package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/internal/cli/deploy"
	"github.com/pacer-lb/pacer/sources/files"
)

// reading is what one command makes of an app file: what it would run or serve, and what it complains of.
type reading struct {
	result, complaints string
	refused            bool
}

func readEveryWay(t *testing.T, name string) map[string]reading {
	t.Helper()
	command := func(line string) reading {
		var out, errs strings.Builder
		code := Execute(t.Context(), Process{Args: strings.Fields(line), Stdout: &out, Stderr: &errs})
		return reading{strings.Join(strings.Fields(out.String()), ""), errs.String(), code != 0}
	}
	var deployed, followed reading
	if app, err := deploy.ReadApp(name, nil); err != nil {
		deployed = reading{complaints: err.Error(), refused: true}
	} else {
		deployed = reading{result: string(app.JSON), complaints: fmt.Sprint(app.Warnings)}
	}
	tree, err := (&files.Tree{Root: "."}).Read(time.Now())
	if err != nil {
		t.Fatal(err)
	}
	followed = reading{complaints: fmt.Sprint(tree.Problems), refused: len(tree.Apps) == 0}
	for _, app := range tree.Apps {
		followed.result = string(app.Rollout.Spec.App.Raw)
	}
	return map[string]reading{
		"render": command("render --from . --partition mesos --strict -o json"), "check": command("check --apps-dir . -o json"),
		"deploy": deployed, "--apps-dir": followed,
	}
}

func TestEveryCommandReadsAnAppFileAlike(t *testing.T) {
	asJSON := func(more string) string {
		return `{"id": "/web", "cmd": "run", "portDefinitions": [{"port": 10000}],
"labels": {"F5_PARTITION": "mesos", "F5_0_BIND_ADDR": "192.0.2.1", "F5_0_PORT": "80"},` + "\n" + more + "}"
	}
	const asYAML = "id: /web\ncmd: run\nports: [10000]\nlabels:\n  F5_PARTITION: mesos\n  F5_0_BIND_ADDR: 192.0.2.1\n  F5_0_PORT: 80\n"
	for name, test := range map[string]struct {
		file, text string
		// With no result the file is refused.
		result     string
		complaints []string
	}{
		"a repeated key":          {"a.json", asJSON(`"labels": {}`), "", []string{`a.json:3: `, `"labels" is there twice`}},
		"a repeated inner key":    {"a.json", asJSON(`"fetch": [{"uri": "a", "uri": "b"}]`), "", []string{`a.json:3: `, `"uri" is there twice`}},
		"a number in a label":     {"a.yaml", asYAML + "  public: true\n", `"F5_0_PORT":"80","F5_PARTITION":"mesos","public":"true"`, nil},
		"the same in JSON":        {"a.json", strings.Replace(asJSON(`"mem": 1`), `"80"`, "80", 1), `"F5_0_PORT":"80"`, nil},
		"a decimal point":         {"a.json", asJSON(`"instances": 2.0`), `"instances":2,`, nil},
		"an inner decimal point":  {"a.json", asJSON(`"healthChecks": [{"intervalSeconds": 5.0}]`), `"intervalSeconds":5}`, nil},
		"a fraction":              {"a.json", asJSON(`"instances": 2.5`), "", []string{"a.json:", "instances"}},
		"a key with no value":     {"a.yaml", asYAML + "env:\n", "", []string{"a.yaml:8: env has no value"}},
		"a value of a wrong kind": {"a.yaml", asYAML + "mem: 1G\n", "", []string{"a.yaml:8: mem must be a number"}},
		"unknown fields": {"a.json", asJSON("\"healthcheck\": [],\n\"maximumOverCapacity\": 0"), `"id":"/web"`,
			[]string{"a.json:3: ", `"healthcheck" is not a known field`, "a.json:4: ", `"maximumOverCapacity" is not a known field`}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			if err := os.WriteFile(test.file, []byte(test.text), 0o600); err != nil {
				t.Fatal(err)
			}
			for way, got := range readEveryWay(t, test.file) {
				want := test.result
				if way == "render" && want != "" {
					want = `"web_80"`
				}
				lacks := func(complaint string) bool { return !strings.Contains(got.complaints, complaint) }
				stray := test.complaints == nil && strings.Contains(got.complaints, test.file)
				if got.refused != (want == "") || !strings.Contains(got.result, want) || slices.ContainsFunc(test.complaints, lacks) || stray {
					t.Errorf("%s: got %+v", way, got)
				}
			}
		})
	}
}
