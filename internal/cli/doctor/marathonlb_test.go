package doctor

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/settings"
)

// lbApp has one task for each list of health results, such as "true,false".
func lbApp(t *testing.T, id, fields, labels string, tasks ...string) *workload.App {
	t.Helper()
	var listed []string
	for i, results := range tasks {
		results = `{"alive":` + strings.ReplaceAll(results, ",", `},{"alive":`) + `}`
		listed = append(listed, fmt.Sprintf(`{"id":"%s.%d","host":"a","ports":[%d],"ipAddresses":[{"ipAddress":"127.0.0.2"}],"healthCheckResults":[%s]}`,
			id, i, 31000+i, results))
	}
	var app workload.App
	text := fmt.Sprintf(`{"id":%q,%s,"labels":{"HAPROXY_GROUP":"external"%s},"tasks":[%s]}`, id, fields, labels, strings.Join(listed, ","))
	if err := json.Unmarshal([]byte(text), &app); err != nil {
		t.Fatal(err)
	}
	for i := range app.Tasks {
		app.Tasks[i].HostAddr = netip.MustParseAddr("127.0.0.1")
	}
	return &app
}

// The comparison only renders, so marathon-lb's default addresses are neither dialled nor bound.
func TestWhatDiffersFromMarathonLB(t *testing.T) {
	const checks = `,"healthChecks":[{"protocol":"COMMAND"},{"protocol":"COMMAND"}]`
	const discovery = `"ipAddress":{"discovery":{"ports":[{"number":80}]}}`
	host := func(name, path string) string {
		return fmt.Sprintf(`,"HAPROXY_0_VHOST":%q,"HAPROXY_0_PATH":%q`, name, path)
	}
	apps := []*workload.App{
		lbApp(t, "/api", `"ports":[1001]`, host("a.test", "/api"), "true"),
		lbApp(t, "/api2", `"ports":[1002]`, host("a.test", "/api/v2"), "true"),
		lbApp(t, "/asleep", `"ports":[1003]`, host("b.test", "/beta")),
		lbApp(t, "/home", `"ports":[1004]`, host("b.test", ""), "true"),
		lbApp(t, "/admin", `"ports":[1005]`, host("*.c.test", "")+`,"HAPROXY_0_AUTH":"realm:user:$6$salt$`+strings.Repeat("x", 86)+`"`, "true"),
		lbApp(t, "/bad", `"ports":[1006]`, `,"HAPROXY_0_MODE":"quic"`, "true"),
		lbApp(t, "/odd", `"ports":[1007]`, `,"HAPROXY_0_STICKY":"true"`, "true"),
		lbApp(t, "/sick", `"ports":[1008]`+checks, "", "true,true", "true,false", "false,false"),
		lbApp(t, "/slow", `"ports":[1009],"readinessChecks":[{}]`, "", "true"),
		lbApp(t, "/maps", discovery, "", "true"),
		lbApp(t, "/elsewhere", discovery, `,"HAPROXY_0_GROUP":"internal"`, "true"),
	}
	found := func(line string) map[string][]string {
		var s settings.Run
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		set := settings.Bind(flags, &s)
		args, err := settings.FromMarathonLB(flags, strings.Fields("sse -m http://127.0.0.1:1 --ssl-certs /a.pem --group external "+line))
		if err != nil || flags.Parse(args) != nil || set.Load() != nil {
			t.Fatalf("%s: %v", line, err)
		}
		c, err := compareWithMarathonLB(&s, apps)
		if err != nil {
			t.Fatal(err)
		}
		notes := map[string][]string{}
		for _, f := range c.subject().Checks {
			notes[f.Check] = f.Notes
		}
		return notes
	}

	got := found("-H")
	if !strings.Contains(strings.Join(got["all apps"], "\n"), "not by SNI, so a client that sends no SNI is served too (5 services)") {
		t.Errorf("for all apps: %q", got["all apps"])
	}
	delete(got, "all apps")
	sleeping := "b.test/beta goes to /asleep port 0, which has no task and so answers 503; in marathon-lb to /home port 0"
	readiness := "/slow port 0: a new task waits for its readiness check, which marathon-lb does not read"
	want := map[string][]string{
		"refused": {`/bad port 0: HAPROXY_0_MODE="quic" is not tcp or http`},
		"labels":  {`/odd port 0: HAPROXY_0_STICKY="true" has no effect: a cookie needs the mode http`},
		"auth":    {"/admin port 0: the service port and 9091 ask for the password too"},
		"routes":  {sleeping},
		"hosts":   {`/admin port 0: the * in "*.c.test" is a wildcard, where marathon-lb takes it as it stands`},
		"health":  {readiness},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("with marathon-lb's defaults (-want +got):\n%s", diff)
	}

	got = found("--haproxy-order-by-weight=false --health-check-any=false --min-serv 5000 --max-serv 5001")
	want = map[string][]string{
		"routes": {"a.test/api/v2 goes to /api2 port 0; in marathon-lb to /api port 0", sleeping},
		"health": {"/sick port 0: pacer leaves out 2 tasks that marathon-lb serves, for failing a health check", readiness},
		"ports":  {"/maps port 0: 5001 in marathon-lb, but it asks pacer for 5000"},
	}
	for check, lines := range want {
		if diff := cmp.Diff(lines, got[check]); diff != "" {
			t.Errorf("%s with pacer's rules (-want +got):\n%s", check, diff)
		}
	}
}
