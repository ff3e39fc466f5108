package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/internal/cli/gitops"
	"github.com/pacer-lb/pacer/internal/store"
)

func TestGitOpsReview(t *testing.T) {
	program := harness.Need(t, "kubectl")
	s := startSite(t, harness.StackOptions{Args: []string{"--require-approval"}})
	dir, appFile := filepath.Join(s.Pacer.Dir, "services"), filepath.Join(s.Pacer.Dir, "web.json")
	kubectl := func(t *testing.T, args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Env = []string{"HOME=" + s.Pacer.Dir, "KUBECONFIG=" + store.KubeconfigPath(s.Pacer.DataDir())}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("kubectl %v: %v\n%s", args, err, out)
		}
		return string(out)
	}
	live := func(command string, extra ...string) []string {
		return append([]string{command, "--dir", dir}, extra...)
	}
	offline := func(command string, extra ...string) []string {
		return live(command, append(extra, "--from", appFile, "--partition", harness.Partition)...)
	}
	differences := func(t *testing.T, want ...gitops.Kind) {
		t.Helper()
		var report gitops.Report
		harness.Must(t, json.Unmarshal([]byte(s.exits(t, 2*min(len(want), 1), live("diff", "-o", "json")).Stdout), &report))
		var got []gitops.Kind
		for _, difference := range report.Differences {
			got = append(got, difference.Kind)
		}
		harness.Must(t, same("differences", got, want))
	}
	awaitsApproval := func(t *testing.T, balance v1alpha1.Balance) {
		t.Helper()
		harness.Eventually(t, "the labels to be read", func() error {
			return same("generated balance", s.service(t, "/web").Spec.Generated.Balance, balance)
		})
		s.follows(t, "/web")
		harness.Must(t, hasCondition(s.service(t, "/web").Status.Conditions, v1alpha1.ConditionOverridden, v1alpha1.ReasonAwaitingApproval))
	}
	balanceIs := func(t *testing.T, want string) {
		t.Helper()
		s.follows(t, "/web")
		pool, _ := s.BigIP.Pool(s.path("/web"))
		harness.Must(t, same("the pool's mode", pool.Mode, want))
	}
	app := webApp(t, "/web", 2)
	app.ServicePorts = []int{10000}

	step(t, "a new service waits for its file", func(t *testing.T) {
		s.writeFile(t, "web.json", string(s.Marathon.JSON(app)))
		harness.Must(t, s.Marathon.Deploy(app))
		harness.Eventually(t, "the wait to show", func() error { return s.reason("/web", v1alpha1.ReasonAwaitingApproval) })
		harness.Must(t, os.Mkdir(dir, 0o755))
		differences(t, gitops.New)
		s.exits(t, 0, offline("export"), "created ")
		s.exits(t, 0, live("export"), "1 of them unchanged")
		differences(t, gitops.NotApplied)
		harness.Must(t, noWrites(s.BigIP))

		kubectl(t, "apply", "-f", dir)
		kubectl(t, "wait", "--for=condition=Ready", "-f", dir)
		s.serves(t, "/web")
		differences(t)
	})

	step(t, "a changed label waits, while members flow", func(t *testing.T) {
		app.Labels["F5_0_BALANCE"] = "least-connections-member"
		s.writeFile(t, "web.json", string(s.Marathon.JSON(app)))
		s.exits(t, 2, offline("diff", "-o", "markdown"), "```diff", "+    balance: least-connections-member")
		s.relabel(t, "/web", "F5_0_BALANCE", "least-connections-member")
		awaitsApproval(t, "least-connections-member")
		s.scale(t, "/web", 3)
		s.serves(t, "/web")
		balanceIs(t, "round-robin")
		differences(t, gitops.Changed)
		s.exits(t, 0, s.planLine(), "not approved")
	})

	step(t, "an approval covers what was reviewed, and no more", func(t *testing.T) {
		s.exits(t, 0, offline("export"), "updated ")
		s.relabel(t, "/web", "F5_0_BALANCE", "fastest-node")
		awaitsApproval(t, "fastest-node")
		differences(t, gitops.Changed, gitops.NotApplied)
		kubectl(t, "apply", "-f", dir)
		balanceIs(t, "least-connections-member")
		awaitsApproval(t, "fastest-node")

		s.exits(t, 0, live("export"), "updated ")
		kubectl(t, "apply", "--server-side", "-f", dir)
		balanceIs(t, "fastest-node")
		differences(t)
	})

	step(t, "applying again and again changes nothing", func(t *testing.T) {
		s.createStatic(t, "legacy")
		s.Pacer.Run(t, "member", "disable", "/web", s.Marathon.Tasks("/web")[0].ID)
		s.scale(t, "/web", 4)
		harness.Must(t, same("what export wrote", s.Pacer.Run(t, live("export")...).Stdout, "created "+filepath.Join(dir, "legacy.yaml")+"\n"))
		s.BigIP.ResetRequests()
		before := s.stored(t, revision)
		kubectl(t, "apply", "-f", dir)
		harness.Must(t, same("unchanged objects", strings.Count(kubectl(t, "apply", "-f", dir), " unchanged"), 2))
		kubectl(t, "apply", "--server-side", "-f", dir)
		kubectl(t, "apply", "--server-side", "--field-manager", "kustomize-controller", "--force-conflicts", "-f", dir)
		harness.Must(t, same("the objects", s.stored(t, revision), before))
		harness.Must(t, s.Pacer.WaitVerifies(1))
		for _, write := range s.BigIP.Writes() {
			harness.Must(t, contains(write.Path, "/sys/config")) // The save of the earlier changes may still be due.
		}
		differences(t)
	})

	step(t, "the file of a deleted app goes only with --prune", func(t *testing.T) {
		name, path := s.service(t, "/web").Name, s.path("/web")
		harness.Must(t, s.Marathon.Delete("/web"))
		harness.Eventually(t, "the app to be missed", func() error {
			return hasCondition(s.service(t, "/web").Status.Conditions, v1alpha1.ConditionDegraded, "AppNotFound")
		})
		differences(t, gitops.Vanished)
		s.exits(t, 0, live("export"), "which --prune removes")
		s.exits(t, 0, live("prune", "--name", "ours"), "ours now has 2 services")
		s.exits(t, 0, live("export", "--prune"), "removed "+filepath.Join(dir, name+".yaml"))
		differences(t)
		s.exits(t, 1, []string{"prune", "--dir", t.TempDir(), "--name", "ours"}, "would delete 2 of the folder's 2 services")
		s.exits(t, 0, live("prune", "--name", "ours", "--dry-run"), "would delete "+name)
		s.exits(t, 0, live("prune", "--name", "ours"), "deleted "+name)
		s.gone(t, path)
	})
}
