package marathon

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	sim "github.com/pacer-lb/pacer/hack/sim/marathon"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

func byLabel(app *workload.App) string {
	if group := app.Labels["group"]; group != "" {
		return group
	}
	return string(app.ID)
}

func TestTheFirstListingQueuesEverythingAndLaterOnesNothing(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		cluster := startCluster(t, sim.Options{Version: version, FrameworkID: "fw-1"}, "/c", "/a")
		noError(t, cluster.Deploy(sim.App{ID: "/b", Instances: 3, HealthPath: "/"}))
		release := make(chan struct{})
		cluster.SetFault(func(r sim.Request) sim.Fault {
			if r.Path == "/v2/apps" {
				<-release
			}
			return sim.Fault{}
		})
		r := runSource(t, clientFor(t, Config{URLs: cluster.URLs()}), nil, SourceOptions{VerifyInterval: 50 * time.Millisecond})
		eventually(t, "the stream is up", func() bool { return r.Health().StreamUp })
		err := r.Refresh(t.Context(), "/a")
		_, synced := r.Group("/a")
		if h := r.Health(); err != nil || synced || h.Reason != ReasonStarting || len(r.keys.take()) > 0 {
			t.Errorf("before the first listing: %v, synced %v, %+v", err, synced, h)
		}
		close(release)
		<-r.Listed()
		want := []queuedKey{{"/a", handler.LowPriority}, {"/b", handler.LowPriority}, {"/c", handler.LowPriority}}
		late := &keyLog{}
		noError(t, r.Keys().Start(t.Context(), late))
		if diff := cmp.Diff(want, r.keys.take()) + cmp.Diff(want, late.take()); diff != "" || r.FrameworkID() != "fw-1" {
			t.Error(diff, r.FrameworkID())
		}

		noError(t, r.Relist(t.Context()))
		before, _ := r.Group("/b")
		lines := len(r.logged())
		cluster.ClearLogs()
		eventually(t, "it has listed three times", func() bool { return requestsTo(cluster, "/v2/apps") >= 3 })
		after, _ := r.Group("/b")
		if keys := r.keys.take(); len(keys) > 0 || after[0] != before[0] || len(r.logged()) != lines || requestsTo(cluster, "/v2/info") > 0 {
			t.Errorf("at rest: queued %v, logged %v", keys, r.logged()[lines:])
		}
	})
}

func TestAChangeReadsOnlyItsApp(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		cluster := startCluster(t, sim.Options{Version: version}, "/web", "/other")
		r := follow(t, cluster, SourceOptions{})
		start, dead := time.Now(), cluster.Tasks("/web")[0].ID
		successor, err := cluster.ReplaceTask(dead)
		noError(t, err)
		r.awaitKey(queuedKey{"/web", priorityDeath})
		r.awaitInStep(cluster, "/web")
		if received, ok := r.TakeEventTime("/web"); !ok || received.Before(start) || !r.TaskEnded(dead) || r.TaskEnded(successor.ID) {
			t.Errorf("event time %v, ended %v and %v", received, r.TaskEnded(dead), r.TaskEnded(successor.ID))
		}

		noError(t, cluster.Scale("/web", 3))
		r.awaitInStep(cluster, "/web")
		noError(t, cluster.Deploy(sim.App{ID: "/web", Instances: 1, HealthPath: "/"}))
		r.awaitInStep(cluster, "/web")
		noError(t, cluster.SetHealth(cluster.Tasks("/web")[0].ID, sim.Unhealthy))
		eventually(t, "the task is unhealthy", func() bool { return r.cached("/web").Tasks[0].Health() == workload.Unhealthy })

		noError(t, cluster.Delete("/web"))
		eventually(t, "the group has ended", func() bool { return r.GroupEnded("/web") && r.AppEnded("/web") })
		time.Sleep(planGrace + 100*time.Millisecond)
		noError(t, cluster.Deploy(sim.App{ID: "/web", Instances: 1}))
		r.awaitInStep(cluster, "/web")
		if r.GroupEnded("/web") || r.AppEnded("/web") || r.GroupEnded("/never") {
			t.Error("something has ended that should not have")
		}
		for _, request := range cluster.Requests() {
			if request.Path != "/v2/apps/web" {
				t.Errorf("read %s", request.Path)
			}
		}
	})
}

