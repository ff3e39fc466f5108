package workload

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func appFromJSON(t *testing.T, text string) *App {
	t.Helper()
	app, err := DecodeApp([]byte(text))
	if err != nil || app.Err != nil {
		t.Fatalf("DecodeApp(%s) = %+v, %v", text, app, err)
	}
	return app
}

func TestDecodeAppReadsNullAsAbsent(t *testing.T) {
	got := appFromJSON(t, `{"app":{"id":"a//b/","labels":{"gone":null,"empty":""},"ports":null,"container":null,
		"healthChecks":[null,{"path":null,"portIndex":null}],"portDefinitions":[null],"tasks":null,"versionInfo":null}}`)
	want := &App{ID: "/a/b", Labels: map[string]string{"empty": ""}, HealthChecks: []HealthCheck{{}}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestDecodeAppRefusesWhatIsNoApp(t *testing.T) {
	for _, text := range []string{``, `{}`, `null`, `[]`, `{"id":7}`, `{"app":null}`, `{"id":"/a"`, `<html>`} {
		if app, err := DecodeApp([]byte(text)); err == nil {
			t.Errorf("DecodeApp(%s) = %+v, want an error", text, app)
		}
	}
}

func TestDecodeAppsNeverMistakesABadReplyForAnEmptyCluster(t *testing.T) {
	for _, text := range []string{``, `{}`, `[]`, `null`, `{"message":"no"}`, `{"apps":null}`, `{"apps":{}}`, `{"apps":[`, `{"apps":[{"id":"/a"}`, `{"apps":[]`, `<html>`} {
		if apps, err := DecodeApps(strings.NewReader(text)); err == nil {
			t.Errorf("DecodeApps(%s) = %v, want an error", text, apps)
		}
	}
	if apps, err := DecodeApps(strings.NewReader(`{"other":[1],"apps":[]}`)); err != nil || len(apps) != 0 {
		t.Errorf("an empty cluster gave %v, %v", apps, err)
	}
}

func TestDecodeAppsKeepsAnAppOfTheWrongShapeAsUnknown(t *testing.T) {
	apps, err := DecodeApps(strings.NewReader(`{"apps":[{"tasks":[{"ports":"80"}],"id":"/bad"},null,7,
		{"id":"/label","labels":{"F5_0_PORT":80}},{"id":"/good"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	got := map[AppID]string{}
	for _, app := range apps {
		if got[app.ID] = ""; app.Err != nil {
			got[app.ID] = app.Err.Error()
		}
	}
	want := map[AppID]string{
		"/bad":   "tasks.ports: found a JSON string where a list belongs",
		"/label": `the value of the label "F5_0_PORT" is not a string: put it in quotes`,
		"/good":  "",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestDecodeSamples(t *testing.T) {
	dir := filepath.Join("..", "..", "..", "shared", "contracts", "marathon-samples")
	listings, err := filepath.Glob(filepath.Join(dir, "apps-*.json"))
	if err != nil || len(listings) == 0 {
		t.Skip("no samples")
	}
	for _, path := range append(listings, filepath.Join(dir, "app-definition.json")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			if bytes.HasPrefix(data, []byte("[")) {
				data = []byte(`{"apps":` + string(data) + `}`)
			}
			apps, err := DecodeApps(bytes.NewReader(data))
			if err != nil {
				apps = []*App{appFromJSON(t, string(data))}
			}
			if len(apps) == 0 {
				t.Fatal("no apps")
			}
			for _, app := range apps {
				ports := app.ServicePorts()
				if app.Err != nil || len(ports) == 0 {
					t.Fatalf("%s: ports %v, error %v", app.ID, ports, app.Err)
				}
				for _, task := range app.Tasks {
					task.Host = "192.0.2.1"
					if got, err := ports[0].Endpoint(&task, false); err != nil || int(got.Port()) != task.Ports[0] {
						t.Errorf("%s: endpoint %v, %v", task.ID, got, err)
					}
				}
			}
		})
	}
}

func FuzzDecodeApp(f *testing.F) {
	f.Add(`{"id":"/a","ports":[1,2],"labels":{"a":null},"tasks":[null,{"host":"::1","ports":[3],"healthCheckResults":[null]}]}`)
	f.Add(`{"id":"a","networks":[{}],"container":{"portMappings":[{"servicePort":1},{"servicePort":2,"hostPort":0}]},"tasks":[{"ipAddresses":[{}]}]}`)
	f.Add(`{"id":"/a","ipAddress":{"discovery":{"ports":[{"number":80}]}},"deployments":[{}],"readinessChecks":[{}],"version":"1","instances":"2"}`)
	f.Fuzz(func(t *testing.T, text string) {
		listed, listErr := DecodeApps(strings.NewReader(`{"apps":[` + text + `,{"id":"/last"}]}`))
		if len(text) < 5000 && json.Valid([]byte(text)) && (listErr != nil || listed[len(listed)-1].ID != "/last") {
			t.Fatalf("one entry spoiled the listing: %v", listErr)
		}
		app, err := DecodeApp([]byte(text))
		if err != nil {
			return
		}
		if !strings.HasPrefix(string(app.ID), "/") {
			t.Fatalf("id %q is not absolute", app.ID)
		}
		app.Unready()
		app.NeededVersions()
		for _, port := range app.ServicePorts() {
			for i := range app.Tasks {
				if got, err := port.Endpoint(&app.Tasks[i], i%2 == 0); err == nil && (!got.IsValid() || got.Port() == 0) {
					t.Fatalf("unusable endpoint %v", got)
				}
			}
		}
	})
}

func TestANameInAShapeErrorStaysText(t *testing.T) {
	app, err := DecodeApp([]byte(`{"id":"/a","secrets":{"db\n\u001b[2J":{"source":["hunter2"]}}}`))
	if err != nil {
		t.Fatal(err)
	}
	if want := `secrets.db\n\x1b[2J.source: found a JSON array where a string belongs`; app.Err == nil || app.Err.Error() != want {
		t.Errorf("got %q, want %q", app.Err, want)
	}
}
