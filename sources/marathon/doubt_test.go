package marathon

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sim "github.com/pacer-lb/pacer/hack/sim/marathon"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/transport/httpapi"
)

// tick lets Marathon's clock move on, so that the next change has a time of its own.
func tick() { time.Sleep(3 * time.Millisecond) }

func (r *rig) hasTask(app workload.AppID, id string) bool {
	return slices.ContainsFunc(r.cached(app).Tasks, func(task workload.Task) bool { return task.ID == id })
}

func TestAFailoverNeverGoesBackInTime(t *testing.T) {
	t.Parallel()
	replace := func(c *sim.Cluster) error { _, err := c.ReplaceTask(c.Tasks("/web")[0].ID); return err }
	for name, change := range map[string]func(*sim.Cluster) error{
		"a task ended":       replace,
		"one ended unheard":  func(c *sim.Cluster) error { return c.Silently(func() error { return replace(c) }) },
		"an app was made":    func(c *sim.Cluster) error { return c.Deploy(sim.App{ID: "/new"}) },
		"an app was deleted": func(c *sim.Cluster) error { return c.Delete("/idle") },
		"an app was scaled":  func(c *sim.Cluster) error { return c.Scale("/web", 3) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := startCluster(t, sim.Options{Version: "1.4", Endpoints: 3}, "/web")
			noError(t, cluster.Deploy(sim.App{ID: "/idle"}))
			tick()
			noError(t, cluster.Deploy(sim.App{ID: "/young", Instances: 1}))
			client := clientFor(t, Config{URLs: cluster.URLs()[:2]})
			r := runSource(t, client, nil, SourceOptions{})
			r.awaitReason(ReasonFresh)
			cluster.Freeze(1, true)
			tick()
			noError(t, change(cluster))
			if name == "an app was deleted" {
				eventually(t, "its end is known", func() bool { return clientKnowsEnd(client, "/idle") })
			}
			noError(t, r.Relist(t.Context()))

			noError(t, cluster.SetDown(0, true))
			r.awaitReason(ReasonBehind)
			for _, id := range []string{"/web", "/new", "/idle"} {
				if !r.inStep(cluster, id) {
					t.Errorf("%s went back to %+v", id, r.cached(workload.AppID(id)))
				}
			}
			if _, err := client.App(t.Context(), "/web"); ReasonOf(err) != ReasonBehind {
				t.Errorf("a read of one app gave %v", err)
			}

			noError(t, cluster.SetDown(0, false))
			r.awaitReason(ReasonFresh)
			noError(t, cluster.Scale("/web", 5))
			r.awaitInStep(cluster, "/web")
		})
	}
}

func clientKnowsEnd(c *Client, id string) bool {
	c.history.mu.Lock()
	defer c.history.mu.Unlock()
	return c.history.ends.get(id) != 0
}

func TestReadsLeaveAnInstanceThatStandsStill(t *testing.T) {
	t.Parallel()
	t.Run("after a failover", func(t *testing.T) {
		cluster := startCluster(t, sim.Options{Version: "1.4", Endpoints: 3}, "/web")
		r := runSource(t, clientFor(t, Config{URLs: cluster.URLs()[:2]}), nil, SourceOptions{})
		r.awaitReason(ReasonFresh)
		cluster.Freeze(1, true)
		noError(t, cluster.SetDown(0, true))
		eventually(t, "the other one is read", func() bool { return r.Relist(t.Context()) == nil && r.Health().StreamUp })
		tick()
		noError(t, errors.Join(cluster.SetDown(0, false), cluster.Scale("/web", 3)))
		eventually(t, "the change is found", func() bool { return r.Relist(t.Context()) == nil && r.inStep(cluster, "/web") })

		// With no listing on a timer, only an event can tell of this one.
		noError(t, cluster.Scale("/web", 4))
		r.awaitInStep(cluster, "/web")
	})
	t.Run("at the start", func(t *testing.T) {
		cluster := startCluster(t, sim.Options{Endpoints: 2}, "/web")
		cluster.Freeze(0, true)
		tick()
		noError(t, cluster.Scale("/web", 3))
		// The stale listing would be there to see while the other endpoint is slow to answer.
		cluster.SetFault(func(r sim.Request) sim.Fault {
			return map[int]sim.Fault{1: {Delay: 100 * time.Millisecond}}[r.Endpoint]
		})
		r := runSource(t, clientFor(t, Config{URLs: cluster.URLs()}), nil, SourceOptions{})
		eventually(t, "the first listing", func() bool { return r.Health().Synced })
		if !r.inStep(cluster, "/web") {
			t.Errorf("the first listing has %+v", r.cached("/web"))
		}
	})
}

