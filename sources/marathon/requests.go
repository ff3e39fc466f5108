package marathon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/url"
	"regexp"
	"slices"
	"time"

	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/transport/httpapi"
)

// Info is what Marathon says of itself.
type Info struct {
	Version string `json:"version"`
	Leader  string `json:"leader"`
	// FrameworkID is empty until Marathon has registered with Mesos.
	FrameworkID string `json:"frameworkId"`
}

// Info reads /v2/info.
func (c *Client) Info(ctx context.Context) (Info, error) {
	return failover(ctx, c, kindInfo, c.http.Current(), func(i int) (Info, error) { return c.identify(ctx, i) })
}

// Apps lists every app with its tasks and readiness results.
func (c *Client) Apps(ctx context.Context) ([]*workload.App, error) {
	apps, err := failover(ctx, c, kindList, c.http.Current(), func(i int) ([]*workload.App, error) { return c.listAt(ctx, i) })
	c.notePassedSteps(ctx, apps...)
	return apps, err
}

func (c *Client) listCall() call {
	return call{kind: kindList, path: "/v2/apps", query: listQuery(), patience: 3 * c.http.Timeout, entryDepth: 2}
}

func listQuery() url.Values { return url.Values{"embed": {"apps.tasks", "apps.readiness"}} }

// decodeWholeListing reads on to the end, or the connection could not be used again.
func decodeWholeListing(r io.Reader) ([]*workload.App, error) {
	apps, err := workload.DecodeApps(r)
	if err == nil {
		_, err = io.Copy(io.Discard, r)
	}
	return apps, err
}

var (
	wellFormedID = regexp.MustCompile(`^(/[a-z0-9][a-z0-9.-]*)+$`)
	// Marathon routes /a/tasks to the tasks of /a, so its answer would not be about the app /a/tasks.
	shadowedID = regexp.MustCompile(`./(tasks|versions|restart)(/|$)`)
)

// AppPath returns the path at which the API serves an app.
func AppPath(id workload.AppID) (string, error) {
	if !wellFormedID.MatchString(string(id)) || shadowedID.MatchString(string(id)) {
		return "", fmt.Errorf("the API has no route to the app %q", id)
	}
	return "/v2/apps" + string(id), nil
}

// App reads one app with its tasks and readiness results. It returns workload.ErrAppGone
// only when Marathon itself says that there is no such app.
func (c *Client) App(ctx context.Context, id workload.AppID) (*workload.App, error) {
	id = workload.ParseAppID(string(id))
	app, err := failover(ctx, c, kindApp, c.http.Current(), func(i int) (*workload.App, error) {
		began, seen := time.Now(), c.history.versionOf(id)
		app, err := c.appAt(ctx, i, id)
		if err != nil && !errors.Is(err, errMissing) {
			return nil, err
		}
		_, trusted := c.instances.get(i)
		if olderThan(app, seen) || !trusted && c.history.appIsBehind(id, app) {
			return nil, errBehind
		}
		// The trusted endpoint may be standing still, and would then be believed that this app is gone.
		if !trusted && app != nil {
			if known := c.history.newest(); newestOf(app) > known {
				c.instances.trust(i, known, newestOf(app))
			}
		}
		c.history.takeApp(id, app, began)
		return app, err
	})
	if errors.Is(err, errMissing) {
		return nil, workload.ErrAppGone
	}
	if err == nil {
		c.notePassedSteps(ctx, app)
	}
	return app, err
}

func (c *Client) appAt(ctx context.Context, i int, id workload.AppID) (*workload.App, error) {
	if path, err := AppPath(id); err == nil {
		query := url.Values{"embed": {"app.tasks", "app.readiness"}}
		req := call{kind: kindApp, path: path, query: query, missing: doesNotExist(id)}
		return readAt(ctx, c, i, req, appDecoder(id))
	}
	// The listing's filter matches any part of an id.
	query := listQuery()
	query.Set("id", string(id))
	apps, err := readAt(ctx, c, i, call{kind: kindApp, path: "/v2/apps", query: query, entryDepth: 2}, decodeWholeListing)
	if err != nil {
		return nil, err
	}
	if found := slices.IndexFunc(apps, func(app *workload.App) bool { return app.ID == id }); found >= 0 {
		return apps[found], nil
	}
	return nil, errMissing
}

var wellFormedVersion = regexp.MustCompile(`^[0-9][0-9TZ:.+-]*$`)

