package cluster_test

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"

	"github.com/pacer-lb/pacer/hack/harness"
)

// fleetValues lacks its closing brace.
const fleetValues = "fleet: {enabled: true, groups: [external], image: {repository: example/pacer-haproxy}"

func TestChartFleetWithNoBigIP(t *testing.T) {
	t.Parallel()
	documents := render(t, fleetValues+`, service: {extraPorts: [10000]}}
bigip: {hosts: [], username: "", password: {existingSecret: ""}, ca: {existingSecret: ""}}
partitions: []
serviceMonitor: {enabled: true}
prometheusRule: {enabled: true}`)
	var fleet appsv1.Deployment
	harness.Must(t, yaml.UnmarshalStrict([]byte(documents["Deployment/pacer-haproxy"]), &fleet))
	central := deploymentOf(t, documents)
	for flag, deployment := range map[string]appsv1.Deployment{"--haproxy-fleet-group=external": central, "--haproxy-group=external": fleet} {
		args := deployment.Spec.Template.Spec.Containers[0].Args
		contains(t, strings.Join(args, " "), flag)
		if result, err := harness.Exec(nil, append(args, "--help")...); err != nil || result.Code != 0 {
			t.Errorf("pacer %q: %v, %s", args, err, result)
		}
	}
	contains(t, documents["Deployment/pacer-haproxy"], `"example/pacer-haproxy:dev"`, `serviceAccountName: "pacer-haproxy"`, "--haproxy-stop-on-exit=true")
	contains(t, documents["Service/pacer-haproxy"], "port: 10000")
	contains(t, documents["PodMonitor/pacer-haproxy"], "port: stats")
	contains(t, documents["PrometheusRule/pacer-haproxy"], `haproxy_backend_response_time_average_seconds{job="pacer-haproxy",namespace="edge"}`, "> 2")
	contains(t, documents["Role/pacer-haproxy"], "loadbalancerservices/status")
	for name, document := range documents {
		if strings.HasSuffix(name, "/pacer-haproxy") && strings.Contains(document, "app.kubernetes.io/name: pacer\n") {
			t.Errorf("the central pacer's selectors match %s", name)
		}
	}
}

func TestChartRejectsAWrongFleet(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]string{
		"fleet: {enabled: true, groups: [a]}":              "repository",
		"fleet: {enabled: true, image: {repository: a}}":   "groups",
		fleetValues + ", replicaCount: 3}":                 "replicaCount",
		fleetValues + ", ports: {stats: 8080}}":            "must all differ",
		fleetValues + ", serviceAccount: {name: pacer}}":   "whose rights",
		fleetValues + ", extraArgs: [--haproxy-name=one]}": "which the chart sets",
		fleetValues + "}\ndryRun: true":                    "no dry run",
		fleetValues + "}\nbigip: {hosts: []}":              "hosts",
		fleetValues + "}\npartitions: []":                  "partitions",
	} {
		t.Run(values, func(t *testing.T) {
			_, err := template(t, values)
			refused(t, err, want)
		})
	}
}