func TestADefinitionNeverGoesBackBehindOneURL(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, sim.Options{Version: "1.4", Endpoints: 2}, "/web")
	cluster.Freeze(1, true)
	tick()
	noError(t, cluster.SetLabels("/web", map[string]string{"F5_0_SSL_PROFILE": "Common/shop"}))
	var instance atomic.Int32
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		target, _ := url.Parse(cluster.URLs()[instance.Load()])
		r.SetURL(target)
	}})
	defer proxy.Close()
	client := clientFor(t, Config{URLs: []string{proxy.URL}})

	for _, at := range []int32{0, 1, 0} {
		instance.Store(at)
		_, listErr := client.Apps(t.Context())
		_, appErr := client.App(t.Context(), "/web")
		for _, err := range []error{listErr, appErr} {
			if refused := err != nil && ReasonOf(err) == ReasonBehind; refused != (at == 1) {
				t.Errorf("instance %d gave %v", at, err)
			}
		}
	}
	instance.Store(1)
	if _, err := client.App(t.Context(), "/web"); err == nil {
		t.Error("with no listing to warn of it, the old definition was taken")
	}
}

func TestWhatEndedStaysEndedAtTheSameEndpoint(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, sim.Options{Version: "1.4"}, "/web")
	client := clientFor(t, Config{URLs: cluster.URLs()})
	dead := cluster.Tasks("/web")[0].ID
	client.NoteEnd(dead, time.Now().UTC().Format(workload.TimeLayout))
	client.NoteEnd(cluster.Tasks("/web")[1].ID, "2001-01-01T00:00:00.000Z") // An earlier task had that id.
	r := runSource(t, client, nil, SourceOptions{})
	r.awaitReason(ReasonFresh)
	noError(t, r.Refresh(t.Context(), "/web"))
	if r.hasTask("/web", dead) || len(r.cached("/web").Tasks) != 1 {
		t.Errorf("the tasks are %+v", r.cached("/web").Tasks)
	}
}

func only(followed string) Admit {
	return func(_ context.Context, id string) error {
		if id != followed {
			return &OtherClusterError{Followed: followed, Found: id}
		}
		return nil
	}
}

func TestAnotherClusterIsNeitherReadNorWritten(t *testing.T) {
	t.Parallel()
	for _, route := range []string{"a second URL", "a proxy"} {
		t.Run(route, func(t *testing.T) {
			ours, theirs := startCluster(t, sim.Options{FrameworkID: "ours"}, "/web"), startCluster(t, sim.Options{FrameworkID: "theirs"}, "/web")
			var behindProxy atomic.Value
			behindProxy.Store(ours.URL())
			proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
				target, _ := url.Parse(behindProxy.Load().(string))
				r.SetURL(target)
			}})
			defer proxy.Close()
			urls := map[string][]string{"a second URL": {ours.URL(), theirs.URL()}, "a proxy": {proxy.URL}}[route]
			client := clientFor(t, Config{URLs: urls})
			client.AdmitOnly(only("ours"))
			_, err := client.Apps(t.Context())
			noError(t, err)

			behindProxy.Store(theirs.URL())
			noError(t, ours.SetDown(0, true))
			_, appErr := client.App(t.Context(), "/web")
			_, goneErr := client.App(t.Context(), "/only-ours")
			_, listErr := client.Apps(t.Context())
			_, streamErr := client.Events(t.Context(), nil, time.Second)
			for _, err := range []error{appErr, goneErr, listErr, streamErr} {
				if err == nil || ReasonOf(err) != ReasonOtherCluster || !strings.Contains(err.Error(), "Marathon theirs, but pacer follows ours") {
					t.Errorf("got %v", err)
				}
			}
			err = put(t, client, "/v2/apps/web", []byte(`{"instances":9}`))
			if err == nil || slices.ContainsFunc(theirs.Requests(), func(r sim.Request) bool { return r.Method != http.MethodGet }) {
				t.Errorf("a write gave %v", err)
			}
		})
	}
}

