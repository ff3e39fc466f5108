package cluster_test

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/pacer-lb/pacer/hack/cluster"
	"github.com/pacer-lb/pacer/hack/harness"
)

const leastValues = "hack/cluster/testdata/values.yaml"

func template(t *testing.T, values string) (string, error) {
	t.Helper()
	return cluster.Offline(t, "helm", values, "template", "pacer", chart, "-n", "edge", "-f", leastValues, "-f", "-")
}

// render returns the chart's documents by KIND/NAME.
func render(t *testing.T, values string) map[string]string {
	t.Helper()
	out, err := template(t, values)
	harness.Must(t, err)
	documents := map[string]string{}
	for document := range strings.SplitSeq(out, "\n---\n") {
		var object metav1.PartialObjectMetadata
		harness.Must(t, yaml.Unmarshal([]byte(document), &object))
		documents[object.Kind+"/"+object.Name] = document
	}
	return documents
}

func deploymentOf(t *testing.T, documents map[string]string) (deployment appsv1.Deployment) {
	t.Helper()
	harness.Must(t, yaml.UnmarshalStrict([]byte(documents["Deployment/pacer"]), &deployment))
	return deployment
}

func TestChartDefaults(t *testing.T) {
	t.Parallel()
	_, err := cluster.Offline(t, "helm", "", "lint", "--strict", chart, "-f", leastValues)
	harness.Must(t, err)
	documents := render(t, "")
	want := []string{
		"ClusterRole/pacer:edge", "ClusterRoleBinding/pacer:edge",
		"CustomResourceDefinition/changearchives.pacer.dev", "CustomResourceDefinition/evacuations.pacer.dev",
		"CustomResourceDefinition/loadbalancers.pacer.dev", "CustomResourceDefinition/loadbalancerservices.pacer.dev",
		"CustomResourceDefinition/relocations.pacer.dev", "CustomResourceDefinition/rolloutenvs.pacer.dev",
		"CustomResourceDefinition/rolloutrevisions.pacer.dev",
		"CustomResourceDefinition/rollouts.pacer.dev", "Deployment/pacer", "PodDisruptionBudget/pacer",
		"Role/pacer", "Role/pacer-on-call", "Role/pacer-viewer", "RoleBinding/pacer", "Service/pacer", "ServiceAccount/pacer",
	}
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(documents))); diff != "" {
		t.Errorf("objects (-want +got):\n%s", diff)
	}
	contains(t, documents["Deployment/pacer"], "replicas: 2", "--leader-elect=true", "readOnlyRootFilesystem: true", "runAsNonRoot: true",
		"path: /healthz", "path: /readyz", "topologyKey: kubernetes.io/hostname", `"registry.example.com:5000/pacer:dev"`)
	if strings.Contains(documents["Deployment/pacer"], "subPath") {
		t.Error("a file mounted by subPath never rotates")
	}
}

func TestChartForANamespaceAdministrator(t *testing.T) {
	t.Parallel()
	for name := range render(t, "{crds: {manage: never}, rbac: {clusterRole: false}, replicas: 1}") {
		if strings.HasPrefix(name, "Cluster") || strings.HasPrefix(name, "CustomResource") || strings.HasPrefix(name, "PodDisruption") {
			t.Errorf("%s was rendered", name)
		}
	}
}

func TestChartPassesOnlyFlagsThatExist(t *testing.T) {
	t.Parallel()
	for auth, flag := range map[string]string{"dcosToken": "--dcos-auth-token-file=", "dcosServiceAccount": "--dcos-auth-credentials-file="} {
		args := deploymentOf(t, render(t, `
marathon: {ca: {existingSecret: ca}, `+auth+`: {existingSecret: dcos}}
bigip: {syncGroup: pair, fingerprints: [`+strings.Repeat("ab", 32)+`]}
appPrefixes: [/shop]
addressPools: [public=192.0.2.0%2/26]
appLimits: ["/shop=host:*.example.com"]
rollouts: {enabled: true, prefixes: [/shop/web]}
prometheus: {urls: ["https://prometheus.example.com"], token: {existingSecret: reader}, ca: {existingSecret: ca}}
healthCheck: true
dryRun: true
requireApproval: true`)).Spec.Template.Spec.Containers[0].Args
		contains(t, strings.Join(args, " "), flag, "--marathon-ca-cert=", "--bigip-sync-group=pair", "--bigip-cert-fingerprint=abab",
			"--health-check=true", "--dry-run=true", "--require-approval=true", "--enable-rollouts=true", "--rollout-prefix=/shop/web",
			"--address-pool=public=192.0.2.0%2/26", "--address-reuse-delay=1h", "--app-limit=/shop=host:*.example.com",
			"--prometheus=https://prometheus.example.com", "--prometheus-token-file=", "--prometheus-ca-cert=")
		result, err := harness.Exec(nil, append(args, "--help")...)
		if err != nil || result.Code != 0 {
			t.Errorf("pacer %q: %v, %s", args, err, result)
		}
	}
}

