package cluster_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/cluster"
	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
)

func TestTheMigrationGuide(t *testing.T) {
	t.Parallel()
	c := cluster.Shared(t)
	c.Kubectl(t, "create", "namespace", "shop")
	m := newMigration(t, harness.New(t, harness.StackOptions{BigIP: bigipsim.Options{MonitorSecond: time.Second}}), newWorkload(t, c, "shop"))
	run := guideShell(t, m)

	var commands []string
	guide := regexp.MustCompile(`(?m)^ +`).ReplaceAllString(read(t, "docs/guides/move-to-kubernetes.md"), "")
	guide = regexp.MustCompile(`https?://[^/\s]+`).ReplaceAllLiteralString(guide, "$MARATHON")
	// The guide says only in words to deploy the app again.
	const redeploy = "```sh\ncurl -fsS -X POST -H 'Content-Type: application/json' -d @web.json $MARATHON/v2/apps\n```\n"
	forth, back, found := strings.Cut(guide, "\n## Go back\n")
	if !found {
		t.Fatal("the guide has no way back")
	}
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)\n```").FindAllStringSubmatch(forth+redeploy+back, -1) {
		commands = append(commands, strings.Split(block[1], "\n")...)
	}
	for _, command := range commands {
		if flags, ok := strings.CutPrefix(command, "pacer run --config pacer.yaml "); ok {
			m.pacer.Args = append(m.pacer.Args, strings.Fields(flags)...)
			for _, resource := range []string{"services", "nodes"} {
				harness.Eventually(t, "the new rights to take effect", func() error {
					_, err := c.Try("kubectl", "", "get", resource, "-n", "shop", "--as=pacer")
					return err
				})
			}
			contains(t, run("pacer doctor --endpoints-namespace kube-system "+strings.Join(m.pacer.Args, " ")+" || echo exit code $?"),
				"exit code 2", "can follow the Services in shop", "in kube-system, this account may not", "list, watch endpointslices", "node ports will work too")
			harness.Must(t, m.pacer.Start())
			m.start(t)
			continue
		}
		if strings.Contains(command, "DELETE") {
			m.gets(t, 100) // The tasks' last requests end meanwhile.
			m.BigIP.ResetRequests()
		}
		if strings.Contains(command, "POST") {
			m.survivesTheLossOfTheStore(t, run)
			for _, write := range m.BigIP.Requests(bigipsim.ClassWrite) {
				if strings.Contains(write.Path, "virtual") {
					t.Errorf("the listener was written: %v", write)
				}
			}
		}
		if strings.Contains(command, "--detach") {
			m.BigIP.ResetRequests()
		}
		switch out := run(command); {
		case strings.Contains(command, "--detach"):
			for _, write := range m.BigIP.Writes() {
				if strings.Contains(write.Body, "user-enabled") {
					t.Errorf("a pod was enabled on its way out: %v", write)
				}
			}
		case strings.Contains(command, "--manifests"):
			contains(t, run("cat web.yaml"), "kind: Deployment", "kind: Service")
		case strings.Contains(command, "--service"):
			m.columns(t, "5/5") // --wait needs only one of the pods up.
		case strings.Contains(command, "--kubernetes 25"):
			contains(t, out, "25% goes to shop/web", "Kubernetes     25%     25%     3")
		case strings.Contains(command, "DELETE"):
			m.await(t, "the app to be gone", func(svc *v1alpha1.LoadBalancerService) bool { return svc.Status.App == "" })
			m.columns(t, "3/3")
			contains(t, run("pacer explain /shop/web"), ": OK\n", "Marathon no longer has /shop/web")
			contains(t, run("pacer export --dir services --prune && cat services/*"), "percent: 100")
		case strings.Contains(command, "POST"):
			m.columns(t, "5/5")
			m.gets(t, 100)
		}
	}
	m.gets(t, 0)
	harness.Must(t, m.load.Stop().Err())
}

// survivesTheLossOfTheStore brings back a service that has no app from its exported file.
func (m *migration) survivesTheLossOfTheStore(t *testing.T, run func(string) string) {
	t.Helper()
	harness.Must(t, m.pacer.Stop())
	harness.Must(t, m.pacer.Wipe())
	harness.Must(t, m.pacer.Start())
	harness.Must(t, m.pacer.WaitVerifies(3))
	m.gets(t, 100)
	run(`kubectl --kubeconfig "$PACER_DATA_DIR/kubeconfig" apply -f services`)
	contains(t, run("pacer shift "+m.at.String()+" --wait"), "100% goes to shop/web")
}

// guideShell prepares the files and programs that the guide names, and returns a function that runs one command.
func guideShell(t *testing.T, m *migration) (run func(command string) string) {
	t.Helper()
	dir := m.pacer.Dir
	config, err := clientcmd.LoadFromFile(m.Kubeconfig)
	harness.Must(t, err)
	for _, user := range config.AuthInfos {
		user.Impersonate = "pacer"
	}
	harness.Must(t, clientcmd.WriteToFile(*config, filepath.Join(dir, "cluster.kubeconfig")))
	harness.Must(t, os.WriteFile(filepath.Join(dir, "web.json"), m.Marathon.JSON(m.app), 0o600))
	harness.Must(t, os.CopyFS(filepath.Join(dir, "config", "rbac"), os.DirFS("../../config/rbac")))
	return func(command string) string {
		t.Helper()
		return m.pacer.Shell(t, command, []string{"kubectl", "curl", "cat"}, "KUBECONFIG="+m.Kubeconfig, "MARATHON="+m.Marathon.URL())
	}
}