func TestLosingTheRightToInfoIsNoMove(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, sim.Options{FrameworkID: "ours"}, "/web")
	client := clientFor(t, Config{URLs: cluster.URLs()})
	client.AdmitOnly(only("ours"))
	r := runSource(t, client, nil, SourceOptions{})
	r.awaitReason(ReasonFresh)
	cluster.SetFault(failing("/v2/info", sim.Fault{Status: 403}))
	_, _ = client.Info(t.Context())
	noError(t, r.Relist(t.Context()))
}

func TestAListingThatNeverEndsIsGivenUp(t *testing.T) {
	t.Parallel()
	for words, fault := range map[string]sim.Fault{
		"too slowly":      {Drip: 20 * time.Millisecond},
		"100000 apps":     {Endless: `{"id":"/a"},`},
		"32 MiB":          {Endless: "x", Body: `{"apps":[{"id":"`},
		"200000 JSON obj": {Endless: "{},", Body: `{"apps":[{"id":"/a","tasks":[`},
	} {
		t.Run(words, func(t *testing.T) {
			cluster := startCluster(t, sim.Options{Endpoints: 2}, "/web")
			cluster.SetFault(func(r sim.Request) sim.Fault { return map[int]sim.Fault{0: fault}[r.Endpoint] })
			timeout := map[bool]time.Duration{true: time.Second}[fault.Drip > 0]
			_, err := clientFor(t, Config{URLs: cluster.URLs()[:1], Timeout: timeout}).Apps(t.Context())
			if err == nil || !strings.Contains(err.Error(), words) {
				t.Errorf("got %v", err)
			}
			apps, err := clientFor(t, Config{URLs: cluster.URLs(), Timeout: timeout}).Apps(t.Context())
			if err != nil || len(apps) != 1 {
				t.Errorf("with a healthy endpoint, got %d apps and %v", len(apps), err)
			}
		})
	}
}

func TestBracesInTextAreNoObjects(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, sim.Options{})
	noError(t, cluster.Deploy(sim.App{ID: "/web", Labels: map[string]string{"a": strings.Repeat(`\"{`, workload.AppSize.Objects+1)}}))
	_, err := clientFor(t, Config{URLs: cluster.URLs()}).Apps(t.Context())
	noError(t, err)
}

func TestAHealthEventAnnouncesAFailure(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		cluster := startCluster(t, sim.Options{Version: version})
		noError(t, cluster.Deploy(sim.App{ID: "/web", Instances: 2, HealthPath: "/"}))
		r, tasks := follow(t, cluster, SourceOptions{}), cluster.Tasks("/web")
		noError(t, cluster.SetHealth(tasks[0].ID, sim.Unhealthy))
		eventually(t, "it is failing", func() bool { return r.TaskFailing(tasks[0].ID) })
		if r.TaskFailing(tasks[1].ID) {
			t.Error("its neighbour is failing too")
		}
		noError(t, cluster.SetHealth(tasks[0].ID, sim.Healthy))
		eventually(t, "it has recovered", func() bool { return !r.TaskFailing(tasks[0].ID) })
	})
}

