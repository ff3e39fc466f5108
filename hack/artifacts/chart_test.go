//go:build artifacts

package artifacts

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/hack/cluster"
	"github.com/pacer-lb/pacer/hack/harness"
)

func TestImagesAsTheChartsPods(t *testing.T) {
	s := harness.New(t, harness.StackOptions{})
	k := cluster.Start(t)
	namespace := k.Namespace(t)
	k.Kubectl(t, "create", "secret", "generic", "bigip", "-n", namespace,
		"--from-literal=password=admin", "--from-literal=ca.crt="+string(s.BigIP.CertPEM()))
	_, err := k.Try("helm", fmt.Sprintf(`
image: {repository: registry.example.com/pacer}
marathon: {urls: [%q]}
bigip: {hosts: [%q], username: admin, password: {existingSecret: bigip}, ca: {existingSecret: bigip}}
partitions: [%s]
fleet: {enabled: true, groups: [external], image: {repository: registry.example.com/pacer-haproxy}}
`, s.Marathon.URL(), s.BigIP.URL(), harness.Partition), "install", "pacer", "config/chart", "-n", namespace, "-f", "-")
	harness.Must(t, err)
	at := harness.Address(t)
	harness.Must(t, s.Marathon.Deploy(harness.WebApp("/web", 2, at), shop()))

	central, _ := startPod(t, k, namespace, "pacer")
	member, declared := startPod(t, k, namespace, "pacer-haproxy")
	for range 2 {
		serves(t, s.Marathon, "/web", "http://"+at.String())
		serves(t, s.Marathon, "/shop", "http://localhost:8000")
		harness.Must(t, s.Marathon.Restart("/web"))
		harness.Must(t, s.Marathon.Restart("/shop"))
	}
	k.Kubectl(t, "wait", "--for=condition=Ready", "--timeout=2m", "-n", namespace, "lbs", "--all")

	_, err = member.exec(declared.Lifecycle.PreStop.Exec.Command...)
	harness.Must(t, err)
	harness.Must(t, contains(k.Kubectl(t, "get", "lb", "-n", namespace), "pacer-haproxy-0"))
	member.stop(t)
	if balancers := k.Kubectl(t, "get", "lb", "-n", namespace); strings.Contains(balancers, "pacer-haproxy-0") {
		t.Errorf("the member has not left:\n%s", balancers)
	}
	central.stop(t)
}

// startPod does a kubelet's work for one replica of a Deployment, and waits until it is ready.
func startPod(t *testing.T, k *cluster.Cluster, namespace, name string) (*container, corev1.Container) {
	t.Helper()
	var deployment appsv1.Deployment
	harness.Must(t, k.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, &deployment))
	pod := &corev1.Pod{Spec: deployment.Spec.Template.Spec}
	pod.Namespace, pod.Name = namespace, name+"-0"
	harness.Must(t, k.Client.Create(t.Context(), pod.DeepCopy()))
	declared := pod.Spec.Containers[0]

	image, _, _ := strings.Cut(path.Base(declared.Image), ":")
	c := newContainer(t, image)
	c.Process.User.UID, c.Process.User.GID = *pod.Spec.SecurityContext.RunAsUser, *pod.Spec.SecurityContext.RunAsGroup
	c.Process.NoNewPrivileges = !*declared.SecurityContext.AllowPrivilegeEscalation
	c.Root.Readonly = *declared.SecurityContext.ReadOnlyRootFilesystem
	for _, variable := range declared.Env {
		if from := variable.ValueFrom; from != nil {
			variable.Value = map[string]string{"metadata.name": pod.Name, "metadata.namespace": namespace}[from.FieldRef.FieldPath]
		}
		c.Process.Env = append(c.Process.Env, variable.Name+"="+variable.Value)
	}
	mountVolumes(t, k, pod, c)
	mountAccount(t, k, pod, c)

	// The pods share a network here, so each needs ports of its own for these two.
	metrics, probes := harness.Address(t).String(), harness.Address(t).String()
	args := slices.DeleteFunc(slices.Clone(declared.Args), func(arg string) bool {
		return strings.HasPrefix(arg, "--metrics-bind-address=") || strings.HasPrefix(arg, "--health-probe-bind-address=")
	})
	c.give(append(args, "--metrics-bind-address="+metrics, "--health-probe-bind-address="+probes)...)
	c.start(t)
	c.await(t, pod.Name+" to be ready", func() error {
		_, err := harness.Get("http://" + probes + declared.ReadinessProbe.HTTPGet.Path)
		return err
	})
	return c, declared
}

func mountVolumes(t *testing.T, k *cluster.Cluster, pod *corev1.Pod, c *container) {
	t.Helper()
	for _, m := range pod.Spec.Containers[0].VolumeMounts {
		volume := pod.Spec.Volumes[slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == m.Name })]
		if volume.EmptyDir != nil {
			c.scratch(t, m.MountPath)
			continue
		}
		var secret corev1.Secret
		harness.Must(t, k.Client.Get(t.Context(), client.ObjectKey{Namespace: pod.Namespace, Name: volume.Secret.SecretName}, &secret))
		files := map[string]string{}
		for _, item := range volume.Secret.Items {
			files[item.Path] = string(secret.Data[item.Key])
		}
		c.bind(folder(t, files), m.MountPath, "ro")
	}
}

// mountAccount lets pacer find the cluster as a pod does, with no kubeconfig.
func mountAccount(t *testing.T, k *cluster.Cluster, pod *corev1.Pod, c *container) {
	t.Helper()
	server, err := url.Parse(k.Config.Host)
	harness.Must(t, err)
	c.Process.Env = append(c.Process.Env, "KUBERNETES_SERVICE_HOST="+server.Hostname(), "KUBERNETES_SERVICE_PORT="+server.Port())
	token := k.Kubectl(t, "create", "token", pod.Spec.ServiceAccountName, "-n", pod.Namespace,
		"--bound-object-kind=Pod", "--bound-object-name="+pod.Name)
	files := map[string]string{"token": strings.TrimSpace(token), "ca.crt": string(k.Config.CAData), "namespace": pod.Namespace}
	c.bind(folder(t, files), "/var/run/secrets/kubernetes.io/serviceaccount", "ro")
}
