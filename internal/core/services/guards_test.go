package services

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// admitted lists the ports of the members that a device with the service's settings would add.
func admitted(svc *service) string {
	var ports []string
	for _, m := range balancer.ServiceOf(svc, "").Behind(svc.Spec.Settings().Guards()).Members {
		if !m.Unconfirmed {
			ports = append(ports, fmt.Sprint(m.Address.Port()))
		}
	}
	return strings.Join(ports, " ")
}

// upgrading returns next with the tasks of old still running beside its own.
func upgrading(old, next *workload.App) *workload.App {
	next.OldVersions = map[string]*workload.App{"old": old}
	for _, task := range old.Tasks {
		task.Version = "old"
		next.Tasks = append(next.Tasks, task)
	}
	return next
}

func TestATaskAsksForTheGuardsOfItsOwnDefinition(t *testing.T) {
	const tls, sources = "F5_0_SSL_PROFILE", "F5_0_ALLOWED_SOURCES"
	for name, c := range map[string]struct {
		old, next []string
		declared  bool
		want      string
	}{
		"TLS that cannot be used":             {next: []string{tls, "clientssl"}, want: "1"},
		"TLS that is misspelt":                {next: []string{"F5_0_SSL_PROFLE", "Common/a"}, want: "1"},
		"TLS beside a bad label":              {next: []string{tls, "Common/a", "F5_0_MODE", "x"}, want: "1"},
		"TLS that declared settings lack":     {next: []string{tls, "Common/a"}, declared: true, want: "1"},
		"TLS that is applied":                 {next: []string{tls, "Common/a"}, want: "1 2"},
		"a slip in TLS that is in force":      {old: []string{tls, "Common/a"}, next: []string{"F5_0_SSL_PROFLE", "Common/a"}, want: "1 2"},
		"TLS that was taken off":              {old: []string{tls, "Common/a"}, want: "2"},
		"a slip in sources that are in force": {old: []string{sources, "192.0.2.0/24"}, next: []string{sources, "192.0.2.0/244"}, want: "1 2"},
		"sources narrower than those in force": {
			old: []string{sources, "192.0.2.0/24"}, next: []string{"F5_0_ALLOWED_SOURCE", "192.0.2.0/25"}, want: "1"},
		"an iRule that is not attached": {next: []string{"F5_0_IRULE", "/Common/office"}, want: "1"},
	} {
		t.Run(name, func(t *testing.T) {
			svc, old := newService("/a"), labelled(web("/a", 1), c.old...)
			step(svc, "/a", testOptions, apps{old}, nil, nil)
			if c.declared {
				declare(svc)
			}
			d := step(svc, "/a", testOptions, apps{upgrading(old, labelled(web("/a", 2), c.next...))}, nil, nil)
			if got := admitted(svc); got != c.want {
				t.Errorf("admitted %q, want %q", got, c.want)
			}
			if c.declared && brief(d).Problems != "GuardNotInForce!" {
				t.Errorf("problems: %+v", d.Problems)
			}
		})
	}
}

func TestATaskOnAnOldTasksAddressIsASuccessor(t *testing.T) {
	svc := newService("/a")
	step(svc, "/a", testOptions, apps{web("/a", 1)}, nil, nil)
	next := labelled(web("/a", 1), "F5_0_SSL_PROFILE", "clientssl")
	next.Tasks[0].ID = "new"
	for range 2 {
		step(svc, "/a", testOptions, apps{next}, nil, nil)
		if got := svc.Spec.MemberSets[0].Members; len(got) != 1 || !got[0].Successor {
			t.Fatalf("members: %+v", got)
		}
	}
}

func TestANewVersionBringsItsGuardsAlone(t *testing.T) {
	version := func(id string, port int, network string) *workload.App {
		return labelled(web(id, port), "PACER_GROUP", "/a", "F5_0_ALLOWED_SOURCES", network)
	}
	svc := newService("/a")
	next := labelled(version("/a-2", 2, "198.51.100.0/24"), "F5_0_BALANCE", "fastest-node")
	step(svc, "/a", testOptions, apps{version("/a-1", 1, "192.0.2.0/24"), next}, nil, nil)
	if g := svc.Spec.Generated; admitted(svc) != "1 2" || g.Listener.AllowedSources[0] != "198.51.100.0/24" || g.Balance != v1alpha1.BalanceRoundRobin {
		t.Errorf("admitted %q with %+v", admitted(svc), g)
	}
}

func TestAnApprovalPinsThePort(t *testing.T) {
	// The task's host port is 10 more than the service port, plus 100 for each later task.
	withPorts := func(task int, ports ...workload.PortDefinition) *workload.App {
		app := web("/a", task)
		app.Ports, app.PortDefinitions, app.Tasks[0].Ports = nil, ports, nil
		for _, port := range ports {
			app.Tasks[0].Ports = append(app.Tasks[0].Ports, 100*task+10+port.Port)
		}
		return app
	}
	opts := testOptions
	opts.RequireApproval = true
	for layout, ports := range map[string][2]workload.PortDefinition{
		"named":   {{Port: 1, Name: "web"}, {Port: 2, Name: "admin"}},
		"unnamed": {{Port: 1}, {Port: 2}},
	} {
		for approval, approve := range map[string]func(*service){
			"exported": declare,
			"from the first release": func(svc *service) {
				svc.Spec.Generated.AppPort = nil
				declare(svc)
			},
		} {
			t.Run(layout+" "+approval, func(t *testing.T) {
				svc, old := newService("/a"), withPorts(1, ports[0], ports[1])
				step(svc, "/a", opts, apps{old}, nil, nil)
				approve(svc)
				step(svc, "/a", opts, apps{old}, nil, nil)
				if !svc.Spec.Declared.Approves(svc.Spec.Generated) {
					t.Errorf("the approval does not cover %+v", svc.Spec.Generated)
				}
				for range 2 {
					step(svc, "/a", opts, apps{upgrading(old, withPorts(2, ports[1], ports[0]))}, nil, nil)
					if got := admitted(svc); got != "111 211" {
						t.Errorf("after reordering, members = %q", got)
					}
				}
				d := step(svc, "/a", opts, apps{withPorts(3, ports[1])}, []string{"t1", "t2"}, nil)
				if got := brief(d); got.Members != "" || got.Problems != "AwaitingApproval!" {
					t.Errorf("with only the other port, got %+v", got)
				}
			})
		}
	}
}

func TestAMisspeltVersionLabelRetiresNothing(t *testing.T) {
	svc := newService("/a")
	step(svc, "/a", testOptions, apps{labelled(web("/a-1", 1), "PACER_GROUP", "/a")}, nil, nil)
	d := step(svc, "/a", testOptions, apps{labelled(web("/a-1", 1), "PACER_GRUOP", "/a")}, []string{"/a", "changed /a-1"}, []string{"service"})
	if got, want := brief(d), (outcome{Members: "t1", Port: 80, Problems: "InvalidLabel!"}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
