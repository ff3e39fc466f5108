package marathon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

// slowMarathon takes its snapshot when asked and answers after a set time. On
// synctest's clock that makes races and request counts exact.
type slowMarathon struct {
	API
	stream *io.PipeWriter

	mu                 sync.Mutex
	apps               map[workload.AppID]workload.App
	readTime, listTime time.Duration
	readErr            error
	requests           []string
}

func (m *slowMarathon) set(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

func (m *slowMarathon) Info(context.Context) (Info, error) { return Info{FrameworkID: "fw"}, nil }

func (*slowMarathon) Endpoints() []string { return nil }

func (*slowMarathon) NoteEnd(_, _ string) {}

func (*slowMarathon) FindNewer(context.Context) bool { return false }

func (m *slowMarathon) Apps(ctx context.Context) (apps []*workload.App, err error) {
	m.mu.Lock()
	m.requests = append(m.requests, "list")
	for app := range maps.Values(m.apps) {
		app.Tasks = slices.Clone(app.Tasks)
		apps = append(apps, &app)
	}
	delay := m.listTime
	m.mu.Unlock()
	pause(ctx, delay)
	return apps, nil
}

func (m *slowMarathon) App(ctx context.Context, id workload.AppID) (*workload.App, error) {
	m.mu.Lock()
	m.requests = append(m.requests, string(id))
	app, ok := m.apps[id]
	app.Tasks = slices.Clone(app.Tasks)
	delay, err := m.readTime, m.readErr
	m.mu.Unlock()
	pause(ctx, delay)
	if err == nil && !ok {
		err = workload.ErrAppGone
	}
	return &app, err
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

func (m *slowMarathon) Events(ctx context.Context, _ []string, _ time.Duration) (io.ReadCloser, error) {
	r, w := io.Pipe()
	m.set(func() { m.stream = w })
	context.AfterFunc(ctx, func() { _ = w.Close() })
	return r, nil
}

func (m *slowMarathon) send(t *testing.T, kind, data string) {
	t.Helper()
	_, err := fmt.Fprintf(m.stream, "event: %s\r\ndata: %s\r\n\r\n", kind, data)
	noError(t, err)
	synctest.Wait()
}

func (m *slowMarathon) touch(t *testing.T, id, state string) {
	t.Helper()
	m.send(t, eventStatusUpdate, fmt.Sprintf(`{"appId":%q,"taskId":"t","taskStatus":%q}`, id, state))
}

func (m *slowMarathon) expect(t *testing.T, after time.Duration, want ...string) {
	t.Helper()
	time.Sleep(after)
	synctest.Wait()
	m.set(func() {
		if diff := cmp.Diff(want, m.requests); diff != "" {
			t.Errorf("requests (-want +got):\n%s", diff)
		}
		m.requests = nil
	})
}

func onFakeClock(t *testing.T, test func(*testing.T, *slowMarathon, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		m := &slowMarathon{apps: map[workload.AppID]workload.App{"/a": {ID: "/a"}, "/b": {ID: "/b"}}}
		r := runSource(t, m, nil, SourceOptions{})
		m.expect(t, attachGrace/2)
		m.send(t, eventAttached, "{}")
		m.expect(t, time.Minute, "list")
		r.keys.take()
		test(t, m, r)
	})
}

func TestALoneEventIsReadAtOnceAndABurstMerges(t *testing.T) {
	onFakeClock(t, func(t *testing.T, m *slowMarathon, r *rig) {
		m.set(func() { m.readTime = time.Second })
		m.touch(t, "/a", "TASK_RUNNING")
		m.expect(t, 0, "/a")
		m.set(func() { m.apps["/a"] = workload.App{ID: "/a", Instances: 1} })
		oldest := time.Now()
		for range 20 {
			m.touch(t, "/a", "TASK_RUNNING")
			time.Sleep(time.Millisecond)
		}
		m.expect(t, time.Minute, "/a")
		received, _ := r.TakeEventTime("/a")
		if _, again := r.TakeEventTime("/a"); again || !received.Equal(oldest) || len(r.keys.take()) != 1 {
			t.Errorf("the event time is %v, want %v once", received, oldest)
		}
	})
}

func TestDeathsAreReadFirst(t *testing.T) {
	onFakeClock(t, func(t *testing.T, m *slowMarathon, _ *rig) {
		m.set(func() { m.readTime = time.Second })
		for i := range 3 * readers {
			m.touch(t, fmt.Sprint("/busy", i), "TASK_RUNNING")
			time.Sleep(time.Millisecond)
		}
		m.touch(t, "/b", "TASK_FAILED")
		time.Sleep(time.Minute)
		m.set(func() {
			if i := slices.Index(m.requests, "/b"); i != readers {
				t.Errorf("the death was read at position %d", i)
			}
		})
	})
}

func TestASlowListingUndoesNoNewerRead(t *testing.T) {
	onFakeClock(t, func(t *testing.T, m *slowMarathon, r *rig) {
		m.set(func() { m.listTime = 20 * time.Second })
		relist := func() { _ = r.Relist(t.Context()) }
		go relist()
		m.expect(t, time.Second, "list")
		m.set(func() { m.apps = map[workload.AppID]workload.App{"/a": {ID: "/a", Instances: 7}, "/c": {ID: "/c"}} })
		for _, id := range []string{"/a", "/b", "/c"} {
			m.touch(t, id, "TASK_RUNNING")
		}
		m.expect(t, 0, "/a", "/b", "/c")
		if keys := r.keys.take(); len(keys) != 3 {
			t.Errorf("during the listing, queued %v", keys)
		}
		go relist()
		go relist()
		m.expect(t, 20*time.Second, "list")
		if keys := r.keys.take(); len(keys) > 0 || r.cached("/a").Instances != 7 || r.cached("/b") != nil || r.cached("/c") == nil {
			t.Errorf("the listing changed %v", keys)
		}
		m.expect(t, time.Minute)
	})
}

func TestASlowReadUndoesNoNewerListing(t *testing.T) {
	onFakeClock(t, func(t *testing.T, m *slowMarathon, r *rig) {
		m.set(func() { m.readTime = time.Second })
		m.touch(t, "/a", "TASK_RUNNING")
		m.set(func() { delete(m.apps, "/a") })
		noError(t, r.Relist(t.Context()))
		m.expect(t, time.Minute, "/a", "list")
		if r.cached("/a") != nil {
			t.Error("the app came back")
		}
	})
}

func TestAListingStandsInForAFailingRead(t *testing.T) {
	onFakeClock(t, func(t *testing.T, m *slowMarathon, r *rig) {
		m.set(func() { m.readErr = errors.New("broken") })
		m.touch(t, "/a", "TASK_KILLED")
		m.expect(t, time.Minute, "/a", "/a", "/a", "list")
		if diff := cmp.Diff([]queuedKey{{"/a", priorityDeath}}, r.keys.take()); diff != "" || r.cached("/a") == nil {
			t.Error("the app should be kept and queued", diff)
		}
	})
}

func TestAGroupChangeListsOnlyWithoutItsPlan(t *testing.T) {
	onFakeClock(t, func(t *testing.T, m *slowMarathon, _ *rig) {
		const plan = `{"plan":{"id":"d%d","version":"%[1]d","steps":[{"actions":[{"action":"ScaleApplication","app":"/a"},{"action":"StopPod","pod":"/p"}]}]}}`
		m.send(t, eventDeploymentStep, fmt.Sprintf(plan, 1))
		m.send(t, eventGroupChanged, `{"version":"1"}`)
		m.send(t, eventDeploymentDone, `{"id":"d1"}`)
		m.expect(t, time.Minute, "/a", "/a", "/a")
		m.send(t, eventGroupChanged, `{"version":"2"}`)
		m.send(t, eventDeploymentStep, fmt.Sprintf(plan, 2))
		m.expect(t, time.Minute, "/a")
		m.send(t, eventGroupChanged, `{"version":"3"}`)
		m.expect(t, time.Minute, "list")
		m.send(t, eventStatusUpdate, `{"appId":7}`)
		m.expect(t, time.Minute, "list")
	})
}

func TestAnInstanceEventEndsOnlyTheTaskThatLeft(t *testing.T) {
	onFakeClock(t, func(t *testing.T, m *slowMarathon, r *rig) {
		run := func(id string) {
			m.set(func() { m.apps["/a"] = workload.App{ID: "/a", Tasks: []workload.Task{{ID: id, State: "TASK_RUNNING"}}} })
		}
		run("a.instance-1._app.1")
		noError(t, r.Refresh(t.Context(), "/a"))
		run("a.instance-1._app.2")
		for range 2 {
			m.send(t, eventInstanceChanged, `{"runSpecId":"/a","instanceId":"a.instance-1","condition":"Failed"}`)
		}
		m.send(t, eventInstanceChanged, `{"runSpecId":"/a","instanceId":"a.marathon-9","condition":"Killed"}`)
		if m.touch(t, "/a", "TASK_UNREACHABLE"); !r.TaskEnded("t") {
			t.Error("the loss of an agent would count as unannounced")
		}
		m.touch(t, "/a", "TASK_RUNNING")
		for id, want := range map[string]bool{"a.instance-1._app.1": true, "a.instance-1._app.2": false, "a.9": true, "t": false} {
			if r.TaskEnded(id) != want {
				t.Errorf("%s: ended should be %v", id, want)
			}
		}
		if time.Sleep(rememberFor + time.Second); r.TaskEnded("a.9") {
			t.Error("an end is remembered for ever")
		}
	})
}

func TestAnOverdueListingIsStale(t *testing.T) {
	onFakeClock(t, func(t *testing.T, m *slowMarathon, r *rig) {
		m.set(func() { m.listTime = 2 * time.Hour })
		m.expect(t, 2*time.Hour, "list")
		if h := r.Health(); h.Fresh || h.Reason != ReasonStale {
			t.Errorf("got %+v", h)
		}
	})
}

func (*slowMarathon) ListPods(context.Context) ([]*workload.App, error) { return nil, nil }

func (*slowMarathon) ReadPod(context.Context, workload.AppID) (*workload.App, error) {
	return nil, workload.ErrAppGone
}
