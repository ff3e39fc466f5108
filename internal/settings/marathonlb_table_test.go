package settings

import (
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/haproxy"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/templates"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// tableRow is what docs/reference/marathon-lb.md says of one name.
type tableRow struct{ name, verdict, notes string }

func tableRows(t *testing.T, kind string) (rows []tableRow) {
	t.Helper()
	page, err := os.ReadFile("../../docs/reference/marathon-lb.md")
	equal(t, err, nil)
	for _, cells := range regexp.MustCompile(`(?m)^\| `+kind+` \| (.+?) \| (\w+) \|(.*)\|$`).FindAllStringSubmatch(string(page), -1) {
		for name := range strings.SplitSeq(strings.ReplaceAll(cells[1], "`", ""), ", ") {
			rows = append(rows, tableRow{name, cells[2], cells[3]})
		}
	}
	return rows
}

func namesIn(rows []tableRow) (names []string) {
	for _, row := range rows {
		names = append(names, row.name)
	}
	return slices.Sorted(slices.Values(names))
}

// servicesWith reads an app that has a host and a certificate, and one more label.
func servicesWith(name, value string) []labels.Service {
	app := &workload.App{
		ID: "/shop", Ports: []int{10000, 10001}, HealthChecks: []workload.HealthCheck{{Protocol: "TCP", PortIndex: new(1)}},
		Labels: map[string]string{"HAPROXY_GROUP": "a", "HAPROXY_0_VHOST": "a.test", "HAPROXY_0_SSL_CERT": "/a.pem"},
	}
	app.Labels[strings.Replace(name, "_n_", "_0_", 1)] = value
	return labels.Services([]*workload.App{app}, labels.Options{HAProxyGroups: []string{"a"}})
}

func TestTheTableOfLabels(t *testing.T) {
	plain, templated := tableRows(t, "Label"), tableRows(t, "Template")
	equal(t, []int{len(slices.Compact(namesIn(plain))), len(templated)}, []int{25, 39})
	examples := map[string]string{
		"GROUP": "a,b", "ENABLED": "false", "PORT": "1", "BIND_ADDR": "127.0.0.1", "MODE": "tcp", "BALANCE": "first", "VHOST": "b.test",
		"PATH": "/a", "BACKEND_WEIGHT": "2", "STICKY": "true", "REDIRECT_TO_HTTPS": "true", "USE_HSTS": "true", "SSL_CERT": "/b.pem",
		"BACKEND_NETWORK_ALLOWED_ACL": "127.0.0.1", "BACKEND_HEALTHCHECK_PORT_INDEX": "1", "BIND_OPTIONS": "no-tls-tickets",
		"AUTH": "realm:user:$6$salt$" + strings.Repeat("x", 86), "HTTP_BACKEND_PROXYPASS_PATH": "/a", "HTTP_BACKEND_REVPROXY_PATH": "/a",
		"HTTP_BACKEND_REDIR": "/a", "HAPROXY_DEPLOYMENT_GROUP": "store", "HAPROXY_DEPLOYMENT_ALT_PORT": "1", "HAPROXY_DEPLOYMENT_COLOUR": "blue",
		"HAPROXY_DEPLOYMENT_STARTED_AT": "2020-01-02T03:04:05", "HAPROXY_DEPLOYMENT_TARGET_INSTANCES": "2",
	}
	without := servicesWith("other", "")
	for _, row := range plain {
		value, ok := examples[strings.TrimPrefix(row.name, "HAPROXY_n_")]
		with := servicesWith(row.name, value)
		if !ok || with[0].Settings == nil || (len(with[0].Problems) > 0 && row.name != "HAPROXY_n_MODE") {
			t.Errorf("%s=%q is not read: %v", row.name, value, with[0].Problems)
		}
		needsTwoApps := strings.HasSuffix(row.name, "_STARTED_AT") || strings.HasSuffix(row.name, "_INSTANCES")
		if unchanged := reflect.DeepEqual(with, without); unchanged != (row.verdict == "Ignored") && !needsTwoApps {
			t.Errorf("%s is listed as %s, and unchanged is %t", row.name, row.verdict, unchanged)
		}
	}
	equal(t, strings.ReplaceAll(fmt.Sprint(namesIn(templated)), "HAPROXY_n_", ""), fmt.Sprint(templates.Names()))
	for _, row := range templated {
		equal(t, row.verdict == "Ignored", strings.HasPrefix(row.name, "HAPROXY_n_MAP_"))
	}
}

func TestTheTableOfFlags(t *testing.T) {
	rows := tableRows(t, "Flag")
	var names []string
	for _, flag := range lbFlags {
		if flag.name == "help" {
			continue
		}
		names = append(names, "--"+flag.name)
		if flag.short != "" {
			names = append(names, "-"+flag.short)
		}
	}
	equal(t, namesIn(rows), slices.Sorted(slices.Values(names)))

	flags := everySetting().flags
	for _, row := range rows {
		flag := lbFlagWhere(func(f lbFlag) bool { return row.name == "--"+f.name || row.name == "-"+f.short })
		args := []string{"poll", row.name}
		if flag.takesValue {
			args = append(args, "1")
		}
		got, err := FromMarathonLB(flags, args)
		ignored := slices.Equal(got, []string{"--marathon-lb=poll"})
		if (err != nil) != (row.verdict == "Refused") || ignored != (row.verdict == "Ignored") {
			t.Errorf("%s is listed as %s, and gives %q, %v", row.name, row.verdict, got, err)
		}
		for _, own := range flag.becomes {
			if own != "--"+flag.name && own != "--help" && !strings.Contains(row.notes, "`"+own+"`") {
				t.Errorf("the row of %s does not name %s", row.name, own)
			}
		}
	}
}

func TestTheTableOfVariables(t *testing.T) {
	const line = "poll --group a --ssl-certs /a.pem --data-dir /data"
	pair := keyPair(t)
	sandbox := templateDir(t, map[string]string{"HAPROXY_BACKEND_HSTS_OPTIONS": "  rspadd Strict-Transport-Security:\\ max-age=1\n"})
	examples := variables{
		"HAPROXY_SSL_CERT": pair, "HAPROXY_SSL_CERT0": pair, "HAPROXY_SYSCTL_PARAMS": "a.b=1", "MESOS_SANDBOX": sandbox,
		"HAPROXY_GLOBAL_DEFAULT_OPTIONS": "httplog", "HAPROXY_HEAD": `defaults\n  timeout client 1s`,
		"HAPROXY_BACKEND_HEAD": `backend {backend}\n  balance {balance}\n  mode {mode}\n  timeout server 1h`,
	}
	needs := map[string]variables{
		"HAPROXY_SSL_CERT0": {"HAPROXY_SSL_CERT": pair},
		"MARATHON_USER":     {"MARATHON_PASSWORD": "p", "MARATHON_USER": "u"}, "MARATHON_PASSWORD": {"MARATHON_PASSWORD": "p", "MARATHON_USER": "u"},
	}
	rows := tableRows(t, "Variable")
	for _, name := range lbVariables {
		equal(t, slices.Contains(namesIn(rows), name), true)
	}
	for _, row := range rows {
		t.Run(row.name, func(t *testing.T) {
			inContainer(t, needs[row.name])
			without, with := mustRead(t, line, nil, ""), &Run{}
			value := variables{row.name: "1"}
			if example, ok := examples[row.name]; ok {
				value[row.name] = example
			}
			t.Setenv(row.name, value[row.name])
			err := read(t, with, line, value, "")
			ignored := err == nil && reflect.DeepEqual(with, without)
			if (err != nil) != (row.verdict == "Refused") || ignored != (row.verdict == "Ignored") {
				t.Errorf("it is listed as %s; ignored is %t, and the error %v", row.verdict, ignored, err)
			}
		})
	}
}

// The configuration is only rendered, so its default addresses are never bound.
func TestTheTableOfEndpoints(t *testing.T) {
	inContainer(t, nil)
	text, _, err := haproxy.Render(mustRead(t, "sse --group a", nil, "").HAProxy.Layout.Config(nil), nil)
	equal(t, err, nil)
	guarded := []string{conf.PathConfig, conf.PathReread, conf.PathReload}
	answeredByPacer := append([]string{conf.PathPids, conf.PathHostMap, conf.PathAppMap}, guarded...)
	rows := tableRows(t, "Endpoint")
	for _, path := range answeredByPacer {
		equal(t, slices.Contains(namesIn(rows), path), true)
	}
	for _, row := range rows {
		if !strings.Contains(string(text), row.name) && !slices.Contains(answeredByPacer, row.name) {
			t.Errorf("nothing serves %s", row.name)
		}
		equal(t, row.verdict == "Differs", slices.Contains(guarded, row.name))
	}
}
