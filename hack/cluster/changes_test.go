package cluster_test

import (
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/hack/cluster"
	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/internal/cli/deploy"
)

func TestHistoryOutlivesThePod(t *testing.T) {
	t.Parallel()
	s := newSite(t, cluster.Shared(t))
	r := s.release(t)
	pod := r.run(t)
	s.deploy(t, "/web", harness.Partition)
	setPaused := func(value string) {
		name := strings.TrimSpace(r.kubectl(t, "get", "lbs", "-o", "name"))
		r.kubectl(t, "patch", name, "--type=merge", "-p", `{"spec":{"paused":`+value+`}}`)
	}

	setPaused("true")
	pod.History(t, "/web", "created|Marathon|", "pause|client kubectl-patch|paused")
	if parts := r.kubectl(t, "get", "changearchives", "-o", "name"); parts != "" {
		t.Errorf("kubectl's change took a write of its own: %s", parts)
	}
	pod.Run(t, "resume", "/web")
	harness.Must(t, pod.Stop())

	setPaused("false")
	pod = leading(t, r.start(t))
	pod.History(t, "/web", "settings|client kubectl-patch|its spec was written while pacer was not running")
	harness.Must(t, s.Marathon.Delete("/web"))
	pod.History(t, "/web", "created|Marathon|", "pause|client kubectl-patch|paused", "pause|"+deploy.Requester()+"|resumed", "removed||gone")
	t.Log("\n" + pod.Run(t, "history").Stdout)
}
