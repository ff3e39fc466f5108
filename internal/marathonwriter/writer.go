// Package marathonwriter makes every change that pacer makes in Marathon.
package marathonwriter

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/transport/httpapi"
	"github.com/pacer-lb/pacer/sources/marathon"
)

const maxExplanation = 1024

// Error is a write that did not succeed.
type Error struct {
	// MayHaveLanded says that Marathon may have acted, or may yet. Read before trying again.
	MayHaveLanded bool
	// Invalid says that Marathon will never accept this request.
	Invalid bool
	Err     error

	// forbidden says that the account lacks a right.
	forbidden bool
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Writer changes apps. Each write goes once, to the endpoint that last answered a read, and its
// error is a *Error. force overrides the deployments that lock the app, and cancels them whole.
type Writer struct{ *marathon.Client }

// Create posts a whole app definition.
func (w Writer) Create(ctx context.Context, definition []byte) error {
	return w.write(ctx, http.MethodPost, "/v2/apps", nil, definition)
}

// Update replaces an app's definition whole. Marathon restarts its tasks, unless only the size differs.
func (w Writer) Update(ctx context.Context, id workload.AppID, definition []byte, force bool) error {
	path, err := marathon.AppPath(id)
	if err != nil {
		return &Error{Invalid: true, Err: err}
	}
	return w.write(ctx, http.MethodPut, path, url.Values{"force": {fmt.Sprint(force)}, "partialUpdate": {"false"}}, definition)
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
		return &Error{Err: err}
	}
	err = w.write(ctx, http.MethodPost, "/v2/tasks/delete", url.Values{"scale": {"true"}, "force": {fmt.Sprint(force)}}, body)
	if failed, ok := errors.AsType[*Error](err); ok && failed.forbidden {
		failed.Err = fmt.Errorf("%w; before Marathon 1.8.244, the last 1.9 and 1.10.5, "+
			"killing a task needs the right to update every app in the cluster, so give pacer's account that", failed.Err)
	}
	return err
}

func (w Writer) writeApp(ctx context.Context, method string, id workload.AppID, force bool, body []byte) error {
	path, err := marathon.AppPath(id)
	if err != nil {
		return &Error{Invalid: true, Err: err}
	}
	return w.write(ctx, method, path, url.Values{"force": {fmt.Sprint(force)}}, body)
}

func (w Writer) write(ctx context.Context, method, path string, query url.Values, body []byte) error {
	err := w.ForWrite(ctx, func(at marathon.Endpoint) error {
		target := at.Via.URL(at.Server, path, query)
		return httpapi.Authorized(ctx, at.Credentials, func(header string) error {
			return send(ctx, at.Via, method, httpapi.Request{URL: target, Authorization: header, Body: body, Patience: 3 * at.Via.Timeout})
		})
	})
	if _, sent := errors.AsType[*Error](err); err != nil && !sent {
		return &Error{Err: err}
	}
	return err
}

func send(ctx context.Context, via *httpapi.Client, method string, req httpapi.Request) error {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	r, err := via.Send(ctx, method, req)
	if err != nil {
		return &Error{MayHaveLanded: connected.Load(), Err: err}
	}
	answer, status := r.ShortBody(), httpapi.Status(r.StatusCode)
	switch {
	case status/100 == 2:
		return nil
	case status/100 == 3:
		return &Error{Err: errors.New("redirected, which a write does not follow; name Marathon itself in --marathon")}
	case status == http.StatusUnauthorized:
		return &Error{Err: marathon.Refusal(r.StatusCode)}
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout:
		return &Error{MayHaveLanded: true, Err: errors.New("Marathon " + status.Error())}
	}
	return &Error{
		Invalid: status == http.StatusBadRequest || status == http.StatusUnprocessableEntity,
		Err:     errors.New("Marathon " + status.Error() + explanation(answer)),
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
	_ = json.Unmarshal(body, &refusal) // Other text leaves no message, and details of another shape leave the rest.
	if refusal.Message == "" {
		return ""
	}
	text := ": " + refusal.Message
	for _, detail := range refusal.Details {
		text += "; " + detail.Path + ": " + strings.Join(detail.Errors, ", ")
	}
	return strings.ToValidUTF8(text[:min(len(text), maxExplanation)], "")
}
