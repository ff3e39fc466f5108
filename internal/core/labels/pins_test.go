package labels

import (
	"maps"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

var both = Options{Partitions: mesos.Partitions, HAProxyGroups: []string{"external"}}

func versionOf(app *workload.App, id workload.AppID, ports ...int) *workload.App {
	version := *app
	version.ID, version.Ports, version.Labels = id, ports, maps.Clone(app.Labels)
	maps.Copy(version.Labels, Pins(app))
	return &version
}

func TestAVersionAloneGivesTheSameServices(t *testing.T) {
	const fields = `"ports":[10000,10001],"healthChecks":[{"protocol":"HTTP","port":10001}]`
	for name, labels := range map[string][]string{
		"service ports":    {"F5_0_BIND_ADDR=192.0.2.1"},
		"an iApp":          {"F5_0_IAPP_TEMPLATE=/Common/f5.http"},
		"both families":    {"F5_0_BIND_ADDR=192.0.2.1", "F5_0_PORT=80", "HAPROXY_GROUP=external", "HAPROXY_1_PORT=81"},
		"deployment group": {"HAPROXY_GROUP=external", "HAPROXY_DEPLOYMENT_GROUP=web"},
		"group as an id":   {"HAPROXY_GROUP=external", "HAPROXY_DEPLOYMENT_GROUP=/web"},
	} {
		app := newApp(t, "/shop/web-blue", fields, labels...)
		want := Services([]*workload.App{app}, both)
		first := versionOf(app, "/shop/web-1", 20000, 20001)
		for _, version := range []*workload.App{first, versionOf(first, "/shop/web-2", 30000, 30001)} {
			got := Services([]*workload.App{version}, both)
			if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(Service{}, "App", "MemberSets")); diff != "" || want[0].Settings == nil {
				t.Errorf("%s, %s: %s", name, version.ID, diff)
			}
		}
		for pin := range Pins(app) {
			if !IsPin(pin) {
				t.Errorf("%s is not known as a pin", pin)
			}
		}
	}
}

func TestWhichVersionGivesTheSettings(t *testing.T) {
	app := newApp(t, "/web", `"ports":[80]`)
	older, newer := versionOf(app, "/web-z", 1), versionOf(app, "/web-a", 2)
	older.VersionInfo.LastConfigChangeAt, older.Version = "2026-01-01", "2026-03-01"
	newer.VersionInfo.LastConfigChangeAt, newer.Version = "2026-02-01", "2026-02-01"
	newer.Labels["F5_PARTITION"] = "test"
	opts := Options{Partitions: []string{"mesos", "test"}}
	for _, c := range []struct {
		apps         []*workload.App
		stable, want workload.AppID
	}{
		{[]*workload.App{newer, older, app}, "", "/web"},
		{[]*workload.App{newer, older}, "", "/web-z"},
		{[]*workload.App{newer, older}, "/gone", "/web-z"},
		{[]*workload.App{older, newer}, "/web-a", "/web-a"},
	} {
		got := ServicesFrom(c.apps, c.stable, opts)
		if len(got) != 1 || got[0].App != c.want || got[0].Name != ObjectName("/web", 0) || len(got[0].MemberSets) != len(c.apps) {
			t.Errorf("stable %q: want the settings of %s and every app's members, got %+v", c.stable, c.want, got)
		}
	}
}

func TestABadPinBlocksItsPort(t *testing.T) {
	for _, pin := range []string{"PACER_1_PORT=0", "PACER_1_PORT=x", "PACER_1_NAME=a b", "PACER_1_NAME="} {
		got := servicesOf(newApp(t, "/a", `"ports":[1,2]`, pin))
		if got[0].Settings == nil || got[1].Settings != nil {
			t.Errorf("%s: got %+v", pin, got)
		}
	}
}
