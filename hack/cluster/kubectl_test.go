package cluster_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/pacer-lb/pacer/hack/cluster"
	"github.com/pacer-lb/pacer/hack/harness"
)

func TestWhatOperatorsSee(t *testing.T) {
	t.Parallel()
	s := newSite(t, cluster.Shared(t))
	r := s.release(t, "rbac.viewers[0].kind=User", "rbac.viewers[0].name=viewer", "rbac.onCall[0].kind=User", "rbac.onCall[0].name=on-call")
	leader := r.run(t)
	at := s.deploy(t, "/web", harness.Partition)
	broken := harness.WebApp("/broken", 1, harness.Address(t))
	broken.Labels["F5_0_PORT"] = "eighty"
	harness.Must(t, s.Marathon.Deploy(broken))
	r.ready(t, "lbs", "--field-selector=status.app=/web")
	r.ready(t, "lb", "--all")
	shows := func(t *testing.T, pattern string, args ...string) {
		t.Helper()
		harness.Eventually(t, fmt.Sprintf("kubectl %s to show %s", args, pattern), func() error {
			if out := r.kubectl(t, args...); !regexp.MustCompile(pattern).MatchString(out) {
				return fmt.Errorf("got:\n%s", out)
			}
			return nil
		})
	}

	t.Run("columns", func(t *testing.T) {
		shows(t, `NAME +APP +ADDRESS +MEMBERS +READY +REASON +KUBERNETES +AGE\n`+
			`\S+ +/broken .* False +InvalidLabel .*\n`+
			`\S+ +/web +`+regexp.QuoteMeta(at.String())+` +2/2 +True +Applied `, "get", "lbs")
		shows(t, `(?s)loadbalancer.pacer.dev/\S+ +bigip +True .*loadbalancerservice.pacer.dev/`, "get", "pacer")
	})

	t.Run("field selectors", func(t *testing.T) {
		for selector, want := range map[string]string{
			"status.ready=False": "/broken", "status.reason=Applied": "/web",
			"status.address=" + at.String(): "/web", "status.partition=other": "",
		} {
			if got := r.kubectl(t, "get", "lbs", "--field-selector", selector, "-o", "jsonpath={.items[*].status.app}"); got != want {
				t.Errorf("%s selects %q, want %q", selector, got, want)
			}
		}
	})

	t.Run("events", func(t *testing.T) {
		shows(t, `Normal +Applied +LoadBalancerService/web`, "events", "--as=viewer")
		shows(t, `Warning +InvalidLabel +LoadBalancerService/broken.*F5_0_PORT`, "events", "--as=viewer")
	})

	t.Run("roles", func(t *testing.T) {
		balancer := strings.TrimSpace(r.kubectl(t, "get", "lb", "-o", "name", "--as=viewer"))
		pause := []string{"patch", balancer, "--type=merge", "-p", `{"spec": {"paused": true}}`, "--dry-run=server", "-n", r.namespace}
		s.Kubectl(t, append(pause, "--as=on-call")...)
		operator := "--as=system:serviceaccount:" + r.namespace + ":pacer"
		for _, args := range [][]string{
			append(pause, "--as=viewer"),
			{"get", "rollouts", "-n", r.namespace, "--as=viewer"},
			{"get", "rolloutenvs", "-n", r.namespace, "--as=viewer"},
			{"get", "rolloutrevisions", "-n", r.namespace, "--as=viewer"},
			{"get", "secret", "bigip", "-n", r.namespace, "--as=on-call"},
			{"get", "secret", "bigip", "-n", r.namespace, operator},
			{"get", "lbs", "-n", "default", operator},
		} {
			_, err := s.Try("kubectl", "", args...)
			refused(t, err, "forbidden")
		}
	})

	t.Run("alerts", func(t *testing.T) {
		// Rollouts are off, so this one stalls, which gives that metric a series.
		_, err := s.Try("kubectl", `{"apiVersion":"pacer.dev/v1alpha1","kind":"Rollout","metadata":{"name":"off"},"spec":{"app":{"id":"/off","cmd":"serve"}}}`,
			"apply", "-n", r.namespace, "-f", "-")
		harness.Must(t, err)
		names := regexp.MustCompile(`pacer_[a-z_]+`).FindAllString(read(t, "config/alerts/pacer.rules.yaml"), -1)
		slices.Sort(names)
		// These have series only with a watcher, with an HAProxy or a fleet, or in an outage.
		absent := []string{"pacer_source_up", "pacer_tasks_at_risk", "pacer_haproxy_interventions_total", "pacer_service_no_member_up",
			"pacer_fleet_member_silent"}
		for _, name := range slices.Compact(names) {
			if slices.Contains(absent, name) {
				contains(t, read(t, "docs/reference/metrics.md"), "`"+name+"`")
				continue
			}
			harness.Eventually(t, "the metric "+name, func() error {
				_, err := leader.Metric(name)
				return err
			})
		}
		// The rules ignore a replica by this value.
		standby := r.start(t)
		harness.Eventually(t, "the standby's metrics", func() error {
			value, err := standby.Metric("pacer_leader")
			if value != 0 {
				t.Errorf("a standby has pacer_leader %v, want 0", value)
			}
			return err
		})
	})
}

func TestEveryFieldIsExplained(t *testing.T) {
	t.Parallel()
	c := cluster.Shared(t)
	var crds apiextensionsv1.CustomResourceDefinitionList
	harness.Must(t, c.Client.List(t.Context(), &crds))
	var kinds []string
	for _, crd := range crds.Items {
		kinds = append(kinds, crd.Spec.Names.Kind)
		schema := crd.Spec.Versions[0].Schema.OpenAPIV3Schema
		delete(schema.Properties, "metadata") // The server supplies its text.
		checkDescribed(t, crd.Spec.Names.Singular, *schema)
	}
	if diff := cmp.Diff([]string{"ChangeArchive", "Evacuation", "LoadBalancer", "LoadBalancerService", "Relocation", "RolloutEnv", "RolloutRevision", "Rollout"}, kinds); diff != "" {
		t.Errorf("kinds (-want +got):\n%s", diff)
	}
	harness.Eventually(t, "the schema to be published", func() error {
		out, err := c.Try("kubectl", "", "explain", "lbs.spec.declared.listener.port")
		if err == nil {
			contains(t, out, "Port is the port to listen on.")
		}
		return err
	})
}

func checkDescribed(t *testing.T, path string, schema apiextensionsv1.JSONSchemaProps) {
	t.Helper()
	if schema.Description == "" {
		t.Errorf("kubectl explain %s has no text", path)
	}
	for schema.Items != nil {
		schema = *schema.Items.Schema
	}
	for name, field := range schema.Properties {
		checkDescribed(t, path+"."+name, field)
	}
}
