package marathon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/transport/httpapi"
)

// errNoPods is the answer of a Marathon before 1.4, which is not asked.
var errNoPods = errors.New("this Marathon has no pods")

// ListPods lists every pod with its instances, in the form of apps.
func (c *Client) ListPods(ctx context.Context) ([]*workload.App, error) {
	req := call{kind: kindPods, path: "/v2/pods/::status", patience: 3 * c.http.Timeout, entryDepth: 1}
	pods, err := readOfPods(ctx, c, req, func(r io.Reader) ([]*workload.App, error) {
		pods, err := workload.DecodePods(r)
		if err == nil {
			_, err = io.Copy(io.Discard, r) // Or the connection could not be used again.
		}
		return pods, err
	})
	if errors.Is(err, errNoPods) {
		return nil, nil
	}
	return pods, err
}

// SightAfter says what a result of ListPods tells of the pods.
func SightAfter(err error) workload.PodSight {
	if err == nil {
		return workload.PodsListed
	}
	return workload.PodsUnread
}

// ReadPod reads one pod. It returns workload.ErrAppGone only when Marathon itself says that there is no such pod.
func (c *Client) ReadPod(ctx context.Context, id workload.AppID) (*workload.App, error) {
	return c.podAt(ctx, kindPod, id, "::status")
}

// EarlierVersion is AppVersion for an app or a pod.
func (c *Client) EarlierVersion(ctx context.Context, of *workload.App, version string) (*workload.App, error) {
	if !of.IsPod() {
		return c.AppVersion(ctx, of.ID, version)
	}
	if !wellFormedVersion.MatchString(version) {
		return nil, nil
	}
	pod, err := c.podAt(ctx, kindVersion, of.ID, "::versions/"+version)
	if errors.Is(err, workload.ErrAppGone) {
		return nil, nil
	}
	return pod, err
}

func (c *Client) podAt(ctx context.Context, kind string, id workload.AppID, part string) (*workload.App, error) {
	if !wellFormedID.MatchString(string(id)) {
		return nil, workload.ErrAppGone
	}
	req := call{kind: kind, path: "/v2/pods" + string(id) + part, missing: fmt.Sprintf("Pod '%s' does not exist", id)}
	pod, err := readOfPods(ctx, c, req, func(r io.Reader) (*workload.App, error) {
		data, err := io.ReadAll(r)
		if err != nil {
			return nil, err
		}
		pod, err := workload.DecodePod(data)
		if err == nil && pod.ID != id {
			return nil, errors.New("the reply is about another pod")
		}
		return pod, err
	})
	if errors.Is(err, errMissing) || errors.Is(err, errNoPods) {
		return nil, workload.ErrAppGone
	}
	return pod, err
}

// readOfPods asks only the endpoint that is trusted for apps. Another may be behind,
// and a failure that concerns pods alone must not move the apps' reads.
func readOfPods[T any](ctx context.Context, c *Client, req call, decode func(io.Reader) (T, error)) (result T, err error) {
	i := c.instances.trustedOr(c.http.Current())
	if at, _ := c.instances.get(i); beforePods.MatchString(at.version) {
		return result, errNoPods
	}
	result, err = readAt(ctx, c, i, req, decode)
	if ctx.Err() == nil {
		countRequest(req.kind, err)
	}
	if httpapi.Answered(err, http.StatusForbidden) {
		status := httpapi.Status(http.StatusForbidden)
		text := "Marathon " + status.Error() + "; the account needs permission to read pods"
		err = &httpapi.Failure{Reason: httpapi.Forbidden, Text: text, Cause: status}
	}
	return result, err
}
