package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/internal/cli/deploy"
)

func TestPacerHistory(t *testing.T) {
	s := startSite(t, harness.StackOptions{Args: []string{"--enable-rollouts"}})
	s.publish(t, webApp(t, "/web", 2), webApp(t, "/noisy", 1))
	me := deploy.Requester()

	step(t, "a change shows at once, and has no write of its own", func(t *testing.T) {
		task := s.replaceOldest(t, "/web")
		s.follows(t, "/web")
		harness.Must(t, contains(s.Pacer.Run(t, "history", "/web", "--since", "1h").Stdout, "added "+task.Addrs[0]))
		s.Pacer.Run(t, "member", "disable", "/web", task.ID, "--reason", "a bad disk")
		s.relabel(t, "/web", "F5_0_BALANCE", "least-connections-member")
		s.Pacer.History(t, "/web", "created|Marathon|new, on ", "drain|"+me+"|draining "+task.Addrs[0]+"|a bad disk", "settings|Marathon|balance ")
		var archive v1alpha1.ChangeArchiveList
		harness.Must(t, s.Pacer.Client().List(t.Context(), &archive, client.InNamespace("default")))
		harness.Must(t, same("parts of the archive", len(archive.Items), 0))
	})
	step(t, "drift, a bad label and a pause", func(t *testing.T) {
		s.byHand(t, http.MethodDelete, "ltm/virtual", s.path("/web"), "")
		s.Pacer.History(t, "/web", "drift||something else changed virtual")
		s.relabel(t, "/web", "F5_0_BALANCE", "sideways")
		s.Pacer.History(t, "/web", "state||not ready: InvalidLabel|")
		s.Pacer.Run(t, "pause")
		s.Pacer.Run(t, "resume")
		harness.Must(t, contains(s.Pacer.Run(t, "history").Stdout, "paused", "resumed"))
	})
	step(t, "a rollout, without its env", func(t *testing.T) {
		api := s.running(t, "/api", 1, "http", onBigIP)
		s.Pacer.Run(t, api.deployLine(t, "hunter2", "--wait")...)
		s.Pacer.History(t, "/api", "rollout|"+me+"|started revision 2", "drain|rollout/api|draining ", "rollout||revision 2")
		harness.Must(t, same("the env is shown", strings.Contains(s.Pacer.Run(t, "history").Stdout, "hunter2"), false))
	})
	step(t, "noise, a removal and a crash lose nothing", func(t *testing.T) {
		const restarts = 18
		var added []string
		for range restarts {
			added = append(added, "members|Marathon|added "+s.replaceOldest(t, "/noisy").Addrs[0])
			s.follows(t, "/noisy")
		}
		harness.Must(t, s.Marathon.Delete("/web"))
		before := s.Pacer.History(t, "/web", "created|", "drift|", "removed|Marathon|retired", "removed||gone")
		s.Pacer.History(t, "/noisy", added...)
		s.Pacer.Kill()
		harness.Must(t, s.Pacer.Start())
		s.Pacer.History(t, "/noisy", added...)
		if after := s.Pacer.History(t, "/web"); !slices.Equal(before.Entries, after.Entries) {
			t.Errorf("the history was %v, and is %v", before, after)
		}
		t.Log("\n" + s.Pacer.Run(t, "history").Stdout)
	})
}
