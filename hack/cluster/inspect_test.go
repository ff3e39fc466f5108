package cluster_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/hack/cluster"
	"github.com/pacer-lb/pacer/hack/harness"
)

func TestDoctorAndThePlugin(t *testing.T) {
	t.Parallel()
	s := newSite(t, cluster.Shared(t))
	r := s.release(t)
	leader := r.run(t)
	s.deploy(t, "/web", harness.Partition)
	s.follows(t, "/web")

	doctor := slices.Concat([]string{"doctor", "--store=kubernetes"}, slices.DeleteFunc(slices.Clone(leader.Args), func(arg string) bool { return arg == "run" }))
	contains(t, leader.Run(t, doctor...).Stdout, "the cluster has pacer's kinds", "this account has all that pacer needs")
	result, err := leader.Exec(append(doctor, "--namespace=kube-public")...)
	harness.Must(t, err)
	contains(t, result.String(), "exit code 2", "get, update leases in coordination.k8s.io")

	binary, err := harness.Binary()
	harness.Must(t, err)
	dir := t.TempDir()
	for _, name := range []string{"kubectl-pacer", "kubectl_complete-pacer"} {
		harness.Must(t, os.Symlink(binary, filepath.Join(dir, name)))
	}
	kubectl := func(args ...string) string {
		cmd := exec.Command(harness.Need(t, "kubectl"), args...)
		cmd.Env = []string{"PATH=" + dir, "HOME=" + dir, "KUBECONFIG=" + s.Kubeconfig}
		out, _ := cmd.CombinedOutput() // The text tells more than the exit code.
		return string(out)
	}
	contains(t, kubectl("pacer", "status", "-n", r.namespace), "of 1 service ready")
	harness.Eventually(t, "a completion, which soon gives up on a slow store", func() error {
		if out := kubectl("__complete", "pacer", "explain", "-n", r.namespace, "/"); !strings.Contains(out, "/web\n") {
			return errors.New(out)
		}
		return nil
	})
	harness.Must(t, leader.Stop())
	contains(t, kubectl("pacer", "-n", r.namespace, "status"), "NOT OK", "no pacer has led since")
}