func TestStaleDefinitionsAreReadAgainWithoutAListing(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		cluster := startCluster(t, sim.Options{Version: version, Quirks: sim.Quirks{StaleDefinitions: 200 * time.Millisecond}}, "/web")
		r := follow(t, cluster, SourceOptions{})
		noError(t, cluster.Restart("/web")) // Neither this nor a deletion sends api_post_event.
		r.awaitInStep(cluster, "/web")
		noError(t, cluster.Delete("/web"))
		eventually(t, "the group has ended", func() bool { return r.GroupEnded("/web") })
		if n := requestsTo(cluster, "/v2/apps"); n > 0 {
			t.Errorf("%d listings", n)
		}
	})
}

func TestAQueueWithNoPrioritiesGetsTheGroups(t *testing.T) {
	t.Parallel()
	r := follow(t, startCluster(t, sim.Options{}, "/web"), SourceOptions{})
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[string]())
	defer queue.ShutDown()
	noError(t, r.Keys().Start(t.Context(), queue))
	if n := queue.Len(); n != 1 {
		t.Errorf("%d groups are queued, want 1", n)
	}
}

func TestAnAppThatMovesQueuesBothGroups(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, sim.Options{}, "/green", "/blue")
	noError(t, cluster.SetLabels("/green", map[string]string{"group": "shop"}))
	r := follow(t, cluster, SourceOptions{Group: byLabel})
	before, _ := r.Group("shop")
	r.keys.slow.Store(true)
	noError(t, cluster.Silently(func() error { return cluster.SetLabels("/blue", map[string]string{"group": "shop"}) }))
	noError(t, r.Refresh(t.Context(), "/blue"))
	if diff := cmp.Diff([]queuedKey{{"/blue", 0}, {"shop", 0}}, r.keys.take()); diff != "" {
		t.Error(diff)
	}
	after, _ := r.Group("shop")
	if len(before) != 1 || before[0].ID != "/green" || len(after) != 2 || after[0].ID != "/blue" || !r.GroupEnded("/blue") {
		t.Errorf("the group went from %v to %v", before, after)
	}
}

func TestAnAnnouncementFreesAnEarlierDisappearance(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		cluster := startCluster(t, sim.Options{Version: version}, "/web")
		r := follow(t, cluster, SourceOptions{Group: func(*workload.App) string { return "shop" }})
		cluster.PauseEvents()
		noError(t, cluster.Delete("/web"))
		noError(t, r.Relist(t.Context()))
		r.awaitKey(queuedKey{"shop", priorityNormal})
		if r.GroupEnded("shop") || r.AppEnded("/web") {
			t.Error("ended with no announcement")
		}
		cluster.ReleaseEvents()
		eventually(t, "the group is queued again", func() bool { return len(r.keys.take()) > 0 })
		eventually(t, "the group has ended", func() bool { return r.GroupEnded("shop") })
	})
}

func TestAGroupHasNotEndedWhileOneOfItsAppsIsOnlyUnlisted(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, sim.Options{}, "/old", "/new")
	r := follow(t, cluster, SourceOptions{Group: func(*workload.App) string { return "shop" }})
	cluster.Hide("/old", "/new")
	noError(t, r.Relist(t.Context()))
	cluster.Hide("/new")
	noError(t, r.Refresh(t.Context(), "/old"))
	noError(t, cluster.Delete("/old"))
	eventually(t, "the old app has gone", func() bool { return r.AppEnded("/old") && r.cached("/old") == nil })
	if r.GroupEnded("shop") {
		t.Error("the group has ended, with no word of /new")
	}
}

func TestLateEventsBlameNoSuccessor(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		cluster := startCluster(t, sim.Options{Version: version}, "/web")
		r := follow(t, cluster, SourceOptions{VerifyInterval: 100 * time.Millisecond})
		cluster.PauseEvents()
		dead := cluster.Tasks("/web")[0].ID
		successor, err := cluster.ReplaceTask(dead)
		noError(t, err)
		r.awaitInStep(cluster, "/web")
		before := r.cached("/web")
		cluster.ReleaseEvents()
		r.awaitKey(queuedKey{"/web", priorityDeath})
		noError(t, r.Refresh(t.Context(), "/web"))
		if r.cached("/web") != before || !r.TaskEnded(dead) || r.TaskEnded(successor.ID) {
			t.Errorf("ended: %v and %v", r.TaskEnded(dead), r.TaskEnded(successor.ID))
		}
	})
}

