package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/renameio/v2"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
)

// Pod is the built binary, set up as a kubelet would set up a replica of the Deployment pacer.
// It differs in three ways: volumes are under its directory, it listens on loopback, and its
// service account's token is in a kubeconfig.
type Pod struct {
	*harness.Pacer
	// Page is where the page is, if the chart turns it on.
	Page netip.AddrPort

	cluster *Cluster
	spec    corev1.PodSpec
}

// Pod prepares a replica without starting it. server is the API server's URL, or "" for the real one.
func (c *Cluster) Pod(t testing.TB, namespace, server string) *Pod {
	t.Helper()
	var deployment appsv1.Deployment
	harness.Must(t, c.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "pacer"}, &deployment))
	spec := deployment.Spec.Template.Spec
	admitted := &corev1.Pod{ObjectMeta: deployment.Spec.Template.ObjectMeta, Spec: *spec.DeepCopy()}
	admitted.Name, admitted.Namespace = "pacer", namespace
	harness.Must(t, c.Client.Create(t.Context(), admitted, client.DryRunAll))

	p := &Pod{Pacer: harness.Prepare(t), cluster: c, spec: spec}
	p.Namespace, p.Kubeconfig = namespace, filepath.Join(p.Dir, "kubeconfig")
	p.writeKubeconfig(t, cmp.Or(server, c.Config.Host))
	p.SyncVolumes(t)

	container := spec.Containers[0]
	rewrite := []string{"$$", "$"}
	for _, mount := range container.VolumeMounts {
		rewrite = append(rewrite, "="+mount.MountPath+"/", "="+filepath.Join(p.Dir, mount.Name)+"/")
	}
	// A flag that disagrees with its port would leave the probe or the scrape with nothing to ask.
	for _, port := range container.Ports {
		flag, at := "--metrics-bind-address=", p.Metrics
		if port.Name == container.ReadinessProbe.HTTPGet.Port.String() {
			flag, at = "--health-probe-bind-address=", p.Probes
		}
		if port.Name == "ui" {
			var err error
			p.Page, err = harness.LocalAddress()
			harness.Must(t, err)
			flag, at = "--ui-address=", p.Page
		}
		written := fmt.Sprint(flag, ":", port.ContainerPort)
		if !slices.Contains(container.Args, written) {
			t.Fatalf("the port %s needs %s, but the arguments are %q", port.Name, written, container.Args)
		}
		rewrite = append(rewrite, written, flag+at.String())
	}
	replacer := strings.NewReplacer(rewrite...)
	for _, arg := range container.Args {
		p.Args = append(p.Args, replacer.Replace(arg))
	}
	for _, variable := range container.Env {
		if from := variable.ValueFrom; from != nil {
			if from.FieldRef == nil || from.FieldRef.FieldPath != "metadata.namespace" {
				t.Fatalf("cannot fill the variable %s", variable.Name)
			}
			variable.Value = namespace
		}
		p.Env = append(p.Env, variable.Name+"="+variable.Value)
	}
	return p
}

func (p *Pod) writeKubeconfig(t testing.TB, server string) {
	t.Helper()
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: p.spec.ServiceAccountName}}
	var request authenticationv1.TokenRequest
	harness.Must(t, p.cluster.Client.SubResource("token").Create(t.Context(), account, &request))
	// A kubelet would restart a pod that starts before the server knows of its rights.
	config := rest.AnonymousClientConfig(p.cluster.Config)
	config.BearerToken = request.Status.Token
	own, err := client.New(config, client.Options{Scheme: p.cluster.Client.Scheme()})
	harness.Must(t, err)
	harness.Eventually(t, "the service account to have its rights", func() error {
		return errors.Join(own.List(t.Context(), &v1alpha1.LoadBalancerServiceList{}, client.InNamespace(p.Namespace)),
			own.List(t.Context(), &v1alpha1.LoadBalancerList{}, client.InNamespace(p.Namespace)))
	})
	harness.Must(t, clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: "pod",
		Contexts:       map[string]*clientcmdapi.Context{"pod": {Cluster: "pod", AuthInfo: "pod"}},
		Clusters:       map[string]*clientcmdapi.Cluster{"pod": {Server: server, CertificateAuthorityData: p.cluster.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"pod": {Token: request.Status.Token}},
	}, p.Kubeconfig))
}

// SyncVolumes writes the Secrets and ConfigMaps afresh, swapping a link as the kubelet does.
func (p *Pod) SyncVolumes(t testing.TB) {
	t.Helper()
	for _, volume := range p.spec.Volumes {
		dir, err := os.MkdirTemp(p.Dir, "volume-")
		harness.Must(t, err)
		for name, content := range p.files(t, volume) {
			harness.Must(t, os.WriteFile(filepath.Join(dir, name), content, 0o400))
		}
		harness.Must(t, renameio.Symlink(dir, filepath.Join(p.Dir, volume.Name)))
	}
}

func (p *Pod) files(t testing.TB, volume corev1.Volume) map[string][]byte {
	t.Helper()
	files := map[string][]byte{}
	switch {
	case volume.ConfigMap != nil:
		var config corev1.ConfigMap
		harness.Must(t, p.cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: p.Namespace, Name: volume.ConfigMap.Name}, &config))
		for name, text := range config.Data {
			files[name] = []byte(text)
		}
	case volume.Secret != nil:
		var secret corev1.Secret
		harness.Must(t, p.cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: p.Namespace, Name: volume.Secret.SecretName}, &secret))
		if volume.Secret.Items == nil {
			return secret.Data
		}
		for _, item := range volume.Secret.Items {
			if files[item.Path] = secret.Data[item.Key]; files[item.Path] == nil {
				t.Fatalf("the Secret %s has no key %s", secret.Name, item.Key)
			}
		}
	default:
		t.Fatalf("cannot mount the volume %s", volume.Name)
	}
	return files
}
