package labels

import (
	"errors"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

func TestNoLabelBringsAControlCharacterIntoAnObject(t *testing.T) {
	const control = "\x1b\x7f\u009b\u202e"
	opts := Options{Partitions: []string{"mesos"}, HAProxyGroups: []string{"external"}}
	fields := `"portDefinitions":[{"port":80,"name":"a\u007f"}],"healthChecks":[{"protocol":"HTTP","path":"/\u007f\u001b"}],` +
		`"tasks":[{"id":"t","host":"192.0.2.1","ports":[1],"state":"TASK_RUNNING"}]`
	for _, l := range catalog {
		for _, bad := range []string{l.at(0) + "=/a" + control, l.at(0) + control + "=a", l.at(0) + `={"columns":["a\u007f"],"rows":[["\u001b"]]}`} {
			for _, kind := range []string{"F5_0_BIND_ADDR=192.0.2.9", "F5_0_IAPP_TEMPLATE=/Common/f5.http"} {
				app := newApp(t, "/a", fields, "HAPROXY_GROUP=external", "HAPROXY_0_VHOST=a.test", "F5_0_IAPP_POOL_MEMBER_TABLE_NAME=pool", kind, bad)
				// The conversion is kubectl's. It spells out what it does not refuse.
				text, err := yaml.Marshal(Services([]*workload.App{app}, opts))
				plain := strings.ReplaceAll(string(text), `\\`, "")
				if err != nil || strings.Contains(plain, `\e`) || strings.Contains(plain, "\u202e") {
					t.Errorf("with %q and %s: %v", bad, kind, err)
				}
			}
		}
	}
}

func TestAnUnreadableAppKeepsAServiceOnALaterPort(t *testing.T) {
	app := newApp(t, "/a", `"ports":[1,2]`, "HAPROXY_1_GROUP=external")
	app.Err = errors.New("past a limit")
	if !Labelled(app, Options{HAProxyGroups: []string{"external"}}) {
		t.Error("its service would be retired")
	}
}