func TestARelaunchedTaskInheritsNoHealth(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, sim.Options{})
	noError(t, cluster.Deploy(sim.App{ID: "/web", Instances: 1, HealthPath: "/"}))
	r := follow(t, cluster, SourceOptions{})
	cluster.Hold("/web", sim.Hold{Unchecked: true})
	tick()
	next, err := cluster.ReplaceTask(cluster.Tasks("/web")[0].ID)
	noError(t, err)
	noError(t, r.Refresh(t.Context(), "/web"))
	health := func() workload.Health { return r.cached("/web").Tasks[0].Health() }
	if next.Health != sim.Healthy || health() != workload.HealthUnknown {
		t.Errorf("Marathon shows %v, and it reads as %v", next.Health, health())
	}
	noError(t, cluster.SetHealth(next.ID, sim.Healthy)) // Nothing flips, so there is no event.
	eventually(t, "its own result counts", func() bool { return health() == workload.Healthy })
}

func TestReadinessOutlastsItsStep(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		cluster := startCluster(t, sim.Options{Version: version})
		cluster.Hold("/", sim.Hold{Unready: true})
		db := cluster.JSON(sim.App{ID: "/db", Instances: 1, ReadinessPath: "/"})
		web := cluster.JSON(sim.App{ID: "/web", Instances: 1, ReadinessPath: "/", Fields: map[string]any{"dependencies": []string{"/db"}}})
		client := clientFor(t, Config{URLs: cluster.URLs()})
		noError(t, put(t, client, "/v2/apps", fmt.Appendf(nil, "[%s,%s]", db, web)))
		r := follow(t, cluster, SourceOptions{})
		running := func(id string) func() bool {
			return func() bool { return len(cluster.Tasks(id)) == 1 && cluster.Tasks(id)[0].State == sim.Running }
		}
		eventually(t, "/db runs", running("/db"))
		r.awaitInStep(cluster, "/db")
		if len(cluster.Tasks("/web")) != 0 || len(r.cached("/db").Unready()) != 1 {
			t.Fatalf("in the first step, /web has %v and /db is %+v", cluster.Tasks("/web"), r.cached("/db"))
		}

		noError(t, cluster.SetReady(cluster.Tasks("/db")[0].ID, true))
		eventually(t, "/web runs", running("/web"))
		noError(t, r.Relist(t.Context()))
		if db := r.cached("/db"); len(db.Deployments) != 1 || len(db.Unready()) != 0 || len(r.cached("/web").Unready()) != 1 {
			t.Errorf("in the second step, /db is %+v and /web is %+v", db, r.cached("/web"))
		}
	})
}

func TestVersionsThatLoseTheirZeros(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, sim.Options{Version: "1.5.5"})
	client := clientFor(t, Config{URLs: cluster.URLs()})
	cluster.Hold("/", sim.Hold{Unready: true, Staging: true})
	for i := range 500 {
		id := fmt.Sprint("/app-", i)
		noError(t, cluster.Deploy(sim.App{ID: id, Instances: 1, ReadinessPath: "/"}))
		if state, _ := cluster.App(id); !strings.HasSuffix(state.Version, "0Z") {
			time.Sleep(time.Millisecond)
			continue
		}
		app, err := client.App(t.Context(), workload.AppID(id))
		noError(t, err)
		if app.Version != app.Tasks[0].Version || len(app.Unready()) != 1 || len(app.NeededVersions()) != 0 {
			t.Errorf("got %+v", app)
		}
		return
	}
	t.Fatal("no version ended in a zero")
}

// put writes at the endpoint that the client gives a writer.
func put(t *testing.T, client *Client, path string, body []byte) error {
	return client.ForWrite(t.Context(), func(at Endpoint) error {
		reply, err := at.Via.Send(t.Context(), http.MethodPut, httpapi.Request{URL: at.Via.URL(at.Server, path, nil), Body: body})
		if err != nil {
			return err
		}
		defer reply.Close()
		if reply.StatusCode/100 != 2 {
			return httpapi.Status(reply.StatusCode)
		}
		return nil
	})
}