func TestTheInstallGuidesValues(t *testing.T) {
	t.Parallel()
	_, guide, _ := strings.Cut(read(t, "docs/guides/install.md"), "\n## Helm\n")
	guide, _, _ = strings.Cut(guide, "\n## ")
	_, reference, _ := strings.Cut(read(t, "docs/reference/install-reference.md"), "\n## The chart\n")
	reference, _, _ = strings.Cut(reference, "\n## ")
	var values string
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(guide+reference, -1) {
		values += block[1]
	}
	documents := render(t, values)
	contains(t, documents["Deployment/pacer-haproxy"], "registry.example.com/pacer-haproxy:v0.1.0")
	contains(t, documents["Deployment/pacer"], `"--apps-dir=/etc/pacer/apps"`, "mountPath: /etc/pacer/apps\n", "configMap:", `"--zookeeper=zk1:2181,zk2:2181"`, "--enable-rollouts=true")
	args := deploymentOf(t, documents).Spec.Template.Spec.Containers[0].Args
	if result, err := harness.Exec(nil, append(args, "--help")...); err != nil || result.Code != 0 {
		t.Errorf("pacer %q: %v, %s", args, err, result)
	}
}

func TestChartKeepsTextAsText(t *testing.T) {
	t.Parallel()
	deployment := deploymentOf(t, render(t, `
bigip: {username: "CORP\\a \"b\": {{ .Release.Name }} $(HOME) #\n- --adopt", password: {existingSecret: "123", key: "true"}}
extraArgs: ["--framework-name=a: b, 'c' $$"]
podAnnotations: {note: "{{ fail }}\n---\nkind: Secret"}
podLabels: {app.kubernetes.io/name: other, team: "007"}`))
	pod := deployment.Spec.Template
	// A kubelet turns each $$ back into $.
	for _, want := range []string{"--username=CORP\\a \"b\": {{ .Release.Name }} $$(HOME) #\n- --adopt", "--framework-name=a: b, 'c' $$$$"} {
		if args := pod.Spec.Containers[0].Args; !slices.Contains(args, want) {
			t.Errorf("%q is missing from %q", want, args)
		}
	}
	secret := pod.Spec.Volumes[0].Secret
	got := []string{pod.Annotations["note"], pod.Labels["team"], pod.Labels["app.kubernetes.io/name"], secret.SecretName, secret.Items[0].Key}
	if diff := cmp.Diff([]string{"{{ fail }}\n---\nkind: Secret", "007", "pacer", "123", "true"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestChartScopesAlertsToItsNamespace(t *testing.T) {
	t.Parallel()
	documents := render(t, "{serviceMonitor: {enabled: true}, prometheusRule: {enabled: true, labels: {release: prometheus}}}")
	contains(t, documents["ServiceMonitor/pacer"], "port: metrics", "honorLabels: true")
	rules := documents["PrometheusRule/pacer"]
	contains(t, rules, "release: prometheus", "PacerMarathonDataStale", "PacerRemovalsHeld", "PacerServiceNotReady", "$labels.service")
	if series, scoped := strings.Count(rules, "pacer_"), strings.Count(rules, `",namespace="edge"`); series != scoped {
		t.Errorf("%d of %d series are scoped:\n%s", scoped, series, rules)
	}
}

func TestChartRejects(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]string{
		"replicaCount: 3":                                 "replicaCount",
		"bigip: {hostname: a}":                            "hostname",
		"bigip: {password: {value: secret}}":              "value",
		"bigip: {password: {existingSecret: ''}}":         "existingSecret",
		"bigip: {hosts: []}":                              "hosts",
		"bigip: {username: ''}":                           "username",
		"bigip: {fingerprints: [abc]}":                    "fingerprints",
		"image: {repository: ''}":                         "repository",
		"image: {repository: 'pacer:v1'}":                 "repository",
		"image: {tag: 1.10}":                              "tag",
		"marathon: {urls: ['marathon:8080']}":             "urls",
		"marathon: {urls: ['http://me:secret@marathon']}": "urls",
		"partitions: ['*']":                               "partitions",
		"partitions: null":                                "partitions",
		"appPrefixes: [shop]":                             "appPrefixes",
		"rollouts: {prefixes: [shop]}":                    "prefixes",
		"rollouts: {enable: true}":                        "enable",
		"dryRun: 'false'":                                 "dryRun",
		"crds: {manage: true}":                            "manage",
		"ports: {metrics: 8081}":                          "must differ",
		"extraArgs: ['--hold-percent 40']":                "extraArgs",
		"extraArgs: [--password=secret]":                  "use bigip.password",
		"extraArgs: [--leader-elect=false]":               "two pods would write at once",
		"marathon: {basicAuth: {existingSecret: a}, dcosToken: {existingSecret: b}}": "set only one of",
	} {
		t.Run(values, func(t *testing.T) {
			_, err := template(t, values)
			refused(t, err, want)
		})
	}
}
