package labels

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func TestAMonitorProbesAsItsCheckDoes(t *testing.T) {
	for name, c := range map[string]struct {
		check  string
		labels []string
		want   v1alpha1.Monitor
	}{
		"over TLS":             {check: `"protocol":"MESOS_HTTPS","portIndex":0,"path":"/up"`, want: v1alpha1.Monitor{Type: "https", Path: "/up"}},
		"on a port of its own": {check: `"protocol":"TCP","port":9990`, want: v1alpha1.Monitor{Type: "tcp", Port: 9990}},
		"on the app's port":    {check: `"protocol":"TCP","port":80`, want: v1alpha1.Monitor{Type: "tcp"}},
		"control characters":   {check: `"path":"/a\u001b\t\u0085é"`, want: v1alpha1.Monitor{Type: "http", Path: "/a%1B%09%C2%85é"}},
		"with a host": {
			check: `"portIndex":0`, labels: []string{"F5_0_MONITOR_HOST=shop.example:8443"},
			want: v1alpha1.Monitor{Type: "http", Path: "/", Host: "shop.example:8443"}},
	} {
		got := servicesOf(newApp(t, "/a", `"ports":[80],"healthChecks":[{`+c.check+`}]`, c.labels...))[0]
		c.want.IntervalSeconds, c.want.TimeoutSeconds, c.want.Failures = 60, 20, new(int32(3))
		if got.Settings == nil {
			t.Fatalf("%s: %+v", name, got.Problems)
		}
		if diff := cmp.Diff([]v1alpha1.Monitor{c.want}, got.Settings.Monitors); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAMonitorThatCannotBeSentMakesTheServiceInvalid(t *testing.T) {
	for check, label := range map[string]string{
		`"port":65536`:  "F5_0_MONITOR_HOST=a",
		`"portIndex":0`: `F5_0_MONITOR_HOST=a\r\nX: 1`,
		`"path":"/"`:    "F5_0_MONITOR_HOST=",
	} {
		if got := servicesOf(newApp(t, "/a", `"ports":[80],"healthChecks":[{`+check+`}]`, label))[0]; got.Settings != nil {
			t.Errorf("%s with %s gives %+v", check, label, got.Settings.Monitors)
		}
	}
}

func TestAProblemWithAPathLeavesOutItsQuery(t *testing.T) {
	for _, path := range []string{`/up?key=secret\n`, "/up?key=secret" + strings.Repeat("x", maxPathLength)} {
		problems := servicesOf(newApp(t, "/a", `"ports":[80],"healthChecks":[{"path":"`+path+`"}]`))[0].Problems
		if len(problems) != 1 || strings.Contains(problems[0].Message, "secret") || !strings.Contains(problems[0].Message, `"/up?…"`) {
			t.Errorf("%.20s gives %+v", path, problems)
		}
	}
}
