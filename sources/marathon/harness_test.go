package marathon

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"

	sim "github.com/pacer-lb/pacer/hack/sim/marathon"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// patience is long because the machine may be very busy.
const patience = 2 * time.Minute

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

func eachVersion(t *testing.T, test func(t *testing.T, version string)) {
	t.Parallel()
	for _, version := range []string{"1.1", "1.4", "1.11"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			test(t, version)
		})
	}
}

// startCluster runs a simulator with two tasks for each id.
func startCluster(t testing.TB, options sim.Options, ids ...string) *sim.Cluster {
	t.Helper()
	options.NoTraffic = true
	cluster, err := sim.Start(options)
	noError(t, err)
	t.Cleanup(cluster.Close)
	for _, id := range ids {
		noError(t, cluster.Deploy(sim.App{ID: id, Instances: 2}))
	}
	return cluster
}

func clientFor(t testing.TB, config Config) *Client {
	t.Helper()
	client, err := NewClient(config)
	noError(t, err)
	return client
}

func tempFile(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	rewrite(t, path, text)
	return path
}

func rewrite(t testing.TB, path, text string) {
	t.Helper()
	noError(t, os.WriteFile(path+".new", []byte(text), 0o600))
	noError(t, os.Rename(path+".new", path))
}

func requestsTo(cluster *sim.Cluster, path string) int {
	return len(slices.DeleteFunc(cluster.Requests(), func(r sim.Request) bool { return r.Path != path }))
}

func failing(path string, fault sim.Fault) func(sim.Request) sim.Fault {
	return func(r sim.Request) sim.Fault {
		if strings.HasPrefix(r.Path, path) {
			return fault
		}
		return sim.Fault{}
	}
}

type queuedKey struct {
	Key      string
	Priority int
}

// keyLog stands in for a controller's queue, and keeps every addition.
type keyLog struct {
	priorityqueue.PriorityQueue[string]
	mu    sync.Mutex
	added []queuedKey
	// slow shows up whatever is reported as done before its keys are queued.
	slow atomic.Bool
}

func (q *keyLog) AddWithOpts(options priorityqueue.AddOpts, keys ...string) {
	if q.slow.Load() {
		time.Sleep(20 * time.Millisecond)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, key := range keys {
		q.added = append(q.added, queuedKey{key, *options.Priority})
	}
}

func (q *keyLog) take() []queuedKey {
	q.mu.Lock()
	defer q.mu.Unlock()
	added := q.added
	q.added = nil
	return added
}

// rig is a running Source. Unless a test says otherwise it never lists on its timer.
type rig struct {
	*Source
	t    *testing.T
	keys *keyLog

	logMu sync.Mutex
	lines []string
}

func runSource(t *testing.T, api API, resolver *Resolver, options SourceOptions) *rig {
	t.Helper()
	if options.VerifyInterval == 0 {
		options.VerifyInterval = time.Hour
	}
	if resolver == nil {
		resolver = NewResolver(ResolverOptions{Lookup: (&fakeDNS{}).lookup})
	}
	r := &rig{Source: NewSource(api, resolver, options), t: t, keys: &keyLog{}}
	ctx, cancel := context.WithCancel(log.IntoContext(context.Background(), funcr.New(func(_, line string) {
		r.logMu.Lock()
		defer r.logMu.Unlock()
		r.lines = append(r.lines, line)
	}, funcr.Options{})))
	noError(t, r.Keys().Start(ctx, r.keys))
	done := make(chan error)
	go func() { done <- r.Start(ctx) }()
	t.Cleanup(func() {
		cancel()
		noError(t, <-done)
	})
	return r
}

// follow returns a Source that is in step with the cluster, with the logs of both emptied.
func follow(t *testing.T, cluster *sim.Cluster, options SourceOptions) *rig {
	t.Helper()
	r := runSource(t, clientFor(t, Config{URLs: cluster.URLs()}), nil, options)
	r.awaitReason(ReasonFresh)
	noError(t, r.Relist(t.Context()))
	r.keys.take()
	cluster.ClearLogs()
	return r
}

func (r *rig) logged() []string {
	r.logMu.Lock()
	defer r.logMu.Unlock()
	return slices.Clone(r.lines)
}

func (r *rig) awaitReason(reason string) {
	r.t.Helper()
	eventually(r.t, "the reason is "+reason, func() bool { return r.Health().Reason == reason })
}

// awaitKey discards the keys queued up to and with the wanted one.
func (r *rig) awaitKey(want queuedKey) {
	r.t.Helper()
	eventually(r.t, want.Key+" is queued", func() bool { return slices.Contains(r.keys.take(), want) })
}

func (r *rig) inStep(cluster *sim.Cluster, id string) bool {
	state, exists := cluster.App(id)
	app := r.cached(workload.AppID(id))
	if app == nil || !exists {
		return app == nil && !exists
	}
	tasks := cluster.Tasks(id)
	return app.Version == state.Version && len(app.Tasks) == len(tasks) && !slices.ContainsFunc(tasks, func(want sim.Task) bool {
		return !slices.ContainsFunc(app.Tasks, func(got workload.Task) bool { return got.ID == want.ID && got.HostAddr.IsValid() })
	})
}

func (r *rig) awaitInStep(cluster *sim.Cluster, ids ...string) {
	r.t.Helper()
	for _, id := range ids {
		eventually(r.t, id+" is in step", func() bool { return r.inStep(cluster, id) })
	}
}
