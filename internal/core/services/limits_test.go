package services

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/limits"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// appOnHost has one task, and asks HAProxy for a host. more are further labels, as NAME=VALUE.
func appOnHost(t *testing.T, id, host string, more ...string) *workload.App {
	t.Helper()
	tags := map[string]string{"HAPROXY_GROUP": "external", "HAPROXY_0_VHOST": host}
	for _, label := range more {
		name, value, _ := strings.Cut(label, "=")
		tags[name] = value
	}
	text, _ := json.Marshal(tags)
	app := &workload.App{}
	const form = `{"id": %q, "labels": %s, "instances": 1, "portDefinitions": [{"port": 10000}],
		"tasks": [{"id": "task%[1]s", "state": "TASK_RUNNING", "host": "192.0.2.1", "ports": [%[3]d]}]}`
	if err := json.Unmarshal(fmt.Appendf(nil, form, id, text, 31000+len(id)), app); err != nil {
		t.Fatal(err)
	}
	app.Tasks[0].HostAddr = netip.MustParseAddr("192.0.2.1")
	return app
}

func TestLimitsHaveNoWayRound(t *testing.T) {
	const web = "HAPROXY_DEPLOYMENT_GROUP=web"
	const later = "HAPROXY_DEPLOYMENT_STARTED_AT=2030"
	type apps = []*workload.App
	shop := appOnHost(t, "/shop/web", "shop.example", web, later)
	for name, test := range map[string]struct {
		// before ran with no limits.
		before, now apps
		declare     bool
		// want is the host in force, the apps whose tasks may join, and whether labels are refused.
		want string
	}{
		"within":            {now: apps{shop}, want: "shop.example [/shop/web]"},
		"outside":           {now: apps{appOnHost(t, "/shop/web", "bank.example")}, want: " [] refused"},
		"a group elsewhere": {now: apps{appOnHost(t, "/shop/web", "bank.example", "PACER_GROUP=/free")}, want: " [] refused"},
		"a version": {
			now: apps{appOnHost(t, "/one-1a2b3c4d", "bank.example", "PACER_GROUP=/one", "PACER_REVISION=1a2b3c4d")}, want: " [] refused",
		},
		"a colour": {now: apps{appOnHost(t, "/one-blue", "bank.example", web, "HAPROXY_APP_ID=/one")}, want: " [] refused"},
		"a claim to be another team's version": {
			now: apps{appOnHost(t, "/blog/x", "shop.example", "PACER_GROUP=/shop/web", "HAPROXY_APP_ID=/shop/web")}, want: " [] refused",
		},
		"a neighbour's claim to be a version": {
			now: apps{appOnHost(t, "/blog/pay-ads", "pay.example", "PACER_GROUP=/blog/pay", "PACER_REVISION=ads")}, want: " [] refused",
		},
		"a neighbour's claim to be a colour or a copy": {
			now:  apps{appOnHost(t, "/blog/pay-ads", "pay.example", "HAPROXY_APP_ID=/blog/pay", "PACER_COPY_OF=/blog/pay")},
			want: " [] refused",
		},
		"a restarted version has its app's grants": {
			now:  apps{appOnHost(t, "/blog/pay-dcb2b7f6-0a1b", "pay.example", "PACER_GROUP=/blog/pay", "PACER_REVISION=dcb2b7f6-0a1b")},
			want: "pay.example [/blog/pay-dcb2b7f6-0a1b]",
		},
		"and so has a colour": {
			now: apps{appOnHost(t, "/blog/pay-green", "pay.example", web, "HAPROXY_APP_ID=/blog/pay")}, want: "pay.example [/blog/pay-green]",
		},
		"a colour cannot shed its limit with its labels": {now: apps{appOnHost(t, "/one-blue", "bank.example")}, want: " [] refused"},
		"nor take the grants of the folder around its app": {
			now: apps{appOnHost(t, "/blog/pay-dcb2b7f6", "blog.example")}, want: " [] refused",
		},
		"a name alone gives no grants": {now: apps{appOnHost(t, "/blog/pay-green", "pay.example")}, want: " [] refused"},
		"a colour gets no grants of a team that has its id": {
			now: apps{appOnHost(t, "/blog/pay-blue", "blue.example", web, "HAPROXY_APP_ID=/blog/pay")}, want: " [] refused",
		},
		"that team has its own": {now: apps{appOnHost(t, "/blog/pay-blue", "blue.example")}, want: "blue.example [/blog/pay-blue]"},
		"and cannot claim the neighbour's": {
			now: apps{appOnHost(t, "/blog/pay-blue", "pay.example", web, "HAPROXY_APP_ID=/blog/pay")}, want: " [] refused",
		},
		"a neighbour's version is no restarted one": {
			now: apps{appOnHost(t, "/blog/pay-20300101-dcb2b7f6", "pay.example", "PACER_GROUP=/blog/pay")}, want: " [] refused",
		},
		"an older guest of an app with no limit": {
			now:  apps{appOnHost(t, "/blog/x", "blog.example", web), appOnHost(t, "/free", "bank.example", web, later)},
			want: "bank.example [/free]",
		},
		"a guest that may have the host": {
			now: apps{shop, appOnHost(t, "/free", "shop.example", web)}, want: "shop.example [/free /shop/web]",
		},
		"a guest in a group that has an id": {
			now:  apps{appOnHost(t, "/blog/x", "blog.example", "PACER_GROUP=/shop/web"), appOnHost(t, "/shop/web", "shop.example")},
			want: "shop.example [/shop/web]",
		},
		"two teams in one group": {
			before: apps{shop}, now: apps{shop, appOnHost(t, "/blog/x", "blog.example", web)}, want: "shop.example [/shop/web] refused",
		},
		"a slip keeps the last settings": {
			before: apps{shop}, now: apps{appOnHost(t, "/shop/web", "bank.example", web)}, want: "shop.example [/shop/web] refused",
		},
		"a service from before the limit": {
			before: apps{appOnHost(t, "/shop/web", "bank.example")}, now: apps{appOnHost(t, "/shop/web", "bank.example")},
			want: "bank.example [] refused",
		},
		"declared settings are the operator's": {
			before: apps{appOnHost(t, "/shop/web", "bank.example")}, now: apps{appOnHost(t, "/shop/web", "bank.example")}, declare: true,
			want: "bank.example [/shop/web]",
		},
		"but not for a guest": {
			before: apps{shop}, now: apps{shop, appOnHost(t, "/blog/x", "blog.example", web)}, declare: true, want: "shop.example [/shop/web]",
		},
	} {
		in := Snapshot{Options: Options{Labels: labels.Options{HAProxyGroups: []string{"external"}}}, Apps: test.before}
		for _, out := range in.Preview() {
			if test.declare {
				out.Object.Spec.Declared = out.Object.Spec.Generated
			}
			in.Services = append(in.Services, *out.Object)
		}
		in.Labels.Limits, _ = limits.Parse([]string{
			"/shop=host:shop.example", "/blog=host:blog.example", "/one=none", "/blog/pay=host:pay.example",
			"/blog/pay-blue=host:blue.example", "/blog/pay-20300101=none",
		})
		in.Apps = test.now
		if outcomes := in.Preview(); len(outcomes) != 1 {
			t.Errorf("%s: got %d services", name, len(outcomes))
		} else if got := describeLimited(outcomes[0]); got != test.want {
			t.Errorf("%s: got %q, want %q; %v", name, got, test.want, outcomes[0].Problems)
		}
	}
}

func describeLimited(out Outcome) string {
	var host, refused string
	if settings := out.Object.Spec.Settings(); settings != nil {
		host = settings.Routes[0].Host
	}
	var joining []string
	for _, set := range out.Object.Spec.MemberSets {
		if len(set.Members) > 0 && !set.Members[0].Unconfirmed {
			joining = append(joining, set.Name)
		}
	}
	for _, problem := range out.Problems {
		if problem.Blocking && problem.Reason == v1alpha1.ReasonOutsideLimit {
			refused = " refused"
		}
	}
	return fmt.Sprintf("%s %v%s", host, joining, refused)
}
