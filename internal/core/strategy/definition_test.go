package strategy

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

func hash(t *testing.T, definition string) string {
	t.Helper()
	d, err := Parse([]byte(definition))
	if err != nil {
		t.Fatal(err)
	}
	return d.Hash
}

func TestWhatMakesANewVersion(t *testing.T) {
	// A change to this value would redeploy every app when pacer is upgraded.
	const base = "dcb2b7f6"
	for definition, same := range map[string]bool{
		`{"id":"/web","cpus":1,"env":{"A":"1"}}`:                                      true,
		`{"env":{"A":"1","B":null},"cpus":1.0,"id":"web/"}`:                           true,
		`{"id":"/web","cpus":1,"env":{"A":"1"},"instances":9}`:                        true,
		`{"id":"/web","cpus":1,"env":{"A":"1"},"version":"2026","tasks":[{"id":""}]}`: true,
		`{"id":"/web","cpus":1,"env":{"A":"2"}}`:                                      false,
		`{"id":"/web","cpus":1,"env":{"A":"1"},"unheardOf":true}`:                     false,
	} {
		if got := hash(t, definition); (got == base) != same {
			t.Errorf("%s gives %s", definition, got)
		}
	}
}

func TestBadDefinitionsNameTheirFault(t *testing.T) {
	for definition, message := range map[string]string{
		``: "not a JSON object", `[]`: "not a JSON object", `null`: "has no id", `{"id":7}`: "has no id",
		`{"id":"/"}`: "lower-case", `{"id":"/Web_1"}`: "lower-case", `{"id":"/a/tasks/b"}`: "cannot address",
		`{"id":"a","instances":-1}`: "from 0 to 3000", `{"id":"a","instances":1.5}`: "whole number",
		`{"id":"a","labels":{"F5_0_PORT":80}}`: "put it in quotes", `{"id":"a","portDefinitions":80}`: "portDefinitions",
		`{"id":"a","cmd":"` + strings.Repeat("x", maxDefinitionBytes) + `"}`: "larger than 200 KiB",
	} {
		if _, err := Parse([]byte(definition)); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("%.40s: got %v, want %q", definition, err, message)
		}
	}
}

func created(t *testing.T, w *world, definition string) (app *workload.App, raw string) {
	t.Helper()
	w.ro.Spec.App.Raw = []byte(definition)
	w.beforeWrites = func(writes []Write) {
		if len(writes) > 0 && writes[0].Verb == Create {
			raw = string(writes[0].Definition)
		}
	}
	w.finish()
	return w.apps[0], raw
}

func TestFieldsThatAreNotModelledSurvive(t *testing.T) {
	const kept = `"env":{"A":{"secret":"s"}},"future":[{"big":9007199254740993,"small":0.1}]`
	if _, raw := created(t, newWorld(t, "", 1), `{"id":"web",`+kept+`}`); !strings.Contains(raw, kept) {
		t.Errorf("got %s", raw)
	}
}

func TestColoursTakeTurnsAtTheServicePort(t *testing.T) {
	for _, layout := range []string{
		`"ports":[10000]`, `"portDefinitions":[{"port":10000}]`,
		`"container":{"type":"MESOS","portMappings":[{"hostPort":0,"servicePort":10000}]}`,
		`"container":{"docker":{"network":"BRIDGE","portMappings":[{"hostPort":0,"servicePort":10000}]}},"ports":[10000]`,
	} {
		w := newWorld(t, v1alpha1.MethodBlueGreen, 2)
		for i, colour := range []string{"blue", "green", "blue"} {
			app, _ := created(t, w, `{"id":"web","cmd":"`+strings.Repeat("x", i)+`",`+layout+`,"labels":{"HAPROXY_DEPLOYMENT_ALT_PORT":"10001"}}`)
			if _, err := time.Parse(time.RFC3339, app.Labels["HAPROXY_DEPLOYMENT_STARTED_AT"]); err != nil {
				t.Error(err)
			}
			tags := app.Labels
			got := []any{app.ID, app.ServicePorts()[0].Service, tags["HAPROXY_DEPLOYMENT_COLOUR"], tags["HAPROXY_0_PORT"], tags["PACER_0_PORT"],
				tags["HAPROXY_APP_ID"], tags["HAPROXY_DEPLOYMENT_TARGET_INSTANCES"]}
			if diff := cmp.Diff([]any{workload.AppID("/web-" + colour), 10000 + i%2, colour, "10000", "10000", "/web", "2"}, got); diff != "" {
				t.Errorf("%s, version %d: %s", layout, i, diff)
			}
		}
	}
}

func TestANewServicePortDoesNotMoveTheListener(t *testing.T) {
	w := deployed(t, "", 1)
	created(t, w, strings.Replace(definition(2), "10000", "10005", 1))
	if got := w.service.Spec.Generated; got.Listener.Port != 10000 || got.Name != "web_10000" {
		t.Errorf("got %+v", got)
	}
	if last := w.ro.Status.Conditions[len(w.ro.Status.Conditions)-1]; last.Reason != v1alpha1.ReasonPortPinned {
		t.Errorf("got %+v", last)
	}
}

func TestThePreviewIsWhatIsThenCreated(t *testing.T) {
	for _, method := range []v1alpha1.Method{v1alpha1.MethodCrossover, v1alpha1.MethodBlueGreen} {
		w := newWorld(t, method, 1)
		for version := range 3 {
			text := strings.Replace(definition(version), `"labels":{`, `"labels":{"HAPROXY_DEPLOYMENT_ALT_PORT":"10001",`, 1)
			w.ro.Spec.App.Raw = []byte(text)
			preview, err := PreviewOf(&w.ro, w.opts, w.now.Add(time.Second))
			if err != nil {
				t.Fatal(err)
			}
			app, raw := created(t, w, text)
			if string(preview.Definition) != raw || preview.App != app.ID || preview.Exists || len(preview.Replaces) != min(version, 1) {
				t.Errorf("%s %d: previewed %+v\n%s\nbut created\n%s", method, version, preview.App, preview.Definition, raw)
			}
		}
		if preview, err := PreviewOf(&w.ro, w.opts, w.now); err != nil || !preview.Exists {
			t.Errorf("%s: got %+v, %v for what already runs", method, preview, err)
		}
	}
}