func TestReadinessIsPolled(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, sim.Options{})
	cluster.Hold("/web", sim.Hold{Unready: true})
	noError(t, cluster.Deploy(sim.App{ID: "/web", Instances: 2, ReadinessPath: "/ready"}))
	r := follow(t, cluster, SourceOptions{})
	if unready := r.cached("/web").Unready(); len(unready) != 2 {
		t.Fatalf("unready: %v", unready)
	}
	noError(t, cluster.SetReady(cluster.Tasks("/web")[0].ID, true))
	eventually(t, "one task is ready", func() bool { return len(r.cached("/web").Unready()) == 1 })
}

func TestOldDefinitionsAreFetchedOnce(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		cluster := startCluster(t, sim.Options{Version: version})
		noError(t, cluster.Deploy(sim.App{ID: "/web", Instances: 2, ServicePorts: []int{0, 0}}))
		old, _ := cluster.App("/web")
		r := follow(t, cluster, SourceOptions{})
		cluster.SetFault(failing("/v2/apps/web/versions", sim.Fault{Status: 503}))
		cluster.Hold("/web", sim.Hold{Staging: true})
		noError(t, cluster.Deploy(sim.App{ID: "/web", Instances: 2, ServicePorts: []int{0, 0, 0}}))
		r.awaitInStep(cluster, "/web")
		cluster.SetFault(nil)
		eventually(t, "the old version is there", func() bool { return r.cached("/web").OldVersions[old.Version] != nil })
		cluster.ClearLogs()
		noError(t, errors.Join(r.Relist(t.Context()), r.Refresh(t.Context(), "/web")))
		if n, ports := requestsTo(cluster, "/v2/apps/web/versions/"+old.Version), r.cached("/web").OldVersions[old.Version].ServicePorts(); n > 0 || len(ports) != 2 {
			t.Errorf("%d more reads, ports %v", n, ports)
		}
	})
}

func TestAMovedAgentIsFollowed(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, sim.Options{HostNames: true, Agents: 1}, "/web")
	host := cluster.Agents()[0].Host
	dns := &fakeDNS{answers: map[string][]string{host: {"10.0.0.1"}}}
	r := runSource(t, clientFor(t, Config{URLs: cluster.URLs()}), NewResolver(ResolverOptions{Lookup: dns.lookup, TTL: time.Nanosecond}), SourceOptions{})
	r.awaitInStep(cluster, "/web")
	dns.set(func() { dns.answers[host] = []string{"10.0.0.2"} })
	noError(t, r.Relist(t.Context()))
	eventually(t, "the address has changed", func() bool { return r.cached("/web").Tasks[0].HostAddr.String() == "10.0.0.2" })
}

// BenchmarkListingAtRest covers decoding and comparing 1,000 apps, and leaves out the server.
func BenchmarkListingAtRest(b *testing.B) {
	cluster := startCluster(b, sim.Options{Agents: 200})
	labels := map[string]string{"F5_PARTITION": "mesos", "F5_0_BIND_ADDR": "10.0.0.1", "F5_0_PORT": "80", "F5_0_MODE": "http", "F5_0_BALANCE": "round-robin"}
	for i := range 1000 {
		noError(b, cluster.Deploy(sim.App{ID: fmt.Sprint("/app-", i), Instances: 5, HealthPath: "/", Labels: labels}))
	}
	reply, err := cluster.Client().Get(cluster.URL() + "/v2/apps?" + listQuery().Encode())
	noError(b, err)
	body, err := io.ReadAll(reply.Body)
	noError(b, errors.Join(err, reply.Body.Close()))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v2/info" {
			_, _ = io.WriteString(w, `{"frameworkId":"one"}`)
			return
		}
		_, _ = w.Write(body)
	}))
	defer server.Close()
	s := NewSource(clientFor(b, Config{URLs: []string{server.URL}}), NewResolver(ResolverOptions{Lookup: (&fakeDNS{}).lookup}), SourceOptions{})
	defer s.reads.ShutDown()
	noError(b, s.list(b.Context()))
	b.SetBytes(int64(len(body)))
	for b.Loop() {
		noError(b, s.list(b.Context()))
	}
}