// AppVersion reads an earlier definition of an app. It returns nil, and no error,
// when Marathon no longer has that version or has no route to it.
func (c *Client) AppVersion(ctx context.Context, id workload.AppID, version string) (*workload.App, error) {
	path, err := AppPath(id)
	if err != nil || !wellFormedVersion.MatchString(version) {
		return nil, nil
	}
	req := call{kind: kindVersion, path: path + "/versions/" + version, missing: doesNotExist(id)}
	app, err := read(ctx, c, req, appDecoder(id))
	if errors.Is(err, errMissing) {
		return nil, nil
	}
	return app, err
}

// Definition reads an app's JSON whole, as a write needs it.
func (c *Client) Definition(ctx context.Context, id workload.AppID) ([]byte, error) {
	path, err := AppPath(id)
	if err != nil {
		return nil, err
	}
	return read(ctx, c, call{kind: kindApp, path: path, missing: doesNotExist(id)}, func(r io.Reader) ([]byte, error) {
		reply, err := decodeJSON[struct{ App json.RawMessage }](r)
		if err == nil && reply.App == nil {
			err = errors.New("the reply holds no app")
		}
		return reply.App, err
	})
}

func doesNotExist(id workload.AppID) string { return fmt.Sprintf("App '%s' does not exist", id) }

func appDecoder(id workload.AppID) func(io.Reader) (*workload.App, error) {
	return func(r io.Reader) (*workload.App, error) {
		data, err := io.ReadAll(r)
		if err != nil {
			return nil, err
		}
		app, err := workload.DecodeApp(data)
		if err == nil && app.ID != id {
			return nil, errors.New("the reply is about another app")
		}
		return app, err
	}
}

// Events opens the event stream, asking for the given types. Reading fails once no
// byte, not even a heartbeat, has come for idle.
func (c *Client) Events(ctx context.Context, types []string, idle time.Duration) (io.ReadCloser, error) {
	req := call{
		kind: kindEvents, path: "/v2/events", query: url.Values{"event_type": types, "plan-format": {"light"}},
		accept: httpapi.EventStream, patience: min(c.http.Timeout, idle),
	}
	first := int(c.nextStream.Swap(-1))
	if first < 0 {
		first = c.http.Current()
	}
	return failover(ctx, c, req.kind, first, func(i int) (io.ReadCloser, error) {
		// The last stream may have ended because another Marathon took the address.
		c.instances.unidentify(i)
		if err := c.usable(ctx, i, req.kind); err != nil {
			return nil, err
		}
		r, err := c.get(ctx, i, req)
		if err != nil {
			return nil, err
		}
		if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != httpapi.EventStream {
			r.Close()
			return nil, httpapi.Fail(httpapi.BadReply, "the reply is not an event stream")
		}
		tryNext := func() { c.nextStream.Store(int64((i + 1) % len(c.http.Servers))) }
		c.instances.mu.Lock()
		defer c.instances.mu.Unlock()
		c.instances.stream = &openStream{endpoint: i, reply: r, body: r.Stream(idle), tryNext: tryNext}
		return c.instances.stream, nil
	})
}

// openStream sends its successor to the next endpoint if this one hangs, or closes
// with nothing said, as a node does that is not ready.
type openStream struct {
	endpoint int
	reply    *httpapi.Reply
	body     io.Reader
	tryNext  func()
	heard    bool
}

func (s *openStream) Read(p []byte) (int, error) {
	n, err := s.body.Read(p)
	s.heard = s.heard || n > 0
	if err != nil && (!s.heard || errors.Is(err, httpapi.ErrSilent)) {
		s.tryNext()
	}
	return n, err
}

func (s *openStream) Close() error {
	s.reply.Close()
	return nil
}

var beforePods = regexp.MustCompile(`^(0|1\.[0-3])\.`)

// Pod is the part of a pod's status that says where it runs.
type Pod struct {
	ID        string        `json:"id"`
	Instances []PodInstance `json:"instances"`
}

// PodInstance is one instance of a pod.
type PodInstance struct {
	ID         string `json:"id"`
	Host       string `json:"agentHostname"`
	Containers []struct {
		Status string `json:"status"`
	} `json:"containers"`
}

// Ended reports whether all its containers have ended. Such an instance can stay listed with its old host.
func (p *PodInstance) Ended() bool {
	for _, container := range p.Containers {
		if !endedState(container.Status) || container.Status == "TASK_KILLING" {
			return false
		}
	}
	return len(p.Containers) > 0
}

// Pods lists the pods. Marathon before 1.4 has none.
func (c *Client) Pods(ctx context.Context) ([]Pod, error) {
	pods, err := read(ctx, c, call{kind: kindPods, path: "/v2/pods/::status", entryDepth: 1}, decodeJSON[[]Pod])
	if err != nil {
		// An unknown route is a 500 like any other, so the version must tell.
		if info, failed := c.Info(ctx); failed == nil && beforePods.MatchString(info.Version) {
			return nil, nil
		}
	}
	return pods, err
}
