package appdiff

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestBetween(t *testing.T) {
	for name, c := range map[string]struct{ before, after, want, summary string }{
		"order, id and size do not count": {`{"id":"/a","cmd":"x","mem":64.0,"instances":1}`, `{"mem":64,"cmd":"x","id":"/a-1"}`, "", ""},
		"values": {
			`{"cmd":"a && b","mem":64,"user":"web","container":{"docker":{"image":"web:1"}}}`,
			`{"cmd":"a > b","mem":256,"args":["-v"],"container":{"docker":{"image":"web:2"}}}`,
			`+ args: ["-v"]|~ cmd: "a && b" -> "a > b"|~ container.docker.image: "web:1" -> "web:2"|~ mem: 64 -> 256|- user: "web"`,
			"image web:1 -> web:2|args|cmd|mem 64 -> 256|user",
		},
		"env": {
			`{"env":{"SAME":"hunter","GONE":"hunter","KEY":"hunter1","REF":{"secret":"hunter"}}}`,
			`{"env":{"SAME":"hunter","NEW":"","KEY":"hunter2","REF":{"secret":"hunter3"}}}`,
			"- env.GONE: (hidden)|~ env.KEY: (hidden)|+ env.NEW: (hidden)|~ env.REF: (hidden)", "env (4 variables)",
		},
		"a variable given to Docker": {
			`{"container":{"docker":{"parameters":[{"key":"env","value":"A=hunter"}]}}}`,
			`{"container":{"docker":{"parameters":[{"key":"env","value":"A=hunter2"}]}}}`,
			"~ container.docker.parameters[0].value: (hidden)", "container.docker.parameters[0].value",
		},
		"what Marathon and pacer fill in": {
			`{"cpus":1,"backoffFactor":1.15,"constraints":[],"labels":{"PACER_APP":"/a"},"portDefinitions":[{"port":10000,"protocol":"tcp"}],
			  "healthChecks":[{"path":"/","timeoutSeconds":20}]}`,
			`{"portDefinitions":[{"port":0}],"healthChecks":[{"path":"/"}]}`, "", "",
		},
		"a default in place of another value": {
			`{"cpus":2,"healthChecks":[{"timeoutSeconds":5}]}`, `{"healthChecks":[{"timeoutSeconds":20}]}`,
			"- cpus: 2|~ healthChecks[0].timeoutSeconds: 5 -> 20", "cpus 2 -> none|healthChecks[0].timeoutSeconds 5 -> 20",
		},
		"odd keys": {`{}`, `{"labels":{"a.b\u001b":"\u007f"}}`, `+ labels."a.b\u001b": "\u007f"`, `labels."a.b\u001b"`},
	} {
		t.Run(name, func(t *testing.T) {
			changes, err := Between([]byte(c.before), []byte(c.after))
			if err != nil {
				t.Fatal(err)
			}
			var lines []string
			for _, change := range changes {
				lines = append(lines, change.String())
			}
			got := []string{strings.Join(lines, "|"), strings.Join(Summary(changes), "|")}
			if diff := cmp.Diff([]string{c.want, c.summary}, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestASummaryIsShort(t *testing.T) {
	var changes []Change
	for i := range 1000 {
		changes = append(changes, Change{Path: fmt.Sprint("labels.", i, strings.Repeat("x", 1000)), To: `"x"`})
	}
	if text := strings.Join(Summary(changes), ", "); len(text) > 1500 || !strings.HasSuffix(text, "and 992 more") {
		t.Errorf("the summary has %d bytes: %s", len(text), text)
	}
}
