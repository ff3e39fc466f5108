// Package cluster gives tests a real Kubernetes API server on loopback, with kubectl and Helm.
// It has no nodes and no controller manager: Pod stands in for the kubelet.
//
//	c := cluster.Start(t)
//	c.InstallCRDs(t)
//	s := harness.New(t, harness.StackOptions{})
//	s.Pacer.Kubeconfig, s.Pacer.Namespace = c.Kubeconfig, c.Namespace(t)
package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
)

// Cluster is a running API server that enforces RBAC.
type Cluster struct {
	// Kubeconfig, Config and Client have an administrator's rights.
	Kubeconfig string
	Config     *rest.Config
	Client     client.Client

	dir string
	env *envtest.Environment
}

// Start starts a cluster with no CRDs, for one test. Without the programs it acts as harness.Need does.
func Start(t testing.TB) *Cluster {
	t.Helper()
	c, err := start(environment(t))
	harness.Must(t, err)
	t.Cleanup(func() { harness.Must(t, c.stop()) })
	return c
}

var shared struct {
	once    sync.Once
	cluster *Cluster
	err     error
}

// Shared returns the one cluster of this process, which has the CRDs. TestMain must call StopShared.
func Shared(t testing.TB) *Cluster {
	t.Helper()
	env := environment(t)
	shared.once.Do(func() {
		if shared.cluster, shared.err = start(env); shared.err == nil {
			shared.err = shared.cluster.installCRDs()
		}
	})
	harness.Must(t, shared.err)
	return shared.cluster
}

// StopShared stops the shared cluster, if one was started.
func StopShared() error {
	if shared.cluster == nil {
		return nil
	}
	return shared.cluster.stop()
}

func environment(t testing.TB) *envtest.Environment {
	t.Helper()
	harness.Need(t, "helm")
	env := &envtest.Environment{
		UseExistingCluster:       new(false),
		ControlPlaneStartTimeout: harness.Patience,
		ControlPlaneStopTimeout:  harness.Patience,
		ControlPlane: envtest.ControlPlane{
			APIServer:   &envtest.APIServer{Path: harness.Need(t, "kube-apiserver")},
			Etcd:        &envtest.Etcd{Path: harness.Need(t, "etcd")},
			KubectlPath: harness.Need(t, "kubectl"),
		},
	}
	// Left alone, the server looks for an outside address to advertise, and waits for open watches when it stops.
	env.ControlPlane.APIServer.Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none").
		Set("shutdown-watch-termination-grace-period", "1s")
	return env
}

func start(env *envtest.Environment) (*Cluster, error) {
	log.SetLogger(logr.Discard()) // With no logger, controller-runtime prints a stack trace.
	dir, err := os.MkdirTemp("", "pacer-cluster-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{dir: dir, env: env, Kubeconfig: filepath.Join(dir, "kubeconfig")}
	for _, path := range []*string{&env.ControlPlane.APIServer.Path, &env.ControlPlane.Etcd.Path} {
		if *path, err = tether(dir, *path); err != nil {
			return nil, errors.Join(err, os.RemoveAll(dir))
		}
	}
	if c.Config, err = env.Start(); err != nil {
		return nil, errors.Join(fmt.Errorf("start the API server: %w", err), c.stop())
	}
	c.Config.WarningHandler = rest.NoWarnings{}
	scheme := runtime.NewScheme()
	err = errors.Join(clientgoscheme.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme),
		os.WriteFile(c.Kubeconfig, env.KubeConfig, 0o600))
	if err == nil {
		c.Client, err = client.New(c.Config, client.Options{Scheme: scheme})
	}
	if err != nil {
		return nil, errors.Join(err, c.stop())
	}
	return c, nil
}

// tether returns a path in dir that runs a program for no longer than its caller lives.
func tether(dir, program string) (string, error) {
	root, rootErr := harness.Root()
	program, err := filepath.Abs(program)
	name := filepath.Base(program)
	return filepath.Join(dir, name), errors.Join(rootErr, err, os.MkdirAll(filepath.Join(dir, "real"), 0o700),
		os.Symlink(program, filepath.Join(dir, "real", name)),
		os.Symlink(filepath.Join(root, "hack", "cluster", "tether.sh"), filepath.Join(dir, name)))
}

func (c *Cluster) stop() error { return errors.Join(c.env.Stop(), os.RemoveAll(c.dir)) }

// InstallCRDs applies config/crd and waits until the kinds are served.
func (c *Cluster) InstallCRDs(t testing.TB) {
	t.Helper()
	harness.Must(t, c.installCRDs())
}

func (c *Cluster) installCRDs() error {
	if _, err := c.Try("kubectl", "", "apply", "--server-side", "-k", "config/crd"); err != nil {
		return err
	}
	return harness.Poll(context.Background(), "the CRDs to be served", func() error {
		_, err := c.Try("kubectl", "", "get", "lb,lbs,ro,rolloutenvs,rolloutrevisions,evacuations,relocations,changearchives")
		return err
	})
}

// Namespace makes a namespace that admits only pods of the restricted security standard.
func (c *Cluster) Namespace(t testing.TB) string {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "test-", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}
	harness.Must(t, c.Client.Create(t.Context(), namespace))
	return namespace.Name
}

// Kubectl returns the output of kubectl, and ends the test if it fails.
func (c *Cluster) Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	out, err := c.Try("kubectl", "", args...)
	harness.Must(t, err)
	return out
}

// Apply gives a manifest to kubectl apply, and ends the test if that fails.
func (c *Cluster) Apply(t testing.TB, namespace, manifest string) {
	t.Helper()
	_, err := c.Try("kubectl", manifest, "apply", "-n", namespace, "-f", "-")
	harness.Must(t, err)
}

// Try runs kubectl or helm as the administrator, in the repository's directory. An error holds its standard error.
func (c *Cluster) Try(tool, stdin string, args ...string) (string, error) {
	return run(c.dir, c.Kubeconfig, tool, stdin, args...)
}

// Offline is Try with no cluster.
func Offline(t testing.TB, tool, stdin string, args ...string) (string, error) {
	t.Helper()
	harness.Need(t, tool)
	return run(t.TempDir(), os.DevNull, tool, stdin, args...)
}

func run(home, kubeconfig, tool, stdin string, args ...string) (string, error) {
	root, err := harness.Root()
	if err != nil {
		return "", err
	}
	path, err := harness.FindTool(tool)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*harness.Patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "KUBECONFIG=" + kubeconfig}
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = root, strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%s %s: %w\n%s", tool, strings.Join(args, " "), err, &stderr)
	}
	return stdout.String(), nil
}
