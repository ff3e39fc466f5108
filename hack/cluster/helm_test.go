package cluster_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/pacer-lb/pacer/hack/cluster"
	"github.com/pacer-lb/pacer/hack/harness"
)

// olderChart is the chart from a time when a LoadBalancer had no spec.paused.
func olderChart(t *testing.T) string {
	t.Helper()
	const file = "files/pacer.dev_loadbalancers.yaml"
	var crd apiextensionsv1.CustomResourceDefinition
	harness.Must(t, yaml.Unmarshal([]byte(read(t, filepath.Join(chart, file))), &crd))
	delete(crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties, "paused")
	text, err := yaml.Marshal(crd)
	harness.Must(t, err)
	dir := t.TempDir()
	harness.Must(t, os.CopyFS(dir, os.DirFS(filepath.Join("..", "..", chart))))
	harness.Must(t, os.WriteFile(filepath.Join(dir, file), text, 0o600))
	return dir
}

func balancerCRD(t *testing.T, c *cluster.Cluster) (ownerNamespace string, canPause bool) {
	t.Helper()
	var crd apiextensionsv1.CustomResourceDefinition
	harness.Must(t, c.Client.Get(t.Context(), client.ObjectKey{Name: "loadbalancers.pacer.dev"}, &crd))
	_, canPause = crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties["paused"]
	return crd.Annotations["meta.helm.sh/release-namespace"], canPause && crd.DeletionTimestamp == nil
}

// This test changes the CRDs, so it has a cluster to itself.
func TestLifeOfARelease(t *testing.T) {
	t.Parallel()
	s := newSite(t, cluster.Start(t))
	first, second := s.release(t), s.release(t)

	t.Log("Install")
	contains(t, first.helm(t, "install", olderChart(t)), "kubectl -n "+first.namespace+" get lb,lbs")
	pod := leading(t, first.start(t))
	checkTraffic := steady(t, s.deploy(t, "/web", harness.Partition))
	first.handWritten(t)
	s.BigIP.ResetRequests()

	t.Log("A second release in the namespace is refused")
	rival := *first
	rival.name = "rival"
	_, err := rival.tryHelm("install", chart)
	refused(t, err, "already has pacer, from the release pacer", "use another namespace")

	t.Log("One in another namespace leaves the CRDs alone, and says that they differ")
	contains(t, second.helm(t, "install", chart), "belongs to the release pacer in the namespace "+first.namespace, "WARNING")
	if owner, canPause := balancerCRD(t, s.Cluster); owner != first.namespace || canPause {
		t.Fatalf("the second release changed the CRD: owner %s, has spec.paused %t", owner, canPause)
	}

	t.Log("Upgrade")
	first.helm(t, "upgrade", chart, "--set", "log.level=debug")
	if _, canPause := balancerCRD(t, s.Cluster); !canPause {
		t.Fatal("the upgrade did not reach the CRD")
	}
	pod = first.roll(t, pod)
	contains(t, strings.Join(pod.Args, " "), "--log-level=debug")
	s.unwritten(t, pod)

	t.Log("The CRDs pass to the second release, and the first lets go of them")
	second.helm(t, "upgrade", chart, "--set", "crds.manage=always", "--take-ownership", "--force-conflicts")
	if notes := first.helm(t, "upgrade", chart); strings.Contains(notes, "WARNING") {
		t.Errorf("the CRDs are current, but the notes warn:\n%s", notes)
	}
	if owner, canPause := balancerCRD(t, s.Cluster); owner != second.namespace || !canPause {
		t.Fatalf("after the handover the CRD has owner %s, has spec.paused %t", owner, canPause)
	}

	t.Log("A CRD that was replaced by hand, and so lost Helm's marks, survives its owner's upgrade")
	s.Kubectl(t, "replace", "-f", "config/crd/pacer.dev_loadbalancers.yaml")
	second.helm(t, "upgrade", chart)
	if _, exists := balancerCRD(t, s.Cluster); !exists {
		t.Fatal("the CRD is being deleted")
	}

	t.Log("Uninstall keeps the CRDs and the objects")
	harness.Must(t, pod.Stop())
	for _, r := range []*release{first, second} {
		_, err = s.Try("helm", "", "uninstall", r.name, "-n", r.namespace)
		harness.Must(t, err)
	}
	if left := s.Kubectl(t, "get", "deploy,svc,pdb,sa,role,rolebinding,clusterrole,clusterrolebinding", "-A", "-o", "name",
		"-l", "app.kubernetes.io/name=pacer"); left != "" {
		t.Errorf("uninstalling left:\n%s", left)
	}
	contains(t, first.kubectl(t, "get", "lbs"), "/web", "by-hand")

	t.Log("Install again")
	pod = first.run(t)
	s.unwritten(t, pod)

	t.Log("Deleting the CRDs leaves the device serving")
	before := s.BigIP.Dump()
	s.Kubectl(t, "delete", "crd", "loadbalancerservices.pacer.dev", patiently)
	s.untouched(t, before)
	s.Kubectl(t, "delete", "crd", "loadbalancers.pacer.dev", "rollouts.pacer.dev", "rolloutenvs.pacer.dev", "rolloutrevisions.pacer.dev", "evacuations.pacer.dev", "relocations.pacer.dev", "changearchives.pacer.dev", patiently)
	s.InstallCRDs(t)
	harness.Eventually(t, "the generated object to come back", func() error {
		_, err := pod.Service("/web")
		return err
	})
	s.unwritten(t, pod)
	checkTraffic()
}
