package marathon

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

const maxExplanation = 1024

// WriteError is a write that did not succeed.
type WriteError struct {
	// MayHaveLanded says that Marathon may have acted, or may yet. Read before trying again.
	MayHaveLanded bool
	// Invalid says that Marathon will never accept this request.
	Invalid bool
	Err     error

	// forbidden says that the account lacks a right.
	forbidden bool
}

func (e *WriteError) Error() string { return e.Err.Error() }
func (e *WriteError) Unwrap() error { return e.Err }

// Writer changes apps. Each write goes once, to the endpoint that last answered a read, and its
// error is a *WriteError. force overrides the deployments that lock the app, and cancels them whole.
type Writer struct{ *Client }

// Create posts a whole app definition.
func (w Writer) Create(ctx context.Context, definition []byte) error {
	return w.write(ctx, http.MethodPost, "/v2/apps", nil, definition)
}

// Scale sets an app's size. If that is below its tasks, Marathon picks the ones to kill.
func (w Writer) Scale(ctx context.Context, id workload.AppID, instances int, force bool) error {
	return w.writeApp(ctx, http.MethodPut, id, force, fmt.Appendf(nil, `{"instances":%d}`, instances))
}

// Delete removes an app with its tasks.
func (w Writer) Delete(ctx context.Context, id workload.AppID, force bool) error {
	return w.writeApp(ctx, http.MethodDelete, id, force, nil)
}

// KillAndScale kills tasks and shrinks their apps to match. A repeat shrinks them again, and from
// Marathon 1.8 the id of a task that has ended names its successor.
func (w Writer) KillAndScale(ctx context.Context, taskIDs []string, force bool) error {
	body, err := json.Marshal(map[string][]string{"ids": taskIDs})
	if err != nil {
		return &WriteError{Err: err}
	}
	err = w.write(ctx, http.MethodPost, "/v2/tasks/delete", url.Values{"scale": {"true"}, "force": {fmt.Sprint(force)}}, body)
	if failed, ok := errors.AsType[*WriteError](err); ok && failed.forbidden {
		failed.Err = fmt.Errorf("%w; before Marathon 1.8.244, the last 1.9 and 1.10.5, "+
			"killing a task needs the right to update every app in the cluster, so give pacer's account that", failed.Err)
	}
	return err
}

func (w Writer) writeApp(ctx context.Context, method string, id workload.AppID, force bool, body []byte) error {
	if !hasOwnRoute(id) {
		return &WriteError{Invalid: true, Err: fmt.Errorf("the API has no route to the app %q", id)}
	}
	return w.write(ctx, method, "/v2/apps"+string(id), url.Values{"force": {fmt.Sprint(force)}}, body)
}

func (w Writer) write(ctx context.Context, method, path string, query url.Values, body []byte) (err error) {
	defer func() { countRequest(kindWrite, err) }()
	i := int(w.current.Load())
	if err := w.usable(ctx, i, kindWrite); err != nil {
		return &WriteError{Err: fmt.Errorf("%s: %w", w.endpoints[i].base, err)}
	}
	ep := w.endpoints[i]
	target := *ep.base
	target.Path, target.RawQuery = target.Path+path, query.Encode()
	auth := w.auth
	if auth == nil {
		auth = ep.auth
	}
	for again := true; ; again = false {
		authorization, err := auth.header(ctx)
		if err != nil {
			return &WriteError{Err: err}
		}
		// A 401 shows that nothing was done, so it earns one new login.
		err = w.writeOnce(ctx, method, &target, authorization, body)
		if statusOf(err) != http.StatusUnauthorized || !again || !auth.refused(authorization) {
			return err
		}
	}
}

func (w Writer) writeOnce(ctx context.Context, method string, target *url.URL, authorization string, body []byte) error {
	header := http.Header{"Accept": {"application/json"}, "Content-Type": {"application/json"}}
	if authorization != "" {
		header.Set("Authorization", authorization)
	}
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	r, err := w.wire.send(ctx, method, target, header, bytes.NewReader(body), 3*w.timeout)
	if err != nil {
		return &WriteError{MayHaveLanded: connected.Load(), Err: err}
	}
	defer r.close()
	answer, _ := io.ReadAll(io.LimitReader(r.paced(w.timeout), 64<<10))

	status := r.StatusCode
	switch {
	case status/100 == 2:
		return nil
	case status/100 == 3:
		return &WriteError{Err: redirectRefused("redirected, which a write does not follow; name Marathon itself in --marathon")}
	case status == http.StatusUnauthorized:
		return &WriteError{Err: refusal(status)}
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout:
		return &WriteError{MayHaveLanded: true, Err: errors.New("Marathon " + answered(status))}
	}
	return &WriteError{
		Invalid: status == http.StatusBadRequest || status == http.StatusUnprocessableEntity,
		Err:     errors.New("Marathon " + answered(status) + explanation(answer)),
		// Too many running deployments are a 403 as well.
		forbidden: status == http.StatusForbidden && !bytes.Contains(answer, []byte("running deployments")),
	}
}

// explanation is Marathon's own account of a refusal. Any other body, such as a proxy's page, is left out.
func explanation(body []byte) string {
	var refusal struct {
		Message string
		Details []struct {
			Path   string
			Errors []string
		}
	}
	if err := json.Unmarshal(body, &refusal); (err != nil && !workload.WrongShape(err)) || refusal.Message == "" {
		return ""
	}
	text := ": " + refusal.Message
	for _, detail := range refusal.Details {
		text += "; " + detail.Path + ": " + strings.Join(detail.Errors, ", ")
	}
	return strings.ToValidUTF8(text[:min(len(text), maxExplanation)], "")
}

// Definition reads an app's JSON whole, as a write needs it.
func (c *Client) Definition(ctx context.Context, id workload.AppID) ([]byte, error) {
	if !hasOwnRoute(id) {
		return nil, fmt.Errorf("the API has no route to the app %q", id)
	}
	return read(ctx, c, call{kind: kindApp, path: "/v2/apps" + string(id), missing: doesNotExist(id)}, func(r io.Reader) ([]byte, error) {
		var reply struct{ App json.RawMessage }
		err := json.NewDecoder(r).Decode(&reply)
		if err == nil && reply.App == nil {
			err = errors.New("the reply holds no app")
		}
		return reply.App, err
	})
}

// Deployment is a change that Marathon is carrying out.
type Deployment struct {
	ID           string           `json:"id"`
	AffectedApps []workload.AppID `json:"affectedApps"`
	AffectedPods []string         `json:"affectedPods"`
	Steps        []step           `json:"steps"`
	// CurrentStep counts from 1.
	CurrentStep int `json:"currentStep"`
}

// Deployments lists the running deployments.
func (c *Client) Deployments(ctx context.Context) ([]Deployment, error) {
	return read(ctx, c, call{kind: kindDeployments, path: "/v2/deployments", entryDepth: 1}, func(r io.Reader) (running []Deployment, err error) {
		err = json.NewDecoder(r).Decode(&running)
		return running, err
	})
}
