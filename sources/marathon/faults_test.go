package marathon

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/handler"

	sim "github.com/pacer-lb/pacer/hack/sim/marathon"
	"github.com/pacer-lb/pacer/internal/transport/httpapi"
)

func TestARefusedCredentialRemovesNothing(t *testing.T) {
	t.Parallel()
	cluster, file := startCluster(t, sim.Options{BasicAuth: "u:s3cret"}, "/web"), tempFile(t, "u:s3cret")
	r := runSource(t, clientFor(t, Config{URLs: cluster.URLs(), CredentialFile: file}), nil, SourceOptions{})
	r.awaitReason(ReasonFresh)
	cluster.SetBasicAuth("u:renewed")
	noError(t, cluster.Scale("/web", 3))
	r.awaitReason(httpapi.Unauthorized)
	<-r.HealthChanged()
	before, lines := r.Health(), len(r.logged())
	if r.Relist(t.Context()) == nil || r.Refresh(t.Context(), "/web") == nil {
		t.Error("a refused read was reported as done")
	}
	apps, synced := r.Group("/web")
	if !synced || len(apps[0].Tasks) != 2 || before.Fresh || r.Health() != before || len(r.HealthChanged()) > 0 || len(r.logged()) != lines {
		t.Errorf("health went from %+v to %+v", before, r.Health())
	}
	rewrite(t, file, "u:renewed")
	r.awaitReason(ReasonFresh)
	r.awaitInStep(cluster, "/web")
	if all := strings.Join(r.logged(), "\n"); strings.Contains(all, "s3cret") {
		t.Error(all)
	}
}

func TestHungEndpoints(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, sim.Options{Version: "1.4", Endpoints: 3, Heartbeat: 50 * time.Millisecond}, "/web")
	cluster.Hang(0, true)
	r := runSource(t, clientFor(t, Config{URLs: cluster.URLs(), Timeout: 300 * time.Millisecond}), nil, SourceOptions{StreamTimeout: 500 * time.Millisecond})
	r.awaitReason(ReasonFresh)
	cluster.Hang(1, true)
	noError(t, cluster.Scale("/web", 3))
	r.awaitInStep(cluster, "/web")

	cluster.Hang(2, true)
	r.awaitReason(httpapi.Unreachable)
	if apps, _ := r.Group("/web"); len(apps) != 1 || r.Health().Fresh {
		t.Errorf("got %v, %+v", apps, r.Health())
	}
	noError(t, cluster.Scale("/web", 1))
	cluster.Hang(2, false)
	r.awaitInStep(cluster, "/web")
}

func TestAChangeDuringAnElectionIsNotMissed(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		cluster := startCluster(t, sim.Options{Version: version, Endpoints: 3, LeaderWait: time.Millisecond}, "/web")
		r := follow(t, cluster, SourceOptions{})
		cluster.LoseLeader()
		r.awaitReason(httpapi.Unavailable)
		noError(t, cluster.Silently(func() error { return cluster.Scale("/web", 4) }))
		cluster.Failover()
		r.awaitReason(ReasonFresh)
		r.awaitInStep(cluster, "/web")
	})
}

func TestListingWaitsForTheSubscription(t *testing.T) {
	t.Parallel()
	for _, delay := range []time.Duration{200 * time.Millisecond, attachGrace + 500*time.Millisecond} {
		cluster := startCluster(t, sim.Options{Quirks: sim.Quirks{AttachDelay: delay}}, "/web")
		r := runSource(t, clientFor(t, Config{URLs: cluster.URLs()}), nil, SourceOptions{})
		<-r.Listed()
		noError(t, cluster.Scale("/web", 3))
		r.awaitInStep(cluster, "/web")
	}
}

func TestListingsGoOnWithoutAStream(t *testing.T) {
	t.Parallel()
	for _, spoil := range []func(*sim.Cluster){
		func(c *sim.Cluster) { c.SetFault(failing("/v2/events", sim.Fault{Status: 403})) },
		func(c *sim.Cluster) { c.ShortStreams(1000) },
	} {
		cluster, start := startCluster(t, sim.Options{}, "/web"), time.Now()
		spoil(cluster)
		r := runSource(t, clientFor(t, Config{URLs: cluster.URLs()}), nil, SourceOptions{VerifyInterval: 200 * time.Millisecond})
		r.awaitReason(ReasonStreamDown)
		noError(t, cluster.Scale("/web", 3))
		r.awaitInStep(cluster, "/web")
		if n := requestsTo(cluster, "/v2/events"); !r.Health().Fresh || n > 1+int(time.Since(start)/(80*time.Millisecond)) {
			t.Errorf("%d streams in %v, %+v", n, time.Since(start), r.Health())
		}
	}
}

func TestAnotherReaderLeavingIsIgnored(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		cluster := startCluster(t, sim.Options{Version: version}, "/web")
		r := follow(t, cluster, SourceOptions{})
		other, err := clientFor(t, Config{URLs: cluster.URLs()}).Events(t.Context(), nil, time.Minute)
		noError(t, err)
		eventually(t, "it is attached", func() bool { return cluster.Streams() == 2 })
		noError(t, other.Close())
		noError(t, cluster.Scale("/web", 3))
		eventually(t, "it is detached", func() bool { return cluster.Streams() == 1 })
		noError(t, cluster.Scale("/web", 4))
		r.awaitInStep(cluster, "/web")
		if streams, listings := requestsTo(cluster, "/v2/events"), requestsTo(cluster, "/v2/apps"); streams != 1 || listings != 0 {
			t.Errorf("%d streams and %d listings", streams, listings)
		}
	})
}

func TestAPassingRefusalMakesNoGuess(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, sim.Options{FrameworkID: "fw-1"}, "/web")
	var asked atomic.Int32
	cluster.SetFault(func(r sim.Request) sim.Fault {
		if r.Path == "/v2/info" && asked.Add(1) <= identifyTries {
			return sim.Fault{Status: 404}
		}
		return sim.Fault{}
	})
	r := runSource(t, clientFor(t, Config{URLs: cluster.URLs()}), nil, SourceOptions{})
	if r.awaitReason(ReasonFresh); r.FrameworkID() != "fw-1" {
		t.Errorf("the id is %q", r.FrameworkID())
	}
}

func TestFrameworkID(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, sim.Options{FrameworkID: "fw-1", Endpoints: 2}, "/web")
	cluster.SetFault(failing("/v2/info", sim.Fault{Status: 503}))
	r := runSource(t, clientFor(t, Config{URLs: cluster.URLs()}), nil, SourceOptions{})
	r.awaitReason(httpapi.Unavailable)
	cluster.SetFault(failing("/v2/info", sim.Fault{Status: 403}))
	r.awaitReason(ReasonFresh)

	reversed := slices.Clone(cluster.URLs())
	slices.Reverse(reversed)
	twin := runSource(t, clientFor(t, Config{URLs: reversed}), nil, SourceOptions{})
	twin.awaitReason(ReasonFresh)
	if id := r.FrameworkID(); !strings.HasPrefix(id, "urls-") || id != twin.FrameworkID() || !strings.Contains(r.Health().Message, "no framework id") {
		t.Errorf("got %q and %q, %+v", id, twin.FrameworkID(), r.Health())
	}
	r.keys.take()
	cluster.SetFault(nil)
	cluster.CloseStreams()
	r.awaitKey(queuedKey{"/web", handler.LowPriority})
	if r.FrameworkID() != "fw-1" {
		t.Errorf("after a reconnect the id is %q", r.FrameworkID())
	}
}
