package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/hack/harness"
)

// The ends of a cable between two network namespaces, both of which the test makes.
const pacerEnd, runnerEnd = "192.0.2.1", "192.0.2.2"

// inOwnNetwork runs the test again in a network namespace with no link to the host's, and is true in that run.
func inOwnNetwork(t *testing.T) bool {
	t.Helper()
	const marker = "PACER_TEST_OWN_NETWORK"
	if os.Getenv(marker) != "" {
		return true
	}
	probe := exec.CommandContext(t.Context(), "unshare", "--net", "--mount", "ip", "link", "add", "name", "near", "type", "veth")
	if out, err := probe.CombinedOutput(); err != nil {
		t.Skipf("this needs root, unshare, ip and veth: %v: %s", err, out)
	}
	t.Parallel()
	binary, err := harness.Binary()
	harness.Must(t, err)
	again := exec.CommandContext(t.Context(), "unshare", "--net", "--mount", os.Args[0], "-test.v", "-test.timeout=15m", "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), marker+"=1", "PACER_BINARY="+binary)
	out, err := again.CombinedOutput()
	t.Logf("%s", out)
	harness.Must(t, err)
	harness.Must(t, contains(string(out), "--- PASS: "+t.Name()+" "))
	return false
}

// addRunner makes a second network namespace, which reaches only pacerEnd, and returns its name.
func addRunner(t *testing.T) string {
	t.Helper()
	name := fmt.Sprint("pacer-test-", os.Getpid())
	ip := func(line string) {
		if out, err := exec.Command("ip", strings.Fields(line)...).CombinedOutput(); err != nil {
			t.Fatalf("ip %s: %v: %s", line, err, out)
		}
	}
	ip("link set lo up")
	ip("netns add " + name)
	t.Cleanup(func() { ip("netns delete " + name) })
	ip("link add name near type veth peer name far netns " + name)
	ip("address add " + pacerEnd + "/30 dev near")
	ip("link set dev near up")
	ip("-netns " + name + " address add " + runnerEnd + "/30 dev far")
	ip("-netns " + name + " link set dev far up")
	return name
}

func TestCIJobDeploysFromAnotherNetwork(t *testing.T) {
	if !inOwnNetwork(t) {
		return
	}
	runner := addRunner(t)
	s := startSite(t, harness.StackOptions{Args: []string{"--health-check", "--enable-rollouts", "--store-listen", pacerEnd + ":6443"}})
	web, other := s.running(t, "/shop/web", 1, "http", onBigIP), s.running(t, "/shopping", 1, "http", onBigIP)
	secret := s.Pacer.Run(t, "token", "create", "shop-ci", "--role", "deployer", "--prefix", "/shop/").Stdout
	harness.Must(t, contains(s.Pacer.Run(t, "token", "list").Stdout, "shop-ci  deployer  /shop "))
	s.writeFile(t, "ci.kubeconfig", secret)

	root, err := harness.Root()
	harness.Must(t, err)
	binary, err := harness.Binary()
	harness.Must(t, err)
	tools := t.TempDir()
	harness.Must(t, os.Symlink(binary, filepath.Join(tools, "pacer")))
	onRunner := func(t *testing.T, code int, words string, line ...string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "ip", append([]string{"netns", "exec", runner}, line...)...)
		cmd.Dir, cmd.Env = tools, []string{"PATH=" + tools + ":" + os.Getenv("PATH"), "HOME=" + tools, "DEPLOY_KUBECONFIG=" + secret}
		out, err := cmd.CombinedOutput()
		t.Logf("$ %s\n%s", strings.Join(line, " "), out)
		if cmd.ProcessState.ExitCode() != code {
			t.Fatalf("got %v, want the exit code %d", err, code)
		}
		harness.Must(t, contains(string(out), words))
	}
	job := func(r *rolled, version string) []string {
		return []string{"sh", filepath.Join(root, "config/samples/ci/deploy.sh"), r.deployLine(t, version)[1]}
	}
	pacer := func(args ...string) []string {
		return append(append([]string{"pacer"}, args...), "--kubeconfig", filepath.Join(s.Pacer.Dir, "ci.kubeconfig"))
	}

	step(t, "it deploys and steers its own app", func(t *testing.T) {
		onRunner(t, 0, "/shop/web", job(web, "2")...)
		web.runs(t, "2", 1)
		onRunner(t, 0, "paused", pacer(web.steer("pause")...)...)
		onRunner(t, 0, "resumed", pacer(web.steer("resume", "--wait")...)...)
		onRunner(t, 0, "token:shop-ci", pacer("rollout", "history", "/shop/web")...)
		onRunner(t, 0, "undone to revision 1", pacer(web.steer("undo", "--to", "1", "--wait")...)...)
		web.runs(t, "", 1)
		onRunner(t, 0, "/shop/web", pacer("explain", "/shop/web")...)
		harness.Must(t, contains(s.Pacer.Output(), `"name":"shop-web","who":"token:shop-ci","why":"a request from `+runnerEnd+`","result":"done"`))
	})
	step(t, "it cannot touch the neighbour", func(t *testing.T) {
		onRunner(t, 1, `may not deploy "/shopping"`, job(other, "2")...)
		web.app.Labels = other.app.Labels
		onRunner(t, 1, "another team's service", job(web, "3")...)
		onRunner(t, 1, "may manage tokens", pacer("token", "create", "more", "--role", "operator")...)
		other.runs(t, "", 1)
	})
	step(t, "it ends with its token", func(t *testing.T) {
		s.Pacer.Run(t, "token", "revoke", "shop-ci")
		onRunner(t, 1, "unknown or revoked", job(web, "3")...)
	})
}
